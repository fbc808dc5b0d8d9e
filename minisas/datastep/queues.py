"""LAG. It is a queue, not a look at earlier rows: each call site has its own, which moves only when the call runs."""

from minisas.model.schema import Column
from minisas.native.generator import Generator
from minisas.native.ir import Operand, View, integer
from minisas.native.nodes import Node
from minisas.native.places import Address, Slot, image
from minisas.native.primitives import pad


class Lag(Node):
    def __init__(self, operand: Node, depth: int) -> None:
        self.operand, self.depth = operand, depth
        self.type, self.length = operand.type, operand.length

    def _oldest(self, g: Generator) -> Address:
        """The place of the value to return, which the new value then takes."""
        column = Column("", self.type, self.length)
        b, empty = g.b, image(column)
        if self.depth == 1:
            return Slot.reserve(g, column, None, hot=True).address(g)
        first, turn = g.words(self.depth * len(empty) // 8, empty * self.depth), g.words(hot=True)
        index = g.get(turn)
        g.put(turn, b.select(b.compare("eq", index, self.depth - 1), integer(0), b.op("add", index, 1)))
        return Address(g.at(b.op("add", b.op("mul", index, len(empty) // 8), first)), integer(self.length))

    def number(self, g: Generator) -> Operand:
        new, place = self.operand.number(g), self._oldest(g)
        old = place.number(g)
        place.store(g, new)
        return old

    def text(self, g: Generator) -> View:
        new, place, old = self.operand.trimmed(g), self._oldest(g), g.scratch(self.length)
        g.kernel(pad, old, place.trimmed(g))
        place.store(g, new)
        return old
