"""The exact engine against a naive enumerator, and both against the sampler.

The sampler's check fails below p = 1e-8: over all the examples, a false alarm in 100,000 runs.
"""

import math
from collections import Counter
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from checks import die
from hypothesis import given, settings
from random_models import models
from scipy import stats

from alea_py import *


@settings(max_examples=max(400, settings().max_examples))
@given(models())
def test_engine_enumerator_and_sampler_agree(model):
    target, rejected, truth, total = model
    if not total:
        with pytest.raises(ValueError, match="impossible"):
            target.mean()
        return
    assert {value: p.fraction for value, p in target.table(method="rational").items()} == truth
    assert dict(target.table(method="exact")) == pytest.approx(truth, rel=1e-12)
    mean = sum(value * p for value, p in truth.items())
    assert target.variance(method="rational").fraction == sum(
        (v - mean) ** 2 * p for v, p in truth.items()
    )
    for sampled in (target, rejected) if total > 0.01 else (target,):
        counts = Counter(take(1, sampled, 3000).tolist())
        assert counts.keys() <= truth.keys()
        assert all(
            stats.binomtest(counts[v], 3000, float(p)).pvalue > 1e-8 / len(truth)
            for v, p in list(truth.items())[:8]
        )


@settings(max_examples=max(250, settings().max_examples))
@given(models(observing=True))
def test_lists_of_observations_agree_with_the_enumerator(model):
    target, rejected, truth, total = model
    if not total:
        with pytest.raises(ValueError, match="impossible"):
            target.mean(method="exact")
        return
    assert {value: p.fraction for value, p in target.table(method="rational").items()} == truth
    assert dict(target.table(method="exact")) == pytest.approx(truth, rel=1e-12)
    if total > 0.01:
        value, chance = max(truth.items(), key=lambda item: item[1])
        sampled = prob(rejected == value, 1, method="mc", samples=4000)
        assert abs(sampled - chance) <= 6 * sampled.stderr + 0.01


def exactly(estimate, truth, rel=1e-11):
    return estimate.exact and estimate == pytest.approx(float(truth), rel=rel, abs=0)


def test_large_sums_keep_their_tails():
    assert exactly(repeat(300, die()).sum().pmf(301), Fraction(300, 6**300))
    assert exactly(sum(die() for _ in range(300)).sf(1798), Fraction(301, 6**300))
    thousand = repeat(1000, die()).sum()
    assert exactly(thousand.variance(), 35000 / 12)
    assert exactly(thousand.condition(thousand <= 1001).pmf(1000), 1 / 1001)
    assert exactly(repeat(10**12, die()).sum().mean(), 3.5e12)


def test_order_statistics_of_large_pools():
    assert exactly(repeat(1000, die()).max().pmf(5), (5 / 6) ** 1000 - (4 / 6) ** 1000)
    assert exactly(repeat(101, die()).sort()[50].cdf(1), stats.binom.sf(50, 101, 1 / 6))
    assert exactly(repeat(20, Choice(range(1, 21))).sort()[-10:].sum().pmf(10), 20.0**-20)
    assert exactly(deal(range(1, 50), 6).sort()[0].mean(), 50 / 7)
    assert exactly(
        deal({"ace": 4, "other": 48}, 13).count("ace").pmf(4), stats.hypergeom.pmf(4, 52, 4, 13)
    )


def hidden_chain(seen):
    state = Bernoulli(0.5)
    for value in seen:
        state = Bernoulli(where(state, 0.7, 0.3))
        state = state.observe(Bernoulli(where(state, 0.9, 0.2)), value)
    return state


def test_auto_has_a_smaller_budget_than_exact():
    x = Choice(range(2000)) * Choice(range(2000)) % 7
    assert not x.mean(1).exact and x.mean(method="exact").exact


def test_a_table_leaves_out_what_the_cut_has_touched():
    table = (Geometric(0.5) + Geometric(0.5)).table()
    truth = stats.nbinom(2, 0.5, loc=2).pmf(list(table))
    np.testing.assert_allclose(table.probabilities, truth, 1e-9)


def test_long_evidence_does_not_underflow():
    seen, belief = np.random.default_rng(1).integers(2, size=3000).tolist(), 0.5
    for value in seen:
        prior = 0.3 + 0.4 * belief
        wet, dry = prior * (0.9 if value else 0.1), (1 - prior) * (0.2 if value else 0.8)
        belief = wet / (wet + dry)
    state = hidden_chain(seen)
    assert exactly(prob(state), belief)
    assert abs(take(1, state, 10_000).mean() - belief) < 0.025  # 5 standard errors


def test_a_hypothesis_that_underflows_can_come_back():
    bias = posterior = Choice([0.1, 0.9])
    for flips in ([1] * 500, [0] * 501):
        posterior = posterior.observe(Bernoulli(bias), flips)
    assert exactly(posterior.pmf(0.1), 0.9, rel=1e-9)


def test_infinite_supports():
    wait, a, b = Geometric(0.5), Poisson(3), Poisson(5)
    assert exactly(prob(wait + Geometric(0.5) > 400), Fraction(401, 2**400))
    assert exactly(wait.condition(wait > 10**6).mean(), 10**6 + 2)
    assert exactly(a.condition(a + b == 400).mean(), 150)
    assert exactly((1.8**wait).mean(), 9)
    assert exactly(prob(wait % 2 == 1), 2 / 3)
    assert exactly(repeat(a, Bernoulli(0.5)).sum().pmf(0), math.exp(-1.5))
    for diverging in (2**wait, (wait > 200) * 3.0**wait, (-2) ** wait):
        with pytest.raises(ValueError, match="tail"):
            diverging.mean(method="exact")


def test_closed_forms_pass_through_algebra():
    x, y, u = Normal(1, 2), Normal(3, 4), Uniform(0, 1)
    assert exactly((x * u + x + np.maximum(die(), 3)).mean(), 0.5 + 1 + 4)
    assert exactly((x * y).variance(), 5 * 25 - 9)
    assert exactly((3 - 2 * Exponential(rate=1)).skewness(), -2)
    assert exactly((x**2).variance(), 2 * 16 + 4 * 4)
    assert exactly(prob(x > y), stats.norm.sf(2 / math.sqrt(20)))
    assert exactly((x + y - x / 2).pdf(1), stats.norm.pdf(1, 3.5, math.sqrt(17)))
    assert exactly(prob(abs(x - 1) > 60), 2 * stats.norm.sf(30))
    assert exactly(prob((x < -1) | (x > 5)), stats.norm.cdf(-1) + stats.norm.sf(2))
    assert exactly((1 - 2 * u).cdf(0.5), 0.75)
    assert exactly(correlation(x + y, x), 2 / math.sqrt(20))
    assert exactly(repeat(Poisson(16), Exponential(scale=2)).sum().variance(), 16 * 8)
    assert exactly(
        repeat(5, x).cumsum()[-1].quantile(0.975), stats.norm.ppf(0.975, 5, math.sqrt(20))
    )
    assert exactly(Normal(1e200, 1e-100).stddev(), 1e-100)
    assert exactly(Normal(0, 1).moment(8), 105)
    assert (u * 0.3 + 0.1).variance(method="rational").fraction == Fraction(3, 400)
    assert not (x * np.sin(x)).mean(1).exact


@pytest.mark.parametrize(
    ("law", "density", "low", "high"),
    [
        (Normal(0, 1), lambda x: mpmath.exp(-x * x / 2), 10, 11),
        (Normal(0, 1), lambda x: mpmath.exp(-x * x / 2), 100, 101),
        (Gamma(2.5, rate=1), lambda x: x**1.5 * mpmath.exp(-x), 2000, 2100),
        (Gamma(0.5, rate=1), lambda x: x**-0.5 * mpmath.exp(-x), 0, 0.01),
        (Beta(400, 400), lambda x: (x * (1 - x)) ** 399, 0.005, 0.01),
        (StudentT(1), lambda x: 1 / (1 + x * x), -3, 500),
    ],
)
def test_truncated_laws(law, density, low, high):
    def integral(f, end=high):
        scale = density(mpmath.mpf(low + high) / 2)
        return (
            mpmath.quad(lambda x: f(x) * density(x) / scale, mpmath.linspace(low, end, 60)) * scale
        )

    x, total = law.condition((law > low) & (law < high)), integral(lambda x: 1)
    assert exactly(x.mean(), integral(lambda x: x) / total, rel=1e-9)
    median = float(x.quantile(0.5))
    assert float(integral(lambda x: 1, median) / total) == pytest.approx(0.5, rel=1e-8)
    assert exactly(x.cdf(median), 0.5, rel=1e-8)
    assert exactly(x.pdf(median), density(mpmath.mpf(median)) / total, rel=1e-8)
    draws = take(1, x, 20_000)
    assert low < draws.min() <= draws.max() < high
    assert stats.kstest(draws, lambda v: np.asarray(x.cdf(v))).pvalue > 1e-6


def test_rare_sets_of_sums_and_affine_maps():
    z, w = Normal(0, 1), Normal(0, 3) + Normal(0, 4)
    tail = stats.norm.pdf(10) / stats.norm.sf(10)
    assert exactly(z.condition(1 - 2 * z > 21).mean(), -tail)
    assert exactly(w.condition(w > 50).mean(), 5 * tail)
    draws = take(1, z.condition((z > 10) | (z < -10.1)), 20_000)
    share = stats.norm.sf(10) / (stats.norm.sf(10) + stats.norm.sf(10.1))
    assert stats.binomtest((draws > 10).sum(), 20_000, share).pvalue > 1e-6
    assert exactly(Uniform(0, 1).condition(lambda u: u < 0 or u > 0.5).mean(), 0.75)
    other = Normal(0, 1)
    shifted = z.condition(z + other > 1).mean(1)  # the sum is not all that is read
    assert abs(shifted - stats.truncnorm(0.5**0.5, np.inf).mean() * 0.5**0.5) < 5 * shifted.stderr


def test_a_truncated_heavy_tail_keeps_its_infinite_mean():
    assert StudentT(1).condition(lambda t: t > 0).mean() == math.inf


def test_a_rare_condition_is_sampled_from_its_table():
    dice = [die() for _ in range(40)]
    draws = take(1, dice[0].condition(sum(dice) == 41), 40_000)
    assert stats.binomtest((draws == 2).sum(), 40_000, 1 / 40).pvalue > 1e-6
    paths = np.array(take(1, joint(*dice).condition(sum(dice) == 60), 20_000))
    assert (paths.sum(0) == 60).all()
    ones = prob(dice[7].condition(sum(dice) == 60) == 1)
    assert stats.binomtest((paths[7] == 1).sum(), 20_000, ones).pvalue > 1e-6


def test_a_query_too_rare_to_sample_gets_a_larger_budget():
    dice = [die() for _ in range(600)]
    assert exactly(dice[0].condition(sum(dice) == 1500).mean(), 2.5)


def test_past_the_budget():
    days = repeat(23, Choice(range(365))).map(lambda days: len(set(days)) < 23)
    with pytest.raises(ValueError, match=r"table of [\d,]{20,} entries"):
        prob(days, method="exact")
    estimate = prob(days, 1, samples=20_000)
    assert estimate.method == "mc"
    assert abs(estimate - 0.5072972343) < 5 * estimate.stderr


def test_an_impossible_condition_raises():
    x, z = die(), Normal(0, 1)
    for impossible in (
        x.condition(x > 6),
        Poisson(3).condition(lambda k: k < 0),
        z.condition(x + die() == 1),
        Uniform(0, 1).condition(lambda u: u > 2),
        z.condition(z * z < -1),
        x.condition(z * z < -1),
    ):
        for call in (impossible.mean, impossible.sample):
            with pytest.raises(ValueError, match="impossible"):
                call()
