"""`@` and `np.dot`, of vectors and matrices."""

import numpy as np

from alea_py.errors import ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR, VectorForm, is_flat_vector, labels_of, length
from alea_py.graph.nodes import Const, Node, Op, is_continuous
from alea_py.graph.walks import walk
from alea_py.values.columns import ConstantVector, is_numeric
from alea_py.values.operations import ADD, MULTIPLY, SUM, TRANSFORM
from alea_py.variable.handle import combine
from alea_py.variable.operators import as_a_vector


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


def _in_step(first: Node, second: Node) -> list[Node]:
    a, b = length(first.form), length(second.form)
    if a != b and None not in (a, b):
        raise ParameterError(f"@: the inner lengths must be equal, got {a} and {b}")
    return build.aligned([first, second], "@")


def _combination(rows: Node, weights: Node) -> Node:
    """Σ weights[j]·rows[j]."""
    rows, weights = _in_step(rows, weights)
    if is_flat_vector(rows.form):
        return Op((build.elementwise(MULTIPLY, rows, weights),), SUM)
    if not length(rows.form) or not length(weights.form):
        raise UsageError("@ of a matrix needs vectors of fixed length")
    is_plain = isinstance(rows, Const) and is_numeric(rows.value.values)
    # Floats will do, unless there are whole numbers or decimals to keep exact.
    if isinstance(rows, Const) and is_plain and any(map(is_continuous, walk([weights]))):
        matrix = np.ascontiguousarray(rows.value.values.T, float)
        return Op((weights,), TRANSFORM, _row_form(rows)._replace(element=SCALAR), matrix)
    pairs = zip(build.parts(rows), build.parts(weights), strict=True)
    return build.fold(ADD, [build.elementwise(MULTIPLY, row, weight) for row, weight in pairs])


def _product(a: Node, b: Node) -> Node:
    if is_flat_vector(a.form):
        return _combination(b, a)
    if is_flat_vector(b.form):
        return _combination(_transposed(a), b)
    return build.stack([_combination(b, row) for row in build.parts(a)], labels_of(a.form))


def matrix_product(a: object, b: object) -> Operand:
    return combine(_product, [as_a_vector(a, "@"), as_a_vector(b, "@")])
