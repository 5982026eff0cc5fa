"""Drawing a bind, with one run of a body for each distinct value, or a mixture."""

from collections.abc import Iterator

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op
from alea_py.graph.scopes import Bind, Mixture
from alea_py.runtime.running import Plans
from alea_py.values.columns import (
    Argument,
    Column,
    Value,
    Vector,
    assemble,
    filled,
    pick,
    settled,
    to_values,
)
from alea_py.values.grouping import group, split
from alea_py.values.operation import for_each_element


def draw_mixture(node: Mixture, inputs: list[Argument], lanes: Lanes) -> Column:
    columns = dict(zip(node.inputs, inputs, strict=True))
    options = [columns[n] if n.varies else _value(n, lanes.size) for n in node.options]
    selector = inputs[0]
    if not isinstance(selector, Vector):
        return _chosen(np.asarray(selector), options)
    elements = [for_each_element(option, selector) for option in options]
    return Vector(_chosen(np.asarray(selector.flat), elements), selector.lengths, lanes.size)


def _chosen(numbers: Ints, options: list[Argument]) -> Column:
    parts = []
    for option, rows in zip(options, split(numbers, len(options)), strict=True):
        if len(rows):
            parts.append((rows, filled(pick(option, rows), len(rows))))
    return assemble(parts, len(numbers))


def _value(node: Node, size: int) -> Value:
    """Of a constant, or of a vector of them."""
    if isinstance(node, Const):
        return node.value
    assert isinstance(node, Op)
    return node.run([_value(parent, size) for parent in node.inputs], size)


def _bodies(node: Bind, values: list[Value]) -> Iterator[Model]:
    """A few at a time, as each holds a plan."""
    for start in range(0, len(values), 256):
        yield from node.branches.bodies(values[start : start + 256])


def draw_bind(node: Bind, plans: Plans, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    selector = settled(filled(inputs[0], lanes.size))
    inner = lanes.enter(slot, 0)
    codes, first = group([selector], lanes.size)
    parts = []
    values = to_values(pick(selector, first))
    for body, rows in zip(_bodies(node, values), split(codes, len(first)), strict=True):
        if isinstance(body.root, Const) and not body.evidence:
            parts.append((rows, filled(body.root.value, len(rows))))
            continue
        plan = plans(body)
        shared = zip(inputs[1:], plan.reads, strict=True)
        given = [pick(column, rows) if read else None for column, read in shared]
        parts.append((rows, plan.run(inner.pick(rows), given)[0]))
    return assemble(parts, lanes.size)
