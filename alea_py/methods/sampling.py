"""The loop of every sampling method: draw, check the estimates, and grow until they will do."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from attrs import frozen

from alea_py.errors import EvidenceError, NoQuantileError, UsageError
from alea_py.graph import build
from alea_py.graph.forms import length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node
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
from alea_py.methods.rare import ENOUGH_HITS, FEWEST_HITS, SELDOM, fewest_hits
from alea_py.methods.scheme import Scheme
from alea_py.methods.tails import Head, with_tails_checked
from alea_py.questions.moments import VARIANCE
from alea_py.questions.question import ALL_ALIKE, Ask, Result, tail_order
from alea_py.runtime.reducers import Summaries, SummariseEach

_MOST_CONSTANTS = 256  # that one query tries to prove
_SLOW_PILOT = 100  # from which `tol` starts, where each draw calls the user's code
# Given whether a branch is short of draws, and the first results: a better answer, if it has one.
Rescue: TypeAlias = Callable[[bool, list[Result], Summaries], Answer | None]


def _reducer(scheme: Scheme, asks: Sequence[Ask]) -> SummariseEach:
    program = scheme.program
    summarisers = [(question.summariser(), places) for question, places in asks]
    if program.load.python and tail_order(asks):
        # To draw again for the check on tails would call the user's code again.
        summarisers.append((Head.of, tuple(range(len(program.model.roots)))))
    return SummariseEach(summarisers, program.weighted, scheme.depth)


def _is_constant(node: Node, query: Query) -> bool:
    evidence = query.model.evidence
    for given in dict.fromkeys([(), evidence]):
        found = exact.QUICK.answer(Model([node], given), [Ask(VARIANCE, (0,))], query.options)
        if isinstance(found, Answer) and not found.results[0].value:
            return True
    return False


def _with_constants_noted(
    result: Result, place: int, query: Query, known: dict[tuple[int, int], bool]
) -> Result:
    """Draws that are all alike prove nothing, unless the variable is known to be constant."""
    root, stderr = query.model.roots[place], np.array(result.stderr)
    for element in np.flatnonzero(np.isinf(stderr)).tolist():
        if (place, element) not in known and len(known) < _MOST_CONSTANTS:
            node = build.index(root, element) if length(root.form) else root
            known[place, element] = _is_constant(node, query)
        if known.get((place, element)):
            stderr.flat[element] = 0.0
    caveat = result.caveat if np.isinf(stderr).any() else ""
    return result._replace(stderr=stderr, caveat=caveat, trusted=result.trusted | (stderr == 0))


def with_doubts_noted(result: Result, hits: float) -> Result:
    """The rarest branch that matters has had some `hits`, and no more draws will come."""
    if hits < FEWEST_HITS:
        return result.voided(True, SELDOM)
    if is_in_doubt(result):
        return result.voided(np.logical_not(result.trusted), FEW_CARRY)
    return result


def _first_size(scheme: Scheme, options: Options) -> int:
    size = options.samples if options.capped else scheme.first_size
    if options.tol or options.rtol:
        is_slow = scheme.program.plan.slow and scheme.first_size == DEFAULT_SAMPLES
        size = min(size, _SLOW_PILOT if is_slow else scheme.first_size)
    return within(scheme, size, 0, options)


def _draw_until_enough(scheme: Scheme, query: Query, rescue: Rescue | None) -> Answer:
    model, asks, options = query
    reducer = _reducer(scheme, asks)
    size = _first_size(scheme, options)
    constants: dict[tuple[int, int], bool] = {}
    while size:
        total = scheme.draw(reducer, size)
        quality = scheme.quality(total)
        results = scheme.estimates(asks, total)
        for number, result in enumerate(results):
            if result.caveat == ALL_ALIKE:
                place = asks[number].places[0]
                results[number] = _with_constants_noted(result, place, query, constants)
        hits = fewest_hits(scheme.branches, quality.samples)
        if rescue and (better := rescue(hits < ENOUGH_HITS, results, total)):
            return better
        rescue = None
        if results and quality.effective >= min(LEAST_EFFECTIVE, quality.samples):
            results = with_tails_checked(model, asks, total, results, scheme.look)
        size = more_draws(scheme, results, hits, total, options)
    if not results:
        raise too_few_effective(quality.effective, quality.samples)
    if hits < FEWEST_HITS or not options.capped:
        results = [with_doubts_noted(result, hits) for result in results]
    return Answer(results, quality)


def drawn(scheme: Scheme, query: Query) -> Answer | Declined:
    try:
        return _draw_until_enough(scheme, query, None)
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
            return _draw_until_enough(self.start(query), query, rescue)
        except EvidenceError as reason:
            return Declined(reason)
        except NoQuantileError as reason:
            advice = f'method="{self.name}" cannot serve this model, as {reason}; use method="mc"'
            return Declined(UsageError(advice))
