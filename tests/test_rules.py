"""The rules of identity, reproducibility, values and evidence.

Checks on draws allow 5 standard errors: a false alarm once in a million.
"""

import math
import operator
import pickle
import random
from dataclasses import dataclass
from fractions import Fraction

import attrs
import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats
from checks import die, near
from hypothesis import given
from hypothesis import strategies as st

from alea_py import *


def both_ways(variable, truth):
    assert variable.mean(method="exact") == pytest.approx(truth, rel=1e-12)
    assert near(variable.mean(1, method="mc"), truth)


SHARED = Normal(0, 1)
MODELS = {
    "bernoulli": Bernoulli(0.3),
    "table": Binomial(20, 0.3),
    "btrs": Binomial(1000, 0.4),
    "per draw": Binomial(Choice(range(100)), Uniform(0, 1)),
    "strings": Categorical({"a": 1, "b": 2}),
    "ufuncs": np.exp(np.sin(SHARED) ** 3) / Gamma(0.5, rate=1) + Beta(0.5, 2),
    "rejection": (SHARED + Uniform(0, 1)).condition(lambda x: x > 2),
    "truncated": SHARED.condition(SHARED > 6),
    "exact condition": repeat(5, die()).sum().condition(lambda s: s > 25),
    "weighted": SHARED.observe(Normal(SHARED, 1), 0.5),
    "fixed sum": repeat(40, Normal(0, 1)).sum(),
    "random sum": repeat(Poisson(4), lambda: Normal(SHARED, 1)).sum(),
    "shared vector": (lambda v: v.sum() + v.sort().cumsum()[-1])(repeat(Poisson(9) + 1, SHARED)),
    "vector": repeat(9, SHARED).cumsum(),
    "ragged": repeat(Poisson(2), die()),
    "deal": deal(range(52), 5),
    "multivariate": MultivariateNormal([0, 1], [[2, 1], [1, 3]]),
    "loop": loop(0.0, lambda s: s + Uniform(0, 1) + 0 * SHARED, until=lambda s: s > 3),
    "nested": repeat(
        3, loop(0, lambda s: s + SHARED.clone().condition(lambda z: z > 0), until=lambda s: s > 1)
    ).max(),
    "bind": die().bind(lambda k: SHARED * k if k > 3 else Uniform(0, k)),
    "closure": Closure(lambda rng: [rng.random() for _ in range(1 + int(9 * rng.random()))][-1]),
    "map": SHARED.map(lambda z: math.atan(z) if z > 0 else 0),
}


def as_values(draws):
    return [tuple(row) if isinstance(row, list) else row for row in draws.tolist()]


@pytest.mark.parametrize("name", MODELS)
def test_draws_do_not_depend_on_how_they_are_asked_for(name):
    x = MODELS[name]
    whole = as_values(take(Random(4), x, 150_000))
    with using(threads=1):
        assert as_values(take(Random(4), x, 150_000)) == whole
    rng = Random(4)
    assert [x.sample(rng) for _ in range(200)] == whole[:200]
    Normal(0, 1) + 1  # a variable built elsewhere
    assert as_values(take(rng, x.clone(), 70_001)) == whole[200:70_201]


@given(
    st.sampled_from(sorted(set(MODELS) - {"weighted"})),
    st.integers(0, 2**70),
    st.lists(st.integers(0, 70) | st.integers(2000, 5000), max_size=4),
)
def test_successive_takes_are_one_take(name, seed, sizes):
    rng, x = Random(seed), MODELS[name]
    parts = [value for size in sizes for value in as_values(take(rng, x, size))]
    assert parts == as_values(take(Random(seed), x, sum(sizes)))


def test_estimates_do_not_depend_on_threads():
    answers = set()
    for threads in (1, 2, 5):
        with using(threads=threads):
            summary = (
                MODELS["ufuncs"]
                .condition(SHARED > 0)
                .map(lambda x: 1 / (1 + x))
                .summary(1, samples=3_000_001)
            )
        answers.add(tuple((float(x), x.stderr) for (x,) in summary.values()))
    assert len(answers) == 1


def test_reused_memory_never_touches_a_result():
    x = Normal(0, 1) * 2
    view = take(1, x, 50_000)[10:]
    kept = view.copy()
    for seed in range(2, 6):
        take(seed, x, 50_000)
    assert (view == kept).all()


def test_only_sampling_moves_the_rng():
    rng = Random(1)
    die().mean(rng)
    assert rng.random() == Random(1).random()
    assert die().mean(rng, method="mc") != die().mean(rng, method="mc")


def test_one_object_is_one_draw():
    x = die()
    assert not take(1, x - x, 100).any()
    assert (x - x.clone()).variance() == (x - die()).variance() == pytest.approx(35 / 6)
    both_ways(repeat(3, lambda: x, given=x).sum() ** 2, 9 * 91 / 6)
    both_ways(repeat(3, x).sum() ** 2, 3 * 35 / 12 + 10.5**2)
    both_ways(loop(0, lambda s: s + x, steps=3, given=x) - 3 * x + 1, 1)
    both_ways(Bernoulli(0.5).bind(lambda b: x if b else 7 - x) * x, 3.5 * 3.5)
    options = {"a": x, "b": Choice([0, 1])}
    both_ways(Choice("ab").bind(options.get) * x, (91 / 6 + 1.75) / 2)
    both_ways(Choice([x, 0]) - x / 2 + 1, 1)


def test_functions_see_loop_variables_as_they_were():
    traced = called = Constant(0)
    for step in range(4):
        traced = traced.map(lambda t: max(t, t + step))  # noqa: B023
        called = called.map(lambda t: sum([t, step]))  # noqa: B023
    assert traced.sample() == called.sample() == 6


def test_a_recursive_bind():
    def waiting():
        return Bernoulli(0.5).bind(lambda hit: 1 if hit else 1 + waiting())

    assert near(waiting().mean(1), 2)


NUMBERS = (
    st.integers(-9, 9)
    | st.integers(-(2**65), 2**65)
    | st.sampled_from([2**63 - 1, -(2**63), 2**53 + 1, 2**31])
)
COLUMNS = st.one_of(
    st.lists(kind, min_size=1, max_size=4)
    for kind in (NUMBERS, st.floats(-1e18, 1e18), st.booleans())
)
BINARY = [
    getattr(operator, name)
    for name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "lt", "le", "eq", "ne"]
]


@given(COLUMNS, COLUMNS, st.sampled_from(BINARY), st.booleans())
def test_operators_are_pythons(left, right, op, constant):
    x, y = Choice(left), right[0] if constant else Choice(right)
    a, b = (column.tolist() for column in take(1, joint(x, y), 30))
    try:
        expected = list(map(op, a, b))
    except ZeroDivisionError:
        with pytest.raises(ZeroDivisionError):
            take(1, op(x, y), 30)
    else:
        assert take(1, op(x, y), 30).tolist() == expected


@given(
    COLUMNS,
    st.sampled_from(
        [
            abs,
            operator.neg,
            round,
            lambda x: x * x + 1,
            lambda x: (x > 1) | (x < 0),
            lambda x: round(x, 1),
        ]
    ),
)
def test_map_and_operator_forms_agree_with_python(values, f):
    x = Choice(values)
    expected = [f(value) for value in take(2, x, 30).tolist()]
    assert take(2, x.map(f), 30).tolist() == take(2, f(x), 30).tolist() == expected


BRANCHING = [
    lambda x: x if x > 0 else -2 * x,
    lambda x: 0 < x < 5,
    lambda x: x < -3 or x > 3 or x == 0,
    lambda x: not x > 2,
    lambda x: max(min(x, 4), -1),
    lambda x: x != 0 and 9 // x > 1,
    lambda x: 1 if x > 1 else 2 if x > 0 else 3,
    lambda x: x > 1 and x + 1,
    lambda x: x and 5,
    lambda x: 7 if x > 1 else x > 0,
    lambda x: x > 3 if x > 1 else x < -1,
    lambda x: False if x > 1 else 5,
]


@given(COLUMNS, st.sampled_from(BRANCHING))
def test_functions_that_branch_agree_with_python(values, f):
    x = Choice(values)
    assert take(2, x.map(f), 30).tolist() == [f(value) for value in take(2, x, 30).tolist()]


def test_integers_never_wrap():
    assert (Choice([3]) ** 50).sample() == 3**50
    assert (2 ** Choice([-1])).sample() == 0.5
    assert repeat(30, Choice([2**62])).sum().sample() == 30 * 2**62
    assert repeat(30, Choice([7])).prod().sample() == 7**30
    assert repeat(4, Choice([2**62])).cumsum().sample()[-1] == 2**64
    assert (Choice([True]) + Choice([True])).sample() == 2
    assert Choice([6]).map(lambda x: x & 3).sample() == 2
    with pytest.raises(ValueError, match="bits"):
        (9 ** (9 ** Choice([9]))).sample()


def test_values_come_back_as_given():
    for values in (
        [2**60 + 1, 0.5],
        [(1, 2), (3, 4)],
        [1, "a"],
        [None, True],
        [[1], [2]],
        [True, 2],
    ):
        drawn = take(1, Choice(values), 60).tolist()
        assert {id(value) for value in drawn} == {id(value) for value in values}
    assert take(1, Choice([1, 2.5]), 5).dtype == np.float64
    assert type(Choice(np.arange(3)).sample()) is int
    assert Choice({"b", "a", "c"}).sample(Random(1)) == Choice("abc").sample(Random(1))
    assert take(1, Choice([0, 1]).map(lambda b: "x" if b else 0), 100_000).dtype == object


def test_a_late_change_of_type_loses_nothing():
    x = Choice(range(10**6))
    drawn = take(1, x.map(lambda k: k if k > 9 else str(k)), 400_000).tolist()
    assert drawn == [k if k > 9 else str(k) for k in take(1, x, 400_000).tolist()]


@pytest.mark.parametrize(
    "weights",
    [
        np.float32([1, 3]),
        [Fraction(1, 4), Fraction(3, 4)],
        pd.Series([2, 6]),
        (np.int8(1), 3.0),
        range(1, 4, 2),
        [1e-310, 3e-310],
    ],
)
def test_weights_as_people_have_them(weights):
    ours, clean = Categorical("ab", weights=weights), Categorical({"a": 1, "b": 3})
    assert ours.pmf("b") == pytest.approx(0.75)
    assert (take(1, ours, 99) == take(1, clean, 99)).all()


def test_other_inputs_as_people_have_them():
    assert Categorical(pd.Series(list("abbb")).value_counts()).pmf("b") == 0.75
    assert Categorical([("a", 1), ("b", 2), ("a", 1)]).table() == {"a": 0.5, "b": 0.5}
    assert Choice(pd.Series([1, 2, 6], index=[7, 8, 9])).mean() == 3
    assert Binomial(np.float32(10), Fraction(1, 3)).mean(method="rational").fraction == Fraction(
        10, 3
    )
    assert (
        die().cdf(pd.Series([1, 3])).tolist() == die().cdf(range(1, 4, 2)).tolist() == [1 / 6, 0.5]
    )
    assert Choice([Fraction(1, 3), 1]).cdf(Fraction(1, 3)) == 0.5
    assert die().pmf(Fraction(2)) == pytest.approx(1 / 6)
    assert Poisson(3).quantile([]).shape == (0,)
    assert from_scipy(scipy.stats.norm).variance() == 1
    assert len(take(np.int64(1), die(), 1e3)) == 1000
    assert (np.float64(2) * die() + np.int8(1)).mean() == 8
    both_ways(Categorical({0: die(), 1: 1}), sum(1 / (k + 1) for k in range(1, 7)) / 6)
    with pytest.raises(ValueError, match="NaN"):
        Choice(pd.Series([1.0, None]))


def test_map_is_called_once_for_each_of_few_values():
    calls = []
    named = die().map(lambda face: calls.append(face) or str(face))
    take(1, named, 300_000)
    named.table()
    assert sorted(calls) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + random.random(),
        lambda x: x + np.random.default_rng().normal(),
        lambda x: x + die().sample(),
    ],
)
def test_an_impure_map_is_refused(f):
    with pytest.raises(TypeError, match="Closure"):
        die().map(f).mean()


def test_lift_and_ufuncs():
    x = Normal(0, 1)
    draws = take(1, x, 50)
    assert (take(1, scipy.special.erf(x), 50) == scipy.special.erf(draws)).all()
    assert (take(1, np.clip(x, 0, 1), 50) == draws.clip(0, 1)).all()
    assert take(1, lift(round)(x, ndigits=2), 50).tolist() == [round(v, 2) for v in draws.tolist()]
    both_ways(lift(sorted)([die(), die()])[1], 161 / 36)
    both_ways(lift(lambda a, b, c: max(a, b) + sum(c))(die(), die(), [1, 2]), 161 / 36 + 3)


def test_undefined_values_raise_unless_they_are_guarded():
    z, k = Normal(0, 1), Choice([0, 1, 2])
    with pytest.raises(ValueError, match="sqrt gave NaN"):
        prob(np.sqrt(z) > 1)
    with pytest.raises(ValueError, match="ndtri gave NaN"):
        scipy.special.ndtri(z).mean()
    with pytest.raises(ZeroDivisionError):
        (1 / k).mean()
    both_ways(where(k != 0, 1 / k, 0), 0.5)
    both_ways((1 / k).condition(k != 0), 0.75)
    both_ways(k.map(math.log).condition(k > 0), math.log(2) / 2)
    both_ways((k != 0) & (1 / k < 1), 1 / 3)
    assert near(where(z > 0, np.sqrt(z) ** 4, 0).mean(1), 0.5)
    assert near(Normal(0, z).condition(z > 0).variance(1), 1)
    v = repeat(3, k)
    both_ways(where(v > 0, 1 / v, 0).sum(), 1.5)


def test_evidence_adds_up_and_stays():
    x, y = die(), die()
    high = x.condition(x + y >= 10)
    both_ways(high * 2 + 1, 2 * 16 / 3 + 1)
    both_ways(high.condition(y == 4), 6)
    both_ways(high + y.condition(x + y >= 10), 32 / 3)
    a, b = joint(x, y).condition(x > y)
    both_ways(a - b > 0, 1)
    both_ways(Binomial(high, 0.5), 8 / 3)
    both_ways(repeat(2, lambda: high, given=high).sum() - high, 16 / 3)
    both_ways(high.clone() + x, 16 / 3 + 3.5)
    both_ways(Bernoulli(0.5).bind(lambda c: high if c else 0), 8 / 3)
    both_ways(x.bind(lambda n: die().condition(lambda d: d <= n)), 2.25)


def test_a_predicate_written_twice_is_one_piece_of_evidence():
    x = die()

    def among(faces):
        return x.condition(lambda face: face in faces)

    both_ways(among((1, 2)) + among((1, 2)), 3)
    both_ways(among((1, 2)).condition(among((2, 3)) > 0), 2)


def test_unrelated_conditions_have_no_joint_cost():
    parts = [(Uniform(0, 1) + Uniform(0, 1)).condition(lambda s: s < 0.3) for _ in range(30)]
    assert near(sum(parts).mean(1, samples=5000), 30 * 0.2)


def test_an_impossible_condition_on_something_else_is_noticed():
    with pytest.raises(ValueError, match="impossible"):
        take(1, Normal(0, 1).condition(np.sin(Normal(0, 1)) > 2), 5)


def test_a_sampled_loop_heeds_its_limit():
    with pytest.raises(ValueError, match="not stopped after 50 passes"):
        take(1, loop(0, lambda s: s + Uniform(0, 1), until=lambda s: s > 99, limit=50), 5)


def test_mixing_evidence_is_ambiguous():
    x, y = die(), die()
    for mix in (
        lambda: x.condition(x > 3) + x,
        lambda: x.condition(x + y > 3) * y,
        lambda: joint(x.condition(x > 3), x.condition(x > 4)),
        lambda: x.condition(x > -1) + x.condition(x > -2),
        lambda: covariance(x.condition(x > 3), x),
    ):
        with pytest.raises(ValueError, match=r"(?s)condition\(E\).*clone"):
            mix()


def test_vectors():
    v = repeat(Choice([2, 3]), die())
    for draw, (total, top, twos, ordered, first, doubled) in zip(
        take(1, v, 200),
        zip(
            *take(1, joint(v.sum(), v.max(), v.count(2), v.sort(), v[0], (v * 2)[1:]), 200),
            strict=True,
        ),
        strict=True,
    ):
        assert (total, top, twos, first) == (sum(draw), max(draw), draw.count(2), draw[0])
        assert (ordered, doubled) == (tuple(sorted(draw)), tuple(2 * face for face in draw[1:]))
    assert take(1, repeat(4, repeat(3, die())), 5).shape == (5, 4, 3)
    assert take(1, repeat(0, die()), 5).shape == (5, 0)
    assert take(1, joint(a=die(), b=repeat(2, die())), 0)["b"].shape == (0, 2)
    assert (np.sort(take(1, deal(range(9), 9), 99)) == np.arange(9)).all()
    assert len(set(deal(range(10**15), 5000).sample())) == 5000


def test_loops():
    walk = loop(
        {"at": 0, "top": 0},
        lambda s: (lambda at: {"at": at, "top": np.maximum(s["top"], at)})(
            s["at"] + Choice([-1, 1])
        ),
        steps=3,
    )
    both_ways(walk["top"], 1)
    ruin = loop(3, lambda s: s + Choice([-1, 1]), until=lambda s: (s == 0) | (s == 10))
    both_ways(ruin.steps, 21)
    both_ways(ruin.steps.condition(ruin == 10), (100 - 9) / 3)
    both_ways(
        loop(die(), lambda s: s + 1, until=lambda s: s >= 5, steps=Choice([1, 2])).steps,
        (4 + 7) / 12,
    )
    both_ways(loop(1, lambda s: s + repeat(2, Bernoulli(s / 4)).sum(), steps=1), 1.5)
    both_ways(loop(1, lambda s: (s + die()).clone(), steps=2), 8)
    for method in ("exact", "mc"):
        with pytest.raises(ValueError, match=r"(2[45]|25\.\d|24\.\d)% of runs had not stopped"):
            loop(0, lambda _: Bernoulli(0.5), until=lambda s: s == 1, limit=2).mean(
                1, method=method
            )
    with pytest.raises(ValueError, match="50% of runs never stop"):
        loop(0, lambda s: where(s == 0, Choice([1, 2]), s), until=lambda s: s == 1).mean()


class PlainCoin(RandomVar):
    def __init__(self, p):
        self.p = p

    def sample(self, rng):
        return int(rng.random() < self.p)


@attrs.frozen
class AttrsCoin(RandomVar):
    p: float

    def sample(self, rng):
        return Bernoulli(self.p).sample(rng)


@dataclass
class DataCoin(PlainCoin):
    p: float

    def sample(self, rng):
        return super().sample(rng)


@pytest.mark.parametrize("kind", [PlainCoin, AttrsCoin, DataCoin])
def test_your_own_distribution(kind):
    coin = kind(0.3)
    assert near(prob(coin == kind(0.3), 1, samples=5000), 0.58)
    assert len({coin, kind(0.3)}) == 2
    assert not take(1, coin - coin, 50).any()
    rng = Random(2)
    assert [coin.sample(rng) for _ in range(40)] == take(2, coin, 40).tolist()
    again, doubled = pickle.loads(pickle.dumps((coin, 2 * coin)))
    assert not take(1, doubled - 2 * again, 50).any()
    assert repr(coin) == f"{kind.__name__}(p=0.3)"


def test_optional_hooks():
    class Ramp(RandomVar):
        def sample(self, rng):
            return self.from_uniform(rng.random())

        def from_uniform(self, u):
            return np.sqrt(u)

        def raw_moment(self, k):
            return 2 / (k + 2)

        def log_pdf(self, x):
            return np.where((x > 0) & (x < 1), np.log(2 * x), -np.inf)

    class Listed(PlainCoin):
        def weights_by_value(self):
            return {0: 1 - self.p, 1: self.p}

    ramp = Ramp()
    both_ways(ramp + Ramp() + Listed(0.25), 4 / 3 + 0.25)
    assert near(ramp.variance(1, method="qmc"), 1 / 18)
    assert ramp.pdf(0.25) == pytest.approx(0.5)
    assert near(ramp.cdf(0.5, 1), 0.25)
    assert near(ramp.condition(ramp < 0.5).mean(1), 1 / 3)
    with pytest.raises(TypeError, match="must define sample"):
        RandomVar()
