"""Means and covariances of sums of vector laws, on whole arrays, however long they are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Numbers
from alea_py.errors import NotExactError
from alea_py.graph.batches import is_batch
from alea_py.graph.forms import SCALAR, VectorForm, length
from alea_py.graph.nodes import Const, Node, Op, constant_of, fixed_law, is_op
from alea_py.graph.walks import components, walk
from alea_py.laws.batch import BatchLaw
from alea_py.laws.parametric import Parametric
from alea_py.laws.vector import VectorLaw, as_grid
from alea_py.values.columns import ConstantVector, is_number_or_numeric, is_numeric
from alea_py.values.operations import CUMSUM, DIVIDE, INDEX, MULTIPLY, SUM, TRANSFORM

_MOST_SOURCES = 64
_LEAST_VARIANCE = 1e-300
_USUAL_EXPONENT = 240  # of 2, in a weight or a parameter: the square of their product fits a float
_MOST_WEIGHTS = 2**22  # in one matrix


def _as_matrix(source: Node, weights: Numbers) -> Floats:
    """A row for each element of a vector source, or one row for a scalar."""
    size = length(source.form)
    if np.ndim(weights) == 2 or not size:
        return np.atleast_2d(weights)
    if size**2 > _MOST_WEIGHTS:
        raise NotExactError("it is too long for a matrix of weights")
    return np.eye(size) * weights


def _alike(source: Node, a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
    """Two sets of weights, as matrices if either is one."""
    if np.ndim(a) < 2 and np.ndim(b) < 2:
        return a, b
    return _as_matrix(source, a), _as_matrix(source, b)


class Linear(NamedTuple):
    """constant + Σ weights·source.

    In a vector it holds element by element. In a scalar, a vector source's terms are added up.
    Where elements are mixed, the weights are a matrix with a row for each of the source's.
    """

    constant: Numbers
    weights: dict[Node, Numbers]

    def times(self, factor: Numbers) -> "Linear":
        return Linear(self.constant * factor, {s: w * factor for s, w in self.weights.items()})

    def plus(self, other: "Linear") -> "Linear":
        weights = self.weights | other.weights
        if len(weights) > _MOST_SOURCES:
            raise NotExactError("it has too many sources for arrays to help")
        for source in self.weights.keys() & other.weights.keys():
            weights[source] = np.add(*_alike(source, self.weights[source], other.weights[source]))
        return Linear(self.constant + other.constant, weights)

    def combined(self, elements: Floats) -> "Linear":
        """The scalar that is the sum of a vector's elements, with these weights."""
        each = self.times(elements)
        weights = {
            source: own if length(source.form) and np.ndim(own) == 1 else np.sum(own, -1)
            for source, own in each.weights.items()
        }
        return Linear(float(np.sum(each.constant)), weights)

    def mixed(self, size: int, function: Callable[[Floats], Floats]) -> "Linear":
        """A linear function of a vector's `size` elements, which acts on an array's last axis."""
        ones = np.ones(size)
        weights: dict[Node, Numbers] = {
            source: function(_as_matrix(source, own) if length(source.form) else own * ones)
            for source, own in self.weights.items()
        }
        return Linear(function(self.constant * ones), weights)


def _mixing(node: Node) -> Callable[[Floats], Floats] | None:
    """What an operation does to a vector, if that is linear and not element by element."""
    if is_op(node, CUMSUM):
        return lambda x: x.cumsum(-1)
    if is_op(node, TRANSFORM) and is_numeric(matrix := node.detail) and np.isfinite(matrix).all():
        return lambda x: x @ matrix.T
    if is_op(node, INDEX) and (places := constant_of(node.inputs[1], slice)):
        return lambda x: x[..., places]
    return None


def _are_independent_batches(a: Linear, b: Linear) -> bool:
    if any(np.ndim(own) == 2 for own in [*a.weights.values(), *b.weights.values()]):
        return False
    sources = [node for term in [*a.weights, *b.weights] for node in walk([term]) if node.random]
    return all(map(is_batch, sources)) and len(set(sources)) == len(sources)


def _of_operation(node: Op, parts: list[Linear]) -> Linear | None:
    operation, size = node.operation, length(node.inputs[0].form)
    a, b = parts[0], parts[-1]
    if operation is SUM and size:
        return a.combined(np.ones(size))
    if operation is INDEX and size and (place := constant_of(node.inputs[1], int)) is not None:
        return a.combined(np.eye(1, size, place % size).ravel())
    if size and (function := _mixing(node)):
        return a.mixed(size, function)
    scalars = [own for own, n in zip(parts, node.inputs, strict=True) if n.form == SCALAR]
    if node.form != SCALAR and any(length(s.form) for own in scalars for s in own.weights):
        return None
    if operation.signs:
        first = a.times(operation.signs[0])
        return first.plus(b.times(operation.signs[1])) if len(parts) > 1 else first
    if operation is MULTIPLY and not (a.weights and b.weights):
        return b.times(a.constant) if b.weights else a.times(b.constant)
    is_vector_product = operation is MULTIPLY and node.form != SCALAR
    if is_vector_product and _are_independent_batches(a, b):
        return Linear(0.0, {node: 1.0})  # the product counts as a batch of its own
    if operation is DIVIDE and not b.weights and np.all(b.constant):
        return a.times(1 / b.constant)
    return None


def _of_node(node: Node, parts: list[Linear]) -> Linear | None:
    element = node.form.element if isinstance(node.form, VectorForm) else node.form
    if element != SCALAR:
        return None
    if constant_of(node, slice):
        return Linear(0.0, {})  # only an index reads it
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


def _total(node: Node, weights: Numbers, moments: Floats) -> Numbers:
    """What a source with these moments adds to each element of the node."""
    if np.ndim(weights) == 2:
        return np.asarray(_product(weights, moments[:, None]).sum(0))
    terms = _product(weights, moments)
    return terms.sum() if node.form == SCALAR else terms


def mean(node: Node) -> Floats:
    constant, weights = linear(node)
    total = np.zeros(length(node.form) or 1) + constant
    for source, own in weights.items():
        total += _total(node, own, _moments(source)[0])
    return total


def _joint_law(source: Node) -> VectorLaw | None:
    """Its law, if its elements depend on each other."""
    law = fixed_law(source)
    return law if isinstance(law, VectorLaw) and not is_batch(source) else None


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
        if not np.isfinite(variances).all():
            raise NotExactError("a variance is not finite")
        if law := _joint_law(source):
            rows, columns = _as_matrix(source, first).T, _as_matrix(source, second).T
            total += [[law.covariance(row, column) for column in columns] for row in rows]
        elif length(source.form) and np.ndim(first) < 2 and np.ndim(second) < 2:
            total[np.diag_indices(len(total))] += first * second * variances
        else:
            total += _as_matrix(source, first).T * variances @ _as_matrix(source, second)
    return total


def covariance(node: Node, a: Linear, b: Linear) -> Floats:
    """Of two scalars, or of two vectors like `node`, element by element."""
    total = np.zeros(length(node.form) or 1)
    for source in _common_sources(a, b):
        first, second = _alike(source, a.weights[source], b.weights[source])
        if (law := _joint_law(source)) and (node.form == SCALAR or np.ndim(first) == 2):
            rows, others = (np.atleast_2d(np.transpose(own)) for own in (first, second))
            total += list(map(law.covariance, rows, others))
        else:
            total += _total(node, first * second, _moments(source)[1])
    return total


def _has_extreme_scales(node: Node, a: Linear) -> bool:
    sizes = list(a.weights.values())
    for law in filter(None, map(fixed_law, walk([node]))):
        if law.continuous:
            each = law.marginals() if isinstance(law, VectorLaw) else law
            sizes.append(each.quantile(np.array([0.75])))
        if isinstance(law, Parametric | BatchLaw):
            sizes += [np.asarray(as_grid(parameter), float) for parameter in law.parameters]
    return any((np.abs(np.frexp(size)[1]) > _USUAL_EXPONENT).any() for size in sizes)


def variance(node: Node, a: Linear) -> Floats:
    """It declines one that has left the range of floats, as its root may well be within that."""
    found = covariance(node, a, a)
    is_within = (found > _LEAST_VARIANCE) & (found < np.inf)
    if not is_within.all() and _has_extreme_scales(node, a):
        raise NotExactError("a variance is beyond the range of floats")
    return found
