"""X[key]: an element, some elements of a vector, or a lookup in a table."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR, Form, RecordForm, VectorForm, labels_of, length
from alea_py.graph.nodes import Const, Input, Node, Op, is_op
from alea_py.values.columns import ConstantVector, Value, is_real, plain, settled
from alea_py.values.lookups import Axis, Lookup
from alea_py.values.operations import INDEX, INDEX_EACH, LOOKUP, LOOKUP_ROW
from alea_py.variable.handle import (
    Handle,
    combine,
    constant,
    holds_variable,
    is_sequence,
    joined,
    operand,
    stacked,
)
from alea_py.variable.operators import holds_events


def _axes(form: Form) -> tuple[Axis, ...]:
    if not isinstance(form, VectorForm):
        return ()
    return Axis(form.length or 0, form.labels), *_axes(form.element)


def _is_row(value: Value) -> bool:
    if type(value) is tuple:
        return bool(value) and all(is_real(item) or _is_row(item) for item in value)
    return (is_sequence(value) or isinstance(value, Mapping)) and len(value) > 0


def _table(value: Value, like: Sequence[Axis] = ()) -> tuple[Node, tuple[Axis, ...]]:
    """Nested lists and dicts as an array. Rows that differ in their keys stay whole.

    Keys are put in the order that they have in the first row, whose axes `like` holds.
    """
    if hasattr(value, "__array__"):
        node = operand(value).node
        return node, _axes(node.form)
    is_dict = isinstance(value, Mapping)
    if is_dict and like and set(like[0].labels or ()) == set(value):
        value = {key: value[key] for key in like[0].labels or ()}
    items, keys = (list(value.values()), tuple(value)) if is_dict else (value, None)
    axis = Axis(len(items), keys, is_dict)
    if all(map(_is_row, items)):
        first = _table(items[0], like[1:])
        rows, axes = zip(first, *(_table(item, first[1]) for item in items[1:]), strict=True)
        layouts = {tuple((a.length, frozenset(a.labels or ())) for a in own) for own in axes}
        if len(layouts) == 1:
            return stacked(map(Operand, rows), keys).node, (axis, *axes[0])
    return stacked([Operand(constant(item)) for item in items], keys).node, (axis,)


def _check_positions_are_not_labels(axis: Axis) -> None:
    labels = axis.labels
    if labels and not axis.keyed and is_real(labels[0]) and labels != tuple(range(axis.length)):
        raise UsageError(
            "these labels are numbers, so a key may be a label or a position. Write "
            "Constant(series.to_dict())[i] or Constant(frame.to_dict('index'))[i, j] for labels, "
            "and .to_numpy() for positions"
        )


def _looked_up(lookup: Lookup, *keys: Node) -> Node:
    for key, axis in zip(keys, lookup.axes, strict=False):
        _check_positions_are_not_labels(axis)
        if isinstance(key.form, VectorForm) and holds_events(key):
            raise UsageError("a vector of events cannot pick elements; write where(events, v, 0)")
    if not (rest := lookup.axes[lookup.depth :]):
        return build.elementwise(LOOKUP, *build.aligned(keys, "a lookup"), detail=lookup)
    if any(isinstance(key.form, VectorForm) for key in keys):
        raise UsageError("a vector of keys needs a key for every axis, as in table[keys, j]")
    form: Form = SCALAR
    for axis in reversed(rest):
        form = VectorForm(axis.length, form, axis.labels)
    return Op(keys, LOOKUP_ROW, form, lookup)


def _in_table(subject: Operand, keys: Sequence[object]) -> Operand | None:
    """None unless the subject is a table of constants, or a row that was looked up in one."""
    node = subject.node
    if is_op(node, LOOKUP_ROW) and isinstance(node.detail, Lookup):
        values, axes = node.detail.values, node.detail.axes
        keys = [*(Operand(key, subject.evidence) for key in node.inputs), *keys]
    elif isinstance(node, Const) and isinstance(node.value, ConstantVector):
        values, axes = node.value.values, _axes(node.form)
    elif isinstance(node, Const) and isinstance(node.value, list | tuple | Mapping) and node.value:
        table, axes = _table(node.value)
        if not isinstance(table, Const):
            return None
        values = table.value.values
    else:
        return None
    if len(keys) > 1 and isinstance((axes[0].labels or [None])[0], tuple):
        keys = [joined(keys)]
    used, left = keys[: len(axes)], keys[len(axes) :]
    lookup = Lookup(values, axes, len(used))
    found = combine(lambda _, *nodes: _looked_up(lookup, *nodes), [subject, *used])
    return indexed(found, tuple(left) if len(left) > 1 else left[0]) if left else found


def _at_constant_keys(node: Node, keys: Const, axis: Axis) -> Node:
    values = keys.value.values
    if values.dtype == bool:
        _, mask = build.aligned([node, keys], "a mask")
        if len(values) != axis.length or not isinstance(mask, Const):
            raise IndexError(f"a mask of {len(values)} cannot pick from {axis.length} elements")
        chosen = np.flatnonzero(mask.value.values)
    else:
        _check_positions_are_not_labels(axis)
        found = Lookup(np.arange(axis.length), (axis,), 1)(values)
        chosen = np.asarray(settled(found))
    own = axis.labels and tuple(axis.labels[place] for place in chosen.tolist())
    if values.dtype == bool:
        return build.at_places(node, chosen, own)
    # Elements that are taken several times, as by group, go with the keys' rows.
    is_subset = own and len(set(own)) == len(own)
    return build.at_places(node, chosen, labels_of(keys.form) or (own if is_subset else None))


def _at_variable_keys(node: Node, keys: Node) -> Node:
    if isinstance(node.form, VectorForm) and (size := node.form.length):
        axis = Axis(size, node.form.labels)
        if isinstance(keys, Const) and _axes(keys.form)[:1] == _axes(keys.form) != ():
            return _at_constant_keys(node, keys, axis)
        if axis.labels or isinstance(keys.form, VectorForm):
            keys = _looked_up(Lookup(np.arange(size), (axis,), 1), keys)
    if not isinstance(keys.form, VectorForm):
        return build.index(node, keys)
    element = node.form.element if isinstance(node.form, VectorForm) else SCALAR
    return Op((node, keys), INDEX, keys.form._replace(element=element))


def _of_each_element(node: Node, key: object) -> Node:
    """v[:, key]."""
    assert isinstance(node.form, VectorForm)
    # Indexing a stand-in checks the key, and turns a label into a position.
    stand_in = Input((), node.form.element)
    element = (
        _at_variable_keys(stand_in, key) if isinstance(key, Node) else build.index(stand_in, key)
    )
    if not is_op(element, INDEX):
        raise UsageError("v[:, key] takes one position or label")
    return Op((node, element.inputs[1]), INDEX_EACH, node.form._replace(element=element.form))


def _picks_several(key: object) -> bool:
    if isinstance(key, Handle):
        return isinstance(key._node.form, VectorForm)
    return isinstance(key, slice) or is_sequence(key)


def indexed(subject: Operand, key: object) -> Operand:
    node, form = subject.node, subject.node.form
    keys = key if type(key) is tuple else (key,)
    varies = any(isinstance(own, Operand) or holds_variable(own) for own in keys)
    has_slice = any(isinstance(own, slice) for own in keys)
    is_lookup = (varies or is_op(node, LOOKUP_ROW)) and not has_slice
    if is_lookup and (found := _in_table(subject, keys)):
        return found
    is_nested = isinstance(form, VectorForm) and isinstance(form.element, VectorForm | RecordForm)
    if is_nested and len(keys) > 1 and (varies or key not in (labels_of(form) or ())):
        first, *rest = keys
        inner = tuple(rest) if len(rest) > 1 else rest[0]
        if _picks_several(inner) and _picks_several(first) and not isinstance(inner, slice):
            raise UsageError(
                "after several rows, a table takes one position, one label or a slice. "
                "For other elements write np.stack([T[i, j] for i, j in pairs])"
            )
        if _picks_several(first) and isinstance(inner, Handle):
            return combine(_of_each_element, [indexed(subject, first), inner])
        if _picks_several(first):
            return combine(partial(_of_each_element, key=plain(inner)), [indexed(subject, first)])
        return indexed(indexed(subject, first), inner)
    if is_nested and type(key) is str and not labels_of(form):
        return Operand(_of_each_element(node, key), subject.evidence)
    if varies or (is_sequence(key) and (length(form) or isinstance(form, VectorForm))):
        return combine(_at_variable_keys, [subject, key])
    return Operand(build.index(node, plain(key)), subject.evidence)
