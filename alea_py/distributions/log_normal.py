"""The lognormal law."""

from decimal import Decimal

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.combinators.combining import where
from alea_py.distributions.normal import NormalLaw, interval_parameters
from alea_py.graph.nodes import Const
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import POSITIVE, REAL, SPREAD
from alea_py.variable.family import Family, Parameter, computable, family, parameter
from alea_py.variable.handle import operand
from alea_py.variable.parameters import checked_parameter
from alea_py.variable.random_var import RandomVar, as_variable


class LogNormalLaw(Parametric, ContinuousLaw):
    ends = 0.0, np.inf
    spread = "sigma"
    constrains_draws_only = True
    constraint = "abs(mu) + 10·sigma must be at most 700, so that draws fit in a float"

    def holds(self) -> bool:
        return abs(self.mu) + 10 * self.sigma <= 700

    @property
    def _normal(self) -> NormalLaw:
        return NormalLaw(self.mu, self.sigma)

    def draw(self, draws: Draws) -> Array:
        values: Array = np.exp(draws(self._normal.recipe()))
        return values

    def raw_moment(self, k: int) -> Number:
        exponent = k * self.mu + (k * self.sigma) ** 2 / 2
        return exponent.exp() if isinstance(exponent, Decimal) else self.unknown("rational moments")

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        mean = np.exp(self.mu + self.sigma**2 / 2)
        return mean, mean * mean * np.expm1(self.sigma**2)

    def log_density(self, x: Floats) -> Floats:
        return np.where(x > 0, self._normal.log_density(np.log(x)) - np.log(x), -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return self._normal.cdf(np.log(np.maximum(x, 0)))

    def sf(self, x: Floats) -> Floats:
        return self._normal.sf(np.log(np.maximum(x, 0)))

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return self._normal.log_tail(np.log(np.maximum(x, 0)), upper)

    def tail_point(self, log_tail: Floats, upper: bool) -> Floats:
        return np.exp(self._normal.tail_point(log_tail, upper))

    def quantile(self, q: Floats) -> Floats:
        return np.exp(self._normal.quantile(q))

    def upper_quantile(self, s: Floats) -> Floats:
        return np.exp(self._normal.upper_quantile(s))

    def from_scores(self, z: Floats) -> Floats:
        return np.exp(self._normal.from_scores(z))

    def entropy(self) -> float:
        return self.mu + self._normal.entropy()


@family(LogNormalLaw)
class LogNormal(Family[float]):
    """exp(Normal(mu, sigma)). `mu` and `sigma` describe the logarithm, not the variable.

    >>> round(LogNormal.from_moments(30, 3).stddev(), 9)
    3.0
    """

    mu: Parameter = parameter(REAL, kw_only=True)
    sigma: Parameter = parameter(SPREAD, kw_only=True)

    @classmethod
    def from_moments(cls, mean: Parameter, stddev: Parameter) -> RandomVar[float]:
        """The lognormal law with this mean and standard deviation."""
        m = computable(mean, POSITIVE, "LogNormal.from_moments", "mean")
        s = computable(stddev, SPREAD, "LogNormal.from_moments", "stddev")
        spread = np.log1p(np.square(s / m))
        return cls(mu=np.log(m) - spread / 2, sigma=np.sqrt(spread))._or_exactly(m)

    @classmethod
    def from_interval(cls, low: Parameter, high: Parameter, level: float = 0.9) -> RandomVar[float]:
        """The lognormal law with probability `level` between `low` and `high`, and equal tails."""
        mu, sigma = interval_parameters(
            "LogNormal.from_interval", POSITIVE, low, high, level, np.log
        )
        return cls(mu=mu, sigma=sigma)._or_exactly(computable(low, POSITIVE, "LogNormal", "low"))

    def _or_exactly(self, value: Parameter) -> RandomVar[float]:
        """Where there is no spread, exp(log(value)) would miss the value by rounding."""
        spread = checked_parameter(self.sigma, SPREAD, "LogNormal", "sigma").node
        if not isinstance(spread, Const) or np.all(
            sigma := getattr(spread.value, "values", spread.value)
        ):
            return self
        return where(sigma == 0, value, self) if np.any(sigma) else as_variable(operand(value))
