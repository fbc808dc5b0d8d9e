"""A grid as lines of text: column widths, headings, gaps and panels."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from minisas.output.decimals import cells_of
from minisas.output.results import Field, Grid

_SHORT_HEADING = 8
_SAMPLE = 100  # rows that decide which way a heading leans where it cannot be centred exactly
_HEADING_PIECES = re.compile(r"(?<=[^_\W]_)(?=[^_])|(?<=[a-z])(?=[A-Z])")


class Strip(NamedTuple):
    """A column with every line padded to its width."""

    heading: Sequence[str]
    cells: Sequence[str]
    width: int
    stub: bool


class Panel(NamedTuple):
    """As many columns as fit side by side."""

    heading: list[str]
    rows: list[str]
    width: int


def panels(grid: Grid, start: int, stop: int, line_size: int, rule: str) -> list[Panel]:
    """Lay out rows `start` to `stop`. A row's text includes the blank line or the rule above it."""
    strips = _strips(grid, start, stop, line_size)
    sums = [row for row in range(start, stop) if grid.sums.get(row)] if grid.sums else []
    laid_out = []
    groups = _split(strips, line_size)
    for group in groups:
        gaps = [_gap(group, line_size, grid.look.gap)] * (len(group) - 1)
        if grid.look.fitted:  # the stubs are set alike in every panel
            stubs = min(sum(strip.stub for strip in group), len(gaps))
            gaps[:stubs] = [min(_gap(other, line_size, grid.look.gap) for other in groups)] * stubs
        join = "".join(["{}", *(" " * gap + "{}" for gap in gaps)]).format
        width = sum(strip.width for strip in group) + sum(gaps)
        depth = max(len(strip.heading) for strip in group)
        headings = [[" " * strip.width] * (depth - len(strip.heading)) + list(strip.heading) for strip in group]
        heading = list(map(join, *headings))
        if heading or grid.look.head_rule:
            heading.append(rule * width if grid.look.head_rule else "")
        rows = list(map(join, *(strip.cells for strip in group)))
        for row in sums:
            mark = grid.sums[row].replace("-", rule)
            marks = ((mark if strip.cells[row - start].strip() else " ") * strip.width for strip in group)
            rows[row - start] = f"{join(*marks)}\n{rows[row - start]}"
        if grid.breaks:
            rows = [f"\n{text}" if row > start and row in grid.breaks else text for row, text in enumerate(rows, start)]
        laid_out.append(Panel(heading, rows, width))
    return laid_out


def _gap(strips: Sequence[Strip], line_size: int, most: int) -> int:
    spare = line_size - sum(strip.width for strip in strips)
    return max(1, min(most, spare // max(1, len(strips) - 1)))


def _strips(grid: Grid, start: int, stop: int, line_size: int) -> list[Strip]:
    if not grid.look.fitted:
        return [_plain(field, start, stop) for field in _joined(grid.fields)]
    columns = [(field, cells_of(field, start, stop)) for field in grid.fields]
    across = [_fitted(field, cells, _wrap(field.heading, max(field.width, _width(cells)))) for field, cells in columns]
    if grid.look.headings == "horizontal" or (grid.look.headings == "any" and _fits(across, line_size)):
        return across
    down = [_fitted(field, cells, list(field.heading.replace("\n", " "))) for field, cells in columns]
    return down if grid.look.headings == "vertical" or _fits(down, line_size) else across


def _joined(fields: Sequence[Field]) -> list[Field]:
    """Fields under one heading are set as one."""
    joined: list[Field] = []
    for field in fields:
        if field.joined:
            labels = _width(joined[-1].cells) if joined[-1].align == "<" else 0
            width = max(field.width, _width(field.cells)) + (2 if labels else 4)
            pairs = zip(joined[-1].cells, field.cells, strict=True)
            cells = [left.ljust(labels) + right.rjust(width) for left, right in pairs]
            joined[-1] = joined[-1]._replace(cells=cells, width=joined[-1].width + width + 2)
        else:
            joined.append(field)
    return joined


def _width(cells: Sequence[str]) -> int:
    return max(map(len, cells), default=0)


def _fits(strips: Sequence[Strip], line_size: int) -> bool:
    return sum(strip.width + 1 for strip in strips) - 1 <= line_size


def _plain(field: Field, start: int, stop: int) -> Strip:
    heading = field.heading.split("\n") if field.heading else []
    cells = cells_of(field, start, stop)
    width = max(field.width, _width(heading), _width(cells) + field.inset)
    inset, pad = " " * field.inset, f"{{:{field.align}{width - field.inset}}}".format
    lines = [f"{line:{field.align}{width}}" for line in heading]
    return Strip(lines, [pad(cell) + inset for cell in cells], width, field.stub)


def _wrap(heading: str, width: int) -> list[str]:
    """A long heading breaks at blanks, after underscores and before capitals, unless it says where to break."""
    if "\n" in heading or len(heading) <= max(width, _SHORT_HEADING):
        return heading.split("\n")
    pieces = re.findall(r"\S+ *", heading) if " " in heading else _HEADING_PIECES.split(heading)
    width = max([width, *(len(piece.rstrip()) for piece in pieces)])
    lines = [""]
    for piece in pieces:
        if len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _fitted(field: Field, cells: Sequence[str], heading: list[str]) -> Strip:
    """The values are a block centred under the heading; a narrow heading is centred over values that all outgrow it."""
    numeric = field.align == ">"
    block = max(field.width, _width(cells))
    width = max(block, _width(heading))
    before = (width - block + numeric) // 2
    pad = f"{' ' * before}{{:{field.align}{block}}}{' ' * (width - block - before)}".format
    shortest = min(map(len, map(str.strip, cells)), default=0)
    top = _width(heading)
    if (top < block and (field.width or top >= shortest)) or field.width == width > top:
        lines = [f"{line:{field.align}{width}}" for line in heading]
    else:
        lean = numeric and min(map(len, field.cells[:_SAMPLE]), default=0) < block
        lines = [(" " * ((width - len(line) + lean) // 2) + line).ljust(width) for line in heading]
    return Strip(lines, list(map(pad, cells)), width, field.stub)


def _split(strips: list[Strip], line_size: int) -> list[list[Strip]]:
    """The fewest panels that fit the line, as even in width as they can be. Each begins with the stubs."""
    if _fits(strips, line_size):
        return [strips]
    stubs = [strip for strip in strips if strip.stub]
    others = [strip for strip in strips if not strip.stub]

    def fill(limit: int) -> list[list[Strip]]:
        groups = [stubs + others[:1]]
        for strip in others[1:]:
            if not _fits([*groups[-1], strip], limit):
                groups.append(list(stubs))
            groups[-1].append(strip)
        return groups

    fewest = len(fill(line_size))
    first, *rest = fill(bisect_left(range(line_size), True, key=lambda limit: len(fill(limit)) <= fewest))
    places = {id(strip): place for place, strip in enumerate(strips)}
    return [sorted(first, key=lambda strip: places[id(strip)]), *rest]
