"""What is read off a graph agrees with its draws."""

import math

import pytest

from alea_py import *


@pytest.mark.parametrize(
    ("variable", "support"),
    [
        (Binomial(49, Beta(1, 1)) / 49, (0, 1)),
        (Binomial(49, Beta(1, 1)) // 49, (0, 1)),
        (Binomial(98, 0.5) // 49 + Uniform(0, 1), (0, 3)),
        (Choice([0, 0.3]) // 0.1 + Uniform(0, 1), (0, 4)),
        (Uniform(49, 50) / Uniform(0, 49), (1, math.inf)),
        (Uniform(1, 2) / Uniform(-1, 0), (-math.inf, -1)),
        (Uniform(0, 1) / Normal(0, 1), (-math.inf, math.inf)),
        (Exponential(rate=1) / Exponential(rate=1), (0, math.inf)),
    ],
)
def test_the_support_of_a_quotient_holds_its_ends(variable, support):
    assert variable.support() == support


def test_a_table_by_quadrature_keeps_the_greatest_quotient():
    hits = Binomial(49, Beta(50, 1))
    assert (hits // 49).table(method="quadrature")[1] == pytest.approx(50 / 99)
