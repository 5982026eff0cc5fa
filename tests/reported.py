"""Sobol indices and shortfalls with known values, for tests and benchmarks."""

import math

import numpy as np
from scipy import stats

from alea_py import *

G = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])


def ishigami():
    x = [Uniform(-math.pi, math.pi) for _ in range(3)]
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2, x


def sobol_g():
    x = [Uniform(0, 1) for _ in G]
    return math.prod((abs(4 * own - 2) + a) / (1 + a) for own, a in zip(x, G, strict=True)), x


def operational_risk():
    return repeat(Poisson(100), LogNormal(mu=0, sigma=2)).sum()


def claims():
    return repeat(Poisson(16), np.maximum(Exponential(scale=200) - 100, 0)).sum()


def squares():
    return np.sinh(np.arcsinh(sum(Normal(0, 1) ** 2 for _ in range(6))))


INDICES = {
    "Ishigami": (ishigami, [0.313905, 0.442411, 0], [0.557589, 0.442411, 0.243684]),
    "Sobol's g": (
        sobol_g,
        [0.716192, 0.179048, 0.023676, 0.007162],
        [0.787144, 0.242198, 0.034317, 0.010460],
    ),
}
SHORTFALLS = {
    "claims": (claims, 0.99, 4883.0061),
    "lognormal": (lambda: LogNormal(mu=0, sigma=1), 0.999, 30.16907408),
    "far out": (squares, 0.9999, 6 * stats.chi2.sf(stats.chi2.isf(1e-4, 6), 8) / 1e-4),
}
