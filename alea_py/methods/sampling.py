"""The loop of every sampling method: draw, check the estimates, and grow until they will do."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Flags
from alea_py.errors import EvidenceError, NoQuantileError, UsageError
from alea_py.graph import build
from alea_py.graph.forms import length
from alea_py.graph.model import Model
from alea_py.methods import exact
from alea_py.methods.growth import (
    DEFAULT_SAMPLES,
    FEW_CARRY,
    LEAST_EFFECTIVE,
    is_in_doubt,
    more_draws,
    too_few_effective,
    within,
)
from alea_py.methods.method import Answer, Declined, Options, Query
from alea_py.methods.rare import ENOUGH_HITS, FEWEST_HITS, SELDOM
from alea_py.methods.scheme import Scheme
from alea_py.methods.tails import Head, with_tails_checked
from alea_py.questions.moments import VARIANCE
from alea_py.questions.question import ALL_ALIKE, Ask, Result
from alea_py.runtime.reducers import Summaries, SummariseEach

_MOST_CONSTANTS = 256  # that one query tries to prove
_SLOW_PILOT = 100  # from which `tol` starts, where each draw calls the user's code
# Given whether a branch is short of draws, and the first results: a better answer, if it has one.
Rescue: TypeAlias = Callable[[bool, list[Result], Summaries], Answer | None]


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
    size = within(scheme, size, 0, options)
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
        size = more_draws(scheme, results, hits, total, options)
    if not results:
        raise too_few_effective(total.effective, total.draws)
    if hits < FEWEST_HITS:
        results = [_voided(result, True, SELDOM) for result in results]
    elif not options.capped:
        results = [
            _voided(r, np.logical_not(r.trusted), FEW_CARRY) if is_in_doubt(r) else r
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
