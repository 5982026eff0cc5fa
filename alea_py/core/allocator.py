"""Keeping the memory of freed blocks.

A model allocates and frees block-sized arrays all the time. glibc hands such memory back to the
system, always so in a Dask worker, and faulting the pages in again costs more than the arithmetic.
"""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # options of mallopt
# The largest values that glibc's own tuning would reach.
_KEPT_BYTES, _LARGEST_BLOCK_BYTES = 64 << 20, 32 << 20


def keep_freed_memory() -> None:
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_MMAP_THRESHOLD, _LARGEST_BLOCK_BYTES)
        libc.mallopt(_TRIM_THRESHOLD, _KEPT_BYTES)
