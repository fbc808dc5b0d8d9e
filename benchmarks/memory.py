"""How much memory a call takes, within this process. Only Linux can tell."""

import ctypes
import gc
import re
import sys
from pathlib import Path

import pyarrow as pa


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def with_peak(call):
    """The call's result, and by how many MB the resident size rose at most. The pools first give back what is free."""
    if sys.platform != "linux":
        return call(), None
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # this resets the peak
    before = _megabytes("VmRSS")
    return call(), _megabytes("VmHWM") - before
