"""Where NumPy, SciPy, pandas or matplotlib mean something that is easy to miss."""

import math
import operator

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alea_py import *
from alea_py.values.arithmetic import rounded

matplotlib.use("Agg")
MEANS = np.array([[0, 1, 2], [10, 11, 12]])


@pytest.mark.parametrize(
    "key",
    [([0, 1], 1), ([1, 0], slice(1, None)), (np.array([False, True]), 0), (1, [2, 0])],
    ids=str,
)
def test_several_rows_of_a_table_and_then_a_column(key):
    table = np.stack([Normal(row, 1) for row in MEANS])
    assert table[key].mean().tolist() == MEANS[key].tolist()


def test_what_a_table_cannot_do_as_numpy_does_raises():
    table = np.stack([Normal(row, 1) for row in MEANS])
    for key in [([0, 1], [1, 0]), (slice(None), [0, 1])]:
        with pytest.raises(TypeError, match="one position, one label or a slice"):
            table[key]
    with pytest.raises(TypeError, match="not stretched"):
        Normal([0, 10], 1) + np.array([[1], [2]])


def test_a_label_that_stands_twice_is_no_key():
    series = pd.Series([1, 2, 3], index=list("aab"))
    assert Constant(series)[Choice(["b"])].mean() == 3
    with pytest.raises(KeyError, match="more than once"):
        Constant(series)[Choice(["a", "b"])].table()
    with pytest.raises(KeyError, match="more than once"):
        Normal(series, 1)[["a"]]


def test_the_inner_keys_of_a_table_may_come_in_any_order():
    row, other = {"x": 0.9, "y": 0.1}, {"y": 0.7, "x": 0.3}
    table = Constant({0: {"u": row, "v": row}, 1: {"v": other, "u": other}})
    assert Categorical(table[Choice([0, 1]), Choice("uv")]).pmf("x") == pytest.approx(0.6)


def test_labels_meet_in_a_vectorised_function_and_in_interp():
    v = Normal(pd.Series([1.0, 2, 3], index=list("abc")), 1e-9)
    weighted = lift(lambda v, w: v @ w.to_numpy(), vectorized=True)
    frame = pd.DataFrame({"p": [1, 0, 0]}, index=list("cba"))
    assert take(1, weighted(v, frame), 1).item() == pytest.approx(3)
    with pytest.raises(ValueError, match="labels must be the same"):
        weighted(v, pd.Series([1, 0, 0], index=list("xyz")))
    knots = pd.Series([0, 1, 2], index=list("cba"))
    for heights in (v, pd.Series([1, 2, 3], index=list("abc"))):
        assert take(1, np.interp(Choice([0]), knots, heights), 1).item() == pytest.approx(3)


def test_each_round_has_its_own_ties():
    values = [0.15, 0.25, 0.35, 0.45]
    x = Choice(values)
    for value, by_numpy, by_python in zip(
        *take(1, joint(x, np.round(x, 1), round(x, 1)), 40), strict=True
    ):
        assert (by_numpy, by_python) == (np.round(value, 1), round(float(value), 1))


@given(
    st.floats(allow_nan=False) | st.integers(-999, 999).map(lambda k: k / 200), st.integers(0, 15)
)
def test_round_on_a_column_is_pythons(x, digits):
    assert rounded(np.array([x]), digits).item().hex() == round(x, digits).hex()


def test_a_discrete_scipy_law_is_flat_between_its_values():
    batch = from_scipy(stats.Binomial, n=[10, 20], p=0.3)
    assert list(batch.cdf(2.5)) == pytest.approx(stats.binom.cdf(2, [10, 20], 0.3))
    assert from_scipy(stats.yulesimon(3)).sf(2.5) == pytest.approx(0.1)
    assert from_scipy(stats.poisson(3, loc=0.5)).cdf(1.7) == pytest.approx(stats.poisson.cdf(1, 3))


def test_the_entropy_of_a_wide_scipy_count():
    assert from_scipy(stats.poisson(1e6)).entropy() == pytest.approx(stats.norm(0, 1e3).entropy())
    assert from_scipy(stats.skellam(1e5, 1e5)).entropy() == pytest.approx(
        stats.norm(0, math.sqrt(2e5)).entropy()
    )
    assert from_scipy(stats.geom(0.001)).entropy() == pytest.approx(stats.geom.entropy(0.001))


def test_von_mises_goes_round_once():
    angle = from_scipy(stats.vonmises(2))
    assert (angle.cdf(4), angle.sf(4), prob(angle > 4)) == (1, 0, 0)
    assert angle.cdf(1) == pytest.approx(stats.vonmises.cdf(1, 2))


def test_odd_scipy_laws():
    assert from_scipy(stats.binom(10, 0)).moment(3) == 0
    assert from_scipy(stats.poisson_binom([0.1, 0.5, 0.9])).pmf(3) == pytest.approx(0.045)
    assert from_scipy(stats.norm()).truncate(40).mean() == pytest.approx(40.02496885)
    assert set(take(1, from_scipy(stats.poisson(3)).truncate(36), 3)) <= {36, 37, 38}


def test_a_scipy_family_with_random_parameters_in_and_out_of_our_ranges():
    """One false alarm in 50,000 runs."""
    shape = Choice([0.1, 3])
    pair = joint(shape, from_scipy(stats.pareto, shape, loc=1, scale=2))
    shapes, draws = take(1, pair, 3000)
    for own in (0.1, 3):
        assert stats.kstest(draws[shapes == own], stats.pareto(own, 1, 2).cdf).pvalue > 1e-5
    rng = Random(1)
    assert [take(rng, pair.clone(), 1)[1].item() for _ in range(8)] == draws[:8].tolist()
    counts = take(1, from_scipy(stats.binom, [3, 5] * 10, 1.0, loc=2), 2)
    assert counts.dtype == int and counts[0, :2].tolist() == [5, 7]


def test_a_truncation_whose_variance_nearly_diverges():
    found = Pareto(2.05, scale=1).truncate(2).variance()
    assert found.exact and found == pytest.approx(stats.pareto.var(2.05, scale=2))


def test_a_mixture_of_many_normals_needs_no_draws():
    places, weights = np.arange(100), np.arange(1, 101)
    mixture = Categorical([Normal(k, 2) for k in range(100)], weights=weights)
    for found, each in (
        (mixture.mean(), places),
        (mixture.pdf(3), stats.norm.pdf(3, places, 2)),
        (mixture.cdf(30), stats.norm.cdf(30, places, 2)),
    ):
        assert not found.samples and found == pytest.approx(np.average(each, weights=weights))


def test_keywords_and_indexes_in_plots():
    import matplotlib.pyplot as plt

    def axes():
        return plt.figure().add_subplot()

    z, die = Normal(0, 1), Choice(range(6))
    for index in (pd.period_range("2020", periods=3, freq="M"), pd.interval_range(0, 3)):
        assert (
            len(Poisson(pd.Series([1, 2, 3], index=index)).plot(ax=axes()).lines[0].get_xdata())
            == 3
        )
    assert die.plot(ax=axes(), title=None).get_title() == ""
    assert die.plot(ax=axes(), title="word " * 20).get_title() == "word " * 20
    assert joint(die, die // 2).plot(ax=axes(), c="red").collections[0].cmap(1.0) == (1, 0, 0, 1)
    assert joint(z, z * z).plot(ax=axes(), linewidths=2).collections[0].get_linewidths() == [2]
    grid = joint(z, z * z, -z).plot(ax=axes(), s=30).figure
    assert grid.axes[1].collections[0].get_sizes() == [30]
    plt.close("all")


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_estimates_meet_whatever_numpy_takes(operation):
    many = Normal([1, 2], 1).mean(1, method="mc", samples=100)
    plain = np.array(many)
    for other in ((1, 2), range(1, 3), np.True_):
        assert np.array_equal(operation(many, other), operation(plain, other))
        assert np.array_equal(operation(other, many), operation(other, plain))
        assert np.all(operation(many, other).stderr > 0)
    assert operation(np.True_, many[0]) == operation(1, plain[0])
    assert operation(np.complex128(1j), many[0]) == operation(1j, plain[0])
    for other in (np.ma.array([1, 2], mask=[0, 1]), np.array([1j, 2]), 1j):
        assert operation(many, other).tolist() == operation(plain, other).tolist()
    # An error bar that left out those of the list would be too short.
    assert type(operation(many, list(many))) is np.ndarray


@pytest.mark.parametrize("values", [[1, None], ["a", None], [0.5, None]], ids=str)
def test_a_frame_has_the_values_of_its_table(values):
    x = Choice(values)
    for variable in (x, joint(a=x)):
        assert list(map(repr, variable.table().to_frame().index)) == list(map(repr, values))
    assert repr(joint(a=x, b=x.clone()).table().to_frame().index[0]) == repr((values[0],) * 2)
