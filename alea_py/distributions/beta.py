"""The beta law, as X / (X + Y) for two gamma draws."""

import math

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.maths import HALF_LOG_TAU
from alea_py.distributions.gamma import gamma_parts
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws
from alea_py.laws.moments import rising
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import POSITIVE
from alea_py.laws.special import beta_tail, digamma_error, log_binomial, stirling_error
from alea_py.variable.family import Family, Parameter, family, parameter


class BetaLaw(Parametric, ContinuousLaw):
    ends = 0.0, 1.0
    rejection_floor = 0.01

    def draw(self, draws: Draws) -> Array:
        x, x_exponent = gamma_parts(draws, self.a, 1.0)
        y, y_exponent = gamma_parts(draws, self.b, 1.0)
        if x_exponent is not None or y_exponent is not None:
            # Tiny shapes underflow both draws, but not their ratio.
            gap = 0.0 if x_exponent is None else x_exponent
            gap = gap if y_exponent is None else gap - y_exponent
            x = x * np.exp(np.minimum(gap, 0.0))
            y = y * np.exp(np.minimum(-gap, 0.0))
        return x / (x + y)

    def raw_moment(self, k: int) -> Number:
        return rising(self.a, k) / rising(self.a + self.b, k)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        total = self.a + self.b
        return self.a / total, self.a / total * (self.b / total) / (total + 1)

    def log_density(self, x: Floats) -> Floats:
        a, b, special = self.a, self.b, scipy.special
        inner = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
        if np.max(a + b) > 200:  # there the terms above cancel
            logs = log_binomial(a, b, x, 1 - x) + np.log(a / (a + b) * b)
            stable = logs - np.log(x) - np.log1p(-x)
            inner = np.where((x > 0) & (x < 1), stable, inner)
        return np.where((x >= 0) & (x <= 1), inner, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return beta_tail(self.a, self.b, np.clip(x, 0, 1), upper=False)

    def sf(self, x: Floats) -> Floats:
        return beta_tail(self.a, self.b, np.clip(x, 0, 1), upper=True)

    def quantile(self, q: Floats) -> Floats:
        return scipy.special.betaincinv(self.a, self.b, q)

    def upper_quantile(self, s: Floats) -> Floats:
        return scipy.special.betainccinv(self.a, self.b, s)

    def entropy(self) -> float:
        def part(z: float, less: int) -> float:
            return float(stirling_error(z)) + (z - less) * digamma_error(z)

        a, b, n = self.a, self.b, self.a + self.b
        spread = 0.5 * (math.log(a) + math.log(b) - 3 * math.log(n))
        return HALF_LOG_TAU + spread + part(a, 1) + part(b, 1) - part(n, 2)


@family(BetaLaw)
class Beta(Family[float]):
    """A proportion, with density proportional to x**(a - 1) (1 - x)**(b - 1) on [0, 1].

    >>> Beta(1, 3).mean()
    0.25
    """

    a: Parameter = parameter(POSITIVE)
    b: Parameter = parameter(POSITIVE)
