"""Reading a sheet of a workbook as a table. The library holds one sheet's cells; rows leave it a batch at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from minisas.model.arrays import Array, number_array, shortened, string_array
from minisas.model.errors import ProgramError, did_you_mean
from minisas.model.schema import NUM, Column, FormatSpec, Schema
from minisas.model.table import Batch, Table, batch_rows
from minisas.model.values import EPOCH, MISSING, SECONDS_PER_DAY, encode
from minisas.output.log import Log
from minisas.storage.access import Damaged, reading
from minisas.storage.interchange import headers
from minisas.storage.interchange.ranges import Area, column_letters, parse_area

EXCEL_EPOCH_DAY = 21916  # 1 January 1960 as Excel counts days
_START = datetime(EPOCH.year, EPOCH.month, EPOCH.day)
_CELLS_AT_ONCE, _CELLS_KEPT = 1 << 17, 1 << 21  # a larger sheet is taken from the library anew for each pass
_NUMBERS, _DATES, _TIMES = {float, int, bool}, {date, datetime}, {time, timedelta}

T = TypeVar("T")
Chunk = list[list[Any]]  # the cells of some rows, by column


class Choice(NamedTuple):
    """Which cells of a sheet to read, and how."""

    area: Area = Area()
    has_names: bool = True
    name_row: int | None = None  # these two count from 1, from the top of the area
    data_row: int | None = None
    stem: str = ""  # of the names of columns that have none; without one, they are named by their letters


class Workbook:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """The kind of workbook is told from its content, whatever its name."""
        self.path = path
        with reading(path):
            self._content = path.read_bytes() if content is None else content
        try:
            self._book = CalamineWorkbook.from_filelike(BytesIO(self._content))
        except PasswordError:
            raise ProgramError(f"The workbook {path} is protected by a password.") from None
        except CalamineError as error:
            hint = "a delimited text file needs DBMS=CSV, TAB or DLM" if self._content else "the file is empty"
            raise ProgramError(f"Error opening XLSX file {path}: {str(error).rstrip('.')}.", hint=hint) from None
        self.sheets = [sheet.name for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if not self.sheets:
            raise ProgramError(f"The workbook {path} has no sheet of cells.")

    def find(self, name: str) -> str | None:
        """Letter case and a closing `$` do not count, and `_` stands for what a SAS name cannot hold."""
        wanted = name.strip().upper()
        for key in (wanted, wanted.removesuffix("$"), wanted.strip("'").removesuffix("$")):
            for spell in (str.strip, lambda sheet: re.sub(r"\W", "_", sheet, flags=re.ASCII)):
                if found := [sheet for sheet in self.sheets if spell(sheet).upper() == key]:
                    return found[0]
        return None

    def locate(self, text: str) -> tuple[str, Area] | None:
        """A sheet, a sheet and cells (`Sheet1$A1:C9`), cells of the first sheet, or a named range."""
        if sheet := self.find(text):
            return sheet, Area()
        for split in re.finditer(r"[$!]|^(?=.*:)", text):
            name = text[: split.start()].replace("''", "'")
            sheet = self.find(name) if name else self.sheets[0]
            if sheet and (area := parse_area(text[split.end() :])):
                return sheet, area
        if not self._content.startswith(b"PK"):
            return None
        from minisas.storage.interchange.package import named_ranges

        with reading(self.path):
            target = named_ranges(BytesIO(self._content)).get(text.strip().upper(), "")
        return self.locate(target) if "!" in target else None

    def not_found(self, text: str) -> ProgramError:
        hint = did_you_mean(text, self.sheets) or f"its sheets are {', '.join(self.sheets)}"
        return ProgramError(f"Couldn't find range or sheet {text} in spreadsheet {self.path}.", hint=hint)

    def table(self, sheet: str, choice: Choice, rules: str, log: Log) -> "Sheet":
        """`rules` is the VALIDVARNAME option."""
        with reading(self.path):
            try:
                cells = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
            except CalamineError as error:
                raise Damaged(str(error)) from None
        return Sheet(cells, choice, rules, log)


class _Survey:
    """What the cells of one column are."""

    def __init__(self) -> None:
        self.types: set[type] = set()
        self.longest = self.errors = 0
        self.has_strings = False  # even blank ones
        self.first_text: tuple[int, str] | None = None
        self.sample: list[str] = []

    def add(self, cells: Sequence[Any], rows_before: int) -> None:
        types = set(map(type, cells))
        self.sample = self.sample or list(map(_text, cells[:40]))
        if CellError in types:
            self.errors += sum(type(cell) is CellError for cell in cells)
        if str in types:
            distinct = cells if CellError in types else set(cells)  # errors have no hash
            texts = [cell.rstrip(" ") for cell in distinct if type(cell) is str]
            self.longest, self.has_strings = max(self.longest, *map(len, map(encode, texts))), True
            if not any(text.strip() not in ("", ".") for text in texts):
                types.remove(str)
            elif not self.first_text:
                rows = (row for row, cell in enumerate(cells) if type(cell) is str and cell.strip() not in ("", "."))
                self.first_text = rows_before + (row := next(rows)), cells[row]
        self.types |= types - {type(None), CellError}

    @property
    def is_text(self) -> bool:
        return str in self.types or not (self.types or self.errors)

    @property
    def is_mixed(self) -> bool:
        """Whether it holds text and other cells, whose text has not been measured."""
        return str in self.types and bool(len(self.types) > 1 or self.errors)

    def column(self, name: str, log: Log) -> Column:
        if self.is_text:
            if self.first_text:
                row, text = self.first_text
                cause = f'the workbook stores "{text[:40]}" in observation {row + 1} as text'
                headers.note_character(log, name, self.sample, cause)
            return headers.character_column(log, name, self.longest)
        if self.errors:
            log.note(f"Variable {name} is missing where the sheet shows an error such as #N/A ({self.errors} of them).")
        if self.types & _DATES and time in self.types:
            log.warning(f"Variable {name} is missing where the sheet has a date before 1900 or a time among its dates.")
        if datetime in self.types:
            return Column(name, format=FormatSpec("DATETIME", 19))
        if date in self.types:
            return Column(name, format=FormatSpec("MMDDYY", 10))
        return Column(name, format=FormatSpec("TIME" if self.types & _TIMES else "BEST"))

    def array(self, cells: Sequence[Any], column: Column) -> Array:
        if self.errors:
            cells = [cell.value if type(cell) is CellError else cell for cell in cells]
        if column.type is not NUM:
            return shortened(string_array(_converted(cells, lambda cell: encode(_text(cell)))), column.length)
        if self.types <= _NUMBERS:
            if self.has_strings or self.errors:
                cells = [cell if type(cell) in _NUMBERS else None for cell in cells]
            values = np.fromiter(cells, np.float64, len(cells))
            return number_array(np.where(np.isfinite(values), values, MISSING))
        return number_array(_converted(cells, self._moment))

    def _moment(self, cell: Any) -> float:
        if not self.types & _DATES:
            return _seconds(cell)
        if type(cell) is time:
            return MISSING
        seconds = _seconds(cell) - (0 if type(cell) in _DATES else EXCEL_EPOCH_DAY * SECONDS_PER_DAY)
        return seconds if datetime in self.types else seconds / SECONDS_PER_DAY


def _converted(cells: Sequence[Any], convert: Callable[[Any], T]) -> list[T]:
    """Each value is converted once, however often it is repeated."""
    return list(map({cell: convert(cell) for cell in set(cells)}.__getitem__, cells))


def _seconds(cell: Any) -> float:
    """Since 1960 for a date. A bare number among dates or times is Excel's count of days."""
    match cell:
        case datetime():
            return (cell - _START).total_seconds()
        case date():
            return (cell - EPOCH).days * SECONDS_PER_DAY
        case time():
            return (datetime.combine(EPOCH, cell) - _START).total_seconds()
        case timedelta():
            return cell.total_seconds()
    return float(cell * SECONDS_PER_DAY) if type(cell) in _NUMBERS else MISSING


def _text(cell: Any) -> str:
    """As in SAS, a date among text shows as Excel's count of days."""
    if type(cell) is str or cell is None:
        return cell or ""
    if isinstance(cell, CellError):
        return cell.value
    if type(cell) not in _NUMBERS:
        cell = _seconds(cell) / SECONDS_PER_DAY + (EXCEL_EPOCH_DAY if type(cell) in _DATES else 0)
    return str(int(cell)) if abs(cell) < 1e21 and cell == int(cell) else f"{cell:.15G}"


def _heading(cell: Any) -> str:
    return cell.isoformat() if type(cell) is date else _text(cell).strip()


class Sheet(Table):
    def __init__(self, cells: CalamineSheet, choice: Choice, rules: str, log: Log) -> None:
        self._cells, self._area = cells, choice.area
        self._left = (cells.start or (0, 0))[1] if choice.area.left is None else choice.area.left
        self._width = max(0, min(choice.area.right, cells.end[1] + 1 if cells.end else 0) - self._left)
        headings = self._find_header(choice, log)
        self._surveys = self._survey()
        while self._surveys and not (
            self._surveys[-1].types or self._surveys[-1].errors or headings[len(self._surveys) - 1]
        ):
            self._surveys.pop()
        labels = [
            heading or (f"{choice.stem}{position + 1}" if choice.stem else column_letters(self._left + position))
            for position, heading in enumerate(headings[: len(self._surveys)])
        ]
        columns = []
        for name, label, survey in zip(_names(labels, rules), labels, self._surveys, strict=True):
            if name != label:
                log.note(f"   Variable Name Change.  {' '.join(label.split())} -> {name}")
            columns.append(survey.column(name, log)._replace(label=label[:256]))
        self.schema = Schema(tuple(columns))
        headers.note_empty_rows(log, self._empty)
        headers.note_total(log, list(map(_text, self._last_row)))

    def _find_header(self, choice: Choice, log: Log) -> list[str]:
        """It also settles the row on which the data start."""
        top = self._area.top or 0
        is_placed = self._area.top is not None or choice.name_row or choice.data_row
        header = top + (choice.name_row or 1) - 1 if is_placed else (self._cells.start or (0, 0))[0]
        head = [list(map(_heading, row)) for row in islice(self._rows(header), headers.HEAD_ROWS)]
        title = 0 if is_placed or not choice.has_names else headers.header_row(head)
        headers.note_title(log, header + title + 1, head[:title], "RANGE=")
        self._first = top + choice.data_row - 1 if choice.data_row else header + title + choice.has_names
        return head[title] if head and choice.has_names else [""] * self._width

    def _rows(self, first: int) -> Iterator[list[Any]]:
        """The library's rows start at the sheet's first row, but at the first column that has a value."""
        if self._cells.start is None:
            return iter(())
        shift = self._left - self._cells.start[1]
        rows = islice(self._cells.iter_rows(preserve_errors=True, empty_as_none=True), first, self._area.bottom)
        padding, start = list(repeat(None, max(0, -shift))), max(0, shift)
        if not shift and self._width == self._cells.width:
            return rows
        return ((padding + row)[start : start + self._width] for row in rows)

    def _chunks(self) -> Iterator[Chunk]:
        """Without empty rows, except that in a single column those are missing values."""
        rows = self._rows(self._first)
        self._empty = 0
        width, size = self._width, max(1, min(batch_rows(()), _CELLS_AT_ONCE // max(1, self._width)))
        filled = rows if width == 1 else filter(self._is_filled, rows)
        # One list of cells is far less work for the garbage collector than a list for each row.
        while cells := list(chain.from_iterable(islice(filled, size))):
            yield [cells[position::width] for position in range(width)]

    def _is_filled(self, row: list[Any]) -> bool:
        if any(row) or 0 in row:
            return True
        self._empty += 1
        return False

    def _survey(self) -> list[_Survey]:
        surveys = [_Survey() for _ in range(self._width)]
        self._count, self._last_row = 0, []
        is_small = self._cells.height * self._width <= _CELLS_KEPT
        self._kept = list(self._chunks()) if is_small else []
        for chunk in self._kept or self._chunks():
            for survey, cells in zip(surveys, chunk, strict=True):
                survey.add(cells, self._count)
            self._count, self._last_row = self._count + len(chunk[0]), [cells[-1] for cells in chunk]
        if mixed := [position for position, survey in enumerate(surveys) if survey.is_mixed]:
            for chunk in self._kept or self._chunks():
                for position in mixed:
                    longest = max(map(len, map(_text, chunk[position])))
                    surveys[position].longest = max(surveys[position].longest, longest)
        return surveys

    @property
    def known_rows(self) -> int:
        return self._count

    def batches(self, columns: Sequence[int] | None = None) -> Iterator[Batch]:
        positions = range(len(self._surveys)) if columns is None else columns
        for chunk in self._kept or self._chunks():
            yield Batch([self._surveys[i].array(chunk[i], self.schema.columns[i]) for i in positions], len(chunk[0]))


def _names(labels: Sequence[str], rules: str) -> list[str]:
    """As in SAS, a repeated name ends in _1, _2 and so on."""
    counts: dict[str, int] = {}
    wanted = []
    for label in labels:
        counts[label.upper()] = count = counts.get(label.upper(), -1) + 1
        wanted.append(f"{label}_{count}" if count else label)
    return headers.column_names(wanted, rules)
