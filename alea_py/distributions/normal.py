"""The normal law."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.lanes import Recipe, Stream
from alea_py.core.likelihoods import is_whole_grid, squared_residuals
from alea_py.core.maths import HALF_LOG_TAU
from alea_py.core.normal import normal
from alea_py.core.uniform import UNIT
from alea_py.errors import ParameterError
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import at_rows
from alea_py.laws.numbers import Number, as_fraction
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import LEVEL, REAL, SPREAD, Rule
from alea_py.variable.family import Family, Parameter, computable, family, parameter


class NormalLaw(Parametric, ContinuousLaw):
    spread = "sigma"
    from_standard = "{mu} + {sigma} * z"
    is_gaussian = True

    def recipe(self, few: bool = False) -> Recipe:
        return normal(self.mu, self.sigma)

    def draw_towards(self, draws: Stream, low: Numbers, high: Numbers) -> Floats:
        """Past one deviation, they come from the tail alone (Marsaglia, 1964)."""
        values = draws(self.recipe())
        nearest = np.minimum(np.maximum(self.mu, low), high)
        rows = np.flatnonzero(np.abs(nearest - self.mu) > self.sigma)
        if not len(rows):
            return values
        law, nearest, stream = self.at(rows), at_rows(nearest, rows), draws.inner(0, rows)
        with np.errstate(all="ignore"):  # a depth that overflows is refused
            depth = np.abs(nearest - law.mu) / law.sigma
            excess = -2 * np.log(stream(UNIT))
            score = np.sqrt(depth * depth + excess)
            past = (nearest - law.mu) * (excess / (depth * (score + depth)))  # nothing cancels
            is_kept = stream(UNIT) * score < depth
        values[rows] = np.where(is_kept, nearest + past, law.mu)  # mu is outside
        return values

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
        z = (x - self.mu) / self.sigma
        return np.asarray(-0.5 * np.square(z) - (np.log(self.sigma) + HALF_LOG_TAU))

    def log_likelihood(self, data: Array) -> Numbers:
        n = len(data)
        squares = (self.mu - float(data.sum()) / n) / self.sigma
        squares *= squares
        if n > 1:
            squares += np.square(data.std() / self.sigma)
        squares *= -0.5 * n
        return np.asarray(squares - n * (np.log(self.sigma) + HALF_LOG_TAU))

    def log_density_of_all(self, x: Array, shape: tuple[int, ...]) -> Floats:
        if not is_whole_grid(self.mu, x) or np.ndim(self.sigma) > 1:
            return super().log_density_of_all(x, shape)
        squares = squared_residuals(x.flatten().astype(float), self.mu) / self.sigma / self.sigma
        return np.asarray(-0.5 * squares - len(x) * (np.log(self.sigma) + HALF_LOG_TAU))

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

    def from_scores(self, z: Floats) -> Floats:
        return self.mu + self.sigma * z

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
