"""Scoring regressions quickly: a linear one by its sufficient statistics, a logistic by logits."""

from typing import TypeAlias

import numpy as np
from attrs import frozen

from alea_py.arrays import Array, Floats
from alea_py.core.likelihoods import logistic_logs
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.forms import SCALAR, length
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, Op, constant_of, is_op
from alea_py.graph.walks import walk
from alea_py.laws.batch import BatchFamily
from alea_py.laws.law import LawFamily, sum_down
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.vector import as_grid
from alea_py.passes.gaussian import plain_numbers
from alea_py.passes.hierarchy import gaussian_family
from alea_py.values import operations as ops
from alea_py.values.columns import Argument, ConstantVector, filled, row_count, to_floats
from alea_py.values.operation import Operation
from alea_py.values.vectors import matrix_product

_LEAST_GAIN = 4  # data for each coefficient
Columns: TypeAlias = dict[Node | None, Floats]


def _columns(mean: Node) -> Columns | None:
    """The constant vectors that some scalars multiply in a vector. None stands for 1."""
    found: dict[Node, Columns | None] = {}
    for node in walk([mean], lambda n: n.form == SCALAR or is_op(n, ops.TRANSFORM)):
        parts = [part for parent in node.inputs if (part := found.get(parent))]
        if (value := plain_numbers(node)) is not None:
            found[node] = {None: value}
        elif node.form == SCALAR:
            found[node] = {node: np.ones(())}
        elif is_op(node, ops.TRANSFORM) and isinstance(node.detail, np.ndarray):
            found[node] = dict(zip(build.parts(node.inputs[0]), node.detail.T, strict=True))
        elif isinstance(node, Op) and len(parts) == len(node.inputs):
            found[node] = _of_operation(node.operation, parts[0], parts[-1])
    return found.get(mean)


def _of_operation(operation: Operation, a: Columns, b: Columns) -> Columns | None:
    if len(signs := operation.signs) == 2:
        zero = np.zeros(())
        return {term: signs[0] * a.get(term, zero) + signs[1] * b.get(term, zero) for term in a | b}
    if operation is ops.MULTIPLY and [None] in (list(a), list(b)):
        factor, other = (a[None], b) if list(a) == [None] else (b[None], a)
        return {term: factor * column for term, column in other.items()}
    if operation is ops.DIVIDE and list(b) == [None] and b[None].all():
        return {term: column / b[None] for term, column in a.items()}
    return None


@frozen(eq=False)
class _Squares:
    """The log density of `count` normal data. Its arguments are the deviation, then the terms.

    `triangle` has the same sums of squares as the matrix of the terms' columns and the data.
    """

    triangle: Floats
    count: int
    family: LawFamily  # of one datum

    @property
    def cost(self) -> int:
        return self.triangle.size

    @np.errstate(all="ignore")
    def __call__(self, *arguments: Argument) -> Floats:
        size = row_count(arguments)
        terms = [to_floats(filled(term, size), "a mean") for term in arguments[1:]]
        residuals = matrix_product(self.triangle, np.array([*terms, np.ones(size)]))
        # Data that each lay this far from their means would have the same density.
        typical = np.sqrt(sum_down(residuals * residuals) / self.count)
        at_zero = Likelihood(self.family, None)
        return self.count * at_zero(typical, 0.0, arguments[0])


def _logits(chance: Node) -> tuple[Node, float] | None:
    """The x and the sign of expit(±x), also where it is spelt with `exp`."""
    if isinstance(chance, Op) and getattr(chance.detail, "__name__", "") == "expit":
        return chance.inputs[0], 1.0
    if not is_op(chance, ops.DIVIDE) or not is_op(total := chance.inputs[1], ops.ADD):
        return None
    one, power = sorted(total.inputs, key=lambda node: node.varies)
    if real_constant(one) != 1 or not is_op(power, ops.EXP):
        return None
    if chance.inputs[0] is power:
        return power.inputs[0], 1.0
    return (power.inputs[0], -1.0) if real_constant(chance.inputs[0]) == 1 else None


@frozen(eq=False)
class _Logistic:
    outcomes: Floats

    @property
    def cost(self) -> int:
        return 2 * len(self.outcomes)

    def __call__(self, *arguments: Argument) -> Floats:
        return logistic_logs(self.outcomes, np.ascontiguousarray(as_grid(arguments[0]), float))


def _as_logistic(item: Node, data: Array) -> Node:
    found = _logits(item.inputs[1])
    if not found or not length(found[0].form):
        return item
    if data.shape[1] > 1 or not (data * data == data).all():
        return item
    logits, sign = found
    outcomes = data.flatten() * 1.0
    return Op((logits,), ops.LIKELIHOOD, detail=_Logistic(outcomes if sign > 0 else 1 - outcomes))


def _compressed(item: Node) -> Node:
    detail = getattr(item, "detail", None)
    if not isinstance(detail, Likelihood) or not isinstance(family := detail.family, BatchFamily):
        return item
    seen = constant_of(item.inputs[0], ConstantVector)
    data = seen.values[:, None] if seen else detail.data
    if data is None or not isinstance(family.base, ParametricFamily):
        return item
    if family.base.kind.is_binary:
        return _as_logistic(item, data)
    return _as_squares(item, data, family.base) if family.base.kind.is_gaussian else item


def _as_squares(item: Node, data: Array, family: LawFamily) -> Node:
    _, mean, spread = item.inputs
    if spread.form != SCALAR or not (columns := _columns(mean)):
        return item
    offset = np.broadcast_to(columns.pop(None, 0.0), len(data))
    if not columns or data.size < _LEAST_GAIN * len(columns):
        return item
    design = np.column_stack([np.broadcast_to(column, len(data)) for column in columns.values()])
    matrix = np.column_stack([np.tile(design, (data.shape[1], 1)), (offset - data.T).ravel()])
    squares = _Squares(np.ascontiguousarray(np.linalg.qr(matrix, mode="r")), data.size, family)
    return Op((spread, *filter(None, columns)), ops.LIKELIHOOD, detail=squares)


def noise_of(item: Node) -> Node | None:
    """The deviation of the data, in a log weight of normal ones."""
    detail = getattr(item, "detail", None)
    if isinstance(detail, _Squares):
        return item.inputs[0]
    is_gaussian = isinstance(detail, Likelihood) and gaussian_family(detail.family)
    return item.inputs[2] if is_gaussian else None


def with_regressions_compressed(model: Model) -> Model:
    return model.with_evidence(list(map(_compressed, model.evidence)))
