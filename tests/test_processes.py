"""Loops over items, their paths, long runs, and problems with published answers.

Estimates may miss by 5 standard errors, so a false alarm comes about once in 1,500 runs.
"""

import itertools
import math
import tracemalloc
from collections import Counter
from fractions import Fraction
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from cases import fit
from checks import die, near
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from alea_py import *
from alea_py.errors import LimitError
from alea_py.runtime import loops

OZ = {
    "rain": {"rain": 1 / 2, "nice": 1 / 4, "snow": 1 / 4},
    "nice": {"rain": 1 / 2, "nice": 0, "snow": 1 / 2},
    "snow": {"rain": 1 / 4, "nice": 1 / 4, "snow": 1 / 2},
}


def tomorrow(today):
    return Categorical(Constant(OZ)[today])


def first_passage():
    return loop(0, lambda s: s + Choice([-1, 1]), until=lambda s: s == 1)


def test_the_land_of_oz():
    """Grinstead and Snell, Introduction to Probability, chapter 11."""
    weather = stationary("rain", tomorrow)
    assert weather.table() == pytest.approx({"rain": 0.4, "nice": 0.2, "snow": 0.4})
    assert weather.pmf("nice", method="rational").fraction == Fraction(1, 5)
    assert near(weather.pmf("nice", 1, method="mc"), 0.2)
    wait = loop("rain", tomorrow, until=lambda today: today == "snow").steps
    assert wait.mean(method="rational").fraction == Fraction(10, 3)


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_first_passage(method):
    walk, options = first_passage(), {"rng": 1, "method": method}
    for answer, truth in [
        (prob(walk.steps <= 3, **options), 5 / 8),
        (walk.steps.cdf(3, **options), 5 / 8),
        (walk.steps.sf([1, 5], **options)[1], 5 / 16),
        (walk.steps.pmf(3, **options), 1 / 8),
        (prob(walk.steps.isin([1, 5]), **options), 9 / 16),
        (np.minimum(walk.steps, 3).mean(**options), 2),
        (prob((walk.steps < 4) & (walk == 1), **options), 5 / 8),
        (where(walk.steps < 4, walk.steps * walk, 0).mean(**options), 7 / 8),
        (walk.condition(walk.steps <= 3).steps.mean(**options), 7 / 5),
        (walk.path[:4].min().mean(**options), -3 / 4 - 1 / 8),
        (walk.path[1].variance(**options), 1),
    ]:
        assert answer.exact == (method == "auto") and near(answer, truth)


def test_a_question_about_the_whole_of_an_unbounded_run_still_raises():
    walk = loop(0, lambda s: s + Choice([-1, -1, 1]), until=lambda s: s == 1, limit=200)
    for question in (walk.steps <= 3) | (walk == 1), walk.path[-1], walk.steps + 0:
        with pytest.raises(AleaError, match="had not stopped"):
            question.mean(1, samples=100, method="mc")


def test_an_exploding_die():
    def roll_again(state):
        roll = die()
        return state[0] + roll, roll

    result = loop((0, 6), roll_again, until=lambda state: state[1] < 6)
    assert result[0].mean().exact and result.mean() == pytest.approx((4.2, 3))
    assert result[0].mean(method="rational").fraction == Fraction(21, 5)
    assert result.steps.mean(method="rational").fraction == Fraction(6, 5)


def test_totals_that_a_chain_carries():
    def day(s):
        rained = where(s["sky"] == "rain", s["mm"] + Exponential(scale=4), s["mm"])
        return {"sky": tomorrow(s["sky"]), "mm": rained, "doubled": 2 * s["doubled"] + 1}

    def days(**stop):
        return loop({"sky": "rain", "mm": die(), "doubled": 0}, day, **stop)

    chances = pd.DataFrame(OZ).T.to_numpy()
    rainy = np.linalg.inv(np.eye(2) - chances[:2, :2])[0, 0]
    total = days(until=lambda s: s["sky"] == "snow")["mm"].mean()
    assert total.exact and total == pytest.approx(3.5 + 4 * rainy)
    rainy = sum(np.linalg.matrix_power(chances, t)[0, 0] for t in range(9))
    assert days(steps=9)["mm"].mean(method="exact") == pytest.approx(3.5 + 4 * rainy)
    assert days(steps=9)["doubled"].mean() == 511
    # A total that ends the loop is part of the chain.
    assert loop(0, lambda s: s + Choice([1, 2]), until=lambda s: s >= 2).mean() == 2.25


def test_students_t():
    v = repeat(10, Normal(0, 1))
    t = np.mean(v) / (np.std(v, ddof=1) / 10**0.5)
    assert near(t.quantile(0.975, 1), 2.262157)


def test_lions_tigers_and_bears():
    """Downey, Think Bayes, chapter 18."""
    shares = Dirichlet([1, 1, 1])
    means = shares.observe(Multinomial(6, shares), [3, 2, 1]).mean(1)
    assert all(map(near, means, [4 / 9, 3 / 9, 2 / 9]))


def test_a_drawdown():
    spending = np.linspace(30, 60, 30)
    wealth = loop(1000, lambda w, spent: w * (1 + Normal(0.05, 0.12)) - spent, over=spending)
    ours = wealth.path.quantile([0.1, 0.5, 0.9], 1)
    g, rows = np.random.default_rng(1), [np.full(10**6, 1000.0)]
    for spent in spending:
        rows.append(rows[-1] * (1 + g.normal(0.05, 0.12, 10**6)) - spent)
    theirs = np.quantile(rows, [0.1, 0.5, 0.9], axis=1).T
    assert ours.shape == (31, 3) and (abs(ours - theirs) <= 5.3 * ours.stderr).all()
    means = wealth.path.mean(1, method="qmc")
    assert (means[0], means[0].stderr) == (1000, 0)
    assert near(means[30], 1000 * 1.05**30 - spending @ 1.05 ** np.arange(30)[::-1])


def test_inverse_transforms():
    z = Normal(0, 1)
    assert (
        fit(take(1, Exponential(rate=2).quantile(Uniform(0, 1)), 10**5), stats.expon(0, 0.5)) > 1e-6
    )
    assert fit(take(1, z.cdf(z), 10**5), stats.uniform()) > 1e-6
    assert die().cdf(die()).mean() == pytest.approx(7 / 12)
    assert Poisson(3).quantile(Choice([0.5, 0.9])).table() == {3: 0.5, 5: 0.5}
    for call in (lambda: Normal(0, abs(z)).cdf(z), lambda: z.quantile(z).mean(1)):
        with pytest.raises(AleaError, match=r"fixed parameters|probability"):
            call()


def test_a_newsvendor():
    orders, demand = np.linspace(50, 150, 200), Gamma(25, scale=4)
    profit = 5 * np.minimum(demand, orders) - 3 * orders
    sold = 100 * stats.gamma.cdf(orders, 26, 0, 4) + orders * stats.gamma.sf(orders, 25, 0, 4)
    assert all(map(near, profit.mean(1), 5 * sold - 3 * orders))
    demands, profits = take(1, joint(demand, profit), 500)
    assert np.array_equal(profits, 5 * np.minimum(demands[:, None], orders) - 3 * orders)


@settings(max_examples=25)
@given(
    items=st.lists(st.integers(-2, 2), max_size=4),
    stop=st.integers(1, 9),
    steps=st.none() | st.integers(0, 5),
    random_items=st.booleans(),
)
def test_a_loop_over_items_is_pythons(items, stop, steps, random_items):
    shifts = [0, 1] if random_items and items else [0]
    expected = Counter()
    for shift, *flips in itertools.product(shifts, *[[0, 1]] * len(items)):
        path = [0]
        for item, flip in list(zip(items, flips, strict=True))[:steps]:
            if stop < 6 and path[-1] >= stop:
                break
            path.append(2 * path[-1] + (item + shift) * flip)
        expected[tuple(path)] += 1 / len(shifts) / 2 ** len(items)
    result = loop(
        0,
        lambda s, item: 2 * s + item * Bernoulli(0.5),
        over=Bernoulli(0.5) + items if len(shifts) > 1 else items,
        until=(lambda s: s >= stop) if stop < 6 else None,
        steps=steps,
    )
    assert result.path.table(method="exact") == pytest.approx(expected)
    assert result.mean(method="exact") == pytest.approx(sum(p[-1] * c for p, c in expected.items()))
    for path, last, passes in zip(
        *take(1, joint(result.path, result, result.steps), 50), strict=True
    ):
        assert tuple(path) in expected and (path[-1], len(path)) == (last, passes + 1)


def test_items_of_every_kind():
    def total(over, part=lambda item: item, **options):
        return loop(0, lambda s, item: s + part(item), over=over, **options)

    assert total(range(4)).mean() == total(iter([1, 5])).mean() == 6
    assert total(zip([1, 2], [3, 4], strict=True), lambda pair: pair[0] * pair[1]).mean() == 11
    assert total([{"a": 1}, {"a": 2}], lambda row: row["a"]).mean() == 3
    assert total(pd.Series([1, 2], index=[2020, 2021])).mean() == 3
    assert total(pd.DataFrame({"k": ["x", "y"], "v": [1, 2]}), lambda row: row["v"]).mean() == 3
    assert total("ab", lambda letter: Constant({"a": 1, "b": 5})[letter]).mean() == 6
    assert total(repeat(40, die())).variance(method="exact") == pytest.approx(40 * 35 / 12)
    assert near(total(repeat(Poisson(2), Uniform(0, 1))).mean(1), 1)
    roll = die()
    with pytest.raises(AleaError, match="given="):
        total([1, 2], lambda item: item * roll)
    assert total([1, 2], lambda item: item * roll, given=roll).variance() == 26.25
    assert total(Bernoulli([1, 0.5]), lambda item: item * roll).mean() == 5.25


def test_a_path_survives_evidence_and_clones():
    walk = loop(0, lambda s: s + Choice([-1, 1]), steps=4)
    assert walk.condition(walk == 2).path.mean().tolist() == pytest.approx([0, 0.5, 1, 1.5, 2])
    seen = walk.observe(Normal(walk.path[1], 1), 0.5)
    assert seen.path[4].mean() == pytest.approx(math.tanh(0.5)) and seen.steps.mean() == 4
    copy = walk.clone()
    assert (copy.path[-1] - copy).table() == {0: 1} and covariance(copy.path[2], walk) == 0
    assert near(repeat(2, lambda: walk.path[1] + Normal(0, 1)).sum().variance(1), 6)
    bridge = loop(0, lambda s: s + Normal(0, 1), steps=2)
    assert near(bridge.condition(bridge > 0).path.mean(1)[1], 1 / math.sqrt(math.pi))


def test_steps_are_kept_where_the_state_is_conditioned():
    walk = loop(0, lambda s: s + Choice([1, 2]), until=lambda s: s >= 2)
    rolls = repeat(30, die())
    both = joint(walk.steps, *rolls).condition(walk + rolls.sum() == 34)
    assert set(take(1, both, 200)[0]) == {1, 2}


def test_the_path_of_a_joint_state():
    result = loop({"x": 0, "v": 1}, lambda s: {"x": s["x"] + s["v"], "v": s["v"] + die()}, steps=2)
    assert result.path["x"].mean().tolist() == [0, 1, 5.5] == result.path[:, 0].mean().tolist()
    assert result.path[1].mean() == {"x": 1, "v": 4.5}
    assert near(result.path["v"].max().mean(1, method="mc"), 8)


def test_quantiles_along_a_path_take_bounded_memory_and_lose_nothing():
    path, levels = loop(0, lambda s: s + Gumbel(0, 1), steps=60).path, [0, 0.01, 0.5, 0.9, 1]
    peaks = []
    with using(threads=1):
        for samples in (150_000, 600_000):
            tracemalloc.start()
            answer = path.quantile(levels, 1, samples=samples)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
    plain = np.quantile(take(1, path, 600_000), levels, axis=0, method="inverted_cdf").T
    assert np.array_equal(answer[:, [0, -1]], plain[:, [0, -1]])
    errors = (answer - plain)[1:, 1:-1] / answer.stderr[1:, 1:-1]
    assert abs(errors).max() < 0.4 and abs(errors.mean()) < 0.05


def test_each_element_of_a_sampled_vector_has_its_own_error_bar():
    roll, z = die(), Normal(0, 1)
    with pytest.warns(AleaWarning, match="heavy"):
        means = (StudentT([30, 0.9, 30]) * z * [1, 1, 0] + [0, 0, 2]).mean(1, method="mc")
    assert (
        near(means[0], 0) and means[1].stderr == math.inf and (means[2], means[2].stderr) == (2, 0)
    )
    large = (roll * [1, 2] + 2**60).variance(1, method="mc")
    assert near(large[1], 35 / 3)
    weighted = (z * [1, 2]).observe(Normal(z, 1), 1).quantile(0.5, 1, samples=2_000_000)
    assert near(weighted[0], 0.5) and near(weighted[1], 1)


@settings(max_examples=20)
@given(
    st.lists(
        st.lists(st.integers(0, 2), min_size=4, max_size=4).filter(any), min_size=4, max_size=4
    )
)
def test_the_long_run_of_any_chain_is_its_average_over_time(weights):
    chances = np.array(weights) / np.sum(weights, axis=1, keepdims=True)
    lazy = np.linalg.matrix_power((chances + np.eye(4)) / 2, 4096)[0]
    state = stationary(0, lambda s: Categorical(range(4), weights=Constant(weights)[s]))
    assert np.allclose(state.pmf(range(4), method="exact"), lazy, 0, 1e-9)


def by_rows(moves):
    return lambda state: Categorical(range(len(moves)), weights=Constant(moves)[state])


def test_a_dense_chain_of_hundreds_of_states_is_exact():
    moves = np.random.default_rng(1).dirichlet(np.ones(300), 300)
    for variable, steps in (
        (stationary(0, by_rows(moves)), 64),
        (loop(0, by_rows(moves), steps=3), 3),
    ):
        chances = variable.table().probabilities
        assert chances.exact
        assert np.allclose(chances, np.linalg.matrix_power(moves, steps)[0], rtol=1e-12, atol=0)


def test_a_dense_chain_may_stop_or_be_trapped():
    moves = np.random.default_rng(2).dirichlet(np.ones(60), 60)
    moves[30:45, :30] = moves[30:45, 45:] = moves[45:, :45] = 0  # two sets that no run leaves
    moves /= moves.sum(1, keepdims=True)
    expected = np.linalg.matrix_power(moves, 256)[0, 30:]
    assert np.allclose(stationary(0, by_rows(moves)).table().probabilities, expected, 1e-12, 0)
    passes = np.linalg.solve(np.eye(30) - moves[:30, :30], np.ones(30))[0]
    leaving = loop(0, by_rows(moves), until=lambda state: state >= 30)
    assert leaving.steps.mean(method="exact") == pytest.approx(passes, rel=1e-12)
    with pytest.raises(AleaError):
        loop(0, by_rows(moves), until=lambda state: state >= 45).mean(method="exact")


def test_a_long_run_may_rest_on_a_variable_and_is_a_source():
    p = Choice([0.1, 0.3])
    on = stationary(0, lambda s: Bernoulli(where(s, 0.7, p)))
    assert p.condition(on == 1).mean() == pytest.approx((0.025 + 0.15) / 0.75)
    assert near((on * Normal(p, 1)).mean(1), 0.175 / 2)
    assert repeat(2, on, given=p).all().mean() == pytest.approx((1 / 16 + 1 / 4) / 2)
    queue = stationary(0, lambda n: np.clip(n + Categorical({1: 0.9, -1: 0.1}), 0, 400))
    assert queue.pmf(399) == pytest.approx(8 / 81)
    for step in (lambda s: s + Choice([-1, 1]), lambda s: s / 2 + Normal(0, 1)):
        with pytest.raises(AleaError, match="finitely many"):
            stationary(0, step).mean()


def test_the_start_takes_the_shape_and_labels_of_the_state():
    counts = loop(0, lambda s: s + Bernoulli({"a": 0.1, "b": 0.5}), steps=2)
    assert counts.pmf((0, 0)) == pytest.approx(0.2025) and counts.path["b"].mean()[2] == 1
    zeros = loop((np.zeros(2), 0), lambda s: (s[0] + Bernoulli({"a": 0, "b": 1}), 1), steps=2)[0]
    assert (zeros @ pd.Series({"b": 10, "a": 1})).mean() == 20
    shifted = Bernoulli(0.5).bind(lambda b: np.stack([Constant(b), 5])) + Bernoulli([0.1, 0.5])
    assert near(prob(shifted[1] == 6, 1), 0.5)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        (lambda s: JUMPS.get(s, s), lambda s: s.map(lambda k: JUMPS.get(k, k))),
        (lambda s: 9 if s in JUMPS else s, lambda s: where(s.isin(JUMPS.keys()), 9, s)),
        (lambda s: JUMPS[s], lambda s: Constant({0: 0, **JUMPS})[s]),
    ],
)
def test_a_dict_is_not_searched_for_the_state(wrong, right):
    with pytest.raises(AleaError, match="no dict or set"):
        loop(Bernoulli(0.5), wrong, steps=1)
    assert loop(Bernoulli(0.5), right, steps=1).mean() == 4.5
    assert loop(0, lambda s: Categorical({s + 1: 3, s - 1: 1}), steps=2).mean() == 1


JUMPS = {1: 9}


def test_other_spellings_of_the_first_steps():
    walk = first_passage()
    assert walk.observe(walk.steps, 5).path.min().mean() == -1.5
    assert repeat(2, walk.steps <= 3).sum().mean() == 1.25
    assert near(repeat(2, walk.steps <= 3).sum().mean(1, method="mc"), 1.25)
    assert (prob(2 * walk.steps + 1 <= 7), np.clip(walk.steps, 2, 3).mean()) == (5 / 8, 2.5)
    p = Choice([0.4, 0.6])
    game = loop(2, lambda s: s + 2 * Bernoulli(p) - 1, until=lambda s: s.isin([0, 4]), limit=999)
    assert near(p.observe(game.path, [2, 3, 4]).mean(1), 7 / 13)
    won, _ = joint(game, p).condition(game == 4)
    assert won.path[-1].mean(1) == 4
    with pytest.raises(IndexError, match=r"np.minimum"):
        game.path[5].mean(1)
    assert near(game.path[np.minimum(5, game.steps)].mean(1), 2)


def test_rows_of_any_kind_go_through_bind():
    rows = {"a": {"b": 1}, "b": {"a": 0.5, "c": 0.5}, "c": {"a": 1}}
    with pytest.raises(AleaError, match="bind"):
        stationary("a", lambda s: Categorical(Constant(rows)[s]))
    assert stationary("a", lambda s: s.bind(lambda k: Categorical(rows[k]))).pmf("c") == 0.2
    with pytest.raises(AleaError, match="another order"):
        stationary("rain", lambda s: Categorical(["nice", "rain", "snow"], weights=Constant(OZ)[s]))


def _queue(wait):
    return np.maximum(wait + Exponential(rate=1.25) - Exponential(rate=1), 0)


LONG_RUNS = {
    "queue": lambda: loop(0, _queue, steps=400),
    "autoregression": lambda: loop(0, lambda x: Normal(0.9 * x, 1 + abs(x) / 9), steps=400),
    "growth": lambda: loop(1, lambda x: np.exp(np.log(x) / 2 + Normal(0, 1)) ** 0.7, steps=400),
    "decimals": lambda: loop(0, lambda x: x + Choice([-0.1, 0.2]), steps=400),
    "mixture": lambda: loop(0, lambda x: Choice([x + 1, x - 1, 0]), steps=Poisson(400)),
    "chain": lambda: loop(
        0, lambda s: Categorical(range(2), weights=Constant([[9, 1], [2, 7]])[s]), steps=400
    ),
    "labels": lambda: loop(
        "dry",
        lambda s: Categorical(
            Constant({"dry": {"dry": 9, "wet": 1}, "wet": {"dry": 1, "wet": 1}})[s]
        ),
        steps=400,
    ),
    "pair": lambda: loop(
        {"n": 0, "on": False},
        lambda s: {"n": s["n"] + Poisson(where(s["on"], 2, 1)), "on": Uniform(0, 1) < 0.5},
        until=lambda s: s["n"] > 600,
    ),
    "shared, with items": lambda: (
        lambda drift: loop(0.0, lambda x, t: x + t * Normal(drift, 1), over=range(400))
    )(Normal(0, 1)),
    "uniform": lambda: loop(0.0, lambda s: Uniform(s - 1, s + 1), steps=400),
    "rate": lambda: loop(1.0, lambda s: Exponential(rate=1 + s), steps=400),
    "student": lambda: loop(0.0, lambda s: StudentT(4, s / 2, 1 + abs(s) / 9), steps=400),
    "cauchy": lambda: loop(0.0, lambda s: Cauchy(s / 2, 3), steps=400),
    "gumbel": lambda: loop(0.0, lambda s: Gumbel(s / 2, 3), steps=400),
    "weibull": lambda: loop(1.0, lambda s: Weibull(2, scale=1 + s / 9), steps=400),
    "pareto": lambda: loop(1.0, lambda s: Pareto(3, scale=1 + s / 9), steps=400),
    "half-normal": lambda: loop(1.0, lambda s: HalfNormal(1 + s / 9), steps=400),
    "vector": lambda: loop(np.zeros(3), lambda v: 0.9 * v + Normal([0, 1, 2], 1), steps=400),
    "vector as a parameter": lambda: loop(
        np.zeros(3), lambda v: Normal(v * [0.1, 0.5, 0.9], 1 + abs(v.sum()) / 9), steps=400
    ),
    "matrix": lambda: loop(
        np.zeros(2), lambda v: [[0.5, 0.1], [0.2, 0.3]] @ v + Normal([0, 1], 1), steps=400
    ),
    "stack": lambda: loop(
        np.zeros(2), lambda v: np.stack([v[1], np.maximum(v[0] + Normal(0, 1), 0)]), steps=400
    ),
    "undefined past its end": lambda: loop(
        400.0, lambda x: x - Uniform(0, 2) + 0 * np.sqrt(x), until=lambda x: x < 0
    ),
}


@pytest.mark.parametrize("name", LONG_RUNS)
def test_a_long_run_alone_has_the_draws_of_single_passes(name, monkeypatch):
    walk = LONG_RUNS[name]()
    together = joint(walk, walk.steps, walk.path)
    with monkeypatch.context() as patch:
        patch.setattr("alea_py.runtime.loops._FEW_RUNS", 0)
        wanted = [take(3, variable, 3) for variable in (walk, together)]
    passes = []
    run = loops._Runs.run
    monkeypatch.setattr(loops._Runs, "run", lambda *given: passes.append(1) or run(*given))
    found = [take(3, variable.clone(), 3) for variable in (walk, together)]
    np.testing.assert_equal(found, wanted)
    assert len(passes) < 500


@pytest.mark.parametrize("runs", [10, 300])
def test_paths_too_long_for_a_block_keep_their_draws(runs, monkeypatch):
    path = loop(0, lambda s: s + Choice([0, 1]), until=lambda s: s > 300).path
    wanted = take(1, path, runs).tolist()
    monkeypatch.setattr("alea_py.core.lanes.BLOCK_ELEMENTS", 4000)
    assert take(1, path.clone(), runs).tolist() == wanted


def test_a_long_run_alone_keeps_its_limit_its_faults_and_its_large_integers():
    with pytest.raises(LimitError, match="100% of runs had not stopped after 100,000"):
        loop(0, _queue, until=lambda wait: wait < 0).sample(Random(1))
    with pytest.raises(ZeroDivisionError):
        loop(300, lambda k: k - 1 + 0 * (Choice([1, 2]) // k), steps=400).sample(Random(1))
    with pytest.raises(LimitError, match="65536 bits"):  # after a long time at 0 or 1
        loop(0, lambda k: k * k + Bernoulli(0.001), steps=10**5).sample(Random(1))
    assert loop(1, lambda k: k + k // 4 + Choice([1]), steps=400).sample(Random(1)) == reduce(
        lambda k, _: k + k // 4 + 1, range(400), 1
    )
