"""A family written as docs/architecture.md says. Its row in cases.py holds it to every suite."""

import math

import numpy as np

from alea_py.distributions.exponential import exponential
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import POSITIVE, REAL
from alea_py.variable.family import Family, Parameter, family, parameter


class LaplaceLaw(Parametric, ContinuousLaw):
    def draw(self, draws):
        return self.loc + (draws(exponential(self.scale)) - draws(exponential(self.scale)))

    def raw_moment(self, k):
        def term(j):
            return math.perm(k, j) * self.scale**j * math.prod([self.loc] * (k - j))

        return sum(map(term, range(0, k + 1, 2)))

    def log_density(self, x):
        return -np.abs(x - self.loc) / self.scale - np.log(2 * self.scale)

    def cdf(self, x):
        z = (x - self.loc) / self.scale
        return np.where(z < 0, np.exp(z) / 2, 1 - np.exp(-z) / 2)

    def sf(self, x):
        return LaplaceLaw(-self.loc, self.scale).cdf(-x)

    def quantile(self, q):
        return self.loc - self.scale * np.sign(q - 0.5) * np.log(2 * np.minimum(q, 1 - q))

    def upper_quantile(self, s):
        return -LaplaceLaw(-self.loc, self.scale).quantile(s)

    def entropy(self):
        return 1 + math.log(2 * self.scale)


@family(LaplaceLaw)
class Laplace(Family[float]):
    loc: Parameter = parameter(REAL)
    scale: Parameter = parameter(POSITIVE)
