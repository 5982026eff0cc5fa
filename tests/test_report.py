"""Correlated inputs, Sobol indices, expected shortfall, and results that travel.

Estimates are held to 5 standard errors and fits to p = 1e-6. With the counts of coverage, a change
of seed raises a false alarm about once in 1,000 runs.
"""

import math
import pickle
import runpy
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from checks import die, near
from hypothesis import given, settings
from hypothesis import strategies as st
from reported import INDICES, SHORTFALLS, ishigami, operational_risk
from scipy import integrate, special, stats

from alea_py import *
from alea_py.core.sobol import sobol_points

ITEMS = pd.DataFrame({"low": np.arange(8) * 10.0 + 50}, list("abcdefgh"))
ITEMS["mode"], ITEMS["high"] = ITEMS.low * 1.2, ITEMS.low * np.linspace(1.5, 3, 8)


def z():
    return Normal(0, 1)


def test_project_cost_against_numpy():
    total = correlate(Triangular(ITEMS.low, ITEMS["mode"], ITEMS.high), 0.5).sum()
    matrix = np.where(np.eye(8), 1, 0.5176381)
    u = special.ndtr(np.random.default_rng(1).multivariate_normal(np.zeros(8), matrix, 10**6))
    low, mode, high = ITEMS.to_numpy().T
    draws = stats.triang((mode - low) / (high - low), low, high - low).ppf(u).sum(1)
    for method in ("auto", "qmc"):
        found = total.quantile([0.5, 0.8, 0.9], 1, method=method, samples=2**15)
        assert np.allclose(found, np.quantile(draws, [0.5, 0.8, 0.9]), 0.005)
    assert total.mean(method="exact") == pytest.approx(ITEMS.sum().sum() / 3)
    assert near(total.stddev(1), draws.std())


@pytest.mark.parametrize(
    ("law", "theirs"),
    [
        (Gamma(2, rate=3), stats.gamma(2, scale=1 / 3)),
        (z().truncate(1, 3), stats.truncnorm(1, 3)),
        (z().condition(lambda x: x > 2), stats.truncnorm(2, np.inf)),
        (2 * z() + 1, stats.norm(1, 2)),
        (from_scipy(stats.laplace(1, 2)), stats.laplace(1, 2)),
        (Triangular(0, 0, 2), stats.triang(0, 0, 2)),
        (Triangular(0, 2, 2), stats.triang(1, 0, 2)),
        (Poisson(1e6), stats.poisson(1e6)),
        (Choice(np.random.default_rng(1).permutation(500)), stats.randint(0, 500)),
        (Binomial(500, 0.5) + Binomial(500, 0.5), stats.binom(1000, 0.5)),
    ],
)
def test_a_correlated_variable_keeps_its_law(law, theirs):
    x, y = take(1, correlate([law, Uniform(0, 1)], -0.7), 20_000)
    for point in theirs.ppf([0.01, 0.3, 0.5, 0.9]):
        assert stats.binomtest(int(np.sum(x <= point)), len(x), theirs.cdf(point)).pvalue > 1e-6
    assert stats.spearmanr(x, y).statistic == pytest.approx(-0.7, abs=0.02)


def test_a_labelled_matrix_meets_the_variables_by_label():
    ranks = pd.DataFrame([[1, 0.8, 0], [0.8, 1, -0.3], [0, -0.3, 1]], list("cab"), list("cab"))
    laws = {name: Uniform(0, 1) for name in "abc"}
    for variables in (laws, pd.Series(laws), joint(**laws), Uniform(pd.Series(0, list("abc")), 1)):
        draws = correlate(variables, ranks.loc[list("bca")])
        assert near(correlation(draws["a"], draws["c"], 1, method="mc"), 0.8)
        assert near(correlation(draws["a"], draws["b"], 1, method="mc"), -0.3)
    x, y = take(1, correlate([Uniform(0, 1), Uniform(0, 2)], -1), 9)
    assert 2 * x + y == pytest.approx(2)


def test_correlated_variables_are_ordinary():
    x, y = correlate([LogNormal(mu=0, sigma=1), z()], 0.6)
    r = 2 * math.sin(0.1 * math.pi)
    assert near(y.condition(x > 1).mean(1), r * math.sqrt(2 / math.pi))
    assert near(y.observe(x, math.e).mean(1), r)
    k, w = correlate([Bernoulli(0.5), z()], 0.6)
    assert near(w.observe(k, 1).mean(1), r * math.sqrt(2 / math.pi))
    assert log_evidence(y.observe(x, 2)) == pytest.approx(stats.lognorm(1).logpdf(2))
    far = prob(np.log(x) + y > 11, 1, method="adaptive")
    assert far.method == "adaptive" and near(far, stats.norm.sf(11 / math.sqrt(2 + 2 * r)))
    assert near((np.log(x) + y).variance(1), 2 + 2 * r)
    assert near((np.log(x) * y).mean(1), r) and near((np.log(x) * y.clone()).mean(1), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: correlate([z(), z(), z()], -0.6), "not positive semi-definite"),
        (lambda: correlate([z(), z(), z()], -0.49), "no Gaussian copula"),
        (lambda: correlate({"a": z(), "b": z()}, 50), "from -1 to 1, got 50.0 for 'a' and 'b'"),
        (lambda: correlate([z(), z()], [[1, 0.5], [0, 1]]), "the same both ways"),
        (lambda: correlate([z(), z()], [[4, 1], [1, 4]]), "from -1 to 1"),
        (lambda: correlate([z(), z()], [[0.5, 0.1], [0.1, 1]]), "on the diagonal"),
        (lambda: correlate([z(), z()], math.nan), "got nan"),
        (lambda: correlate([z(), z()], np.eye(3)), "2 by 2"),
        (
            lambda: correlate({"a": z()}, pd.DataFrame([[1]], ["b"], ["b"])),
            "labels must be the same",
        ),
        (lambda: correlate([z(), Poisson(Uniform(0, 1))], 0), "1 needs a law"),
        (lambda: correlate([z(), Choice("ab")], 0), "1 needs a law"),
        (lambda: correlate([], 0), "one variable at least"),
        (lambda: z().expected_shortfall(0.05), r"-\(-X\)"),
        (lambda: z().expected_shortfall(1), "under 1"),
        (lambda: z().summary(quantiles=[50]), "from 0 to 1"),
        (lambda: take(1, {"a": z()}, 5), r"joint\(\*\*variables\)"),
    ],
)
def test_a_fault_is_named(call, message):
    with pytest.raises(AleaError, match=message):
        call()


@pytest.mark.parametrize("name", INDICES)
def test_published_indices(name):
    make, first, total = INDICES[name]
    found = sensitivity(*make(), 1, tol=0.002)
    for ours, truths in ((found.first, first), (found.total, total)):
        for estimate, truth in zip(ours.values(), truths, strict=False):
            assert estimate.stderr <= 0.002 and abs(estimate - truth) < 6 * estimate.stderr + 1e-6
    assert found.noise == 0


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([-3, 0.5, 1, 2]), min_size=4, max_size=4), st.sampled_from([0, 1e9])
)
def test_indices_of_a_polynomial(weights, shift):
    a, b, c, d = weights
    x, y, k, noise = z(), Uniform(-(3**0.5), 3**0.5), Choice([-1, 1]), z()
    found = sensitivity(shift + a * x + b * x * y + c * k + d * noise, [x, y, k], 1)
    a, b, c, d = np.square(weights) / np.square(weights).sum()
    estimates = [*found.first.values(), *found.total.values(), found.noise]
    for estimate, truth in zip(estimates, [a, 0, c, a + b, b, c, d], strict=True):
        assert abs(estimate - truth) < 7 * estimate.stderr + 2e-4 < 0.05


def test_inputs_may_be_derived_joint_conditioned_or_elements():
    pair, product = correlate([z(), z()], 0.5), z() * z()
    half, items = z().condition(lambda x: x**3 > 0), Normal(0, pd.Series({"p": 1, "q": 2}))
    claims = repeat(Poisson(2), z()).sum()
    inputs = {"pair": pair, "product": product, "half": half, "q": items["q"], "claims": claims}
    found = sensitivity(sum(pair) + product + half + items.sum() + claims, inputs, 1)
    variances = np.array([2 + 2 * 0.5176381, 1, 1 - 2 / math.pi, 4, 2, 1])
    estimates = [*found.total.values(), found.noise]
    assert all(map(near, estimates, variances / variances.sum()))
    assert near(sensitivity(items.sum(), items, 1).first["q"], 0.8)
    items = PERT([1, 2], [2, 2], [4, 2])
    assert sensitivity(items.sum(), items, 1).total[1] == 0


def test_noise_that_rests_on_an_input_is_held_fixed():
    rate, scale = Uniform(1, 3), z()
    found = sensitivity(repeat(Poisson(rate), Uniform(0, 2)).sum() + scale, [rate, scale], 1)
    variance = 1 / 3 + 2 * 4 / 3 + 1
    assert near(found.first[0], 1 / 3 / variance) and near(found.total[1], 1 / variance)
    assert near(found.noise, 8 / 3 / variance)


def test_only_what_is_downstream_runs_again_and_samples_is_a_cap():
    calls = {"early": 0, "late": 0}

    def counted(name):
        def identity(x):
            calls[name] += len(x)
            return x

        return lift(identity, vectorized=True)

    x, y, w = z(), z(), z()
    result = counted("late")(counted("early")(x) + y + w)
    calls.update(early=0, late=0)
    found = sensitivity(result, [x, y, w], 1, samples=6000)
    assert found.first[0].samples == 5120 and calls["late"] < 6000 and calls["early"] < 2400


def test_inputs_that_have_no_indices_are_refused():
    x, y = z(), z()
    a, b = correlate([z(), z()], 0.5)
    for result, inputs, message in (
        (x + y, {"x": x, "sum": x + y}, "'x' and 'sum' share a source|does not depend|another way"),
        (a + b, {"a": a, "b": b}, "share a source|another way"),
        (a + b, {"a": a}, "another way"),
        (x, {"y": y}, "does not depend on 'y'"),
        (x + 1, {"one": 1}, "is a constant"),
        (x - x, [x], "no variance"),
        (*(lambda p: (p[0] + p[1], p))(joint(x, y).observe(Cauchy(x + y, 1), 1)), "observations"),
    ):
        with pytest.raises(AleaError, match=message):
            sensitivity(result, inputs, 1)


def test_a_rare_input_is_not_passed_over():
    flood, x = Bernoulli(1e-4), z()
    found = sensitivity(100 * flood + x, [flood, x], 1)
    assert near(found.total[0], 0.5) and found.total[0].stderr < 0.05
    assert sensitivity(1e6 * (z() > 6) + x, [x], 1, samples=4096).first[0].stderr == math.inf


def test_the_tornado_and_the_frame_are_sorted():
    y, (x1, x2, _) = ishigami()
    found = sensitivity(y, {"$x^$": x2, "<b>": x1}, 1)
    frame = found.to_frame()
    assert list(frame.index) == ["<b>", "$x^$", "(noise)"]
    assert list(frame.columns) == ["first", "first stderr", "total", "total stderr"]
    ax = found.plot(ax=plt.figure().gca())
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches[:3]] == frame.total.tolist()
    assert "<b>" not in found._repr_html_()
    plt.close("all")


def test_scrambled_points_are_balanced_and_continue():
    points = sobol_points([1, 2], 5, 0, 256).reshape(5, 2, 256)
    assert (np.sort(np.floor(points * 256)) == np.arange(256)).all()
    assert (np.histogram2d(points[0, 0], points[1, 0], 16, [[0, 1]] * 2)[0] == 1).all()
    assert (sobol_points([2], 5, 128, 128) == points[:, 1, 128:]).all()
    firsts = sobol_points(range(2000), 2, 3, 1)
    assert all(stats.kstest(row, stats.uniform.cdf).pvalue > 1e-6 for row in firsts)


@pytest.mark.parametrize("name", SHORTFALLS)
def test_shortfall(name):
    make, level, truth = SHORTFALLS[name]
    for method in ("auto", "mc", "adaptive"):
        found = make().expected_shortfall(level, 1, method=method)
        assert abs(found - truth) < 5 * found.stderr + 1e-8 * truth < 0.25 * truth


def test_operational_risk():
    assert near(operational_risk().quantile(0.999, 1), 5853.06)


def test_exact_and_integrated_shortfalls():
    assert die().expected_shortfall(0.75, method="rational").fraction == Fraction(17, 3)
    assert die().expected_shortfall([0.5, 0.9]).tolist() == pytest.approx([5, 6])
    assert Poisson(3).expected_shortfall(0.9) == pytest.approx(
        stats.poisson(3).ppf(0.9 + (np.arange(10**5) + 0.5) / 10**6).mean(), rel=1e-4
    )
    assert Pareto(0.9, scale=1).expected_shortfall(0.9) == math.inf
    assert Normal([0, 1], 2).expected_shortfall(0.5).tolist() == pytest.approx(
        np.array([0, 1]) + 2 * math.sqrt(2 / math.pi)
    )
    found = (Uniform(0, 1) * Uniform(0, 1)).expected_shortfall(0.5 + math.log(2) / 2)
    truth = integrate.quad(lambda x: -x * math.log(x), 0.5, 1)[0] / (0.5 - math.log(2) / 2)
    assert found.method == "quadrature" and found == pytest.approx(truth, rel=1e-9)


def test_a_sampled_shortfall_merges_its_draws_and_heeds_weights_and_tails():
    found = Exponential(rate=1).expected_shortfall([0.5, 0.99], 1, samples=5 * 10**6, method="mc")
    assert all(map(near, found, 1 - np.log([0.5, 0.01])))
    assert found[1].stderr == pytest.approx(math.sqrt((2 - 0.01) / 0.01 / 5e6), rel=0.1)
    x = z()
    weighted = x.observe(Normal(np.sinh(np.arcsinh(x)), 1), 0).expected_shortfall(
        0.5, 1, method="mc"
    )
    assert near(weighted, 1 / math.sqrt(math.pi))
    with pytest.warns(AleaWarning, match="heavy tail"):
        assert Pareto(1.2, scale=1).expected_shortfall(0.99, 1, method="mc").stderr == math.inf


def test_indices_and_shortfalls_cover():
    """A true 94% has fewer than 83 of 100 once in 20,000 times."""
    model, (make, level, truth) = ishigami(), SHORTFALLS["claims"]
    runs = [sensitivity(*model, seed, samples=10_000) for seed in range(100)]
    shortfalls = [make().expected_shortfall(level, seed, samples=10_000) for seed in range(100)]
    for found, true in (
        ([r.first[0] for r in runs], 0.313905),
        ([r.total[2] for r in runs], 0.243684),
        (shortfalls, truth),
    ):
        assert sum(low <= true <= high for low, high in (own.interval() for own in found)) >= 83


def test_an_estimate_keeps_its_error():
    a, b = (Uniform(1, 3).mean(seed, method="mc", samples=1000) for seed in (1, 2))
    x, y, s, t = float(a), float(b), a.stderr, b.stderr
    for found, value, stderr in (
        (a + 1, x + 1, s),
        (5 - a, 5 - x, s),
        (-3 * a, -3 * x, 3 * s),
        (-a, -x, s),
        (a / 2, x / 2, s / 2),
        (np.float64(2) * a, 2 * x, 2 * s),
        (a * np.int64(2), 2 * x, 2 * s),
        (1 / a, 1 / x, s / x**2),
        (a - b, x - y, s + t),
        (a * b, x * y, s * y + t * x),
        (a / b, x / y, s / y + t * x / y**2),
        (sum([a, b]), x + y, s + t),
        (a + die().mean(), x + 3.5, s),
    ):
        assert (found, found.stderr, found.samples) == pytest.approx((value, stderr, 1000))
    assert (die().mean(method="rational") / 3 + 1).fraction == Fraction(13, 6)
    assert (die().mean() * 2).exact and type(a**2) is float
    assert near((z() * a).variance(1), x * x)
    means = Normal([1, 2], 1).mean(1, method="mc")
    assert (10 * means - a).stderr == pytest.approx(10 * means.stderr + s)
    none = prob(z() > 9, 1, method="mc")
    assert (1 - none).interval()[0] == pytest.approx(1 - none.interval()[1])
    assert (100 * none).interval()[1] == pytest.approx(100 * none.interval()[1], rel=0.03)


def test_frames_have_labels_and_errors():
    summary = joint(a=z(), b=np.sin(z())).summary(
        1, quantiles=[0.1, 0.999], shortfalls=0.5, method="mc"
    )
    frame = summary.to_frame()
    assert list(frame.index) == ["a", "b"] and list(frame.columns)[4::2] == [
        "10%",
        "99.9%",
        "shortfall 50%",
    ]
    assert near(summary["shortfall 50%"][0], math.sqrt(2 / math.pi))
    assert frame.loc["b", "10% stderr"] == summary["10%"][1].stderr > 0
    assert "99.9%" in repr(summary)
    table = joint(die() > 2, Choice("ab")).table().to_frame()
    assert table.probability.to_dict()[True, "a"] == pytest.approx(1 / 3)
    assert not table["probability stderr"].any()


class Colour:
    pass


def test_a_model_that_holds_lambdas_survives_pickle(tmp_path):
    red, blue, shift, first = Colour(), Colour(), {"by": lambda x: math.erf(x)}, z()
    model = joint(
        first,
        first.map(lambda x: shift["by"](x)),
        die().bind(lambda k: first + Choice(range(k)) * 0),
        lift(lambda x: np.sort(x[:, None], 1)[:, 0], vectorized=True)(first),
        Closure(lambda rng: rng.random()),
    )
    again = pickle.loads(pickle.dumps(model))
    assert np.array_equal(take(1, again, 9), take(1, model, 9))
    is_red = Choice([red, blue]).map(lambda colour: colour is red)
    assert prob(pickle.loads(pickle.dumps(is_red))) == 0.5
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = (
        "import pickle, alea_py; print(alea_py.take(1, pickle.load(open('model', 'rb')), 1)[1][0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert float(printed) == take(1, model, 1)[1][0]


def test_the_example_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "project_cost.py"))
    plt.close("all")
    costs, drivers = (pd.read_csv(f"{name}.csv", index_col=0) for name in ("costs", "drivers"))
    expected = script["items"][["low", "likely", "high"]].sum().sum() / 3 + 0.05 * 300
    assert costs.loc["total", "mean"] == pytest.approx(expected)
    shares = costs.stddev**2 / costs.stddev["total"] ** 2
    assert np.allclose(drivers.total, shares[drivers.index], atol=0.02)
    assert (tmp_path / "costs.png").stat().st_size > 10_000
