"""Drawing a mixture."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Const, Input, Node, Op
from alea_py.graph.scopes import Mixture
from alea_py.graph.walks import walk
from alea_py.runtime.running import Action, Runnable
from alea_py.values.columns import Argument, Column, Value, Vector, assemble, filled, pick
from alea_py.values.grouping import split
from alea_py.values.operation import for_each_element

_FEW_OPTIONS = 5  # that are quicker to draw for every row


class Component(NamedTuple):
    """An option of a mixture, with the nodes that serve it alone, in order."""

    root: Node
    own: list[Node]


def _components(node: Mixture, reads: Counter[Node]) -> list[Component]:
    """`reads` has the number of readers of each node of the model."""
    is_worth_it = len(node.inputs) > _FEW_OPTIONS and node.inputs[0].form == SCALAR

    def is_shared(part: Node) -> bool:
        return not is_worth_it or reads[part] > 1 or type(part) is Input

    return [
        Component(option, [part for part in walk([option], is_shared) if not is_shared(part)])
        for option in node.options
    ]


def _draw(
    plan: Runnable | None,
    components: Sequence[Component],
    shared: Sequence[Node],
    inputs: list[Argument],
    lanes: Lanes,
) -> Column:
    """A component's own nodes are drawn only in the rows that choose it, with the same values.

    The selector is the first of the `shared` nodes, which have a value in every row.
    """
    columns = dict(zip(shared, inputs, strict=True))
    selector = inputs[0]

    def whole(option: Node) -> Argument:
        return columns[option] if option in columns else _value(option, lanes.size)

    def in_rows(component: Component, rows: Ints) -> Argument:
        if isinstance(selector, Vector):
            return pick(for_each_element(whole(component.root), selector), rows)
        if not plan or not component.own:
            return pick(whole(component.root), rows)
        chosen = lanes.pick(rows)
        values: dict[Node, Argument] = {}
        for part in component.own:
            given = [values[n] if n in values else pick(columns[n], rows) for n in part.inputs]
            values[part] = part.value if type(part) is Const else plan.compute(part, given, chosen)
        return values[component.root]

    numbers = np.asarray(selector.flat if isinstance(selector, Vector) else selector)
    pairs = zip(components, split(numbers, len(components)), strict=True)
    parts = [(rows, filled(in_rows(own, rows), len(rows))) for own, rows in pairs if len(rows)]
    chosen = assemble(parts, len(numbers))
    return Vector(chosen, selector.lengths, lanes.size) if isinstance(selector, Vector) else chosen


def mixture_steps(plan: Runnable, pending: set[Node]) -> dict[Node, tuple[Action, Sequence[Node]]]:
    """Each mixture's action, and what it reads. What it draws itself is no longer `pending`."""
    found: dict[Node, tuple[Action, Sequence[Node]]] = {}
    reads = plan.model.read_counts()
    for node in reversed(plan.order):
        if type(node) is Mixture and node in pending:
            components = _components(node, reads)
            own = {part for component in components for part in component.own}
            pending -= own
            read = [*node.inputs, *(n for _, parts in components for p in parts for n in p.inputs)]
            shared = [part for part in dict.fromkeys(read) if part not in own]
            found[node] = partial(_draw, plan, components, shared), shared
    return found


def draw_from_options(node: Mixture, inputs: list[Argument], lanes: Lanes) -> Column:
    """Where all its inputs are at hand."""
    components = [Component(option, []) for option in node.options]
    return _draw(None, components, node.inputs, inputs, lanes)


def _value(node: Node, size: int) -> Value:
    """Of a constant, or of a vector of them."""
    if isinstance(node, Const):
        return node.value
    assert isinstance(node, Op)
    return node.run([_value(parent, size) for parent in node.inputs], size)
