"""Jobs that are far from large draws of one law, and jobs whose time must grow in step."""

import math
import random
import sys
import tracemalloc
from functools import partial

import numpy as np
from common import best, header, row, span, versus, versus_header
from scipy import stats

import alea_py as al

rng, g = al.Random(1), np.random.default_rng(1)
N = 10**6


def powers():
    z, u = al.Normal(0, 1), al.Uniform(0, 1)

    def by_products():
        x, y = g.standard_normal(N), g.random(N)
        y *= y
        return (x * x * x + y * y).mean()

    model = z**3 + u**4
    versus(
        "`Z**3 + U**4`", lambda: model.mean(rng, samples=N, method="mc"), {"NumPy": by_products}, 5
    )


def queue():
    def step(wait):
        return np.maximum(wait + al.Exponential(rate=1.25) - al.Exponential(rate=1), 0)

    def in_python():
        waits, wait = [0.0], 0.0
        for _ in range(N):
            wait = max(wait + random.expovariate(1.25) - random.expovariate(1), 0.0)
            waits.append(wait)
        return waits

    def ours():
        return al.take(rng, al.loop(0, step, steps=N).path, 1)

    versus("One run of a queue, a million passes", ours, {"Python": in_python}, 1)


def other_long_runs(passes=10**5):
    drift = np.arange(3.0)

    def anew(state, step):  # the same variable would be served from draws made in advance
        return al.take(rng, al.loop(state, step, steps=passes), 1)

    def in_python(state, step):
        for _ in range(passes):
            state = step(state)
        return state

    for name, start, ours, theirs in (
        (
            "`Uniform(s - 1, s + 1)`",
            0.0,
            lambda s: al.Uniform(s - 1, s + 1),
            lambda s: random.uniform(s - 1, s + 1),
        ),
        (
            "a vector of 3",
            np.zeros(3),
            lambda v: 0.9 * v + al.Normal(drift, 1),
            lambda v: 0.9 * v + drift + g.standard_normal(3),
        ),
    ):
        run = partial(anew, start, ours)
        peers = {"Python": partial(in_python, start, theirs)}
        versus(f"One run of {name}, {passes:,} passes", run, peers, 1)


class Laplace(al.RandomVar):
    def sample(self, rng):
        return math.log(rng.random() / rng.random())


def other_laws():
    for name, theirs, draw in (
        ("gamma", stats.gamma(2.5, scale=2), lambda: g.gamma(2.5, 2, N)),
        ("beta", stats.beta(2, 5, loc=1), lambda: 1 + g.beta(2, 5, N)),
        ("poisson", stats.poisson(1e5), lambda: g.poisson(1e5, N)),
    ):
        law = al.from_scipy(theirs)
        peers = {"NumPy": draw, "SciPy": lambda theirs=theirs: theirs.rvs(N, g)}
        versus(f"`from_scipy` of {name}", lambda law=law: al.take(rng, law, N), peers, 1)
    own = Laplace()
    peers = {"NumPy": lambda: math.log(g.random() / g.random())}
    versus("`sample()` of a user's law", lambda: own.sample(rng), peers, 0.3)


def small_calls():
    def by_hand(mu=2.0):
        return np.exp(g.normal(mu, 3, 100) / 4) * g.random(100)

    def built(mu=2.0):
        return np.exp(al.Normal(mu, 3) / 4) * al.Uniform(0, 1)

    versus(
        "A model with new constants, 100 draws",
        lambda: al.take(rng, built(random.random()), 100),
        {"NumPy": lambda: by_hand(random.random())},
        0.15,
    )
    model, few = built(), {"samples": 100, "method": "mc"}
    for name, ours, theirs in (
        ("mean", lambda: model.mean(rng, **few), lambda: ((x := by_hand()).mean(), x.std())),
        ("cdf", lambda: model.cdf(1.0, rng, **few), lambda: (by_hand() <= 1).mean()),
        ("quantile", lambda: model.quantile(0.9, rng, **few), lambda: np.quantile(by_hand(), 0.9)),
    ):
        versus(f"`{name}` of 100 draws", ours, {"NumPy": theirs}, 0.3)


def mixture(size):
    return al.Choice([al.Normal(k, 1) for k in range(size)]).mean(1, samples=10**5, method="mc")


def mixture_draws(size):
    return al.take(1, al.Choice([al.Normal(k, 1) for k in range(size)]), 10**5)


def mixture_exactly(size):
    return al.Choice([al.Poisson(1 + k / size) for k in range(size)]).pmf(3)


def walk(place, left):
    if not left:
        return al.Constant(place)
    return al.Choice([-1, 1]).bind(lambda step: walk((place + step) % 5, left - 1))


def chain(steps):
    state = al.Bernoulli(0.5)
    for step in range(steps):
        state = al.Bernoulli(al.where(state, 0.7, 0.3))
        state = state.observe(al.Bernoulli(al.where(state, 0.9, 0.2)), step % 3 % 2)
    return al.prob(state)


def tagged(size):
    def found(population):
        return (al.deal(range(population), 19) < 23).sum()

    population = al.Choice(range(50, 50 + size))
    return population.condition(population.bind(found) == 4).mean()


GROWING = {
    "A mixture's components: `take`": (mixture_draws, 160),
    "The same: a sampled mean": (mixture, 160),
    "The same: an exact chance": (mixture_exactly, 160),
    "A `bind` that calls itself: its table": (lambda depth: walk(0, depth).table(), 6),
    "The same: `take`": (lambda depth: al.take(1, walk(0, depth), 10**4), 6),
    "A hidden Markov chain": (chain, 1000),
    "A `bind` to a count in a `deal` of 19": (tagged, 45),
}


def growth(names):
    header("Job", "Size", "Time and peak memory", "10 times the size", "Method")
    for title, (job, size) in GROWING.items():
        if names and not any(part in title for part in names):
            continue
        cells = []
        for own in (size, 10 * size):
            seconds = best({"ours": lambda job=job, own=own: job(own)}, 0.2, 1)["ours"]
            tracemalloc.start()
            found = job(own)
            cells.append(f"{span(seconds)}, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        row(title, f"{size:,}", *cells, getattr(found, "method", ""))


if __name__ == "__main__":
    if sys.argv[1:2] != ["growth"]:
        versus_header()
        for job in (powers, queue, other_long_runs, other_laws, small_calls):
            job()
    if sys.argv[1:2] != ["ratios"]:
        growth(sys.argv[2:])
