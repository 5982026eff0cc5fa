"""Operators and ufuncs on variables, and the checks that their operands must pass."""

from collections.abc import Mapping, Sequence

import numpy as np

from alea_py.display.formula import formula
from alea_py.errors import ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import (
    SCALAR,
    UNKNOWN,
    Atom,
    Form,
    RecordForm,
    VectorForm,
    is_flat_vector,
    labels_of,
    length,
)
from alea_py.graph.nodes import (
    Const,
    Input,
    Node,
    Op,
    Source,
    constant_of,
    fixed_law,
    is_continuous,
    is_op,
)
from alea_py.graph.scopes import Repeat
from alea_py.graph.walks import walk
from alea_py.laws.finite import FiniteLaw
from alea_py.values import operations as ops
from alea_py.values.arithmetic import no_arithmetic_on_joints
from alea_py.values.columns import ConstantVector, is_numeric
from alea_py.values.logic import not_an_event, truth
from alea_py.values.operation import Operation
from alea_py.variable.handle import combine, nodes_and_evidence, operand, stacked, vector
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
    if is_op(vector, ops.INDEX, ops.AT_PLACES, ops.SORT):
        return holds_events(vector.inputs[0])
    if is_op(vector, ops.STACK, ops.CONCATENATE):
        return all(map(holds_events, vector.inputs))
    if isinstance(law := fixed_law(vector), FiniteLaw):
        return is_numeric(law.values) and law.values.dtype == bool
    return is_boolean(vector)


_SIDES = {
    ops.OR: "each side of | (which is 'or'; for 'given' write X.condition(E))",
    ops.XOR: "each side of ^ (for a power write X ** 2)",
}


def check_event(node: Node, purpose: str) -> None:
    """Refuse what is plainly no event. The rest is checked on its values."""
    if type(node) is Const:
        value = node.value
        truth(value.values.ravel() if type(value) is ConstantVector else value, purpose)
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
    if operation not in (ops.EQUAL, ops.NOT_EQUAL):
        return operation in (ops.WHERE, ops.ISIN)
    vectors = [n for n in nodes if is_op(n, ops.STACK) or (type(n) is Const and length(n.form))]
    parts = [part for node in vectors for part in build.parts(node)]
    return all(real_constant(part) is None for part in parts)  # a joint equals no number


def _along_rows(node: Node, table: VectorForm) -> Node:
    """A vector beside a table goes with each row, as in NumPy, if it has the rows' length."""
    if is_flat_vector(node.form) and length(table.element) == 1 != node.form.length:
        raise UsageError(
            "a table's rows of one element are not stretched to the length of a vector. Write "
            "np.stack([v + x for x in values]) for a row for each, or .ravel() to pair them"
        )
    if not is_flat_vector(node.form) or node.form.length != length(table.element):
        return node
    own, rows, columns = (set(labels_of(form) or ()) for form in (node.form, table, table.element))
    if own and own == rows != columns:
        return node
    is_plain = own and own == columns != rows
    if not table.length or (table.length == node.form.length and not is_plain):
        raise UsageError(
            "this vector may go with the rows of the table or with its columns. Write "
            "np.stack([row * v for row in M]) or np.stack([row * x for row, x in zip(M, v)])"
        )
    (_, node) = build.aligned([Input((), table.element), node], "a row")
    return stacked([Operand(node)] * table.length).node


def _matched(operation: Operation, nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """Operands that may be vectors or joints, with their rows and labels in step."""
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
            nodes = tuple(Op((n,), ops.NO_VECTOR) if n.form == UNKNOWN else n for n in nodes)
    elif RecordForm in forms:
        nodes = tuple(build.aligned(nodes, operation.name))
    return nodes


def elementwise(operation: Operation, *values: object, detail: object = None) -> Operand:
    nodes, evidence = nodes_and_evidence(values)
    form: Form = SCALAR
    for node in nodes:
        if node.form is not SCALAR:
            nodes = _matched(operation, nodes)
            form = build.common_form(operation, [own.form for own in nodes])
            break
    if operation is ops.WHERE:
        check_event(nodes[0], "where")
    elif operation.connective:
        for node in nodes:
            check_event(node, _SIDES.get(operation, "each side of & | ^ ~"))
    return Operand(Op(nodes, operation, form, detail), evidence)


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
        node = Op((node,), ops.AS_VECTOR, VectorForm(None, node.form))
    return Operand(node, evidence)


def along(operation: Operation, value: object) -> Operand:
    """A reduction of a vector or joint, or an operation that gives a vector as long."""
    node, evidence = as_a_vector(value, f".{operation.name}()")
    form = node.form
    assert isinstance(form, VectorForm)
    if not operation.reduction:
        form = form._replace(labels=None) if operation is ops.SORT else form
        return Operand(Op((node,), operation, form), evidence)
    row, identity = form.element, operation.reduction.empty
    if identity is not None and not form.length and is_flat_vector(row) and row.length:
        # With no rows, the result must still be a vector.
        first = build.constant_vector(ConstantVector(np.full((1, row.length), identity)))
        node = Op((first, node), ops.CONCATENATE, form._replace(length=None))
        reduced = Op((node,), operation, SCALAR)  # of ragged rows, it is a column of tuples
        return Operand(Op((reduced,), ops.UNPACK, row, [identity] * row.length), evidence)
    return Operand(Op((node,), operation, row), evidence)


def numpy_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[object], options: Mapping[str, object]
) -> Operand:
    is_plain_call = method == "__call__" and not options
    if is_plain_call and ufunc is np.matmul:
        return matrix_product(*inputs)
    if not is_plain_call or ufunc.nout != 1 or ufunc.signature:
        raise UsageError(
            f"{ufunc.__name__} works on variables only as a plain elementwise call with one "
            "result. Use lift(f) for anything else"
        )
    if ufunc is np.reciprocal:  # NumPy's gives 0 for integers
        return elementwise(ops.DIVIDE, 1, *inputs)
    operation, detail = ops.for_ufunc(ufunc)
    return elementwise(operation, *inputs, detail=detail)


def _row_form(matrix: Node) -> VectorForm:
    assert isinstance(matrix.form, VectorForm)
    if not is_flat_vector(row := matrix.form.element):
        raise UsageError("@ needs vectors, or a matrix whose rows have one length")
    return row


def _transposed(matrix: Node) -> Node:
    if isinstance(matrix, Const):
        values = ConstantVector(np.ascontiguousarray(matrix.value.values.T))
        return build.constant_vector(values, _row_form(matrix).labels, labels_of(matrix.form))
    columns = zip(*map(build.parts, build.parts(matrix)), strict=True)
    rows = [build.stack(column, labels_of(matrix.form)) for column in columns]
    return build.stack(rows, _row_form(matrix).labels)


def _combination(rows: Node, weights: Node) -> Node:
    """Σ weights[j]·rows[j]."""
    a, b = length(rows.form), length(weights.form)
    if a != b and None not in (a, b):
        raise ParameterError(f"@: the inner lengths must be equal, got {a} and {b}")
    rows, weights = build.aligned([rows, weights], "@")
    if is_flat_vector(rows.form):
        return Op((build.elementwise(ops.MULTIPLY, rows, weights),), ops.SUM)
    if not a or not b:
        raise UsageError("@ of a matrix needs vectors of fixed length")
    is_plain = isinstance(rows, Const) and is_numeric(rows.value.values)
    # Floats will do, unless there are whole numbers or decimals to keep exact.
    if isinstance(rows, Const) and is_plain and any(map(is_continuous, walk([weights]))):
        matrix = np.ascontiguousarray(rows.value.values.T, float)
        return Op((weights,), ops.TRANSFORM, _row_form(rows)._replace(element=SCALAR), matrix)
    pairs = zip(build.parts(rows), build.parts(weights), strict=True)
    return build.fold(
        ops.ADD, [build.elementwise(ops.MULTIPLY, row, weight) for row, weight in pairs]
    )


def _product(a: Node, b: Node) -> Node:
    if is_flat_vector(a.form):
        return _combination(b, a)
    if is_flat_vector(b.form):
        return _combination(_transposed(a), b)
    return build.stack([_combination(b, row) for row in build.parts(a)], labels_of(a.form))


def matrix_product(a: object, b: object) -> Operand:
    """`@` and `np.dot`, of vectors and matrices."""
    return combine(_product, [as_a_vector(a, "@"), as_a_vector(b, "@")])
