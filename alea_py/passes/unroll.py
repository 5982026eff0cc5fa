"""Unrolling: a vector of known length becomes separate variables, and so do operations on it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from alea_py.graph import build
from alea_py.graph.batches import is_batch, members, source_of, unbatched
from alea_py.graph.forms import UNKNOWN, VectorForm, element_count, length
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Evidence, Node, Observation, Op, constant_of, is_op
from alea_py.graph.observing import observation
from alea_py.graph.scopes import Mixture, Repeat
from alea_py.graph.walks import rewrite, walk
from alea_py.values import operations as ops

MAX_UNROLLED = 20_000


def _copies(repeat: Repeat, inputs: list[Node]) -> list[list[Node]]:
    """Each element with its events. There are none if they would be too many."""
    count, body = constant_of(inputs[0], int) or 0, repeat.body
    if count * len(body.order) > MAX_UNROLLED:
        return []
    return [body.drawn_with(inputs[1:]) for _ in range(count)]


def _has_few_members(repeat: Repeat) -> bool:
    """Whether there are batches in its body, and few enough members in all its runs."""
    each = sum(element_count(node.form) for node in repeat.body.order if is_batch(node))
    return 0 < each * (constant_of(repeat.inputs[0], int) or 0) <= MAX_UNROLLED


def _linear_combination(coefficients: Sequence[float], terms: Sequence[Node]) -> Node:
    pairs = zip(coefficients, terms, strict=True)
    return build.total([build.elementwise(ops.MULTIPLY, Const(c), term) for c, term in pairs if c])


def _is_short(node: Node) -> bool:
    return bool(length(node.form)) and element_count(node.form) <= MAX_UNROLLED


def _is_apart(vector: Node) -> bool:
    return is_op(vector, ops.STACK) or (type(vector) is Const and _is_short(vector))


def _on_elements(node: Op, inputs: list[Node], vectors: list[Node]) -> Node | None:
    operation, detail, elements = node.operation, node.detail, build.parts(vectors[0])
    if operation.elementwise:
        inputs = [Op((n,), ops.ONE_VALUE) if n.form == UNKNOWN else n for n in inputs]
        rows = [build.elements_at(inputs, place) for place in range(len(elements))]
        return build.stack([build.elementwise(operation, *row, detail=detail) for row in rows])
    if operation.reduction:
        step, empty = operation.reduction
        return build.fold(step, elements if empty is None else [Const(empty), *elements], detail)
    if operation.scan:
        step = operation.scan
        first = Const(0 if step is ops.ADD else 1)
        results = accumulate([first, *elements], partial(build.elementwise, step, detail=detail))
        return build.stack(list(results)[1:])
    if operation is ops.CONCATENATE and vectors == inputs:
        return build.stack([element for vector in vectors for element in build.parts(vector)])
    if operation is ops.INDEX_EACH and isinstance(key := inputs[1], Const):
        return build.stack([build.index(element, key.value) for element in elements])
    if operation is ops.INDEX and isinstance(key := inputs[1], Const) and len(vectors) == 1:
        return build.index(inputs[0], key.value)
    if isinstance(detail, Likelihood) and (weights := detail.of_members(inputs)):
        return Evidence(tuple(weights))
    if not isinstance(detail, np.ndarray) or not 0 < detail.size <= MAX_UNROLLED:
        return None
    if operation is ops.TRANSFORM:
        return build.stack([_linear_combination(row, elements) for row in detail.tolist()])
    return build.stack([elements[place] for place in detail.tolist()])


def _of_members(node: Node, inputs: list[Node]) -> Node | None:
    """A batch, a mixture of batches or an observed vector, one element at a time."""
    if is_batch(node) and _is_short(node):
        return build.stack(members(node.with_inputs(inputs)))
    if type(node) not in (Mixture, Observation) or not is_op(inputs[0], ops.STACK):
        return None
    places = range(len(inputs[0].inputs))
    if isinstance(node, Mixture):
        whole = [inputs[0], *node.with_inputs(inputs).options]
        return build.stack([Mixture.of(*build.elements_at(whole, place)) for place in places])
    return Evidence(tuple(observation(*build.elements_at(inputs, place)) for place in places))


def last_element(vector: Node) -> Node | None:
    """Of elementwise operations on batches and constants, with no work for the other elements."""
    found: dict[Node, Node] = {}
    for node in walk([vector], lambda node: not isinstance(node.form, VectorForm)):
        if not isinstance(node.form, VectorForm):
            found[node] = node
        elif type(node) is Const:
            found[node] = build.index(node, -1)
        elif isinstance(node, Op) and node.operation.elementwise:
            inputs = map(found.__getitem__, node.inputs)
            found[node] = build.elementwise(node.operation, *inputs, detail=node.detail)
        elif is_batch(node) and length(node.form):
            law = unbatched(node.with_inputs([found[parent] for parent in node.inputs]))
            found[node] = source_of(law.family, build.elements_at(law.inputs, -1))
        else:
            return None
    return found[vector]


def unrolled(
    model: Model,
    whole: Callable[[Node, list[Node]], Node | None] | None = None,
    batches: bool = True,
) -> Model:
    """Vectors are taken apart, unless `whole` has a better form. Their events join the evidence.

    Arrays of data stay whole where only a likelihood reads them, or if `batches` do.
    """
    events: list[Node] = []
    read_apart = set(walk(model.nodes, is_log_weight)) if batches else set()

    def rule(node: Node, inputs: list[Node]) -> Node | None:
        if whole and (better := whole(node, inputs)):
            return better
        if type(node) is Repeat and (copies := _copies(node, inputs)):
            elements = [copy[0] for copy in copies]
            result = build.total(elements, node.adding) if node.total else build.stack(elements)
            conditions = [event for copy in copies for event in copy[1:]]
            if batches and _has_few_members(node):
                result, *conditions = rewrite([result, *conditions], rule)
            events.extend(conditions)
            return result
        if type(node) is not Op:
            return _of_members(node, inputs) if batches else None
        vectors = [parent for parent in inputs if isinstance(parent.form, VectorForm)]
        if not vectors or not all(map(_is_apart, vectors)):
            return None
        is_data = all(type(vector) is Const for vector in vectors)
        if is_log_weight(node):
            return _on_elements(node, inputs, vectors) if batches and not is_data else None
        return _on_elements(node, inputs, vectors) if node in read_apart or not is_data else None

    model = model.with_nodes(rewrite(model.nodes, rule))
    items = [item.inputs if type(item) is Evidence else [item] for item in model.evidence]
    return model.with_evidence([*events, *(part for item in items for part in item)])
