"""The row compressions of .sas7bdat: COMPRESS=CHAR (run lengths) and COMPRESS=BINARY (Ross data compression)."""

from minisas.model.kernel import Buffer, Bytes, Ints, fill, kernel

_FILLERS = b"@ \0"


@kernel
def expand_rows(data: Bytes, starts: Ints, sizes: Ints, binary: bool, length: int, out: Buffer) -> bool:
    """A negative size marks a row that is not compressed. False if a row does not come to `length` bytes."""
    for row, start in enumerate(starts):
        target = out[row * length : (row + 1) * length]
        if sizes[row] < 0:
            target[0:length] = data[start : start + length]
        else:
            source = data[start : start + sizes[row]]
            if (_expand_binary(source, target) if binary else _expand_runs(source, target)) != length:
                return False
    return True


@kernel
def _byte(source: Bytes, at: int) -> int:
    return source[at] if at < len(source) else 0


@kernel
def _expand_runs(source: Bytes, out: Buffer) -> int:
    """The high half of a control byte says what to copy or repeat, and the low half how often."""
    at, size = 0, 0
    while at < len(source):
        command, count = source[at] >> 4, source[at] & 15
        at += 1
        if command in (0, 1, 4, 5, 6, 7):
            count = 256 * count + _byte(source, at)
            at += 1
        if command < 3 or 8 <= command < 12:
            count += 64 + 4096 * command if command < 2 else 96 if command == 2 else 1 + 16 * (command - 8)
            if at + count > len(source) or size + count > len(out):
                return -1
            out[size : size + count] = source[at : at + count]
            at += count
        else:
            given = command & 3 == 0  # the byte to repeat follows
            count += (17 if command < 8 else 2) + int(given)
            if command == 3 or size + count > len(out):
                return -1
            fill(out[size : size + count], _byte(source, at) if given else _FILLERS[(command & 3) - 1])
            at += int(given)
        size += count
    return size if at == len(source) else -1


@kernel
def _expand_binary(source: Bytes, out: Buffer) -> int:
    """Each bit of a 16-bit control word tells whether the next item is a plain byte or a command."""
    at, size, control, bit = 0, 0, 0, 0
    while at < len(source):
        if bit == 0:
            control, bit = source[at] << 8 | _byte(source, at + 1), 1 << 15
            at += 2
            continue
        plain, command, low = control & bit == 0, source[at] >> 4, source[at] & 15
        bit >>= 1
        wide = low + 16 * _byte(source, at + 1)
        third = _byte(source, at + 2)
        if plain:
            count = 1
        elif command < 2:  # a run of one byte
            count = wide + 19 if command else low + 3
        else:  # a copy of earlier bytes
            count = third + 16 if command == 2 else command
        if size + count > len(out) or (not plain and command > 1 and wide + 3 > size):
            return -1
        if plain:
            out[size] = source[at]
        elif command < 2:
            fill(out[size : size + count], _byte(source, at + 1 + command))
        else:
            for i in range(size, size + count):
                out[i] = out[i - wide - 3]
        at += 1 if plain else 3 if command in (1, 2) else 2
        size += count
    return size
