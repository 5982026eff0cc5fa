"""Users' functions of whole arrays, and those that return several values."""

import math

import numpy as np
import pandas as pd
import pytest
from checks import die, near
from scipy import interpolate, stats

from alea_py import *


def test_it_gives_what_the_plain_function_does():
    x, y = Normal(0, 1), Uniform(1, 2)
    curve = interpolate.CubicSpline([-9, 0, 1, 9], [3, 0, 2, 1])

    def f(x, y, *, shift):
        return stats.gamma.cdf(y, 2) * curve(x) + shift

    both = joint(lift(f, vectorized=True)(x, y, shift=2), lift(f)(x, y, shift=2))
    np.testing.assert_allclose(*take(1, both, 300))
    assert die().map(lambda k: stats.poisson.pmf(0, k), vectorized=True).mean() == pytest.approx(
        np.exp(-np.arange(1, 7)).mean()
    )
    assert near(x.map(np.cos, vectorized=True).mean(1, method="qmc"), math.exp(-0.5))


def test_it_is_called_on_few_whole_arrays():
    sizes = []

    @lift(vectorized=True)
    def f(x):
        sizes.append(len(x))
        return x * x

    assert near(f(Normal(0, 1)).mean(1), 1)
    assert len(sizes) < 12 and sum(sizes) < 100_100


def test_vectors_and_joints_go_in_and_come_out():
    def f(v, pair, named):
        assert v.shape[1:] == (3,)
        parts = (pair[0] + named["k"], v[:, ::2].astype(np.float32))
        return {"top": v.max(axis=1), "parts": parts, "word": np.where(pair[1], "y", "n")}

    v, roll = Poisson([1, 2, 3]), die()
    result = lift(f, vectorized=True)(v, joint(roll, roll > 3), joint(k=roll))
    (rows, rolls, drawn) = take(1, joint(v, roll, result), 50)
    assert np.array_equal(drawn["top"], rows.max(1)) and np.array_equal(
        drawn["parts"][0], 2 * rolls
    )
    assert drawn["parts"][1].dtype == float and np.array_equal(drawn["parts"][1], rows[:, ::2])
    assert near((result["parts"][1] @ [1, 10]).mean(1), 31) and near(
        prob(result["word"] == "y", 1), 0.5
    )
    frame = roll.map(lambda k: pd.DataFrame({"a": k, "b": -k}), vectorized=True)
    assert frame.mean() == {"a": 3.5, "b": -3.5}


def test_it_may_write_to_its_arguments():
    def f(x, v, table):
        x += table[0]
        v[:] = 0
        table[0] += 1
        return x

    x, v, table = Normal(0, 1), Normal([1, 2], 1), np.array([5.0])
    a, b, c, d = take(1, joint(x, v, lift(f, vectorized=True)(x, v, table), x + 5), 300_000)
    assert np.array_equal(c, d) and np.array_equal(a + 5, d) and b.all() and table[0] == 5


def test_it_may_return_a_buffer_that_it_uses_again():
    buffer = np.empty(10**6)

    def f(x):
        return np.multiply(x, 2, out=buffer[: len(x)])

    x = Normal(0, 1)
    assert np.array_equal(*take(1, joint(x.map(f, vectorized=True), 2 * x), 1000))


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: x[1:], "shape"),
        (np.sum, "shape"),
        (lambda x: np.ones(8), "shape"),
        (lambda x: np.stack([x, x]), "shape"),
        (lambda x: (x, 1.0), "shape"),
        (lambda x: x - x.mean(), "mixes rows"),
        (lambda x: x / np.abs(x).max(), "mixes rows"),
        (lambda x: 1e-30 * np.cumsum(x), "mixes rows"),
        (np.sort, "mixes rows"),
        (lambda x: x[::-1], "mixes rows"),
        (lambda x: x > np.quantile(x, 0.99), "mixes rows"),
        (lambda x: {"a": x, "b": stats.rankdata(x)}, "mixes rows"),
        (lambda x: x + x[0], "mixes rows"),
        (lambda x: x + np.random.default_rng().random(len(x)), "random"),
        (np.sqrt, "NaN"),
    ],
)
@pytest.mark.parametrize("use", [lambda x: x.mean(1), lambda x: take(1, x, 20)])
def test_refusals(f, message, use):
    with pytest.raises(AleaError, match=message):
        use(Normal(0, 1).map(f, vectorized=True))


def test_one_draw_is_enough_to_see_mixed_rows():
    with pytest.raises(AleaError, match="mixes rows"):
        Normal(0, 1).map(lambda x: x - x.mean(), vectorized=True).sample()


def test_a_guard_drops_its_nan():
    x = Normal(0, 1)
    assert near(where(x > 0, x.map(np.sqrt, vectorized=True) ** 4, 0).mean(1), 0.5)


def test_it_is_frozen_and_serves_in_a_loop():
    terms = {"rate": 2}
    grow = lift(lambda s, r: (s[0] * terms["rate"] + r, s[1] + 1), vectorized=True)
    result = loop((0, 0), lambda s: grow(s, Bernoulli(0.5)), steps=3)
    terms["rate"] = 9
    assert result.mean() == (3.5, 3)


def test_the_parts_of_any_lifted_function_can_be_asked_about():
    roll = die()
    quotient, remainder = pair = lift(divmod)(roll, 4)
    assert pair.mean() == (0.5, 1.5) and (4 * quotient + remainder - roll).table() == {0: 1}
    report = lift(lambda x: {"twice": 2 * x, "powers": [x, x * x]})(Normal(0, 1))
    means = report.mean(1)
    assert near(means["twice"], 0) and near(means["powers"][1], 1)
    assert report.summary(1).labels == ["twice", "powers[0]", "powers[1]"]
    assert near(report["powers"].variance(1)[1], 2)
    assert covariance(pair, roll).tolist() == pytest.approx([0.75, -1 / 12])
    with pytest.raises(AleaError, match="differ in their parts"):
        roll.map(lambda k: (1,) * k).mean()


def test_labels_go_through():
    means = pd.Series([1.0, 10, 100], index=list("abc"))
    v, backwards = Normal(means, 0.1), means[::-1]
    assert near((v.map(np.abs, vectorized=True) @ backwards).mean(1), 10101)
    assert near(lift(np.subtract, vectorized=True)(v, Normal(backwards, 1))["a"].mean(1), 0)
    assert near(lift(np.dot, vectorized=True)(v, backwards).mean(1), 10101)


def test_numpys_integers_do_not_wrap_unseen():
    z = Normal(0, 1)
    for call in (
        lambda: Poisson(100).map(lambda k: k**10, vectorized=True),
        lambda: Poisson(3).map(lambda k: k**15 / 2, vectorized=True),
        lambda: lift(np.add, vectorized=True)(z > 0, z > -1),
    ):
        with pytest.raises(AleaError, match="overflow"):
            call().mean(1)
    assert die().map(lambda k: np.arange(7)[k] & 1, vectorized=True).mean() == 0.5
