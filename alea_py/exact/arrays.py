"""Means and covariances of sums of vector laws, on whole arrays, however long they are."""

from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.errors import NotExactError
from alea_py.graph.batches import is_batch
from alea_py.graph.forms import SCALAR, VectorForm, length
from alea_py.graph.nodes import Const, Node, Op, constant_of, fixed_law
from alea_py.graph.walks import components, walk
from alea_py.laws.vector import VectorLaw
from alea_py.values.columns import ConstantVector, is_number_or_numeric
from alea_py.values.operations import DIVIDE, INDEX, MULTIPLY, SUM

_MOST_SOURCES = 64


class Linear(NamedTuple):
    """constant + Σ weights·source.

    In a vector it holds element by element. In a scalar, a vector source's terms are added up.
    """

    constant: Numbers
    weights: dict[Node, Numbers]

    def times(self, factor: Numbers) -> "Linear":
        return Linear(self.constant * factor, {s: w * factor for s, w in self.weights.items()})

    def plus(self, other: "Linear") -> "Linear":
        sources = self.weights | other.weights
        if len(sources) > _MOST_SOURCES:
            raise NotExactError("it has too many sources for arrays to help")
        weights = {s: self.weights.get(s, 0.0) + other.weights.get(s, 0.0) for s in sources}
        return Linear(self.constant + other.constant, weights)

    def combined(self, elements: Floats) -> "Linear":
        """The scalar that is the sum of a vector's elements, with these weights."""
        each = self.times(elements)
        weights = {s: w if length(s.form) else float(np.sum(w)) for s, w in each.weights.items()}
        return Linear(float(np.sum(each.constant)), weights)


def _are_independent_batches(terms: list[Node]) -> bool:
    sources = [node for term in terms for node in walk([term]) if node.random]
    return all(map(is_batch, sources)) and len(set(sources)) == len(sources)


def _of_operation(node: Op, parts: list[Linear]) -> Linear | None:
    operation, size = node.operation, length(node.inputs[0].form)
    a, b = parts[0], parts[-1]
    if operation is SUM and size:
        return a.combined(np.ones(size))
    if operation is INDEX and size and (place := constant_of(node.inputs[1], int)) is not None:
        return a.combined(np.eye(1, size, place % size).ravel())
    scalars = [own for own, n in zip(parts, node.inputs, strict=True) if n.form == SCALAR]
    if node.form != SCALAR and any(length(s.form) for own in scalars for s in own.weights):
        return None
    if operation.signs:
        first = a.times(operation.signs[0])
        return first.plus(b.times(operation.signs[1])) if len(parts) > 1 else first
    if operation is MULTIPLY and not (a.weights and b.weights):
        return b.times(a.constant) if b.weights else a.times(b.constant)
    is_vector_product = operation is MULTIPLY and node.form != SCALAR
    if is_vector_product and _are_independent_batches([*a.weights, *b.weights]):
        return Linear(0.0, {node: 1.0})  # the product counts as a batch of its own
    if operation is DIVIDE and not b.weights and np.all(b.constant):
        return a.times(1 / b.constant)
    return None


def _of_node(node: Node, parts: list[Linear]) -> Linear | None:
    element = node.form.element if isinstance(node.form, VectorForm) else node.form
    if element != SCALAR:
        return None
    if isinstance(node, Const):
        value = node.value.values if isinstance(node.value, ConstantVector) else node.value
        if is_number_or_numeric(value) and np.isfinite(value).all():
            return Linear(value * 1.0, {})
    elif (law := fixed_law(node)) and (node.form == SCALAR or isinstance(law, VectorLaw)):
        return Linear(0.0, {node: 1.0})
    return _of_operation(node, parts) if isinstance(node, Op) else None


def linear(root: Node) -> Linear:
    found: dict[Node, Linear] = {}
    for node in walk([root]):
        if (own := _of_node(node, [found[parent] for parent in node.inputs])) is None:
            raise NotExactError("it is not a sum of laws")
        found[node] = own
    return found[root]


def _moments(term: Node) -> list[Floats]:
    if law := fixed_law(term):
        each = law.marginals() if isinstance(law, VectorLaw) else law
        return [np.ravel(moment) for moment in each.mean_and_variance()]
    (m, v), (n, w) = ((mean(own), covariance(own, linear(own), linear(own))) for own in term.inputs)
    is_zero = ((m == 0) & (v == 0)) | ((n == 0) & (w == 0))
    variance = _product(v, w + n * n) + _product(m * m, w)
    return [np.where(is_zero, 0.0, m * n), np.where(is_zero, 0.0, variance)]


def _product(weights: Numbers, moments: Floats) -> Floats:
    """A weight of 0 counts for nothing, even against an infinite moment."""
    return np.where(np.equal(weights, 0), 0.0, weights * moments)


def mean(node: Node) -> Floats:
    constant, weights = linear(node)
    total = np.zeros(length(node.form) or 1) + constant
    for source, own in weights.items():
        terms = _product(own, _moments(source)[0])
        total += terms.sum() if node.form == SCALAR else terms
    return total


def _common_sources(a: Linear, b: Linear) -> list[Node]:
    terms_of_both = list(a.weights | b.weights)
    if len(components(terms_of_both)) < len(terms_of_both):
        raise NotExactError("its terms are not independent")
    return list(filter(b.weights.__contains__, a.weights))


def covariance_matrix(a: Linear, b: Linear, shape: tuple[int, int]) -> Floats:
    """Of each element of one vector with each of another."""
    total = np.zeros(shape)
    for source in _common_sources(a, b):
        first, second, variances = a.weights[source], b.weights[source], _moments(source)[1]
        if source.form == SCALAR:
            total += _product(np.outer(first, second), variances)
        elif is_batch(source) or not source.random:
            total[np.diag_indices(len(total))] += _product(first * second, variances)
        else:
            raise NotExactError("the elements of a source are not independent")
    return total


def covariance(node: Node, a: Linear, b: Linear) -> Floats:
    """Of two scalars, or of two vectors like `node`, element by element."""
    total = np.zeros(length(node.form) or 1)
    for source in _common_sources(a, b):
        law, first, second = fixed_law(source), a.weights[source], b.weights[source]
        if node.form == SCALAR and isinstance(law, VectorLaw):
            total += law.covariance(np.asarray(first), np.asarray(second))
        else:
            terms = _product(first * second, _moments(source)[1])
            total += terms.sum() if node.form == SCALAR else terms
    return total
