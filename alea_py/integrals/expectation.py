"""Means and densities of expressions, as sums of integrals."""

import math
from collections.abc import Sequence

import numpy as np

from alea_py.errors import NotExactError
from alea_py.graph.build import Expression, elementwise, node_of
from alea_py.graph.likelihood import log_density, log_jacobian
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, fixed_law, is_continuous, is_op
from alea_py.graph.walks import walk
from alea_py.integrals.floats import Values
from alea_py.integrals.integral import Integral, Sums, added
from alea_py.integrals.shapes import dependents
from alea_py.integrals.solving import MOST_PIECES, Branch, Pieces
from alea_py.laws.continuous import ContinuousLaw
from alea_py.values.operations import GREATER_EQUAL, LESS_EQUAL, NOT, WHERE


def _cases(model: Model) -> list[Model]:
    """Where a discrete event chooses between continuous parts, each case has fewer sources."""
    done, waiting = [], [model]
    while waiting:
        model = waiting.pop()
        moving = dependents(model.nodes, set(filter(is_continuous, model.order)))
        choices = [n for n in model.order if is_op(n, WHERE) and n in moving]
        choices = [n for n in choices if n.inputs[0] not in moving]
        if not choices:
            done.append(model)
            continue
        event = choices[-1].inputs[0]
        for side, holds in ((1, event), (2, elementwise(NOT, event))):
            swaps: dict[Node, Node] = {c: c.inputs[side] for c in choices if c.inputs[0] is event}
            waiting.append(model.with_evidence([holds, *model.evidence]).swapped(swaps))
        if len(done) + len(waiting) > MOST_PIECES:
            raise NotExactError("it has too many discrete cases")
    return done


class Expectation:
    """The sum of the integrals of some models, which have the same inputs."""

    def __init__(self, models: Sequence[Model], open_inputs: bool = False) -> None:
        cases = [case for model in models for case in _cases(model)]
        self.integrals = [Integral(case, open_inputs) for case in cases]

    @property
    def dimensions(self) -> int:
        """The most sources that one of them integrates numerically."""
        return max((len(integral.rules) for integral in self.integrals), default=0)

    @property
    def switches(self) -> list[Node]:
        """Those that are left on open inputs."""
        return [switch for integral in self.integrals for switch in integral.switches]

    @np.errstate(all="ignore")
    def __call__(self, inputs: Values, size: int, budget: float) -> Sums:
        parts = [integral(inputs, size, budget) for integral in self.integrals]
        return added(parts) if parts else Sums(np.zeros(size), np.zeros((3, 1, size)))


def branch_evidence(branch: Branch) -> list[Node]:
    """The guards of a branch, and the log weights that add up to its density."""
    value, law = branch.value.node, fixed_law(branch.operand)
    weights = [log_density(branch.operand, value)]
    guards = list(branch.guards)
    if isinstance(law, ContinuousLaw):
        low, high = map(float, law.support())
        # As events, the ends of the support rule out whole segments.
        for end, test in ((low, GREATER_EQUAL), (high, LESS_EQUAL)):
            if math.isfinite(end):
                guards.append(elementwise(test, value, Const(end)))
        if law.is_flat and low < high:
            weights = [log_jacobian(Const(high - low), -1)]
    if isinstance(branch.slope, Expression) or branch.slope != 1:
        weights.append(log_jacobian(node_of(branch.slope)))
    return [*guards, *weights]


def on_branches(model: Model, node: Node, pieces: Pieces, target: Node) -> list[Model]:
    """For each branch, the model where the node equals the target, weighted by that density."""
    found = []
    for branch in pieces.branches:
        if branch.operand in walk([branch.value.node]):
            raise NotExactError("the source that is solved for is a parameter of another")
        pinned = model.with_evidence([*branch_evidence(branch), *model.evidence])
        found.append(pinned.swapped({node: target, branch.operand: branch.value.node}))
    return found
