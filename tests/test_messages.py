"""What a beginner types, and the advice that each mistake must bring."""

import math
import re

import numpy as np
import pytest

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
