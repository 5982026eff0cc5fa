"""The hypergeometric law.

A fixed, narrow law inverts a table. Others use the ratio of uniforms, with the hat of Stadlober
(1990, doi:10.1016/0377-0427(90)90349-5).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import int64

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import factorial_gap, floor, log, unit
from alea_py.core.philox import Word
from alea_py.laws.counting import CountLaw
from alea_py.laws.moments import rising
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import Rule
from alea_py.laws.special import log_binomial
from alea_py.variable.family import Family, Parameter, family, parameter

_SIZE = Rule("a whole number from 0 to 1e10", 0, 10**10, whole=True)
_SLOPE, _OFFSET = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)


class Cells(NamedTuple):
    """The two-by-two table at the mode."""

    good_drawn: float
    good_left: float
    bad_drawn: float
    bad_left: float


class Constants(NamedTuple):
    shift: float  # from the mode to the hat's centre
    width: float
    cells: Cells


@scalar
def hat_setup(good: int, bad: int, draws: int) -> Constants:
    g, b, n = float(good), float(bad), float(draws)
    total = max(g + b, 1.0)
    variance = n * (g / total) * (b / total) * (total - n) / max(total - 1.0, 1.0)
    mode = min(max(floor((n + 1.0) * (g + 1.0) / (g + b + 2.0)), n - b), min(n, g))
    width = _SLOPE * math.sqrt(variance + 0.5) + _OFFSET
    cells = Cells(mode, g - mode, n - mode, b - n + mode)
    return Constants(n * (g / total) + 0.5 - mode, width, cells)


@scalar
def log_pmf_ratio(d: float, cells: Cells) -> float:
    """ln(pmf(mode + d) / pmf(mode))."""
    w, x, y, z = cells
    gaps = factorial_gap(w, d) + factorial_gap(x, -d) + factorial_gap(y, -d) + factorial_gap(z, d)
    return d * log((x - d + 1.0) * (y - d + 1.0) / ((w + d + 1.0) * (z + d + 1.0))) - gaps


@scalar
def _attempt(x: Word, y: Word, c: Constants, table: Array) -> tuple[int64, bool]:
    u, cells = unit(x), c.cells
    offset = floor(c.shift + c.width * (unit(y) - 0.5) / u)
    lowest = -min(cells.good_drawn, cells.bad_left)
    highest = min(cells.good_left, cells.bad_drawn)
    d = min(max(offset, lowest), highest)
    return int64(cells.good_drawn + d), (d == offset) & (2.0 * log(u) <= log_pmf_ratio(d, cells))


_SAMPLER = Sampler("hypergeometric", np.int64, 128, hat_setup, (_attempt,))


class HypergeometricLaw(Parametric, CountLaw):
    tables_pay = True
    constraint = "draws must be at most good + bad"

    def holds(self) -> bool:
        return self.draws <= self.good + self.bad

    def recipe(self, few: bool = False) -> Recipe:
        return self.tabulated or Recipe(_SAMPLER, self.parameters)

    def support(self) -> tuple[float, float]:
        return np.maximum(0, self.draws - self.bad), np.minimum(self.draws, self.good)

    def mode(self) -> int:
        return int((self.draws + 1) * (self.good + 1) // (self.good + self.bad + 2))

    def ratio(self, k: Array) -> Array:
        good, bad, draws = self.good, self.bad, self.draws
        return np.asarray((good - k) / (k + 1) * (draws - k) / (bad - draws + k + 1))

    def factorial_moment(self, k: int) -> Number:
        top = rising(self.draws, k, -1) * rising(self.good, k, -1)
        return top and top / rising(self.good + self.bad, k, -1)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        total = np.maximum(self.good + self.bad, 1)
        mean = self.draws * (self.good / total)
        return mean, mean * (self.bad / total) * (total - self.draws) / np.maximum(total - 1, 1)

    def log_mass(self, k: Array) -> Floats:
        good, bad, draws = self.good, self.bad, self.draws
        total = np.maximum(good + bad, 1)
        p, q = draws / total, (total - draws) / total
        ways = log_binomial(k, good - k, p, q) + log_binomial(draws - k, bad - draws + k, p, q)
        return ways - log_binomial(draws, good + bad - draws, p, q)


@family(HypergeometricLaw)
class Hypergeometric(Family[int]):
    """The good items in a draw without replacement: C(good, k) C(bad, draws - k) / C(all, draws).

    >>> Hypergeometric(good=4, bad=48, draws=13).mean()
    1.0
    """

    good: Parameter = parameter(_SIZE, kw_only=True)
    bad: Parameter = parameter(_SIZE, kw_only=True)
    draws: Parameter = parameter(_SIZE, kw_only=True)
