"""Corners of the laws and of the exact engine."""

import pytest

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
