"""Operators and ufuncs on variables, and the checks that their operands must pass."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from alea_py.display.formula import formula
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import (
    SCALAR,
    UNKNOWN,
    Atom,
    RecordForm,
    VectorForm,
    is_flat_vector,
    labels_of,
    length,
)
from alea_py.graph.nodes import Const, Input, Node, Op, Source, constant_of, fixed_law, is_op
from alea_py.graph.scopes import Repeat
from alea_py.laws.finite import FiniteLaw
from alea_py.values import operations
from alea_py.values.arithmetic import no_arithmetic_on_joints
from alea_py.values.columns import ConstantVector, is_numeric
from alea_py.values.logic import not_an_event, truth
from alea_py.values.operation import Operation
from alea_py.variable.handle import combine, operand, stacked, vector
from alea_py.variable.probing import as_listed


def is_boolean(node: Node) -> bool:
    if type(node) is Op:
        return node.operation.boolean
    return constant_of(node, bool) is not None


def holds_events(vector: Node) -> bool:
    """Whether its elements are plainly True or False."""
    if isinstance(vector, Const) and isinstance(vector.value, ConstantVector):
        return bool(vector.value.values.dtype == bool)
    if isinstance(vector, Repeat):
        return holds_events(vector.body.root)
    if is_op(vector, operations.INDEX, operations.AT_PLACES, operations.SORT):
        return holds_events(vector.inputs[0])
    if is_op(vector, operations.STACK, operations.CONCATENATE):
        return all(map(holds_events, vector.inputs))
    if isinstance(law := fixed_law(vector), FiniteLaw):
        return is_numeric(law.values) and law.values.dtype == bool
    return is_boolean(vector)


_SIDES = {
    operations.OR: "each side of | (which is 'or'; for 'given' write X.condition(E))",
    operations.XOR: "each side of ^ (for a power write X ** 2)",
}


def check_event(node: Node, purpose: str) -> None:
    """Refuse what is plainly no event. The rest is checked on its values."""
    if type(node) is Const:
        truth(
            node.value.values.ravel() if type(node.value) is ConstantVector else node.value, purpose
        )
    if type(node) is not Source or node.form != SCALAR:
        return
    if isinstance(node.law, FiniteLaw):
        truth(node.law.values, purpose)
        return
    low, high = node.law.support() if node.law and not node.law.python else (0, 1)
    if node.family.continuous or low < 0 or high > 1:
        raise not_an_event(purpose, formula(node))


def check_scalar_event(node: Node, purpose: str) -> None:
    if not isinstance(node.form, Atom):
        raise UsageError(f"{purpose} needs one event, and got several: use .all() or .any()")
    check_event(node, purpose)


def _beside_a_vector(node: Node) -> Node:
    """There, a tuple, a list or a dict is a vector too."""
    items = constant_of(node, dict) or constant_of(node, tuple) or constant_of(node, list)
    if items:
        return vector(items, "a vector").node
    return as_listed(node)


def _takes_joints(operation: Operation, nodes: Sequence[Node]) -> bool:
    if operation not in (operations.EQUAL, operations.NOT_EQUAL):
        return operation in (operations.WHERE, operations.ISIN)
    vectors = [
        n for n in nodes if is_op(n, operations.STACK) or (type(n) is Const and length(n.form))
    ]
    parts = [part for node in vectors for part in build.parts(node)]
    return all(real_constant(part) is None for part in parts)  # a joint equals no number


def _along_rows(node: Node, table: VectorForm) -> Node:
    """A vector beside a table goes with each row, as in NumPy, if it has the rows' length."""
    if not is_flat_vector(node.form) or node.form.length != length(table.element):
        return node
    labels = node.form.labels
    if labels and set(labels) == set(table.labels or ()) != set(labels_of(table.element) or ()):
        return node
    is_plain = labels and set(labels) == set(labels_of(table.element) or ()) != set(
        table.labels or ()
    )
    if not table.length or (table.length == node.form.length and not is_plain):
        raise UsageError(
            "this vector may go with the rows of the table or with its columns. Write "
            "np.stack([row * v for row in M]) or np.stack([row * x for row, x in zip(M, v)])"
        )
    (_, node) = build.aligned([Input((), table.element), node], "a row")
    return stacked([Operand(node)] * table.length).node


def _checked_node(operation: Operation, detail: object, *nodes: Node) -> Node:
    forms = [type(node.form) for node in nodes]
    if RecordForm in forms and not _takes_joints(operation, nodes):
        raise no_arithmetic_on_joints(operation.name)
    if VectorForm in forms:
        nodes = tuple(map(_beside_a_vector, nodes))
        for table in [node.form for node in nodes if isinstance(node.form, VectorForm)]:
            if isinstance(table.element, VectorForm):
                nodes = tuple(_along_rows(node, table) for node in nodes)
        nodes = tuple(build.aligned(nodes, operation.name))
        if any(labels_of(node.form) for node in nodes):
            nodes = tuple(Op((n,), operations.NO_VECTOR) if n.form == UNKNOWN else n for n in nodes)
    elif RecordForm in forms:
        nodes = tuple(build.aligned(nodes, operation.name))
    if operation is operations.WHERE:
        check_event(nodes[0], "where")
    for node in nodes if operation.connective else ():
        check_event(node, _SIDES.get(operation, "each side of & | ^ ~"))
    return build.elementwise(operation, *nodes, detail=detail)


def elementwise(operation: Operation, *values: object, detail: object = None) -> Operand:
    return combine(partial(_checked_node, operation, detail), values)


def _is_one_number(node: Node) -> bool:
    """A user's law or a list may hold tuples, and a family cannot."""
    if type(node) is not Source or node.form != SCALAR:
        return False
    return not node.family.python and not isinstance(node.law, FiniteLaw)


def as_a_vector(value: object, name: str) -> Operand:
    """A joint's fields count as elements."""
    node, evidence = operand(value)
    node = _beside_a_vector(node)
    if isinstance(node.form, RecordForm):
        node = build.stack(build.parts(node), node.form.names)
    elif _is_one_number(node) or real_constant(node) is not None:
        raise UsageError(f"{name} needs a vector, such as repeat(n, X), not {formula(node)}")
    elif isinstance(node.form, Atom):
        node = Op((node,), operations.AS_VECTOR, VectorForm(None, node.form))
    return Operand(node, evidence)


def along(operation: Operation, value: object) -> Operand:
    """A reduction of a vector or joint, or an operation that gives a vector as long."""
    node, evidence = as_a_vector(value, f".{operation.name}()")
    form = node.form
    assert isinstance(form, VectorForm)
    if not operation.reduction:
        form = form._replace(labels=None) if operation is operations.SORT else form
        return Operand(Op((node,), operation, form), evidence)
    row, identity = form.element, operation.reduction.empty
    if identity is not None and not form.length and is_flat_vector(row) and row.length:
        # With no rows, the result must still be a vector.
        first = build.constant_vector(ConstantVector(np.full((1, row.length), identity)))
        node = Op((first, node), operations.CONCATENATE, form._replace(length=None))
        reduced = Op((node,), operation, SCALAR)  # of ragged rows, it is a column of tuples
        return Operand(Op((reduced,), operations.UNPACK, row, [identity] * row.length), evidence)
    return Operand(Op((node,), operation, row), evidence)


def numpy_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[object], options: Mapping[str, object]
) -> Operand:
    if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
        raise UsageError(
            f"{ufunc.__name__} works on variables only as a plain elementwise call with one "
            "result. Use lift(f) for anything else"
        )
    if ufunc is np.reciprocal:  # NumPy's gives 0 for integers
        return elementwise(operations.DIVIDE, 1, *inputs)
    operation, detail = operations.for_ufunc(ufunc)
    return elementwise(operation, *inputs, detail=detail)
