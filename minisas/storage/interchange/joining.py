"""Writing rows as delimited text, as list output with DSD does."""

from collections.abc import Sequence

import numpy as np

from minisas.formats.digits import best_text
from minisas.formats.eight_bytes import BEST_ROOM, append_best, copy_until, finish_quoted
from minisas.model.arrays import allocate, is_numeric, numbers, packed
from minisas.model.formulas import AT, GUARD, needs_guard
from minisas.model.kernel import Buffer, Bytes, Floats, Int32s, Ints, kernel, put_bytes, scratch
from minisas.model.table import Batch
from minisas.native.kernels import compiled
from minisas.storage.interchange.splitting import LINE_FEED, QUOTE, RETURN, stripped

# What a column of a batch holds. FORMATTED and LABELLED are the text of numbers, from a built-in format or from the
# program's own. The period of a missing number is left out.
NUMBER, FORMATTED, LABELLED, GUARDED, VERBATIM, QUOTED = range(6)
_BEST = 12


@kernel
def _put_any_number(out: Buffer, size: int, x: float, missing: int) -> int:
    """A whole number keeps all its digits."""
    is_long = 1e11 <= abs(x) < 1e17 and x == int(x)
    text = best_text(scratch(BEST_ROOM)[: BEST_ROOM if is_long else _BEST], x, missing)
    return size if text == b"." else put_bytes(out, size, text)


@kernel
def _join_rows(
    out: Buffer,
    rows: int,
    kinds: Ints,
    values: Sequence[Floats],
    offsets: Sequence[Int32s],
    data: Sequence[Bytes],
    delimiter: int,
    ending: Bytes,
    missing: int,
) -> tuple[int, int]:
    """The size of the text, and how many cells were guarded."""
    size, guarded = 0, 0
    for row in range(rows):
        for column, kind in enumerate(kinds):
            if kind == NUMBER:
                x = values[column][row]
                end = append_best(out, size, x)
                size = end if end >= 0 else _put_any_number(out, size, x, missing)
            else:
                text, bounds, guard = data[column], offsets[column], False
                start, end = bounds[row], bounds[row + 1]
                if start < end and text[start] <= AT:  # as blanks, the signs of formulas and the period are
                    start, end = stripped(text, start, end)
                    guard = kind in (LABELLED, GUARDED, QUOTED) and needs_guard(text[start:end])
                    guarded += guard
                    end = start if kind <= LABELLED and delimiter != ord(".") and text[start:end] == b"." else end
                stop = copy_until(out, size, text, start, end, delimiter, QUOTE, LINE_FEED, RETURN)
                if guard or kind == QUOTED or stop < end:
                    out[size], out[size + 1] = QUOTE, GUARD
                    size = finish_quoted(out, size + 1 + guard, text, start, end)
                else:
                    size += end - start
            out[size] = delimiter
            size += 1
        size -= 1 if len(kinds) else 0
        for byte in ending:
            out[size] = byte
            size += 1
    return size, guarded


def joined(batch: Batch, kinds: Sequence[int], delimiter: bytes, ending: bytes, missing: int) -> tuple[memoryview, int]:
    """The lines, and how many cells were guarded against being taken for formulas."""
    values = [numbers(array) if is_numeric(array) else np.empty(0) for array in batch.arrays]
    texts = [(np.zeros(1, np.int32), b"") if is_numeric(array) else packed(array) for array in batch.arrays]
    most = BEST_ROOM + sum(2 * int(offsets[-1] - offsets[0]) for offsets, _ in texts)
    out = allocate(most + batch.rows * (len(ending) + sum(24 if kind == NUMBER else 4 for kind in kinds)), np.uint8)
    offsets, data = [text[0] for text in texts], [text[1] for text in texts]
    size, guarded = compiled(_join_rows)(
        out, batch.rows, list(kinds), values, offsets, data, delimiter[0], ending, missing
    )
    return out[:size].data, guarded
