"""Rewriting loops: stopping them once the rest cannot matter, and unrolling short ones."""

import math
from collections.abc import Callable, Sequence

from alea_py.graph import build
from alea_py.graph.algebra import linear_form
from alea_py.graph.folding import folded
from alea_py.graph.intervals import region
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, constant_of, is_op
from alea_py.graph.scopes import DEFAULT_LOOP_LIMIT, Loop, Part, loop_part
from alea_py.graph.walks import rewrite
from alea_py.passes.unroll import MAX_UNROLLED
from alea_py.values.columns import ConstantVector, from_values, is_numeric
from alea_py.values.operations import AND, INDEX, ISIN, MAXIMUM, MINIMUM, WHERE


def _greatest(constant: object) -> float:
    if isinstance(constant, ConstantVector):
        values = constant.values
    else:
        values = from_values(constant if isinstance(constant, tuple) else [constant])
    return float(values.max(initial=0)) if is_numeric(values) else math.inf


def _last_state_read(key: object) -> float:
    if isinstance(key, slice) and key.stop is not None:
        return key.stop if min(key.start or 0, key.stop, key.step or 0) >= 0 else math.inf
    return key if type(key) is int and key >= 0 else math.inf


def _settled_after(node: Node, loop: Loop) -> float:
    """The passes that decide a node which reads the loop's steps or path."""
    if not isinstance(node, Op):
        return math.inf
    parts = [loop_part(parent) for parent in node.inputs]
    constants = [parent.value for parent in node.inputs if isinstance(parent, Const)]
    if node.operation is INDEX and parts[0] == (loop, Part.PATH) and constants:
        return _last_state_read(constants[0])
    is_bounded = node.operation.holds_when or node.operation is MINIMUM
    if not (is_bounded and constants) and node.operation is not ISIN:
        return math.inf
    bound = _greatest(node.detail if node.operation is ISIN else constants[0])
    return min(_passes_to_exceed(parent, bound, loop) for parent in node.inputs)


def _passes_to_exceed(node: Node, bound: float, loop: Loop) -> float:
    """If the node rises with the steps alone."""
    if is_op(node, MAXIMUM) and isinstance(node.inputs[1], Const):
        return _passes_to_exceed(node.inputs[0], max(bound, _greatest(node.inputs[1].value)), loop)
    coefficients, shift = linear_form(node, float) if node.height < loop.height + 9 else ({}, 0)
    if [loop_part(term) for term in coefficients] != [(loop, Part.STEPS)]:
        return math.inf
    (slope,) = map(float, coefficients.values())
    return max(0.0, (bound - float(shift)) / slope + 1 + 1e-9) if slope > 0 else math.inf


def _fails_after(event: Node, loop: Loop) -> float:
    """The passes after which an event about the steps can no longer hold."""
    found = region(event)
    if found and loop_part(found.subject) == (loop, Part.STEPS) and len(found.cuts) % 2 == 0:
        return max(0.0, found.cuts[-1][0] + 1) if found.cuts else 0
    return math.inf


def _horizon(model: Model, loop: Loop) -> float:
    """A run that is stopped after this many passes gives the model the same values."""
    needs: dict[Node, float] = {}
    for node in model.order:
        inner = [needs[parent] for parent in node.inputs]
        need = math.inf if node is loop else max(inner, default=0)
        if need == math.inf and is_op(node, AND):
            need = min(_fails_after(side, loop) for side in node.inputs)
        elif need == math.inf and is_op(node, WHERE):
            need = max(_fails_after(node.inputs[0], loop), inner[2])
        needs[node] = _settled_after(node, loop) if need == math.inf else need
    conditions = [_fails_after(event, loop) for event in model.events]
    return min([max(needs[node] for node in model.nodes), *conditions])


def with_horizons(model: Model) -> Model:
    """So a question about the first passes has an answer, even if runs have no bound."""
    swaps: dict[Node, Node] = {}
    loops = [node for node in model.order if type(node) is Loop and not node.is_endless]
    for loop in loops if len(loops) < 64 else ():
        if (horizon := _horizon(model, loop)) > DEFAULT_LOOP_LIMIT:
            continue
        start, most, *shared = loop.inputs
        if isinstance(most, Const):
            most = Const(int(horizon if most.value is None else min(most.value, horizon)))
        else:
            most = build.elementwise(MINIMUM, most, Const(int(horizon)))
        swaps[loop] = loop.with_inputs([start, most, *shared])
    return model.swapped(swaps)


def _passes(loop: Loop, inputs: Sequence[Node], events: list[Node]) -> Node | None:
    state, most, *shared = inputs
    count, step = constant_of(most, int), loop.step
    if count is None or loop.until or (loop.limit is not None and loop.limit < count):
        return None
    if count * len(step.order) > MAX_UNROLLED:
        return None
    states = [state]
    for done in range(count):
        state, *conditions = step.drawn_with([state, Const(done), *shared])
        states.append(state)
        events += conditions
    return build.joint([state, most, build.stack(states)])


def with_loops_unrolled(model: Model, wanted: Callable[[Loop], bool] = lambda loop: True) -> Model:
    """A loop of fixed length becomes its passes, one after another."""
    events: list[Node] = []
    done: list[Node] = []

    def rule(node: Node, inputs: list[Node]) -> Node | None:
        if type(node) is Loop and wanted(node) and (passes := _passes(node, inputs, events)):
            done.append(node)
            return passes
        return None

    if Loop not in map(type, model.order):
        return model
    nodes = rewrite(model.nodes, rule)
    return model.with_nodes(folded([*nodes, *events])) if done else model
