"""The normal law, by the ziggurat of Marsaglia and Tsang (2000, doi:10.18637/jss.v005.i08).

Two departures keep an attempt to two words: there are 1,024 layers, and the base layer holds an
exponential hat over the tail, so a rejected tail draw simply starts again.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
import scipy
from numpy import uint64

from alea_py.arrays import Array, Flags, Floats, Numbers
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import HALF_LOG_TAU, as_bits, as_float, log, unit
from alea_py.core.philox import Word
from alea_py.errors import ParameterError
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.numbers import Number, as_fraction
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import LEVEL, REAL, SPREAD, Rule
from alea_py.variable.family import Family, Parameter, computable, family, parameter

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


class _Constants(NamedTuple):
    mu: float
    sigma: float


@scalar
def _setup(mu: float, sigma: float) -> _Constants:
    return _Constants(mu, sigma)


@scalar
def _core(word: Word, spare: Word, law: _Constants, table: Floats) -> tuple[float, bool]:
    z, inside = ziggurat(word, table)
    return law.mu + law.sigma * z, inside


@scalar
def _edge(word: Word, more: Word, law: _Constants, table: Floats) -> tuple[float, bool]:
    z, chance = ziggurat_edge(word, table)
    return law.mu + law.sigma * z, unit(more) < chance


_SAMPLER = Sampler("normal", np.float64, 64, _setup, (_core, _edge), LAYERS)


class NormalLaw(Parametric, ContinuousLaw):
    is_gaussian = True

    def has_no_spread(self) -> Flags | bool:
        return self.sigma == 0

    def recipe(self, few: bool = False) -> Recipe:
        return Recipe(_SAMPLER, (self.mu, self.sigma))

    def raw_moment(self, k: int) -> Number:
        before: float = 1
        moment = self.mu
        for j in range(1, k):
            before, moment = moment, self.mu * moment + j * self.sigma**2 * before
        return moment

    @classmethod
    def of_sum(cls, terms: Sequence[tuple[float, Self]], constant: float) -> "NormalLaw":
        mu = math.fsum([constant, *(c * law.mu for c, law in terms)])
        return cls(mu, math.hypot(*(c * law.sigma for c, law in terms)))

    def of_copies(self, count: int) -> "NormalLaw":
        return NormalLaw(count * self.mu, math.sqrt(count) * self.sigma)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        return self.mu, self.sigma * self.sigma

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(
            -0.5 * np.square((x - self.mu) / self.sigma) - (np.log(self.sigma) + HALF_LOG_TAU)
        )

    def log_likelihood(self, data: Array) -> Numbers:
        n = len(data)
        squares = (self.mu - float(data.sum()) / n) / self.sigma
        squares *= squares
        if n > 1:
            squares += np.square(data.std() / self.sigma)
        squares *= -0.5 * n
        return np.asarray(squares - n * (np.log(self.sigma) + math.log(math.tau) / 2))

    def cdf(self, x: Floats) -> Floats:
        return scipy.special.ndtr((x - self.mu) / self.sigma)

    def sf(self, x: Floats) -> Floats:
        return scipy.special.ndtr((self.mu - x) / self.sigma)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return scipy.special.log_ndtr((x - self.mu) / (-self.sigma if upper else self.sigma))

    def tail_point(self, log_tail: Floats, upper: bool) -> Floats:
        return self.mu + (-self.sigma if upper else self.sigma) * scipy.special.ndtri_exp(log_tail)

    def quantile(self, q: Floats) -> Floats:
        return self.mu + self.sigma * scipy.special.ndtri(q)

    def upper_quantile(self, s: Floats) -> Floats:
        return self.mu - self.sigma * scipy.special.ndtri(s)

    def entropy(self) -> float:
        return 0.5 + HALF_LOG_TAU + math.log(self.sigma)


def interval_parameters(
    owner: str,
    rule: Rule,
    low: Parameter,
    high: Parameter,
    level: float,
    scale: Callable[..., Any] = lambda x: x,
) -> tuple[Parameter, Parameter]:
    """The (mu, sigma) that put `level` between the ends, after `scale` is applied to them."""
    ends = [computable(low, rule, owner, "low"), computable(high, rule, owner, "high")]
    if isinstance(ends[0], float) and isinstance(ends[1], float) and ends[0] > ends[1]:
        raise ParameterError(f"{owner}: low must be at most high, got low={low}, high={high}")
    first, last = map(scale, ends)
    reach = -NormalDist().inv_cdf(float(1 - as_fraction(LEVEL.checked(level, owner, "level"))) / 2)
    return (first + last) / 2, (last - first) / (2 * reach)


@family(NormalLaw)
class Normal(Family[float]):
    """The bell curve with mean `mu` and standard deviation `sigma`.

    >>> (Normal(1, 3) + Normal(2, 4)).stddev()
    5.0
    """

    mu: Parameter = parameter(REAL)
    sigma: Parameter = parameter(SPREAD)

    @classmethod
    def from_interval(cls, low: Parameter, high: Parameter, level: float = 0.9) -> "Normal":
        """The normal law with probability `level` between `low` and `high`, and equal tails."""
        return cls(*interval_parameters("Normal.from_interval", REAL, low, high, level))
