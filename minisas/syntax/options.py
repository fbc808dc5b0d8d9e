"""A statement's options, taken one by one so that none is ever ignored."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from minisas.model.errors import SYNTAX_ERROR, ProgramError, Unsupported, did_you_mean
from minisas.model.options import MAX
from minisas.model.source import Span
from minisas.model.values import decode
from minisas.syntax.parser import unquote

_MULTIPLES = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


class Option(NamedTuple):
    """`name`, `name=value` or `name(argument)=value`. A quoted string on its own has no name, and is the value."""

    name: str  # upper case
    span: Span
    value: Span | None = None  # with any parenthesised group that follows it
    argument: Span | None = None  # without its parentheses

    @property
    def text(self) -> str:
        """The value, without its quotes."""
        if self.value is None:
            raise ProgramError(f"The option {self.name} needs a value.", self.span, code=SYNTAX_ERROR)
        text = self.value.text
        if re.fullmatch(r"""(['"])(?:[0-9A-Fa-f]{2})+\1[xX]""", text):
            return decode(bytes.fromhex(unquote(text)))
        return unquote(text)

    @property
    def integer(self) -> int:
        """A count: digits, with K, M, G or T, or MAX or MIN."""
        text = self.text.upper()
        if match := re.fullmatch(r"(\d{1,19})\.?([KMGT]?)|(\d{1,9}E\d)", text):
            return min(MAX, int(float(match[3])) if match[3] else int(match[1]) * _MULTIPLES[match[2]])
        if text in ("MAX", "MIN"):
            return MAX if text == "MAX" else 0
        raise self.invalid("a whole number")

    @property
    def number(self) -> float:
        if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", self.text):
            raise self.invalid("a number")
        return float(self.text)

    def invalid(self, expected: str) -> ProgramError:
        return ProgramError(f"Invalid value for the {self.name} option.", self.value, f"expected {expected}")


class UnknownOptions(Unsupported):
    """It names the first. `minisas check` lists them all, and completion offers the `known` ones."""

    def __init__(self, options: Sequence[Option], owner: str, known: Collection[str]) -> None:
        first = options[0]
        feature = f"The option {first.name or first.span.text} of {owner}"
        super().__init__(feature, first.span, did_you_mean(first.name, known))
        self.options, self.owner, self.known = options, owner, known


class OptionList:
    """Each getter takes an option's names and removes it; of repeats the last counts. `finish` refuses what is left."""

    def __init__(self, options: Collection[Option], owner: str) -> None:
        self._left = list(options)
        self._owner = owner  # such as `PROC SORT` or `the SET statement`
        self._asked: set[str] = set()

    def __iter__(self) -> Iterator[Option]:
        """Take all that are left, in order."""
        left, self._left = self._left, []
        return iter(left)

    def take(self, *names: str) -> Option | None:
        self._asked.update(names)
        found = [option for option in self._left if option.name in names]
        self._left = [option for option in self._left if option.name not in names]
        return found[-1] if found else None

    def flag(self, *names: str) -> bool:
        option = self.take(*names)
        if option and option.value:
            raise ProgramError(f"The option {option.name} takes no value.", option.value, code=SYNTAX_ERROR)
        return option is not None

    def text(self, *names: str) -> str | None:
        option = self.take(*names)
        return option.text if option else None

    def integer(self, *names: str) -> int | None:
        option = self.take(*names)
        return option.integer if option else None

    def number(self, *names: str) -> float | None:
        option = self.take(*names)
        return option.number if option else None

    def choice(self, name: str, allowed: Collection[str], default: str) -> str:
        option = self.take(name)
        if option and option.text.upper() not in allowed:
            raise option.invalid("one of " + ", ".join(allowed))
        return option.text.upper() if option else default

    def accept(self, *names: str) -> None:
        """Options that only tune SAS's internals or its styling."""
        self.take(*names)

    def finish(self) -> None:
        if self._left:
            raise UnknownOptions(self._left, self._owner, self._asked)
