"""Drawing a bind, with one run of a body for each distinct value.

Binds inside the bodies wait for each other, so that rows that reach one state by different paths
are drawn together.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import Lanes
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const
from alea_py.graph.scopes import Bind, Branches
from alea_py.runtime.running import Plans, Runnable
from alea_py.runtime.steps import advance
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
    """A run of a body, as far as the step at `place`, which is a bind."""

    def __init__(self, plan: Runnable, place: int, lanes: Lanes, given: list[Argument]) -> None:
        self.plan, self.place, self.lanes = plan, place, lanes
        self.values = plan.start(given)
        advance(plan.steps[:place], self.values, lanes)
        self.bind = cast(Bind, plan.steps[place][0])
        inputs = [self.values[node] for node in self.bind.inputs]
        self.call = _Call(self.bind.branches, inputs, lanes.enter(plan.slots[self.bind], 0))

    def resumed(self, result: Column) -> Column:
        self.values[self.bind] = result
        advance(self.plan.steps[self.place + 1 :], self.values, self.lanes)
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
        pairs = zip(shared, plan.model.inputs, strict=True)
        read = set(plan.order)
        given = [pick(column, rows) if node in read else None for column, node in pairs]
        nodes = enumerate(node for node, *_ in plan.steps)
        if inner := [place for place, n in nodes if type(n) is Bind and n not in plan.typed]:
            yield rows, _Paused(plan, inner[0], lanes.pick(rows), given)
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


def draw_bind(plans: Plans, node: Bind, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    return _answered([_Call(node.branches, inputs, lanes.enter(slot, 0))], plans, lanes, 0)[0]
