"""Networks of small tables, against sums over every outcome in fractions."""

import itertools
import math
import operator
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alea_py import *
from alea_py.errors import EvidenceError


def network(seed, count, most_parents):
    """Its variables, and for each its parents and a table of whole weights, some of them 0."""
    source = np.random.default_rng(seed)
    variables, tables = [], []
    for place in range(count):
        parents = source.permutation(place)[:most_parents].tolist()
        weights = source.integers(0, 9, [3] * (len(parents) + 1))
        weights[..., 0] += 1
        row = Constant(weights)[tuple(variables[p] for p in parents)] if parents else weights
        variables.append(Categorical(range(3), weights=row))
        tables.append((parents, weights))
    return variables, tables


def chance(tables, outcome):
    rows = [weights[tuple(outcome[p] for p in parents)].tolist() for parents, weights in tables]
    return math.prod(Fraction(row[k], sum(row)) for row, k in zip(rows, outcome, strict=True))


@given(st.integers(0, 999), st.integers(0, 3), st.integers(0, 4), st.integers(0, 2))
def test_a_small_network_has_the_sums_of_its_outcomes(seed, most_parents, wanted, seen):
    variables, tables = network(seed, 6, most_parents)
    asked = variables[wanted].condition((variables[5] == seen) & (variables[3] != variables[1]))
    masses = [0, 0, 0]
    for outcome in itertools.product(range(3), repeat=6):
        if outcome[5] == seen and outcome[3] != outcome[1]:
            masses[outcome[wanted]] += chance(tables, outcome)
    if not sum(masses):
        with pytest.raises(EvidenceError, match="impossible"):
            asked.table()
        return
    expected = {k: float(mass / sum(masses)) for k, mass in enumerate(masses) if mass}
    assert dict(asked.table()) == pytest.approx(expected, rel=1e-13)


def test_a_wide_network_is_exact_by_default():
    """A chain of sixty causes. In the order of their effects, thirty would share one table."""
    causes = [Bernoulli(0.3) for _ in range(60)]
    table = np.array([[0.1, 0.6], [0.7, 0.9]])
    order = np.random.default_rng(1).permutation(59)
    effects = [Bernoulli(Constant(table)[causes[k], causes[k + 1]]) for k in order]
    behind = np.linalg.matrix_power(table * [0.7, 0.3], 59).sum(1) * [0.7, 0.3]
    seen = reduce(operator.and_, [effect == 1 for effect in effects])
    found = prob(causes[0].condition(seen))
    assert found.exact
    assert found == pytest.approx(behind[1] / behind.sum(), rel=1e-12)


def test_labels_and_evidence_that_would_underflow():
    weather = Choice(["sun", "rain"])
    chances = {"sun": {"walk": 1e-9, "read": 1}, "rain": {"walk": 1.01e-9, "read": 1}}
    row = Constant(chances)[weather]
    events = [Categorical(row) == "walk" for _ in range(100)]
    odds = (Fraction(101, 100) * (1 + Fraction(1, 10**9)) / (1 + Fraction(101, 10**11))) ** 100
    found = weather.condition(reduce(operator.and_, events)).pmf("rain")
    assert found == pytest.approx(float(odds / (1 + odds)), rel=1e-12)


def test_a_row_that_never_occurs_may_be_invalid():
    a = Choice([0, 1])
    b = Bernoulli(Constant([0, 1])[a])
    c = Categorical("xy", weights=Constant([[[1, 3], [0, 0]], [[0, 0], [1, 1]]])[a, b])
    assert a.condition(c == "x").mean() == pytest.approx(2 / 3)


def test_members_are_read_as_written_in_a_small_model():
    is_tenth = Choice([0.1, 0.2]).isin([Fraction(1, 10)])
    coin = Bernoulli(Choice([0.25, 0.75]))
    assert prob(is_tenth) == 0.5
    assert prob(is_tenth & Bernoulli(0.5)) == prob(is_tenth & coin) == 0.25


@pytest.mark.parametrize("weight", [1e-99, 1e77, 1e99])
def test_listed_outcomes_whose_weights_leave_the_floats(weight):
    a, b, c, d = (Categorical({0: weight, 1: weight}) for _ in range(4))
    assert prob(a + b + c + d == 4) == pytest.approx(1 / 16, rel=1e-14)
    a, b, c, d = (Categorical({0: 1, 1: min(weight, 1 / weight)}) for _ in range(4))
    assert prob(a.condition(a + b + c + d == 4)) == 1


@pytest.mark.parametrize("values", [[5, -3, 5, 0], [2**62, -(2**62), 7, 7], [True, False, True]])
def test_equal_values_share_a_row_of_the_table(values):
    expected = {value: values.count(value) / len(values) for value in sorted(values)}
    assert list(Choice(values).table().items()) == list(expected.items())


def test_any_error_in_an_outcome_that_is_ruled_out_is_dropped():
    class Unranked:
        def __gt__(self, other):
            raise NotImplementedError

    odd = Unranked()
    x = Choice([1, 5, odd])
    for bound in (2, Choice([2, 3])):
        assert prob((x > bound).condition(x != odd)) == 0.5
    with pytest.raises(NotImplementedError):
        prob(x > 2)


def test_a_fault_of_the_network_itself_is_not_hidden(monkeypatch):
    monkeypatch.setattr("alea_py.exact.network.marginal", None)
    rain = Bernoulli(0.2)
    with pytest.raises(TypeError, match="not callable"):
        prob(rain.condition(Bernoulli(where(rain, 0.9, 0.1))))


def test_an_operator_may_raise_anything_in_a_row_that_is_ruled_out():
    heads = Bernoulli(0.5)
    value = where(heads, Choice([None, 1j]), 1)
    assert np.stack([value, value]).sort()[0].condition(heads == 0).table() == {1: 1}
