"""Corners of the laws and of the exact engine."""

import numpy as np
import pytest
from scipy import integrate, stats

from alea_py import *


def test_a_network_drops_a_wrong_type_that_the_condition_rules_out():
    x, coin = Choice(["a", 1, 2]), Bernoulli(0.5)
    assert (x + coin).condition(x != "a").mean() == 2
    with pytest.raises(TypeError):
        (x + coin).condition(x != 1).mean()


@pytest.mark.parametrize(
    "make",
    [
        lambda coin: Binomial(2, 1e-200),
        lambda coin: Categorical({2: 1e-300, 1: 1e90}),
        lambda coin: Categorical([2, 1], weights=[1e-300, 1e90 + 0 * coin]),
    ],
)
def test_a_chance_that_underflows_in_a_network_is_still_possible(make):
    coin = Bernoulli(0.5)
    x = make(coin)
    assert (x + coin).condition(x == 2).mean() == 2.5


@pytest.mark.parametrize("p", [0.5, 0.043, 1e-9])
def test_a_geometric_quantile_on_and_beside_a_step(p):
    x = Geometric(p)
    for k in range(1, 30):
        step = float(x.cdf(k))
        levels = step - 1e-11, step, np.nextafter(step, 1), step + 1e-11
        assert [x.quantile(level) for level in levels] == [k, k, k + 1, k + 1]


def test_both_tails_of_a_cauchy_law():
    x = np.array([-np.inf, -1e300, -1e20, 1, 4, 1e20, np.inf])
    ours, theirs = Cauchy(1, 2), stats.cauchy(1, 2)
    np.testing.assert_allclose(np.asarray(ours.cdf(x)), theirs.cdf(x), 1e-15)
    np.testing.assert_allclose(np.asarray(ours.sf(x)), theirs.sf(x), 1e-15)


def test_a_middle_order_statistic_has_a_beta_law_of_ranks():
    third = repeat(7, Gamma(2, rate=1)).sort()[2]
    gamma, rank = stats.gamma(2), stats.beta(3, 5)
    x, q = [0.01, 1, 3], [1e-9, 0.3, 0.99]
    assert np.allclose(third.cdf(x, method="exact"), rank.cdf(gamma.cdf(x)), 1e-12, 0)
    assert np.allclose(third.sf(x), rank.sf(gamma.cdf(x)), 1e-12, 0)
    assert np.allclose(third.quantile(q), gamma.ppf(rank.ppf(q)), 1e-12, 0)
    assert np.allclose((-third).quantile(q), -gamma.ppf(rank.isf(q)), 1e-12, 0)


def test_observed_categories_add_to_a_dirichlet_prior():
    shares = Dirichlet([1, 2, 3])
    posterior = shares.observe(Categorical(list("abc"), weights=shares), list("aabc"))
    assert np.allclose(posterior.mean(method="exact"), stats.dirichlet([3, 3, 4]).mean())


def test_an_observed_size_leaves_both_signs():
    z = Normal(0.5, 1)

    def density(sign, power):
        return integrate.quad(lambda s: stats.norm(0.5).pdf(sign / s) / s ** (1 + power), 1, 2)[0]

    truth = (density(1, 1) - density(-1, 1)) / (density(1, 0) + density(-1, 0))
    sampled = z.observe(abs(z) * Uniform(1, 2), 1.0).mean(1, method="mc")
    assert abs(sampled - truth) < 5 * sampled.stderr < 0.05


def test_a_chain_with_a_dense_core_and_a_long_arm():
    size, core = 200, 40
    chances = np.eye(size, k=1)
    chances[:core, :core] += np.random.default_rng(1).random((core, core))
    chances[core:, 3] += 0.02
    chances /= chances.sum(1, keepdims=True)

    def step(state):
        return Categorical(list(range(size)), weights=Constant(chances)[state])

    steps = loop(0, step, until=lambda state: state == size - 1).steps
    truth = np.linalg.solve(np.eye(size - 1) - chances[:-1, :-1], np.ones(size - 1))[0]
    assert steps.mean(method="exact") == pytest.approx(truth, rel=1e-10)
