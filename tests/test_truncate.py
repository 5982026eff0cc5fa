"""`truncate`, against SciPy. Each check on draws has a false alarm once in a million."""

import math
from fractions import Fraction

import numpy as np
import pytest
from checks import assert_exact_and_sampled, die, near
from scipy import stats

from alea_py import *
from alea_py.errors import ParameterError
from alea_py.laws.continuous import ContinuousLaw

# A family with its last parameter open, SciPy's law for it, two values of it, and a range.
CASES = {
    "normal": (lambda s: Normal(1, s), lambda s: stats.norm(1, s), (1, 2), 0, 3),
    "normal tail": (lambda s: Normal(0, s), lambda s: stats.norm(0, s), (1, 2), 9, math.inf),
    "normal shoulder": (lambda s: Normal(1, s), lambda s: stats.norm(1, s), (1, 3), -1, 0),
    "gamma": (lambda r: Gamma(2, rate=r), lambda r: stats.gamma(2, 0, 1 / r), (1, 9), 2, 4),
    "beta": (lambda b: Beta(2, b), lambda b: stats.beta(2, b), (1, 5), -math.inf, 0.01),
    "poisson": (Poisson, stats.poisson, (0.01, 2), 1, math.inf),
    "poisson tail": (Poisson, stats.poisson, (1, 3), 19.5, 23),
    "binomial": (lambda p: Binomial(40, p), lambda p: stats.binom(40, p), (0.2, 0.9), 5, 12),
    "geometric": (Geometric, stats.geom, (0.001, 0.5), 3, 10**4),
}


def truncated_cdf(law, low, high, x):
    below = math.ceil(low) - 1 if hasattr(law.dist, "pmf") else low
    if law.cdf(below) > 0.5:
        return (law.sf(below) - law.sf(x)) / (law.sf(below) - law.sf(high))
    return (law.cdf(x) - law.cdf(below)) / (law.cdf(high) - law.cdf(below))


@pytest.mark.parametrize("name", CASES)
def test_fixed_and_random_parameters(name):
    family, oracle, values, low, high = CASES[name]
    parameter = Choice(values)
    chosen, draws = take(1, joint(parameter, family(parameter).truncate(low, high)), 40_000)
    assert stats.binomtest(int((chosen == values[0]).sum()), 40_000).pvalue > 1e-6
    for value in values:
        fixed = family(value).truncate(low, high)
        points = fixed.quantile([0.2, 0.5, 0.9])
        truth = truncated_cdf(oracle(value), low, high, np.asarray(points))
        np.testing.assert_allclose(fixed.cdf(points, method="exact"), truth, 1e-9)
        for sample in (draws[chosen == value], take(2, fixed, 20_000)):
            assert low <= sample.min() and sample.max() <= high
            for x, p in zip(points, truth, strict=True):
                assert (
                    stats.binomtest(int((sample <= x).sum()), len(sample), min(p, 1)).pvalue > 1e-8
                )


def test_a_draw_depends_on_its_index_alone():
    x = Normal(Uniform(-4, 4), 1).truncate(2)
    rng = Random(1)
    assert [x.sample(rng) for _ in range(50)] == take(1, x, 10**5)[:50].tolist()


def test_bounds_may_be_variables_and_far_out():
    d = die()
    assert_exact_and_sampled(die().truncate(d), 4.75)
    assert near(
        (Normal(0, 1).truncate(40 * d) - 40 * d).mean(1),
        np.mean([stats.truncnorm.mean(40 * k, np.inf) - 40 * k for k in range(1, 7)]),
    )
    assert near(Normal(d, 1).truncate(d).mean(1, method="qmc"), 3.5 + (2 / math.pi) ** 0.5)
    assert Normal(0, 1).truncate(0).pdf(1) == pytest.approx(stats.halfnorm.pdf(1))
    assert Choice(range(0, 10, 2)).truncate(3, 6).mean() == 5
    thirds = Choice([Fraction(1, 3), Fraction(2, 3), 1])
    assert thirds.truncate(Fraction(1, 3), Fraction(2, 3)).mean() == 0.5
    assert Choice([Poisson(3), Poisson(1)]).truncate(2, 6).quantile([0, 1]).tolist() == [2, 6]
    assert Bernoulli(0.3).truncate(1).mean() == 1


def test_a_mixture_is_renormalised_as_a_whole():
    assert_exact_and_sampled(Choice([die(), 6, 0]).truncate(5), (5 + 6 + 36) / 8)
    masses = stats.norm.sf([2, -1])
    means = [stats.truncnorm.mean(2, np.inf), 3 + stats.truncnorm.mean(-1, np.inf)]
    mean = Choice([Normal(0, 1), Normal(3, 1)]).truncate(2).mean(1)
    assert near(mean, np.average(means, weights=masses))


def test_the_components_of_a_fixed_mixture_are_weighed_once_for_all_draws(monkeypatch):
    sizes, log_chance = [], ContinuousLaw.log_chance

    def counted(law, low, high):
        sizes.append(len(low))
        return log_chance(law, low, high)

    monkeypatch.setattr(ContinuousLaw, "log_chance", counted)
    draws = take(1, Choice([Normal(k, 1) for k in range(200)]).truncate(0, 1), 5000)
    assert sum(sizes) < 20_000
    below = np.diff(stats.norm.cdf([[0], [0.5], [1]], np.arange(200)).sum(1))
    assert stats.binomtest(int((draws < 0.5).sum()), 5000, below[0] / below.sum()).pvalue > 1e-6


def test_a_mixture_with_no_mass_in_the_range_raises():
    with pytest.raises(ParameterError, match="no mass"):
        take(1, Choice([Uniform(0, 1), Uniform(2, 3)]).truncate(1.2, 1.8), 100)


def test_a_truncated_density_is_observed_with_its_normaliser():
    mu, ys = Choice([-1, 1]), [0.3, 1.2]
    weights = [stats.truncnorm.pdf(ys, -m, np.inf, m).prod() for m in (-1, 1)]
    truth = np.average([-1, 1], weights=weights)
    assert_exact_and_sampled(mu.observe(Normal(mu, 1).truncate(0), ys), truth)


def test_laws_from_elsewhere():
    class Ramp(RandomVar):
        def sample(self, rng):
            return rng.random() ** 0.5

    assert near(Ramp().truncate(0.5).mean(1, samples=5000), 7 / 9)
    assert from_scipy(stats.laplace()).truncate(1).mean() == pytest.approx(2)
    assert from_scipy(stats.cauchy()).truncate(0).mean() == math.inf
    assert from_scipy(stats.dlaplace(1)).truncate(0, 1).mean() == pytest.approx(1 / (math.e + 1))


def test_refusals():
    z, mu = Normal(0, 1), Uniform(0, 1)
    for no_law in (2 * z + 1, z.condition(z > 0), repeat(2, z)):
        with pytest.raises(AleaError, match="needs a law"):
            no_law.truncate(0)
    assert take(1, Normal(mu + 1, 2).truncate(0), 100).min() >= 0
    for build in (
        lambda: z.truncate(2, 1),
        lambda: z.truncate(math.nan),
        lambda: z.truncate("a"),
        lambda: die().truncate(7),
        lambda: Choice("ab").truncate(1),
        lambda: Uniform(0, 1).truncate(2, 3),
        lambda: Uniform(0, mu).truncate(0.5).mean(1),
    ):
        with pytest.raises(AleaError, match="truncate"):
            build()


def test_each_draw_of_a_normal_tail_follows_its_own_bounds():
    mu, low = Uniform(-30, 5), Uniform(0, 1)
    for sign in (1, -1):
        bounds = (low, math.inf) if sign > 0 else (-math.inf, -low)
        m, a, x = take(1, joint(mu, low, Normal(sign * mu, 2).truncate(*bounds)), 400_000)
        levels = stats.truncnorm.sf((sign * x - m) / 2, (a - m) / 2, math.inf)
        assert stats.kstest(levels, "uniform").pvalue > 1e-6
