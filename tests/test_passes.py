"""Each pass, `clone` and `condition` keep a model's law.

A share may be 6 standard errors out: over all the examples, a false alarm in 10,000 runs.
"""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from random_models import models
from scipy import stats

from alea_py import *
from alea_py.core.lanes import Lanes
from alea_py.errors import NoQuantileError
from alea_py.graph.model import Model
from alea_py.graph.nodes import Source
from alea_py.graph.walks import walk
from alea_py.passes.fuse import fused
from alea_py.passes.observe import weighted
from alea_py.passes.scores import scored
from alea_py.passes.truncate import truncated
from alea_py.passes.unroll import unrolled
from alea_py.runtime.conditions import resolved
from alea_py.runtime.points import as_inputs
from alea_py.runtime.program import Program

# The exact engine's own pass is held to the enumerator in test_exact_engine.py.
PASSES = [lambda model: model, fused, unrolled, truncated, resolved, scored]


def weighted_draws(model, size):
    """Run a model as it stands: rows that fail an event are dropped, and inputs are uniform."""
    program = Program(model)
    uniforms = np.random.default_rng(1).random((program.dimensions, size))
    values, *logs = program.columns(Lanes(7, 0, size), as_inputs(model.inputs, uniforms))
    return values, np.exp(logs[0] - logs[0].max()) if logs else np.ones(len(values))


def assert_share(hits, weights, chance):
    effective = weights.sum() ** 2 / (weights**2).sum()
    assert effective > 100
    slack = 6 * math.sqrt(chance * (1 - chance) / effective) + 9 / effective
    assert abs(np.average(hits, weights=weights) - chance) < slack


@given(models())
def test_passes_keep_a_discrete_law(model):
    target, _, truth, total = model
    assume(total > 0.05)
    for rewrite in PASSES:
        try:
            rewritten = rewrite(weighted(target._model()))
        except NoQuantileError:
            continue
        values, weights = weighted_draws(rewritten, 6000)
        assert set(values.tolist()) <= truth.keys()
        for value, chance in truth.items():
            assert_share(values == value, weights, float(chance))


z, other = Normal(0, 1), Normal(0, 2)
pair = MultivariateNormal([0, 0], [[1, 0.6], [0.6, 1]])
rate = Gamma(2, rate=1)
CONTINUOUS = {
    "interval": (z.condition(1 - 2 * z < -1), stats.truncnorm(1, np.inf)),
    "two tails": (abs(z).condition(abs(z) > 1.5), stats.truncnorm(1.5, np.inf)),
    "count": (Geometric(0.1).condition(lambda k: k > 9), stats.geom(0.1, 9)),
    "sum": ((total := z + other).condition(total > 0), stats.halfnorm(0, 5**0.5)),
    "repeat": ((2 * repeat(4, z) + 1).sum(), stats.norm(4, 4)),
    "running sum": (repeat(4, z).cumsum()[2], stats.norm(0, 3**0.5)),
    "data": (z.observe(Normal(z, 1), [1, 2]), stats.norm(1, 3**-0.5)),
    "solved": (z.observe(np.exp(z - other), math.e), stats.norm(0.2, 0.8**0.5)),
    "jacobian": (rate.observe(Exponential(rate=1) / rate, 1), stats.gamma(3, scale=0.5)),
    "element": (pair[0].observe(pair[1], 1), stats.norm(0.6, 0.8)),
}


@pytest.mark.parametrize("name", CONTINUOUS)
@pytest.mark.parametrize("rewrite", PASSES, ids=lambda rewrite: rewrite.__name__)
def test_passes_keep_a_continuous_law(name, rewrite):
    variable, law = CONTINUOUS[name]
    values, weights = weighted_draws(rewrite(weighted(variable._model())), 60_000)
    for x in law.ppf([0.1, 0.5, 0.9]):
        assert_share(values <= x, weights, law.cdf(x))


def test_each_pass_does_its_job():
    def model(name):
        return CONTINUOUS[name][0]._model()

    assert model("data").observations[0].data.tolist() == [1, 2]
    assert not weighted(model("data")).observations
    assert not truncated(model("interval")).evidence
    assert not resolved(model("two tails")).evidence
    assert fused(model("repeat")).root.total
    assert list(map(type, walk(unrolled(model("repeat")).nodes))).count(Source) == 4
    assert Source not in map(type, walk(scored(model("solved")).nodes))
    assert all(type(rewrite(weighted(model("data")))) is Model for rewrite in PASSES)


QUERIES = {
    "mean": (), "variance": (), "stddev": (), "skewness": (), "kurtosis": (), "entropy": (),
    "moment": (3,), "pmf": ([0, 1, 2],), "cdf": (1,), "sf": ([0, 2],), "quantile": ([0.31, 0.77],),
    "interval": (0.87,),
}  # fmt: skip


def exact_answers(x):
    found = [np.ravel(getattr(x, query)(*args, method="exact")) for query, args in QUERIES.items()]
    return np.concatenate([*found, list(x.table()), list(x.table().values())])


@given(models())
def test_a_clone_and_a_condition_that_says_nothing_keep_every_query(model):
    target, _, truth, total = model
    assume(total)
    answers = exact_answers(target)
    unrelated = Choice([1, 2, 3]) > 1
    for same in (
        target.clone(),
        target.condition(target >= min(truth)),
        target.condition(unrelated),
    ):
        np.testing.assert_allclose(exact_answers(same), answers, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_clone_gives_the_same_sampled_answers(name):
    variable, _ = CONTINUOUS[name]
    for method in ("mc", "qmc"):
        summaries = [
            x.summary(1, samples=4096, method=method) for x in (variable, variable.clone())
        ]
        assert summaries[0] == summaries[1]
