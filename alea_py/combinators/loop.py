"""`loop` and `stationary`: a state that changes pass by pass."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from alea_py.combinators.scopes import checked_count, checked_sharing, outside
from alea_py.core.random import whole_number
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.enclosing import enclose
from alea_py.graph.evidence import Operand, combined, union
from alea_py.graph.forms import (
    SCALAR,
    UNKNOWN,
    Atom,
    Form,
    RecordForm,
    VectorForm,
    labels_of,
    length,
)
from alea_py.graph.nodes import Const, Input, Node, Op, next_serial
from alea_py.graph.scopes import Loop, Part
from alea_py.values.columns import ConstantVector, Value
from alea_py.values.operations import LENGTH, MINIMUM
from alea_py.variable.callbacks import Builder
from alea_py.variable.handle import Handle, is_sequence, joined, listed, operand, stacked
from alea_py.variable.indexing import indexed
from alea_py.variable.operators import as_a_vector, check_scalar_event, elementwise
from alea_py.variable.random_var import Derived, Variable, as_variable
from alea_py.variable.refusals import tracing
from alea_py.variable.sharing import Given


def _state(value: object) -> Operand:
    if type(value) is tuple and value:
        return joined(value)
    if type(value) is dict and value:
        return joined(value.values(), tuple(value))
    return operand(value)


def _items(over: Value) -> Operand:
    """What a loop runs over, as a vector. A tuple or a dict among the items is a joint."""
    if isinstance(over, Handle):
        return as_a_vector(over, "loop: over=")
    if isinstance(over, Mapping | set | frozenset):
        raise UsageError("loop: over= takes items in an order, as in list(table.values())")
    items = over if is_sequence(over) else listed(over, "loop", "over")
    if not len(items):
        return Operand(build.constant_vector(ConstantVector(np.empty(0))))
    node, evidence = operand(items) if hasattr(items, "__array__") else stacked(map(_state, items))
    return Operand(build.relabelled(node, None), evidence)


def _widened(start: Node, form: Form) -> Node:
    """The start, broadcast to the vectors that a pass makes of it, and with their labels."""
    if isinstance(form, RecordForm) and isinstance(start.form, RecordForm):
        by_name = dict(zip(form.names or range(len(form.fields)), form.fields, strict=True))
        fields = build.parts(start)
        names = start.form.names or range(len(fields))
        wide = [
            _widened(field, by_name.get(name, SCALAR))
            for name, field in zip(names, fields, strict=True)
        ]
        return start if wide == fields else build.joint(wide, start.form.names)
    if not isinstance(form, VectorForm) or not form.length:
        return start
    if start.form == SCALAR:
        return stacked([Operand(_widened(start, form.element))] * form.length, form.labels).node
    is_unlabelled = length(start.form) == form.length and not labels_of(start.form)
    return build.relabelled(start, form.labels) if is_unlabelled else start


def _built(function: Callable[..., object], owner: str, arguments: list[Operand]) -> object:
    tracing.loops += 1
    try:
        return Builder(function, owner).call(*map(as_variable, arguments))
    finally:
        tracing.loops -= 1


def _chain(
    owner: str,
    start: object,
    step: Callable[..., object],
    until: Callable[[Variable], object] | None,
    most: Operand,
    items: Operand | None,
    limit: int | None,
    given: Given,
) -> Operand:
    if not callable(step) or not (until is None or callable(until)):
        raise UsageError(
            f"{owner}: step and until must be functions of the state, such as lambda s: s > 3"
        )
    first = _state(start)
    for _ in range(2):  # the step may show that the state is a vector, or has labels
        mark = next_serial()
        state, passes = Input((), first.node.form), Input(())
        arguments = [Operand(state), *([indexed(items, Operand(passes))] if items else [])]
        moved = _state(_built(step, owner, arguments))
        if (widened := _widened(first.node, moved.node.form)) is first.node:
            break
        first = first._replace(node=widened)
    results = [moved._replace(node=build.aligned([state, moved.node], owner)[1])]
    if until:
        results.append(operand(_built(until, owner, [Operand(state)])))
        check_scalar_event(results[1].node, "until")
    shared, outer = outside(results, mark)
    moves, *stops = [enclose(result, shared, outer, owner, [state, passes]) for result in results]
    sharing = checked_sharing(owner, [moves, *stops], shared, given, items.node if items else None)
    outer = union(outer, sharing)

    after = moves.root.form
    if isinstance(after, VectorForm):
        after = after._replace(labels=labels_of(state.form))
    form = state.form if after == state.form or isinstance(after, Atom) else UNKNOWN
    node = Loop((first.node, most.node, *shared), moves, stops[0] if stops else None, limit, form)
    return Operand(node, combined([first, most, *(Operand(part, outer) for part in shared)]))


def _last_state(loop: Operand) -> Derived:
    return as_variable(Operand(build.index(loop.node, Part.STATE.value), loop.evidence))


def _most_passes(steps: int | Variable | None, items: Operand | None) -> Operand:
    most = operand(None) if steps is None else checked_count(steps, "loop", "steps")
    if items is None:
        return most
    size = length(items.node.form)
    count = Operand(Op((items.node,), LENGTH) if size is None else Const(size), items.evidence)
    if steps is None:
        return count
    if size is not None and isinstance(most.node, Const):
        return Operand(Const(min(size, most.node.value)), items.evidence)
    return elementwise(MINIMUM, most, count)


def loop(
    start: object,
    step: Callable[..., object],
    *,
    until: Callable[[Variable], object] | None = None,
    steps: int | Variable | None = None,
    over: Iterable[object] | None = None,
    limit: int | None = None,
    given: Given = None,
) -> Derived:
    """The state after applying `step` until `until` holds, or `steps` times if that is sooner.

    Both functions get the state as a variable, and `until` is asked before each pass. With `over`,
    there is one pass for each item, as `step(state, item)`. A run that has not stopped after
    `limit` passes (for sampling, by default 100,000) raises. Variables from outside are shared by
    all passes; if nothing else is drawn, `given` must name them.

    >>> from alea_py import Choice
    >>> seen = loop(0, lambda k: k + (Choice(range(6)) >= k), until=lambda k: k == 6)
    >>> seen.steps.mean()
    14.7
    >>> loop(0, lambda total, sides: total + sides * Choice([0, 1]), over=[4, 6]).path.mean()
    [0., 2., 5.]
    """
    if until is None and steps is None and over is None:
        raise UsageError("loop needs until=, steps= or over=; for the long run, use stationary")
    limit = None if limit is None else whole_number(limit, "loop", "limit")
    items = None if over is None else _items(over)
    most = _most_passes(steps, items)
    return _last_state(_chain("loop", start, step, until, most, items, limit, given))


def stationary(
    start: object, step: Callable[[Variable], object], *, given: Given = None
) -> Variable:
    """The long-run law of a chain with finitely many states: the share of time spent in each.

    If the chain can be trapped in several sets of states, each has its chance from `start`.

    >>> from alea_py import Bernoulli, where
    >>> stationary(0, lambda on: Bernoulli(where(on, 0.7, 0.1))).mean()
    0.25
    """
    return _last_state(_chain("stationary", start, step, None, operand(None), None, None, given))
