"""Sobol indices, a copula and a tail, beside SciPy and NumPy. Times include building the model."""

import sys
from pathlib import Path

import numpy as np
from common import versus, versus_header
from scipy import special, stats

sys.path.insert(0, str(Path(__file__).parent.parent))
import reported

import alea_py as al

G = reported.G[:, None]
FUNCTIONS = {
    "Ishigami": (
        lambda x: np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2,
        [stats.uniform(-np.pi, 2 * np.pi)] * 3,
    ),
    "Sobol's g": (lambda x: ((abs(4 * x - 2) + G) / (1 + G)).prod(0), [stats.uniform()] * 8),
}


def least_size(indices, truths):
    """The least power of two at which every index is within 0.005, in 18 runs of 20."""

    def is_near(size, seed):
        pairs = zip(indices(size, seed), truths, strict=True)
        return all(np.abs(own[: len(true)] - np.array(true)).max() < 0.005 for own, true in pairs)

    return next(2**k for k in range(9, 22) if sum(is_near(2**k, s) for s in range(20)) >= 18)


def indices(name):
    (make, *truths), (function, laws) = reported.INDICES[name], FUNCTIONS[name]

    def ours(size, seed=0):
        found = al.sensitivity(*make(), seed, samples=size * (len(laws) + 2))
        return [list(found.first.values()), list(found.total.values())]

    def theirs(size, seed=0):
        return stats.sobol_indices(func=function, n=size, dists=laws, rng=seed)

    mine = least_size(ours, truths)
    other = least_size(lambda *own: ((r := theirs(*own)).first_order, r.total_order), truths)
    versus(f"{name}, within 0.005", lambda: ours(mine), {"SciPy": lambda: theirs(other)}, 2)
    peers = {"SciPy": lambda: theirs(other).bootstrap()}
    versus(f"{name}, with intervals", lambda: ours(mine), peers, 10)


def copula(title, ours, law, size):
    rng, matrix = np.random.default_rng(1), np.where(np.eye(8), 1, 0.5176381)

    def theirs():
        scores = rng.multivariate_normal(np.zeros(8), matrix, size, method="cholesky")
        return law.ppf(special.ndtr(scores)).sum(1)

    def mine():
        return al.take(1, al.correlate(ours(), 0.5).sum(), size)

    versus(f"Eight {title} costs, {size:,} draws", mine, {"NumPy and SciPy": theirs}, 3)


def tail(title, make, rate, sizes, level, size):
    rng = np.random.default_rng(1)

    def theirs():
        counts = rng.poisson(rate, size)
        totals = np.add.reduceat(sizes(rng, counts.sum() + 1), counts.cumsum() - counts)
        point = np.quantile(totals, level)
        return point, totals[totals >= point].mean()

    def both():
        return make().summary(1, quantiles=level, shortfalls=level, samples=size)

    versus(f"{title}: quantile and shortfall", both, {"NumPy": theirs}, 3)


if __name__ == "__main__":
    versus_header()
    for name in FUNCTIONS:
        indices(name)
    low = np.arange(8) * 10.0 + 50
    for size in (10**4, 10**6):
        copula(
            "triangular",
            lambda: al.Triangular(low, 1.2 * low, 2 * low),
            stats.triang(0.2, low, low),
            size,
        )
        copula(
            "lognormal",
            lambda: al.LogNormal(mu=np.log(low), sigma=0.3),
            stats.lognorm(0.3, 0, low),
            size,
        )
    tail(
        "Claims",
        reported.claims,
        16,
        lambda rng, n: np.maximum(rng.exponential(200, n) - 100, 0),
        0.99,
        10**6,
    )
    tail(
        "Operational risk",
        reported.operational_risk,
        100,
        lambda rng, n: rng.lognormal(0, 2, n),
        0.999,
        300_000,
    )
