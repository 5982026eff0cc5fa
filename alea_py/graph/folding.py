"""Working out beforehand what does not vary."""

from collections.abc import Sequence

import numpy as np

from alea_py.graph.batches import source_of
from alea_py.graph.forms import SCALAR, VectorForm, length
from alea_py.graph.model import is_log_weight
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, is_op
from alea_py.graph.walks import rewrite
from alea_py.values.arithmetic import float_errors
from alea_py.values.columns import ConstantVector, Vector, to_values
from alea_py.values.operations import INDEX, JOINT, STACK, WHERE


def _value(node: Op, inputs: Sequence[Const]) -> Node | None:
    """None if it fails, as a guard may yet drop it."""
    with float_errors():
        column = node.run([parent.value for parent in inputs], 1)
    if node.form == SCALAR and isinstance(column, np.ndarray):
        return Const(to_values(column)[0])
    is_vector = length(node.form) and isinstance(node.form, VectorForm)
    if is_vector and isinstance(column, Vector) and isinstance(column.flat, np.ndarray):
        return Const(ConstantVector(column.flat), node.form)
    return None


def _folded(node: Node, inputs: list[Node]) -> Node | None:
    constants = [parent for parent in inputs if isinstance(parent, Const)]
    is_known = bool(inputs) and len(constants) == len(inputs)
    if isinstance(node, Source) and is_known:
        return source_of(node.family, inputs, node.form)
    if not isinstance(node, Op) or node.python or is_log_weight(node):
        return None
    if node.operation is INDEX and is_op(inputs[0], JOINT, STACK):
        key, parts = constant_of(inputs[1], int), inputs[0].inputs
        if key is not None and -len(parts) <= key < len(parts):
            return parts[key]
    if is_known:
        return _value(node, constants)
    if node.operation is WHERE and (flag := constant_of(inputs[0], int)) in (0, 1):
        chosen = inputs[1 if flag else 2]
        return chosen if chosen.form == node.form else None
    return None


def folded(roots: Sequence[Node]) -> list[Node]:
    return rewrite(roots, _folded)
