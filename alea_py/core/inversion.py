"""Inversion of a tabulated cdf through a guide table (Chen and Asau, 1974).

A draw is the first k whose cdf passes a uniform of 63 bits. Its first 16 bits settle most draws;
the rest are read only where a guide cell holds a boundary. The guide's size changes no draw.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from alea_py.arrays import Floats, Ints
from alea_py.core.driver import Sampler
from alea_py.core.jit import kernel, part_of_kernel, scalar
from alea_py.core.lanes import Recipe
from alea_py.core.philox import Word

_TOP = 2**63 - 1
_WORD_BITS = 16  # that a draw takes, unless its cell holds a boundary
_FEWEST_CELL_BITS, _MOST_CELL_BITS_OF_A_MEMBER = 4, 12
_SPARE_BITS = 7  # more than the likely values need, so that few cells hold a boundary
_LIKELY = 1e-3  # of the mean weight
_IN_CACHE = 3 * 2**16  # values of a whole batch


class _Layout(NamedTuple):
    start: int  # the first value
    origin: Word  # where its guide begins in the table
    shift: Word  # from a word of 16 bits to its guide cell
    cdf_offset: int  # where the cdf begins in the table


@scalar
def _setup(start: int, cell_bits: int, origin: int) -> _Layout:
    return _Layout(
        start, uint64(origin), uint64(_WORD_BITS - cell_bits), origin + (1 << cell_bits) + 1
    )


@scalar
def _guide(word: Word, spare: Word, layout: _Layout, table: Ints) -> tuple[int, bool]:
    k = table[layout.origin + (word >> layout.shift)]
    return layout.start + k, k >= 0


@scalar
def _search(word: Word, more: Word, layout: _Layout, table: Ints) -> tuple[int, bool]:
    u = int64((word << uint64(63 - _WORD_BITS)) | (more >> uint64(_WORD_BITS + 1)))
    cell = layout.origin + (word >> layout.shift)
    low, high = table[cell], table[cell + uint64(1)]
    low, high = max(low, ~low), max(high, ~high)
    while low < high:
        middle = (low + high) >> 1
        above = u >= table[uint64(layout.cdf_offset + middle)]
        low = middle + 1 if above else low
        high = high if above else middle
    return layout.start + low, True


@part_of_kernel()
def _fill(table: Ints, weights: Floats, cell_bits: int) -> None:
    """The guide cells (k, or ~k where a boundary follows), then the cdf scaled to 2**63."""
    n, cells = weights.size, 1 << cell_bits
    bounds = table[cells + 1 :]
    total = 0.0
    for k in range(n):
        total += weights[k]
    # Each half is summed from its own end, so both tails keep their small probabilities.
    below, above, low, high = 0.0, 0.0, 0, n - 1
    while low < high:
        if below + weights[low] <= above + weights[high]:
            below += weights[low]
            bounds[low] = int64(below / total * 2.0**63)
            low += 1
        else:
            above += weights[high]
            high -= 1
            bounds[high] = _TOP - int64(above / total * 2.0**63)
    bounds[n - 1] = _TOP
    k, width = 0, 1 << (63 - cell_bits)
    for cell in range(cells):
        while bounds[k] <= cell * width:
            k += 1
        table[cell] = k if k == n - 1 or bounds[k] > cell * width + (width - 1) else ~k
    table[cells] = n - 1


@kernel
def _tabulate(weights: Floats, cell_bits: int) -> Ints:
    table = np.empty((1 << cell_bits) + 1 + weights.size, np.int64)
    _fill(table, weights, cell_bits)
    return table


@kernel
def _tabulate_each(weights: Floats, widths: Ints, cell_bits: Ints, ends: Ints) -> Ints:
    table = np.empty(ends[-1], np.int64)
    origin = used = 0
    for member in range(len(widths)):
        own = weights[used : used + widths[member]]
        _fill(table[origin : ends[member]], own, cell_bits[member])
        origin, used = ends[member], used + widths[member]
    return table


_INVERSION = Sampler("inversion", np.int64, _WORD_BITS, _setup, (_guide, _search))


def inversion(start: int, weights: Floats, few: bool = False) -> Recipe:
    """Draw start + k in proportion to weights[k]. With `few` draws to come, the guide is small."""
    cell_bits = _FEWEST_CELL_BITS
    if not few:
        likely = int((weights > _LIKELY * weights.mean()).sum())
        cell_bits = min(_WORD_BITS, likely.bit_length() + _SPARE_BITS)
    return Recipe(_INVERSION, (start, cell_bits, 0), _tabulate(weights, cell_bits))


def inversions(starts: Ints, weights: Floats, widths: Ints) -> Recipe:
    """For a batch. Each member has the next `widths` weights, and a guide that stays in cache."""
    spare_bits = 4 if len(weights) < _IN_CACHE else 2
    wanted_bits = np.frexp(widths)[1].astype(np.int64) + spare_bits
    cell_bits = wanted_bits.clip(_FEWEST_CELL_BITS, _MOST_CELL_BITS_OF_A_MEMBER)
    sizes = (1 << cell_bits) + 1 + widths
    ends = sizes.cumsum()
    parameters = tuple(column[:, None] for column in (starts, cell_bits, ends - sizes))
    return Recipe(_INVERSION, parameters, _tabulate_each(weights, widths, cell_bits, ends))
