"""Normal draws, by the ziggurat of Marsaglia and Tsang (2000, doi:10.18637/jss.v005.i08).

Two departures keep an attempt to two words: there are 1,024 layers, and the base layer holds an
exponential hat over the tail, so a rejected tail draw simply starts again.
"""

import math

import numpy as np
from numpy import uint64

from alea_py.arrays import Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import Placement, as_bits, as_float, log, placement_setup, unit
from alea_py.core.philox import Word

_COUNT = 1024
_TAIL = 4.039644109486293  # the start of the tail at which the layers close at the top
_LAYER_MASK, _SIGN = uint64(_COUNT - 1), uint64(_COUNT)  # bits of a word
_ONE, _HEIGHTS = uint64(1), uint64(_COUNT + 1)  # steps in the table


def _layers() -> Floats:
    """The layers' widths, then the heights of their lower edges."""
    widths = [_TAIL + 1 / _TAIL, _TAIL]
    area = widths[0] * math.exp(-(_TAIL**2) / 2)
    while len(widths) < _COUNT:
        x = widths[-1]
        widths.append(math.sqrt(-2 * math.log(math.exp(-x * x / 2) + area / x)))
    return np.array([*widths, 0.0, *(math.exp(-x * x / 2) for x in [*widths, 0.0])])


LAYERS = _layers()


@scalar
def _signed(x: float, word: Word) -> float:
    return as_float(as_bits(x) | ((word & _SIGN) << uint64(53)))


@scalar
def ziggurat(word: Word, table: Floats) -> tuple[float, bool]:
    """A proposal, and whether it lies wholly under the curve."""
    layer = word & _LAYER_MASK
    x = unit(word) * table[layer]
    return _signed(x, word), x < table[layer + _ONE]


@scalar
def ziggurat_edge(word: Word, table: Floats) -> tuple[float, float]:
    """For a proposal that is not wholly under the curve: its value, and the chance to keep it."""
    layer, u = word & _LAYER_MASK, unit(word)
    if layer == 0:
        beyond = -log((1.0 - u) * (table[0] * _TAIL)) / _TAIL
        return _signed(_TAIL + beyond, word), math.exp(-0.5 * beyond * beyond)
    x, low = u * table[layer], table[layer + _HEIGHTS]
    return _signed(x, word), (math.exp(-0.5 * x * x) - low) / (table[layer + _HEIGHTS + _ONE] - low)


@scalar
def _core(word: Word, spare: Word, law: Placement, table: Floats) -> tuple[float, bool]:
    z, inside = ziggurat(word, table)
    return law.loc + law.scale * z, inside


@scalar
def _edge(word: Word, more: Word, law: Placement, table: Floats) -> tuple[float, bool]:
    z, chance = ziggurat_edge(word, table)
    return law.loc + law.scale * z, unit(more) < chance


_SAMPLER = Sampler("normal", np.float64, 64, placement_setup, (_core, _edge), LAYERS)


def normal(mu: Numbers, sigma: Numbers) -> Recipe:
    return Recipe(_SAMPLER, (mu, sigma))
