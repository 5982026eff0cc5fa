"""Arithmetic as written, labels, odd inputs, and exact answers at the edges."""

import math
import multiprocessing
import operator
import os
from collections import Counter, namedtuple
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pandas as pd
import pytest
import scipy.special
from checks import die, near
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from alea_py import *
from alea_py.values.powers import power

METHODS = ["exact", "rational", "mc", "qmc"]
SHORT = st.builds(Fraction, st.integers(-12, 12), st.sampled_from([1, 2, 3, 5, 10, 100]))
BINARY = [
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    operator.floordiv,
    operator.mod,
]
STEPS = [(f, f) for f in BINARY] + [
    (np.minimum, min),
    (np.maximum, max),
    (lambda a, b: abs(a) ** 2 - b,) * 2,
    (lambda a, b: (a >= b) * b + (a == b),) * 2,
]


@given(st.lists(st.lists(SHORT, min_size=1, max_size=3), min_size=2, max_size=3), st.data())
def test_decimal_arithmetic_agrees_with_fractions(faces, data):
    steps = [data.draw(st.sampled_from(STEPS)) for _ in faces[1:]]
    x = Choice(list(map(float, faces[0])))
    for (ours, _), values in zip(steps, faces[1:], strict=True):
        x = ours(x, Choice(list(map(float, values))) if len(values) > 1 else float(values[0]))
    truth = Counter()
    for value, *others in product(*faces):
        for (_, exact), other in zip(steps, others, strict=True):
            assume(other or exact not in BINARY[3:])
            value = exact(value, other)
        truth[float(value)] += Fraction(1, math.prod(map(len, faces)))
    assert {value: p.fraction for value, p in x.table(method="rational").items()} == truth
    assert set(take(1, x, 2000).tolist()) == truth.keys()


@pytest.mark.parametrize("method", METHODS)
def test_a_share_of_heads(method):
    chance = prob(abs(Binomial(100, 0.5) / 100 - 0.5) >= 0.1, 1, method=method)
    assert near(chance, 2 * stats.binom.cdf(40, 100, 0.5))
    assert near(prob(die() * 0.1 >= 3 * 0.1, 1, method=method), 2 / 3)
    assert near((die() * 0.1).pmf(3 * 0.1, 1, method=method), 1 / 6)


def test_decimals_in_vectors_loops_and_binds():
    def tenth():
        return Choice([0.1, 0.2, 0.3])

    sums = [k / 10 for k in range(3, 10)]
    for total in (
        repeat(3, tenth()).sum(),
        repeat(3, tenth()).cumsum()[2],
        repeat(4, tenth()).sort()[1:].sum(),
        repeat(Choice([3]), tenth()).sum(),
        loop(0, lambda s: s + tenth(), steps=3),
        tenth().bind(lambda x: Constant(x) + tenth() + tenth()),
        Choice([tenth(), 0.2]) + tenth() + tenth().map(lambda x: [x][0]),
    ):
        assert list(total.table(method="exact")) == sums
        assert sorted(set(take(1, total, 3000).tolist())) == sums
    assert loop(0, lambda s: s + 0.1, until=lambda s: s >= 1).steps.sample() == 10
    assert len(repeat(300, tenth()).sum().table(method="exact")) == 601


def test_a_stock_tree_recombines():
    def move():
        return Choice([1.05, 0.95])

    prices = [float(100 * Fraction(21, 20) ** k * Fraction(19, 20) ** (9 - k)) for k in range(10)]
    for price in (loop(100, lambda s: s * move(), steps=9), 100 * repeat(9, move()).prod()):
        assert list(price.table()) == prices == sorted(set(take(1, price, 9000).tolist()))


def test_other_spellings_of_a_decimal():
    d, third = die(), Fraction(1, 3)
    assert prob(d * 0.1 - 3 * 0.1 >= 0) == pytest.approx(2 / 3)
    assert prob(d.bind(lambda k: Constant(k) * 0.1) >= 3 * 0.1) == pytest.approx(2 / 3)
    assert len((d.bind(lambda k: Constant(k) / 3) + die() / 3).table()) == 11
    for event in (
        (d * 0.1).isin([3 * 0.1]),
        d / 6 == third,
        (d / 6).isin([third]),
        d * third == 1 / 3,
        d / 10 + Fraction(1, 5) == 0.3,
    ):
        assert prob(event) == pytest.approx(1 / 6)
    assert ((d / 6).pmf(third), (d / 6).cdf(Fraction(5, 6))) == pytest.approx((1 / 6, 5 / 6))


@pytest.mark.parametrize("other", [True, Fraction(1, 3), 2**70 + 1, None, "n/a"], ids=str)
@pytest.mark.parametrize("method", ["exact", "mc"])
def test_a_decimal_among_values_of_other_types(other, method):
    x = Choice([0.1, other])
    for event in (x + 0.2 == 0.3, x**2 == 0.01, np.square(x) == 0.01, x == Fraction(1, 10)):
        assert prob(event.condition(x == 0.1), 1, method=method, samples=100) == 1
        assert prob((x == 0.1) & event, 1, method=method, samples=100) > 0.3


@pytest.mark.parametrize("tenth", [Fraction(1, 10), Decimal("0.1"), [Fraction(1, 10)]], ids=repr)
def test_arithmetic_stays_as_written_after_an_exact_constant(tenth):
    x = (Choice([0.1, 0.2]) + tenth) * 3
    truth = [float((Fraction(k, 10) + Fraction(1, 10)) * 3) for k in (1, 2)]
    assert list((x[0] if type(tenth) is list else x).table()) == truth
    assert np.unique(take(1, x, 99)).tolist() == truth


@pytest.mark.parametrize("method", ["exact", "mc"])
@pytest.mark.parametrize("spelling", [float, Fraction])
def test_values_and_points_meet_in_any_spelling(method, spelling):
    d, keywords = die(), {"rng": 1, "method": method, "samples": 2000}
    mixed = where(Choice([False, True]), d / 10, d * Fraction(1, 10))
    for x, step in [
        (d * Fraction(1, 3), Fraction(1, 3)),
        (d * Fraction(1, 10), Fraction(1, 10)),
        (d / 10 + Fraction(0), Fraction(1, 10)),
        (mixed, Fraction(1, 10)),
    ]:
        points = [spelling(k * step) for k in range(1, 6)]
        assert near(x.cdf(points, **keywords), np.arange(1, 6) / 6)
        assert near(x.sf(points, **keywords), np.arange(5, 0, -1) / 6)
        assert near(x.pmf(points, **keywords), 1 / 6)
        assert near(prob(x.isin(points), **keywords), 5 / 6)
        assert near(joint(x, d).pmf((points[1], 2), **keywords), 1 / 6)
        assert near(prob(joint(x, d) == (points[1], 2), **keywords), 1 / 6)


def test_a_function_keeps_pythons_floats():
    for f in (lambda x: x * 0.1, lambda x: [x * 0.1][0]):
        assert list(die().map(f).table()) == [k * 0.1 for k in range(1, 7)]
    z = Normal(0, 1)
    assert np.array_equal(take(1, z * 0.1, 99), take(1, z, 99) * 0.1)


def test_a_joint_has_no_arithmetic():
    x, y = Choice([90, 110]), Choice([70, 90])
    for build in (
        lambda: joint(x, y) * 2,
        lambda: joint(x, y) + joint(x, y),
        lambda: joint(x, y) > (100, 80),
        lambda: joint(x, y) == [90, 70],
        lambda: np.sqrt(joint(a=x)),
        lambda: joint([x, y]),
        lambda: joint(v for v in (x, y)),
        lambda: (repeat(2, joint(x, y), given=()) * 2).sample(),
    ):
        with pytest.raises(AleaError, match=r"np\.stack\(\[X, Y\]\)"):
            build()
    assert (np.stack([x, y]) * 2).mean().tolist() == [200, 160]
    assert prob((np.stack([x, y]) > [100, 80]).all()) == 0.25
    assert prob(joint(*[x, y]) == (90, 70)) == 0.25


def test_labels_are_matched():
    mu = pd.Series({"gold": 1.0, "oil": 2.0})
    cov = pd.DataFrame([[9, 1], [1, 4]], ["oil", "gold"], ["oil", "gold"])
    v = MultivariateNormal(mu, cov)
    assert v.variance().tolist() == pytest.approx([4, 9])
    assert (v["oil"].mean(), v[0].mean(), v[1:]["oil"].mean()) == (2, 1, 2)
    assert v.summary().labels == ["gold", "oil"]
    for weights in (pd.Series({"oil": 10, "gold": 1}), {"oil": 10, "gold": 1}, [1, 10]):
        assert (v * weights).sum().mean() == 21
    assert (pd.Series({"oil": 10, "gold": 1}) * v).mean().tolist() == [20, 1]
    density = stats.multivariate_normal([1, 2], [[4, 1], [1, 9]]).pdf([0, 3])
    assert v.clone().pdf(pd.Series({"oil": 3, "gold": 0})) == pytest.approx(density)
    for other in (pd.Series({"oil": 1, "tin": 2}), pd.Series([1, 2])):
        with pytest.raises(AleaError, match="labels must be the same"):
            v * other
    with pytest.raises(AleaError, match="labels must be the same"):
        MultivariateNormal(mu.rename({"oil": "tin"}), cov)
    values, weights = pd.Series({"a": 0, "b": 1}), pd.Series({"b": 3, "a": 1})
    assert Categorical(values, weights=weights).mean() == 0.75


def test_labels_are_not_dropped_on_the_way():
    v, w = MultivariateNormal({"a": 1, "b": 2}, np.eye(2)), pd.Series({"b": 10, "a": 1})
    turned = MultivariateNormal({"b": 2, "a": 1}, np.eye(2))
    for same in (
        Choice([v, turned]),
        where(die() > 3, turned, v),
        np.stack(pd.Series({"a": v[0], "b": v[1]})),
    ):
        assert near((same * w).sum().mean(1), 21)
    with pytest.raises(AleaError, match=r"np.dot\(w, v\)"):
        w @ v
    chosen = die().bind(lambda k: [v, turned][k % 2])
    with pytest.raises(AleaError, match="labels are not known"):
        (chosen * w).sum().mean(1)
    assert near((die().bind(lambda k: [v][0]) * [1, 10]).sum().mean(1), 21)


def test_named_joints_meet_by_name():
    a, b = die(), die()
    for seen in (pd.Series({"b": 2, "a": 5}), {"b": 2, "a": 5}, namedtuple("Row", "b a")(2, 5)):
        assert (a - b).observe(joint(a=a, b=b), seen).mean() == 3
    with pytest.raises(AleaError, match="labels must be the same"):
        a.observe(joint(a=a, b=b), {"a": 1, "b": 2, "c": 3})
    end = loop({"a": 0, "b": 100}, lambda s: {"b": s["b"], "a": s["a"] + die()}, steps=2)
    assert end.mean() == {"a": 7, "b": 100}
    assert where(a > 3, joint(x=a, y=0), joint(y=0, x=a)).mean() == {"x": 3.5, "y": 0}


def test_a_series_of_values_is_no_list_of_weights():
    series = pd.Series([500.0, 900, 1300])
    with pytest.raises(AleaError, match=r"Choice\(series\).*Categorical\(dict\(series\)\)"):
        Categorical(series)
    assert Choice(series).mean() == 900
    assert Categorical(dict(series)).mean() == pytest.approx(3500 / 2700)
    assert Categorical(pd.Series([0, 0, 0, 1]).value_counts()).mean() == 0.25


@pytest.mark.parametrize(
    "values",
    [
        np.ma.array([1, 2, 99], mask=[0, 0, 1]),
        pd.Series([1, 2, None], dtype="Int64"),
        [1, 2, pd.NA],
    ],
)
def test_missing_values_are_refused(values):
    z = Normal(0, 1)
    for use in (
        Choice,
        lambda values: deal(values, 2),
        lambda values: Categorical("abc", weights=values),
        lambda values: z * values,
        lambda values: z.observe(Normal(z, 1), values),
        lambda values: MultivariateNormal(values, np.eye(3)),
        z.cdf,
        die().pmf,
    ):
        with pytest.raises(AleaError):
            use(values)


def test_times_keep_their_unit():
    waits = np.array([1, 2], "timedelta64[s]").astype("timedelta64[ns]")
    assert set(take(1, Choice(waits), 20)) == set(waits)
    assert (Choice(waits) / np.timedelta64(1, "s")).mean() == 1.5
    assert (die() * waits)[1].sample(Random(1)) >= np.timedelta64(2, "s")
    for use in (lambda: Choice(waits).mean(), lambda: Normal(waits[0], 1)):
        with pytest.raises(AleaError):
            use()


def test_an_ordered_dataclass_still_makes_events():
    @dataclass(order=True)
    class Even(RandomVar):
        top: int

        def sample(self, rng):
            return self.top * rng.random()

    assert near(prob(Even(1) < Even(2), 1, samples=2000), 0.75)


def test_ufuncs_that_differ_from_their_namesakes():
    with pytest.raises(AleaError, match="NaN"):
        prob(scipy.special.log1p(Normal(0, 1)) < 9, 1)
    assert np.reciprocal(die()).mean(method="rational").fraction == Fraction(49, 120)


def test_an_estimate_is_a_plain_constant():
    m = Normal(0, 1) * Normal(0, 1)
    a, b = (m.quantile(0.9 + shift, 1, method="mc") for shift in (0, 2e-5))
    assert a != b and repr(a) == repr(b)
    assert type((m > a)._node.inputs[1].value) is float
    for first, second in ((m > a, m > b), (lambda x: x > a, lambda x: x > b)):
        with pytest.raises(AleaError, match="ambiguous"):
            m.condition(first) + m.condition(second)


def test_a_uniform_never_reaches_its_upper_end():
    for low in (1e15, -1e15 - 1, 2.0**50 - 1):
        assert take(1, Uniform(low, low + 1), 1000).max() == math.nextafter(low + 1, -math.inf)
        assert take(1, Uniform(Choice([low]), low + 1), 1000).max() < low + 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_unseeded_random_differs_after_a_fork():
    context = multiprocessing.get_context("fork")
    rngs, queue = [Random(), Random().spawn(1)[0], Random(1)], context.SimpleQueue()
    for rng in rngs:
        rng.random()
    for _ in range(2):
        child = context.Process(target=lambda: queue.put([rng.random() for rng in rngs]))
        child.start(), child.join()
    assert list(map(operator.eq, queue.get(), queue.get())) == [False, False, True]


def test_the_ends_of_a_law_are_its_true_ends():
    d, counts = die(), Poisson(2) + Poisson(3)
    for x, ends in (
        (repeat(1000, d).sum(), [1000, 6000]),
        (counts, [0, math.inf]),
        (1 - 0.5 * counts, [-math.inf, 1]),
        (np.minimum(counts, 900), [0, 900]),
        (d.condition(Poisson(d) > 2), [1, 6]),
        (Binomial(5000, 0.5) + d, [1, 5006]),
    ):
        assert x.quantile([0, 1], method="exact").tolist() == ends
    assert not (counts**2).quantile(1, 1).exact


def test_scipys_moments_are_not_trusted_to_exist():
    assert from_scipy(stats.invweibull(1.5)).variance() == math.inf
    assert from_scipy(stats.invweibull(1.5)).mean() == pytest.approx(math.gamma(1 / 3))
    assert from_scipy(stats.invweibull(0.8)).mean() == math.inf
    assert from_scipy(1 / stats.Uniform(a=0, b=1)).mean() == math.inf
    assert from_scipy(stats.lognorm(3)).mean() == pytest.approx(math.exp(4.5))

    class Misreported(RandomVar):
        def sample(self, rng):
            return rng.random()

        def raw_moment(self, k):
            return 0.5 if k == 1 else 0.1

    with pytest.raises(AleaError, match="negative variance"):
        Misreported().variance(method="exact")


def test_scipys_tails_do_not_cancel():
    x = np.array([1, 1e3, 1e5, 1e6])
    np.testing.assert_allclose(from_scipy(stats.fisk(3)).sf(x), 1 / (1 + x**3), 1e-9)


def test_a_scipy_law_with_a_long_tail():
    x = from_scipy(stats.zipf(2))
    assert x.sf(10, method="exact") == pytest.approx(0.0578541946)
    assert near(x.sf(10, 1, method="mc"), 0.0578541946)
    assert x.quantile(0.99) == stats.zipf(2).ppf(0.99) and x.mean() == math.inf


@pytest.mark.parametrize("width", [1e-17, 1e-12, 1e-7, 1e-4])
def test_a_narrow_interval_keeps_its_chance(width):
    z = Normal(0, 1)
    with mpmath.workdps(50):
        assert prob(abs(z) < width) == pytest.approx(
            float(mpmath.erf(width / mpmath.sqrt(2))), 1e-10, 0
        )
        end = 1 + 100 * width
        truth = float(mpmath.ncdf(end) - mpmath.ncdf(1))
    assert prob((z > 1) & (z < end)) == pytest.approx(truth, 1e-10, 0)


def test_a_random_mean_has_no_closed_entropy():
    with pytest.raises(AleaError, match="mu is random"):
        MultivariateNormal([Normal(0, 9), 0], np.eye(2)).entropy()


def test_a_loop_that_may_never_stop():
    stuck = loop(0, lambda s: where(s == 0, 1 + Bernoulli(1e-11), s), until=lambda s: s == 1)
    for x in (stuck, stuck.steps):
        with pytest.raises(AleaError, match="never stop"):
            x.mean()


@pytest.mark.parametrize("first", [2**60, 2**70])
def test_large_integers_keep_their_low_bits(first, monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)  # as on Windows
    x = Choice([first, first + 1, first + 2])
    assert x.variance() == pytest.approx(2 / 3) and covariance(x, x % 4) == pytest.approx(2 / 3)
    assert near(x.variance(1, method="mc", samples=10**6 if first < 2**63 else 5000), 2 / 3)
    assert near(x.cdf(first, 1, method="mc", samples=5000), 1 / 3)


def test_scipy_is_new_enough_for_a_sharp_beta():
    assert Beta(1e12, 1e12).cdf(0.5) == pytest.approx(0.5, abs=1e-9)


@given(st.floats(allow_nan=False), st.integers(3, 8))
def test_small_whole_powers_are_rounded_once(x, k):
    with np.errstate(all="ignore"):
        (found,), (by_pow,) = power(np.array([x]), k), np.array([x]) ** k
    if 1e-280 < abs(by_pow) < 1e280:
        assert found == float(Fraction(x) ** k)
    else:
        assert found == pytest.approx(by_pow, rel=1e-15, abs=1e-322)
        assert np.signbit(found) == np.signbit(by_pow)


def test_powers_of_draws_and_of_vectors():
    z, v = Normal(0, 1), Normal([1, -2], 1)
    x, cube, y, fourth = take(1, joint(z, z**3, v, v**4.0), 2000)
    assert np.allclose(cube, x**3, 3e-16, 0) and np.allclose(fourth, y**4, 3e-16, 0)
