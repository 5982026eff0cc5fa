"""Operators and NumPy's functions on variables, and the checks that their operands must pass."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from alea_py.display.formula import formula
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR, UNKNOWN, Atom, RecordForm, VectorForm, labels_of, length
from alea_py.graph.labels import labels
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, is_op
from alea_py.laws.finite import FiniteLaw
from alea_py.values import operations
from alea_py.values.arithmetic import no_arithmetic_on_joints
from alea_py.values.logic import not_an_event, truth
from alea_py.values.operation import Operation
from alea_py.variable.handle import Handle, combine, constant, listed, operand, stacked

_ALONG_A_VECTOR = {
    "sum": operations.SUM,
    "prod": operations.PROD,
    "min": operations.MIN,
    "amin": operations.MIN,
    "max": operations.MAX,
    "amax": operations.MAX,
    "any": operations.ANY,
    "all": operations.ALL,
    "sort": operations.SORT,
    "cumsum": operations.CUMSUM,
}
_QUERIES = {"mean": "mean()", "var": "variance()", "std": "stddev()", "median": "quantile(0.5)"}


def is_boolean(node: Node) -> bool:
    if type(node) is Op:
        return node.operation.boolean
    return constant_of(node, bool) is not None


def check_event(node: Node, purpose: str) -> None:
    """Refuse what is plainly no event. The rest is checked on its values."""
    if type(node) is Const:
        truth(node.value, purpose)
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
    """There, a tuple or a dict is a vector too."""
    if table := constant_of(node, dict):
        return build.stack(list(map(constant, table.values())), tuple(table))
    if type(node) is Const and type(node.value) is tuple:
        return build.stack([Const(item) for item in node.value])
    return node


def _takes_joints(operation: Operation, nodes: Sequence[Node]) -> bool:
    if operation not in (operations.EQUAL, operations.NOT_EQUAL):
        return operation in (operations.WHERE, operations.ISIN)
    parts = [part for node in nodes if is_op(node, operations.STACK) for part in node.inputs]
    return all(real_constant(part) is None for part in parts)  # a joint equals no number


def _checked_node(operation: Operation, detail: object, *nodes: Node) -> Node:
    forms = [type(node.form) for node in nodes]
    if RecordForm in forms and not _takes_joints(operation, nodes):
        raise no_arithmetic_on_joints(operation.name)
    if VectorForm in forms:
        nodes = tuple(build.aligned(list(map(_beside_a_vector, nodes)), operation.name))
        if any(labels_of(node.form) for node in nodes):
            nodes = tuple(Op((n,), operations.NO_VECTOR) if n.form == UNKNOWN else n for n in nodes)
    elif RecordForm in forms:
        nodes = tuple(build.aligned(nodes, operation.name))
    if operation is operations.WHERE:
        check_event(nodes[0], "where")
    for node in nodes if operation.connective else ():
        check_event(node, "each side of & | ^ ~")
    return build.elementwise(operation, *nodes, detail=detail)


def elementwise(operation: Operation, *values: object, detail: object = None) -> Operand:
    return combine(partial(_checked_node, operation, detail), values)


def _is_one_number(node: Node) -> bool:
    """A user's law or a list may hold tuples, and a family cannot."""
    if type(node) is not Source or node.form != SCALAR:
        return False
    return not node.family.python and not isinstance(node.law, FiniteLaw)


def along(operation: Operation, vector: object) -> Operand:
    """A reduction of a vector or joint, or an operation that gives a vector as long."""
    node, evidence = operand(vector)
    if _is_one_number(node):
        raise UsageError(
            f".{operation.name}() needs a vector, such as repeat(n, X), not {vector!r}"
        )
    if isinstance(node.form, RecordForm):
        node = build.stack(build.parts(node), node.form.names)
    element = node.form.element if isinstance(node.form, VectorForm) else SCALAR
    element = UNKNOWN if node.form == UNKNOWN else element
    names = None if operation is operations.SORT else labels_of(node.form)
    form = element if operation.reduction else VectorForm(length(node.form), element, names)
    return Operand(Op((node,), operation, form), evidence)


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


def _clipped(value: object, low: object, high: object) -> Operand:
    if low is not None:
        value = elementwise(operations.MAXIMUM, value, low)
    return operand(value) if high is None else elementwise(operations.MINIMUM, value, high)


def numpy_function(name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> Operand:
    if name in _ALONG_A_VECTOR and len(args) == 1 and not kwargs:
        return along(_ALONG_A_VECTOR[name], args[0])
    if name == "stack" and len(args) == 1 and not kwargs:
        if not isinstance(args[0], Handle):
            return stacked(listed(args[0], "np.stack", "its argument"), labels(args[0]))
        return along(operations.AS_VECTOR, args[0])
    if name == "where" and len(args) == 3:
        return elementwise(operations.WHERE, *args)
    if name == "clip" and len(args) == 3:
        return _clipped(*args)
    if name == "round" and not kwargs:
        return elementwise(operations.ROUND, *args)
    advice = f"X.map(np.{name}) to apply it to each value"
    if name in _QUERIES:
        advice = f"X.{_QUERIES[name]}"
    raise UsageError(
        f"np.{name} needs an array, and this is a random variable. "
        f"Write {advice}, or np.{name}(take(rng, X, n)) on draws"
    )
