"""Uniform floats and integers, on which other samplers build."""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from alea_py.arrays import Array
from alea_py.core.driver import Sampler, unchanged
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import unit
from alea_py.core.philox import HALF, LOW, Word


@scalar
def _unit(word: Word, spare: Word, unused: float, table: Array) -> tuple[float, bool]:
    return unit(word), True


class _Range(NamedTuple):
    """Integers by multiplication with rejection (Lemire, 2019, doi:10.1145/3230636)."""

    start: int
    size: Word
    uneven: Word  # a product whose low half is below this is rejected


@scalar
def _small_setup(start: int, n: int) -> _Range:
    return _Range(start, uint64(n), uint64(65536 % n))


@scalar
def _small(word: Word, spare: Word, values: _Range, table: Array) -> tuple[int64, np.bool_]:
    product = word * (values.size & uint64(0xFFFF))
    kept = (product & uint64(0xFFFF)) >= values.uneven
    return values.start + int64(product >> uint64(16)), kept


@scalar
def _large_setup(start: int, n: int) -> _Range:
    return _Range(start, uint64(n), (~uint64(n) + uint64(1)) % uint64(n))


@scalar
def _large(word: Word, spare: Word, values: _Range, table: Array) -> tuple[int64, np.bool_]:
    n = values.size
    low = (word & LOW) * (n & LOW)
    middle = (word >> HALF) * (n & LOW) + (low >> HALF)
    carry = (word & LOW) * (n >> HALF) + (middle & LOW)
    high = (word >> HALF) * (n >> HALF) + (middle >> HALF) + (carry >> HALF)
    kept = ((carry << HALF) | (low & LOW)) >= values.uneven
    return values.start + int64(high), kept


UNIT = Recipe(Sampler("unit", np.float64, 64, unchanged, (_unit,)), (0.0,))
_SMALL = Sampler("small_integer", np.int64, 16, _small_setup, (_small,))
LARGE_INTEGER = Sampler("large_integer", np.int64, 64, _large_setup, (_large,))


def integers(start: int, n: int) -> Recipe:
    """Equally likely start, ..., start + n - 1."""
    # Up to 1024 values, 16 bits are rejected at most once in 64 draws.
    return Recipe(_SMALL if n <= 1024 else LARGE_INTEGER, (start, n))
