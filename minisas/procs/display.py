"""Tables as result grids, with their formats applied: the part of printing that all procedures share."""

from collections.abc import Container, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from minisas.formats.catalog import Formats
from minisas.model.arrays import Array, array_of, number_array, string_array, values_of
from minisas.model.schema import CHAR, NUM, Column, FormatSpec, Schema
from minisas.model.table import Batch, MemoryTable, Table, batch_rows, rechunk
from minisas.model.values import MAX_NAME, Value, decode, encode
from minisas.output.results import Align, Field, Grid, Look, Result
from minisas.relational.formatted import written
from minisas.storage.facts import Cell, value_of

GRID_ROWS = 10000  # a longer table is delivered in pieces


def cells(column: Column, array: Array, formats: Formats) -> list[str]:
    """The text of each value, without padding."""
    texts = map(decode, written(column, array, formats).to_pylist())
    return list(map(str.lstrip, texts) if column.type is NUM else texts)


def formatted(column: Column, values: Sequence[Value], formats: Formats) -> list[str]:
    return cells(column, array_of(column.type, values), formats)


def number_texts(values: Any, spec: FormatSpec | None, formats: Formats) -> list[str]:
    return cells(Column("", format=spec), number_array(values), formats)


def alignment(column: Column, formats: Formats) -> Align:
    return ">" if formats.column_writer(column).right_aligned else "<"


def field_of(column: Column, array: Array, formats: Formats, heading: str | None = None) -> Field:
    """A column under its label, or else its name."""
    heading = label_of(column, formats) or column.name if heading is None else heading
    numbers = values_of(array) if column.type is NUM else None
    return Field(heading, cells(column, array, formats), alignment(column, formats), numbers=numbers)


def label_of(column: Column, formats: Formats) -> str:
    """OPTIONS NOLABEL hides labels from procedures."""
    return column.label if formats.options.on("LABEL") else ""


def table_grids(table: Table, formats: Formats, caption: str = "", look: Look | None = None) -> Iterator[Grid]:
    """A table under its labels."""
    for i, batch in enumerate(rechunk(table.batches(), GRID_ROWS)):
        fields = [field_of(*pair, formats) for pair in zip(table.schema.columns, batch.arrays, strict=True)]
        yield Grid(fields, caption, look or Look(), continued=i > 0)


def table_result(name: str, table: Table, formats: Formats, caption: str = "", look: Look | None = None) -> Result:
    """A result that shows a table just as ODS OUTPUT saves it."""
    return Result(name, table_grids(table, formats, caption, look), lambda: table, caption)


def text_column(name: str, label: str | None = None) -> Column:
    """For `table_of_cells`. Its label is its name, unless another is given."""
    return Column(name, CHAR, 1, label=name if label is None else label)


def table_of_cells(columns: Sequence[Column], rows: list[list[Cell]]) -> Table:
    """Character columns are lengthened to fit."""
    values = [[value_of(cell, column) for cell, column in zip(row, columns, strict=True)] for row in rows]
    fitted = (
        column._replace(length=max([column.length, *(len(v) for row in values if isinstance(v := row[i], bytes))]))
        for i, column in enumerate(columns)
    )
    return MemoryTable.from_rows(Schema(tuple(fitted)), values)


class Draft:
    """A table put together column by column. Of two columns with one name, the first stays."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.columns: dict[str, tuple[Column, Array]] = {}

    def add(self, column: Column, array: Array) -> bool:
        """Say whether the name was free."""
        free = column.key not in self.columns
        self.columns.setdefault(column.key, (column, array))
        return free

    def numbers(self, name: str, values: Any, label: str = "", format: str = "") -> bool:
        """`values` may be one number for all rows."""
        array = number_array(np.broadcast_to(values, self.rows))
        return self.add(Column(name, format=FormatSpec.parse(format), label=label), array)

    def texts(self, name: str, values: str | Sequence[str], label: str = "", length: int = 1) -> bool:
        encoded = [encode(values)] * self.rows if isinstance(values, str) else list(map(encode, values))
        return self.add(Column(name, CHAR, max([length, *map(len, encoded)]), label=label), string_array(encoded))

    def free_name(self, stem: str, suffix: str = "") -> str:
        return free_name(stem, suffix, self.columns)

    def batch(self) -> Batch:
        return Batch([array for _, array in self.columns.values()], self.rows)

    def table(self, label: str = "", rows: Batch | None = None) -> Table:
        """With its own rows, or others that have the same columns."""
        columns = tuple(column for column, _ in self.columns.values())
        return MemoryTable(Schema(columns, label), rechunk([rows or self.batch()], batch_rows(columns)))


def free_name(stem: str, suffix: str, taken: Container[str]) -> str:
    """A name that is short enough, and numbered from 2 if its upper case is taken."""
    endings = (f"{suffix}{n if n > 1 else ''}" for n in count(1))
    names = (stem[: MAX_NAME - len(ending)] + ending for ending in endings)
    return next(name for name in names if name.upper() not in taken)
