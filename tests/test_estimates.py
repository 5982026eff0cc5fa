"""Error bars. A single check allows 5 standard errors: a false alarm once in a million."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from calibration import CASES, coverage
from checks import near
from scipy import stats

from alea_py import *
from alea_py.core.lanes import Lanes


@pytest.mark.parametrize("name", CASES)
def test_intervals_cover_the_truth(name):
    """A true 95% leaves this band once in 200,000 runs; tests/bench has the full check."""
    if "qmc" in name:
        assert coverage(name, seeds=30, samples=2000) >= 0.7
    else:
        assert 0.875 <= coverage(name, seeds=300, samples=2000) < 1


def test_every_query_against_its_closed_form():
    x = Gamma(4, rate=2)
    for query, arguments in {
        "mean": (), "variance": (), "stddev": (), "skewness": (), "kurtosis": (), "entropy": (),
        "moment": (3,), "cdf": ([1, 2.5],), "sf": (4,), "quantile": ([0.01, 0.5, 0.9],),
    }.items():  # fmt: skip
        assert near(getattr(x, query)(*arguments, 1, method="mc"), getattr(x, query)(*arguments)), (
            query
        )
    k = Poisson(4)
    assert near(k.pmf([0, 3, 2.5], 1, method="mc"), k.pmf([0, 3, 2.5]))
    assert near(k.entropy(1, method="mc"), k.entropy())
    assert near(k.table(1, method="mc")[4], k.pmf(4))
    assert near(Choice("abb").pmf("b", 1, method="mc"), 2 / 3)


def test_a_sampled_pmf_at_infinity_counts_no_other_value():
    assert Poisson(3).pmf([2, math.inf], 1, method="mc")[1] == 0
    assert near(Choice([1.5, 2, math.inf, math.inf]).pmf(math.inf, 1, method="mc"), 0.5)


def test_a_sampled_event_against_huge_integers():
    event = Choice(range(1, 7)) > 3
    assert near(event.cdf([-(2**70), 0, 2**70], 1, method="mc"), [0, 0.5, 1])


@pytest.mark.parametrize("scale", [1e100, 1e-100])
def test_a_correlation_at_any_scale(scale):
    v = Normal([1, 2], scale)
    assert np.array_equal(correlation(v, v), np.eye(2))
    sums = np.array([[1, 1], [0, 1]])
    truth = sums / np.linalg.norm(sums, axis=0)
    assert np.allclose(correlation(v, v.cumsum()), truth, 1e-14, 0)
    x = Normal(1, scale)
    assert correlation(x, x + x.clone()) == pytest.approx(truth[0, 1], rel=1e-14)
    coin = Bernoulli(0.3) * Fraction(scale)
    assert correlation(coin, -2 * coin, method="rational").fraction == -1
    assert correlation(coin, coin + coin.clone(), method="rational") == pytest.approx(truth[0, 1])
    assert coin.skewness(method="rational") == pytest.approx(stats.bernoulli(0.3).stats("s"))


def test_vectors_and_joints():
    cov = np.array([[4.0, 1.0], [1.0, 2.0]])
    v = MultivariateNormal([1, 2], cov)
    assert v.mean().tolist() == [1, 2]
    np.testing.assert_allclose(covariance(v, v), cov)
    assert near(covariance(v, v, 1, method="mc"), cov)
    assert near(v.quantile([0.1, 0.5], 1, method="mc"), v.quantile([0.1, 0.5]))
    assert v.pdf([0, 1]) == pytest.approx(stats.multivariate_normal([1, 2], cov).pdf([0, 1]))
    assert v.entropy() == pytest.approx(stats.multivariate_normal([1, 2], cov).entropy())
    assert joint(a=v[0], b=v).variance()["b"].tolist() == pytest.approx([4, 2])
    assert joint(Bernoulli(0.5), Choice("ab")).pmf((1, "a")) == 0.25
    singular = take(1, MultivariateNormal([0, 0], [[1, 1], [1, 1]]), 9)
    assert (singular[:, 0] == singular[:, 1]).all()


def test_summary_is_a_frame():
    summary = joint(a=Normal(1, 2), b=np.sqrt(Uniform(0, 1))).summary(1)
    frame = pd.DataFrame(summary, index=summary.labels)
    assert list(frame.columns) == ["mean", "stddev", "2.5%", "25%", "50%", "75%", "97.5%"]
    assert frame.loc["b", "25%"] == pytest.approx(0.5, abs=0.01)
    assert pd.DataFrame(Normal(1, 2).summary()).loc[0, "stddev"] == 2


def test_constructors_from_what_people_know():
    assert Normal.from_interval(2, 6).cdf([2, 6]).tolist() == pytest.approx([0.05, 0.95])
    assert LogNormal.from_interval(2, 60, 0.5).interval(0.5) == pytest.approx((2, 60))
    matched = LogNormal.from_moments(3e6, 3e5)
    assert (matched.mean(), matched.stddev()) == pytest.approx((3e6, 3e5))
    assert near(LogNormal.from_moments(Uniform(1, 3), 1).mean(1), 2)


def test_an_estimate_is_a_float_that_prints_its_error():
    estimate = Normal(3.34, 1.5).mean(1, method="mc")
    assert isinstance(estimate, float)
    assert (estimate.exact, estimate.samples, estimate.method, estimate.fraction) == (
        False,
        100_000,
        "mc",
        None,
    )
    assert str(estimate) == f"{estimate:.3f} ± 0.005"
    assert repr(pickle.loads(pickle.dumps(estimate))) == str(estimate)
    assert estimate.interval() == pytest.approx(
        estimate + np.array([-1.96, 1.96]) * estimate.stderr
    )


def test_quantiles_of_many_draws_are_squeezed_without_bias():
    x = Normal(0, 1)
    levels = [1e-5, 0.3, 0.999]
    estimate = x.quantile(levels, 1, samples=9_000_000, method="mc")
    kept = np.quantile(take(1, x, 9_000_000), levels)
    assert (abs(estimate - kept) < 0.1 * estimate.stderr).all()


def test_samples_count_the_draws_that_meet_the_condition():
    z = Normal(0, 1)
    estimate = (z * z).condition(z * z > 9).mean(1, samples=4000)
    assert estimate.samples == 4000
    assert near(estimate, stats.truncnorm(3, np.inf).moment(2))


def test_tolerance():
    x = np.sin(Normal(0, 1))
    assert 5e-4 / 1.3 < x.mean(1, tol=5e-4, method="mc").stderr <= 5e-4
    assert x.mean(1, tol=1e-6, method="qmc").stderr <= 1e-6
    rare = 1e6 * (np.sqrt(Uniform(0, 1)) < 1e-3)
    assert near(rare.mean(1, tol=0.5, method="mc"), 1)
    with pytest.raises(ValueError, match="budget"):
        x.mean(1, tol=1e-9, method="mc")
    with pytest.raises(ValueError, match="every draw was the same"):
        np.maximum(x, 2).mean(1, tol=0.1, method="mc")


def test_a_few_hits_do_not_stop_tol():
    rare = np.sqrt(Uniform(0, 1)) < 1e-5**0.5
    assert prob(rare, 1, tol=2.5e-5, method="mc").samples > 100_000


def test_scrambles_that_agree_still_have_an_error():
    chance = prob(np.sqrt(Uniform(0, 1)) ** 2 < 0.5 + 1e-9, 1, method="qmc", samples=1024)
    assert chance == 0.5 and chance.stderr > 1e-9


def test_a_run_of_zeros_is_not_certainty():
    assert np.maximum(Normal(0, 1) - 6, 0).mean(1, method="mc").stderr == math.inf
    assert Constant(3).mean(1, method="mc").stderr == 0
    assert prob(np.sin(Normal(0, 1)) < 2, 1, method="mc").interval() == pytest.approx(
        (1 - 3e-5, 1), abs=1e-7
    )


@pytest.mark.parametrize("seed", range(5))
def test_heavy_tails_are_reported(seed):
    for query in (
        (Normal(0, 1) / Normal(0, 1)).mean,
        (Uniform(0, 1) ** -0.7).mean,
        abs(StudentT(2.5)).variance,
    ):
        with pytest.warns(AleaWarning, match="heavy tail"):
            estimate = query(seed, method="mc")
        assert estimate.stderr == math.inf
        assert "heavy tail" in str(estimate)
    light = (
        LogNormal(mu=0, sigma=1),
        StudentT(4),
        np.maximum(Normal(-3, 1), 0),
        where(Bernoulli(0.001), 100, 1) * Normal(0, 1),
    )
    assert LogNormal(mu=0, sigma=1).stddev(seed, method="mc").stderr < math.inf
    assert all(x.mean(seed, method="mc").stderr < math.inf for x in light)


def test_a_suspect_tail_gets_its_long_look_once(monkeypatch):
    sizes, draw = [], Lanes.draw
    monkeypatch.setattr(Lanes, "draw", lambda *given: sizes.append(given[0].size) or draw(*given))
    light, heavy = np.exp(1.5 * Normal(0, 1)), Uniform(0, 1) ** -0.7
    both = np.stack([light, heavy])
    for seed in range(3):
        with pytest.warns(AleaWarning, match="heavy tail"):
            fresh = both.clone().mean(seed, samples=3000, method="mc")
            sizes.clear()
            again = both.mean(seed, samples=3000, method="mc")
        assert np.isinf(again.stderr).tolist() == [False, True]
        assert again.stderr.tolist() == fresh.stderr.tolist()
        assert (sum(sizes) > 10**5) == (seed == 0)


def test_sampled_chances_of_each_element_and_from_scrambles():
    v, points = Normal([0, 1], 1), [1, -1, 1, math.inf]
    assert near(v.cdf(points, 1, method="mc"), v.cdf(points))
    assert near(v.sf(points, 1, method="qmc"), v.sf(points))
    assert near(Poisson(4).table(1, method="qmc")[4], Poisson(4).pmf(4))


def test_tens_of_data_points_on_two_parameters():
    data = np.random.default_rng(1).normal(170, 8, 50)
    mu, sigma = Normal(0, 1000), Uniform(0, 100)
    means = joint(mu, sigma).observe(Normal(mu, sigma), pd.Series(data)).mean(1)
    m, s = np.meshgrid(np.linspace(160, 180, 401), np.linspace(3, 16, 401))
    logs = stats.norm.logpdf(m, 0, 1000) + sum(stats.norm.logpdf(y, m, s) for y in data)
    weights = np.exp(logs - logs.max())
    assert near(means[0], np.average(m, weights=weights))
    assert near(means[1], np.average(s, weights=weights))


def test_observing():
    p, mu = Beta(2, 2), Normal(0, 1)
    assert near(p.observe(Bernoulli(p), [1] * 30 + [0] * 10).mean(1), 32 / 44)
    assert near(p.observe(Binomial(10, p), [3, 4]).mean(1), 9 / 24)
    rate = Gamma(2, rate=1)
    assert near(rate.observe(Exponential(rate=rate), [0.5, 1.5, 2]).mean(1), 1)
    assert near(rate.observe(Poisson(rate), [0, 3, 5]).mean(1), 2.5)
    assert near(rate.observe(Normal(0, 1) / np.sqrt(rate), 2).mean(1), 2.5 / 3)
    assert near(mu.observe(3 - 2 * (mu + Normal(0, 1)), 1).mean(1), 0.5)
    assert near(mu.observe(repeat(2, lambda: Normal(mu, 1)), [1, 2]).mean(1), 1)
    assert near(mu.observe(Normal(mu, 1), 1).mean(1, method="qmc"), 0.5)
    assert near(p.observe(Categorical({"a": p, "b": 1 - p}), list("aab") * 15).mean(1), 32 / 49)
    assert near(mu.observe(np.exp(mu + Normal(0, 1)), math.e).mean(1), 0.5)
    assert near(rate.observe(np.log(Exponential(rate=1)) - np.log(rate), 0).mean(1), 1.5)
    pair = MultivariateNormal([0, 0], [[1, 0.6], [0.6, 1]])
    assert near(pair[0].observe(pair[1], 2).mean(1), 1.2)
    seen = Normal(mu, 1)
    assert near((seen + mu).observe(seen, 1).mean(1), 1.5)
    draws = take(1, mu.observe(seen, 1), 5000)
    assert stats.kstest(draws, stats.norm(0.5, 0.5**0.5).cdf).pvalue > 1e-6
    side = Choice([-1, 1])
    assert prob(side.observe(Normal(side, 1), 0.5) == 1) == pytest.approx(1 / (1 + math.exp(-1)))
    with pytest.raises(ValueError, match="effective draws"):
        mu.observe(Normal(mu**3, 1e-12), 0.3).mean(1, method="mc")


def test_qmc():
    x = np.exp(Normal(Uniform(0, 1), 0.5)) + Categorical({1: 1, 5: 3}) + Binomial(Poisson(3), 0.5)
    truth = (math.e - 1) * math.exp(0.125) + 4 + 1.5
    estimate = x.mean(1, method="qmc", samples=2**14)
    assert near(estimate, truth)
    assert estimate.stderr < x.mean(1, method="mc", samples=2**14).stderr / 5
    spread = Normal(0, 1) + Normal(0, 1)
    assert near(Normal(0, spread).condition(spread > 0).variance(1, method="qmc"), 2)
    assert prob(spread > 99, 1, method="qmc").interval()[1] < 1e-4
    assert near(
        prob(spread.condition(spread**3 > 64) > 4.5, 1, method="qmc"),
        stats.norm.sf(4.5, 0, 2**0.5) / stats.norm.sf(4, 0, 2**0.5),
    )
    for unfit in (
        loop(0, lambda s: s + Uniform(0, 1), until=lambda s: s > 1),
        Closure(Random.random),
    ):
        with pytest.raises(TypeError, match="cannot serve"):
            unfit.mean(method="qmc")
