"""The one door to the methods: a query's options, and which methods each `method=` tries."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Literal, TypedDict

import numpy as np

from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Seed, as_random, whole_number
from alea_py.errors import AleaError, ParameterError, UsageError
from alea_py.graph.model import Model
from alea_py.methods import exact
from alea_py.methods.mc import MONTE_CARLO
from alea_py.methods.method import Answer, Method, Options
from alea_py.methods.qmc import QUASI_MONTE_CARLO
from alea_py.methods.sampling import DEFAULT_SAMPLES
from alea_py.questions.question import Ask

METHODS: dict[str, Sequence[Method]] = {
    "auto": [exact.QUICK, MONTE_CARLO, exact.LAST_RESORT],
    "exact": [exact.THOROUGH],
    "rational": [exact.RATIONAL],
    "mc": [MONTE_CARLO],
    "qmc": [QUASI_MONTE_CARLO],
}
MAX_SAMPLES = 2**60


class Keywords(TypedDict, total=False):
    """What every query takes by keyword."""

    samples: int | float
    tol: float | None
    method: Literal["auto", "exact", "rational", "mc", "qmc"]


def checked_options(
    rng: Seed, samples: object = None, tol: object = None, method: str = "auto", **others: object
) -> tuple[str, Options]:
    if others:
        raise UsageError(f"a query takes rng, samples, tol and method; got {', '.join(others)}")
    if not isinstance(method, str) or method not in METHODS:
        names = ", ".join(map(repr, METHODS))
        raise ParameterError(f"method must be one of {names}; got {method!r}")
    if tol is not None and not (isinstance(tol, Real) and 0 < float(tol) < math.inf):
        raise ParameterError(f"tol must be a positive number, got {tol!r}")
    count = DEFAULT_SAMPLES if samples is None else whole_number(samples, "query", "samples", 2)
    if count > MAX_SAMPLES:
        raise ParameterError(f"samples must be at most 2**60, got {count}")
    # A bad rng is refused even if it is not needed, but a Generator moves only if it is.
    if rng is not None and not isinstance(rng, np.random.Generator):
        rng = as_random(rng)
    return method, Options(rng, count, None if tol is None else float(tol), samples is not None)


def answer(model: Model, asks: Sequence[Ask], rng: Seed, keywords: Keywords) -> Answer:
    name, options = checked_options(rng, **keywords)
    reasons: list[AleaError] = []
    for method in METHODS[name]:
        with OneQuery():
            outcome = method.answer(model, asks, options)
        if isinstance(outcome, Answer):
            return outcome
        if outcome.telling or not reasons:
            reasons.append(outcome.reason)
    raise reasons[-1]
