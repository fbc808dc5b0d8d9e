"""The kernels of PUT. Finished lines and the current one share a buffer, which has room for a whole statement."""

from minisas.formats.eight_bytes import BEST_ROOM, append_best, copy_until, finish_quoted
from minisas.model.kernel import (
    BLANK,
    Buffer,
    Bytes,
    Ints,
    fill,
    find_byte,
    inline_kernel,
    kernel,
    strip,
)

# The words of an output file's state. BUFFER, ENDING and DELIMITER are views.
BUFFER, _, ENDING, _, DELIMITER, _, LIMIT, PAD_TO, DSD, DROPOVER, THRESHOLD = range(11)
# The current line starts at START. FILLED of its bytes have been set, and the first LENGTH of them count.
START, COLUMN, LENGTH, FILLED, HELD, LINE, COUNT, SHORTEST, LONGEST, WORDS = range(11, 21)

QUOTE = ord('"')


@kernel
def end_line(state: Ints, buffer: Buffer, ending: Bytes) -> None:
    start, length = state[START], state[LENGTH]
    if length < state[PAD_TO]:
        fill(buffer[start + length : start + state[PAD_TO]], BLANK)
        length = state[PAD_TO]
    if len(ending) == 1:
        buffer[start + length] = ending[0]
    else:
        buffer[start + length : start + length + len(ending)] = ending
    state[START] = start + length + len(ending)
    state[COUNT], state[SHORTEST], state[LONGEST] = (
        state[COUNT] + 1,
        min(state[SHORTEST], length),
        max(state[LONGEST], length),
    )
    state[COLUMN], state[LENGTH], state[FILLED], state[LINE] = 0, 0, 0, state[LINE] + 1


@inline_kernel
def _make_room(state: Ints, buffer: Buffer, ending: Bytes, size: int) -> Buffer:
    """Take `size` columns at the pointer. What does not fit goes to a new line, or with DROPOVER nowhere."""
    if state[COLUMN] + size > state[LIMIT]:
        if state[DROPOVER]:
            return buffer[:0]
        if state[COLUMN]:
            end_line(state, buffer, ending)
        size = min(size, state[LIMIT])
    start, column = state[START], state[COLUMN]
    if column > state[FILLED]:
        fill(buffer[start + state[FILLED] : start + column], BLANK)
    state[COLUMN], state[LENGTH], state[FILLED] = (
        column + size,
        max(state[LENGTH], column + size),
        max(state[FILLED], column + size),
    )
    return buffer[start + column : start + column + size]


@kernel
def put_text(state: Ints, buffer: Buffer, ending: Bytes, text: Bytes) -> None:
    while True:
        room = _make_room(state, buffer, ending, len(text))
        room[:] = text[: len(room)]
        text = text[len(room) :]
        if len(text) == 0 or len(room) == 0:
            return


@kernel
def put_listed(
    state: Ints,
    buffer: Buffer,
    ending: Bytes,
    delimiter: Bytes,
    name: Bytes,
    text: Bytes,
    is_number: bool,
    quoted: bool,
) -> None:
    """A value without its blanks, and then a gap. The delimiter in the gap counts only once something follows it."""
    if state[DSD]:
        text = text[:0] if is_number and text == b"." else text
        for byte in text:
            quoted |= byte == QUOTE or byte == delimiter[0]
    else:
        quoted, text = False, text if len(text) else b" "
    if len(name) or quoted:
        if state[COLUMN] and state[COLUMN] + len(name) + len(text) + 2 * quoted > state[LIMIT] and not state[DROPOVER]:
            end_line(state, buffer, ending)
        put_text(state, buffer, ending, name)
    if quoted:
        put_text(state, buffer, ending, b'"')
        while find_byte(text, QUOTE) >= 0:
            put_text(state, buffer, ending, text[: find_byte(text, QUOTE) + 1])
            put_text(state, buffer, ending, b'"')
            text = text[find_byte(text, QUOTE) + 1 :]
    put_text(state, buffer, ending, text)
    if quoted:
        put_text(state, buffer, ending, b'"')
    column = state[COLUMN]
    if column == state[FILLED] and column + len(delimiter) <= state[LIMIT]:
        buffer[state[START] + column : state[START] + column + len(delimiter)] = delimiter
        state[FILLED] = column + len(delimiter)
    state[COLUMN] = column + len(delimiter)


@inline_kernel
def _is_at_end(state: Ints, delimiter: Bytes, size: int) -> bool:
    """Whether nothing follows the pointer, and the line has room for that much and the gap."""
    return state[COLUMN] == state[FILLED] and state[COLUMN] + size < state[LIMIT] and len(delimiter) == 1


@inline_kernel
def _close_value(state: Ints, buffer: Buffer, delimiter: int, end: int) -> None:
    buffer[end] = delimiter
    length = end - state[START]
    state[LENGTH], state[COLUMN], state[FILLED] = length, length + 1, length + 1


@kernel
def append_text(state: Ints, buffer: Buffer, delimiter: Bytes, value: Bytes, is_number: bool) -> bool:
    """`put_listed` for a value without a name, at the end of a line that has room for it. False if that is not so."""
    text = strip(value)
    if len(text) <= is_number or not _is_at_end(state, delimiter, 2 * len(text) + 2):
        return False
    start, gap = state[START] + state[COLUMN], delimiter[0]
    end = start + len(text)
    if not state[DSD]:
        buffer[start:end] = text
    elif copy_until(buffer, start, text, 0, len(text), QUOTE, gap, gap, gap) < len(text):
        buffer[start] = QUOTE
        end = finish_quoted(buffer, start + 1, text, 0, len(text))
    _close_value(state, buffer, gap, end)
    return True


@kernel
def append_number(state: Ints, buffer: Buffer, delimiter: Bytes, x: float) -> bool:
    """Likewise with BEST12., which is written in its place."""
    if not _is_at_end(state, delimiter, BEST_ROOM) or ord("-") <= delimiter[0] <= ord("9"):
        return False
    end = append_best(buffer, state[START] + state[COLUMN], x)
    if end >= 0:
        _close_value(state, buffer, delimiter[0], end)
    return end >= 0
