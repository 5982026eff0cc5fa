"""Drawing a bind: one run of a body for each distinct value."""

from alea_py.core.lanes import Lanes
from alea_py.graph.nodes import Const
from alea_py.graph.scopes import Bind
from alea_py.runtime.running import Plans
from alea_py.values.columns import Argument, Column, assemble, filled, pick, settled, to_values
from alea_py.values.grouping import group, split


def draw_bind(node: Bind, plans: Plans, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    selector = settled(filled(inputs[0], lanes.size))
    inner = lanes.enter(slot, 0)
    codes, first = group([selector], lanes.size)
    parts = []
    for value, rows in zip(to_values(pick(selector, first)), split(codes, len(first)), strict=True):
        body = node.branches.body(value)
        if isinstance(body.root, Const) and not body.evidence:
            parts.append((rows, filled(body.root.value, len(rows))))
            continue
        plan = plans(body)
        shared = zip(inputs[1:], plan.reads, strict=True)
        given = [pick(column, rows) if read else None for column, read in shared]
        parts.append((rows, plan.run(inner.pick(rows), given)[0]))
    return assemble(parts, lanes.size)
