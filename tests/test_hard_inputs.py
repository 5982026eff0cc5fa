"""Inputs on which other libraries have failed. Checks on draws fail below p = 1e-6."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from cases import FAMILIES
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alea_py import *


def share_is(flags, p):
    return stats.binomtest(int(flags.sum()), len(flags), p).pvalue > 1e-6


@pytest.mark.parametrize(
    ("query", "truth"),
    [
        (lambda: Binomial(50_000_000_000, 5e-17).sf(0), 2.499996875002604e-6),
        (lambda: Binomial(16_000_000, 3.1444753148558566e-10).pmf(0), 0.9949814745848489),
        (lambda: Binomial(50, 1).quantile(0.49), 50),
        (lambda: Binomial(1100, 0.5).mean(), 550),
        (lambda: Poisson(800).table()[800], stats.poisson.pmf(800, 800)),
        (lambda: sum(Poisson(800).table().values()), 1),
        (lambda: Binomial(10.0, 0.5).mean(), 5),
        (lambda: Geometric(0.99).quantile(Geometric(0.99).cdf(2)), 2),
        (lambda: Normal(0, 1).condition(lambda x: (x > 10) & (x < 11)).mean(), 10.09806837493302),
        (lambda: Normal(0, 1).condition(lambda x: 10 < x < 11).mean(), 10.09806837493302),
        (lambda: Poisson(0.1).condition(lambda x: (x >= 0) & (x <= 10)).pmf(0), 0.9048374180359596),
        (
            lambda: prob(Beta(0.001, 0.001).map(lambda x: (x > 0.4) & (x < 0.6))),
            4.048985440558648e-4,
        ),
        (lambda: NegativeBinomial(50, 32 / 63).sf(250), 1.46045851097646e-35),
        (lambda: Hypergeometric(good=370000, bad=20000, draws=12000).mean(), 148000 / 13),
    ],
)
def test_exact_values(query, truth):
    assert query() == pytest.approx(truth, rel=1e-11, abs=0)


def test_draws():
    assert share_is(take(1, Binomial(50_000_000_000, 5e-17), 2 * 10**7) > 0, 2.499996875002604e-6)
    assert share_is(take(1, Binomial(16_000_000, 3.1444753148558566e-10), 10**5) == 0, 0.99498147)
    for wide in (Binomial(2**55, 0.5), Binomial(2**62, 0.7), Poisson(1e18), Geometric(1e-17)):
        assert share_is(take(1, wide, 10**5) % 2 == 1, 0.5)
    assert share_is(take(1, Choice(range(3 * 2**30)), 10**5) % 3 == 0, 1 / 3)
    assert set(take(1, Categorical({"a": 0, "b": 1}), 10**5)) == {"b"}
    tiny = take(1, Beta(0.001, 0.001), 10**6)
    assert share_is((tiny > 0.4) & (tiny < 0.6), 4.048985440558648e-4)
    assert share_is(take(1, Bernoulli(1e-6), 2 * 10**7), 1e-6)


def test_sample_variances_do_not_cancel():
    for law, truth in (
        (Poisson(1e16), 1e16),
        (Normal(1e9, 1), 1),
        (Normal(0, 1e-120), 1e-240),
        (Gamma(1e20, rate=1), 1e20),
        (Hypergeometric(good=10**10, bad=10**10, draws=10**10), 1.25e9),
    ):
        estimate = law.variance(1, method="mc")
        assert abs(estimate - truth) < 5 * estimate.stderr < 0.03 * truth


@pytest.mark.parametrize(
    ("law", "value"),
    [
        (Binomial(7, 0), 0),
        (Binomial(10**15, 1), 10**15),
        (Binomial(0, 0.3), 0),
        (Bernoulli(0), 0),
        (Bernoulli(1), 1),
        (Geometric(1), 1),
        (Poisson(0), 0),
        (NegativeBinomial(2, 1), 0),
        (Hypergeometric(good=0, bad=0, draws=0), 0),
    ],
)
def test_laws_with_one_value(law, value):
    assert set(take(1, law, 1000)) == {value}
    assert (law.mean(), law.variance(), law.entropy()) == (value, 0, 0)
    assert (law.pmf(value), law.cdf(value), law.sf(value), law.quantile(0.3)) == (1, 1, 0, value)
    assert law.table() == {value: 1}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Poisson(math.nan), "Poisson: rate must be .* got nan"),
        (lambda: Binomial(10, 1.2), "Binomial: p must be a probability.* got 1.2"),
        (lambda: Binomial(2.5, 0.5), "Binomial: n must be a whole number.* got 2.5"),
        (lambda: Geometric(0), "Geometric: p"),
        (lambda: Geometric(1e-20), "64 bits"),
        (lambda: Uniform(2, 1), "low must be at most high, got low=2.0, high=1.0"),
        (lambda: Normal(Normal(0, 1), -1), "sigma"),
        (lambda: Normal(np.eye(2), 1), "Normal: mu must be one number or a vector"),
        (lambda: repeat(np.array([1, 2]), 0), "repeat: n must be"),
        (lambda: Normal("1", 1), "Normal: mu"),
        (lambda: Categorical("abc", weights=(2, -1, 1)), "not negative, got -1"),
        (lambda: Categorical("ab", weights=(0, 0)), "all be zero"),
        (lambda: Categorical("ab", weights=(1, math.nan)), "got nan"),
        (lambda: Categorical({}), "at least one"),
        (lambda: Choice([]), "at least one"),
        (lambda: deal("abc", 4), "at most the 3"),
        (lambda: MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "semi-definite"),
        (lambda: from_scipy(stats.gamma), "with its parameters"),
        (lambda: from_scipy(stats.gamma(-1)), "ranges"),
        (lambda: take(1, Bernoulli(Normal(0, 1)), 9), "Bernoulli: p must be a probability"),
        (lambda: Binomial(Choice([1, 2.5]), 0.5).mean(), "n must be a whole number.* got 2.5"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises((ValueError, TypeError), match=message) as caught:
        make()
    assert isinstance(caught.value, AleaError)


def test_moments_that_do_not_exist():
    assert math.isnan(StudentT(0.8).mean())
    assert (2 * StudentT(1.5) + Normal(0, 1)).variance() == math.inf
    assert StudentT(4).kurtosis() == math.inf


@pytest.mark.parametrize("rate", [1e6, 1e9])
def test_the_poisson_tail_at_large_rates(rate):
    k, spread = int(rate + 5 * rate**0.5), rate**0.5
    with mpmath.workdps(40):
        density = lambda t: mpmath.exp(k * mpmath.log(t) - t - mpmath.loggamma(k + 1))  # noqa: E731
        truth = float(mpmath.quad(density, mpmath.linspace(rate - 12 * spread, rate, 25)))
    assert Poisson(rate).sf(k) == pytest.approx(truth, rel=1e-9)
    assert Gamma(k + 1, rate=1).quantile(truth) == pytest.approx(rate, rel=1e-10)


def test_counts_beyond_the_reach_of_scipy():
    n, p = 77_320_000_000_000_000, 0.077
    z = np.array([-20, -1e-4, 0, 1e-3, 3])
    k = (n * p + z * math.sqrt(n * p * (1 - p))).astype(np.int64)
    np.testing.assert_allclose(Binomial(n, p).cdf(k), stats.norm.cdf(z), rtol=1e-4)
    assert Gamma(1e17, rate=1).quantile(1e-9) == pytest.approx(
        1e17 + stats.norm.ppf(1e-9) * 1e17**0.5, rel=1e-14
    )
    # Just past the switch, SciPy is still a fine oracle.
    x = 0.25 + np.array([-9, 0, 0.3, 9]) * 5e-8
    np.testing.assert_allclose(Beta(2e13, 6e13).sf(x), stats.beta.sf(x, 2e13, 6e13), rtol=2e-8)


def test_deep_and_doubling_models():
    total, walk, doubled = 0, Normal(0, 1), Choice([1, 2])
    for _ in range(5000):
        total, walk = total + Bernoulli(0.5), Normal(walk, 1)
    for _ in range(40):
        doubled = doubled + doubled
    assert total.variance() == 1250
    assert total.pmf(2500) == pytest.approx(stats.binom.pmf(2500, 5000, 0.5), rel=1e-11)
    assert doubled.table() == {2**40: 0.5, 2**41: 0.5}
    for deep in (total, walk, doubled):
        assert len(repr(deep)) <= 160
        assert (take(1, pickle.loads(pickle.dumps(deep)), 9) == take(1, deep, 9)).all()


EXTREMES = st.one_of(
    st.floats(),
    st.floats(0, 1),
    st.integers(0, 2**63),
    st.integers(0, 30),
    st.floats(-320, 305).map(lambda exponent: 10.0**exponent),
    st.floats(-20, 20).map(lambda exponent: 10.0**exponent),
    st.floats(-17, 0).map(lambda exponent: 1 - 10.0**exponent),
)


@pytest.mark.parametrize("name", FAMILIES)
@given(data=st.data())
def test_any_parameters_give_right_draws_or_a_clear_error(name, data):
    make, _, (example, *_) = FAMILIES[name]
    parameters = [data.draw(EXTREMES) for _ in example]
    try:
        law = make(*parameters)
    except AleaError as error:
        assert name in str(error)
        return
    if repr(law).startswith("Constant"):
        assert set(take(1, make(*(Choice([p]) for p in parameters)), 9)) == {law.sample()}
        return
    low, high = law._node.law.support()
    for variable in (law, make(*(Choice([p]) for p in parameters))):
        draws = take(1, variable, 400)
        assert np.isfinite(draws).all()
        assert low <= draws.min() <= draws.max() <= high
        # Our own cdf, which the conformance suite holds to SciPy's, must put a half on each side.
        middle = np.sort(draws)[200]
        slack = 1e-14 * abs(middle) + 1e-290 * max(1, *parameters) if draws.dtype == float else 0
        below = np.nextafter(middle - slack, -np.inf) if draws.dtype == float else middle - 1
        if max(parameters) < 1e15 or name in ("Normal", "Uniform", "Triangular", "Exponential"):
            assert law.cdf(middle + slack) > 0.35
            assert law.cdf(below) < 0.65
    assert not math.isnan(law.mean()) or name in ("StudentT", "Cauchy")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_vectors_deviation_may_have_a_square_beyond_floats(scale):
    v = Normal([1, 2], scale)
    for vector in (v, Uniform(0, [scale * 12**0.5] * 2), Normal([1, 2], 1) * scale):
        assert vector.stddev().tolist() == pytest.approx([scale, scale], rel=1e-12, abs=0)
    assert np.asarray(correlation(v, v.cumsum())) == pytest.approx(
        np.array([[1, 0.5**0.5], [0, 0.5**0.5]])
    )
