"""Plain Monte Carlo: independent draws that meet the conditions, weighted by any observations."""

from collections.abc import Callable, Hashable, Sequence

from alea_py.backends.settings import can_weigh, reduced
from alea_py.core.lanes import Lanes
from alea_py.core.random import Seed, as_random, reserve
from alea_py.graph.model import Model
from alea_py.methods.growth import DEFAULT_SAMPLES
from alea_py.methods.method import Query
from alea_py.methods.rare import RareBranch, in_roots, in_weights, plainly, with_rare_values_boosted
from alea_py.methods.sampling import Sampling
from alea_py.methods.scheme import Scheme
from alea_py.methods.tails import Look
from alea_py.passes.common import for_any_method
from alea_py.questions.question import Ask, Result, tail_order
from alea_py.runtime.conditions import resolved, with_rejection, with_tables
from alea_py.runtime.points import RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries, SummariseEach

_FEWEST_TO_BOOST = 1000  # draws, as weighted ones need some to spare
_MOST_KEPT = 16


def plain_program(model: Model) -> Program:
    return Program(resolved(model.prepared(for_any_method)))


def with_rare_parts_noted(
    query: Query, met: Callable[[Model], Model]
) -> tuple[Model, list[RareBranch]]:
    """The model with its rare values boosted, and the rare branches that are left."""
    model, asks, options = query
    draws = options.samples
    model = met(model.prepared(for_any_method))
    if can_weigh() and draws >= _FEWEST_TO_BOOST:
        model = with_rare_values_boosted(model, draws, tail_order(asks) > 0)
    branches = in_weights(model, draws) + in_roots(model, asks, options, plainly(model), draws)
    return model, branches


def _prepared(query: Query) -> tuple[Program, list[RareBranch]]:
    model, asks, options = query
    known: dict[Hashable, tuple[Program, list[RareBranch]]] = model.kept("programs")
    key = tail_order(asks), options.samples, options.capped, can_weigh()
    if key not in known:
        ready, branches = with_rare_parts_noted(query, with_tables)
        if len(known) > _MOST_KEPT:
            known.clear()
        known[key] = Program(with_rejection(ready)), branches
    return known[key]


class RandomDraws(Scheme):
    name = "mc"
    first_size = DEFAULT_SAMPLES

    def __init__(self, query: Query) -> None:
        program, self.branches = _prepared(query)
        self.start(program, query.options.rng)

    def start(self, program: Program, rng: Seed) -> None:
        self.program = program
        self.rng = as_random(rng)
        self.total: Summaries | None = None
        self.lanes = Lanes(0, 0, 0)  # the latest

    def points(self) -> RandomPoints:
        return RandomPoints.of(self.program, self.lanes)

    def draw(self, reducer: SummariseEach, size: int) -> Summaries:
        self.lanes = reserve(self.rng, size)
        new = reduced(self.program, reducer, self.points())
        self.total = self.total.merge(new) if self.total else new
        return self.total

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        if not total.effective:
            return []
        pairs = zip(asks, total.parts, strict=False)
        return [ask.question.estimate(summary, independent=True) for ask, summary in pairs]

    def look(self) -> Look:
        return Look(self.program, self.lanes)


MONTE_CARLO = Sampling("mc", RandomDraws)
