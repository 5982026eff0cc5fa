"""What a beginner types, and the advice that each mistake must bring."""

import collections
import math
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import alea_py

MISTAKES = {
    "1 if X > 3 else 0": "where(X > 3, a, b)",
    "max(X, Y)": "np.maximum(X, Y)",
    "1 < X < 4": "(1 < X) & (X < 4)",
    "X > 1 & Y < 2": "(X > 1) & (Y < 2)",
    "Z > 0.5 & Z < 2": "(X > 1) & (Y < 2)",
    "math.sqrt(X)": "np.sqrt(X)",
    "math.floor(Z)": "X.map(",
    "float(X)": "X.sample(rng)",
    "range(X)": "repeat(X",
    "X in [1, 2]": "X.isin([1, 2])",
    "np.mean(X)": "X.mean()",
    "np.histogram(X)": "take(rng, X, n)",
    "take(X, 10)": "take(rng, X, n)",
    "take(X, 10, Random(1))": "take(rng, X, n)",
    "X.sample(10)": "take(rng, X, 10)",
    "Categorical([0.2, 0.8])": "weights=[0.2, 0.8]",
    "Choice({'a': 1})": "Categorical(",
    "Normal(0, var=4)": "square root",
    "[*Choice([(1, 2), (3, 4, 5)])]": "X[0]",
    "Choice(6)": "list",
    "Exponential(2)": "Exponential(rate=2)",
    "Gamma(2, 3)": "Gamma(2, rate=3)",
    "Gamma(2)": "rate= and scale=",
    "LogNormal(0, 1)": "LogNormal(mu=0, sigma=1)",
    "Z.condition(Z == Normal(0, 1))": "X.observe(Y, value)",
    "Z.condition(Z + X == 3)": "X.observe(Y, value)",
    "X.condition(True)": "X > 3",
    "list(X)": "take(rng, X, n)",
    "Choice(['a', 'b']).mean()": "X.table()",
    "Choice(['a', 'b']).mean(method='mc')": "X.table()",
    "Choice(['a', 'b']).quantile(0.5)": "X.table()",
    "X.map(lambda k: Choice(range(k))).mean()": "X.bind(f)",
    "X.map(lambda k: k + Y).mean()": "X.bind(f)",
    "prob(X)": "event",
    "prob(X + Y)": "event",
    "Z.pmf(0)": "X.pdf(x)",
    "X.pdf(1)": "X.pmf(x)",
    "(Z + np.sin(Z)).pdf(0)": "no density is known",
    "Z.table()": "round(X, 1)",
    "np.sin(Z).table()": "round(X, 1)",
    "X.quantile(95)": "from 0 to 1",
    "X.mean(n=10)": "samples",
    "X.mean(method='fast')": "'rational'",
    "Z.sum()": "repeat(n, X)",
    "repeat(X, 3).mean()": "fixed length",
    "repeat(3, lambda: Z.sample())": "random draws of its own",
    "loop(0, lambda s: s + X)": "until=",
    "loop(0, lambda s: s + s.mean(), steps=2)": "loop's result",
    "X.observe(Z, 1).observe(Z, 2).mean()": "pass a list",
}


@pytest.mark.parametrize(("code", "advice"), MISTAKES.items())
def test_the_message_says_what_to_write(code, advice):
    names = vars(alea_py) | {"np": np, "math": math, "Z": alea_py.Normal(0, 1)}
    names |= {"X": alea_py.Choice(range(1, 7)), "Y": alea_py.Choice([1, 2, 3])}
    with pytest.raises(alea_py.AleaError, match=re.escape(advice)):
        eval(code, names)


# What is typed, what the message must name, and what that must then give.
SPELLINGS = [
    ("X.std()", "X.stddev()", (35 / 12) ** 0.5),
    ("X.var()", "X.variance()", 35 / 12),
    ("X.ppf(q)", "X.quantile(q)", 3),
    ("X.rvs(n)", "take(rng, X, n)", None),
    ("X.mode()", "X.most_likely()", 1),
    ("X.given(E)", "X.condition(E)", 5.5),
    ("X.clip(a, b)", "np.clip(X, a, b)", 3.5),
    ("prob(A, B)", "prob(A.condition(B))", 0.5),
    ("prob(A, B)", "prob(A & B)", 1 / 6),
    ("prob(A, given=B)", "prob(A.condition(B))", 0.5),
    ("X.mean(given=B)", "X.condition(B).mean()", 5.5),
    ("Choice(1, 6)", "Choice(range(1, 7))", 3.5),
    ("Choice(1, 2, 6)", "Choice([1, 2, 6])", 3),
    ("Choice([0, 4], p=[0.75, 0.25])", "Categorical([0, 4], weights=[0.75, 0.25])", 1),
    ("Normal(mean=3, sd=2)", "Normal(mu=3, sigma=2)", 3),
    ("Normal(loc=3, scale=2)", "Normal(mu=3, sigma=2)", 3),
    ("Poisson(lam=3)", "Poisson(rate=3)", 3),
    ("Exponential(mean=3)", "Exponential(scale=3)", 3),
    ("Normal(0, 1, size=n)", "repeat(n, X)", [3.5, 3.5]),
    ("table[X]", "Constant(table)[X]", 91 / 6),
    ("array[X]", "Constant(table)[X]", 91 / 6),
    ("items[X]", "Constant(items)[X]", 91 / 6),
    ("loop(1, lambda s: table[s], steps=2)", "Constant(table)[s]", 4),
    ("loop(1, lambda s: array[s], steps=2)", "Constant(table)[X]", 91 / 6),
    (
        "stats.norm.cdf(X)",
        "X.map(stats.norm.cdf, vectorized=True)",
        stats.norm.cdf(range(1, 7)).mean(),
    ),
    ("stats.laplace(X, 1).mean()", "from_scipy(stats.laplace, X, 1)", None),
    ("np.cov(X, Y)", "covariance(X, Y)", 35 / 6),
    ("np.corrcoef(X, Y)", "correlation(X, Y)", 1),
    ("X.cov(Y)", "covariance(X, Y)", 35 / 6),
    ("X.E()", "X.mean()", 3.5),
    ("len(set(V))", "V.map(lambda v: len(set(v)))", 11 / 6),
    ("Counter(V)", "V.map(lambda v: len(set(v)))", 11 / 6),
    ("prob(V.mean() > 3)", "np.mean(V)", 3.5),
    ("V.mean().plot()", "np.mean(V)", 3.5),
    ("sorted(V)", "V.sort()", [91 / 36, 161 / 36]),
    ("list(V).count(6)", "V.count(6)", 1 / 3),
    ("int(X)", "np.floor(X)", 3.5),
    ("X ^ 2", "X ** 2", 91 / 6),
    ("X | E", "X.condition(E)", 5.5),
    ("Hypergeometric(52, 4, 5)", "Hypergeometric(good=4, bad=48, draws=5)", 5 / 13),
    ("f'{X:.2f}'", "X.mean()", 3.5),
]


def beginners_names():
    die, squares = alea_py.Choice(range(1, 7)), np.arange(7) ** 2
    names = {"X": die, "E": die > 4, "A": die == 6, "B": die > 4, "s": alea_py.Constant(2)}
    names |= {"Y": 2 * die, "V": alea_py.repeat(2, die), "Counter": collections.Counter}
    names |= {"table": dict(enumerate(squares.tolist())), "array": squares, "items": list(squares)}
    return (
        vars(alea_py)
        | names
        | {"np": np, "stats": stats, "q": 0.5, "n": 2, "a": 2, "b": 5, "rng": 1}
    )


@pytest.mark.parametrize(("code", "advice", "answer"), SPELLINGS)
def test_the_advice_works(code, advice, answer):
    names = beginners_names()
    for _ in range(2):  # as when a cell is run again
        with pytest.raises(alea_py.AleaError, match=re.escape(advice)):
            eval(code, names)
    found = eval(advice, names)
    if advice.startswith("take"):
        assert found.shape == (2,)
    elif answer is None:
        assert found.mean(1) == pytest.approx(3.5, abs=0.05)
    else:
        assert (found.mean() if isinstance(found, alea_py.RandomVar) else found) == pytest.approx(
            answer
        )


@pytest.mark.parametrize(
    "code",
    [
        "(X + 1).nope",
        "(X + 1)()",
        "(X + 1) << 2",
        "(X + 1).mean(1, 2)",
        "X.steps",
        "(X + 1).path",
        "math.trunc(X + 1)",
    ],
)
def test_no_message_has_an_inner_name(code):
    with pytest.raises((TypeError, AttributeError)) as caught:
        eval(code, beginners_names() | {"math": math})
    assert not re.search("Derived|Queries|Handle|Refusals", str(caught.value))


def test_variables_are_still_keys():
    x, counts = alea_py.Normal(0, 1), collections.Counter()
    counts[x] += 1
    weights = {x: 2}
    assert (counts[x], weights[x]) == (1, 2) and not hasattr(x, "std")


def test_a_first_compile_in_a_notebook_says_so(tmp_path):
    code = "import ipykernel, alea_py; alea_py.Random(1).random()"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, check=True
        )
        for _ in range(2)
    ]
    assert [run.stderr.count(b"compiling for first use") for run in runs] == [1, 0]
