"""The conjugate update of a linear Gaussian model, such as a regression with a known sigma.

Each Gaussian source is its mean plus a multiple of a standard score. The data then bear on the
scores as in least squares, which gives their joint posterior.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.graph import build
from alea_py.graph.batches import base_family, parameters_of
from alea_py.graph.forms import SCALAR, VectorForm, labels_of, length
from alea_py.graph.likelihood import Likelihood
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, draw_of
from alea_py.graph.scopes import Repeat
from alea_py.graph.walks import walk
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import Parametric, ParametricFamily
from alea_py.values import operations as ops
from alea_py.values.columns import ConstantVector, is_number_or_numeric

_MOST_SCORES = 512
_MOST_ENTRIES = 2**26


class Affine(NamedTuple):
    """constant + Σ matrix·scores, over sources. There is a row for each element, or one for all."""

    constant: Floats
    matrices: dict[Node, Floats]

    def times(self, factor: Floats) -> "Affine":
        matrices = {source: m * factor[:, None] for source, m in self.matrices.items()}
        return Affine(self.constant * factor, matrices)

    def plus(self, other: "Affine") -> "Affine":
        matrices = self.matrices | other.matrices
        for source in self.matrices.keys() & other.matrices.keys():
            matrices[source] = self.matrices[source] + other.matrices[source]
        return Affine(self.constant + other.constant, matrices)

    def rows(self, size: int, chosen: object) -> "Affine":
        def of(array: Floats) -> Floats:
            whole = np.broadcast_to(array, (size, *array.shape[1:]))
            return np.asarray(chosen @ whole if np.ndim(chosen) == 2 else whole[chosen])  # type: ignore[operator, call-overload, arg-type]

        return Affine(of(self.constant), {s: of(m) for s, m in self.matrices.items()})

    def dense(self, sources: list[Node], size: int) -> Floats:
        blocks = [self.matrices.get(s, np.zeros((1, length(s.form) or 1))) for s in sources]
        return np.concatenate([np.broadcast_to(b, (size, b.shape[1])) for b in blocks], axis=1)


def _gaussian_kind(family: LawFamily) -> type[Parametric] | None:
    family = base_family(family)
    kind = family.kind if isinstance(family, ParametricFamily) else type(family)
    return kind if issubclass(kind, Parametric) and kind.is_gaussian else None


def _parameters(node: Node) -> list[Node] | None:
    """The mean and the deviation of a Gaussian source, batch or repeat."""
    if isinstance(node, Repeat) and length(node.form) and len(node.inputs) == 1:
        if node.body.evidence or node.body.root.inputs or node.body.root.form != SCALAR:
            return None
        node = node.body.root
    return parameters_of(node) if isinstance(node, Source) and _gaussian_kind(node.family) else None


def plain_numbers(node: Node) -> Floats | None:
    """The value of a constant that is a number, or a flat vector of them."""
    value = node.value if isinstance(node, Const) else None
    value = value.values if isinstance(value, ConstantVector) else value
    return np.asarray(value, float) if is_number_or_numeric(value) and np.ndim(value) < 2 else None


def _constant(node: Node) -> Affine | None:
    value = plain_numbers(node)
    return None if value is None else Affine(np.atleast_1d(value), {})


def _of_operation(node: Op, parts: list[Affine]) -> Affine | None:
    operation, a, b = node.operation, parts[0], parts[-1]
    size = length(node.inputs[0].form) or 1
    if operation.signs:
        signs = np.array(operation.signs, float)[:, None]
        return reduce(Affine.plus, map(Affine.times, parts, signs))
    if operation is ops.MULTIPLY and not (a.matrices and b.matrices):
        return a.times(b.constant) if a.matrices else b.times(a.constant)
    if operation is ops.DIVIDE and not b.matrices and b.constant.all():
        return a.times(1 / b.constant)
    if operation is ops.INDEX and (place := constant_of(node.inputs[1], int)) is not None:
        return a.rows(size, [place])
    if operation in (ops.AT_PLACES, ops.TRANSFORM):
        return a.rows(size, node.detail)
    if operation is ops.SUM:
        return a.rows(size, np.ones((1, size)))
    if operation is ops.STACK and len(parts) <= _MOST_SCORES:
        return reduce(Affine.plus, map(Affine.times, parts, np.eye(len(parts))))
    return None


def _affine_forms(roots: list[Node]) -> dict[Node, Affine | None]:
    found: dict[Node, Affine | None] = {}
    scores = 0
    for node in walk(roots):
        found[node] = _constant(node)
        size = length(node.form) or 1
        is_flat = node.form == SCALAR or (
            isinstance(node.form, VectorForm) and node.form.length and node.form.element == SCALAR
        )
        if not is_flat or size * (scores + 1) > _MOST_ENTRIES:
            found[node] = None
        elif isinstance(node, Op):
            parts = [part for parent in node.inputs if (part := found[parent])]
            found[node] = _of_operation(node, parts) if len(parts) == len(node.inputs) else None
        elif (parameters := _parameters(node)) and scores + size <= _MOST_SCORES:
            mean, spread = (found.get(p) or _constant(p) for p in parameters)
            if mean and spread and not spread.matrices:
                own = Affine(np.zeros(1), {node: np.eye(size)})
                found[node] = mean.plus(own.times(spread.constant))
                scores += size
    return found


class _Residuals(NamedTuple):
    """The rows of a least-squares problem, and the log density that they leave out."""

    form: Affine
    size: int
    log_constant: float


def _residuals(item: Op, detail: Likelihood, forms: dict[Node, Affine | None]) -> _Residuals | None:
    value = forms[item.inputs[0]]
    parameters = parameters_of(Source(item.inputs[1:], detail.family))
    mean, spread = (forms.get(p) or _constant(p) for p in parameters)
    if not value or not mean or not spread or spread.matrices or not (spread.constant > 0).all():
        return None
    copies, scatter = 1, 0.0
    if detail.data is not None:  # their mean says it all
        data = np.atleast_2d(detail.data)
        copies, value = data.shape[1], Affine(data.mean(1), {})
        scatter = float((data.var(1) / spread.constant**2).sum()) * copies if copies > 1 else 0.0
    form = mean.plus(value.times(-np.ones(1))).times(math.sqrt(copies) / spread.constant)
    size = len(form.constant)
    log_scales = np.log(spread.constant * math.sqrt(math.tau)).mean() * size * copies
    return _Residuals(form, size, -float(log_scales) - scatter / 2) if form.matrices else None


class GaussianUpdate(NamedTuple):
    model: Model
    log_evidence: float  # of what was absorbed


def _node_of(
    source: Node, mean: Floats, matrix: Floats, scores: Node, kind: type[Parametric]
) -> Node:
    if matrix.shape == (1, 1) and source.form == SCALAR:
        return draw_of(kind.family.law(mean.item(), abs(matrix.item())))
    form = VectorForm(len(mean), SCALAR)
    moved = build.elementwise(
        ops.ADD,
        Op((scores,), ops.TRANSFORM, form, np.ascontiguousarray(matrix)),
        build.constant_vector(ConstantVector(mean.copy())),
    )
    if source.form == SCALAR:
        return build.index(moved, 0)
    return build.relabelled(moved, labels_of(source.form))


def gaussian_update(model: Model) -> GaussianUpdate:
    items = [
        (item, item.detail, kind)
        for item in model.evidence
        if isinstance(item, Op)
        and isinstance(item.detail, Likelihood)
        and (kind := _gaussian_kind(item.detail.family))
    ]
    forms = _affine_forms([parent for item, _, _ in items for parent in item.inputs])
    rows = {item: found for item, detail, _ in items if (found := _residuals(item, detail, forms))}
    if not rows:
        return GaussianUpdate(model, 0.0)
    sources = list(dict.fromkeys(source for own in rows.values() for source in own.form.matrices))
    # [design | residual], with the prior's rows, reduced to a triangle a block at a time.
    count = sum(length(source.form) or 1 for source in sources)
    triangle = np.eye(count, count + 1)
    for form, size, _ in rows.values():
        block = np.column_stack([form.dense(sources, size), form.constant])
        triangle = np.asarray(np.linalg.qr(np.concatenate([triangle, block]), mode="r"))
    root = np.linalg.inv(triangle[:count, :count])
    centre = -root @ triangle[:count, count]
    log_evidence = sum(own.log_constant for own in rows.values()) - triangle[count, count] ** 2 / 2
    log_evidence += np.log(np.abs(root.diagonal())).sum()

    kind = items[0][2]
    scores = Repeat((Const(count),), Model([draw_of(kind(0.0, 1.0))]))
    swaps = {}
    for source in sources:
        own, size = forms[source], length(source.form) or 1
        assert own is not None
        design = own.dense(sources, size)
        mean = own.constant + design @ centre
        swaps[source] = _node_of(source, mean, design @ root, scores, kind)
    rest = model.with_evidence([item for item in model.evidence if item not in rows])
    return GaussianUpdate(rest.swapped(swaps), float(log_evidence))
