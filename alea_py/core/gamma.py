"""Gamma draws of shape 1 or more, by Marsaglia and Tsang (2000, doi:10.1145/358407.358414).

One uniform decides both their test and the ziggurat's, whose chances multiply.
"""

import math
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import log, log1p, unit
from alea_py.core.normal import LAYERS, ziggurat, ziggurat_edge
from alea_py.core.philox import Word


class _Constants(NamedTuple):
    """d and c are the paper's. A draw is d_scaled·(1 + c·z)³ for a normal z."""

    d: float
    c: float
    d_scaled: float


@scalar
def _setup(shape: float, scale: float) -> _Constants:
    d = shape - 1 / 3
    return _Constants(d, 1.0 / math.sqrt(9.0 * d), d * scale)


@scalar
def _squeeze(x: Word, y: Word, law: _Constants, table: Floats) -> tuple[float, bool]:
    z, inside = ziggurat(x, table)
    cube_root = 1.0 + law.c * z
    value = law.d_scaled * (cube_root * cube_root * cube_root)
    return value, inside & (unit(y) < 1.0 - 0.0331 * (z * z) * (z * z))


@scalar
def _judge(z: float, u: float, law: _Constants) -> tuple[float, bool]:
    y = law.c * z
    cube_root = 1.0 + y
    value = law.d_scaled * (cube_root * cube_root * cube_root)
    # Their z²/2 + d(1 - v + ln v), as the tail of a series that does not cancel for a large d.
    series = -(y * y) * (y * y) * (1 / 4 - y * (1 / 5 - y * (1 / 6 - y / 7)))
    tail = series if abs(y) < 1e-3 else log1p(y) - y * (1.0 - y * (1 / 2 - y / 3))
    return value, (cube_root > 0.0) & (log(u) < 3.0 * law.d * tail)


@scalar
def _test(x: Word, y: Word, law: _Constants, table: Floats) -> tuple[float, bool]:
    z, inside = ziggurat(x, table)
    value, kept = _judge(z, unit(y), law)
    return value, kept & inside


@scalar
def _test_edge(x: Word, y: Word, law: _Constants, table: Floats) -> tuple[float, bool]:
    if ziggurat(x, table)[1]:
        return 0.0, False
    z, chance = ziggurat_edge(x, table)
    return _judge(z, unit(y) / max(chance, 1e-300), law)


_SAMPLER = Sampler("gamma", np.float64, 128, _setup, (_squeeze, _test, _test_edge), LAYERS)


def gamma(shape: Numbers, scale: Numbers) -> Recipe:
    return Recipe(_SAMPLER, (shape, scale))
