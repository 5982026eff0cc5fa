"""Many jobs at many sizes, as times the speed of what one would write in NumPy or SciPy.

Pass sizes to choose them; 1e8 is run only where the alternative takes a few seconds at most.
"""

import math
import sys
from functools import partial

import numpy as np
from common import best, header, row
from scipy import stats

import alea_py as al

g, rng = np.random.default_rng(1), al.Random(1)
MILLION = g.random(10**6)
MILLION /= MILLION.sum()
WORDS = np.array([f"word{i}" for i in range(50)], object)
z, u, die = al.Normal(2, 3), al.Uniform(0, 1), al.Choice(range(1, 7))


class Coin(al.RandomVar):
    def sample(self, rng):
        return 1 if rng.random() < 0.3 else 0


def kept(draw, test, n, share):
    found = np.empty(0)
    while len(found) < n:
        x = draw(min(10**7, int(1.1 * (n - len(found)) / share) + 1))
        found = np.append(found, x[test(x)])
    return found[:n]


def dice(*shape):
    return g.integers(1, 7, shape)


def walk(n):
    rows, at, steps = np.arange(n), np.zeros(n), np.zeros(n, int)
    while len(rows):
        at += g.normal(0.5, 1, len(rows))
        steps[rows] += 1
        rows, at = rows[at < 5], at[at < 5]
    return steps


def mixture(n):
    which = dice(n) > 4
    return np.where(which, g.exponential(1, n), g.normal(0, 1, n))


# A variable, the alternative for n draws, and the largest n.
DRAWS = {
    "Binomial(33, 0.3), below the threshold": (
        al.Binomial(33, 0.3),
        lambda n: g.binomial(33, 0.3, n),
        8,
    ),
    "Binomial(34, 0.3), above it": (al.Binomial(34, 0.3), lambda n: g.binomial(34, 0.3, n), 8),
    "Binomial(12, p), p random": (al.Binomial(12, u), lambda n: g.binomial(12, g.random(n)), 8),
    "Poisson(9999)": (al.Poisson(9999), lambda n: g.poisson(9999, n), 8),
    "Poisson(10001)": (al.Poisson(10001), lambda n: g.poisson(10001, n), 8),
    "Poisson(rate), rate random": (al.Poisson(20 * u), lambda n: g.poisson(20 * g.random(n)), 8),
    "Geometric(0.7)": (al.Geometric(0.7), lambda n: g.geometric(0.7, n), 8),
    "Geometric(1e-12)": (al.Geometric(1e-12), lambda n: g.geometric(1e-12, n), 8),
    "Choice of 1e12": (al.Choice(range(10**12)), lambda n: g.integers(10**12, size=n), 8),
    "Choice of 50 strings": (al.Choice(WORDS), lambda n: g.choice(WORDS, n), 8),
    "A string comparison": (
        al.Choice(WORDS) == "word7",
        lambda n: g.choice(WORDS, n) == "word7",
        8,
    ),
    "A million categories": (
        al.Categorical(range(10**6), weights=MILLION),
        lambda n: g.choice(10**6, n, p=MILLION),
        6,
    ),
    "Gamma(0.9)": (al.Gamma(0.9, rate=1), lambda n: g.standard_gamma(0.9, n), 8),
    "Gamma(1)": (al.Gamma(1, rate=1), lambda n: g.standard_gamma(1, n), 8),
    "Beta(0.5, 0.5)": (al.Beta(0.5, 0.5), lambda n: g.beta(0.5, 0.5, n), 8),
    "StudentT(1)": (al.StudentT(1), lambda n: g.standard_t(1, n), 8),
    "NegativeBinomial(3, 1e-4)": (
        al.NegativeBinomial(3, 1e-4),
        lambda n: g.negative_binomial(3, 1e-4, n),
        8,
    ),
    "Hypergeometric of 1e8": (
        al.Hypergeometric(good=10**8, bad=10**8, draws=10**7),
        lambda n: g.hypergeometric(10**8, 10**8, 10**7, n),
        6,
    ),
    "MultivariateNormal of 50": (
        al.MultivariateNormal([0] * 50, np.eye(50) + 1),
        lambda n: g.multivariate_normal([0] * 50, np.eye(50) + 1, n),
        6,
    ),
    "`from_scipy(weibull_min)`": (al.from_scipy(stats.weibull_min(2)), stats.weibull_min(2).rvs, 8),
    "`from_scipy(gamma)`": (al.from_scipy(stats.gamma(2)), stats.gamma(2).rvs, 6),
    "A distribution of your own": (
        Coin(),
        lambda n: np.array([1 if g.random() < 0.3 else 0 for _ in range(n)]),
        6,
    ),
    "Two dice added": (die + die.clone(), lambda n: dice(n) + dice(n), 8),
    "`where` and ufuncs": (
        al.where(z > 0, np.exp(-u), z * z),
        lambda n: np.where((x := g.normal(2, 3, n)) > 0, np.exp(-g.random(n)), x * x),
        8,
    ),
    "`joint` of two": (al.joint(z, die), lambda n: (g.normal(2, 3, n), dice(n)), 8),
    "1,000 variables added": (
        sum(al.Normal(i, 1) for i in range(1000)),
        lambda n: sum(g.normal(i, 1, n) for i in range(1000)),
        4,
    ),
    "A condition that keeps half": (
        (z * u).condition(z > 2),
        lambda n: kept(lambda m: g.normal(2, 3, m), lambda x: x > 2, n, 0.5) * g.random(n),
        6,
    ),
    "A condition that keeps 1 in 1,000": (
        (z + u).condition(z + u > 11.8),
        lambda n: kept(lambda m: g.normal(2, 3, m) + g.random(m), lambda x: x > 11.8, n, 1e-3),
        4,
    ),
    "A truncated normal": (z.condition(z > 14), stats.truncnorm(4, np.inf, 2, 3).rvs, 6),
    "`repeat` of 20": (al.repeat(20, z), lambda n: g.normal(2, 3, (n, 20)), 6),
    "Best 3 of 4 dice": (
        al.repeat(4, die).sort()[1:].sum(),
        lambda n: np.sort(dice(n, 4))[:, 1:].sum(1),
        6,
    ),
    "`deal` 5 of 52": (
        al.deal(range(52), 5),
        lambda n: g.random((n, 52)).argpartition(5)[:, :5],
        6,
    ),
    "`bind` to a mixture": (
        die.bind(lambda k: al.Exponential(rate=1) if k > 4 else al.Normal(0, 1)),
        mixture,
        8,
    ),
    "`loop` of a random walk": (
        al.loop(0.0, lambda s: s + al.Normal(0.5, 1), until=lambda s: s >= 5).steps,
        walk,
        6,
    ),
    "`map` of a die": (
        die.map(math.factorial),
        lambda n: np.array([0, 1, 2, 6, 24, 120, 720])[dice(n)],
        8,
    ),
}

model = np.exp(z / 4) * u


def by_hand(n):
    return np.exp(g.normal(2, 3, n) / 4) * g.random(n)


def sampled(query, *arguments):
    return lambda n: query(*arguments, rng, samples=max(n, 2), method="mc")


def on_array(ours, theirs, low, high, digits=6):
    points = {}

    def array(n):
        return points[n] if n in points else points.setdefault(n, g.uniform(low, high, n))

    return lambda n: ours(array(n)), lambda n: theirs(array(n)), digits


QUERIES = {
    "A model built anew, then drawn": (
        lambda n: al.take(rng, np.exp(al.Normal(2, 3) / 4) * al.Uniform(0, 1), n),
        by_hand,
        8,
    ),
    "Sampled `mean`": (sampled(model.mean), lambda n: ((x := by_hand(n)).mean(), x.std()), 8),
    "Sampled `kurtosis`": (
        sampled(np.sqrt(u).kurtosis),
        lambda n: stats.kurtosis(np.sqrt(g.random(n + 3))),
        8,
    ),
    "Sampled `quantile`": (sampled(model.quantile, 0.9), lambda n: np.quantile(by_hand(n), 0.9), 8),
    "Sampled `cdf`": (sampled(model.cdf, 1.0), lambda n: (by_hand(n) <= 1).mean(), 8),
    "Sampled `table`": (
        sampled((die + al.Poisson(3)).table),
        lambda n: np.bincount(dice(n) + g.poisson(3, n)) / n,
        8,
    ),
    "Sampled `correlation`": (
        sampled(al.correlation, z, z * u),
        lambda n: np.corrcoef(x := g.normal(2, 3, n + 1), x * g.random(n + 1)),
        8,
    ),
    "`Normal.cdf` of an array": on_array(z.cdf, stats.norm(2, 3).cdf, -9, 9),
    "`Normal.quantile`": on_array(z.quantile, stats.norm(2, 3).ppf, 0, 1),
    "`Gamma.cdf`": on_array(al.Gamma(3, rate=1).cdf, stats.gamma(3).cdf, 0, 9),
    "`Gamma.pdf`": on_array(al.Gamma(3, rate=1).pdf, stats.gamma(3).pdf, 0, 9),
    "`Beta.quantile`": on_array(al.Beta(3, 4).quantile, stats.beta(3, 4).ppf, 0, 1),
    "`Beta.sf`": on_array(al.Beta(3, 4).sf, stats.beta(3, 4).sf, 0, 1),
    "`StudentT.cdf`": on_array(al.StudentT(5).cdf, stats.t(5).cdf, -9, 9),
    "`Binomial.cdf`": on_array(al.Binomial(1000, 0.4).cdf, stats.binom(1000, 0.4).cdf, 300, 500),
    "`Binomial.pmf`": on_array(
        lambda x: al.Binomial(1000, 0.4).pmf(x // 1),
        lambda x: stats.binom.pmf(x // 1, 1000, 0.4),
        300,
        500,
    ),
    "`Binomial.quantile`": on_array(
        al.Binomial(1000, 0.4).quantile, stats.binom(1000, 0.4).ppf, 0, 1
    ),
    "`Poisson.cdf`": on_array(al.Poisson(30).cdf, stats.poisson(30).cdf, 0, 60),
    "`Poisson.quantile`": on_array(al.Poisson(3e8).quantile, stats.poisson(3e8).ppf, 0, 1, 4),
}


def main(sizes, draws=DRAWS, queries=QUERIES):
    jobs = {
        name: (lambda n, x=x: al.take(rng, x, n) if n > 1 else x.sample(rng), *rest)
        for name, (x, *rest) in draws.items()
    }
    header("Times as fast, at a size of", *(f"{size:,}" for size in sizes))
    for name, (ours, theirs, digits) in (jobs | queries).items():
        cells = []
        for n in sizes:
            if n > 10**digits:
                cells.append("")
                continue
            pair = {"ours": partial(ours, n), "theirs": partial(theirs, n)}
            times = best(pair, seconds=0.05)
            cells.append(
                f"{times['theirs'] / times['ours']:.2g}"
                if times["theirs"] < 99 * times["ours"]
                else "99+"
            )
        row(name, *cells)


if __name__ == "__main__":
    main([int(float(size)) for size in sys.argv[1:]] or [1, 100, 10**4, 10**6, 10**8])
