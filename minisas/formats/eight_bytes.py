"""Short fields, eight or more bytes at a time. A loop over single bytes spends most of its time mispredicting its end.

A word holds the first byte in its lowest bits. Flags are a word with bit 0 set in some bytes, of which only the first
can be relied on.
"""

from minisas.formats.digits import ZEROS, eight_digits, four_digits
from minisas.formats.parsing import decimal_value
from minisas.formats.precision import INT_POWERS, POWERS, round_half_up
from minisas.model.kernel import (
    BLOCK,
    Buffer,
    Bytes,
    copy_block,
    inline_kernel,
    lowest_bit,
    matches,
    put_word,
    word_at,
    wrap,
)
from minisas.model.values import MISSING

ONES = 0x0101_0101_0101_0101
_OVER_NINE = (0x80 - 10) * ONES
_MINUS, _POINT, _ZERO, _QUOTE = b'-.0"'
_LONGEST_NUMBER = 24
_BEST = 12
BEST_ROOM = 32


@inline_kernel
def bytes_equal(word: int, byte: int) -> int:
    others = word ^ wrap(byte * ONES)
    return (wrap(others - ONES) & ~others) >> 7 & ONES


@inline_kernel
def first_set(word: int) -> int:
    """The first byte that is not zero, or 8."""
    return lowest_bit(word) >> 3


@inline_kernel
def word_from(text: Bytes, at: int) -> int:
    """The bytes from `at` on, in a text of eight or more. Anything may follow its last."""
    start = min(at, len(text) - 8)
    return word_at(text, start) >> (8 * (at - start) & 63)


@inline_kernel
def skip_to(text: Bytes, at: int, byte: int) -> int:
    """On to `byte`, or the end. In a text of under eight bytes, the caller has to look itself."""
    while len(text) >= 8 and at < len(text):
        flags = bytes_equal(word_from(text, at), byte)
        if flags:
            return min(at + first_set(flags), len(text))
        at = min(at + 8, len(text))
        while at + 2 * BLOCK <= len(text):
            found = matches(text, at, 32, byte)
            if found:
                return at + lowest_bit(found)
            at += 2 * BLOCK
    return at


@inline_kernel
def copy_until(out: Buffer, to: int, text: Bytes, at: int, end: int, a: int, b: int, c: int, d: int) -> int:
    """Copy `text[at:end]` as far as the first of four bytes, and say where that is. It may spoil a BLOCK more."""
    while copy_block(out, to, text, at):
        plain = lowest_bit(matches(text, at, BLOCK, a, b, c, d) | 1 << BLOCK)
        if at + plain >= end:
            return end
        if plain < BLOCK:
            return at + plain
        step = min(BLOCK, len(text) - BLOCK - at)
        at, to = at + step, to + step
    while at < end and text[at] not in (a, b, c, d):
        out[to] = text[at]
        at, to = at + 1, to + 1
    return at


@inline_kernel
def finish_quoted(out: Buffer, to: int, text: Bytes, at: int, end: int) -> int:
    """Write `text[at:end]` with its quotes doubled, and a closing one. It may spoil a BLOCK beyond the result."""
    while True:
        stop = copy_until(out, to, text, at, end, _QUOTE, _QUOTE, _QUOTE, _QUOTE)
        to, at = to + stop - at, stop + 1
        out[to], out[to + 1] = _QUOTE, _QUOTE
        if stop == end:
            return to + 1
        to += 2


@inline_kernel
def _are_digits(values: int) -> bool:
    return (wrap(values + _OVER_NINE) | values) >> 7 & ONES == 0


@inline_kernel
def _joined(digits: int) -> int:
    """The number whose digits have the values of the bytes."""
    digits = wrap(digits * (10 << 8 | 1)) >> 8 & 0x00FF_00FF_00FF_00FF
    digits = wrap(digits * (100 << 16 | 1)) >> 16 & 0x0000_FFFF_0000_FFFF
    return wrap(digits * (10000 << 32 | 1)) >> 32 & 0x7FF_FFFF


@inline_kernel
def _digits_value(word: int, size: int) -> tuple[int, int]:
    """What the first 1 to 8 bytes spell without their point, or -1 if that is not digits; and the decimals, or -1."""
    digits = wrap((word ^ ZEROS) << (64 - 8 * size & 63))
    if _are_digits(digits):
        return _joined(digits), -1
    points, decimals = bytes_equal(digits, _POINT ^ _ZERO), -1
    if points:
        point = points & -points
        digits, decimals = wrap((digits & point - 1) << 8) | digits & wrap(-point << 8), 7 - first_set(point)
    return _joined(digits) if _are_digits(digits) else -1, decimals


@inline_kernel
def word_number(word: int, size: int) -> tuple[float, bool]:
    """The first 1 to 8 bytes as a number, and whether they are one."""
    digits = wrap((word ^ ZEROS) << (64 - 8 * size & 63))
    if _are_digits(digits):
        return float(_joined(digits)), True
    negative = word & 0xFF == _MINUS
    n, decimals = _digits_value(word ^ (_MINUS ^ _ZERO if negative else 0), size)
    if n <= 0 and (n < 0 or size == negative + (decimals >= 0)):
        return MISSING, False
    x = float(-n if negative else n)
    return x / POWERS[decimals] if decimals > 0 else x, True


@inline_kernel
def short_number(text: Bytes, at: int, size: int) -> float:
    """`text[at : at + size]` if it is up to eight digits, perhaps with a minus and a point among them; else missing."""
    if not 0 < size <= 8 or len(text) < 8:
        return MISSING
    x, _ = word_number(word_from(text, at), size)
    return x


@inline_kernel
def long_number(text: Bytes, at: int, size: int) -> float:
    """Likewise for more than eight bytes, with up to 18 digits that count."""
    if not 8 < size <= _LONGEST_NUMBER:
        return MISSING
    negative, end = text[at] == _MINUS, at + size
    mantissa, places = _digits_value(word_at(text, at) ^ (_MINUS ^ _ZERO if negative else 0), 8)
    for start in range(at + 8, end, 8):
        count = min(8, end - start)
        n, decimals = _digits_value(word_from(text, start), count)
        count -= decimals >= 0
        if n < 0 or min(places, decimals) >= 0 or not 0 <= mantissa < INT_POWERS[18 - count]:
            return MISSING
        mantissa, places = mantissa * INT_POWERS[count] + n, places + count if places >= 0 else decimals
    x = decimal_value(text[at:end], mantissa, -max(0, places))
    return 0 - x if negative else x


@inline_kernel
def _append_digits(out: Buffer, at: int, n: int) -> int:
    """0 <= n < 10**8"""
    digits = eight_digits(n)
    zeros = first_set(digits | 1 << 56)
    put_word(out, at, (digits | ZEROS) >> 8 * zeros)
    return at + 8 - zeros


@inline_kernel
def append_best(out: Buffer, at: int, x: float) -> int:
    """Write BEST12. without its blanks, and say where it ends, or give -1 for an unusual number.

    It may spoil all of the BEST_ROOM bytes from `at` on.
    """
    size = abs(x)
    if not size < 1e11:
        return -1
    whole = int(size)
    out[at] = _MINUS
    end = at + (x < 0)
    if whole < 10**8:
        end = _append_digits(out, end, whole)
    else:
        end = _append_digits(out, end, whole // 10**8) + 8
        put_word(out, end - 8, eight_digits(whole % 10**8) | ZEROS)
    if size == float(whole):
        return end
    decimals, scaled = _BEST - 1 - (end - at), int(size * 1e4 + 0.5)
    out[end] = _POINT
    if scaled / 1e4 == size and decimals >= 4:
        digits = four_digits(scaled - whole * 10000)
        put_word(out, end + 1, digits | ZEROS)
        return end + 1 + (digits.bit_length() + 7 >> 3)
    if size < 1e-5 or not 0 < decimals <= _BEST - 2:
        return -1
    fraction = (round_half_up(size * POWERS[decimals]) - whole * INT_POWERS[decimals]) * INT_POWERS[10 - decimals]
    if not 0 < fraction < 10**10:
        return -1
    digits, rest = eight_digits(fraction // 100), fraction % 100
    put_word(out, end + 1, digits | ZEROS)
    if rest == 0:
        return end + 1 + (digits.bit_length() + 7 >> 3)
    put_word(out, end + 9, rest // 10 | rest % 10 << 8 | ZEROS)
    return end + (11 if rest % 10 else 10)
