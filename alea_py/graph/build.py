"""Making operation nodes, with the form of their values."""

from collections.abc import Hashable, Sequence
from functools import partial, reduce
from itertools import zip_longest

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alea_py.arrays import Ints
from alea_py.errors import ParameterError, UsageError
from alea_py.graph.forms import (
    SCALAR,
    UNKNOWN,
    Form,
    RecordForm,
    VectorForm,
    field_names,
    labels_of,
    length,
)
from alea_py.graph.labels import places
from alea_py.graph.nodes import Const, Node, Op, is_op
from alea_py.values.columns import ConstantVector
from alea_py.values.operation import Operation
from alea_py.values.operations import ADD, AT_PLACES, INDEX, JOINT, STACK, WHERE, for_ufunc


def common_form(operation: Operation, forms: list[Form]) -> Form:
    if forms.count(SCALAR) == len(forms):
        return SCALAR
    if vectors := [form for form in forms if isinstance(form, VectorForm)]:
        lengths = sorted({form.length for form in vectors if form.length is not None})
        if len(lengths) > 1:
            raise ParameterError(f"{operation.name}: the vectors have lengths {lengths}")
        inner = [form.element if isinstance(form, VectorForm) else form for form in forms]
        labels = {form.labels for form in vectors if form.labels}
        if len(labels) > 1:  # only the outermost are aligned
            raise ParameterError(f"{operation.name}: the rows differ in their labels")
        size = lengths[0] if lengths else None
        return VectorForm(size, common_form(operation, inner), labels.pop() if labels else None)
    if operation is WHERE:
        return forms[1] if forms[1] == forms[2] else UNKNOWN
    return UNKNOWN if UNKNOWN in forms else SCALAR


def elementwise(operation: Operation, *inputs: Node, detail: object = None) -> Op:
    return Op(inputs, operation, common_form(operation, [node.form for node in inputs]), detail)


def joint(fields: Sequence[Node], names: tuple[str, ...] | None = None) -> Op:
    form = RecordForm(tuple(field.form for field in fields), names)
    return Op(tuple(fields), JOINT, form, names)


def stack(elements: Sequence[Node], labels: tuple[Hashable, ...] | None = None) -> Op:
    forms = {element.form for element in elements}
    form = VectorForm(len(elements), forms.pop() if len(forms) == 1 else UNKNOWN, labels)
    return Op(tuple(elements), STACK, form)


def constant_vector(vector: ConstantVector, *labels: tuple[Hashable, ...] | None) -> Const:
    """With the labels of each axis in turn, as far as they are given."""
    form: Form = SCALAR
    for size, own in reversed(list(zip_longest(vector.values.shape, labels))):
        form = VectorForm(size, form, own)
    return Const(vector, form)


def at_places(node: Node, chosen: Ints, labels: tuple[Hashable, ...] | None) -> Node:
    """A vector of some elements of one whose length is known."""
    assert isinstance(node.form, VectorForm)
    form = VectorForm(len(chosen), node.form.element, labels)
    if isinstance(node, Const):
        return Const(ConstantVector(node.value.values[chosen]), form)
    if is_op(node, STACK) and 0 < len(chosen) <= len(node.inputs):
        return stack([node.inputs[place] for place in chosen.tolist()], labels)
    return Op((node,), AT_PLACES, form, chosen)


def relabelled(node: Node, labels: tuple[Hashable, ...] | None) -> Node:
    if labels_of(node.form) == labels:
        return node
    return at_places(node, np.arange(length(node.form) or 0), labels)


def index(node: Node, key: object) -> Node:
    """node[key], where `key` is a constant or a node."""
    form, size = node.form, length(node.form)
    if isinstance(form, RecordForm) and isinstance(key, str):
        if form.names is None or key not in form.names:
            raise KeyError(f"this joint has no field {key!r}; its names are {form.names}")
        key = form.names.index(key)
    labels = labels_of(form)
    if labels and not isinstance(key, int | slice | Node):
        if labels.count(key) != 1:
            raise KeyError(f"{key!r} must be one label of this vector; it has {labels!r:.200}")
        key = labels.index(key)
    ends = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
    if isinstance(form, VectorForm) and any(isinstance(end, str | tuple) for end in ends):
        raise UsageError(
            f"a vector takes a position, a slice of them or one of its labels; got {key!r}"
        )
    if size is not None and isinstance(key, int):
        if not -size <= key < size:
            note = "; an integer is a position, even where the labels are numbers" * bool(labels)
            raise IndexError(f"index {key} is out of range for {size} values{note}")
        if is_op(node, JOINT, STACK):
            return node.inputs[key]
        if isinstance(node, Const):
            return Const(node.value[key], _form_at(form, key))
    if isinstance(key, slice) and isinstance(form, RecordForm):
        return joint(parts(node)[key], form.names and form.names[key])
    is_listed = isinstance(node, Const) or is_op(node, STACK)
    if isinstance(key, slice) and size and is_listed and range(size)[key]:
        return at_places(node, np.arange(size)[key], labels and labels[key])
    return Op((node, key if isinstance(key, Node) else Const(key)), INDEX, _form_at(form, key))


def _form_at(form: Form, key: object) -> Form:
    if isinstance(form, RecordForm):
        return form.fields[key] if isinstance(key, int) else SCALAR
    if not isinstance(form, VectorForm):
        return form
    if not isinstance(key, slice):
        return form.element
    size = None if form.length is None else len(range(form.length)[key])
    return VectorForm(size, form.element, form.labels and form.labels[key])


def parts(node: Node) -> list[Node]:
    """The elements or fields of a node of known length."""
    return [index(node, i) for i in range(length(node.form) or 0)]


def elements_at(nodes: Sequence[Node], place: int) -> list[Node]:
    """One element of each vector. A scalar stands for itself in every place."""
    return [index(n, place) if isinstance(n.form, VectorForm) else n for n in nodes]


def aligned(nodes: Sequence[Node], owner: str) -> list[Node]:
    """Those that have labels, in the order of the first that has."""
    first = next(filter(None, (labels_of(node.form) for node in nodes)), ())

    def reordered(node: Node) -> Node:
        own = labels_of(node.form)
        if not own or own == first:
            return node
        chosen = places(own, first, owner)
        if field_names(node.form):
            return joint([index(node, place) for place in chosen], tuple(map(str, first)))
        return at_places(node, np.array(chosen), first)

    return list(map(reordered, nodes))


def fold(operation: Operation, terms: Sequence[Node], detail: object = None) -> Node:
    return reduce(partial(elementwise, operation, detail=detail), terms)


def total(terms: Sequence[Node], detail: object = None) -> Node:
    return fold(ADD, [Const(0), *terms], detail)


class Expression(NDArrayOperatorsMixin):
    """A node under Python's operators, so that a formula written for numbers builds a graph."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **_: object) -> object:
        operation, detail = for_ufunc(ufunc)
        return Expression(elementwise(operation, *map(node_of, inputs), detail=detail))


def node_of(value: object) -> Node:
    return value.node if isinstance(value, Expression) else Const(value)
