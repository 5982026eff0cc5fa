"""A standard exponential draw by a ziggurat, for samplers that go on to transform it.

The method is that of Marsaglia and Tsang (2000, doi:10.18637/jss.v005.i08), with 1,024 layers.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from alea_py.arrays import Floats
from alea_py.core.jit import scalar
from alea_py.core.maths import exp, log, unit
from alea_py.core.philox import Word

_COUNT = 1024
_TAIL = 9.256164544265543  # the start of the tail at which the layers close at the top
_LAYER_MASK, _ONE, _HEIGHTS = uint64(_COUNT - 1), uint64(1), uint64(_COUNT + 1)


def _layers() -> Floats:
    """The layers' widths, then the heights of their lower edges."""
    widths = [_TAIL + 1, _TAIL]
    area = widths[0] * math.exp(-_TAIL)
    while len(widths) < _COUNT:
        widths.append(-math.log(math.exp(-widths[-1]) + area / widths[-1]))
    return np.array([*widths, 0.0, *(math.exp(-x) for x in [*widths, 0.0])])


LAYERS = _layers()


class Power(NamedTuple):
    """The constants of a law with a shape and a scale."""

    power: float
    scale: float


@scalar
def power_setup(shape: float, scale: float) -> Power:
    return Power(1.0 / shape, scale)


@scalar
def exponential_core(word: Word, table: Floats) -> tuple[float, bool]:
    """A proposal, and whether it lies wholly under the curve."""
    layer = word & _LAYER_MASK
    x = unit(word) * table[layer]
    return x, x < table[layer + _ONE]


@scalar
def exponential_edge(word: Word, more: Word, table: Floats) -> tuple[float, bool]:
    """For a proposal that does not: its value, which is below 46, and whether to keep it."""
    layer, u = word & _LAYER_MASK, unit(more)
    if layer == 0:
        return _TAIL - log(u), True
    x, low = unit(word) * table[layer], table[layer + _HEIGHTS]
    return x, low + u * (table[layer + _HEIGHTS + _ONE] - low) < exp(-x)
