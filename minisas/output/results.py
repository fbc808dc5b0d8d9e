"""Result tables: what a procedure hands to `Output`, free of any page layout. Every block can be pickled."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from minisas.model.table import Table

Align: TypeAlias = Literal["<", "^", ">"]


class Field(NamedTuple):
    """One column of a grid."""

    heading: str  # a line feed splits it
    cells: Sequence[str]  # formatted, without padding
    align: Align = "<"
    width: int = 0  # the least room the cells get in the listing
    numbers: Sequence[float] | None = None  # the values behind the cells, so that a spreadsheet gets numbers
    stub: bool = False  # it names the row, and is repeated in each panel of a wide table
    inset: int = 0  # blanks to the right of the cells in the listing
    joined: bool = False  # the heading of the field before spans this one too
    common_decimals: bool = False  # show `numbers` with the same decimals; `cells` serve those that do not fit


class Look(NamedTuple):
    """How the listing sets a grid. The default is a rule under the headings, as in most procedures."""

    gap: int = 4  # between columns; it shrinks until the grid fits the line
    head_rule: bool = True  # otherwise a blank line
    foot_rule: bool = False
    fitted: bool = False  # PROC PRINT's way: headings are split and centred, and each page has its own widths
    headings: Literal["any", "horizontal", "vertical"] = "horizontal"


class Grid(NamedTuple):
    """A table of rows and columns. A long one comes in pieces, all but the first `continued`."""

    fields: Sequence[Field]
    caption: str = ""
    look: Look = Look()
    breaks: frozenset[int] = frozenset()  # rows that have a blank line above them
    sums: Mapping[int, str] = {}  # rows that hold sums, each with what rules it off above: "-", "=" or nothing
    continued: bool = False

    @property
    def rows(self) -> int:
        return len(self.fields[0].cells) if self.fields else 0


class Crosstab(NamedTuple):
    """A two-way table with several statistics in each cell. The last row and column are the totals."""

    caption: str
    row_variable: str
    column_variable: str
    legend: Sequence[str]  # one name for each statistic
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[Sequence[str]]]  # by row, column and statistic; empty where there is none
    numbers: Sequence[Sequence[Sequence[float]]]  # the values behind the cells
    row_align: Align = "<"
    column_align: Align = "<"


class Text(NamedTuple):
    text: str  # each of its lines is centred under OPTIONS CENTER
    verbatim: bool = False  # the lines are laid out already, as by FILE PRINT


class ByLine(NamedTuple):
    """The start of a BY group."""

    keys: Sequence[tuple[str, str, str]] = ()  # each variable's upper-case name, its label or name, and its value
    shown: bool = False

    @property
    def text(self) -> str:
        return " ".join(f"{label}={value or repr(' ')}" for _, label, value in self.keys)

    def resolve(self, text: str) -> str:
        """Fill in #BYVAL, #BYVAR and #BYLINE. One that names no BY variable stays as it is."""

        def reference(match: re.Match[str]) -> str:
            if not match[1]:
                return self.text or match[0]
            for number, (name, label, value) in enumerate(self.keys, 1):
                if match[2] == str(number) or (match[3] or "").upper() == name:
                    return value if match[1].upper() == "VAL" else label
            return match[0]

        return re.sub(r"(?i)#BY(?:(VAL|VAR)(?:(\d+)|\(\s*(\w+)\s*\))|LINE)\.?", reference, text)


class Page(NamedTuple):
    """What follows starts a new page, under these headings. Only `Output` makes one."""

    titles: Sequence[str] = ()
    footnotes: Sequence[str] = ()
    procedure: str = ""  # such as `The FREQ Procedure`
    stamped: bool = True  # with the date and page number, if the options ask for them


Block: TypeAlias = Grid | Crosstab | Text | ByLine | Page


class Result(NamedTuple):
    """One output object. Neither part is computed unless a destination asks, so make `blocks` a generator."""

    name: str  # SAS's ODS table name, such as OneWayFreqs
    blocks: Iterable[Block]
    data: Callable[[], Table] | None = None  # raw values under SAS's column names, for ODS OUTPUT
    label: str = ""
