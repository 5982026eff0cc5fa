"""The loop of every sampling method: draw, check the estimates, and grow until they will do."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from attrs import frozen

from alea_py.core.random import Random, as_random
from alea_py.errors import EvidenceError, LimitError, NoQuantileError, UsageError, warn
from alea_py.graph import build
from alea_py.graph.forms import length
from alea_py.graph.model import Model
from alea_py.methods import exact
from alea_py.methods.method import Answer, Declined, Options
from alea_py.methods.tails import HEAVY, Head, Look, with_tails_checked
from alea_py.questions.moments import VARIANCE
from alea_py.questions.question import ALL_ALIKE, Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries, SummariseEach

# Budgets, in draws times the cost of one draw.
TOLERANCE_WORK, WEIGHT_WORK, SILENT_WORK = 2**37, 2**33, 2**30
WANTED_EFFECTIVE, LEAST_EFFECTIVE = 1000, 200
DEFAULT_SAMPLES = 100_000
_MOST_CONSTANTS = 256  # that one query tries to prove
_SLOW_PILOT = 100  # from which `tol` starts, where each draw calls the user's code


class Scheme(Protocol):
    """How one query places its points, and judges their error."""

    program: Program
    rate: float  # the error falls as draws**-rate

    def at_most(self, size: int) -> int:
        """The most points that it can add without passing `size`."""

    def draw(self, reducer: SummariseEach, size: int) -> Summaries:
        """Add about `size` points, and give the summaries of all so far."""

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        """None at all while the points say nothing."""

    def look(self) -> Look:
        """Plain draws of the model, for the check on tails."""

    def quality(self, total: Summaries) -> Quality: ...


def too_few_effective(effective: float, draws: int) -> EvidenceError:
    return EvidenceError(
        f"the evidence is worth {effective:.3g} effective draws after {draws:,}: it is impossible, "
        "or too sharp for weighting. Narrow the priors, or observe less at once"
    )


def _growth_for_weights(total: Summaries, cost: int, samples: int) -> float:
    draws, effective = total.draws, total.effective
    if effective >= min(WANTED_EFFECTIVE, max(LEAST_EFFECTIVE, samples / 4)):
        return 1
    # Early on, the effective size says little: one draw holds all the weight.
    hopeless = effective > 10 and LEAST_EFFECTIVE / effective * draws * cost > 2 * WEIGHT_WORK
    hopeless |= not effective > 0 and draws * cost > WEIGHT_WORK / 64  # no draw has any weight
    if draws * cost < WEIGHT_WORK and not hopeless:
        return min(8, 1.2 * WANTED_EFFECTIVE / max(effective, 1), 1.1 * WEIGHT_WORK / cost / draws)
    if effective < LEAST_EFFECTIVE:
        raise too_few_effective(effective, draws)
    return 1


def _growth_for_tol(
    result: Result, total: Summaries, scheme: Scheme, tol: float, capped: bool
) -> float:
    draws = total.draws
    cost = 0 if capped else scheme.program.load.cost  # `samples` stands in for the budgets
    if result.caveat == HEAVY:
        raise LimitError(f"tol cannot be met ({HEAVY}); the moment may not exist")
    stderr = float(np.max(result.stderr, initial=0))
    if result.probability and not result.trusted:
        stderr += 3 / total.effective  # a few hits may just as well have been a few more
    if stderr == math.inf or not (result.trusted or result.probability):
        if draws * cost > SILENT_WORK:
            why = result.caveat or "a handful of draws carry all the variance"
            if np.size(result.stderr) > 1 and stderr == math.inf:
                why += f", at position {np.argmax(result.stderr)}"
            raise LimitError(f"tol: no error bar can be trusted after {draws:,} draws ({why})")
        return 8
    if stderr <= tol:
        return 1
    needed: float = (stderr / tol) ** (1 / scheme.rate if result.trusted else 1)
    if needed * draws * cost > TOLERANCE_WORK:
        raise LimitError(
            f"tol={tol:g} needs about {needed * draws:.2g} draws, and the budget for "
            f"this model is {TOLERANCE_WORK / cost:.2g}. "
            'Raise tol, try method="qmc", or set samples='
        )
    return min(1.1 * needed, 64 if result.trusted else 8)


def _within(scheme: Scheme, size: int, drawn: int, options: Options) -> int:
    return min(size, scheme.at_most(max(0, options.samples - drawn))) if options.capped else size


def _more(scheme: Scheme, results: list[Result], total: Summaries, options: Options) -> int:
    """How many points to add."""
    if scheme.program.weighted:
        growth = _growth_for_weights(total, scheme.program.load.cost, options.samples)
        if growth > 1:
            return math.ceil(total.draws * (growth - 1))
    if (tol := options.tol) is None:
        return 0
    growths = [_growth_for_tol(result, total, scheme, tol, options.capped) for result in results]
    wanted = math.ceil(total.draws * (max(growths, default=1) - 1))
    allowed = _within(scheme, wanted, total.draws, options)
    if wanted and not allowed:
        warn(f"tol={tol:g} was not reached within samples={options.samples:,}")
    return allowed


def _reducer(program: Program, asks: Sequence[Ask]) -> SummariseEach:
    summarisers = [(question.summariser(), places) for question, places in asks]
    if program.load.python and any(question.feels_tails for question, _ in asks):
        # To draw again for the check on tails would call the user's code again.
        summarisers.append((Head.of, tuple(range(len(program.model.roots)))))
    return SummariseEach(summarisers, program.weighted)


class _Constants:
    """Draws that are all alike prove nothing, unless the variable is known to be constant."""

    def __init__(self, model: Model, options: Options) -> None:
        self.model = model
        self.options = options
        self.known: dict[tuple[int, int], bool] = {}

    def _is_constant(self, place: int, element: int) -> bool:
        if (place, element) not in self.known and len(self.known) < _MOST_CONSTANTS:
            root = self.model.roots[place]
            node = build.index(root, element) if length(root.form) else root
            models = Model([node]), Model([node], self.model.evidence)
            self.known[place, element] = any(
                map(self._has_no_variance, models[: 1 + bool(self.model.evidence)])
            )
        return self.known.get((place, element), False)

    def _has_no_variance(self, model: Model) -> bool:
        variance = exact.QUICK.answer(model, [Ask(VARIANCE, (0,))], self.options)
        return isinstance(variance, Answer) and not variance.results[0].value

    def noted_in(self, result: Result, ask: Ask) -> Result:
        if result.caveat != ALL_ALIKE:
            return result
        stderr = np.array(result.stderr)
        for element in np.flatnonzero(np.isinf(stderr)).tolist():
            if self._is_constant(ask.places[0], element):
                stderr.flat[element] = 0.0
        if np.isinf(stderr).any():
            return result._replace(stderr=stderr)
        return result._replace(stderr=stderr, caveat="", trusted=result.trusted or not stderr.any())


def _draw_until_enough(
    model: Model, scheme: Scheme, asks: Sequence[Ask], options: Options
) -> Answer:
    reducer = _reducer(scheme.program, asks)
    size = options.samples
    if options.tol:
        size = min(size, _SLOW_PILOT if scheme.program.plan.slow else DEFAULT_SAMPLES)
    size = _within(scheme, size, 0, options)
    constants = _Constants(model, options)
    while size:
        total = scheme.draw(reducer, size)
        results = list(map(constants.noted_in, scheme.estimates(asks, total), asks))
        if results and total.effective >= min(LEAST_EFFECTIVE, total.draws):
            results = with_tails_checked(model, asks, total, results, scheme.look)
        size = _more(scheme, results, total, options)
    if not results:
        raise too_few_effective(total.effective, total.draws)
    return Answer(results, scheme.quality(total))


@frozen
class Sampling:
    """A method, given the way to start its scheme."""

    name: str
    start: Callable[[Model, Random], Scheme]

    def answer(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        try:
            scheme = self.start(model, as_random(options.rng))
            return _draw_until_enough(model, scheme, asks, options)
        except EvidenceError as reason:
            return Declined(reason)
        except NoQuantileError as reason:
            advice = f'method="{self.name}" cannot serve this model, as {reason}; use method="mc"'
            return Declined(UsageError(advice))
