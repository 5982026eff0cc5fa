"""A model as a list of steps, which are run on one block of draws at a time."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Ints
from alea_py.core.lanes import SLOTS_PER_SOURCE, Lanes, Stream
from alea_py.errors import UsageError
from alea_py.graph.forms import VectorForm, element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op, Source, constant_of, fixed_law
from alea_py.graph.scopes import DEFAULT_LOOP_LIMIT, Bind, Loop, Mixture, Rejection, Repeat
from alea_py.graph.typed import typed_nodes
from alea_py.graph.walks import walk
from alea_py.passes.fuse import fused
from alea_py.passes.loops import with_horizons
from alea_py.runtime.binds import draw_bind
from alea_py.runtime.conditions import resolved
from alea_py.runtime.loops import draw_loop
from alea_py.runtime.mixtures import draw_from_options, mixture_steps
from alea_py.runtime.rejection import draw_accepted
from alea_py.runtime.repeats import draw_repeat
from alea_py.runtime.running import Action, Load
from alea_py.values.columns import Argument, Column, filled, pick, settled, types_kept
from alea_py.values.logic import truth

_PYTHON_COST = 100  # of a call of the user's code
_VECTORIZED_COST = 20
_TYPICAL_PASSES = 16  # of a loop, or of a repeat whose count is random
_FEW_VALUES = 4096


class _Step(NamedTuple):
    action: Action | None  # None keeps the rows in which the event that it reads holds
    reads: list[int]
    writes: int
    frees: list[int]


class Plan:
    """Sources get slots in the order of a walk, so draws depend on the model's shape alone.

    The model's evidence is events, and rows that fail one are dropped.
    """

    def __init__(self, model: Model) -> None:
        self.order = walk([*model.evidence, *model.roots])
        if Repeat in map(type, self.order):
            model = fused(model)
            self.order = walk([*model.evidence, *model.roots])
        self.model = model
        computed = [node for node in self.order if type(node) in _HANDLERS]
        drawn = [node for node in computed if node.random]
        self.slots = {node: number * SLOTS_PER_SOURCE for number, node in enumerate(drawn)}
        self._places = {node: number for number, node in enumerate(self.order)}
        self._bind_inputs()
        self._outputs = [self._places[root] for root in model.roots]
        self._blank = [node.value if type(node) is Const else None for node in self.order] + [None]
        self.load = _total_load(self.order)
        # Python code is called for every draw, and not just once for each of a few values.
        values = map(_value_count, [*drawn, *model.inputs])
        self.slow = self.load.slow and math.prod(values) > _FEW_VALUES
        self.typed = typed_nodes(self.order) if self.load.python else set()
        self._steps = self._schedule(set(computed))
        self.live = self._free_after_last_reads()

    def _bind_inputs(self) -> None:
        inputs = self.model.inputs
        if not {node for node in self.order if type(node) is Input}.issubset(inputs):
            raise UsageError("a loop's state has no law outside the loop; ask the loop's result")
        self.reads = [node in self._places for node in inputs]
        unread = len(self.order)
        self._inputs = [self._places.get(node, unread) for node in inputs]

    def _schedule(self, pending: set[Node]) -> list[_Step]:
        places = self._places
        steps = []
        events = list(self.model.evidence[::-1])
        wanted = set(self.model.nodes)
        mixtures = mixture_steps(self, pending) if Mixture in map(type, self.order) else {}
        for node in self.order:
            # A plain source is drawn only when it is first read, so that few columns are live.
            if node in pending and (node.inputs or node in wanted):
                for due in (*(mixtures[node][1] if node in mixtures else node.inputs), node):
                    if due in pending:
                        pending.remove(due)
                        action, reads = mixtures.get(due) or (None, due.inputs)
                        action = self._action(due, action)
                        steps.append(_Step(action, [places[n] for n in reads], places[due], []))
            while events and events[-1] not in pending:
                steps.append(_Step(None, [places[events.pop()]], -1, []))
        return steps

    def _action(self, node: Node, own: Action | None = None) -> Action:
        action = own or _HANDLERS[type(node)].action(node, self.slots.get(node))
        return partial(_keeping_types, action) if node in self.typed else action

    def _free_after_last_reads(self) -> int:
        """Fill in each step's `frees`, and give the most columns that are live at once."""
        needed = set(self._outputs)
        most = 1
        for _, reads, writes, frees in reversed(self._steps):
            frees += {read for read in reads if read not in needed and self._blank[read] is None}
            needed.update(frees)
            needed.discard(writes)
            most = max(most, len(needed))
        return most

    def compute(self, node: Node, inputs: list[Argument], lanes: Lanes) -> Column:
        """One of its nodes alone."""
        return self._action(node)(inputs, lanes)

    def run_accepted(
        self, lanes: Lanes, given: Sequence[Argument] = ()
    ) -> tuple[Ints | None, list[Column]]:
        """The rows in which the events hold, and the roots there. Later steps skip the rest."""
        values = self._blank.copy()
        kept = None
        for place, column in zip(self._inputs, given, strict=True):
            values[place] = column
        for action, reads, writes, frees in self._steps:
            arguments = [values[read] for read in reads]
            for place in frees:
                values[place] = None
            if action:
                values[writes] = action(arguments, lanes)
                continue
            rows = truth(filled(arguments[0], lanes.size), "condition").nonzero()[0]
            kept = rows if kept is None else kept[rows]
            if not len(rows):
                return kept, [np.empty(0) for _ in self._outputs]
            lanes = lanes.pick(rows)
            values = [pick(value, rows) for value in values]
        return kept, [filled(values[place], lanes.size) for place in self._outputs]

    def run(self, lanes: Lanes, given: Sequence[Argument] = ()) -> list[Column]:
        return self.run_accepted(lanes, given)[1]


def _resolved_plan(body: Model) -> Plan:
    return Plan(resolved(with_horizons(body)))


def body_plan(body: Model) -> Plan:
    """A plan that meets the body's own conditions, and so drops no row."""
    return body.prepared(_resolved_plan)


def candidate_plan(body: Model) -> Plan:
    return body.prepared(Plan)


def _value_count(node: Node) -> float:
    law = fixed_law(node)
    return float(law.value_count()) if law else math.inf


def _keeping_types(action: Action, inputs: list[Argument], lanes: Lanes) -> Column:
    with types_kept():
        return action(inputs, lanes)


def _operate(node: Op, inputs: list[Argument], lanes: Lanes) -> Column:
    return node.run(inputs, lanes.size)


def _draw(node: Source, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    law = node.law or node.family.law(*map(settled, inputs))
    return law.draw(Stream(lanes, slot))


# The load of a node apart from its own values, or None if it is no more than that.
def _load_of_operation(node: Op) -> Load | None:
    if getattr(node.detail, "vectorized", False):
        return Load(_VECTORIZED_COST, python=True)
    if node.python:
        return Load(_PYTHON_COST, python=True, slow=True)
    cost: int | None = getattr(node.detail, "cost", None)
    return Load(cost) if cost else None


def _load_of_source(node: Source) -> Load | None:
    if isinstance(load := getattr(node.family, "load", None), Load):
        return load
    return Load(_PYTHON_COST, python=True, slow=True, custom=True) if node.family.python else None


def _load_of_repeat(node: Repeat) -> Load:
    body = body_plan(node.body).load
    return body._replace(cost=body.cost * (constant_of(node.inputs[0], int) or _TYPICAL_PASSES))


def _load_of_loop(node: Loop) -> Load:
    if node.is_endless:
        return Load(_TYPICAL_PASSES, python=body_plan(node.step).load.python)
    one_pass = _together([body_plan(body).load for body in (node.step, node.until) if body])
    most = constant_of(node.inputs[1], int) or node.limit or DEFAULT_LOOP_LIMIT
    passes = max(one_pass.passes, most)
    return one_pass._replace(cost=one_pass.cost * _TYPICAL_PASSES, passes=passes)


def _together(loads: Sequence[Load]) -> Load:
    costs, widths, passes, *flags = zip(*loads, strict=True)
    return Load(sum(costs), max(widths), max(passes), *map(any, flags))


def _total_load(order: Sequence[Node]) -> Load:
    loads = [Load(1 + len(order))]
    for node in order:
        inner = _HANDLERS[type(node)].load(node) if type(node) in _HANDLERS else None
        if isinstance(node.form, VectorForm) and (elements := node.form.length):
            elements = elements if type(node) is Repeat else element_count(node.form)
            inner = inner or Load(0)
            inner = inner._replace(cost=inner.cost + elements - 1, width=inner.width * elements)
        if inner:
            loads.append(inner)
    return loads[0] if len(loads) == 1 else _together(loads)


class _Handler(NamedTuple):
    action: Callable[..., Action]  # from the node and its slot
    load: Callable[..., Load | None]


_HANDLERS: dict[type[Node], _Handler] = {
    Op: _Handler(lambda node, slot: partial(_operate, node), _load_of_operation),
    Source: _Handler(lambda node, slot: partial(_draw, node, slot), _load_of_source),
    Repeat: _Handler(
        lambda node, slot: partial(draw_repeat, node, body_plan, slot), _load_of_repeat
    ),
    Loop: _Handler(lambda node, slot: partial(draw_loop, node, body_plan, slot), _load_of_loop),
    Bind: _Handler(
        lambda node, slot: partial(draw_bind, node, body_plan, slot),
        lambda node: Load(_PYTHON_COST, python=True, slow=True),
    ),
    Mixture: _Handler(lambda node, slot: partial(draw_from_options, node), lambda node: None),
    Rejection: _Handler(
        lambda node, slot: partial(draw_accepted, node, candidate_plan, slot),
        lambda node: candidate_plan(node.body).load._replace(rejects=True),
    ),
}
