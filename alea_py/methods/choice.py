"""The one door to the methods: a query's options, and which methods each `method=` tries."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Literal, TypedDict

import numpy as np

from alea_py.callbacks.function import OneQuery
from alea_py.callbacks.world import Opaque
from alea_py.core.random import Seed, as_random, whole_number
from alea_py.errors import AleaError, ParameterError, UsageError
from alea_py.graph.model import Model
from alea_py.methods import exact, quadrature
from alea_py.methods.adaptive.method import ADAPTIVE, WHEN_NEEDED
from alea_py.methods.density import WithDensities
from alea_py.methods.growth import DEFAULT_SAMPLES
from alea_py.methods.mc import MONTE_CARLO
from alea_py.methods.method import Answer, Method, Options
from alea_py.methods.qmc import QUASI_MONTE_CARLO
from alea_py.questions.question import Ask, Result

_WITHOUT_DRAWS: Sequence[Method] = [exact.QUICK, quadrature.QUICK]
_WITH_DRAWS: Sequence[Method] = [WithDensities(WHEN_NEEDED), exact.LAST_RESORT]
METHODS: dict[str, Sequence[Method]] = {
    "auto": [*_WITHOUT_DRAWS, *_WITH_DRAWS],
    "exact": [exact.THOROUGH],
    "rational": [exact.RATIONAL],
    "quadrature": [quadrature.THOROUGH],
    "mc": [WithDensities(MONTE_CARLO)],
    "qmc": [WithDensities(QUASI_MONTE_CARLO)],
    "adaptive": [WithDensities(ADAPTIVE)],
}
MAX_SAMPLES = 2**60


class Keywords(TypedDict, total=False):
    """What every query takes by keyword."""

    samples: int | float
    tol: float | None
    rtol: float | None
    method: Literal["auto", "exact", "rational", "quadrature", "mc", "qmc", "adaptive"]


def _checked_tolerance(value: object, name: str) -> float | None:
    if value is None:
        return None
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ParameterError(f"{name} must be a positive number, got {value!r}")
    return float(value)


def checked_options(
    rng: Seed,
    samples: object = None,
    tol: object = None,
    rtol: object = None,
    method: str = "auto",
    **others: object,
) -> tuple[str, Options]:
    if "given" in others or isinstance(rng, Opaque):
        raise UsageError(
            "a query is about one variable. For the chance of A given B write "
            "prob(A.condition(B)), for that of both prob(A & B), and for a mean given an event "
            "X.condition(B).mean()"
        )
    if others:
        raise UsageError(
            f"a query takes rng, samples, tol, rtol and method; got {', '.join(others)}"
        )
    if not isinstance(method, str) or method not in METHODS:
        names = ", ".join(map(repr, METHODS))
        raise ParameterError(f"method must be one of {names}; got {method!r}")
    absolute, relative = _checked_tolerance(tol, "tol"), _checked_tolerance(rtol, "rtol")
    count = DEFAULT_SAMPLES if samples is None else whole_number(samples, "query", "samples", 2)
    if count > MAX_SAMPLES:
        raise ParameterError(f"samples must be at most 2**60, got {count}")
    # A bad rng is refused even if it is not needed, but a Generator moves only if it is.
    if rng is not None and not isinstance(rng, np.random.Generator):
        rng = as_random(rng)
    return method, Options(rng, count, absolute, samples is not None, relative)


def answer(model: Model, asks: Sequence[Ask], rng: Seed, keywords: Keywords) -> Answer:
    name, options = checked_options(rng, **keywords)
    return first_answer(METHODS[name], model, asks, options)


def without_draws(model: Model, ask: Ask) -> Result:
    methods = [*_WITHOUT_DRAWS, quadrature.THOROUGH, exact.LAST_RESORT]
    return first_answer(methods, model, [ask], checked_options(None)[1]).results[0]


def best_answers(
    model: Model, groups: Sequence[Sequence[Ask]], rng: Seed, keywords: Keywords
) -> list[Answer]:
    """Each group from the first method that has it. Those that need draws share them."""
    name, options = checked_options(rng, **keywords)
    first, rest = (_WITHOUT_DRAWS, _WITH_DRAWS) if name == "auto" else ([], METHODS[name])
    found: dict[int, Answer] = {}
    for method in first:
        for place, asks in enumerate(groups):
            with OneQuery():
                outcome = None if place in found else method.answer(model, asks, options)
            if isinstance(outcome, Answer):
                found[place] = outcome
    if left := [place for place in range(len(groups)) if place not in found]:
        asks = [ask for place in left for ask in groups[place]]
        results, quality = first_answer(rest, model, asks, options)
        remaining = iter(results)
        for place in left:
            found[place] = Answer([next(remaining) for _ in groups[place]], quality)
    return [found[place] for place in range(len(groups))]


def first_answer(
    methods: Sequence[Method], model: Model, asks: Sequence[Ask], options: Options
) -> Answer:
    reasons: list[AleaError] = []
    for method in methods:
        with OneQuery():
            outcome = method.answer(model, asks, options)
        if isinstance(outcome, Answer):
            return outcome
        if outcome.telling or not reasons:
            reasons.append(outcome.reason)
    raise reasons[-1]
