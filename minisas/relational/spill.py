"""What a step has to come back to: in memory while it fits, and otherwise in a mapped file in WORK."""

import threading
import weakref
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minisas.model.arrays import Array, allocate, is_numeric, number_array, numbers, packed, packed_array
from minisas.model.table import Batch
from minisas.storage.catalog import Catalog
from minisas.storage.parts import PartWriter, mapped_bytes

_MEMORY_SHARE = 0.4  # of MEMSIZE, half of which WORK has
_FILE_BYTES = 32 << 20  # small arrays share a file of this size


def step_memory(catalog: Catalog) -> int:
    return int(catalog.host.settings.memsize * _MEMORY_SHARE)


def size_of(batch: Batch) -> int:
    return sum(8 * batch.rows if is_numeric(array) else int(array.nbytes) for array in batch.arrays)


def spilled(batches: Iterable[Batch], catalog: Catalog) -> list[Batch]:
    """The file has no name once it is mapped, and goes with the last of the batches."""
    rest = iter(batches)
    if (first := next(rest, None)) is None:
        return []
    writer = PartWriter(catalog.work.folder, catalog.work.ledger)
    try:
        for batch in chain([first], rest):
            writer.write(batch)
        return writer.finish().batches
    except BaseException:
        writer.discard()
        raise


def retained(batches: Iterable[Batch], catalog: Catalog) -> list[Batch]:
    kept: list[Batch] = []
    room, rest = step_memory(catalog), iter(batches)
    for batch in rest:
        if (room := room - size_of(batch)) < 0:
            return kept + spilled(chain([batch], rest), catalog)
        kept.append(batch)
    return kept


class Room:
    """Arrays that grow with a table. They may be written to, also where they are in a file."""

    def __init__(self, catalog: Catalog) -> None:
        self._work, self._free = catalog.work, step_memory(catalog)
        self._lock = threading.RLock()  # the garbage collector gives room back on any thread, at any time
        self._spare = np.zeros(0, np.uint8)

    def __getstate__(self) -> dict[str, object]:
        return {}  # other processes only compute what is then kept here

    def allocate(self, count: int, dtype: type[np.generic]) -> NDArray[Any]:
        size = count * np.dtype(dtype).itemsize
        return self._counted(allocate(count, dtype)) if self._fits(size) else self._in_file(size).view(dtype)

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        """The array itself, or a copy in a file."""
        if self._fits(array.nbytes):
            return self._counted(array.view())
        copy = self._in_file(array.nbytes).view(array.dtype)
        copy[:] = array
        return copy

    def keep_batch(self, batch: Batch) -> Batch:
        def kept(array: Array) -> Array:
            if is_numeric(array):
                return number_array(self.keep(numbers(array)))
            offsets, data = packed(array)
            return packed_array(self.keep(offsets - offsets[0]), self.keep(data[offsets[0] : offsets[-1]]))

        return Batch(list(map(kept, batch.arrays)), batch.rows)

    def _fits(self, size: int) -> bool:
        return size <= max(self._free, 0)

    def _counted(self, array: NDArray[Any]) -> NDArray[Any]:
        self._give_back(-array.nbytes)
        weakref.finalize(array, self._give_back, array.nbytes).atexit = False
        return array

    def _give_back(self, size: int) -> None:
        with self._lock:
            self._free += size

    def _in_file(self, size: int) -> NDArray[np.uint8]:
        aligned = size + -size % 8
        with self._lock:
            if aligned > len(self._spare):
                self._spare = np.frombuffer(mapped_bytes(self._work.folder, max(aligned, _FILE_BYTES)), np.uint8)
            taken, self._spare = self._spare[:size], self._spare[aligned:]
        return taken
