"""The negative binomial law: by table where it is narrow, else as a gamma mixture of Poissons."""

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.lanes import Recipe
from alea_py.distributions.gamma import gamma_draw
from alea_py.distributions.poisson import poisson
from alea_py.laws.counting import CountLaw
from alea_py.laws.law import Draws
from alea_py.laws.moments import rising
from alea_py.laws.numbers import Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import POSITIVE, Rule
from alea_py.laws.special import beta_tail, log_binomial
from alea_py.variable.family import Family, Parameter, family, parameter


class NegativeBinomialLaw(Parametric, CountLaw):
    tables_pay = True
    constrains_draws_only = True
    constraint = "(successes + 40)·(1 - p) / p must be at most 1e18, so that draws fit in 64 bits"

    def holds(self) -> bool:
        return (self.successes + 40) * (1 - self.p) <= 1e18 * self.p

    def recipe(self, few: bool = False) -> Recipe | None:
        return self.tabulated

    def draw(self, draws: Draws) -> Array:
        if self.tabulated:
            return draws(self.tabulated)
        return draws(poisson(gamma_draw(draws, self.successes, (1 - self.p) / self.p)))

    def support(self) -> tuple[float, float]:
        return 0, 0 if np.all(self.p == 1) else np.inf

    def mode(self) -> int:
        return max(0, int((self.successes - 1) * (1 - self.p) / self.p))

    def ratio(self, k: Array) -> Array:
        return np.asarray((k + self.successes) * (1 - self.p) / (k + 1))

    def factorial_moment(self, k: int) -> Number:
        return rising(self.successes, k) * ((1 - self.p) / self.p) ** k

    def with_spread_of(self, variance: float) -> tuple[Numbers, ...]:
        return self.successes, np.minimum(self.p, self.successes / (self.successes + variance))

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        mean = self.successes * (1 - self.p) / self.p
        return mean, mean / self.p

    def log_mass(self, k: Array) -> Floats:
        r = self.successes
        return np.asarray(np.log(r) - np.log(r + k) + log_binomial(r, k, self.p, 1 - self.p))

    def lower_tail(self, k: Array) -> Floats:
        return beta_tail(self.successes, k + 1, self.p, upper=False)

    def upper_tail(self, k: Array) -> Floats:
        return beta_tail(self.successes, k + 1, self.p, upper=True)


_P = Rule("a probability above 0", 1e-300, 1)


@family(NegativeBinomialLaw)
class NegativeBinomial(Family[int]):
    """The failures before r = `successes` successes: P(k) = C(k + r - 1, k) p**r (1 - p)**k.

    >>> NegativeBinomial(3, 0.25).mean()
    9.0
    """

    successes: Parameter = parameter(POSITIVE)
    p: Parameter = parameter(_P)
