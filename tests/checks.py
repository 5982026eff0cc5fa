"""Checks that several files share. They allow 5 standard errors: a false alarm in a million."""

import math

import numpy as np
import pytest

from alea_py import Choice


def die():
    return Choice(range(1, 7))


def near(estimate, truth):
    is_near = abs(estimate - truth) <= 5 * estimate.stderr + 1e-12
    return np.all(is_near & (estimate.stderr < math.inf))


def assert_exact_and_sampled(variable, mean, digits=1e-9):
    assert variable.mean(method="exact") == pytest.approx(mean, rel=digits)
    assert near(variable.mean(1, method="mc", samples=20_000), mean)
