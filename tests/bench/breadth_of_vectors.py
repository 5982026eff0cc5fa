"""As breadth.py, for vectors, lookups, loops over items and the questions of a report."""

import sys

import numpy as np
from breadth import by_hand, g, main, model, rng, sampled, u, z
from scipy import special, stats

import alea_py as al

X = np.linspace(1, 3, 30)
TABLE = np.arange(35.0).reshape(7, 5) ** 1.5
MOVES = g.dirichlet(np.ones(9), 9)
RANKS = 0.4 + 0.6 * np.eye(3)
v, row, column = al.Normal(X, 2), al.Choice(range(7)), al.Choice(range(5))


def vectors(n):
    return g.normal(X, 2, (n, len(X)))


def of_vectors(function, digits=6, **options):
    return function(v, **options), lambda n: function(vectors(n), axis=1, **options), digits


def chosen(chances):
    return (g.random((len(chances), 1)) > chances.cumsum(1)[:, :-1]).sum(1)


def chain(n):
    states = np.zeros(n, int)
    for _ in range(20):
        states = chosen(MOVES[states])
    return states


def long_run(n):
    return g.choice(9, n, p=np.linalg.matrix_power(MOVES, 256)[0])


def savings(n):
    total = np.zeros(n)
    for paid in X:
        total = total * g.normal(1.01, 0.1, n) + paid
    return total


def copula(n):
    scores = g.multivariate_normal(np.zeros(3), 2 * np.sin(np.pi * RANKS / 6), n).T
    return 2 + 3 * scores[0], special.ndtr(scores[1]), -np.log(special.ndtr(-scores[2]))


def step(state):
    return al.Categorical(range(9), weights=al.Constant(MOVES)[state])


def layers(x):
    return np.select([x < 0, x < 2, x < 5], [0 * x, x, 2 * x], 10)


DRAWS = {
    "`v @ w`": (v @ X, lambda n: vectors(n) @ X, 6),
    "`A @ v`": (np.outer(X, X) @ v, lambda n: vectors(n) @ np.outer(X, X), 6),
    "`np.median(v)`": of_vectors(np.median),
    "`np.quantile(v, 0.9)`": of_vectors(np.quantile, q=0.9),
    "`np.std(v)`": of_vectors(np.std),
    "`np.argmax(v)`": of_vectors(np.argmax),
    "`np.sort(v)`": of_vectors(np.sort),
    "`np.diff(v)`": of_vectors(np.diff),
    "`np.cumprod(v)`": of_vectors(np.cumprod),
    "`np.interp`": (np.interp(z, X, X**2), lambda n: np.interp(g.normal(2, 3, n), X, X**2), 6),
    "`np.select`": (layers(z), lambda n: layers(g.normal(2, 3, n)), 6),
    "`np.stack`": (np.stack([z, u]), lambda n: np.stack([g.normal(2, 3, n), g.random(n)]), 6),
    "A lookup": (
        al.Constant(TABLE)[row, column],
        lambda n: TABLE[g.integers(7, size=n), g.integers(5, size=n)],
        6,
    ),
    "`Categorical` with random weights": (
        al.Categorical(range(30), weights=al.Dirichlet(X)),
        lambda n: chosen(g.dirichlet(X, n)),
        6,
    ),
    "A chain of 20 steps": (al.loop(0, step, steps=20), chain, 6),
    "`stationary`": (al.stationary(0, step), long_run, 6),
    "`loop(over=)`": (
        al.loop(0, lambda total, paid: total * al.Normal(1.01, 0.1) + paid, over=X),
        savings,
        6,
    ),
    "`X.quantile(U)`": (
        al.Gumbel(1, 2).quantile(u),
        lambda n: 1 - 2 * np.log(-np.log(g.random(n))),
        6,
    ),
    "`X.cdf(Y)`": (al.Normal(0, 1).cdf(z), lambda n: special.ndtr(g.normal(2, 3, n)), 6),
    "`correlate`": (al.correlate([z, u, al.Exponential(rate=1)], RANKS), copula, 6),
    "A truncated gamma": (
        al.Gamma(3, rate=1).truncate(2, 9),
        lambda n: special.gammaincinv(3, g.uniform(*special.gammainc(3, [2, 9]), n)),
        6,
    ),
    "`from_scipy` with a random shape": (
        al.from_scipy(stats.gamma, 1 + u),
        lambda n: stats.gamma.rvs(1 + g.random(n), random_state=g),
        6,
    ),
}


def shortfall(n):
    x = by_hand(n + 20)
    return x[x >= np.quantile(x, 0.95)].mean()


def shortest(n):
    x = np.sort(by_hand(n + 20))
    held = int(0.9 * len(x))
    return x[(x[held:] - x[:-held]).argmin()]


def summary(n):
    x = by_hand(n + 1)
    return x.mean(), x.std(), np.quantile(x, [0.025, 0.25, 0.5, 0.75, 0.975])


def evidence(n):
    return special.logsumexp(stats.t.logpdf(X[:, None], 4, g.normal(2, 3, n)).sum(0))


QUERIES = {
    "Sampled `median`": (sampled(model.median), lambda n: np.median(by_hand(n)), 6),
    "Sampled `expected_shortfall`": (sampled(model.expected_shortfall, 0.95), shortfall, 6),
    "Sampled `summary`": (sampled(model.summary), summary, 6),
    "The shortest `interval`": (
        lambda n: model.interval(0.9, rng, samples=n + 20, method="mc", shortest=True),
        shortest,
        6,
    ),
    "Sampled `mean` of a vector": (
        sampled(np.exp(v).mean),
        lambda n: np.exp(vectors(n)).mean(0),
        6,
    ),
    "Sampled `log_evidence`": (
        lambda n: al.log_evidence(
            z.observe(al.StudentT(4, loc=z), X), rng, samples=n + 9999, method="mc"
        ),
        lambda n: evidence(n + 9999),
        6,
    ),
}

if __name__ == "__main__":
    main([int(float(size)) for size in sys.argv[1:]] or [1, 100, 10**4, 10**6], DRAWS, QUERIES)
