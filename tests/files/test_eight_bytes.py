"""The short cuts for short fields agree with the plain kernels, as Python and as machine code."""

import random
import re

import pytest

from minisas.formats.digits import best_text
from minisas.formats.eight_bytes import BEST_ROOM, append_best, finish_quoted, long_number, short_number
from minisas.native.kernels import compiled

BOTH_WAYS = pytest.mark.parametrize("way", [lambda kernel: kernel, compiled], ids=["python", "compiled"])
NUMBER = rb"-?(\d+\.?\d*|\.\d+)"


def surrounded(choose, alphabet, longest):
    return (bytes(choose.choices(alphabet, k=choose.randrange(n))) for n in (9, longest, 3))


@BOTH_WAYS
def test_short_numbers(way):
    choose = random.Random(1)
    for _ in range(5000):
        before, text, after = surrounded(choose, b"0123456789.-01,/:\xe9", 10)
        x = way(short_number)(before + text + after, len(before), len(text))
        is_short = len(text) <= 8 <= len(before + text + after) and re.fullmatch(NUMBER, text)
        assert x == float(text) if is_short else x != x, text


@BOTH_WAYS
def test_long_numbers(way):
    choose = random.Random(1)
    for _ in range(5000):
        before, text, after = surrounded(choose, b"0000123456789" * 3 + b"...-/", 27)
        x = way(long_number)(before + text + after, len(before), len(text))
        fits = 8 < len(text) <= 24 and re.fullmatch(NUMBER, text) and abs(int(text.replace(b".", b""))) < 10**18
        assert x == float(text) if fits else x != x, text


@BOTH_WAYS
def test_quoting(way):
    choose, out = random.Random(3), memoryview(bytearray(200))
    for _ in range(2000):
        before, text, after = surrounded(choose, b'abcdefghijklmno,"', 60)
        end = way(finish_quoted)(out, 2, before + text + after, len(before), len(before + text))
        assert out[:end] == b"\0\0" + text.replace(b'"', b'""') + b'"'


@BOTH_WAYS
def test_best(way):
    choose, out = random.Random(2), memoryview(bytearray(3 + BEST_ROOM))
    values = [choose.randint(-(n := 10 ** choose.randrange(17)), n) / 10 ** choose.randrange(15) for _ in range(6000)]
    for x in [*values, 0.1 + 0.2, 1 / 3, 0.9999999, 9.99999999999, 1e-9, 1e300, -0.0, float("nan")]:
        end = way(append_best)(out, 3, x)
        assert out[3:end] == compiled(best_text)(bytearray(12), x) if end >= 0 else not 1e-5 <= abs(x) < 9, x
