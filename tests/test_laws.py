"""Corners of the laws and of the exact engine."""

import numpy as np
import pytest
from scipy import stats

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
