"""The loop of every sampling method: draw, check the estimates, and grow until they will do."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Flags
from alea_py.errors import EvidenceError, LimitError, NoQuantileError, UsageError, warn
from alea_py.graph import build
from alea_py.graph.forms import length
from alea_py.graph.model import Model
from alea_py.methods import exact
from alea_py.methods.method import Answer, Declined, Options, Query
from alea_py.methods.rare import ENOUGH_HITS, FEWEST_HITS, SELDOM, RareBranch
from alea_py.methods.tails import HEAVY, Head, Look, with_tails_checked
from alea_py.questions.moments import VARIANCE
from alea_py.questions.question import ALL_ALIKE, Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries, SummariseEach

# Budgets, in draws times the cost of one draw.
TOLERANCE_WORK, WEIGHT_WORK, SILENT_WORK = 2**37, 2**33, 2**30
DOUBT_WORK = 2**28
WANTED_EFFECTIVE, CAPPED_EFFECTIVE, LEAST_EFFECTIVE = 4000, 1000, 200
DEFAULT_SAMPLES = 100_000
_FEW_CARRY = "a handful of draws carry all the variance"
_MOST_CONSTANTS = 256  # that one query tries to prove
_SLOW_PILOT = 100  # from which `tol` starts, where each draw calls the user's code


class Scheme(Protocol):
    """How one query places its points, and judges their error."""

    program: Program
    rate: float  # the error falls as draws**-rate
    depth: float  # below the largest log weight, to which draws count
    first_size: int
    branches: list[RareBranch]  # rare ones, which it leaves to luck

    def at_most(self, size: int) -> int:
        """The most points that it can add without passing `size`."""

    def draw(self, reducer: SummariseEach, size: int) -> Summaries:
        """Add about `size` points, and give the summaries of all so far."""

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        """None at all while the points say nothing."""

    def look(self) -> Look:
        """Plain draws of the model, for the check on tails."""

    def quality(self, total: Summaries) -> Quality: ...


# Given whether a branch is short of draws, and the first results: a better answer, if it has one.
Rescue: TypeAlias = Callable[[bool, list[Result], Summaries], Answer | None]


def too_few_effective(effective: float, draws: int) -> EvidenceError:
    return EvidenceError(
        f"the evidence is worth {effective:.3g} effective draws after {draws:,}: it is impossible, "
        "or too sharp for weighting. Narrow the priors, or observe less at once"
    )


def _growth_for_weights(total: Summaries, cost: int, options: Options) -> float:
    draws, effective = total.draws, total.effective
    has_own_goal = options.capped or options.tol or options.rtol
    wanted = CAPPED_EFFECTIVE if has_own_goal else WANTED_EFFECTIVE
    if effective >= min(wanted, max(LEAST_EFFECTIVE, options.samples / 4)):
        return 1
    # Early on, the effective size says little: one draw holds all the weight.
    hopeless = effective > 10 and LEAST_EFFECTIVE / effective * draws * cost > 2 * WEIGHT_WORK
    hopeless |= not effective > 0 and draws * cost > WEIGHT_WORK / 64  # no draw has any weight
    if draws * cost < WEIGHT_WORK and not hopeless:
        return min(8, 1.2 * wanted / max(effective, 1), 1.1 * WEIGHT_WORK / cost / draws)
    if effective < LEAST_EFFECTIVE:
        raise too_few_effective(effective, draws)
    return 1


def _goal(options: Options) -> str:
    given = {"tol": options.tol, "rtol": options.rtol}
    return " or ".join(f"{name}={value:g}" for name, value in given.items() if value)


@np.errstate(all="ignore")
def _growth_for_tol(result: Result, total: Summaries, scheme: Scheme, options: Options) -> float:
    draws, goal, is_trusted = total.draws, _goal(options), np.all(result.trusted)
    cost = 0 if options.capped else scheme.program.load.cost  # `samples` stands in for the budgets
    if result.caveat == HEAVY:
        raise LimitError(f"{goal} cannot be met ({HEAVY}); the moment may not exist")
    stderr = np.asarray(result.stderr)
    if result.probability:  # a few hits may just as well have been a few more
        stderr = stderr + np.where(result.trusted, 0, 3 / total.effective)
    excess = float(
        np.max(np.where(stderr == 0, 0, stderr / options.tolerance(result.value)), initial=0)
    )
    if not excess < math.inf or not (is_trusted or result.probability):
        if draws * cost > SILENT_WORK:
            why = result.caveat or (_FEW_CARRY if excess < math.inf else "the answer may be 0")
            if stderr.size > 1 and np.isinf(stderr).any():
                why += f", at position {np.argmax(stderr)}"
            raise LimitError(f"{goal}: no error bar can be trusted after {draws:,} draws ({why})")
        return 8
    if excess <= 1:
        return 1
    needed: float = excess ** (1 / scheme.rate if is_trusted else 1)
    if needed * draws * cost > TOLERANCE_WORK:
        is_near_zero = options.rtol and np.any(np.abs(np.asarray(result.value)) < 3 * stderr)
        advice = (
            "The answer may be 0, so add tol=" if is_near_zero else 'Raise it, try method="qmc"'
        )
        raise LimitError(
            f"{goal} needs about {needed * draws:.2g} draws, and the budget for "
            f"this model is {TOLERANCE_WORK / cost:.2g}. {advice}, or set samples="
        )
    return min(1.1 * needed, 64 if is_trusted else 8)


def _within(scheme: Scheme, size: int, drawn: int, options: Options) -> int:
    return min(size, scheme.at_most(max(0, options.samples - drawn))) if options.capped else size


def _is_in_doubt(result: Result) -> bool:
    return not result.probability and result.caveat != HEAVY and not np.all(result.trusted)


def _more(
    scheme: Scheme, results: list[Result], hits: float, total: Summaries, options: Options
) -> int:
    """How many points to add. The rarest branch that matters has had some `hits`."""
    draws, cost = total.draws, scheme.program.load.cost
    if scheme.program.weighted and (growth := _growth_for_weights(total, cost, options)) > 1:
        return math.ceil(draws * (growth - 1))
    room = DOUBT_WORK // cost - draws
    if (
        not options.capped
        and room > draws
        and (hits < ENOUGH_HITS or any(map(_is_in_doubt, results)))
    ):
        return min(7 * draws, room)
    if not options.tol and not options.rtol:
        return 0
    growths = [_growth_for_tol(result, total, scheme, options) for result in results]
    wanted = math.ceil(draws * (max(growths, default=1) - 1))
    allowed = _within(scheme, wanted, draws, options)
    if wanted and not allowed:
        warn(f"{_goal(options)} was not reached within samples={options.samples:,}")
    return allowed


def _voided(result: Result, flags: Flags | bool, caveat: str) -> Result:
    if not np.any(flags & np.isfinite(result.stderr)):
        return result
    return result._replace(stderr=np.where(flags, np.inf, result.stderr)[()], caveat=caveat)


def _reducer(scheme: Scheme, asks: Sequence[Ask]) -> SummariseEach:
    program = scheme.program
    summarisers = [(question.summariser(), places) for question, places in asks]
    if program.load.python and any(question.tail_order for question, _ in asks):
        # To draw again for the check on tails would call the user's code again.
        summarisers.append((Head.of, tuple(range(len(program.model.roots)))))
    return SummariseEach(summarisers, program.weighted, scheme.depth)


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
        caveat = result.caveat if np.isinf(stderr).any() else ""
        return result._replace(stderr=stderr, caveat=caveat, trusted=result.trusted | (stderr == 0))


def _draw_until_enough(scheme: Scheme, query: Query, rescue: Rescue | None) -> Answer:
    model, asks, options = query
    reducer = _reducer(scheme, asks)
    size = options.samples if options.capped else scheme.first_size
    if options.tol or options.rtol:
        is_slow = scheme.program.plan.slow and scheme.first_size == DEFAULT_SAMPLES
        size = min(size, _SLOW_PILOT if is_slow else scheme.first_size)
    size = _within(scheme, size, 0, options)
    constants = _Constants(model, options)
    while size:
        total = scheme.draw(reducer, size)
        results = list(map(constants.noted_in, scheme.estimates(asks, total), asks))
        hits = min(
            (branch.hits_if_it_matters(total.draws) for branch in scheme.branches), default=math.inf
        )
        if rescue and (better := rescue(hits < ENOUGH_HITS, results, total)):
            return better
        rescue = None
        if results and total.effective >= min(LEAST_EFFECTIVE, total.draws):
            results = with_tails_checked(model, asks, total, results, scheme.look)
        size = _more(scheme, results, hits, total, options)
    if not results:
        raise too_few_effective(total.effective, total.draws)
    if hits < FEWEST_HITS:
        results = [_voided(result, True, SELDOM) for result in results]
    elif not options.capped:
        results = [
            _voided(r, np.logical_not(r.trusted), _FEW_CARRY) if _is_in_doubt(r) else r
            for r in results
        ]
    return Answer(results, scheme.quality(total))


def drawn(scheme: Scheme, query: Query, rescue: Rescue | None = None) -> Answer | Declined:
    try:
        return _draw_until_enough(scheme, query, rescue)
    except EvidenceError as reason:
        return Declined(reason)


@frozen
class Sampling:
    """A method, given the way to start its scheme."""

    name: str
    start: Callable[[Query], Scheme]

    def answer(
        self, model: Model, asks: Sequence[Ask], options: Options, rescue: Rescue | None = None
    ) -> Answer | Declined:
        query = Query(model, asks, options)
        try:
            return drawn(self.start(query), query, rescue)
        except EvidenceError as reason:
            return Declined(reason)
        except NoQuantileError as reason:
            advice = f'method="{self.name}" cannot serve this model, as {reason}; use method="mc"'
            return Declined(UsageError(advice))
