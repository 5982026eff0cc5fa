"""A model's plan: a slot for each source, a job for each node, and the cost of them all."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from alea_py.core.lanes import SLOTS_PER_SOURCE, Lanes, Stream
from alea_py.errors import UsageError
from alea_py.graph.forms import VectorForm, element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, Source, constant_of, fixed_law
from alea_py.graph.scopes import DEFAULT_LOOP_LIMIT, Bind, Loop, Mixture, Rejection, Repeat
from alea_py.graph.typed import typed_nodes
from alea_py.graph.walks import walk
from alea_py.passes.fuse import fused
from alea_py.passes.loops import with_horizons
from alea_py.runtime.binds import draw_bind
from alea_py.runtime.conditions import resolved
from alea_py.runtime.loops import draw_loop
from alea_py.runtime.mixtures import mixture_job
from alea_py.runtime.rejection import draw_accepted
from alea_py.runtime.repeats import draw_repeat
from alea_py.runtime.running import Load, Runnable
from alea_py.runtime.steps import Action, Job, Jobs
from alea_py.values.columns import Argument, Column, settled, types_kept
from alea_py.values.operation import apply

_SLOW = Load(100, python=True, slow=True)  # a call of the user's code
_VECTORIZED_COST = 20
_TYPICAL_PASSES = 16  # of a loop, or of a repeat whose count is random
_FEW_VALUES = 4096


class Plan(Runnable):
    """Sources get slots in the order of a walk, so draws depend on the model's shape alone."""

    def __init__(self, model: Model) -> None:
        kinds = set(map(type, model.order))
        if Repeat in kinds:
            model = fused(model)
        self.order = order = walk(model.evidence + model.roots) if model.evidence else model.order
        if Input in kinds and not {n for n in order if type(n) is Input}.issubset(model.inputs):
            raise UsageError("a loop's state has no law outside the loop; ask the loop's result")
        computed = [node for node in order if type(node) in _HANDLERS or type(node) is Mixture]
        drawn = [node for node in computed if node.random]
        self.slots = {node: number * SLOTS_PER_SOURCE for number, node in enumerate(drawn)}
        self.load = _total_load(order)
        # Python code is called for every draw, and not just once for each of a few values.
        self.slow = self.load.slow and _value_count([*drawn, *model.inputs]) > _FEW_VALUES
        self.typed = typed_nodes(order) if self.load.python else set()
        if Mixture in kinds:
            jobs = self._jobs_with_mixtures(model, computed)
        else:
            jobs = {node: self.job(node) for node in computed}
        super().__init__(model, order, jobs)

    def _jobs_with_mixtures(self, model: Model, computed: Sequence[Node]) -> Jobs:
        """There is none for a node that a mixture draws itself."""
        jobs: Jobs = {}
        reads = model.read_counts()
        needed = set(model.nodes)
        for node in reversed(computed):
            if node in needed:
                jobs[node] = self.job(node, reads)
                needed.update(jobs[node][1])
        return jobs

    def job(self, node: Node, reads: Counter[Node] | None = None) -> Job:
        if type(node) is Mixture:
            action, inputs = mixture_job(self, node, reads)
        else:
            action = partial(_HANDLERS[type(node)].run, node, self.slots.get(node))
            inputs = node.inputs
        return partial(_keeping_types, action) if node in self.typed else action, inputs


def _resolved_plan(body: Model) -> Plan:
    return Plan(resolved(with_horizons(body)))


def body_plan(body: Model) -> Plan:
    """A plan that meets the body's own conditions, and so drops no row."""
    return body.prepared(_resolved_plan)


def candidate_plan(body: Model) -> Plan:
    return body.prepared(Plan)


def _value_count(nodes: Sequence[Node]) -> float:
    return math.prod(float(law.value_count()) if law else math.inf for law in map(fixed_law, nodes))


def _keeping_types(action: Action, inputs: list[Argument], lanes: Lanes) -> Column:
    with types_kept():
        return action(inputs, lanes)


def _operate(node: Op, slot: None, inputs: list[Argument], lanes: Lanes) -> Column:
    return apply(node.operation, inputs, lanes.size, node.detail)


def _draw(node: Source, slot: int, inputs: list[Argument], lanes: Lanes) -> Column:
    law = node.law or node.family.law(*map(settled, inputs))
    return law.draw(Stream(lanes, slot))


# The load of a node apart from its own values, or None if it is no more than that.
def _load_of_operation(node: Op) -> Load | None:
    if node.detail is None:
        return None
    if getattr(node.detail, "vectorized", False):
        return Load(_VECTORIZED_COST, python=True)
    if node.python:
        return _SLOW
    cost: int | None = getattr(node.detail, "cost", None)
    return Load(cost) if cost else None


def _load_of_source(node: Source) -> Load | None:
    if isinstance(load := getattr(node.family, "load", None), Load):
        return load
    return _SLOW._replace(custom=True) if node.family.python else None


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
        inner = handler.load(node) if (handler := _HANDLERS.get(type(node))) else None
        if type(node.form) is VectorForm and (elements := node.form.length):
            elements = elements if type(node) is Repeat else element_count(node.form)
            inner = inner or Load(0)
            inner = inner._replace(cost=inner.cost + elements - 1, width=inner.width * elements)
        if inner:
            loads.append(inner)
    return loads[0] if len(loads) == 1 else _together(loads)


class _Handler(NamedTuple):
    run: Callable[..., Column]  # on the node, its slot, its inputs and some lanes
    load: Callable[..., Load | None]


_HANDLERS: dict[type[Node], _Handler] = {
    Op: _Handler(_operate, _load_of_operation),
    Source: _Handler(_draw, _load_of_source),
    Repeat: _Handler(partial(draw_repeat, body_plan), _load_of_repeat),
    Loop: _Handler(partial(draw_loop, body_plan), _load_of_loop),
    Bind: _Handler(partial(draw_bind, body_plan), lambda node: _SLOW),
    Rejection: _Handler(
        partial(draw_accepted, candidate_plan),
        lambda node: candidate_plan(node.body).load._replace(rejects=True),
    ),
}
