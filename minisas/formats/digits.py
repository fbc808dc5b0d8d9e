"""Writing numbers: the kernels behind w.d and BEST, and the pieces that other formats build on.

A kernel that builds text works from the right: it ends at `end`, or at the end of its buffer, and returns its start.
"""

import math

from minisas.formats.precision import (
    INT_POWERS,
    POWERS,
    binary_parts,
    decimal_exponent,
    expand,
    round_half_up,
    scaled,
)
from minisas.model.kernel import (
    BLANK,
    Buffer,
    Bytes,
    fill,
    inline_kernel,
    kernel,
    lowest_bit,
    put_word,
    scratch,
    strip,
    word_at,
    wrap,
)
from minisas.model.values import CODE_MASK, to_bits

ROOM = 96  # enough for 32 digits, their separators and 31 decimals
DOT, ZERO, MINUS, STAR = b".0-*"
ZEROS = int.from_bytes(b"0" * 8)
_BLANKS = int.from_bytes(b" " * 8)


def _digit_table() -> bytes:
    table = bytearray(4 * 10000 + 4)
    for place in range(4):
        table[place:-4:4] = b"".join(bytes([digit]) * 10 ** (3 - place) for digit in range(10)) * 10**place
    return bytes(table)


_DIGITS = _digit_table()


@inline_kernel
def four_digits(n: int) -> int:
    """The values of the digits of n < 10**4, with leading zeros."""
    return word_at(_DIGITS, 4 * n) & 0xFFFF_FFFF


@inline_kernel
def eight_digits(n: int) -> int:
    high = n * 109951163 >> 40
    return four_digits(high) | four_digits(n - high * 10000) << 32


@inline_kernel
def prepend(out: Buffer, end: int, text: Bytes) -> int:
    out[end - len(text) : end] = text
    return end - len(text)


@inline_kernel
def prepend_integer(out: Buffer, end: int, n: int, least: int = 1) -> int:
    """The digits of n >= 0, with leading zeros to make `least`."""
    stop = end - least
    while n > 0:
        end -= 1
        out[end] = ZERO + n % 10
        n //= 10
    while end > stop:
        end -= 1
        out[end] = ZERO
    return end


@inline_kernel
def digit_count(n: int) -> int:
    count = 1
    while count < 19 and n >= INT_POWERS[count]:
        count += 1
    return count


@inline_kernel
def put_right(out: Buffer, text: Bytes) -> bool:
    """Fill the field with `text` at its right, if it fits."""
    if len(text) > len(out):
        return False
    start = prepend(out, len(out), text)
    if start:
        fill(out[:start], BLANK)
    return True


@inline_kernel
def put_left(out: Buffer, text: Bytes) -> None:
    """Fill the field with as much of `text` as fits, at its left."""
    count = min(len(text), len(out))
    out[:count] = text[:count]
    fill(out[count:], BLANK)


@inline_kernel
def put_missing(out: Buffer, x: float, missing: int, after: int = 0) -> bool:
    """If x is missing, fill the field with its letter or the MISSING= character, and up to `after` blanks behind it."""
    if x == x:
        return False
    fill(out, BLANK)
    code = to_bits(x) & CODE_MASK
    out[max(0, len(out) - 1 - after)] = 64 + code if code != 0 else missing
    return True


@inline_kernel
def _cut(x: float, places: int) -> int:
    """x * 10**places as an integer. Past its last digit SAS cuts rather than rounds: 2/3 is 0.66666666666666."""
    nearest = round_half_up(scaled(x, places))
    exact = scaled(float(nearest), -places) == x or (abs(places) > 22 and abs(scaled(x, places) - nearest) < 0.05)
    return nearest if exact else int(scaled(x, places))


@kernel
def fixed_text(room: Buffer, x: float, decimals: int) -> int:
    """0 <= x < 1e33 with that many decimals. Only integers show more than 15 digits."""
    end = len(room)
    whole, fraction, places = 0, 0, decimals
    if x < 1e18:
        if decimals > 0 and x > 0 and scaled(x, decimals) >= 1e13:
            places = min(decimals, max(0, 14 - decimal_exponent(x) - (1 if x < 1 else 0)))
        fraction = round_half_up(scaled(x, places)) if places == decimals else _cut(x, places)
        if places < 19:
            whole = fraction // INT_POWERS[places]
            fraction -= whole * INT_POWERS[places]
    if decimals > 0:
        end = prepend_integer(room, end, 0, decimals - places)
        end = prepend_integer(room, end, fraction, places) - 1
        room[end] = DOT
    if x < 1e18:
        return prepend_integer(room, end, whole)
    mantissa, exponent = binary_parts(to_bits(x))
    return expand(room[:end], mantissa, exponent)


@inline_kernel
def prepend_sign(room: Buffer, end: int, x: float) -> int:
    if x < 0:
        room[end - 1] = MINUS
        return end - 1
    return end


@inline_kernel
def _put_usual(out: Buffer, x: float, decimals: int) -> bool:
    """`put_fixed` without a loop over the digits, for up to eight before the point and 13 in all."""
    shifted, whole = abs(x) * POWERS[decimals], int(abs(x))
    fraction = round_half_up(shifted) - whole * INT_POWERS[decimals]
    if shifted >= 1e13 or fraction >= INT_POWERS[decimals]:
        return False
    room, point, digits = scratch(48), 47 - decimals if decimals else 48, eight_digits(whole)
    zeros = lowest_bit(digits | 1 << 56) >> 3
    if 48 - point + 8 - zeros + (x < 0) > len(out):
        return False
    fill(room, BLANK)
    put_word(room, 40, eight_digits(fraction) | ZEROS)
    room[min(point, 47)] = DOT
    put_word(room, point - 8, digits | _BLANKS | wrap(ZEROS << 8 * zeros))
    room[point - 9 + zeros] = MINUS if x < 0 else BLANK
    out[:] = room[48 - len(out) :]
    return True


@kernel
def put_fixed(out: Buffer, x: float, decimals: int) -> bool:
    """Write x with exactly that many decimals, if it fits. The 0 before the point is the first thing to go."""
    if abs(x) >= 1e33:
        return False
    if 0 <= decimals <= 7 and abs(x) < 1e8 and len(out) <= 32 and _put_usual(out, x, decimals):
        return True
    room = scratch(ROOM)
    start = fixed_text(room, abs(x), decimals)
    if decimals > 0 and room[start] == ZERO and ROOM - start + (1 if x < 0 else 0) > len(out):
        start += 1
    return put_right(out, room[prepend_sign(room, start, x) :])


@kernel
def significant_digits(x: float, count: int) -> tuple[int, int]:
    """The first `count` digits of x > 0, rounded, and the power of ten of the first. SAS shows 14 at most."""
    power = decimal_exponent(x)
    n = round_half_up(scaled(x, count - 1 - power)) if count <= 14 else _cut(x, 13 - power)
    if n >= INT_POWERS[min(count, 14)]:
        return n // 10, power + 1
    return n, power


@kernel
def _scientific_text(room: Buffer, x: float, count: int, point: bool) -> int:
    """x to `count` digits, like 1.25E7 or, without the point, 125E5."""
    n, power = significant_digits(abs(x), count)
    while n % 10 == 0:
        n //= 10
    decimals = digit_count(n) - 1
    if not point:
        power -= decimals
    start = prepend(room, prepend_sign(room, prepend_integer(room, ROOM, abs(power)), float(power)), b"E")
    if point and decimals > 0:
        start = prepend(room, prepend_integer(room, start, n % INT_POWERS[decimals], decimals), b".")
        n //= INT_POWERS[decimals]
    return prepend_sign(room, prepend_integer(room, start, n), x)


@kernel
def _put_scientific(out: Buffer, x: float) -> bool:
    """As many digits as fit. Below three, the point makes way for another digit."""
    if math.isinf(x):  # as a percentage of a huge number is
        return False
    room = scratch(ROOM)
    for count in range(min(15, len(out) - 2), 0, -1):
        if put_right(out, room[_scientific_text(room, x, count, True) :]):
            return True
        if count <= 3 and put_right(out, room[_scientific_text(room, x, count, False) :]):
            return True
    return False


@kernel
def _put_shortest(out: Buffer, x: float) -> bool:
    """As many decimals as fit, without trailing zeros. False if x is too large, or too small to leave a digit."""
    size = abs(x)
    if size >= 1e33:
        return False
    whole_digits = decimal_exponent(size) + 1 if size >= 1 else 1
    decimals = min(15, max(0, len(out) - whole_digits - (2 if x < 0 else 1)))
    if size < 1 and decimals == 0:
        return len(out) > (2 if x < 0 else 1) and 0.05 <= size < 0.95 and put_fixed(out, x, 1)
    room = scratch(ROOM)
    start = fixed_text(room, size, decimals)
    end = ROOM - 1 if decimals == 15 else ROOM
    if decimals > 0:
        while room[end - 1] == ZERO:
            end -= 1
        if room[end - 1] == DOT:
            end -= 1
    if end - start == 1 and room[start] == ZERO:
        return False
    return put_right(out, room[prepend_sign(room, start, x) : end])


@kernel
def write_best(out: Buffer, x: float, missing: int = DOT) -> None:
    """BESTw., where w is the length of `out`."""
    if put_missing(out, x, missing):
        return
    if abs(x) < 1e18 and x == int(x):
        n = int(abs(x))
        if digit_count(n) + (1 if x < 0 else 0) <= len(out):
            fill(out[: prepend_sign(out, prepend_integer(out, len(out), n), x)], BLANK)
            return
    if (abs(x) >= 1e-5 and _put_shortest(out, x)) or _put_scientific(out, x):
        return
    if not (abs(x) < 1 and (put_fixed(out, x, 0) or put_right(out, b"0"))):
        fill(out, STAR)


@inline_kernel
def best_text(room: Buffer, x: float, missing: int = DOT) -> Bytes:
    """BESTw. without its blanks, as a view of `room`, whose length is w."""
    write_best(room, x, missing)
    return strip(room)


@kernel
def write_fixed(out: Buffer, x: float, decimals: int, missing: int = DOT) -> None:
    """w.d. A number that is too wide loses decimals, and then falls back on BEST."""
    if put_missing(out, x, missing, decimals):
        return
    for places in range(decimals, -1, -1):
        if put_fixed(out, x, places):
            return
    write_best(out, x, missing)
