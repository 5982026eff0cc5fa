"""The expressions whose law is known in closed form, however they are spelt."""

import math
from collections.abc import Sequence

import numpy as np

from alea_py.graph.algebra import linear_form, real_constant
from alea_py.graph.copula import law_at_score
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Node, Op, Source, constant_of, fixed_law, is_op
from alea_py.graph.scopes import Repeat
from alea_py.graph.walks import components, walk
from alea_py.laws.batch import BatchLaw
from alea_py.laws.continuous import AffineLaw, ContinuousLaw
from alea_py.laws.law import Law
from alea_py.laws.order import LargestLaw, OrderLaw
from alea_py.laws.parametric import Parametric
from alea_py.laws.relations import IMAGES, widened
from alea_py.laws.vector import VectorLaw
from alea_py.values import operations as ops
from alea_py.values.columns import ConstantVector, is_numeric

_MOST_DEPTH = 6
_SQRT = ops.for_ufunc(np.sqrt)[0]


def _of_element(vector: Node, place: int | None) -> Law | None:
    """Of a vector law with fixed parameters."""
    if place is None or not isinstance(law := fixed_law(vector), VectorLaw):
        return None
    marginal = law.marginal(place)
    return marginal if marginal and marginal.certain is None else None


def _independent_laws(nodes: Sequence[Node], depth: int) -> list[ContinuousLaw]:
    """None at all, unless each has a continuous law and they share no source."""
    laws = []
    for node in nodes:
        if not isinstance(law := closed_law(node, depth + 1), ContinuousLaw):
            return []
        laws.append(law)
    is_plain = all(not node.inputs for node in nodes)
    return laws if is_plain or len(components(nodes)) == len(nodes) else []


def _law_of_sum(terms: Sequence[tuple[float, Law]], constant: float) -> Law | None:
    terms = [(scale, widened(law)) for scale, law in terms]
    if len({type(law) for _, law in terms}) != 1:
        return None
    return terms[0][1].of_sum(terms, constant)


def _of_sum(coefficients: dict[Node, float], constant: float, depth: int) -> Law | None:
    laws = _independent_laws(list(coefficients), depth)
    terms = list(zip(coefficients.values(), laws, strict=False))
    law = _law_of_sum(terms, constant)
    if law is None and len(terms) == 1 and terms[0][0]:
        return AffineLaw(laws[0], terms[0][0], constant)
    return law


def _image(name: str, law: Law | None) -> Law | None:
    image = IMAGES.get((name, type(law)))
    return image(law) if image else None


def _exponents(node: Node) -> list[tuple[Node, float]]:
    if is_op(node, ops.MULTIPLY, ops.DIVIDE):
        return [(node.inputs[0], 1), (node.inputs[1], 1 if node.operation is ops.MULTIPLY else -1)]
    if is_op(node, ops.SQUARE, _SQRT):
        return [(node.inputs[0], 2 if node.operation is ops.SQUARE else 0.5)]
    if is_op(node, ops.POWER) and (power := real_constant(node.inputs[1])):
        return [(node.inputs[0], float(power))]
    return []


def _of_product(root: Node, depth: int) -> Law | None:
    """As the exponential of a sum of logarithms, or as a square."""
    powers: dict[Node, float] = {root: 1}
    log_constant = 0.0
    for node in reversed(walk([root], lambda node: not _exponents(node))):
        for parent, exponent in _exponents(node):
            powers[parent] = powers.get(parent, 0) + powers[node] * exponent
        if (value := real_constant(node)) is not None and node in powers:
            if not value > 0:
                return None
            log_constant += powers.pop(node) * math.log(value)
    factors = {node: power for node, power in powers.items() if power and not _exponents(node)}
    laws = _independent_laws(list(factors), depth)
    logs = [log for law in laws if (log := _image("log", law))]
    if logs and len(logs) == len(laws):
        terms = list(zip(factors.values(), logs, strict=True))
        return _image("exp", _law_of_sum(terms, log_constant))
    is_square = list(powers.values()) == [1, 2] and list(factors.values()) == [2]
    return _image("square", laws[0]) if laws and is_square and not log_constant else None


def _negated(law: ContinuousLaw) -> ContinuousLaw:
    return AffineLaw(law, -1.0, 0.0)


def _of_extreme(root: Op, depth: int) -> Law | None:
    def is_leaf(node: Node) -> bool:
        return not is_op(node, root.operation)

    laws = _independent_laws(list(filter(is_leaf, walk([root], is_leaf))), depth)
    if not laws:
        return None
    if root.operation is ops.MAXIMUM:
        return LargestLaw(laws)
    return _negated(LargestLaw(list(map(_negated, laws))))


def _of_copies(node: Node, depth: int) -> tuple[ContinuousLaw, int] | None:
    """The law and the number of a repeat's elements."""
    if not isinstance(node, Repeat) or len(node.inputs) > 1 or node.body.evidence:
        return None
    law, count = closed_law(node.body.root, depth + 1), constant_of(node.inputs[0], int)
    return (law, count) if count and isinstance(law, ContinuousLaw) else None


def _of_total(vector: Node, depth: int) -> Law | None:
    if isinstance(batch := fixed_law(vector), BatchLaw):
        # A batch holds its parameters as floats, which would round any Fractions.
        vectors = [own.values for own in batch.parameters if type(own) is ConstantVector]
        return batch.total() if all(map(is_numeric, vectors)) else None
    found = _of_copies(vector, depth)
    return found and widened(found[0]).of_copies(found[1])


def _of_rank(vector: Node, rank: int | None, depth: int) -> Law | None:
    if rank is None or (found := _of_copies(vector, depth)) is None:
        return None
    law, count = found
    return OrderLaw(law, rank % count, count - 1 - rank % count)


def _is_standard(law: Law | None) -> bool:
    is_gaussian = isinstance(law, Parametric) and law.is_gaussian
    return is_gaussian and np.allclose(law.parameters, (0, 1), 0, 1e-13)  # type: ignore[union-attr]


def _of_operation(node: Op, depth: int) -> Law | None:
    operation, first = node.operation, node.inputs[0]
    if law := law_at_score(node):
        return law if _is_standard(closed_law(first, depth + 1)) else None
    if _exponents(node) and (law := _of_product(node, depth)):
        return law
    coefficients, constant = linear_form(node, float)
    if node not in coefficients:
        return _of_sum({term: float(c) for term, c in coefficients.items()}, float(constant), depth)
    if operation in (ops.MAXIMUM, ops.MINIMUM):
        return _of_extreme(node, depth)
    if operation is ops.SUM:
        return _of_total(first, depth)
    if operation in (ops.MIN, ops.MAX):
        return _of_rank(first, 0 if operation is ops.MIN else -1, depth)
    if operation is ops.INDEX:
        place = constant_of(node.inputs[1], int)
        if is_op(first, ops.SORT):
            return _of_rank(first.inputs[0], place, depth)
        return _of_element(first, place)
    if operation.ufunc and any(name == operation.name for name, _ in IMAGES):
        return _image(operation.name, closed_law(first, depth + 1))
    return None


def is_plainly_discrete(node: Node) -> bool:
    """A model of only such nodes has no closed form, and no conjugate prior."""
    if type(node) is Source:
        return node.form == SCALAR and not node.family.has_density
    return not node.random


def closed_law(node: Node, depth: int = 0) -> Law | None:
    if law := fixed_law(node):
        return law
    if depth > _MOST_DEPTH or node.form != SCALAR:
        return None
    if isinstance(node, Repeat):
        return _of_total(node, depth)
    return _of_operation(node, depth) if isinstance(node, Op) else None
