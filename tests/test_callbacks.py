"""A callback is pure and frozen, and `samples` caps its calls."""

import importlib
import itertools
import math
import multiprocessing
import os
import random
import secrets
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from types import ModuleType, SimpleNamespace

import cloudpickle
import numba
import numpy as np
import pandas as pd
import pytest
from checks import die, near
from scipy import stats

from alea_py import *

STRIKES, PAYOFFS = (1, 3, 5), pytest.approx([2.5, 1, 1 / 6])
generator, own_random = np.random.default_rng(1), random.Random(1)
COIN = Choice([-1, 1])
DRAWS = {
    "random": lambda: random.choice([-1, 1]),
    "rarely": lambda: random.random() < 0.02,
    "numpy": lambda: np.random.normal(),
    "scipy": lambda: stats.norm.rvs(),
    "generator": lambda: generator.integers(2),
    "own random": lambda: own_random.random() < 0.02,
    "fresh generator": lambda: np.random.default_rng().random() < 0.02,
    "fresh random": lambda: random.Random().random() < 0.02,
    "system": lambda: secrets.randbelow(50) == 0,
    "urandom": lambda: os.urandom(1) == b"a",
    "sample": lambda: COIN.sample(),
    "seeded take": lambda: take(1, COIN, 1)[0],
    "sampled query": lambda: COIN.mean(1, method="mc"),
}
USES = {
    "map": lambda draw: die().map(lambda x: x + draw()),
    "map at a six": lambda draw: die().map(lambda x: x + (draw() if x == 6 else 0)),
    "lift": lambda draw: lift(lambda x, y: x + draw())(Normal(0, 1), y=1),
    "bind": lambda draw: die().bind(lambda x: x + draw()),
    "predicate": lambda draw: die().condition(lambda x: x + draw() > 2),
    "repeat": lambda draw: repeat(5, lambda: draw() + 0).sum(),
    "step": lambda draw: loop(0, lambda s: s + draw(), steps=9),
    "until": lambda draw: loop(0, lambda s: s + die(), until=lambda s: s > 9 + draw()),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("draw", DRAWS)
def test_randomness_in_a_callback_is_refused(use, draw):
    with pytest.raises(AleaError, match="random draws of its own"):
        USES[use](DRAWS[draw]).mean(1, samples=500)


def test_the_refusal_stands_and_its_spellings_work():
    def swallowing(x):
        try:
            return x + COIN.sample()
        except TypeError:
            return x

    x, rng = die().map(swallowing), Random(1)
    for ask in (x.mean, x.mean, partial(x.sample, rng), partial(take, rng, x, 9)):
        with pytest.raises(AleaError, match="random draws"):
            ask()
    assert 0 < rng.random() < 1
    assert die().bind(lambda x: x + Choice([1, 2])).mean() == 5
    assert repeat(5, Bernoulli(0.5)).sum().variance() == 1.25
    assert loop(0, lambda s: s + Choice([-1, 1]), steps=9).variance() == 9
    assert near(Closure(lambda rng: rng.random() + COIN.sample(rng)).mean(1, samples=999), 0.5)


@pytest.mark.parametrize("use", USES)
def test_state_that_changes_results_is_refused(use):
    counter, queue, n = itertools.count(), list(range(10**4)), 0

    def count():
        nonlocal n
        n += 1
        return n

    for draw in (lambda: next(counter), lambda: -queue.pop(0), count):
        with pytest.raises(AleaError, match=r"an iterator|keeps state|different model"):
            USES[use](draw).mean(1, samples=500)


def test_generators_that_cannot_be_seen_are_found_by_repeating_a_call():
    law = stats.norm()
    law.random_state = np.random.default_rng(1)
    for f in (numba.njit(lambda x: x + np.random.normal()), lambda x: x + law.rvs()):
        with pytest.raises(AleaError, match="different results"):
            die().map(f).mean()
    rates = [1] * 9 + [5] * 9
    with pytest.raises(AleaError, match="keeps state"):
        loop(0, lambda s: s + Poisson(rates.pop(0)), steps=18)


def test_what_is_pure_is_allowed():
    log, cache = [], {}

    def logged(x):
        log.append(x)
        return cache.setdefault(x, x * x)

    assert die().map(logged).mean() == pytest.approx(91 / 6) and sorted(log) == [1, 2, 3, 4, 5, 6]
    assert die().map(lambda n: Binomial(n, 0.5).mean(Random(1))).mean() == 1.75
    by_seed = die().map(lambda seed: np.random.default_rng(seed).random())
    assert by_seed.mean() == pytest.approx(
        np.mean([np.random.default_rng(k).random() for k in range(1, 7)])
    )
    assert near(
        die().bind(lambda k: Closure(lambda rng: k * rng.random())).mean(1, samples=999), 1.75
    )


def test_another_thread_may_use_random():
    def while_another_draws(x):
        if len(log) in (0, 6):  # in the first call, and when it is made again
            thread = threading.Thread(target=random.random)
            thread.start(), thread.join()
        log.append(x)
        return x

    log = []
    assert die().map(while_another_draws).mean() == 3.5


strike = 0


def payoff(x):
    return max(x - strike, 0)


def with_strike(x, k):
    return max(x - (k if isinstance(k, int) else k[0]), 0)


@dataclass(slots=True)
class Option:
    k: int

    def payoff(self, x):
        return max(x - self.k, 0)

    __call__ = payoff


def test_a_sweep_sees_each_world_as_it_was(monkeypatch):
    params, listed, array, option = {"k": 0}, [[0]], np.zeros(1, int), Option(0)
    space, module, series = SimpleNamespace(), ModuleType("settings"), pd.Series({"k": 0})
    cached, vectorised, line = lru_cache(payoff), np.vectorize(payoff), np.poly1d([1, 0])
    long = np.zeros(10**5)
    builds = [
        lambda: die().map(lambda x: payoff(x)),
        lambda: die().map(partial(lambda x, by: payoff(x * by), by=1)),
        lambda: die().map(partial(with_strike, k=listed[0])),
        lambda: lift(lambda x, k: payoff(x * k))(die(), k=1),
        lambda: lift(with_strike)(die(), k=listed[0]),
        lambda: lift(with_strike)(die(), array),
        lambda: die().map(lambda x: max(x - params["k"], 0)),
        lambda: die().map(lambda x, get=params.get: max(x - get("k"), 0)),
        lambda: die().map(lambda x: max(x - space.k, 0)),
        lambda: die().map(lambda x: max(x - module.k, 0)),
        lambda: die().map(lambda x: max(x - series["k"], 0)),
        lambda: die().map(lambda x: max(line(x), 0)),
        lambda: die().map(lambda x, name="k": max(x - getattr(space, name), 0)),
        lambda: die().map(lambda x: eval("max(x - strike, 0)")),
        lambda: die().map(lambda x: max(x - with_strike.k, 0)),
        lambda: die().map(lambda x: max(x - long[-1], 0)),
        lambda: die().map(option.payoff),
        lambda: die().map(option),
        lambda: die().map(cached),
        lambda: die().map(lambda x: int(vectorised(x))),
        lambda: die().bind(lambda x: Poisson(payoff(x))),
        lambda: die().bind(lambda x: Constant(x).map(payoff)),
    ]
    swept, conditioned, closures = [], [], []
    for k in STRIKES:
        monkeypatch.setitem(globals(), "strike", k)
        params["k"] = listed[0][0] = array[0] = option.k = space.k = module.k = series["k"] = k
        line[0] = -k
        with_strike.k = long[-1] = k
        swept.append([build() for build in builds])
        conditioned.append(die().condition(lambda x: payoff(x) > 0))
        closures.append(Closure(lambda rng: payoff(6)))
    for number, variables in enumerate(zip(*swept, strict=True)):
        assert [x.mean() for x in variables] == PAYOFFS, number
    assert [x.mean() for x in conditioned] == [4, 5, 6]
    assert [x.sample() for x in closures] == [5, 3, 1]
    assert [cloudpickle.loads(cloudpickle.dumps(row[0])).mean() for row in swept] == PAYOFFS


def test_a_log_goes_on_while_the_rest_is_frozen():
    state = {"calls": 0, "k": 1}

    def f(x):
        state["calls"] += 1
        return max(x - state["k"], 0)

    x = Uniform(0, 1).map(lambda u: f(math.ceil(6 * u)))
    first = x.mean(1, samples=300)
    state["calls"] = 0
    assert x.mean(1, samples=300) == first and state["calls"] == 300
    state["k"] = 5
    assert x.mean(1, samples=300) == first


SETTINGS = """
rate = 1
def pay(x): return x * rate
def set_rate(x):
    global rate
    rate = x
class Plan:
    def pay(self, x): return x * rate
"""


@pytest.fixture
def settings(tmp_path, monkeypatch):
    (tmp_path / "my_settings.py").write_text(SETTINGS)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("my_settings")
    del sys.modules["my_settings"]


def test_a_function_may_set_a_parameter_and_then_use_it(settings):
    def by_attribute(x):
        settings.rate = x
        return settings.pay(2)

    variables = [
        die().map(by_attribute),
        die().map(lambda x: settings.set_rate(x) or settings.pay(2)),
    ]
    assert die().map(by_attribute).mean() == 7
    settings.rate = 77
    assert [x.mean() for x in variables] == [7, 7]


def test_workers_see_the_settings_of_a_module(settings):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool, using(executor=pool):
        for settings.rate in (2, 3):
            assert near(Uniform(0, 2).map(settings.pay).mean(1, samples=400), settings.rate)
        with pytest.raises(AleaError, match=r"my_settings\.rate"):
            Uniform(0, 2).map(settings.Plan().pay).mean(1, samples=400)


def test_what_reaches_a_function_by_other_ways_is_watched(settings):
    def importing(x):
        from my_settings import rate

        return x * rate

    class Scaled(RandomVar):
        def sample(self, rng):
            return settings.rate * rng.random()

    plans = Choice([settings.Plan()])
    variables = [die().map(importing), plans.map(lambda plan: plan.pay(1)), Scaled() + 1]
    settings.rate = 2
    for variable in variables:
        with pytest.raises(AleaError, match="Make the variable again"):
            variable.mean(1, samples=99)


def test_a_large_world_that_is_no_longer_watched_stays_frozen():
    table = list(range(10**4))
    x = Uniform(0, 1).map(lambda u: table[5] + u // 1)
    assert {x.sample() for _ in range(20)} == {5}
    table[5] = 0
    assert x.sample() == 5


def test_what_cannot_be_put_back_is_refused():
    class Settings:
        k = 1

    large = np.zeros(2**22)
    variables = [die().map(lambda x: x - Settings.k), die().map(lambda x: x + large[0])]
    variables.append(die().map(lambda x: [x - late].pop()))
    Settings.k = large[0] = late = 2
    for variable in variables:
        with pytest.raises(AleaError, match="Make the variable again"):
            variable.mean()
    assert die().map(lambda x: x - Settings.k + large[0]).mean() == 3.5


def test_a_used_distribution_cannot_change():
    class Loaded(RandomVar):
        def __init__(self, six):
            self.six, self.calls = six, 0

        def sample(self, rng):
            self.calls += 1
            return rng.random() < self.six

    coin = Loaded(0.1)
    coin.six = 0.2
    assert near((coin + 1).mean(1, samples=500), 1.2) and coin.calls == 500
    with pytest.raises(AleaError, match="Make a new variable"):
        coin.six = 0.9


SAMPLER = """
from alea_py import RandomVar

rate, steps = 1, [1]

def make(shift):
    class Base:
        scale = 1

    class Own(Base, RandomVar):
        def sample(self, rng):
            return abs(rate * self.scale * rng.random() + shift + steps[0])

    def move():
        nonlocal shift
        shift = 1.0

    return Own(), Base, move

own, Base, move = make(1)
"""


@pytest.mark.parametrize(
    "change",
    [
        "rate = True",
        "del rate",
        "abs = float",
        "move()",
        "steps[0] = 2",
        "Base.scale = 1.0",
        "Base.scale = __import__('numpy').ones(2)",
        "type(own).scale = 1",
        "Base.__call__ = move",
    ],
)
def test_a_change_is_seen_after_any_number_of_single_draws(change):
    space = {"__name__": __name__}
    exec(SAMPLER, space)
    own, rng = space["own"], Random(1)
    drawn = [own.sample(rng) for _ in range(9)]
    exec("unread = Base.unread = 3", space)
    assert [*drawn, *(own.sample(rng) for _ in range(9))] == take(1, own, 18).tolist()
    exec(change, space)
    for _ in range(2):
        with pytest.raises(AleaError, match="Make the variable again"):
            own.sample(rng)


def test_single_draws_may_begin_a_log_late_and_nest():
    log = []

    class Rare(RandomVar):
        def sample(self, rng):
            if (u := rng.random()) < 0.05:
                log.append(self.sample(rng) + np.log(np.float64(0)))
            return u + rng.random()

    own, rng = Rare(), Random(1)
    with np.errstate(all="raise"):
        drawn = [own.sample(rng) for _ in range(300)]
        assert set(np.geterr().values()) == {"raise"}
    assert log and drawn == take(1, own, 300).tolist()


def test_instances_may_share_a_log():
    log = []

    class Logged(RandomVar):
        draws = 0

        def sample(self, rng):
            Logged.draws += 1
            log.append(value := rng.random())
            return value

    for variable in (Logged() + 1, Logged() + 1):
        variable.mean(1, samples=50)
    assert len(log) == Logged.draws == 100


def test_predicates_that_saw_different_worlds_are_different_evidence():
    d, bound = die(), [2]

    def above(x):
        return x > bound[0]

    low, same = d.condition(above), d.condition(above)
    bound[0] = 4
    assert (low + same).mean() == 9
    with pytest.raises(AleaError, match="ambiguous"):
        low + d.condition(above)


def test_a_docstring_or_a_common_constant_does_not_stop_tracing():
    def far(x):
        """Beyond six."""
        return x > 6

    assert Normal(0, 1).condition(far).mean() == pytest.approx(stats.truncnorm.mean(6, np.inf))
    z = Normal(0, 1)
    above = z.map(lambda x: True if x > -1 else False)  # noqa: SIM210
    assert z.map(lambda x: x * -1).variance(method="exact") == 1
    assert above.mean(method="exact") == pytest.approx(stats.norm.sf(-1))
    assert np.array_equal(
        take(1, z.bind(lambda x: Normal(-1, 1) + x), 9), take(1, Normal(-1, 1) + z, 9)
    )


def test_ints_and_floats_reach_a_function_as_they_were_made():
    d = die()
    for mixed in (d.map(lambda x: [2, 2.5, 2.0][x % 3]), d.bind(lambda x: [2, 2.5, 2.0][x % 3])):
        text, rng = mixed.map(str), Random(1)
        assert dict(text.table()) == pytest.approx({"2": 1 / 3, "2.5": 1 / 3, "2.0": 1 / 3})
        assert [text.sample(rng) for _ in range(30)] == take(1, text, 5000)[:30].tolist()


def counted(f):
    calls = []
    return lambda x: calls.append(x) or f(x), calls


@pytest.mark.filterwarnings("ignore::alea_py.AleaWarning")
@pytest.mark.parametrize("method", ["auto", "mc", "qmc"])
@pytest.mark.parametrize("tol", [None, 1e-3])
@pytest.mark.parametrize("x", [Normal(0, 1), Choice(range(1000)) / 500], ids=["real", "listed"])
def test_samples_is_a_cap(x, method, tol):
    for query in ("mean", "variance", "summary"):
        f, calls = counted(lambda x: math.exp(min(2 * x, 3)) if tol else math.exp(2 * x))
        getattr(x.map(f), query)(1, samples=200, method=method, tol=tol)
        assert 100 < len(calls) <= 201  # one call shows whether the result has parts


def test_samples_caps_a_bind():
    f, calls = counted(Poisson)
    Choice(range(500)).bind(f).mean(1, samples=50)
    assert 40 < len(calls) <= 50


def test_a_plot_draws_once():
    f, calls = counted(lambda x: x > 0)
    Normal(0, 1).map(f).plot(samples=200, rng=1)
    assert len(calls) == 201  # one call shows whether the result has parts


def test_tol_starts_small_and_says_when_it_is_not_reached():
    f, calls = counted(math.sin)
    mean = Normal(0, 1).map(f).mean(1, tol=0.03)
    assert near(mean, 0) and mean.stderr <= 0.03 and len(calls) < 1000
    assert Normal(0, 1).map(f).mean(1, tol=0.03, method="qmc").samples < 1000
    with pytest.warns(AleaWarning, match="not reached"):
        assert Normal(0, 1).map(f).mean(1, tol=1e-9, samples=500).samples == 500


def test_few_draws_of_a_light_tail_keep_their_error_bar():
    x = Exponential(rate=1).map(float)
    assert all(x.mean(seed, samples=200).stderr < 0.2 for seed in range(100))
    with pytest.warns(AleaWarning, match="heavy tail"):
        StudentT(1).map(float).mean(1, samples=5000)
    assert sys.getprofile() is None
