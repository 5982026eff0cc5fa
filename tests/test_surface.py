"""Corners of the operators, NumPy's functions and the queries."""

import math
from fractions import Fraction

import numpy as np
import pytest

from alea_py import *

DIE = Choice(range(1, 7))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"method": "exakt"}, "method must be"), ({"sample": 9}, "got sample"), ({"tol": -1}, "tol")],
)
def test_a_shortest_interval_checks_its_options(options, message):
    with pytest.raises(AleaError, match=message):
        DIE.interval(0.5, shortest=True, **options)


def test_a_vector_of_fractions_may_pass_the_largest_float():
    means = np.stack([DIE * 10**400, DIE * -(10**400), DIE]).mean(method="rational")
    assert means.tolist() == [math.inf, -math.inf, 3.5]
    assert means[0].fraction == Fraction(7, 2) * 10**400


def test_clip_refuses_a_keyword_that_it_would_ignore():
    assert list(np.clip(DIE, min=2, max=4).table()) == [2, 3, 4]
    with pytest.raises(AleaError, match="unexpected keyword argument 'mni'"):
        np.clip(DIE, None, 4, mni=2)


def test_divmod_by_a_variable():
    assert set(joint(*divmod(7, DIE)).table()) == {divmod(7, face) for face in range(1, 7)}
