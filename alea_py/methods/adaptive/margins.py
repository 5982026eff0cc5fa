"""How near an event is to holding, so that a search can climb towards it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.forms import SCALAR, VectorForm, element_count, length
from alea_py.graph.nodes import Const, Node, Op, is_op
from alea_py.graph.walks import walk
from alea_py.laws.vector import as_grid
from alea_py.values import operations as ops
from alea_py.values.columns import Column, ConstantVector, Vector
from alea_py.values.operation import Operation

_MOST_DEPTH = 6
_MOST_APART = 64  # elements of a vector that each get a search
_FLAT = -1e6  # the margin of an event of which nothing more is known
_OPPOSITES = {ops.AND: ops.OR, ops.OR: ops.AND, ops.ANY: ops.ALL, ops.ALL: ops.ANY}
# The greatest exceeds a bound if any one does, and the least if all do.
_OF_EXTREMES = {ops.MAXIMUM: ops.OR, ops.MINIMUM: ops.AND, ops.MAX: ops.ANY, ops.MIN: ops.ALL}
_EXTREMES = {logical: extreme for extreme, logical in _OF_EXTREMES.items()}


def _joined(operation: Operation, parts: Sequence[Node]) -> Node:
    if operation.elementwise:
        return build.elementwise(operation, *parts)
    form = parts[0].form
    return Op(tuple(parts), operation, form.element if isinstance(form, VectorForm) else form)


def _exceeds(high: Node, low: Node, test: Operation, depth: int) -> Node:
    """The test, with any maximum, minimum or absolute value in it spelt as a connective."""
    for side, is_high in ((high, True), (low, False)) if depth < _MOST_DEPTH else ():
        if is_op(side, ops.ABSOLUTE):
            negative = build.elementwise(ops.NEGATIVE, *side.inputs)
            side = build.elementwise(ops.MAXIMUM, *side.inputs, negative)
        other = low if is_high else high
        if is_op(side, *_OF_EXTREMES) and (side.operation.elementwise or other.form == SCALAR):
            pairs = [(part, other) if is_high else (other, part) for part in side.inputs]
            logical = _OF_EXTREMES[side.operation]
            parts = [_exceeds(*pair, test, depth + 1) for pair in pairs]
            return _joined(logical if is_high else _OPPOSITES[logical], parts)
    return build.elementwise(test, high, low)


def spelt_out(event: Node, holds: bool = True, depth: int = 0) -> Node:
    """The event or its opposite, with no negation above a comparison, and each of those a > b."""
    if is_op(event, ops.EVENT, ops.NOT):
        return spelt_out(event.inputs[0], holds == (event.operation is ops.EVENT), depth)
    if is_op(event, *_OPPOSITES) and depth < 200:
        parts = [spelt_out(part, holds, depth + 1) for part in event.inputs]
        return _joined(event.operation if holds else _OPPOSITES[event.operation], parts)
    if isinstance(event, Op) and event.operation.holds_when:
        below, equal, above = (flag == holds for flag in event.operation.holds_when)
        high, low = event.inputs if above else event.inputs[::-1]
        if below != above:
            return _exceeds(high, low, ops.GREATER_EQUAL if equal else ops.GREATER, 0)
        return build.elementwise(ops.EQUAL if equal else ops.NOT_EQUAL, *event.inputs)
    return build.elementwise(ops.EVENT if holds else ops.NOT, event)


def alternatives(event: Node) -> list[Node]:
    """The ways in which an event that is spelt out can hold."""
    found = []
    for node in walk([event], lambda node: not is_op(node, ops.OR)):
        if is_op(node, ops.ANY) and 0 < (length(node.inputs[0].form) or 0) <= _MOST_APART:
            (vector,) = node.inputs
            found += [_element(vector, place) for place in range(length(vector.form) or 0)]
        elif not is_op(node, ops.OR):
            found.append(node)
    return found


def _element(event: Node, place: int) -> Node:
    if isinstance(event, Op) and event.operation.holds_when:
        return build.elementwise(event.operation, *build.elements_at(event.inputs, place))
    return build.index(event, place)


def _gap(test: Node) -> Node | None:
    """Of a comparison of numbers, what is positive where it holds."""
    if not is_op(test, ops.GREATER, ops.GREATER_EQUAL, ops.EQUAL):
        return None
    is_text = any(
        type(n) is Const and n.form == SCALAR and real_constant(n) is None for n in test.inputs
    )
    if is_text or (test.operation is ops.EQUAL and all(n.varies for n in test.inputs)):
        return None
    gap = build.Expression(test.inputs[0]) - build.Expression(test.inputs[1])
    return build.elementwise(
        ops.WITHOUT_FAULTS, (-abs(gap) if test.operation is ops.EQUAL else gap).node
    )


def _spread(column: Column) -> Node:
    """Of each element, as a constant."""
    grid = np.atleast_2d(np.asarray(as_grid(column), float))
    low, high = np.quantile(np.nan_to_num(grid), [0.1, 0.9], axis=1, method="nearest")
    spreads = np.where((high > low) & (np.abs(low) + np.abs(high) < 1e300), high - low, 1.0)
    if isinstance(column, Vector):
        return build.constant_vector(ConstantVector(spreads))
    return Const(spreads.item())


def flat_margin(event: Node, near: Node | None = None) -> Node:
    margin = build.elementwise(ops.WHERE, event, Const(math.inf), near or Const(_FLAT))
    return build.elementwise(ops.WITHOUT_FAULTS, margin)


def margin_of(event: Node, pilot: Callable[[list[Node]], list[Column]]) -> Node:
    """Infinite where an event that is spelt out holds. Gaps are in units of their own spreads."""
    order = walk([event], lambda node: not is_op(node, *_OPPOSITES))
    gaps = {node: gap for node in order if (gap := _gap(node))}
    if len(order) > 1 and gaps:
        for (node, gap), column in zip(
            gaps.copy().items(), pilot(list(gaps.values())), strict=True
        ):
            if element_count(gap.form) == (length(gap.form) or 1):
                gaps[node] = build.elementwise(ops.DIVIDE, gap, _spread(column))
    margins: dict[Node, Node] = {}
    for node in order:
        if is_op(node, *_OPPOSITES):
            margins[node] = _joined(_EXTREMES[node.operation], [margins[n] for n in node.inputs])
        else:
            margins[node] = flat_margin(node, gaps.get(node))
    return margins[event]
