"""Every family and sampler branch against SciPy.

A fit fails below p = 1e-6, so a change of seed raises a false alarm about once in 5,000 runs.
"""

import math

import numba
import numpy as np
import pytest
from cases import CASES, FIXED, fit
from scipy import stats

from alea_py import Random, take
from alea_py.core import driver
from alea_py.core.driver import Sampler
from alea_py.core.hat import log_height, propose
from alea_py.core.jit import scalar
from alea_py.core.lanes import Lanes, Recipe
from alea_py.core.maths import factorial_gap
from alea_py.distributions import binomial

DRAWS, ALPHA = 2_000_000, 1e-6
# The oracle's own warnings are not ours.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")


@pytest.mark.parametrize("name", CASES)
def test_draws_fit(name):
    ours, theirs = CASES[name]
    draws = take(Random(11), ours, DRAWS)
    low, high = theirs.support()
    assert low <= draws.min() <= draws.max() <= high
    assert draws.dtype == (np.float64 if hasattr(theirs, "pdf") else np.int64)
    assert fit(draws, theirs) > ALPHA


@pytest.mark.parametrize("name", FIXED)
def test_closed_forms(name):
    ours, theirs = FIXED[name]
    far = "Normal " in name  # SciPy's own truncated moments lose digits far out
    for query, value in zip(
        ("mean", "variance", "skewness", "kurtosis"), theirs.stats("mvsk"), strict=True
    ):
        answer = getattr(ours, query)()
        assert answer.exact
        if not math.isfinite(value):
            assert not math.isfinite(answer)
        elif not (far and query in ("skewness", "kurtosis")):
            assert answer == pytest.approx(value, rel=1e-6 if far else 1e-9, abs=1e-12)
    levels = np.array([1e-12, 1e-5, 0.013, 0.41, 0.93, 1 - 1e-5])
    x = np.append(theirs.ppf(levels), theirs.isf(1e-12))
    density = "pdf" if hasattr(theirs, "pdf") else "pmf"
    for query in (density, "cdf", "sf"):
        answer = getattr(ours, query)(x)
        assert answer.exact
        # Near the end of a bounded support, SciPy's tails may have only absolute accuracy.
        slack = 1e-12 if far or theirs.support()[1] < np.inf else 0
        slack = 1e-15 if (name[:6], query) == ("Pareto", "cdf") else slack
        np.testing.assert_allclose(answer, getattr(theirs, query)(x), rtol=1e-7, atol=slack)
    np.testing.assert_allclose(ours.quantile(levels[1:]), x[1:-1], rtol=1e-8)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, (_, law) in FIXED.items()
        if hasattr(law, "pdf") or np.ptp(law.ppf([0.01, 0.99])) < 1e5
    ],
)
def test_entropy(name):
    ours, theirs = FIXED[name]
    if hasattr(theirs, "pdf") and "Normal " not in name:
        expected = theirs.entropy()
    elif hasattr(theirs, "pdf"):
        expected = theirs.expect(
            lambda x: -theirs.logpdf(x), lb=theirs.ppf(1e-14), ub=theirs.isf(1e-14)
        )
    else:
        expected = stats.entropy(theirs.pmf(np.arange(theirs.ppf(1e-15), theirs.isf(1e-15) + 1)))
    assert ours.entropy().exact
    assert ours.entropy() == pytest.approx(expected, rel=1e-7, abs=1e-10)


@scalar
def _test_with_wrong_sign(x, y, c, table):
    d, margin = propose(x, c.hat)
    wrong = binomial.log_pmf_ratio(d, c.m, c.rest, c.r) + 2 * factorial_gap(c.m, d)
    under = log_height(y, margin, c.hat) <= wrong
    return binomial.value_at(d, c), under & (d >= -c.m) & (d <= c.rest)


def test_the_suite_catches_a_wrong_sign_in_h():
    stages = (binomial._squeeze, _test_with_wrong_sign)
    planted = Sampler("planted", np.int64, 128, binomial.btrs_setup, stages)
    vars(planted)["fixed"] = numba.njit(
        driver._driver(planted, varying=False)
    )  # off the disk cache
    draws = Lanes(11, 0, DRAWS).draw(Recipe(planted, (20, 0.5)), 0)
    assert fit(draws, stats.binom(20, 0.5)) < ALPHA
