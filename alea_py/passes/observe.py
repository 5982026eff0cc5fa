"""Turning observations into log weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.errors import EvidenceError, UndefinedError
from alea_py.graph.build import elementwise
from alea_py.graph.inversion import route_to_noise, solve
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Observation, Op, Source, is_continuous, is_op
from alea_py.graph.observing import has_likelihood
from alea_py.graph.walks import walk
from alea_py.laws.law import LawFamily
from alea_py.passes.marginal import with_mixture_laws
from alea_py.passes.unroll import unrolled
from alea_py.values.columns import Argument, row_count
from alea_py.values.operations import EQUAL, INDEX, LIKELIHOOD


class Likelihood(NamedTuple):
    """The log density of `data`, or else of its first argument. The others are parameters."""

    family: LawFamily
    data: Array | None

    @property
    def cost(self) -> int:
        return 1 if self.data is None else self.family.likelihood_cost(self.data)

    def __call__(self, *arguments: Argument) -> Floats:
        law = self.family.law(*arguments[1:])
        with np.errstate(all="ignore"):
            if self.data is None:
                weight = np.asarray(law.log_density(np.asarray(arguments[0])))
            else:
                weight = np.asarray(law.log_likelihood(self.data))
        if not weight.max() < np.inf:
            raise UndefinedError(
                f"observe: the density of {law.name} is infinite or undefined at the data"
            )
        size = row_count(arguments)
        return weight if weight.shape == (size,) else np.full(size, weight)


def _log_weight(source: Node, value: Node, data: Array | None = None) -> Op:
    assert isinstance(source, Source)
    return Op((value, *source.inputs), LIKELIHOOD, detail=Likelihood(source.family, data))


def _log_jacobian(slope: Floats) -> Floats:
    return np.log(np.abs(slope))


def _lowered(item: Observation, pins: dict[Node, Node]) -> list[Node] | None:
    """The items that stand for an observation, unless others have used up its noise.

    `pins` gains the nodes whose values it fixes.
    """
    if item.data is not None:
        return [_log_weight(item.inputs[0], Const(0), item.data)]
    node, value = item.inputs
    if not has_likelihood(node) and not route_to_noise(node):
        return [elementwise(EQUAL, node, value)]
    route = [node] if node.random else route_to_noise(node, taken=pins)
    if route is None or node in pins:
        return None
    solved, slope = solve(route, value)
    pins |= {node: value, route[-1]: solved}
    if isinstance(solved, Const) and has_likelihood(node):
        return [_log_weight(node, solved, node.family.data([solved.value]))]
    weights: list[Node] = [_log_weight(route[-1], solved)]
    if slope.varies:
        weights.append(Op((slope,), LIKELIHOOD, detail=_log_jacobian))
    return weights


def _in_order(model: Model, items: Sequence[Observation]) -> Model | None:
    """None if, taken in this order, they cannot each be solved for a noise of their own."""
    pins: dict[Node, Node] = {}
    lowered: dict[Node, list[Node]] = {}
    for item in items:
        if (parts := _lowered(item, pins)) is None:
            return None
        lowered[item] = parts
    evidence = [part for item in model.evidence for part in lowered.get(item, [item])]
    try:
        return model.with_evidence(evidence).swapped(pins)
    except KeyError:  # the solved values rest on each other in a circle
        return None


def _fewest_noises_first(items: Sequence[Observation]) -> list[Observation]:
    noises = {item: set(filter(is_continuous, walk([item], lambda n: n.random))) for item in items}
    order = []
    while noises:
        order.append(first := min(noises, key=lambda item: len(noises[item])))
        used = noises.pop(first)
        for left in noises.values():
            left -= used
    return order


def weighted(model: Model) -> Model:
    """The model with each observed source fixed at its value, and a log weight in its place."""
    observations = model.observations
    if not observations:
        return model
    if any(is_op(item.inputs[0], INDEX) for item in observations):
        model = unrolled(model)
    model = with_mixture_laws(model)
    items = model.observations
    if result := _in_order(model, items) or _in_order(model, _fewest_noises_first(items)):
        return result
    raise EvidenceError(
        "observe: one variable is one draw, and each that is observed needs a noise term of its "
        "own. For several observations of one law pass a list: X.observe(Y, [y1, y2])"
    )
