"""A law's value at a standard normal score, as in a Gaussian copula."""

import math
from collections.abc import Sequence

import numpy as np
import scipy
from attrs import frozen

from alea_py.core.maths import HALF_LOG_TAU
from alea_py.errors import EvidenceError, NotExactError
from alea_py.graph.algebra import real_constant
from alea_py.graph.build import Expression, elementwise, node_of
from alea_py.graph.likelihood import log_jacobian
from alea_py.graph.nodes import Const, Node, Observation, Op
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Law
from alea_py.values.columns import Argument, Column
from alea_py.values.operations import EQUAL


@frozen(eq=False)
class AtScore:
    """Its result has the law, so long as no evidence has changed that of its argument."""

    law: Law

    @property
    def python(self) -> bool:
        return self.law.python

    @np.errstate(all="ignore")
    def __call__(self, *arguments: Argument) -> Column:
        return self.law.from_scores(np.asarray(arguments[0]))

    @np.errstate(all="ignore")
    def score_of(self, value: float) -> float:
        below, above = (tail(np.array([value])).item() for tail in (self.law.cdf, self.law.sf))
        return float(scipy.special.ndtri(below) if below < above else -scipy.special.ndtri(above))

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        if not isinstance(self.law, ContinuousLaw):
            raise NotExactError("a correlated variable that is discrete is not integrated")
        return [node_of(Expression(inputs[0]) - self.score_of(x)) for x in self.law.kinks()]


def law_at_score(node: Node) -> Law | None:
    return node.detail.law if isinstance(node, Op) and isinstance(node.detail, AtScore) else None


def on_scores(item: Node) -> list[Node]:
    """If a continuous one is observed: the evidence that its score was, at some slope."""
    if type(item) is not Observation or (value := real_constant(item.inputs[-1])) is None:
        return [item]
    if not isinstance(node := item.inputs[0], Op) or not isinstance(node.detail, AtScore):
        return [item]
    if not node.detail.law.continuous:
        return [elementwise(EQUAL, *item.inputs)]
    score = node.detail.score_of(value)
    if not math.isfinite(score):
        raise EvidenceError(f"observe: {value} is impossible for {node.detail.law!r}")
    density = node.detail.law.density(np.array([value])).item()
    slope = density * math.exp(score**2 / 2 + HALF_LOG_TAU)
    return [Observation((node.inputs[0], Const(score))), log_jacobian(Const(slope))]
