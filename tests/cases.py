"""One row for each sampler branch of each family, beside SciPy's version of the law."""

import numpy as np
from new_family import Laplace
from scipy import stats

from alea_py import (
    PERT,
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Cauchy,
    ChiSquared,
    Choice,
    Exponential,
    Gamma,
    Geometric,
    Gumbel,
    HalfNormal,
    Hypergeometric,
    LogNormal,
    NegativeBinomial,
    Normal,
    Pareto,
    Poisson,
    StudentT,
    Triangular,
    Uniform,
    Weibull,
    from_scipy,
)

# family: (our constructor, SciPy's, sets of parameters)
FAMILIES = {
    "Bernoulli": (Bernoulli, stats.bernoulli, [(0.3,), (0.9,), (1e-4,), (1 - 2**-14,)]),
    "Binomial": (
        Binomial,
        stats.binom,
        [
            (20, 0.3),
            (20, 0.499),
            (20, 0.5),
            (21, 0.52),
            (100, 0.0999),
            (100, 0.1),
            (100, 0.91),
            (100, 0.89),
            (1000, 0.4),
            (10**9, 0.4),
            (10**12, 1e-11),
            (10**12, 9e-12),
            (1, 0.5),
        ],
    ),
    "Geometric": (
        Geometric,
        lambda p: stats.nbinom(1, p, 1),
        [(0.99,), (0.2,), (0.049,), (1e-4,), (1e-9,), (9e-10,), (1e-15,)],
    ),
    "Poisson": (
        Poisson,
        stats.poisson,
        [(0.01,), (9.99,), (10,), (14.04,), (1e4,), (10001,), (1e5,)],
    ),
    "NegativeBinomial": (
        NegativeBinomial,
        stats.nbinom,
        [(3, 0.25), (0.3, 0.4), (50, 0.001), (0.5, 1e-4)],
    ),
    "Hypergeometric": (
        lambda good, bad, draws: Hypergeometric(good=good, bad=bad, draws=draws),
        lambda good, bad, draws: stats.hypergeom(good + bad, good, draws),
        [(4, 48, 13), (1, 30, 1), (30, 3, 29), (3, 3000, 100), (370, 200, 120)],
    ),
    "Uniform": (Uniform, lambda low, high: stats.uniform(low, high - low), [(0, 1), (-3e8, 5)]),
    "Normal": (Normal, stats.norm, [(0, 1), (-5e3, 1e-3)]),
    "Exponential": (
        lambda rate: Exponential(rate=rate),
        lambda rate: stats.expon(0, 1 / rate),
        [(2,), (1e-9,)],
    ),
    "Gamma": (
        lambda shape, scale: Gamma(shape, scale=scale),
        lambda shape, scale: stats.gamma(shape, 0, scale),
        [(0.05, 1), (0.999, 2), (1, 1), (1.4, 3), (300, 0.1)],
    ),
    "Beta": (Beta, stats.beta, [(2, 5), (0.5, 0.5), (0.1, 3), (1, 1), (400, 90)]),
    "LogNormal": (
        lambda mu, sigma: LogNormal(mu=mu, sigma=sigma),
        lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(mu)),
        [(0, 1), (10, 0.1)],
    ),
    "StudentT": (StudentT, stats.t, [(0.8,), (1.99,), (2,), (9,), (1e4,), (7, -3, 0.5)]),
    "Weibull": (
        lambda shape, scale: Weibull(shape, scale=scale),
        lambda shape, scale: stats.weibull_min(shape, 0, scale),
        [(1.5, 2), (0.3, 1e-3), (20, 5)],
    ),
    "Pareto": (
        lambda shape, scale: Pareto(shape, scale=scale),
        lambda shape, scale: stats.pareto(shape, 0, scale),
        [(6, 2), (0.5, 1), (2.5, 1e6)],
    ),
    "Gumbel": (Gumbel, stats.gumbel_r, [(0, 1), (1013, 558)]),
    "Cauchy": (Cauchy, stats.cauchy, [(0, 1), (-40, 0.01)]),
    "HalfNormal": (HalfNormal, lambda sigma: stats.halfnorm(0, sigma), [(1,), (3e4,)]),
    "ChiSquared": (ChiSquared, stats.chi2, [(1,), (2,), (7.5,)]),
    "PERT": (
        PERT,
        lambda a, m, b: stats.beta(1 + 4 * (m - a) / (b - a), 1 + 4 * (b - m) / (b - a), a, b - a),
        [(1, 2, 9), (0, 0, 1), (-5, 3, 3)],
    ),
    "Laplace": (Laplace, stats.laplace, [(0, 1), (-3, 0.01)]),
    "Triangular": (
        Triangular,
        lambda low, mode, high: stats.triang((mode - low) / (high - low), low, high - low),
        [(1, 2, 6), (0, 0, 1), (-1, 3, 3)],
    ),
}


def _listed(weights):
    values = np.arange(len(weights)) * 3 - 4
    law = stats.rv_discrete(values=(values, weights / weights.sum()))
    return Categorical(values, weights=weights), law()


FIXED = {
    f"{name}{parameters}": (ours(*parameters), theirs(*parameters))
    for name, (ours, theirs, sets) in FAMILIES.items()
    for parameters in sets
} | {
    "Choice of 6": (Choice([1, 2, 3, 4, 5, 6]), stats.randint(1, 7)),
    "Choice of 1024": (Choice(range(-24, 1000)), stats.randint(-24, 1000)),
    "Choice of 1000": (Choice(range(1000)), stats.randint(0, 1000)),
    "Choice of 1025": (Choice(range(1025)), stats.randint(0, 1025)),
    "Choice of 3 * 2**30": (Choice(range(3 * 2**30)), stats.randint(0.0, 3.0 * 2**30)),
    "Categorical of 6": _listed(np.array([2.0, 1, 2, 1, 2, 1])),
    "Categorical of 1000": _listed(1 / np.arange(1, 1001.0)),
    "from_scipy frozen": (from_scipy(stats.gumbel_r(3, 2)), stats.gumbel_r(3, 2)),
    "from_scipy discrete": (from_scipy(stats.betabinom(30, 2, 5)), stats.betabinom(30, 2, 5)),
    "from_scipy newer": (from_scipy(stats.Normal(mu=1, sigma=2)), stats.norm(1, 2)),
    "Normal on (10, 11)": (
        Normal(0, 1).condition(lambda x: (x > 10) & (x < 11)),
        stats.truncnorm(10, 11),
    ),
    "Normal below -50": (Normal(0, 1).condition(lambda x: x < -50), stats.truncnorm(-np.inf, -50)),
    "Normal above -1": (Normal(0, 1).condition(lambda x: x > -1), stats.truncnorm(-1, np.inf)),
    "Exponential above 900": (Exponential(rate=1).condition(lambda x: x > 900), stats.expon(900)),
    "Geometric above 5000": (Geometric(0.5).condition(lambda k: k > 5000), stats.geom(0.5, 5000)),
}

# The same laws with parameters that are variables, which take the per-draw samplers.
VARYING = {
    f"{name}{parameters} per draw": (ours(*(Choice([p]) for p in parameters)), theirs(*parameters))
    for name, (ours, theirs, sets) in FAMILIES.items()
    for parameters in sets
}
CASES = FIXED | VARYING


def bins(law, draws):
    """Upper edges of 100 equal bins, with finer ones as far into each tail as `draws` can test."""
    tail = np.geomspace(50 / draws, 0.01, 12)
    edges = np.unique(
        np.concatenate([law.ppf(tail), law.ppf(np.arange(1, 100) / 100), law.isf(tail)])
    )
    expected = draws * np.diff(law.cdf(edges), prepend=0)
    edges = edges[(expected > 5) & (draws * law.sf(edges) > 5)]
    return edges, draws * np.diff(law.cdf(edges), prepend=0, append=1)


def chi_square(counts, expected):
    """The p-value of counts against their expectations."""
    return stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts) - 1)


def fit(draws, law):
    edges, expected = bins(law, len(draws))
    return chi_square(np.bincount(edges.searchsorted(draws), minlength=len(expected)), expected)
