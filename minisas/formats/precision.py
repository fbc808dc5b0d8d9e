"""Exact arithmetic between binary and decimal, within the kernel subset."""

import math

from minisas.model.kernel import Buffer, Bytes, inline_kernel, int_scratch, kernel, scratch, wrap
from minisas.model.values import from_bits, to_bits

POWERS = tuple(float(10**n) for n in range(23))  # all that a float holds exactly
INT_POWERS = tuple(10**n for n in range(19))
EXACT_INTEGERS = 2**53
MOST_DIGITS = 800  # more than any float, or the midpoint of two, has

_FIVES = tuple(5**n for n in range(23))  # being odd, none makes a tie
_LIMB = 10**9
_INFINITY_BITS = 0x7FF << 52
_SPLITTER = 2.0**27 + 1


@inline_kernel
def scaled(x: float, power: int) -> float:
    """x times 10**power, correctly rounded if the power is within ±22."""
    while power > 22:
        x *= 1e22
        power -= 22
    while power < -22:
        x /= 1e22
        power += 22
    return x * POWERS[power] if power >= 0 else x / POWERS[-power]


@inline_kernel
def _product_error(a: float, b: float) -> float:
    """What rounding takes from a * b (Dekker's method)."""
    a_high = a * _SPLITTER - (a * _SPLITTER - a)
    b_high = b * _SPLITTER - (b * _SPLITTER - b)
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


@kernel
def scaled_closely(mantissa: int, power: int) -> tuple[float, float]:
    """mantissa times 10**power as the sum of two floats, good to 95 bits while the power is within ±250."""
    high = float(mantissa)
    low = float(mantissa - int(high))
    while power != 0:
        step = max(-22, min(22, power))
        factor = POWERS[abs(step)]
        if step > 0:
            low = low * factor + _product_error(high, factor)
            high *= factor
        else:
            quotient = high / factor
            low = (high - quotient * factor - _product_error(quotient, factor) + low) / factor
            high = quotient
        power -= step
    return high, low


@inline_kernel
def binary_parts(bits: int) -> tuple[int, int]:
    """m and e such that the positive float with these bits is m * 2**e."""
    fraction = bits & (1 << 52) - 1
    if bits >> 52 == 0:
        return fraction, -1074
    return fraction | 1 << 52, (bits >> 52) - 1075


@inline_kernel
def nearest_quotient(mantissa: int, decimals: int) -> float:
    """The float nearest mantissa / 10**decimals, for up to 22 decimals; or 0, in the few cases that need more care.

    Dividing floats may miss by a step. What is then left over is so small that 64 bits of it tell which way.
    """
    bits, step = to_bits(mantissa / POWERS[decimals]), _FIVES[decimals]
    significand, exponent = binary_parts(bits)
    if exponent + decimals > 0 or significand <= 1 + (1 << 52):
        return 0.0
    left = wrap(2 * ((mantissa << -exponent - decimals) - significand * step))
    return from_bits(bits + (left > step) - (left < -step)) if abs(left) < 3 * step else 0.0


@kernel
def expand(out: Buffer, mantissa: int, exponent: int) -> int:
    """Write every significant digit of mantissa * 2**exponent at the end of `out`, and return where they start.

    With a negative exponent the last digit stands for 10**exponent.
    """
    limbs = int_scratch(90)
    limbs[0], limbs[1] = mantissa % _LIMB, mantissa // _LIMB
    count = 2
    left = abs(exponent)
    while left > 0:
        step = min(left, 12)
        factor = 1 << step if exponent > 0 else INT_POWERS[step] >> step
        carry = 0
        for i in range(count):
            carry += limbs[i] * factor
            limbs[i] = carry % _LIMB
            carry //= _LIMB
        if carry > 0:
            limbs[count] = carry
            count += 1
        left -= step
    at = len(out)
    for i in range(count):
        for place in range(9):
            at -= 1
            out[at] = ord("0") + limbs[i] // INT_POWERS[place] % 10
    while at < len(out) - 1 and out[at] == ord("0"):
        at += 1
    return at


@kernel
def _rounds_above(digits: Bytes, magnitude: int, bits: int) -> bool:
    """Whether 0.digits * 10**magnitude is nearer to the next float than to the one with these bits (ties to even)."""
    mantissa, exponent = binary_parts(bits)
    room = scratch(MOST_DIGITS)
    middle = room[expand(room, 2 * mantissa + 1, exponent - 1) :]
    middle_magnitude = len(middle) + min(0, exponent - 1)
    if magnitude != middle_magnitude:
        return magnitude > middle_magnitude
    for i in range(max(len(digits), len(middle))):
        ours = digits[i] if i < len(digits) else ord("0")
        theirs = middle[i] if i < len(middle) else ord("0")
        if ours != theirs:
            return ours > theirs
    return bits & 1 == 1


@kernel
def nearest_float(digits: Bytes, magnitude: int, guess: float) -> float:
    """The float nearest 0.digits * 10**magnitude, found by stepping from a close guess. The first digit is not 0."""
    bits = to_bits(guess)
    while bits > 0 and not _rounds_above(digits, magnitude, bits - 1):
        bits -= 1
    while bits < _INFINITY_BITS and _rounds_above(digits, magnitude, bits):
        bits += 1
    return from_bits(bits)


@inline_kernel
def decimal_exponent(x: float) -> int:
    """The power of ten of the first digit of a positive number."""
    power = math.floor(((to_bits(x) >> 52) - 1023) * 0.30102999566398) if x > 1e-300 else math.floor(math.log10(x))
    return power + 1 if x >= scaled(1.0, power + 1) else power


@inline_kernel
def round_half_up(x: float) -> int:
    """For 0 <= x < 2**63. A decimal tie that binary holds a hair too low, such as 2.675 * 100, still goes up."""
    whole = int(x)
    return whole + 1 if x - whole >= 0.5 - min(x * 2.3e-16, 0.01) else whole
