"""Four million draws into a new array, beside every installed peer."""

import os
from importlib.util import find_spec

import numpy as np
from common import best, header, row, verdict
from scipy import stats

import alea_py as al

N = 4_000_000
_source = np.random.default_rng(0)
SIX, THOUSAND = (w / w.sum() for w in (_source.random(6), _source.random(1000)))
COUNTS, CHANCES = _source.integers(1, 2001, N), _source.random(N)

# Ours, then the targets: on one thread against NumPy, and by default against the fastest peer.
JOBS = {
    "Bernoulli(0.3)": (al.Bernoulli(0.3), 2.5, 4),
    "Choice of 6": (al.Choice([1, 2, 3, 4, 5, 6]), 2, 2),
    "Categorical of 6": (al.Categorical(range(6), weights=SIX), 10, 20),
    "Categorical of 1,000": (al.Categorical(range(1000), weights=THOUSAND), 10, 20),
    "Geometric(0.2)": (al.Geometric(0.2), 5, 2),
    "Geometric(1e-4)": (al.Geometric(1e-4), 3, 1),
    "Binomial(20, 0.3)": (al.Binomial(20, 0.3), 20, 10),
    "Binomial(1000, 0.4)": (al.Binomial(1000, 0.4), 5, 10),
    "Binomial(1e9, 0.4)": (al.Binomial(10**9, 0.4), 2.5, 8),
    "Binomial, new n and p": (al.Binomial(al.Choice(range(1, 2001)), al.Uniform(0, 1)), 2.5, 5),
    "Poisson(13)": (al.Poisson(13), 20, 2),
    "Normal": (al.Normal(0, 1), 3.5, 1.7),
    "Uniform": (al.Uniform(0, 1), 1.4, 1.2),
    "Exponential": (al.Exponential(rate=1), 2, 2),
    "Gamma(2.5)": (al.Gamma(2.5, rate=1), 2, 2),
    "Gamma(0.5)": (al.Gamma(0.5, rate=1), 2, 2),
    "Beta(2, 5)": (al.Beta(2, 5), 2, 2),
    "LogNormal": (al.LogNormal(mu=0, sigma=1), 2, 2),
    "StudentT(5)": (al.StudentT(5), 2, 2),
    "Triangular": (al.Triangular(0, 1, 3), 2, 2),
    "NegativeBinomial(5, 0.3)": (al.NegativeBinomial(5, 0.3), 2, 2),
    "Hypergeometric": (al.Hypergeometric(good=300, bad=700, draws=100), 2, 2),
    "MultivariateNormal of 4": (al.MultivariateNormal([0] * 4, np.eye(4) + 1), 2, 2),
}


def numpy_like(g, uniform, integers):
    return {
        "Bernoulli(0.3)": lambda: uniform(N) < 0.3,
        "Choice of 6": lambda: integers(1, 7, N),
        "Categorical of 6": lambda: g.choice(6, N, p=SIX),
        "Categorical of 1,000": lambda: g.choice(1000, N, p=THOUSAND),
        "Geometric(0.2)": lambda: g.geometric(0.2, N),
        "Geometric(1e-4)": lambda: g.geometric(1e-4, N),
        "Binomial(20, 0.3)": lambda: g.binomial(20, 0.3, N),
        "Binomial(1000, 0.4)": lambda: g.binomial(1000, 0.4, N),
        "Binomial(1e9, 0.4)": lambda: g.binomial(10**9, 0.4, N),
        "Poisson(13)": lambda: g.poisson(13, N),
        "Normal": lambda: g.standard_normal(N),
        "Uniform": lambda: uniform(N),
        "Exponential": lambda: g.standard_exponential(N),
        "Gamma(2.5)": lambda: g.standard_gamma(2.5, N),
        "Gamma(0.5)": lambda: g.standard_gamma(0.5, N),
        "Beta(2, 5)": lambda: g.beta(2, 5, N),
        "LogNormal": lambda: g.lognormal(0, 1, N),
        "StudentT(5)": lambda: g.standard_t(5, N),
        "Triangular": lambda: g.triangular(0, 1, 3, N),
        "NegativeBinomial(5, 0.3)": lambda: g.negative_binomial(5, 0.3, N),
        "Hypergeometric": lambda: g.hypergeometric(300, 700, 100, N),
        "MultivariateNormal of 4": lambda: g.multivariate_normal([0] * 4, np.eye(4) + 1, N // 4),
    }


def numpy_jobs():
    g = np.random.default_rng(1)
    return numpy_like(g, g.random, g.integers) | {
        "Binomial, new n and p": lambda: g.binomial(COUNTS, CHANCES)
    }


def scipy_jobs():
    laws = {
        "Bernoulli(0.3)": stats.bernoulli(0.3),
        "Binomial(1000, 0.4)": stats.binom(1000, 0.4),
        "Poisson(13)": stats.poisson(13),
        "Normal": stats.norm(),
        "Gamma(2.5)": stats.gamma(2.5),
    }
    return {name: lambda law=law: law.rvs(N, random_state=_source) for name, law in laws.items()}


def mkl_jobs():
    import mkl_random

    g = mkl_random.MKLRandomState(1, brng="SFMT19937")
    return numpy_like(g, g.random_sample, g.randint)


def tensorflow_jobs():
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf

    r, seed, real = tf.random, [1, 2], tf.float64
    counts, chances = tf.constant(COUNTS, real), tf.constant(CHANCES, real)

    def binomial(n, p):
        return lambda: r.stateless_binomial([N], seed, tf.cast(n, real), tf.cast(p, real), tf.int64)

    return {
        "Choice of 6": lambda: r.stateless_uniform([N], seed, 1, 7, tf.int64),
        "Categorical of 6": lambda: r.stateless_categorical(np.log([SIX]), N, seed),
        "Categorical of 1,000": lambda: r.stateless_categorical(np.log([THOUSAND]), N, seed),
        "Binomial(20, 0.3)": binomial(20, 0.3),
        "Binomial(1000, 0.4)": binomial(1000, 0.4),
        "Binomial(1e9, 0.4)": binomial(10**9, 0.4),
        "Binomial, new n and p": binomial(counts, chances),
        "Poisson(13)": lambda: r.stateless_poisson([N], seed, 13.0, tf.int64),
        "Normal": lambda: r.stateless_normal([N], seed, dtype=real),
        "Uniform": lambda: r.stateless_uniform([N], seed, dtype=real),
        "Gamma(2.5)": lambda: r.stateless_gamma([N], seed, 2.5, dtype=real),
    }


def torch_jobs():
    import torch

    def new():
        return torch.empty(N, dtype=torch.float64)

    counts, chances = torch.tensor(COUNTS * 1.0), torch.tensor(CHANCES)
    return {
        "Bernoulli(0.3)": lambda: torch.empty(N, dtype=torch.int64).bernoulli_(0.3),
        "Choice of 6": lambda: torch.randint(1, 7, (N,)),
        "Categorical of 6": lambda: torch.multinomial(torch.tensor(SIX), N, True),
        "Categorical of 1,000": lambda: torch.multinomial(torch.tensor(THOUSAND), N, True),
        "Geometric(0.2)": lambda: new().geometric_(0.2),
        "Binomial, new n and p": lambda: torch.binomial(counts, chances),
        "Normal": lambda: new().normal_(),
        "Uniform": lambda: new().uniform_(),
        "Exponential": lambda: new().exponential_(),
    }


def main():
    makers = {
        "NumPy": ("numpy", numpy_jobs),
        "SciPy": ("scipy", scipy_jobs),
        "MKL": ("mkl_random", mkl_jobs),
        "TensorFlow": ("tensorflow", tensorflow_jobs),
        "PyTorch": ("torch", torch_jobs),
    }
    peers = {name: make() for name, (module, make) in makers.items() if find_spec(module)}
    rng = al.Random(1)
    header(
        "ns per draw",
        "Ours, 1 thread",
        "Ours",
        *peers,
        "1 thread, times NumPy (target)",
        "Times the fastest (target)",
    )
    for title, (variable, alone, together) in JOBS.items():

        def ours(variable=variable):
            al.take(rng, variable, N // (4 if isinstance(variable, al.MultivariateNormal) else 1))

        rivals = {name: jobs[title] for name, jobs in peers.items() if title in jobs}
        times = best({"one": al.using(threads=1)(ours), "all": ours, **rivals}, least=7)
        cells = [
            f"{times[name] / N * 1e9:.3g}" if name in times else ""
            for name in ("one", "all", *peers)
        ]
        fastest = min(times[name] for name in rivals)
        row(
            title,
            *cells,
            verdict(times["NumPy"] / times["one"], alone),
            verdict(fastest / times["all"], together),
        )


if __name__ == "__main__":
    main()
