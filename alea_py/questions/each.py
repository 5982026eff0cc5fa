"""A question about each element of a vector."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from attrs import frozen

from alea_py.arrays import Floats
from alea_py.exact.computation import STEP
from alea_py.exact.solver import Solver
from alea_py.graph import build
from alea_py.graph.nodes import Node
from alea_py.quadrature.integrator import Integrator
from alea_py.questions.question import Question, Result
from alea_py.runtime.moments import PowerSums
from alea_py.runtime.reducers import Summaries, Summariser, Summary
from alea_py.runtime.sample import KeepDraws
from alea_py.runtime.weights import Weights
from alea_py.values.columns import Column, Vector
from alea_py.values.vectors import as_fixed

_LEAST_PER_LEVEL = STEP / 4  # for each node on the way down to the sources


def _stacked(results: Sequence[Result]) -> Result:
    return Result(
        np.array([result.value for result in results]),
        np.array([np.broadcast_to(r.stderr, np.asarray(r.value).shape) for r in results]),
        results[0].probability,
        trusted=np.array([np.broadcast_to(r.trusted, np.asarray(r.value).shape) for r in results]),
    )


def _whole(inner: Summariser, size: int, columns: Sequence[Column], weights: Weights) -> Summary:
    return inner([as_fixed(columns[0], size)], weights)


def _one_by_one(summarise: Summariser, columns: Sequence[Column], weights: Weights) -> Summaries:
    vector = cast(Vector, columns[0])
    return Summaries(tuple(summarise([vector.element(j)], weights) for j in range(vector.length)))


@frozen
class OfEach(Question[Any]):
    """The first axis of its result runs over the `length` elements."""

    question: Question[Any]
    length: int

    @property
    def tail_order(self) -> int:
        return self.question.tail_order

    @property
    def tail_levels(self) -> Sequence[float]:
        return self.question.tail_levels

    def of_scalars(self, node: Node, most: int) -> list[tuple[Node, Question[Any]]]:
        return [(part, self.question) for part in build.parts(node)] if self.length <= most else []

    def on_arrays(self, nodes: Sequence[Node]) -> Result:
        return self.question.on_arrays(nodes)

    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        solver.budget.check(self.length * STEP, "an answer for each of {} elements", self.length)
        parts = build.parts(nodes[0])
        solver.budget.check(_LEAST_PER_LEVEL * sum(part.height for part in parts), "more steps")
        # The last is often the hardest, and so the quickest to show that there is no answer.
        pairs = list(zip(solver.apart(parts), parts, strict=True))[::-1]
        return _stacked([self.question.exact(own, [part]) for own, part in pairs][::-1])

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        parts = build.parts(nodes[0])
        return _stacked([self.question.integrated(integrator, [part]) for part in parts])

    def summariser(self) -> Summariser:
        inner = self.question.summariser()
        if isinstance(inner, PowerSums | KeepDraws):
            return partial(_whole, inner._replace(of_elements=True), self.length)
        return partial(_whole, partial(_one_by_one, inner), self.length)

    def estimate(self, summary: Any, independent: bool) -> Result:
        if not isinstance(summary, Summaries):
            return self.question.estimate(summary, independent)
        return _stacked([self.question.estimate(part, independent) for part in summary.parts])

    def tail_index_needed(self, summary: Any) -> Floats | None:
        return None if isinstance(summary, Summaries) else self.question.tail_index_needed(summary)
