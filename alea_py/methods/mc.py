"""Plain Monte Carlo: independent draws that meet the conditions, weighted by any observations."""

from collections.abc import Sequence

from alea_py.backends.settings import backend
from alea_py.core.lanes import Lanes
from alea_py.core.random import Random, reserve
from alea_py.graph.model import Model
from alea_py.methods.sampling import Sampling
from alea_py.methods.tails import Look
from alea_py.passes.common import for_any_method
from alea_py.questions.question import Ask, Result
from alea_py.results.estimate import Quality
from alea_py.runtime.conditions import resolved
from alea_py.runtime.points import RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import Summaries, SummariseEach, merge_in_pairs


def plain_program(model: Model) -> Program:
    return Program(resolved(model.prepared(for_any_method)))


class _RandomDraws:
    rate = 0.5

    def __init__(self, model: Model, rng: Random) -> None:
        self.program = model.prepared(plain_program)
        self.rng = rng
        self.total: Summaries | None = None
        self.lanes = Lanes(0, 0, 0)  # the latest

    def at_most(self, size: int) -> int:
        return size

    def draw(self, reducer: SummariseEach, size: int) -> Summaries:
        self.lanes = reserve(self.rng, size)
        points = RandomPoints.of(self.program, self.lanes)
        new = merge_in_pairs(backend.get().reduce(self.program, reducer, points))
        self.total = self.total.merge(new) if self.total else new
        return self.total

    def estimates(self, asks: Sequence[Ask], total: Summaries) -> list[Result]:
        if not total.effective:
            return []
        pairs = zip(asks, total.parts, strict=False)
        return [ask.question.estimate(summary, independent=True) for ask, summary in pairs]

    def look(self) -> Look:
        return Look(self.program, self.lanes)

    def quality(self, total: Summaries) -> Quality:
        return Quality("mc", total.draws, total.effective)


MONTE_CARLO = Sampling("mc", _RandomDraws)
