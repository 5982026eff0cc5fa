"""Spelling an expression so that a source stands in it once, and can be solved for."""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from alea_py.graph import build
from alea_py.graph.algebra import linear_form, real_constant
from alea_py.graph.build import Expression, elementwise, node_of
from alea_py.graph.nodes import Const, Node, Op, is_continuous
from alea_py.graph.walks import rewrite, walk
from alea_py.integrals.shapes import dependents, ufunc_of
from alea_py.values import operations as ops

# The coefficients of 1, x and x², each an expression in everything but x.
Quadratic: TypeAlias = list[Expression | float]


def _gathered(node: Node, inputs: list[Node]) -> Node | None:
    if node.random:
        return node
    ufunc = ufunc_of(node) if isinstance(node, Op) else None
    if ufunc is np.multiply and inputs[0] is inputs[1]:
        return elementwise(ops.SQUARE, inputs[0])
    if ufunc not in (np.hypot, np.arctan2):
        return None
    y, x = map(Expression, inputs)
    if ufunc is np.hypot:
        return node_of(np.sqrt(np.square(y) + np.square(x)))
    slope = np.arctan(y / x)
    behind = elementwise(ops.WHERE, *map(node_of, (y >= 0, slope + math.pi, slope - math.pi)))
    return elementwise(ops.WHERE, node_of(x > 0), node_of(slope), behind)


def simplified(node: Node) -> Node:
    """With X * X as a square, and each term of the outermost sum written once."""
    (node,) = rewrite([node], _gathered)
    coefficients, constant = linear_form(node, float)
    if node in coefficients:
        return node
    terms = [node_of(Expression(term) * float(c)) for term, c in coefficients.items() if c]
    return build.fold(ops.ADD, [*terms, Const(float(constant))])


def _product(a: Quadratic, b: Quadratic) -> Quadratic | None:
    if len(a) + len(b) > 4:
        return None
    terms: Quadratic = [0.0] * (len(a) + len(b) - 1)
    for (i, x), (j, y) in itertools.product(enumerate(a), enumerate(b)):
        terms[i + j] = terms[i + j] + x * y
    return terms


def _of_operation(node: Op, parts: list[Quadratic]) -> Quadratic | None:
    a, b = parts[0], parts[-1]
    if signs := node.operation.signs:
        columns = itertools.zip_longest(*parts, fillvalue=0.0)
        return [sum(map(operator.mul, column, signs), 0.0) for column in columns]
    if node.operation in (ops.MULTIPLY, ops.SQUARE):
        return _product(a, b)
    if node.operation is ops.POWER and real_constant(node.inputs[1]) == 2:
        return _product(a, a)
    if node.operation is ops.DIVIDE and len(b) == 1:
        return [term / b[0] for term in a]
    return None


def _as_square(terms: Quadratic | None, x: Expression) -> Expression | None:
    if not terms or len(terms) < 3 or isinstance(terms[2], Expression) or not terms[2]:
        return None
    c, b, a = terms
    square: Expression = a * np.square(x + b / (2 * a)) + (c - b * b / (4 * a))
    return square


def _as_hyperbola(node: Op, parts: list[Quadratic], x: Expression) -> Expression | None:
    if node.operation is not ops.DIVIDE or list(map(len, parts)) != [2, 2]:
        return None
    (a, b), (c, d) = parts
    if isinstance(d, Expression) or not d:
        return None
    hyperbola: Expression = b / d + (a - b * c / d) / (c + d * x)
    return hyperbola


def _read_once(root: Node, source: Node) -> Node:
    """With its outermost quadratic or ratio of lines respelt, as U * (1 - U) or U / (1 + U)."""
    moving, x = dependents([root], {source}), Expression(source)
    found: dict[Node, Quadratic | None] = {source: [0.0, 1.0]}
    outermost = None
    for node in walk([root], lambda n: n.random):
        parts = [part for parent in node.inputs if (part := found.get(parent))]
        if node not in moving:
            number = real_constant(node)
            found[node] = [Expression(node) if number is None else float(number)]
        elif isinstance(node, Op) and len(parts) == len(node.inputs):
            found[node] = _of_operation(node, parts)
            if respelt := _as_square(found[node], x) or _as_hyperbola(node, parts, x):
                outermost = node, respelt.node
    return swapped(root, *outermost) if outermost else root


def swapped(node: Node, old: Node, new: Node) -> Node:
    """The sources under the node stay the same draws."""
    (result,) = rewrite([node], lambda n, inputs: new if n is old else n if n.random else None)
    return result


def spellings(node: Node) -> Iterator[Node]:
    """The plainest first."""
    yield node
    yield (node := simplified(node))
    for source in filter(is_continuous, walk([node], lambda n: n.random)):
        yield _read_once(node, source)
