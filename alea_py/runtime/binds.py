"""Drawing a bind, with one run of a body for each distinct value.

Binds inside the bodies wait for each other, so that rows that reach one state by different paths
are drawn together.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node
from alea_py.graph.scopes import Bind, Branches
from alea_py.runtime.running import Plans, Runnable
from alea_py.values.columns import (
    Argument,
    Column,
    Value,
    assemble,
    concatenate,
    filled,
    pick,
    settled,
    to_values,
    types_kept,
    window,
)
from alea_py.values.grouping import group, split


class _Call(NamedTuple):
    """Its lanes are those inside the bind."""

    branches: Branches
    inputs: Sequence[Argument]
    lanes: Lanes


def _joined(calls: Sequence[_Call]) -> _Call:
    if len(calls) == 1:
        return calls[0]
    columns = [[filled(own, call.lanes.size) for own in call.inputs] for call in calls]
    with types_kept():
        inputs = list(map(concatenate, zip(*columns, strict=True)))
    return _Call(calls[0].branches, inputs, Lanes.joined([call.lanes for call in calls]))


class _Paused:
    """A run of a body, as far as a bind inside it."""

    def __init__(self, plan: Runnable, bind: Bind, lanes: Lanes, given: list[Argument]) -> None:
        self.plan, self.bind, self.lanes = plan, bind, lanes
        self.values = dict(zip(plan.model.inputs, given, strict=True))
        self._run(plan.order[: plan.order.index(bind)])
        inputs = [self.values[node] for node in bind.inputs]
        self.call = _Call(bind.branches, inputs, lanes.enter(plan.slots[bind], 0))

    def _run(self, nodes: list[Node]) -> None:
        for node in nodes:
            if type(node) is Const:
                self.values[node] = node.value
            elif node not in self.values:
                inputs = [self.values[parent] for parent in node.inputs]
                self.values[node] = self.plan.compute(node, inputs, self.lanes)

    def resumed(self, result: Column) -> Column:
        self.values[self.bind] = result
        self._run(self.plan.order)
        return filled(self.values[self.plan.model.root], self.lanes.size)


def _bodies(branches: Branches, values: list[Value]) -> Iterator[Model]:
    """A few at a time, as each holds a plan."""
    for start in range(0, len(values), 256):
        yield from branches.bodies(values[start : start + 256])


def _started(call: _Call, plans: Plans) -> Iterator[tuple[Ints, Column | _Paused]]:
    branches, (chooser, *shared), lanes = call
    selector = settled(filled(chooser, lanes.size))
    codes, first = group([selector], lanes.size)
    values = to_values(pick(selector, first))
    for body, rows in zip(_bodies(branches, values), split(codes, len(first)), strict=True):
        if isinstance(body.root, Const) and not body.evidence:
            yield rows, filled(body.root.value, len(rows))
            continue
        plan = plans(body)
        pairs = zip(shared, plan.reads, strict=True)
        given = [pick(column, rows) if read else None for column, read in pairs]
        inner = (n for n in plan.order if type(n) is Bind and n not in plan.typed)
        if bind := next(inner, None):
            yield rows, _Paused(plan, bind, lanes.pick(rows), given)
        else:
            yield rows, plan.run(lanes.pick(rows), given)[0]


def _answered(calls: Sequence[_Call], plans: Plans, whole: Lanes, held: int) -> list[Column]:
    """`held` rows of outer binds wait for these."""
    held += sum(call.lanes.size for call in calls)
    whole.check_room(held)
    alike: dict[Branches, list[int]] = {}
    for place, call in enumerate(calls):
        alike.setdefault(call.branches, []).append(place)
    groups = [[calls[place] for place in places] for places in alike.values()]
    runs = [list(_started(_joined(own), plans)) for own in groups]
    waiting = [run.call for parts in runs for _, run in parts if isinstance(run, _Paused)]
    results = iter(_answered(waiting, plans, whole, held) if waiting else ())
    answers: dict[int, Column] = {}
    for places, own, parts in zip(alike.values(), groups, runs, strict=True):
        done = [
            (r, run.resumed(next(results)) if isinstance(run, _Paused) else run) for r, run in parts
        ]
        ends = np.cumsum([call.lanes.size for call in own]).tolist()
        column = assemble(done, ends[-1])
        answers |= zip(places, map(partial(window, column), [0, *ends], ends), strict=True)
    return [answers[place] for place in range(len(calls))]


def draw_bind(node: Bind, plans: Plans, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    return _answered([_Call(node.branches, inputs, lanes.enter(slot, 0))], plans, lanes, 0)[0]
