"""`method="adaptive"`, and the turn to it that "auto" takes where plain draws fall short."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from alea_py.backends.settings import can_weigh
from alea_py.core.random import Random, Seed, as_random
from alea_py.errors import (
    EvidenceError,
    LimitError,
    NoQuantileError,
)
from alea_py.graph import build
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, is_op
from alea_py.integrals.ranges import range_of
from alea_py.methods.adaptive.margins import spelt_out
from alea_py.methods.adaptive.need import needs_a_search
from alea_py.methods.adaptive.search import OutOfReachError
from alea_py.methods.adaptive.weighting import Tail, Weighting
from alea_py.methods.growth import DEFAULT_SAMPLES, WANTED_EFFECTIVE
from alea_py.methods.mc import MONTE_CARLO, RandomDraws
from alea_py.methods.method import Answer, Declined, Options, Query
from alea_py.methods.rare import (
    ENOUGH_HITS,
    in_roots,
    pilot_chances,
    with_rare_values_boosted,
)
from alea_py.methods.sampling import drawn
from alea_py.passes.common import for_any_method
from alea_py.passes.regression import with_regressions_compressed
from alea_py.passes.scores import opened
from alea_py.questions.each import OfEach
from alea_py.questions.law import Chances
from alea_py.questions.moments import PROBABILITY
from alea_py.questions.question import Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.conditions import with_tables
from alea_py.runtime.points import RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries
from alea_py.values import operations as ops

_RARE = 0.03
_MOST_REGIONS = 16
_MANY_DRAWS = 2**21  # for a tolerance, past which a search pays
_CHUNK_WORK = 2**21
_FOR_A_TOLERANCE = 600  # effective draws to start from
_UNSEEDED = Random()  # so that queries with no seed share their fits


def searchable(model: Model) -> Model:
    """It keeps the evidence's own probability."""
    return with_regressions_compressed(with_rare_values_boosted(opened(model), DEFAULT_SAMPLES))


def _ready(model: Model) -> Model:
    return searchable(with_tables(model.prepared(for_any_method)))


def weighting(model: Model, key: int) -> Weighting:
    return Weighting(model.prepared(_ready), model.evidence, key)


def key_of(rng: Seed) -> int:
    return (_UNSEEDED if rng is None else as_random(rng))._key


def _may_hold(event: Node) -> bool:
    """False if the ranges of the two sides rule it out."""
    if not is_op(event, ops.GREATER, ops.GREATER_EQUAL):
        return True
    high, low = map(range_of, event.inputs)
    return bool(event.operation.ufunc(high.high, low.low))  # type: ignore[misc]


def _rare_sides(weighed: Weighting, events: list[Node]) -> list[Node]:
    if not events:
        return []
    chances = pilot_chances(weighed.drawable, events, 512)
    pairs = zip(events, chances, strict=True)
    return [spelt_out(event, bool(p < 0.5)) for event, p in pairs if min(p, 1 - p) < _RARE]


def _regions(weighed: Weighting, asks: Sequence[Ask]) -> list[Node | Tail] | None:
    """The rare events and far tails that the questions are about, unless they are too many."""
    events: list[Node] = []
    tails: list[Tail] = []
    for question, (place, *_) in asks:
        if not (scalars := question.of_scalars(weighed.model.roots[place], _MOST_REGIONS)):
            return None
        for node, own in scalars:
            events += own.events(node)
            negative = build.elementwise(ops.NEGATIVE, node)
            far = [q for q in own.tail_levels if 0 < min(q, 1 - q) < _RARE / 3]
            tails += [Tail(node if q > 0.5 else negative, min(q, 1 - q)) for q in far]
    if len(events) + len(tails) > _MOST_REGIONS:
        return None
    return [*_rare_sides(weighed, events), *tails]


def _focused(weighed: Weighting, region: Node | Tail) -> bool:
    """Whether the region now has its share of the draws, or needs none."""
    if len(weighed.regions) >= _MOST_REGIONS or not weighed.can_focus(
        region.value if isinstance(region, Tail) else region
    ):
        return False
    try:
        if isinstance(region, Tail) or _may_hold(spelt_out(region)):
            weighed.focus(region)
    except (EvidenceError, LimitError, NoQuantileError) as failure:
        return isinstance(failure, OutOfReachError)
    return True


class _AdaptiveDraws(RandomDraws):
    name = "adaptive"
    depth = 340.0  # as far as the squares of weights fit a float

    def __init__(self, query: Query) -> None:
        model, asks, options = query
        weighed = weighting(model, key_of(options.rng))
        regions = _regions(weighed, asks)
        outcomes = [_focused(weighed, region) for region in regions or ()]
        self._is_focused = regions is not None and all(outcomes)
        branches = in_roots(weighed.model, asks, options, weighed.drawable, WANTED_EFFECTIVE)
        self.branches = [b for b in branches if not b.event or not _focused(weighed, b.event)]
        if not weighed.swaps:
            raise NoQuantileError("nothing in it can be searched")
        self.weighed = weighed
        self.start(Program(weighed.drawable(weighed.model.roots)), options.rng)
        effective = _FOR_A_TOLERANCE if options.tol or options.rtol else WANTED_EFFECTIVE
        self.first_size = weighed.draws_for(effective)
        self._efficiency = weighed.efficiency * (not weighed.others)

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        if (
            total.draws > 2 * self.first_size
            and total.effective < self._efficiency * total.draws / 5
        ):
            raise EvidenceError("its weights proved far more uneven than they were in a trial")
        doubt = self.weighed.doubt
        results = [r._replace(stderr=doubt * r.stderr) for r in super().estimates(asks, total)]
        if self._is_focused:
            return results
        # Beside some light hits, one of the usual weight may just as well have been missed.
        floor = 1 / total.effective
        return [
            r._replace(stderr=np.maximum(r.stderr, floor)[()]) if r.probability else r
            for r in results
        ]

    def quality(self, total: Summaries) -> Quality:
        return Quality(self.name, total.draws, total.effective / self.weighed.doubt**2)

    def points(self) -> RandomPoints:
        chunk = max(1024, _CHUNK_WORK // self.program.load.cost)
        return RandomPoints(self.lanes, min(chunk, super().points().chunk))


def _in_cells(ask: Ask) -> Ask:
    """A count keeps the digits of a tiny chance, which a sum of powers would lose."""
    question = ask.question
    cells = Chances("sf", np.array([0.5]))
    if isinstance(question, OfEach) and question.question is PROBABILITY:
        return ask._replace(question=OfEach(cells, question.length))
    return ask._replace(question=cells) if question is PROBABILITY else ask


def _by_search(model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
    try:
        scheme = _AdaptiveDraws(Query(model, asks, options))
    except (EvidenceError, LimitError, NoQuantileError) as reason:
        return Declined(reason)
    weighed, query = scheme.weighed, Query(model, list(map(_in_cells, asks)), options)
    while True:
        try:
            found = drawn(scheme, query)
            if isinstance(found, Answer) or not weighed.anneal_more():
                return found
        except (ArithmeticError, ValueError) as fault:
            if isinstance(fault, LimitError) or weighed.is_guarded or not weighed.regions:
                raise
            weighed.is_guarded = True
        scheme.start(Program(weighed.drawable(weighed.model.roots)), scheme.rng)


def _is_starved(ask: Ask, result: Result, total: Summaries, options: Options) -> bool:
    """Whether few draws stand behind a chance or a quantile."""
    if np.asarray(result.value).size > _MOST_REGIONS or result.keys is not None:
        return False
    levels = np.asarray(result.value if result.probability else ask.question.tail_levels, float)
    tails = np.minimum(levels, 1 - levels)
    if not result.probability:
        return bool(np.any((tails > 0) & (tails * total.effective < ENOUGH_HITS / 2)))
    allowed = options.tolerance(result.value)
    is_dear = (tails < _RARE / 3) & (tails > _MANY_DRAWS * np.square(allowed))
    return bool(np.any((tails * total.effective < ENOUGH_HITS) | is_dear))


def _with_reason(plain: Answer | Declined, searched: Answer | Declined) -> Answer | Declined:
    if isinstance(plain, Answer) or isinstance(searched, Answer):
        return plain
    more = f"The adaptive sampler could not help, as {searched.reason}"
    return plain._replace(reason=type(plain.reason)(f"{plain.reason}. {more}"))


@frozen
class Adaptive:
    """Unless it is `forced`, it waits until plain draws fall short. They also serve if it fails."""

    forced: bool

    def answer(self, model: Model, asks: Sequence[Ask], options: Options) -> Answer | Declined:
        if not can_weigh() and not self.forced:
            return MONTE_CARLO.answer(model, asks, options)
        if self.forced or needs_a_search(model):
            found = _by_search(model, asks, options)
            if isinstance(found, Answer):
                return found
            return _with_reason(MONTE_CARLO.answer(model, asks, options), found)

        def rescue(is_short: bool, results: list[Result], total: Summaries) -> Answer | None:
            pairs = zip(asks, results, strict=False)
            if options.capped or not (
                is_short or any(_is_starved(*p, total, options) for p in pairs)
            ):
                return None
            try:
                found = _by_search(model, asks, options)
            except LimitError:
                raise
            except (ArithmeticError, ValueError):  # it is undefined where plain draws do not go
                return None
            return found if isinstance(found, Answer) else None

        return MONTE_CARLO.answer(model, asks, options, rescue)


ADAPTIVE, WHEN_NEEDED = Adaptive(forced=True), Adaptive(forced=False)
