"""Models whose cost must grow in step with their size. Work is counted, and never timed."""

import math
import tracemalloc
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from scipy import stats

from alea_py import *
from alea_py.core.lanes import Lanes
from alea_py.runtime.tally import Tally


@pytest.fixture
def drawn(monkeypatch):
    """The size of each call of a sampler."""
    sizes, draw = [], Lanes.draw
    monkeypatch.setattr(Lanes, "draw", lambda *given: sizes.append(given[0].size) or draw(*given))
    return sizes


def mixtures():
    mu = Normal(0, 1)
    inner = [Choice([Poisson(k), Binomial(5, Uniform(0, 1)), *range(4)]) for k in range(7)]
    return [
        joint(mu, Choice([*(Normal(mu * k, 1) + k for k in range(9)), mu, 3])),
        Choice(inner),
        Choice([*map(Poisson, range(7)), Uniform(0, 1)]).map(lambda x: type(x) is int),
    ]


def test_a_component_is_drawn_only_where_it_is_chosen(drawn, monkeypatch):
    take(1, Choice([Normal(k, 1) for k in range(200)]), 5000)
    assert sum(drawn) < 3 * 5000
    found = [take(1, mixture, 500) for mixture in mixtures()]
    monkeypatch.setattr("alea_py.runtime.mixtures._FEW_OPTIONS", math.inf)
    np.testing.assert_equal(found, [take(1, mixture, 500) for mixture in mixtures()])


COIN = Choice([-1, 1])


def walk(place, left):
    if not left:
        return Constant(place)
    return Choice([-1, 1]).bind(lambda step: walk((place + step) % 5, left - 1))


def visits(place, left):
    if not left:
        return Constant(0)
    return COIN.clone().bind(lambda step: (place == 0) + visits((place + step) % 5, left - 1))


def test_a_bind_that_calls_itself_is_solved_once_for_each_state():
    moves = (np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)) / 2
    laws = [np.linalg.matrix_power(moves, k)[0] for k in range(31)]
    table, mean = walk(0, 30).table(), visits(0, 30).mean()
    assert table.exact and mean.exact
    assert list(table.values()) == pytest.approx(laws[30], rel=1e-13)
    assert mean == pytest.approx(sum(law[0] for law in laws[:30]), rel=1e-13)


def test_a_bind_that_calls_itself_draws_each_state_together(drawn):
    together = take(1, visits(0, 20), 3000)
    assert len(drawn) < 20 * 30
    rng = Random(1)
    assert together[:5].tolist() == [take(rng, visits(0, 20), 1).item() for _ in range(5)]


def test_binds_that_differ_only_in_a_type_or_a_default_stay_apart():
    def inner(x):
        return Bernoulli(0.5).bind(lambda _, own=x: type(own).__name__ + repr(own))

    table = Choice("abc").bind(lambda key: inner({"a": 1, "b": 1.0, "c": True}[key])).table()
    assert set(table) == {"int1", "float1.0", "boolTrue"}


def test_capture_and_recapture_is_exact_by_default():
    sizes = np.arange(50, 500)
    population = Choice(range(50, 500))
    tagged = population.bind(lambda size: (deal(range(size), 19) < 23).sum())
    mean = population.condition(tagged == 4).mean()
    assert mean.exact
    assert mean == pytest.approx(np.average(sizes, weights=stats.hypergeom.pmf(4, sizes, 23, 19)))


@pytest.mark.parametrize(
    "law",
    [
        stats.beta(2, b=5, loc=1, scale=3),
        stats.binom(10**12, 0.3, loc=2),
        stats.cauchy(1, 2),
        stats.chi2(3),
        stats.erlang(3, 1),
        stats.expon(1, 2),
        stats.gamma(a=0.4, scale=2),
        stats.geom(1e-7),
        stats.gumbel_r(1, 2),
        stats.halfnorm(1, 2),
        stats.lognorm(0.5, -1, 3),
        stats.nbinom(3.5, 1e-6),
        stats.norm(1, 2),
        stats.pareto(3, 1, 2),
        stats.poisson(1e11),
        stats.t(3, 1, 2),
        stats.triang(0.2, 1, 2),
        stats.uniform(1, 2),
        stats.weibull_min(1.5, 1, 2),
    ],
    ids=lambda law: law.dist.name,
)
def test_scipy_laws_that_we_have_use_our_samplers(law, monkeypatch):
    """One false alarm in 6,000 runs."""
    variable = from_scipy(law)
    monkeypatch.setattr(type(variable._node.law), "quantile", None)
    draws = take(1, variable, 5000)
    assert draws.dtype == (int if hasattr(law.dist, "pmf") else float)
    assert stats.kstest(draws, law.cdf).pvalue > 1e-5


def test_a_scipy_law_outside_our_ranges_or_with_our_name_keeps_its_own_draws():
    class Flat(stats.rv_continuous):
        def _pdf(self, x):
            return np.ones_like(x)

        def _ppf(self, q):
            return q

    assert np.ptp(take(1, from_scipy(Flat(a=0, b=1, name="norm")), 500)) < 1
    assert np.median(take(1, from_scipy(stats.pareto(0.1)), 500)) > 100


def without(variable, values):
    given = variable
    for value in values:
        given = given.condition(variable != value)
    return given


def test_a_thousand_values_are_ruled_out_exactly():
    kept = np.setdiff1d(np.arange(4000), np.arange(1000, 3000, 2))
    mean = without(Poisson(2000), range(1000, 3000, 2)).mean()
    assert mean.exact
    assert mean == pytest.approx(np.average(kept, weights=stats.poisson.pmf(kept, 2000)), rel=1e-11)


def test_a_condition_drops_rows_only_from_the_columns_that_are_live(monkeypatch):
    picked = []
    monkeypatch.setattr("alea_py.runtime.steps.pick", lambda own, _: picked.append(own) or own)
    take(1, without(Normal(0, 1), range(200)), 10)
    assert len(picked) < 10 * 200


def test_two_wide_dice_are_added_exactly():
    faces = np.random.default_rng(1).integers(50_000, size=80_000)
    chances = (Choice(faces) + Choice(range(60_000))).pmf([faces.min(), 31_234, 109_990])
    counts = [(faces == faces.min()).sum(), (faces <= 31_234).sum(), (faces > 49_990).sum()]
    assert chances.exact
    assert chances.tolist() == [count / (80_000 * 60_000) for count in counts]


def test_a_sampled_entropy_does_not_look_for_ties_at_each_merge(monkeypatch):
    sizes, grouped = [], Tally.grouped
    monkeypatch.setattr(Tally, "grouped", lambda own: sizes.append(own.draws) or grouped(own))
    entropy = Normal(0, 2).entropy(1, samples=600_000, method="mc")
    assert sum(sizes) == 600_000
    assert abs(entropy - stats.norm(0, 2).entropy()) < 4 * entropy.stderr


def test_a_sum_of_many_unequal_trials_is_exact():
    chances = np.random.default_rng(1).random(25_000)
    chances[:3] = 0, 1, 1
    total = Bernoulli(chances).sum()
    few = Bernoulli(chances[:300]).sum()
    assert total.cdf(12_400).exact
    assert total.quantile([0, 1]).tolist() == [2, 24_999]
    third = (chances * (1 - chances) * (1 - 2 * chances)).sum()
    assert total.skewness() == pytest.approx(third / (chances @ (1 - chances)) ** 1.5, rel=1e-10)
    expected = reduce(np.convolve, [[1 - p, p] for p in chances[:300]])
    assert few.pmf(range(301)).tolist() == pytest.approx(expected, rel=1e-12, abs=0)


def test_a_sum_of_trials_keeps_fractions_and_a_far_tail():
    odd = Fraction(1, 10**20 + 1)
    assert Bernoulli([odd, 0.1]).sum().pmf(2, method="rational").fraction == odd / 10
    assert Bernoulli([0.3, 0.1]).sum().pmf(2, method="rational").fraction == Fraction(3, 100)
    total = Bernoulli(np.full(400, 0.01)).sum()
    assert total.condition(total >= 399).pmf(400) == pytest.approx(1 / (1 + 400 * 99))


def test_the_greatest_of_wide_dice_is_exact():
    faces = 20_000
    chance = repeat(7, Choice(range(1, faces + 1))).max().cdf(100)
    assert chance.exact
    assert chance == pytest.approx((100 / faces) ** 7, rel=1e-10)


def test_a_long_look_at_a_tail_does_not_hold_its_draws():
    losses = np.exp(repeat(12, Normal(0, 3)))
    losses.mean(1, samples=100, method="mc")  # so that the kernels are loaded
    tracemalloc.start()
    with pytest.warns(AleaWarning, match="heavy tail"):
        losses.mean(1, samples=1000, method="mc")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6
