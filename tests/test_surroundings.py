"""Answers among other libraries, odd streams and settings, and work that must not run away."""

import copy
import csv
import io
import pickle
import statistics
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from checks import die, near
from new_family import Laplace

from alea_py import *
from alea_py.backends import executor, progress
from alea_py.core.driver import Sampler
from alea_py.core.jit import scalar
from alea_py.core.lanes import Recipe
from alea_py.core.maths import unit
from alea_py.core.uniform import UNIT
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.parametric import Parametric
from alea_py.laws.rules import REAL
from alea_py.runtime import loops, program
from alea_py.variable.family import Family, family, parameter

PRODUCT = Normal(1, 1) * Normal(2, 1)


def test_copies_of_answers_keep_their_errors():
    table = copy.deepcopy(die().table(method="rational"))
    assert table.exact and table[1].fraction.denominator == 6 and "1/6" in repr(table)
    grid = PRODUCT.cdf([[0, 1, 2], [3, 4, 5]], 1)
    for other in (copy.copy(grid), copy.deepcopy(grid), grid.T.T, grid.reshape(6).reshape(2, 3)):
        assert not other.exact and repr(other) == repr(grid)
    assert grid.T[2, 1].stderr == grid[1, 2].stderr > 0
    for other in (copy.deepcopy(grid[0, 0]), pickle.loads(pickle.dumps(grid[0, 0]))):
        assert repr(other) == repr(grid[0, 0])


def test_an_average_of_estimates_claims_no_more_than_is_known():
    a, b = PRODUCT.cdf([0, 1], 1)
    for average in (statistics.mean, statistics.variance):
        assert type(average([a, b])) is float
    assert statistics.median([a, b]).stderr == (a.stderr + b.stderr) / 2


def test_csv_gets_numbers_and_print_gets_errors():
    chance, out = PRODUCT.cdf(1, 1, method="mc"), io.StringIO()
    csv.writer(out).writerow([chance, str(chance)])
    csv.DictWriter(out, ["p"]).writerows([{"p": chance}])
    pd.Series([chance], dtype=object).to_csv(out, header=False, index=False)
    (number, text), (in_dict,), (in_series,) = csv.reader(out.getvalue().splitlines())
    assert float(number) == float(in_dict) == float(in_series) == chance
    assert "±" in text and text == f"{chance}"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_printing_on_a_narrow_stream(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    print(
        die().table(),
        Choice("é中").table(),
        PRODUCT.summary(1),
        PRODUCT.cdf([1], 1),
        Choice(list(range(99))),
    )
    stream.flush()
    assert b"1/6 = 0.1667  ####" in stream.buffer.getvalue()


def test_with_no_error_stream(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    assert near(PRODUCT.mean(1, method="mc", samples=10**6), 2)


def test_numpys_error_settings_change_nothing():
    def answers():
        z, rate = Normal(0, 1), Gamma(2, rate=1)
        found = [
            repeat(500, die()).sum().table(),
            (Poisson(2) + Poisson(3)).summary(),
            Poisson(3).entropy(),
            Normal(0, 1).truncate(40).summary(),
            z.observe(Normal(z, 0.01), [0.1, 0.2]).summary(1),
            prob(z * z > 99, 1).interval(),
            take(1, Poisson(900.0), 3),
            take(1, rate.observe(Poisson(rate), [3] * 50), 3),
            Binomial(10**4, 0.5).sample(Random(1)),
            Categorical({0: 1e-320, 1: 1e300}).sample(Random(1)),
            MultivariateNormal([0, 0], [[1, 1e-200], [1e-200, 1]]).pdf([99, 0]),
            (z * 1e-200).variance(1, method="qmc"),
        ]
        return list(map(repr, found)), found[0]._repr_html_(), z._repr_html_(), bool(z.plot())

    with np.errstate(all="raise"):
        strict = answers()
    assert strict == answers()


def test_a_population_that_explodes_is_refused(monkeypatch):
    def line(until):
        return loop(1, lambda s: repeat(s, Poisson(1.5)).sum(), until=until)

    monkeypatch.setattr(loops, "_RUN_ELEMENTS", 2**22)
    with pytest.raises(AleaError, match="explodes"):
        line(lambda s: s == 0).steps.mean(1, method="mc")
    assert near(prob(line(lambda s: (s == 0) | (s > 1000)) == 0, 1, samples=2000), 0.417188356)
    with pytest.raises(AleaError, match="one draw would take"):
        repeat(10**6, repeat(10**6, Normal(0, 1)).max()).sum().sample()


def test_the_check_on_tails_does_not_repeat_a_dear_rejection(monkeypatch):
    sizes, columns = [], program.Program.columns

    def noting(self, lanes, *given):
        sizes.append(lanes.size)
        return columns(self, lanes, *given)

    monkeypatch.setattr(program.Program, "columns", noting)
    total = repeat(Poisson(10), StudentT(1) ** 2).sum()
    with pytest.warns(AleaWarning, match="heavy tail"):
        total.condition(total > 300).mean(1, samples=200)
    assert sum(sizes) <= 2000 + 256  # with the pilot that shows whether the condition is rare


class Cluster:
    """As much of a Dask client as we use. Tasks run only once `wanted` are in flight."""

    def __init__(self, wanted):
        self.wanted, self.waiting, self.counts, self.most = wanted, [], 0, 0

    def nthreads(self):
        self.counts += 1
        if self.counts > 5:
            self.most = max(self.most, len(self.waiting))
            while self.waiting:
                future, call, arguments = self.waiting.pop()
                future.set_result(call(*arguments))
        return {"worker": self.wanted} if self.counts > 2 else {}

    def submit(self, call, *arguments, pure):
        self.waiting.append((Future(), call, arguments))
        return self.waiting[-1][0]


def test_a_cluster_that_grows_is_kept_busy(monkeypatch):
    monkeypatch.setattr(executor, "_RECOUNT_SECONDS", 1e-9)
    x, cluster = Normal(0, 1).map(float), Cluster(10)
    with using(executor=cluster):
        assert near(x.mean(1, samples=2048), 0)
    assert cluster.most == 30


class TwoPartError(Exception):
    def __init__(self, value, reason):
        super().__init__(f"{value} is {reason}")
        self.reason = reason


def test_an_error_with_two_arguments_arrives_as_itself():
    def fail(x):
        raise TwoPartError(3, "odd")

    with ThreadPoolExecutor(1) as pool, using(executor=pool), pytest.raises(TwoPartError) as caught:
        Normal(0, 1).map(fail).mean(1)
    assert (str(caught.value), caught.value.reason) == ("3 is odd", "odd")


def test_unlike_processors_name_their_kernels_apart(monkeypatch):
    from alea_py.core.jit import _STAMP

    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    code = "from alea_py.core.jit import _STAMP; print(_STAMP)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() != _STAMP


class TwelveLaw(Parametric, ContinuousLaw):
    def draw(self, draws):
        return self.shift + sum(draws(UNIT) for _ in range(12))


@family(TwelveLaw)
class Twelve(Family):
    shift: float = parameter(REAL)


@scalar
def _four(a, b, c, d):
    return a, b, c, d


@scalar
def _cubic(word, spare, p, table):
    u = unit(word)
    return p[0] + u * (p[1] + u * (p[2] + u * p[3])), True


class CubicLaw(Parametric, ContinuousLaw):
    sampler = Sampler("cubic", np.float64, 64, _four, (_cubic,))

    def recipe(self, few=False):
        return Recipe(self.sampler, self.parameters)


@family(CubicLaw)
class Cubic(Family):
    a: float = parameter(REAL)
    b: float = parameter(REAL)
    c: float = parameter(REAL)
    d: float = parameter(REAL)


def test_a_new_family_is_free_in_its_calls_and_parameters():
    assert near(covariance(Twelve(0), Twelve(0), 1, method="mc"), 0)
    assert near(Twelve(0).variance(1), 1)
    assert repr(Laplace(0, 2)) == "Laplace(0, 2)"
    assert near(Cubic(*(Normal(k, 1) for k in (1, 2, 3, 4))).mean(1), 4)
