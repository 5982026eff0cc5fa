"""Sobol points under a random linear scramble and a digital shift (Matoušek, 1998).

SciPy gives the direction numbers. Its own scrambling takes longer than a small query does.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from alea_py.arrays import Floats, Ints
from alea_py.core.jit import kernel
from alea_py.core.lanes import Lanes
from alea_py.core.uniform import integers

BITS = 30
_CELL = 2.0**-BITS


@lru_cache(maxsize=16)
def _directions(dimensions: int, count: int) -> Ints:
    """Points 1, 2, 4 and so on. Each of the first 2**count is a sum of some, bit by bit."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(dimensions, scramble=False, bits=BITS)
    found = np.empty((count, dimensions))
    for power in range(count):
        found[power] = sobol.fast_forward((1 << power) - sobol.num_generated).random(1)
    return (found / _CELL).astype(np.int64)


@kernel
def _fill(directions: Ints, words: Ints, first: int, points: Floats, start: int, size: int) -> None:
    """Each dimension has a word for each bit, and one for the shift."""
    scrambled = np.zeros(len(directions) + 1, np.int64)
    for dimension, own in enumerate(words):
        row = points[dimension, start : start + size]
        for power in range(len(directions)):
            scrambled[power] = 0
            for bit in range(BITS):  # each may change the lesser bits
                column = (1 << bit) | (own[bit] & ((1 << bit) - 1))
                scrambled[power] ^= column * ((directions[power, dimension] >> bit) & 1)
        cell = own[BITS]
        for power in range(len(directions)):
            cell ^= scrambled[power] * (((first ^ (first >> 1)) >> power) & 1)
        for i in range(len(row)):
            row[i] = (cell + 0.5) * _CELL
            power = 0
            while ((first + i) >> power) & 1:  # the bit in which Gray's code changes
                power += 1
            cell ^= scrambled[power]


def sobol_points(seeds: Sequence[int], dimensions: int, first: int, size: int) -> Floats:
    """A row for each dimension: `size` points from `first` on, of each seed's scramble in turn."""
    directions = _directions(max(1, dimensions), (first + size - 1).bit_length())
    points = np.empty((dimensions, len(seeds) * size))
    recipe = integers(0, 1 << BITS)
    for place, seed in enumerate(seeds):
        words = Lanes(seed, 0, dimensions * (BITS + 1)).draw(recipe, 0).reshape(-1, BITS + 1)
        _fill(directions, words, first, points, place * size, size)
    return points
