"""Cutting a step's input into pieces that can run apart, where that cannot change the result."""

from collections.abc import Iterator
from typing import NamedTuple

from minisas.datastep.chunks import Chunk
from minisas.datastep.flow import RAW_RECORDS
from minisas.datastep.program import Step
from minisas.datastep.reading import Readings
from minisas.relational.boundaries import first_start

_LONGEST_PIECE = 8  # chunks; a BY group is not held in memory beyond that


class Independence(NamedTuple):
    obstacle: str | None  # why the step has to run as one stream
    level: int | None = None  # the BY variable whose groups have to stay whole, if any


def independence(step: Step) -> Independence:
    readings, flow = step.part(Readings).all, step.flow
    if flow.obstacle:
        return Independence(flow.obstacle)
    if len(readings) != 1 or not readings[0].leads:
        return Independence("it does not start by reading its only input")
    source, variables = readings[0].source, list(step.pdv)
    lasting, kept = _lasting_and_kept(step)
    masked = [variable for variable in readings[0].variables if source.is_masked(variable)]
    stuck = flow.across_groups(lasting, kept) if flow.group_level is not None else flow.across_rows(lasting, kept)
    if not source.matched:
        stuck |= sum(variable.bit for variable in masked)
    if stuck:
        return Independence(f"{next(v.name for v in variables if v.bit & stuck)} keeps its value from row to row")
    # Where a variable is masked, the chunks of matched tables hold whole groups of all the BY variables already.
    return Independence(None, flow.group_level if flow.across_rows(lasting, kept) else None)


def _lasting_and_kept(step: Step) -> tuple[int, int]:
    lasting = sum(v.bit for v in step.pdv if v.written and v.retained and v not in (step.error, step.row_number))
    return lasting, sum(variable.bit for variable in step.pdv if variable.kept)


def has_independent_records(step: Step) -> bool:
    only_records = step.flow.reasons == {RAW_RECORDS} and not (step.part(Readings).all or step.writes_records)
    return only_records and not step.flow.across_rows(*_lasting_and_kept(step))


class Pieces:
    """Runs of chunks, each with the number of rows before it. Afterwards, `rest` is what could not be cut."""

    def __init__(self, chunks: Iterator[Chunk], level: int | None) -> None:
        self._chunks, self._level = chunks, level
        self.held: list[Chunk] = []
        self.rows = 0
        self.error: Exception | None = None  # from reading; it is due after the rows before it

    def __iter__(self) -> Iterator[tuple[int, list[Chunk]]]:
        try:
            for chunk in self._chunks:
                cut = self._last_boundary(chunk)
                if cut:
                    piece, self.held = [*self.held, chunk.slice(0, cut)], []
                    yield self.rows, piece
                    self.rows += sum(part.batch.rows for part in piece)
                if cut < chunk.batch.rows:
                    self.held.append(chunk.slice(cut, chunk.batch.rows))
                if len(self.held) > _LONGEST_PIECE:
                    return
        except Exception as error:
            self.error = error

    def _last_boundary(self, chunk: Chunk) -> int:
        if self._level is None or chunk.levels is None:
            return chunk.batch.rows
        return max(0, chunk.batch.rows - first_start(chunk.levels[::-1], self._level))

    def rest(self) -> Iterator[Chunk]:
        yield from self.held
        if self.error:
            raise self.error
        yield from self._chunks
