"""Turning observations into log weights."""

from collections.abc import Sequence

from alea_py.errors import EvidenceError
from alea_py.graph.build import elementwise
from alea_py.graph.copula import on_scores
from alea_py.graph.forms import SCALAR, UNKNOWN, VectorForm, length
from alea_py.graph.inversion import route_to_noise, solve
from alea_py.graph.likelihood import LogJacobian, log_density, log_jacobian
from alea_py.graph.model import Model
from alea_py.graph.nodes import (
    Const,
    Node,
    Observation,
    Op,
    Source,
    constant_of,
    is_continuous,
    is_op,
)
from alea_py.graph.observing import has_likelihood, is_scored_whole
from alea_py.graph.walks import walk
from alea_py.integrals.shapes import smoothly_under
from alea_py.integrals.solving import vanishing_factors
from alea_py.passes.flatten import flattened
from alea_py.passes.marginal import with_mixture_laws
from alea_py.passes.piecewise import scored_in_pieces
from alea_py.passes.unroll import unrolled
from alea_py.values.operations import ALL, EQUAL, INDEX


def _is_solvable(node: Node) -> bool:
    """What a function of the user's or a scope gives can only be conditioned on."""
    order = walk([node], lambda inner: inner.random)
    is_open = not any(isinstance(n, Op) and n.python for n in order)
    for inner in smoothly_under([node]):
        if inner.form != SCALAR or (inner.random and not isinstance(inner, Source)):
            return False
    return is_open and any(map(is_continuous, order))


def _is_plain(node: Node) -> bool:
    """Whether it is a law, or has one branch and no atom."""
    if has_likelihood(node) or node.form not in (SCALAR, UNKNOWN):
        return True
    route = route_to_noise(node)
    return route is not None and not any(vanishing_factors(route))


def _lowered(item: Observation, model: Model, pins: dict[Node, Node]) -> list[Node] | None:
    """The items that stand for an observation, unless others have used up its noise.

    `pins` gains the nodes whose values it fixes.
    """
    if item.data is not None:
        return [log_density(item.inputs[0], Const(0), item.data)]
    node, value = item.inputs
    if not _is_plain(node) and _is_solvable(node):
        reads = model.prepared(Model.read_counts)
        return None if node in pins else scored_in_pieces(node, value, reads, pins)
    if not has_likelihood(node) and not route_to_noise(node):
        equal = elementwise(EQUAL, node, value)
        return [Op((equal,), ALL) if isinstance(equal.form, VectorForm) else equal]
    route = [node] if node.random else route_to_noise(node, taken=pins)
    if route is None or node in pins or length(route[-1].form) != length(node.form):
        return None
    solved, slope = solve(route, value)
    pins |= {node: value, route[-1]: solved}
    if isinstance(solved, Const) and has_likelihood(node):
        return [log_density(node, solved, node.family.data([solved.value]))]
    weights = [log_density(route[-1], solved)]
    if constant_of(slope, float) not in (1.0, -1.0):
        weights.append(log_jacobian(slope, length(node.form) or 1))
    return weights


def _in_order(model: Model, items: Sequence[Observation]) -> Model | None:
    """None if, taken in this order, they cannot each be solved for a noise of their own."""
    pins: dict[Node, Node] = {}
    lowered: dict[Node, list[Node]] = {}
    for item in items:
        if (parts := _lowered(item, model, pins)) is None:
            return None
        lowered[item] = parts
    evidence = [part for item in model.evidence for part in lowered.get(item, [item])]
    scored = model.with_evidence(evidence)
    try:
        return scored if pins.keys().isdisjoint(scored.order) else scored.swapped(pins)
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


def _is_fixed_slope(item: Node) -> bool:
    return isinstance(item, Op) and isinstance(item.detail, LogJacobian) and not item.varies


def _needs_elements(observations: Sequence[Observation]) -> bool:
    observed = [item.inputs[0] for item in observations]
    vectors = [node for node in observed if isinstance(node.form, VectorForm)]
    return any(is_op(node, INDEX) for node in observed) or not all(map(is_scored_whole, vectors))


def weighted(model: Model, with_constants: bool = False) -> Model:
    """The model with each observed source fixed at its value, and a log weight in its place."""
    observations = model.observations
    if not observations:
        return model
    model = model.with_evidence([own for item in model.evidence for own in on_scores(item)])
    model = with_mixture_laws(model)
    if _needs_elements(model.observations):
        model = with_mixture_laws(unrolled(model))
    observed = [item.inputs[0] for item in model.observations if item.data is None]
    flat = model if all(map(_is_plain, observed)) else flattened(model)
    # Only if that shows a density, as a discrete model is best left whole.
    if flat is not model and any(_is_solvable(item.inputs[0]) for item in flat.observations):
        model = with_mixture_laws(flat)
    items = model.observations
    if result := _in_order(model, items) or _in_order(model, _fewest_noises_first(items)):
        kept = [item for item in result.evidence if with_constants or not _is_fixed_slope(item)]
        return result.with_evidence(kept)
    raise EvidenceError(
        "observe: one variable is one draw, and each that is observed needs a noise term of its "
        "own. For several observations of one law pass a list: X.observe(Y, [y1, y2])"
    )
