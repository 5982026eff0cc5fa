"""Families with array and vector parameters, held to the same models one scalar at a time.

A fit fails below p = 1e-6 and an estimate beyond 5 standard errors: with about 1,500 such checks, a
change of seed raises a false alarm about once in 700 runs.
"""

import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from cases import FAMILIES, fit
from checks import die, near
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from alea_py import *
from alea_py.graph.walks import walk

ALPHA = 1e-6
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")


def parameter_sets(name):
    sets = FAMILIES[name][2]
    return [(*own, 0, 1)[:3] for own in sets] if name == "StudentT" else sets


def batch(name, rows):
    return FAMILIES[name][0](*map(list, zip(*rows, strict=True)))


def all_near(estimates, truths):
    return all(map(near, estimates, truths))


# Short batches, long ones and very long ones each have a stream layout of their own.
@pytest.mark.parametrize("copies", [1, 20, 9000])
@pytest.mark.parametrize("name", FAMILIES)
def test_each_member_fits_its_own_law(name, copies):
    sets = parameter_sets(name)
    draws = take(5, batch(name, sets * copies), 90_000 // copies)
    assert draws.shape == (90_000 // copies, len(sets) * copies)
    for place, own in enumerate(sets):
        law, drawn = FAMILIES[name][1](*own), draws[:, place :: len(sets)].ravel()
        if name == "Bernoulli":  # some are too rare for bins
            assert stats.binomtest(int(drawn.sum()), len(drawn), *own).pvalue > ALPHA
        else:
            assert fit(drawn, law) > ALPHA


@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=5)
@given(data=st.data())
def test_a_batch_answers_as_its_members_do(name, data):
    rows = data.draw(st.lists(st.sampled_from(parameter_sets(name)), min_size=1, max_size=20))
    whole, members = batch(name, rows), [FAMILIES[name][0](*row) for row in rows]
    x = float(data.draw(st.sampled_from(members)).quantile(0.6))
    for query, *arguments in [("mean",), ("stddev",), ("skewness",), ("sf", x), ("quantile", 0.3)]:
        answer = getattr(whole, query)(*arguments)
        assert answer.exact
        expected = [getattr(member, query)(*arguments) for member in members]
        np.testing.assert_allclose(answer, expected, rtol=1e-9, atol=1e-200, err_msg=query)
    weights = np.arange(1, len(rows) + 1)
    by_hand = sum(int(w) * member for w, member in zip(weights, members, strict=True))
    np.testing.assert_allclose((whole @ weights).variance(), by_hand.variance(), rtol=1e-9)


@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=3)
@given(data=st.data())
def test_a_batch_is_observed_as_its_members_are(name, data):
    make, oracle, _ = FAMILIES[name]
    sets = parameter_sets(name)
    pairs = data.draw(st.lists(st.tuples(*[st.sampled_from(sets)] * 2), min_size=1, max_size=3))
    values = [oracle(*first).ppf(0.4) for first, _ in pairs]
    coin = Bernoulli(0.3)
    sides = [np.array(side, float).T for side in zip(*pairs, strict=True)]
    whole = make(*(where(coin, b, a) for a, b in zip(*sides, strict=True)))
    by_hand = coin
    for (first, second), value in zip(pairs, values, strict=True):
        member = make(*(where(coin, b, a) for a, b in zip(first, second, strict=True)))
        by_hand = by_hand.observe(member, value)
    assert coin.observe(whole, values).mean() == pytest.approx(by_hand.mean(), rel=1e-9)


MODELS = {
    "short": lambda: Poisson([1, 20, 300]),
    "long": lambda: Binomial(np.arange(300), 0.3),
    "very long": lambda: Gamma(np.linspace(0.5, 3, 9000), rate=2),
    "random": lambda: Beta(Uniform(0.9, 9) * np.linspace(1, 2, 40), 2),
    "very long and random": lambda: Normal(Normal(0, 1) * np.arange(9000), Uniform(1, 2)),
    "truncated": lambda: Normal(np.arange(20), 1).truncate(np.arange(20) * 1.1),
    "mixture": lambda: Choice([Normal(np.arange(30), 1), Cauchy(0, 1), 7.0]),
    "from_scipy": lambda: from_scipy(stats.laplace, np.arange(20), scale=Uniform(1, 2)),
    "in a repeat": lambda: repeat(3, lambda: Normal(np.arange(20), 1).sum()),
    "conditioned": lambda: Normal(np.zeros(20), 1).condition(lambda v: v[0] > v[1]),
    "Dirichlet": lambda: Dirichlet(Uniform(0.5, 2) * np.arange(1, 20)),
    "Multinomial": lambda: Multinomial(Poisson(50), Dirichlet(np.ones(21))),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_draw_depends_only_on_the_seed_the_model_and_its_index(name):
    model, rng = MODELS[name](), Random(3)
    whole = take(Random(3), model, 2600)
    pieces = [[model.sample(rng)], take(rng, model, 30), take(rng, MODELS[name](), 2569)]
    assert np.array_equal(np.concatenate(pieces), whole)
    with using(threads=3):
        assert np.array_equal(take(3, MODELS[name](), 2600), whole)
    if name != "conditioned":
        assert np.array_equal(take(3, pickle.loads(pickle.dumps(model)), 40), whole[:40])


def test_an_executor_gives_the_same_bits():
    x = Poisson(Uniform(1, 2) * np.arange(1, 200))

    def answers():
        return x.variance(1, samples=30_000), x.quantile(0.9, 1, samples=30_000), take(1, x, 9000)

    here = answers()
    pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with pool, using(executor=pool):
        assert all(map(np.array_equal, answers(), here))


@pytest.mark.parametrize("size", [3, 40, 9000])
def test_members_and_draws_are_independent(size):
    draws = take(2, Normal(np.zeros(size), 1), 360_000 // size)
    for a, b in ((draws[1:], draws[:-1]), (draws[:, 1:], draws[:, :-1])):
        assert abs((a * b).mean()) < 5 / math.sqrt(a.size)
    assert len(np.unique(draws)) == draws.size


def test_a_million_members_are_one_node_with_exact_moments():
    g = np.random.default_rng(1)
    counts, chances = g.integers(1, 2000, 10**6), g.random(10**6)
    x = Binomial(counts, chances)
    assert len(walk([x._node])) == 1
    mean, variance = stats.binom.stats(counts, chances)
    assert x.mean().exact and np.allclose(x.mean(), mean, 1e-13, 0)
    assert np.allclose((2 * x + 1).variance(), 4 * variance, 1e-9, 0)
    assert np.mean(x).stddev() == pytest.approx(variance.sum() ** 0.5 / 1e6, rel=1e-12)
    assert x[-1].pmf(5) == pytest.approx(stats.binom.pmf(5, counts[-1], chances[-1]), rel=1e-9)
    assert Normal(np.full(10**5, 1e9), 1e-3).variance()[7] == pytest.approx(1e-6, rel=1e-14)


def test_a_batch_takes_part_in_exact_inference():
    chances = np.linspace(0.05, 0.6, 300)
    total = Bernoulli(chances).sum()
    assert total.pmf(100).exact
    assert total.pmf(100) == pytest.approx(stats.poisson_binom.pmf(100, chances), rel=1e-11)
    coins = Bernoulli([0.5, Fraction(1, 3), 0.1])
    given_two = coins.condition(coins.sum() == 2).mean(method="rational").fraction
    assert given_two.tolist() == [Fraction(11, 12), Fraction(10, 12), Fraction(3, 12)]
    p = Choice([0.5, 0.25])
    posterior = p.observe(Binomial([2, 3], p), [1, 3])
    assert posterior.pmf(0.5, method="rational").fraction == Fraction(32, 35)


def test_hidden_members_are_inferred_one_by_one():
    ill = Bernoulli(np.full(60, 0.2))
    readings = np.linspace(-1, 3, 60)
    answer = ill.observe(Normal(2 * ill, 1), readings).mean()
    odds = 0.25 * stats.norm.pdf(readings, 2) / stats.norm.pdf(readings)
    assert answer.exact and np.allclose(answer, odds / (1 + odds), 1e-12, 0)


X = np.array([-1.0, 0.0, 0.5, 2.0, 3.0])
Y = np.array([-0.4, 1.1, 1.2, 3.3, 3.6])


@pytest.mark.parametrize("method", ["mc", "qmc"])
@pytest.mark.parametrize(
    "response",
    [
        lambda a, b: Normal(a + b * X, 0.8),
        lambda a, b: a + b * X + Normal(np.zeros(5), 0.8),
        lambda a, b: Normal(np.column_stack([np.ones(5), X]) @ np.stack([a, b]), 0.8),
        lambda a, b: from_scipy(stats.norm, a + b * X, 0.8),
    ],
)
def test_a_regression(response, method):
    a, b = Normal(0, 2), Normal(0, 1)
    design = np.column_stack([np.ones(5), X])
    precision = np.diag([1 / 4, 1]) + design.T @ design / 0.64
    truth = np.linalg.solve(precision, design.T @ Y / 0.64)
    assert all_near(joint(a, b).observe(response(a, b), Y).mean(1, method=method), truth)


GRID = np.array([0.5, 1, 2])


def on_the_grid(likelihood):
    weights = np.array([likelihood(s).prod() for s in GRID])
    return weights @ GRID / weights.sum()


@pytest.mark.parametrize(
    ("law", "data", "likelihood"),
    [
        (lambda s: s * Normal(X, 1), Y, lambda s: stats.norm.pdf(Y, s * X, s)),
        (
            lambda s: (s + X**2) * Normal(X, 1),
            Y,
            lambda s: stats.norm.pdf(Y, (s + X**2) * X, s + X**2),
        ),
        (
            lambda s: Categorical([Normal(s * X, 1), Normal(0, 5)], weights=[0.8, 0.2]),
            Y,
            lambda s: 0.8 * stats.norm.pdf(Y, s * X) + 0.2 * stats.norm.pdf(Y, 0, 5),
        ),
        (
            lambda s: where(Bernoulli(np.full(5, 0.8)), Normal(s * X, 1), Normal(0 * X, 5)),
            Y,
            lambda s: 0.8 * stats.norm.pdf(Y, s * X) + 0.2 * stats.norm.pdf(Y, 0, 5),
        ),
        (
            lambda s: Choice([0, Poisson(s * np.arange(1, 4))]),
            [0, 4, 0],
            lambda s: np.array([1, 0, 1]) + stats.poisson.pmf([0, 4, 0], s * np.arange(1, 4)),
        ),
        (
            lambda s: Choice([0, Exponential(scale=s * np.arange(1, 4))]),
            [0, 4, 0.5],
            lambda s: stats.expon.pdf([4, 0.5], 0, s * np.array([2, 3])),
        ),
        (
            lambda s: Normal(s * X, 1).truncate(-1),
            Y,
            lambda s: stats.truncnorm.pdf(Y, -1 - s * X, np.inf, s * X),
        ),
        (
            lambda s: Categorical("ab", weights=[s * np.arange(1, 4), 2]),
            ["a", "b", "a"],
            lambda s: np.array([s, 2, 3 * s]) / (s * np.arange(1, 4) + 2),
        ),
        (lambda s: Normal(s * X, 1), [Y, -Y, Y], lambda s: stats.norm.pdf([Y, -Y, Y], s * X)),
        (
            lambda s: Dirichlet([s, 2, 3 * s]),
            [0.2, 0.3, 0.5],
            lambda s: stats.dirichlet.pdf([0.2, 0.3, 0.5], [s, 2, 3 * s]),
        ),
        (
            lambda s: Multinomial(5, [s / 4, 0.25, 0.75 - s / 4]),
            np.array([[1, 2, 2], [0, 1, 4]]),
            lambda s: stats.multinomial.pmf([[1, 2, 2], [0, 1, 4]], 5, [s / 4, 0.25, 0.75 - s / 4]),
        ),
        (
            lambda s: MultivariateNormal([s, 0], [[2, 1], [1, 2]]),
            [[1, 2], [3, 0]],
            lambda s: stats.multivariate_normal.pdf([[1, 2], [3, 0]], [s, 0], [[2, 1], [1, 2]]),
        ),
    ],
)
def test_what_a_vector_of_data_says(law, data, likelihood):
    s = Choice(GRID)
    posterior, truth = s.observe(law(s), data), on_the_grid(likelihood)
    assert posterior.mean(method="exact") == pytest.approx(truth, rel=1e-10)


def test_a_mixture_of_batches_chooses_afresh_in_each_member():
    zeros = Normal(np.zeros(50), 1)
    mixed = Choice([zeros, Normal(10, 1)])
    assert near((mixed > 5).sum().variance(1), 50 / 4)
    assert near((mixed == zeros).sum().mean(1), 25)
    assert Choice([Bernoulli([0.5] * 4), 2]).sum().variance() == 4 * (0.25 + 2 - 1.25**2)
    # Vectors that are not batches are chosen whole.
    assert Choice([np.stack([die(), die()]), [9, 9]]).min().pmf(9) == 0.5


def test_weights_may_be_a_vector_variable():
    shares = Dirichlet({"a": 1, "b": 3})
    assert near(prob(Categorical(shares) == "b", 1), 0.75)
    assert near(prob(Categorical(pd.Series({"b": 5, "a": 6}), weights=shares) == 5, 1), 0.75)
    assert Categorical("xy", weights=Constant([[1, 1], [1, 3]])[Bernoulli(0.5)]).pmf("y") == 0.625
    with pytest.raises(ValueError, match="3 values, 2 weights"):
        Categorical("xyz", weights=shares)


def test_a_vector_of_random_length_is_a_parameter():
    counts = Poisson(repeat(Poisson(3), Uniform(1, 3)))
    assert near(counts.sum().variance(1), 3 * (2 + 1 / 3 + 4))
    assert list(take(1, counts, 5000)[:20]) == list(take(1, counts, 20))


@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        lambda x: np.array(x, np.float32),
        lambda x: np.array(x, np.uint8),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: range(1, 4),
        lambda x: [Fraction(v) for v in x],
        lambda x: [np.int16(v) for v in x],
        lambda x: pd.Series(x, dtype="Int64", index=[9, 4, 4]),
        lambda x: pd.Series(x, dtype="Float32", index=pd.date_range("2020", periods=3)),
        lambda x: pd.Series(x, dtype="category"),
        lambda x: pd.Index(x),
        lambda x: dict(zip("abc", x, strict=True)),
        Constant,
    ],
)
def test_inputs_as_people_have_them(make):
    clean, own = Binomial(np.array([1, 2, 3]), 0.25), Binomial(make([1, 2, 3]), 0.25)
    assert np.array_equal(take(1, own, 9), take(1, clean, 9))
    assert own.mean().tolist() == [0.25, 0.5, 0.75]
    p = Choice([0.25, 0.5])
    data = make([1, 2, 3]) if make is not Constant else [1, 2, 3]
    assert p.observe(Binomial(make([1, 2, 3]), p), data).mean() == pytest.approx(32.25 / 65)


def test_a_later_change_to_an_array_changes_nothing():
    rates = np.array([1.0, 2.0])
    x, y = Poisson(rates), die() * rates
    rates[:] = 9
    assert (x.mean().tolist(), y.mean().tolist()) == ([1, 2], [3.5, 7])


def test_parameters_and_data_meet_by_label():
    mu, sigma = pd.Series({"x": 1.0, "y": 2.0}), pd.Series({"y": 20.0, "x": 10.0})
    v = Normal(mu, sigma)
    assert (v["y"].mean(), v["y"].stddev(), v.summary().labels) == (2, 20, ["x", "y"])
    assert v.truncate(high={"y": 0, "x": 5}).quantile(1).tolist() == [5, 0]
    assert near(Choice([v, Normal(sigma, 1)])["y"].mean(1), 11)
    s = Choice(GRID)
    by_label = s.observe(Normal(s * mu, 1), {"y": 4, "x": 1}).mean()
    assert by_label == pytest.approx(on_the_grid(lambda s: stats.norm.pdf([1, 4], [s, 2 * s])))
    assert Normal([5], [1, 2]).mean().tolist() == [5, 5]


LABELLED = pd.Series([0.5, 1.5, 0.1], index=list("abc"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bernoulli([0.5, 0.2, 7]), "Bernoulli: p must be .* got 7.0 at position 2"),
        (lambda: Bernoulli(LABELLED), r"got 1.5 at position 1 \(label 'b'\)"),
        (lambda: Binomial([1, 2.5], Uniform(0, 1)), "n must be a whole .* at position 1"),
        (lambda: Triangular([0, 5], 2, 9), "low=5.0, mode=2.0, high=9.0 at position 1"),
        (lambda: Normal([0, "1"], 1), "mu must be .* at position 1"),
        (lambda: Normal([0, math.nan], 1), "Normal: mu must not hold NaN .* at position 1"),
        (lambda: Poisson(pd.Series([1, None], dtype="Int64")), "missing .* at position 1"),
        (lambda: Poisson([1, None]), "rate must be .* at position 1"),
        (lambda: Poisson(np.ma.array([1, 2], mask=[0, 1])), "masked"),
        (lambda: die() * np.array([1, np.nan]), "NaN .* at position 1"),
        (lambda: Normal([1, 2], [1, 2, 3]), "one length, got 2 and 3"),
        (lambda: Normal(LABELLED, LABELLED.rename({"a": "z"})), "labels must be the same"),
        (lambda: Normal([], 1), "must not be empty"),
        (lambda: Normal(joint(die(), die()), 1), "np.stack"),
        (lambda: take(1, Bernoulli(Uniform(0.9, 1) * LABELLED), 9), r"\(label 'b'\)"),
        (lambda: die().observe(Normal(X, 1), [1, 2]), "5 parts, got 2"),
        (lambda: die().observe(Normal(X, 1), 1), "a value for each"),
        (lambda: die().observe(Normal([0, 1], 1), [1, np.nan]), "data .* at position 1"),
        (lambda: die().observe(Normal(0, 1), [1, 2, pd.NA]), "data .* at position 2"),
        (lambda: die().observe(Poisson([1, 2]), [1, -3]), "count .* at position 1"),
        (lambda: die().observe(Poisson(Uniform(1, 2)), [1, 0.5]), "count .* at position 1"),
        (lambda: from_scipy(stats.gamma, [1, -1]), "out of its range at position 1"),
        (lambda: from_scipy(stats.gamma, 1, rate=2), "not the parameters"),
        (lambda: Dirichlet([1, 0]), "alpha must be .* at position 1"),
        (lambda: Dirichlet(3), "list or vector"),
        (lambda: Multinomial(3, [0.5, 0.4]), "add up to 1, got 0.9"),
        (lambda: Multinomial([3, 4], [0.5, 0.5]), "n must be one number"),
    ],
)
def test_a_bad_element_is_named(make, message):
    with pytest.raises(AleaError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda s: Normal(5, s),
        lambda s: Uniform(5, 5 + s),
        lambda s: Triangular(5 - s, 5, 5 + s),
        lambda s: PERT(5 - s, 5, 5 + s),
        lambda s: Gumbel(5, s),
        lambda s: Cauchy(5, s),
        lambda s: StudentT(1, 5, s),
        lambda s: 5 + HalfNormal(s),
        lambda s: 5 + Weibull(2, scale=s),
        lambda s: 5 + Exponential(scale=s),
        lambda s: 5 * LogNormal(mu=0, sigma=s),
        lambda s: Normal.from_interval(5 - s, 5 + s),
        lambda s: Normal(5, s).truncate(0),
    ],
)
def test_a_zero_spread_is_a_constant(make):
    assert make(0).table() == {5: 1}
    some = make(np.array([1, 0] * 10))
    draws = take(1, some, 99)
    assert set(draws[:, 1]) == {5} and len(set(draws[:, 0])) == 99
    assert (some[1].mean(), some[1].variance(), some.cdf([4.9, 5], 1)[1].tolist()) == (5, 0, [0, 1])
    assert near(prob(make(Bernoulli(0.3)) == 5, 1), 0.7)


def test_a_prior_on_a_spread_may_include_zero():
    s = Choice([0, *GRID])
    expected = on_the_grid(lambda s: stats.norm.pdf(Y, 0, s))
    assert s.observe(Normal(0, s), Y).mean() == pytest.approx(expected)


def test_scipy_families_take_variables_and_arrays():
    k, scale = Choice([1, 2]), Uniform(1, 3)
    truth = (special.gamma(2) + special.gamma(1.5)) / 2 * 2
    assert near(from_scipy(stats.weibull_min, k, scale=scale).mean(1), truth)
    assert from_scipy(stats.betabinom, 4 * k, 1, 1).mean(method="exact") == pytest.approx(3)
    assert from_scipy(stats.gamma([1, 2], scale=3)).mean().tolist() == [3, 6]
    assert from_scipy(stats.Normal, mu=[1, 2], sigma=3).variance().tolist() == [9, 9]
    draws = take(1, from_scipy(stats.poisson, np.full(20, 4)), 1000)
    assert draws.dtype == np.int64 and fit(draws.ravel(), stats.poisson(4)) > ALPHA


@pytest.mark.parametrize("alpha", [[1, 2, 3], [0.1, 0.3], [5e3, 1, 2e4], list(range(1, 40))])
def test_dirichlet(alpha):
    ours, theirs = Dirichlet(alpha), stats.dirichlet(alpha)
    draws = take(1, ours, 100_000)
    assert np.allclose(draws.sum(1), 1)
    for j in (0, len(alpha) - 1):
        marginal = stats.beta(alpha[j], sum(alpha) - alpha[j])
        assert fit(draws[:, j], marginal) > ALPHA
        assert ours[j].skewness() == pytest.approx(marginal.stats("s"))
        assert ours.cdf(0.2)[j] == pytest.approx(marginal.cdf(0.2))
    assert np.allclose(covariance(ours, ours), theirs.cov(), 1e-10, 0)
    assert np.allclose(ours.pdf(draws[:3]), theirs.pdf(draws[:3].T), 1e-9, 0)
    assert ours.entropy() == pytest.approx(theirs.entropy())
    assert near(
        (ours[0] * ours[1]).mean(1, method="qmc", samples=4096),
        theirs.cov()[0, 1] + theirs.mean()[:2].prod(),
    )


def test_a_dirichlet_of_tiny_shapes_still_adds_up():
    draws = take(1, Dirichlet([1e-4, 3e-4]), 100_000)
    assert np.allclose(draws.sum(1), 1) and abs(draws[:, 0].mean() - 0.25) < 0.007


@pytest.mark.parametrize(
    ("n", "p"),
    [(6, [0.5, 0.3, 0.2]), (10**6, [0.1, 0, 0.9]), (40, np.arange(1, 12) / 66), (3, [0.25] * 4)],
)
def test_multinomial(n, p):
    ours, theirs = Multinomial(n, p), stats.multinomial(n, p)
    draws = take(1, ours, 100_000)
    assert draws.dtype == np.int64 and (draws.sum(1) == n).all()
    for chosen in ([0], [len(p) - 1], [1, 2]):
        assert fit(draws[:, chosen].sum(1), stats.binom(n, np.take(p, chosen).sum())) > ALPHA
    assert np.allclose(covariance(ours, ours), theirs.cov(), 1e-10, 1e-10)
    assert ours.pmf(tuple(draws[0])) == pytest.approx(theirs.pmf(draws[0]), rel=1e-7)
    assert ours.pmf(tuple(draws[0] + 1)) == 0
    assert near(ours[2].mean(1, method="qmc", samples=4096), n * p[2])


def test_a_multinomial_is_exact_in_a_model():
    counts = Multinomial(4, {"a": 0.5, "b": 0.25, "c": 0.25})
    ways = [(a, b, 4 - a - b) for a in range(5) for b in range(min(a, 5 - a))]
    truth = stats.multinomial(4, [0.5, 0.25, 0.25]).pmf(ways).sum()
    assert prob(counts["a"] > counts["b"], method="rational").fraction == pytest.approx(truth)
    assert Multinomial(Choice([0, 1]), [0.25, 0.75]).table() == pytest.approx(
        {(0, 0): 0.5, (1, 0): 0.125, (0, 1): 0.375}
    )
    assert counts.entropy() == pytest.approx(stats.multinomial(4, [0.5, 0.25, 0.25]).entropy())


def test_a_large_book_of_losses_has_exact_moments():
    exposure = np.random.default_rng(0).uniform(1, 100, 50_000)
    loss = (Bernoulli(np.full(50_000, 0.01)) * LogNormal.from_moments(exposure, exposure)).sum()
    assert loss.mean() == pytest.approx(0.01 * exposure.sum(), rel=1e-12)
    assert loss.variance() == pytest.approx((0.02 - 1e-4) * (exposure**2).sum(), rel=1e-12)
    for severity in (
        Pareto([0.9, 3], scale=1),
        np.stack([Pareto(0.9, scale=1), Pareto(3, scale=1)]),
    ):
        total = (Bernoulli([0, 0.5]) * severity).sum()
        assert (total.mean(), total.variance()) == pytest.approx((0.75, 0.9375))
    flags = Bernoulli([0.5, 0.5])
    assert (flags * Bernoulli([1, 1]) + flags).sum().variance() == 2
    assert Categorical([([0, 0], [1, 3]), ([10, 20], [1, 1])]).mean().tolist() == [5, 5]


def test_fixed_items_are_exactly_their_values():
    assert LogNormal.from_moments(100, 0).table() == {100: 1}
    assert set(take(1, LogNormal.from_interval([100, 5], [100, 9]), 9)[:, 0]) == {100}
    assert prob(PERT([0.1, 0.2], [0.1, 0.2], [0.1, 0.2]).sum() <= 0.3) == 1
    assert Normal([10, 5], [1, 0]).truncate(0).mean(1, tol=0.01, method="mc")[1].stderr == 0


def test_a_batchs_quantile_function_is_applied_member_by_member():
    u = Uniform([0, 0], 1)
    uniforms, values = take(1, joint(u, Gamma([1, 4], scale=2).quantile(u)), 9)
    np.testing.assert_allclose(values, stats.gamma.ppf(uniforms, [1, 4], 0, 2))


@pytest.mark.parametrize(
    "make",
    [
        lambda a: from_scipy(stats.gamma, a, scale=2),
        lambda a: from_scipy(stats.pareto, a),
        lambda a: from_scipy(stats.t, a),
        lambda a: from_scipy(stats.nbinom, a, 0.4),
        lambda a: from_scipy(stats.Normal, mu=a, sigma=2),
        lambda a: Normal(a, 2).truncate(1, 9),
        lambda a: Normal(0, 1).truncate(4 * a),
        lambda a: Gamma(a, rate=2).truncate(0.5),
        lambda a: Poisson(a).truncate(1),
        lambda a: Geometric(a / 10).truncate(3, 400),
        lambda a: Geometric(a / 100).truncate(3),
        lambda a: Cauchy(a, 1).truncate(0),
        lambda a: Cauchy(a, 1).truncate(-1e4, 1e5),
        lambda a: LogNormal(mu=0, sigma=a / 2).truncate(1),
        lambda a: Triangular(0, a, 7).truncate(0.3),
    ],
)
def test_moments_of_a_long_batch_need_no_law_for_each_member(make, monkeypatch):
    monkeypatch.delattr("alea_py.passes.unroll.members")
    values = np.array([0.7, 1.5, 2.5, 6])
    batch = make(np.tile(values, 300))
    for query in ("mean", "variance"):
        found = getattr(batch, query)(method="exact")[-4:]
        wanted = [getattr(make(value), query)() for value in values]
        assert list(found) == pytest.approx(wanted, rel=1e-10, nan_ok=True)


def test_moments_of_a_batch_of_power_tails_up_to_where_they_diverge(monkeypatch):
    monkeypatch.delattr("alea_py.passes.unroll.members")
    shapes = np.array([0.5, 1, 1.001, 1.5, 2, 2.001, 2.1, 3, 40])
    tails, law = Pareto(shapes, scale=1).truncate(2), stats.pareto(shapes, scale=2)
    assert np.allclose(tails.mean(method="exact"), law.mean(), 1e-9)
    assert np.allclose(tails.variance(method="exact"), law.var(), 1e-9)
    df = np.array([1.01, 2.01, 3, 9])
    half = StudentT(df).truncate(high=0)
    mean = -2 * df / (df - 1) * stats.t.pdf(0, df)
    assert np.allclose(half.mean(method="exact"), mean, 1e-9)
    assert np.allclose(half.variance(method="exact")[1:], (df / (df - 2) - mean**2)[1:], 1e-9)


def test_an_error_does_not_print_a_whole_array():
    with pytest.raises(TypeError, match=r"LogNormal\(mu=0, sigma=…\)$"):
        LogNormal(0, np.ones(900))


def test_chances_of_a_long_truncated_or_scipy_batch(monkeypatch):
    monkeypatch.delattr("alea_py.passes.unroll.members")
    a = np.linspace(1, 3, 50)
    cut, law = Normal(a, 1).truncate(0), stats.truncnorm(-a, np.inf, a)
    assert np.allclose(cut.cdf(2, method="exact"), law.cdf(2), 1e-12)
    assert np.allclose(cut.quantile(0.9, method="exact"), law.ppf(0.9), 1e-12)
    counts, law = Poisson(a).truncate(1), stats.poisson(a)
    assert np.allclose(counts.sf(2, method="exact"), law.sf(2) / law.sf(0), 1e-12)
    assert np.allclose(from_scipy(stats.chi, a).sf(2, method="exact"), stats.chi.sf(2, a), 1e-12)


@pytest.mark.parametrize("query", [covariance, correlation])
def test_a_matrix_on_arrays_is_that_of_the_pairs(query):
    shared, own = Uniform(0, 3), Gamma([1, 2, 3], rate=2)
    scaled = Normal([1, 2, 3], 2) * Poisson([3, 2, 1])
    vectors = [own * [1, 0, -2] + shared, scaled - own, shared * [4, 0], Dirichlet([1, 2, 3]) + own]
    for x in vectors:
        for y in vectors:
            pairs = [[query(a, b, method="exact") for b in y] for a in x]
            np.testing.assert_allclose(query(x, y, method="exact"), pairs, 1e-12, 1e-15)


MIXING = np.arange(12.0).reshape(3, 4) % 5 - 1


@pytest.mark.parametrize("source", [Gamma([1, 2, 3, 4], rate=2), Dirichlet([1, 2, 3, 4])])
@pytest.mark.parametrize(
    "function",
    [
        lambda v: 5 + v.cumsum() * [1, 2, 0, 4] - v,
        lambda v: np.diff(v * [4, 3, 2, 1])[::-1],
        lambda v: (MIXING @ v.cumsum())[1:] + v[:2],
        lambda v: MIXING.T @ (MIXING @ v) / 2,
    ],
)
def test_moments_where_elements_are_mixed(source, function):
    shared = Uniform(0, 3)
    x = function(source + shared)
    constant = function(np.zeros(4))
    matrix = np.array([function(row) - constant for row in np.eye(4)]).T
    inner = np.array([[covariance(a, b) for b in source] for a in source]) + 0.75
    expected = matrix @ inner @ matrix.T
    np.testing.assert_allclose(x.mean(), constant + matrix @ (source.mean() + 1.5), 1e-12, 1e-13)
    np.testing.assert_allclose(x.variance(), np.diag(expected), 1e-12)
    np.testing.assert_allclose(covariance(x, x), expected, 1e-12, 1e-13)
    np.testing.assert_allclose(covariance(x, source + shared), matrix @ inner, 1e-12, 1e-13)
    assert x.sum().variance() == pytest.approx(expected.sum(), 1e-12)
    assert covariance(x[0], x[-1]) == pytest.approx(expected[0, -1], 1e-12)


def test_a_long_walk_has_exact_moments():
    walk, steps = 100 + Normal(np.ones(1000), 2).cumsum(), np.arange(1, 1001)
    assert np.array_equal(walk.mean(), 100 + steps)
    assert np.array_equal(covariance(walk, walk), 4 * np.minimum.outer(steps, steps))
    # The elements of a product with it are not independent.
    short = Normal([0, 0], 1).cumsum() * Normal([1, 1], 1)
    assert short.sum().variance() == 8


def test_the_covariances_of_a_long_batch_take_no_step_for_each_pair(monkeypatch):
    monkeypatch.delattr("alea_py.combinators.queries.answer")
    x = Normal(0, np.arange(1, 501)) + Normal(0, 3)
    assert np.array_equal(covariance(x, x), np.diag(np.arange(1, 501) ** 2) + 9)


def test_a_long_batch_of_poissons_has_an_exact_sum():
    rates = np.linspace(0.5, 3, 50_000)
    total = Poisson(rates).sum()
    assert total.cdf(87_000, method="exact") == pytest.approx(stats.poisson.cdf(87_000, 87_500))
    few = Poisson([1, 2]).sum()
    assert few.pmf(2) == pytest.approx(stats.poisson.pmf(2, 3))
    assert few.condition(few > 2).mean() == pytest.approx(
        stats.poisson.expect(args=(3,), lb=3, conditional=True)
    )


def test_a_batch_of_scipy_pickles():
    batch = pickle.loads(pickle.dumps(from_scipy(stats.laplace, [1, 2], 3)))
    assert batch.cdf(0) == pytest.approx(stats.laplace.cdf(0, [1, 2], 3))
