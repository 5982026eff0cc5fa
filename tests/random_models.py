"""Random discrete models, each with its law from a naive enumerator in fractions."""

import itertools
import math
import operator
from collections import Counter
from fractions import Fraction

from hypothesis import strategies as st

from alea_py import *

FACES = st.dictionaries(st.integers(-2, 4), st.integers(1, 3), min_size=1, max_size=3)
OPERATIONS = [operator.add, operator.sub, operator.mul, operator.lt, operator.eq]
# Each is the same code on our vectors and, through Plain, on lists.
VIEWS = [
    lambda v: v.sum(),
    lambda v: v.max(),
    lambda v: v.min() * 2,
    lambda v: v[0],
    lambda v: v.prod(),
    lambda v: v.count(1),
    lambda v: v.sort()[1:].sum(),
    lambda v: v.sort()[-1],
    lambda v: v.sort()[:2].max(),
    lambda v: v.max() - v.min(),
    lambda v: v.cumsum().max(),
    lambda v: (v * 2).sort()[::-1][0],
    lambda v: (v * -1).sort()[:1].sum(),
    lambda v: v.sum() - v[-1],
    lambda v: (v > 0).all(),
    lambda v: v.sort()[::2].sum(),
    lambda v: (v.sort() * -1)[0],
    lambda v: v.sort()[::-1].sort()[0],
    lambda v: v.count(1) + v.count(2) * 5,
]


class Plain(list):
    def __getitem__(self, key):
        return Plain(item) if isinstance(item := list.__getitem__(self, key), list) else item

    def __mul__(self, k):
        return Plain(x * k for x in self)

    def __gt__(self, k):
        return Plain(x > k for x in self)

    def sort(self):
        return Plain(sorted(self))

    def cumsum(self):
        return Plain(itertools.accumulate(self))

    def __getattr__(self, name):
        return lambda: {"sum": sum, "max": max, "min": min, "prod": math.prod, "all": all}[name](
            self
        )


def certain(value):
    return [(value, Fraction(1))]


def weighted(faces):
    return [(value, Fraction(weight, sum(faces.values()))) for value, weight in faces.items()]


def sequences(faces, n):
    return independent(weighted(faces), n)


def chance_of(variable):
    return where(variable > 0, 0.9, 0.25)


def binomial(n, value):
    """Of n trials, with the chance that `chance_of` gives for this value."""
    p = Fraction(9, 10) if value > 0 else Fraction(1, 4)
    return [(k, math.comb(n, k) * p**k * (1 - p) ** (n - k)) for k in range(n + 1)]


def mixed(*parts):
    return [(value, p / len(parts)) for part in parts for value, p in part]


def within(outcomes, low, high):
    kept = [(value, p) for value, p in outcomes if low <= value <= high]
    return [(value, p / sum(p for _, p in kept)) for value, p in kept]


def independent(outcomes, n):
    rolls = itertools.product(outcomes, repeat=n)
    return [(Plain(v for v, _ in roll), math.prod(p for _, p in roll)) for roll in rolls]


def noisy(faces):
    """(a variable that rests on x and on draws of its own, its outcomes given the value of x)."""
    return [
        (lambda x: Binomial(2, chance_of(x)), lambda v: binomial(2, v)),
        (lambda x: Categorical(faces) + x, lambda v: [(f + v, p) for f, p in weighted(faces)]),
        (
            lambda x: Choice([Bernoulli(chance_of(x)), Categorical(faces), 2]),
            lambda v: mixed(binomial(1, v), weighted(faces), certain(2)),
        ),
        (
            lambda x: Binomial(3, chance_of(x)).truncate(1, 2),
            lambda v: within(binomial(3, v), 1, 2),
        ),
        (
            lambda x: Choice([Binomial(2, chance_of(x)), Categorical(faces)]).truncate(0.5, 3),
            lambda v: within(mixed(binomial(2, v), weighted(faces)), 1, 3),
        ),
        (
            lambda x: Bernoulli(chance_of(Bernoulli(chance_of(x)))),
            lambda v: [(k, p * q) for b, p in binomial(1, v) for k, q in binomial(1, b)],
        ),
        (
            lambda x: (Choice([0.1, 0.2]) + x * 0.1) // 0.3,
            lambda v: mixed(certain((1 + v) // 3), certain((2 + v) // 3)),
        ),
    ]


@st.composite
def steps(draw, count):
    """(a new variable from the earlier ones, its outcomes given a world of their values)."""
    faces, view, op, n = (
        draw(FACES),
        draw(st.sampled_from(VIEWS)),
        draw(st.sampled_from(OPERATIONS)),
        draw(st.integers(1, 3)),
    )
    deck = [value for value, weight in faces.items() for _ in range(weight)][:4]
    hands = list(itertools.permutations(deck, min(n, len(deck))))
    fresh = [
        (lambda _: Categorical(faces), lambda _: weighted(faces)),
        (
            lambda _: view(repeat(n, Categorical(faces))),
            lambda _: [(view(v), p) for v, p in sequences(faces, n)],
        ),
        (
            lambda _: view(deal(Counter(deck), len(hands[0]))),
            lambda _: [(view(Plain(h)), Fraction(1, len(hands))) for h in hands],
        ),
    ]
    if not count:
        return draw(st.sampled_from(fresh))
    i, j, k = (draw(st.integers(0, count - 1)) for _ in range(3))

    make, law = draw(st.sampled_from(noisy(faces)))

    def cloned(xs):
        y = make(xs[j])
        return y - y.clone(given=xs[j])

    def looped(world):
        return [(world[i] + v[0] * world[j] + v[1] * world[j], p) for v, p in sequences(faces, 2)]

    def captured(xs):
        shared = xs[j]
        return xs[i].bind(lambda v: shared if v > 0 else Categorical(faces))

    return draw(
        st.sampled_from(
            [
                *fresh,
                (lambda xs: make(xs[j]), lambda w: law(w[j])),
                (cloned, lambda w: [(v[0] - v[1], p) for v, p in independent(law(w[j]), 2)]),
                (
                    lambda xs: view(repeat(n, make(xs[j]), given=xs[j])),
                    lambda w: [(view(v), p) for v, p in independent(law(w[j]), n)],
                ),
                (lambda xs: op(xs[i], xs[j]), lambda w: certain(op(w[i], w[j]))),
                (
                    lambda xs: where(xs[i] > 0, xs[j], xs[k]),
                    lambda w: certain(w[j] if w[i] > 0 else w[k]),
                ),
                (
                    lambda xs: xs[i].map(lambda v: max(v, 1) % 3),
                    lambda w: certain(max(w[i], 1) % 3),
                ),
                (
                    lambda xs: Bernoulli(where(xs[i] > 0, 0.9, 0.25)),
                    lambda w: weighted({1: 9, 0: 1} if w[i] > 0 else {1: 1, 0: 3}),
                ),
                (captured, lambda w: certain(w[j]) if w[i] > 0 else weighted(faces)),
                (lambda xs: loop(xs[i], lambda s: s + Categorical(faces) * xs[j], steps=2), looped),
                (
                    lambda xs: view(repeat(xs[i] % 2 + 1, lambda: Categorical(faces) + xs[j])),
                    lambda w: [
                        (view(Plain(x + w[j] for x in v)), p)
                        for v, p in sequences(faces, w[i] % 2 + 1)
                    ],
                ),
            ]
        )
    )


def enumerate_worlds(recipe):
    worlds = {(): Fraction(1)}
    for _, outcomes in recipe:
        worlds, before = Counter(), worlds
        for world, p in before.items():
            for value, q in outcomes(world):
                worlds[*world, value] += p * q
    return worlds


@st.composite
def observations(draw):
    make, law = draw(st.sampled_from(noisy(draw(FACES))))
    return make, law, draw(st.lists(st.integers(0, 2), min_size=1, max_size=3))


@st.composite
def models(draw, observing=False):
    """(a variable, the same with conditions that force rejection, its law, the evidence's chance).

    The law is empty if the evidence is impossible.
    """
    recipe = [draw(steps(count)) for count in range(draw(st.integers(1, 5)))]
    xs = []
    for make, _ in recipe:
        xs.append(make(xs))
    tests = draw(st.lists(st.tuples(st.integers(0, len(xs) - 1), st.integers(-1, 3)), max_size=2))
    target = rejected = xs[-1] + xs[len(xs) // 2]
    for place, bound in tests:
        target = target.condition(xs[place] >= bound)
        # A continuous term keeps the sampler off the exact table, so that it is a second opinion.
        rejected = rejected.condition(xs[place] + Uniform(0, 1) >= bound)
    seen = draw(st.lists(observations(), max_size=1)) if observing else []
    for make, _, data in seen:
        target = target.observe(make(xs[0]), data, given=xs)
        rejected = rejected.observe(make(xs[0]), data, given=xs)
    masses = Counter()
    for world, p in enumerate_worlds(recipe).items():
        for _, law, data in seen:
            p *= math.prod(sum(q for value, q in law(world[0]) if value == y) for y in data)
        if p and all(world[place] >= bound for place, bound in tests):
            masses[world[-1] + world[len(xs) // 2]] += p
    total = sum(masses.values())
    return target, rejected, {value: p / total for value, p in masses.items()}, total
