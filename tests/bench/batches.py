"""Batches, the newer families, sweeps, vectorised functions and paths, beside installed peers.

Name some families, or `models`, to run only those.
"""

import os
import sys
import tracemalloc
from functools import partial
from importlib.util import find_spec

import numpy as np
from common import best, header, row, verdict, versus, versus_header
from scipy import special

import alea_py as al

N = 4_000_000
SIZES = (3, 1000, 10**6)
MKL_ON_ARRAYS = ("Normal", "Poisson", "Weibull", "Pareto", "Gumbel", "Cauchy", "HalfNormal")
_source = np.random.default_rng(0)


def between(low, high):
    return lambda size: _source.uniform(low, high, size)


def shares(size):
    weights = _source.uniform(1, 5, size)
    return weights / weights.sum()


def pert(g, low, mode, high, shape):
    a = 1 + 4 * (mode - low) / (high - low)
    return low + (high - low) * g.beta(a, 6 - a, shape)


# Ours, the makers of its parameters, and the ways to draw it from a generator like NumPy's.
# Where a standard draw can be moved and stretched, that is often the peer's quickest way.
FAMILIES = {
    "Binomial": (
        al.Binomial,
        [lambda size: _source.integers(1, 2001, size), between(0, 1)],
        [lambda g, n, p, s: g.binomial(n, p, s)],
    ),
    "Normal": (
        al.Normal,
        [between(-5, 5), between(1, 2)],
        [lambda g, m, d, s: g.normal(m, d, s), lambda g, m, d, s: m + d * g.standard_normal(s)],
    ),
    "Poisson": (al.Poisson, [between(0, 50)], [lambda g, rate, s: g.poisson(rate, s)]),
    "Gamma": (
        lambda shape, scale: al.Gamma(shape, scale=scale),
        [between(0.5, 10), between(1, 2)],
        [lambda g, shape, scale, s: g.gamma(shape, scale, s)],
    ),
    "Weibull": (
        lambda shape, scale: al.Weibull(shape, scale=scale),
        [between(0.5, 5), between(1, 2)],
        [
            lambda g, shape, scale, s: scale * g.weibull(shape, s),
            lambda g, shape, scale, s: scale * g.standard_exponential(s) ** (1 / shape),
        ],
    ),
    "Pareto": (
        lambda shape, scale: al.Pareto(shape, scale=scale),
        [between(1, 5), between(1, 2)],
        [
            lambda g, shape, scale, s: scale * (1 + g.pareto(shape, s)),
            lambda g, shape, scale, s: scale * np.exp(g.standard_exponential(s) / shape),
        ],
    ),
    "Gumbel": (
        al.Gumbel,
        [between(-5, 5), between(1, 2)],
        [lambda g, m, d, s: g.gumbel(m, d, s), lambda g, m, d, s: m + d * g.gumbel(0, 1, s)],
    ),
    "Cauchy": (
        al.Cauchy,
        [between(-5, 5), between(1, 2)],
        [lambda g, m, d, s: m + d * g.standard_cauchy(s)],
    ),
    "HalfNormal": (
        al.HalfNormal,
        [between(1, 2)],
        [lambda g, sigma, s: sigma * np.abs(g.standard_normal(s))],
    ),
    "ChiSquared": (al.ChiSquared, [between(2, 20)], [lambda g, df, s: g.chisquare(df, s)]),
    "PERT": (al.PERT, [between(0, 1), between(1, 2), between(2, 9)], [pert]),
    "StudentT": (
        al.StudentT,
        [between(3, 20), between(-5, 5), between(1, 2)],
        [lambda g, df, m, d, s: m + d * g.standard_t(df, s)],
    ),
    "Dirichlet": (al.Dirichlet, [between(1, 5)], [lambda g, alpha, s: g.dirichlet(alpha, s[0])]),
    "Multinomial": (
        al.Multinomial,
        [lambda size: 20 * size, shares],
        [lambda g, n, p, s: g.multinomial(n, p, s[0])],
    ),
}


def generators():
    found = {"NumPy": np.random.default_rng(1)}
    if find_spec("mkl_random"):
        import mkl_random

        found["MKL"] = mkl_random.MKLRandomState(1, brng="SFMT19937")
    return found


def tensorflow_job(name, parameters, shape):
    if not find_spec("tensorflow"):
        return None
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf

    r, seed, real = tf.random, [1, 2], tf.float64
    a, b = (tf.constant(p, real) for p in (parameters[0], parameters[-1]))
    return {
        "Binomial": lambda: r.stateless_binomial(shape, seed, a, b, tf.int64),
        "Normal": lambda: r.stateless_normal(shape, seed, a, b, real),
        "Poisson": lambda: r.stateless_poisson(shape, seed, a, tf.int64),
        "Gamma": lambda: r.stateless_gamma(shape, seed, a, 1 / b, real),
    }.get(name)


def at_once(draw, parameters, shape):
    return draw(*parameters, shape)


def member_by_member(draw, parameters, shape):
    out = None
    for place, own in enumerate(zip(*parameters, strict=True)):
        drawn = draw(*own, shape[0])
        out = np.empty(shape[::-1], drawn.dtype) if out is None else out
        out[place] = drawn
    return out.T


def row_by_row(draw, parameters, shape):
    return [draw(*parameters, shape[1]) for _ in range(shape[0])]


def plans(name, peer, size):
    """MKL cannot broadcast its parameters, and is far quicker with single numbers."""
    if not size or name == "Multinomial":
        return [at_once]
    if name == "Dirichlet":
        return [at_once] if peer == "NumPy" else []
    if size > 1000:  # with an array of shapes, MKL takes over 100 ns a value, or crashes
        return [] if peer == "MKL" and name not in MKL_ON_ARRAYS else [row_by_row]
    return [member_by_member] if peer == "MKL" else [at_once, member_by_member]


def compare(name, size, peers):
    """Our time for a value, the fastest peer's, and their ratio. A size of None is no batch."""
    make, makers, ways = FAMILIES[name]
    parameters = [maker(size) for maker in makers]
    shape = (N // size, size) if size else (N,)
    variable, rng = make(*parameters), al.Random(1)
    jobs = {"ours": lambda: al.take(rng, variable, shape[0])}
    for peer, g in peers.items():
        for number, way in enumerate(ways[-1:] if peer == "MKL" and size == SIZES[-1] else ways):
            for plan in plans(name, peer, size):
                jobs[peer, number, plan] = partial(plan, partial(way, g), parameters, shape)
    if job := tensorflow_job(name, parameters, shape):
        jobs["TensorFlow",] = job
    times = best(jobs, least=5)
    ours, (peer, *_) = times.pop("ours"), min(times, key=times.get)
    target = 5 if (name, size) == ("Binomial", 1000) else 2
    fastest = min(times.values())
    each = f"{ours / N * 1e9:.2g}, {peer} {fastest / N * 1e9:.2g}"
    return f"{each}: {verdict(fastest / ours, target)}"


def batches(names=FAMILIES):
    peers = generators()
    header("ns per value, and ratio (target)", "No batch", "3", "1,000", "1,000,000")
    for number, name in enumerate(FAMILIES):
        if name in names:
            is_new_scalar = number > 3 and name not in ("Dirichlet", "Multinomial")
            alone = compare(name, None, peers) if is_new_scalar else ""
            row(name, alone, *(compare(name, size, peers) for size in SIZES))


def models():
    rng, g, n = al.Random(1), np.random.default_rng(1), 100_000
    orders = np.linspace(50, 150, 200)
    versus_header()

    def sweep():
        return 5 * np.minimum(al.Gamma(25, scale=4), orders) - 3 * orders

    def numpy_sweep():
        return 5 * np.minimum(g.gamma(25, 4, (n, 1)), orders) - 3 * orders

    versus(
        "A 200-value sweep: `mean`",
        lambda: sweep().mean(rng),
        {"NumPy": lambda: numpy_sweep().mean(0)},
        2,
    )
    versus("The same: `take`", lambda: al.take(rng, sweep(), n), {"NumPy": numpy_sweep}, 2)

    def call_price(spot, volatility):
        d = np.log(spot / 100) / volatility + volatility / 2
        return spot * special.ndtr(d) - 100 * special.ndtr(d - volatility)

    price = al.lift(call_price, vectorized=True)(al.Normal(100, 5), al.Uniform(0.1, 0.3))
    for size in (10**4, 10**5, 4 * 10**6):
        versus(
            f"A vectorised function: `mean` of {size:,}",
            lambda size=size: price.mean(rng, samples=size),
            {
                "NumPy": lambda size=size: call_price(
                    g.normal(100, 5, size), g.uniform(0.1, 0.3, size)
                ).mean()
            },
            1,
        )

    levels = [0.05, 0.5, 0.95]

    def fan(samples=n):
        wealth = al.loop(1000, lambda w: w * al.Normal(1.004, 0.03) - 4, steps=360)
        return wealth.path.quantile(levels, rng, samples=samples)

    def numpy_fan():
        path = np.full((361, n), 1000.0)
        for step in range(360):
            path[step + 1] = path[step] * g.normal(1.004, 0.03, n) - 4
        return np.quantile(path, levels, axis=1)

    def summed():
        return al.repeat(360, al.Normal(1.004, 0.03)).cumprod().quantile(levels, rng)

    def numpy_summed():
        return np.quantile(g.normal(1.004, 0.03, (360, n)).cumprod(0), levels, axis=1)

    versus("Quantiles along a 360-step `loop`", fan, {"NumPy": numpy_fan}, 2)
    versus("The same along a `cumprod`", summed, {"NumPy": numpy_summed}, 2)
    for samples in (10**5, 10**6, 4 * 10**6):
        tracemalloc.start()
        fan(samples)
        print(f"{samples:,} paths peak at {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    wanted = sys.argv[1:] or [*FAMILIES, "models"]
    if set(wanted) & set(FAMILIES):
        batches(wanted)
    if "models" in wanted:
        models()
