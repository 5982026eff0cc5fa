"""NumPy's functions on vectors, `@` and lookups, against NumPy on each plain value."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from checks import assert_exact_and_sampled, die, near
from hypothesis import given, settings
from hypothesis import strategies as st

from alea_py import *

W = np.array([2, -1, 3])
M = np.array([[1, 2, 0], [0, -1, 4]])
FUNCTIONS = {
    "mean": np.mean,
    "median": np.median,
    "std": np.std,
    "var": lambda v: np.var(v, ddof=1),
    "quantile": lambda v: np.quantile(v, 0.3),
    "quantiles": lambda v: np.quantile(v, q=[0, 0.75, 1]),
    "percentile": lambda v: np.percentile(v, 90, axis=0),
    "sum": lambda v: np.sum(v, axis=-1),
    "prod": np.prod,
    "min": np.min,
    "max": np.max,
    "argmin": np.argmin,
    "argmax": np.argmax,
    "sort": np.sort,
    "cumsum": np.cumsum,
    "cumprod": np.cumprod,
    ".cumprod": lambda v: v.cumprod(),
    "diff": np.diff,
    "second diff": lambda v: np.diff(v, 2),
    "concatenate": lambda v: np.concatenate([[7], v, -v[:1]]),
    "stack": lambda v: np.stack([v[1], 4, v[0]]),
    "interp": lambda v: np.interp(v, [-1, 0, 2], [5, 1, 2], right=9),
    "interp on it": lambda v: np.interp(v[0], [-2, 0, 1], v[:3]),
    "select": lambda v: np.select([v > 1, v >= 0], [v * 2, 5], -1),
    "dot": lambda v: np.dot(v[:3], W),
    "square": lambda v: v @ v,
    "matrix": lambda v: M @ v[:3],
    "by matrix": lambda v: v[:2] @ M,
    "random matrix": lambda v: np.stack([v[:2], v[1:3]]) @ v[:2],
    "places": lambda v: v[[2, 0, 0, -1]],
    "random place": lambda v: v[np.argmax(v)] + v[np.stack([np.argmin(v), 1])],
}
FIXED_ONLY = ("interp on it", "matrix", "by matrix", "random matrix")
MEMBERS = st.lists(st.integers(-2, 3), min_size=1, max_size=3, unique=True)


def key(value):
    return tuple(np.round(np.ravel(value), 9).tolist())


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=6)
@given(members=st.lists(MEMBERS, min_size=3, max_size=4), scale=st.sampled_from([1, 0.1]))
def test_the_exact_law_is_that_of_numpy_on_every_outcome(name, members, scale):
    f = FUNCTIONS[name]
    members = [[round(value * scale, 1) for value in own] for own in members]
    outcomes = list(itertools.product(*members))
    expected = Counter(key(f(np.array(outcome))) for outcome in outcomes)
    found = Counter()
    for value, chance in (
        f(np.stack([Choice(own) for own in members])).table(method="exact").items()
    ):
        found[key(value)] += chance * len(outcomes)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=4)
@given(means=st.lists(st.floats(-2, 2), min_size=3, max_size=30), ragged=st.booleans())
def test_draws_are_those_of_numpy_on_each_row(name, means, ragged):
    f, v = FUNCTIONS[name], Normal(means, 1)
    if ragged and name not in FIXED_ONLY:
        v = repeat(3 + Poisson(2), Normal(0, 2))
    for row, result in zip(*take(1, joint(v, f(v)), 70), strict=True):
        np.testing.assert_allclose(result, f(np.array(row)), rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("make", [lambda: repeat(3, die()), lambda: deal(range(1, 7), 3)])
def test_an_array_meets_a_repeat_element_by_element(make):
    v = make()
    for total, mean in (
        ((v * W).sum(), 14),
        (v @ W, 14),
        ((v.sort() * [0, 0, 0]).max(), 0),
        ((v > [0, 6, 3]).sum(), 1.5),
    ):
        assert_exact_and_sampled(total, mean)


def test_functions_act_on_the_value_and_queries_on_the_law():
    v = repeat(4, die())
    assert (np.mean(v).variance(), v.mean().tolist()) == (pytest.approx(35 / 48), [3.5] * 4)
    assert np.mean(joint(die(), die())).pmf(1.5) == pytest.approx(1 / 18)
    assert np.var(v, ddof=1).mean(method="rational").fraction == Fraction(35, 12)
    assert list(repeat(2, Choice([0.1, 0.3])).cumprod()[1].table()) == [0.01, 0.03, 0.09]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: np.mean(die()), r"X.mean\(\)"),
        (lambda: np.std(Normal(0, 1) + 1), r"X.stddev\(\)"),
        (lambda: np.quantile(die(), 0.5), r"X.quantile\(q\)"),
        (lambda: np.mean(repeat(2, die()), axis=1), "one axis"),
        (lambda: np.mean(repeat(2, die()), keepdims=True), "keepdims"),
        (lambda: np.mean(repeat(2, repeat(2, die()))), "each row"),
        (lambda: np.var(repeat(1, die()), ddof=1), "ddof"),
        (lambda: np.quantile(repeat(2, die()), 50), "q must be"),
        (lambda: np.interp(die(), [2, 1], [0, 1]), "increasing"),
        (lambda: repeat(2, die()) @ W, "inner lengths"),
        (lambda: Normal(0, 1) @ W, "needs a vector"),
        (lambda: Constant(W)[repeat(3, die()) > 3], "where"),
        (lambda: Constant(pd.Series([5, 6], index=[1, 2]))[Bernoulli(0.5)], "dict"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(AleaError, match=message):
        call()


def test_products_and_picks_match_labels():
    v = Normal({"a": 1, "b": 10}, 1)
    frame = pd.DataFrame({"b": [1, 0], "a": [2, 3]}, index=["p", "q"])
    assert (v @ pd.Series({"b": 2, "a": 3})).mean() == 23
    assert np.dot(frame, v)["q"].mean() == 3 and (v @ frame.T).mean().tolist() == [12, 3]
    groups = pd.Series(["b", "a", "b"], index=[7, 8, 9])
    assert (v[groups] + pd.Series({9: 0.5, 8: 0, 7: 0})).mean().tolist() == [10, 1, 10.5]
    assert v[pd.Series({"b": True, "a": False})]["b"].mean() == 10
    assert near(v[Categorical({"a": 1, "b": 2})].mean(1), 7)
    assert np.diff(v)["b"].mean() == 9


@pytest.mark.parametrize(
    "table",
    [
        [[1, 2, 3], [4, 5, 7]],
        ((1, 2, 3), (4, 5, 7)),
        np.array([[1, 2, 3], [4, 5, 7]], np.int8),
        pd.DataFrame([[1, 2, 3], [4, 5, 7]]),
        {1: [4, 5, 7], 0: [1, 2, 3]},
        {1: {0: 4, 1: 5, 2: 7}, 0: {2: 3, 1: 2, 0: 1}},
    ],
)
def test_lookups(table):
    i, j, table = Bernoulli(0.25), Choice(range(3)), Constant(table)
    for found in (table[i, j], table[i][j]):
        assert found.mean(method="rational").fraction == Fraction(17, 6)
        assert near(found.mean(1, method="mc"), 17 / 6)
    assert (table[i, 2].mean(), table[1, j].mean()) == (4, pytest.approx(16 / 3))
    assert table[i].mean().tolist() == [1.75, 2.75, 4]
    assert table[Bernoulli([0.5, 1]), 2].mean().tolist() == [5, 7]


def test_lookups_of_other_kinds():
    roll = die()
    assert Constant({("a", 0): 1, ("a", 1): 5})[Choice("a"), Bernoulli(0.5)].mean() == 3
    assert Constant(["no", "yes"])[roll > 4].pmf("yes") == pytest.approx(1 / 3)
    assert Constant([[1], [2, 3]])[Bernoulli(0.5), -1].mean() == 2
    assert Constant([roll, 0])[Bernoulli(0.5)].mean() == 1.75
    assert Constant(pd.Series({"x": 1, "y": 5}))[Choice("xy")].mean() == 3
    assert list((Constant([0.1, 0.2])[Bernoulli(0.5)] + 0.1).table()) == [0.2, 0.3]
    assert where(roll < 3, Constant([5, 6, 7])[roll], 0).mean() == pytest.approx(13 / 6)
    with pytest.raises(IndexError, match="index 3"):
        Constant([5, 6, 7])[roll].mean()
    with pytest.raises(KeyError, match="no label 2"):
        take(1, Constant({1: 0})[Choice([1, 2])], 9)


def test_tables_follow_numpy_or_raise():
    table = repeat(3, Bernoulli([0.5, 1]))
    assert (table * [10, 1]).mean().tolist() == [[5, 1]] * 3
    assert np.sum(table, axis=0).mean().tolist() == [1.5, 3]
    assert Constant(M)[:, Bernoulli(0.5)].mean().tolist() == [1.5, -0.5]
    for call in (
        lambda: table[:2] * [10, 1],
        lambda: np.sort(table, axis=0),
        lambda: np.sum(table),
    ):
        with pytest.raises(AleaError, match=r"np.stack"):
            call()
    assert np.stack([row * [10, 1] for row in table[:2]]).mean().tolist() == [[5, 1]] * 2
    claims = repeat(Poisson(1), Normal([5, 9], 1)).sum()
    assert take(1, claims, 9).shape == (9, 2) and near(claims.mean(1)[1], 9)


def test_the_difference_of_events_is_a_change():
    assert np.diff(repeat(5, Bernoulli(0.5)) == 1).sum().mean() == 2
    assert np.diff(repeat(5, Choice([True, False]))).sum().mean() == 2
    assert np.average(Bernoulli([0, 0.5]), weights=[1, 3]).mean() == 0.375
