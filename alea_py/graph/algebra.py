"""Sums and products of variables, taken apart."""

import math
from collections import Counter
from numbers import Real
from typing import NamedTuple

from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of, is_op
from alea_py.graph.walks import walk
from alea_py.laws.numbers import Convert, Number
from alea_py.values.columns import is_real
from alea_py.values.operations import DIVIDE, MULTIPLY, POWER, SCALE, SQUARE


class LinearForm(NamedTuple):
    """constant + Σ coefficient·term."""

    coefficients: dict[Node, Number]
    constant: Number


def real_constant(node: Node) -> float | None:
    value: float | None = node.value if type(node) is Const else None
    return value if issubclass(type(value), Real) and is_real(value) else None


def _finite(node: Node) -> float | None:
    value = real_constant(node)
    return value if value is not None and abs(value) != math.inf else None


def _slopes(node: Node, number: Convert) -> list[tuple[Node, Number]]:
    """The node as a linear function of its inputs, if it is one."""
    if type(node) is not Op or node.form != SCALAR:
        return []
    if node.operation.signs:
        return list(zip(node.inputs, node.operation.signs, strict=True))
    a, b = node.inputs[0], node.inputs[-1]
    if node.operation in (MULTIPLY, SCALE):
        if _finite(a) is not None:
            return [(b, number(_finite(a)))]
        if _finite(b) is not None:
            return [(a, number(_finite(b)))]
    if node.operation is DIVIDE and _finite(b):
        return [(a, 1 / number(_finite(b)))]
    return []


def linear_form(root: Node, number: Convert) -> LinearForm:
    slopes: dict[Node, list[tuple[Node, Number]]] = {}
    order = walk([root], lambda node: not slopes.setdefault(node, _slopes(node, number)))
    weights = {root: number(1)}
    coefficients = {}
    constant = number(0)
    for node in reversed(order):
        weight = weights.get(node, 0)
        if slopes.get(node):
            for parent, slope in slopes[node]:
                weights[parent] = weights.get(parent, 0) + weight * slope
        elif (value := _finite(node)) is not None:
            constant += weight * number(value)
        elif weight or type(node) is not Source:  # an operation may still fail
            coefficients[node] = weight
    return LinearForm(coefficients, constant)


def _exponents(node: Node) -> list[tuple[Node, int]]:
    """The node as a product of positive powers of its inputs, if it is one."""
    if is_op(node, MULTIPLY):
        return [(parent, 1) for parent in node.inputs]
    if is_op(node, SQUARE):
        return [(node.inputs[0], 2)]
    if is_op(node, POWER) and (power := constant_of(node.inputs[1], int) or 0) > 0:
        return [(node.inputs[0], power)]
    return []


def product_form(root: Node) -> dict[Node, int]:
    """Exponents such that root = Π factor**exponent."""
    powers = Counter({root: 1})
    factors = {}
    for node in reversed(walk([root], lambda node: not _exponents(node))):
        for parent, exponent in _exponents(node):
            powers[parent] += powers[node] * exponent
        if not _exponents(node) and powers[node]:
            factors[node] = powers[node]
    return factors
