"""Drawing a mixture. What serves one option alone is drawn only in the rows that choose it."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from alea_py.core.lanes import Lanes
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Input, Node
from alea_py.graph.scopes import Mixture
from alea_py.runtime.running import Runnable
from alea_py.runtime.steps import Job, Steps
from alea_py.values.columns import Argument, Column, Vector, assemble, filled, pick
from alea_py.values.grouping import split
from alea_py.values.operation import for_each_element

_FEW_OPTIONS = 5  # that are quicker to draw for every row


def _draw(
    options: Sequence[Steps], shared: Sequence[Node], inputs: list[Argument], lanes: Lanes
) -> Column:
    """The selector is the first of the `shared` nodes, which have a value in every row."""
    columns = dict(zip(shared, inputs, strict=True))
    selector = inputs[0]
    numbers = np.asarray(selector.flat if isinstance(selector, Vector) else selector)
    parts = []
    for option, rows in zip(options, split(numbers, len(options)), strict=True):
        if not len(rows):
            continue
        given = [columns[node] for node in option.model.inputs]
        if isinstance(selector, Vector):
            (whole,) = option.run(lanes, given)
            column = pick(for_each_element(whole, selector), rows)
        elif option.steps or not given:
            (column,) = option.run(lanes.pick(rows), [pick(own, rows) for own in given])
        else:  # it is shared itself
            column = pick(given[0], rows)
        parts.append((rows, filled(column, len(rows))))
    chosen = assemble(parts, len(numbers))
    return Vector(chosen, selector.lengths, lanes.size) if isinstance(selector, Vector) else chosen


def mixture_job(plan: Runnable, node: Mixture, reads: Counter[Node] | None = None) -> Job:
    """Given how often the model `reads` each node, a wide mixture draws its options itself."""
    is_wide = len(node.inputs) > _FEW_OPTIONS and node.inputs[0].form == SCALAR

    def is_shared(part: Node) -> bool:
        if not reads or not is_wide:
            return part.varies
        return reads[part] > 1 or type(part) is Input

    options = [plan.part([option], is_shared) for option in node.options]
    read = [node.inputs[0], *(part for option in options for part in option.model.inputs)]
    shared = list(dict.fromkeys(read))
    return partial(_draw, options, shared), shared
