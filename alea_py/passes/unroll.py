"""Unrolling: a vector of known length becomes separate variables, and so do operations on it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from alea_py.graph import build
from alea_py.graph.forms import VectorForm
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, constant_of, is_op
from alea_py.graph.scopes import Repeat
from alea_py.graph.walks import fresh_copy, rewrite, walk
from alea_py.values.operations import ADD, CUMSUM, INDEX, MULTIPLY, STACK, TRANSFORM

MAX_UNROLLED = 20_000


def _copies(repeat: Repeat, inputs: list[Node]) -> list[list[Node]]:
    """Each element with its events. There are none if they would be too many."""
    count, body = constant_of(inputs[0], int) or 0, repeat.body
    if count * len(walk(body.nodes)) > MAX_UNROLLED:
        return []
    shared = dict(zip(body.inputs, inputs[1:], strict=True))
    return [fresh_copy(body.nodes, shared) for _ in range(count)]


def _linear_combination(coefficients: Sequence[float], terms: Sequence[Node]) -> Node:
    pairs = zip(coefficients, terms, strict=True)
    return build.total([build.elementwise(MULTIPLY, Const(c), term) for c, term in pairs if c])


def _on_elements(node: Op, inputs: list[Node]) -> Node | None:
    vectors = [parent for parent in inputs if isinstance(parent.form, VectorForm)]
    if not vectors or not all(is_op(vector, STACK) for vector in vectors):
        return None
    operation, detail, elements = node.operation, node.detail, vectors[0].inputs
    if operation.elementwise:
        rows = [[p.inputs[j] if p in vectors else p for p in inputs] for j in range(len(elements))]
        return build.stack([build.elementwise(operation, *row, detail=detail) for row in rows])
    if operation.reduction:
        step, empty = operation.reduction
        return build.fold(step, elements if empty is None else [Const(empty), *elements], detail)
    if operation is CUMSUM:
        sums = accumulate([Const(0), *elements], partial(build.elementwise, ADD, detail=detail))
        return build.stack(list(sums)[1:])
    if operation is TRANSFORM and isinstance(detail, np.ndarray) and detail.size <= MAX_UNROLLED:
        return build.stack([_linear_combination(row, elements) for row in detail.tolist()])
    if operation is INDEX and isinstance(key := inputs[1], Const):
        return build.index(inputs[0], key.value)
    return None


def unrolled(
    model: Model, whole: Callable[[Node, list[Node]], Node | None] = lambda *_: None
) -> Model:
    """Vectors are taken apart, unless `whole` has a better form. Their events join the evidence."""
    events: list[Node] = []

    def rule(node: Node, inputs: list[Node]) -> Node | None:
        if better := whole(node, inputs):
            return better
        if type(node) is Repeat and (copies := _copies(node, inputs)):
            events.extend(event for copy in copies for event in copy[1:])
            elements = [copy[0] for copy in copies]
            return build.total(elements, node.adding) if node.total else build.stack(elements)
        return _on_elements(node, inputs) if type(node) is Op else None

    model = model.with_nodes(rewrite(model.nodes, rule))
    return model.with_evidence([*events, *model.evidence])
