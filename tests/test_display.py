"""Formulas, notebook HTML and plots."""

import itertools
import re
import sys
import time
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import alea_py
from alea_py import *

HOSTILE = "<img src=x onerror=alert(1)>$\\frac{$"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "code",
    [
        "Binomial(Choice([1, 2]), Uniform(0, 1))",
        "-(Poisson(3) + 1) ** 2 / (Geometric(0.5) * 2)",
        "2 - (Normal(0, 1) - 1)",
        "~(Normal(0, 1) > 1) & (Gamma(2, scale=3) < 2)",
        "repeat(4, Choice(range(1, 7))).sort()[1:].sum()",
        "joint(a=np.sqrt(Exponential(rate=2)), b=Categorical({1: 0.25, 2: 1e-12}).map(str))",
        "where(Bernoulli(0.5), abs(LogNormal(mu=0, sigma=1)), 3)",
    ],
)
def test_repr_is_the_code(code):
    assert repr(eval(code, vars(alea_py) | {"np": np})) == code


def test_a_formula_reads_as_a_beginner_would_write_it():
    x, mu, s = Beta(1, 1), Normal(0, 5), HalfNormal(2)
    assert repr(x - x) == "x - x, where x = Beta(1, 1)"
    shown = "x.observe(Bernoulli(x / 2), [1, 0]), where x = Beta(1, 1)"
    assert repr(x.observe(Bernoulli(x / 2), [1, 0])) == shown
    assert repr(joint(mu=mu, s=s).observe(Normal(mu, s), [1 / 3, 0.1 + 0.2, 1234.5678901234])) == (
        "joint(mu=mu, s=s).observe(Normal(mu, s), [0.33333, 0.3, 1234.57]), "
        "where mu = Normal(0, 5), s = HalfNormal(2)"
    )
    assert repr(mu * np.linspace(0, 1, 7)) == "Normal(0, 5) * [0, 0.16667, 0.33333, …]"
    assert repr(Bernoulli(1 - 1e-7)) == "Bernoulli(0.9999999)"


def tags(html):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: found.add(tag)
    parser.feed(html)
    return found


def test_notebook_display():
    dice = (Choice(range(1, 7)) + Choice(range(1, 7)))._repr_html_()
    assert "5/36" in dice and "exact" in dice and "svg" not in tags(dice)
    for variable, mark in (
        (Normal(0, 1), "exact"),
        (Poisson(1e15), "exact"),
        (repeat(100, Choice(range(6))).sum(), "exact"),
        (Normal(0, 1) / Normal(0, 1), "sampled"),
    ):
        html = variable._repr_html_()
        assert "svg" in tags(html) and mark in html
    assert "sampled" in Closure(lambda rng: rng.random() < 0.5)._repr_html_()
    assert "stddev" in joint(a=Normal(0, 1), b=Uniform(0, 1))._repr_html_()
    assert "impossible" in Choice([1]).condition(lambda x: x > 1)._repr_html_()


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: Choice([str(i) for i in range(10**5)]), "99,970 more values"),
        (lambda: repeat(300, Normal(0, 1)), "292 more components"),
        (lambda: sum(np.sin(Normal(0, 1)) for _ in range(2000)), "stddev"),
        (lambda: repeat(10**9, Normal(0, 1)).cumsum().max(), "too long to show"),
        (lambda: deal(range(52), 13), "5 more components"),
        (lambda: 2 ** Geometric(0.5), "exact; "),
    ],
)
def test_display_is_bounded(make, shown, monkeypatch):
    monkeypatch.setattr("alea_py.variable.notebook._MOST_DRAWS", 500)
    html = make()._repr_html_()
    assert shown in html
    assert len(html) < 20_000


def test_display_gives_up_on_an_endless_model_or_a_slow_function(monkeypatch):
    assert "too long" in loop(0, lambda s: s + Uniform(0, 1), steps=10**12)._repr_html_()
    monkeypatch.setattr("alea_py.variable.notebook._PATIENCE", 0.01)
    assert "too long" in Uniform(0, 1).map(lambda x: time.sleep(0.001) or x)._repr_html_()


def test_what_is_shown_does_not_depend_on_a_clock(monkeypatch):
    def posterior():
        a, b, s = Normal(0, 9), Normal(0, 9), HalfNormal(1)
        return b.observe(Cauchy(a + b * np.arange(30), s), np.arange(30) + np.sin(np.arange(30)))

    first = posterior()._repr_html_()
    monkeypatch.setattr("alea_py.variable.notebook._PATIENCE", 0)
    monkeypatch.setattr(time, "monotonic", itertools.count(step=100).__next__)
    assert posterior()._repr_html_() == first and "20,000 draws" in first


def outline(html):
    points = re.search(r'points="([^"]*)"', html)[1]
    return 104 - np.array([point.split(",") for point in points.split()], float)[1:-1, 1]


@pytest.mark.parametrize("size", [101, 1001])
def test_a_posterior_on_a_grid_is_no_comb(size):
    p = Choice(np.linspace(0, 1, size))
    posterior = p.observe(Binomial(9, p), 6)
    patches = posterior.plot().patches
    plotted = patches[0].get_data()[0] if size > 200 else [bar.get_height() for bar in patches]
    for heights in (outline(posterior._repr_html_()), plotted):
        steps = np.diff(heights)
        assert np.count_nonzero(np.diff(np.sign(steps[steps != 0]))) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_bars_and_a_density_share_a_scale(order):
    mean = repeat(30, Choice(range(1, 7))).sum() / 30
    for variable in [mean, Normal(3.5, mean.stddev())][::order]:
        ax = variable.plot()
    peak = stats.norm.pdf(0, 0, mean.stddev())
    assert max(bar.get_height() for bar in ax.patches) == pytest.approx(peak, rel=0.01)
    assert ax.get_ylabel() == "density" and peak < ax.get_ylim()[1] < 1.1 * peak
    ax.clear()
    assert mean.plot().get_ylabel() == "probability"


@pytest.mark.parametrize("order", [1, -1])
def test_averages_of_more_dice_stand_taller(order):
    for n in [2, 10, 30][::order]:
        ax = np.mean(repeat(n, Choice(range(1, 7)))).plot(title="$5", xlabel="average")
    peaks = [max(bar.get_height() for bar in layer) for layer in ax.containers][::order]
    assert peaks == pytest.approx(
        stats.norm.pdf(0, 0, np.sqrt(35 / 12 / np.array([2, 10, 30]))), rel=0.03
    )
    assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel()) == (r"\$5", "average", "density")


def test_poles_and_atoms():
    ax = Beta(0.5, 0.5).plot()
    assert 2 < ax.get_ylim()[1] < 8
    for method in ("auto", "mc"):
        ax = np.maximum(Normal(0, 1), 0).plot(ax=plt.figure().gca(), rng=1, method=method)
        assert [text.get_text() for text in ax.texts] == ["P = 0.5"] and ax.get_ylim()[1] < 0.6
    assert "P = 0.5" in np.maximum(Normal(0, 1), 0)._repr_html_()


def test_plots_follow_other_charts_and_logarithmic_axes():
    die = Choice(range(1, 7))
    for before in (
        lambda: plt.errorbar([1], [0.1], 0.1),
        lambda: plt.stem([1], [0.1]),
        lambda: plt.hist(np.linspace(1, 6, 99), 90),
    ):
        plt.figure()
        before()
        assert die.plot().containers[-1][0].get_width() == pytest.approx(0.85)
    for variable in (LogNormal(mu=0, sigma=2), die, Closure(lambda rng: rng.random())):
        for kind in ("auto", "cdf"):
            ax = plt.figure().add_subplot(xscale="log", yscale="log")
            variable.plot(kind, ax=ax, rng=1, samples=999).figure.canvas.draw()
            assert min(ax.get_xlim()[0], ax.get_ylim()[0]) > 1e-12


def test_a_known_density_is_smooth_and_keywords_reach_matplotlib():
    line = (Normal(0, 1) ** 2).plot(color="red", lw=4, rng=1).lines[0]
    x, y = line.get_data()
    assert np.allclose(y[np.isfinite(y)], stats.chi2(1).pdf(x[np.isfinite(y)]))
    assert (line.get_color(), line.get_linewidth()) == ("red", 4)
    heights, edges, _ = Uniform(0, 4).plot(bins=[0, 1, 5], alpha=1).patches[0].get_data()
    assert (heights.tolist(), edges.tolist()) == ([0.25, 0.1875], [0, 1, 5])
    assert len(np.sin(Normal(0, 1)).plot(bins=7, rng=1).patches[-1].get_data()[0]) == 7
    with pytest.raises(ValueError, match="bins"):
        Normal(0, 1).plot(bins=0)


def test_a_fan_chart():
    ax = loop(0, lambda s: s + Normal(1, 1), steps=25).path.plot(rng=1)
    median, *runs = ax.lines
    assert np.allclose(median.get_ydata(), np.arange(26), atol=0.4) and len(runs) == 5
    top = ax.collections[1].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(stats.norm.ppf(0.95, 25, 5), abs=0.6)
    game = loop(1, lambda s: s + Choice([-1, 1]), until=lambda s: abs(s) == 3)
    assert game.path.plot(ax=plt.figure().gca(), rng=1).get_xlabel() == "pass"
    ax = Normal(pd.Series({"a": 1, HOSTILE: 5, "c": 2}), 1).plot(ax=plt.figure().gca(), rng=1)
    ax.figure.canvas.draw()
    assert np.allclose(ax.lines[0].get_xdata(), [1, 5, 2], atol=0.1)


def test_pairs_have_their_names():
    a, b = Choice(range(1, 7)), Choice(range(1, 7))
    pair = joint(a=a, b=b).condition(a + b >= 9)
    assert [tick.get_text() for tick in pair.plot().get_xticklabels()] == list("123456")
    cells = re.findall(
        r">([^<>]+)</",
        joint(ill=Bernoulli(0.25), test=Choice("xy"))._repr_html_().split("<table")[1],
    )
    assert cells[0] == "ill ╲ test" and cells[4:] == [
        "0",
        "3/8",
        "3/8",
        "3/4",
        "1",
        "1/8",
        "1/8",
        "1/4",
        "all",
        "1/2",
        "1/2",
        "1",
        "exact",
    ]
    assert str(pair.table()).splitlines()[0].split() == ["a", "b"]
    assert pair.table().to_frame().index.names == ["a", "b"]
    three = joint(u=Normal(0, 1), v=Uniform(0, 1), k=a)
    plt.figure()
    labels = [ax.get_xlabel() for ax in three.plot(rng=1).figure.axes]
    assert [label for label in labels if label] == ["u", "v", "k"] and len(labels) == 6
    ax = three["v"].plot(ax=plt.figure().gca())
    assert ax.get_xlabel() == "v" and three["u"].plot().get_xlabel() == ""


def test_a_mean_that_does_not_exist_gets_no_band():
    assert not Cauchy(0, 1).plot("convergence", rng=1).collections
    assert Exponential(rate=1).plot("convergence", rng=1).collections


def test_users_text_stays_text():
    def fail(x):
        raise ValueError(HOSTILE)

    for shown, part in (
        (Choice([HOSTILE, 1]), "table"),
        (Choice([HOSTILE]).table(), "table"),
        (joint(**{HOSTILE: Normal(0, 1)}), "table"),
        (Normal(0, 1).map(fail), "div"),
    ):
        html = shown._repr_html_()
        assert "img" not in tags(html)
        assert part in tags(html)
        assert "&lt;img" in html.split("</code>")[-1]  # past the formula, which shows it too
    for variable in (
        Choice([HOSTILE, "b"]),
        joint(**{HOSTILE: Choice([HOSTILE]), "b": Poisson(1)}),
    ):
        plt.figure()
        variable.plot(label=HOSTILE).figure.canvas.draw()  # mathtext would fail to parse


def test_terminal_text():
    assert str(Bernoulli(0.25).table()).splitlines() == [
        "0  3/4 = 0.75  " + "█" * 24,
        "1  1/4 = 0.25  " + "█" * 8,
        "(exact)",
    ]
    assert str(Uniform(0, 4).summary()).splitlines()[3] == "25%     1"


def test_plots_show_the_law_and_overlay():
    ax = Binomial(4, 0.5).plot(label="exact")
    assert [bar.get_height() for bar in ax.containers[0]] == pytest.approx(
        np.array([1, 4, 6, 4, 1]) / 16
    )
    assert Binomial(4, 0.5).plot(label="_simulated", method="mc", rng=1) is ax
    assert len(ax.containers) == len(ax.get_legend().get_texts()) == 2

    _, (density, histogram, cdf, steps, mean, scatter, heat) = plt.subplots(7)
    x, y = Normal(0, 1).plot(ax=density).lines[0].get_data()
    np.testing.assert_allclose(y, np.exp(-x * x / 2) / np.sqrt(2 * np.pi))
    heights, edges, _ = (
        np.sqrt(Uniform(0, 1)).plot(ax=histogram, rng=1, method="mc").patches[0].get_data()
    )
    np.testing.assert_allclose(heights, edges[1:] + edges[:-1], atol=0.2)
    x, y = np.sqrt(Uniform(0, 1)).plot("cdf", ax=cdf, rng=1).lines[0].get_data()
    np.testing.assert_allclose(y, x * x, atol=0.01)
    assert Choice([1, 3]).plot("cdf", ax=steps).lines[0].get_xydata().tolist() == [
        [1, 0],
        [1, 0.5],
        [3, 1],
    ]
    n, running = Uniform(0, 1).plot("convergence", ax=mean, rng=1, samples=500).lines[0].get_data()
    assert (n[-1], running[-1]) == pytest.approx((500, take(1, Uniform(0, 1), 500).mean()))
    assert joint(Normal(0, 1), Poisson(2)).plot(ax=scatter).collections[0].get_offsets().shape == (
        4000,
        2,
    )
    cells = joint(Bernoulli(0.25), Choice("ab")).plot(ax=heat).collections[0].get_array()
    assert cells.tolist() == [[0.375, 0.125]] * 2


def test_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        Normal(0, 1).plot()
    assert "svg" in tags(Normal(0, 1)._repr_html_())
