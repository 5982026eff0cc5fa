"""Formulas, notebook HTML and plots."""

import sys
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pytest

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
        "(x := Normal(0, 1)) - x",
        "-(Poisson(3) + 1) ** 2 / (Geometric(0.5) * 2)",
        "2 - (Normal(0, 1) - 1)",
        "~(Normal(0, 1) > 1) & (Gamma(2, scale=3) < 2)",
        "repeat(4, Choice(range(1, 7))).sort()[1:].sum()",
        "(x := Choice(['a', 'b'])).condition(x.isin(['a']))",
        "joint(a=np.sqrt(Exponential(rate=2)), b=Categorical({1: 0.25, 2: 1e-12}).map(str))",
        "(x := Beta(1, 1)).observe(Bernoulli(x / 2), [1, 0])",
        "where(Bernoulli(0.5), abs(LogNormal(mu=0, sigma=1)), 3)",
    ],
)
def test_repr_is_the_code(code):
    assert repr(eval(code, vars(alea_py) | {"np": np})) == code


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
        (lambda: repeat(10**9, Normal(0, 1)).cumsum().max(), "LimitError: one draw would hold"),
        (lambda: deal(range(52), 13), "5 more components"),
        (lambda: 2 ** Geometric(0.5), "exact; "),
    ],
)
def test_display_is_bounded(make, shown, monkeypatch):
    monkeypatch.setattr("alea_py.variable.notebook._SECONDS", 600)  # so that no clock decides
    monkeypatch.setattr("alea_py.variable.notebook._MOST_DRAWS", 500)
    html = make()._repr_html_()
    assert shown in html
    assert len(html) < 20_000


def test_display_gives_up_on_an_endless_model(monkeypatch):
    monkeypatch.setattr("alea_py.variable.notebook._SECONDS", 0.01)
    assert "Too slow" in loop(0, lambda s: s + Uniform(0, 1), steps=10**12)._repr_html_()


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
    heights, edges, _ = np.sqrt(Uniform(0, 1)).plot(ax=histogram, rng=1).patches[0].get_data()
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
