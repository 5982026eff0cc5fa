"""Solving an expression for one of its sources, piece by piece."""

import math
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Flags, Floats
from alea_py.errors import NotExactError
from alea_py.graph.algebra import linear_form, real_constant
from alea_py.graph.build import Expression, elementwise, node_of
from alea_py.graph.inversion import is_invertible, route_to_noise
from alea_py.graph.nodes import Const, Node, Op, is_op
from alea_py.graph.walks import walk
from alea_py.integrals.ranges import Range, range_of, reach_of
from alea_py.integrals.respelling import simplified, spellings, swapped
from alea_py.integrals.shapes import (
    curve_of,
    dependents,
    is_step,
    may_have_density,
    options,
    smoothly_under,
)
from alea_py.values import operations as ops
from alea_py.values.curves import Curve

MOST_PIECES = 128
_CHOICES = (ops.WHERE, ops.MAXIMUM, ops.MINIMUM)


class Branch(NamedTuple):
    """Where the `guards` hold, `operand` is `value`, which changes with the target at `slope`."""

    operand: Node
    value: Expression
    slope: Expression | float
    guards: tuple[Node, ...] = ()


class Atom(NamedTuple):
    guards: tuple[Node, ...]
    value: Node


def whole_numbers(low: float, high: float) -> range:
    if not high - low <= MOST_PIECES:
        raise NotExactError("it has too many pieces")
    return range(math.floor(low), math.ceil(high) + 1)


def _sides(curve: Curve, operand: Node, x: Expression) -> list[Expression]:
    low, high = map(float, reach_of(operand))
    if not curve.period:
        return [side for side, is_met in ((x, high > 0), (-x, low < 0)) if is_met]
    firsts = [x] if curve.period == math.pi else [x, -x if curve.even else math.pi - x]
    turns = whole_numbers(low / curve.period, high / curve.period)
    shifts = [turn * curve.period for turn in range(turns[0] - 1, turns[-1] + 1)]
    return [first + shift for shift in shifts for first in firsts]


def _modulus(node: Node) -> float:
    """The c of X % c, if it is a positive number; else 0."""
    return max(real_constant(node.inputs[1]) or 0, 0) if is_op(node, ops.REMAINDER) else 0


def undone(node: Op, operand: Node, y: Expression) -> list[Branch]:
    """The values of an operand that make the node y, given its other operand."""
    if modulus := _modulus(node):
        low, high = (float(end) / modulus for end in reach_of(operand))
        inside = node_of(y >= 0), node_of(y < modulus)
        return [Branch(operand, y + k * modulus, 1.0, inside) for k in whole_numbers(low, high)]
    if (found := curve_of(node)) is None:
        others = [Expression(other) for other in node.inputs if other is not operand]
        return [Branch(operand, *node.operation.inverses[node.inputs.index(operand)](y, *others))]
    curve, (low, high) = found[0], found[0].image
    x, slope = curve.inverse(y)
    guards = [node_of(y >= low)] * (low > -math.inf) + [node_of(y <= high)] * (high < math.inf)
    sides = _sides(curve, operand, x) if curve.even or curve.period else [x]
    return [Branch(operand, side, slope, tuple(guards)) for side in sides]


def can_be_undone(node: Node) -> bool:
    return is_invertible(node) or curve_of(node) is not None or _modulus(node) > 0


def roots(node: Node, target: Expression, source: Node, depth: int = 0) -> list[Node] | None:
    """Values of the source among which are all that give the target. None if they are not known."""
    moving = dependents([node], {source})
    while node is not source:
        if node not in moving or is_step(node):
            return []
        operands = list(dict.fromkeys(parent for parent in node.inputs if parent in moving))
        is_once = len(operands) == 1 and (curve_of(node) or node.inputs.count(operands[0]) == 1)
        if chosen := options(node):
            found = [roots(option, target, source, depth + 1) for option, _ in chosen]
        elif isinstance(node, Op) and is_once and can_be_undone(node):
            branches = undone(node, operands[0], target)
            if len(branches) == 1:
                node, target = operands[0], branches[0].value
                continue
            found = [roots(operands[0], branch.value, source, depth + 1) for branch in branches]
        else:
            found = _after_rewriting(node, target, source, moving, depth)
        if any(own is None for own in found):
            return None
        return [root for own in found for root in own or ()]
    return [target.node]


def _after_rewriting(
    node: Node, target: Expression, source: Node, moving: set[Node], depth: int
) -> list[list[Node] | None]:
    """For a node that reads the source twice."""
    if depth > 6:
        return [None]
    if is_op(node, ops.MULTIPLY, ops.DIVIDE) and real_constant(target.node) == 0:
        return [roots(factor, target, source, depth + 1) for factor in node.inputs]
    for choice in reversed(walk([node], lambda n: n.random)):
        if choice in moving and is_op(choice, *_CHOICES):
            cases = [swapped(node, choice, option) for option, _ in options(choice)]
            return [roots(case, target, source, depth + 1) for case in cases]
    coefficients, _ = linear_form(node, float)
    moving_terms = [term for term, c in coefficients.items() if c and term in moving]
    if node not in coefficients and len(moving_terms) < 2:
        return [roots(simplified(node), target, source, depth + 1)]
    return [None]


def _signs(node: Node) -> list[tuple[Node, Node]]:
    """An absolute value, as a choice between its operand and the negative of that."""
    if not is_op(node, ops.ABSOLUTE):
        return []
    (x,) = node.inputs
    return options(elementwise(ops.MAXIMUM, x, elementwise(ops.NEGATIVE, x)))


def _may_be_zero(factor: Node) -> bool:
    """With a chance that is not 0."""
    if not factor.varies:
        return real_constant(factor) in (0, None)
    low, high = range_of(factor)
    if not low <= 0 <= high:
        return False
    under = smoothly_under([factor])
    has_choice = any(is_op(node, *_CHOICES) for node in under)
    return has_choice or any(node.varies and not may_have_density(node) for node in under)


def _factor_beside(node: Node, inner: Node) -> Node | None:
    is_scaled = is_op(node, ops.MULTIPLY) or (is_op(node, ops.DIVIDE) and inner is node.inputs[1])
    return node.inputs[node.inputs[0] is inner] if is_scaled else None


def _has_a_small_factor(node: Node, inner: Node) -> bool:
    factor = _factor_beside(node, inner)
    if factor is None or factor is inner or not may_have_density(factor):
        return False
    low, high = range_of(factor)
    return bool(low <= 0 <= high)


def vanishing_factors(route: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    """Each product on a route whose other factor may be 0, and that factor."""
    for node, inner in pairwise(route):
        if (factor := _factor_beside(node, inner)) is not None and _may_be_zero(factor):
            yield node, factor


class Pieces:
    """An expression's law, given all but one source in each piece: its atoms, and its branches."""

    def __init__(self, node: Node, target: Node, taken: Container[Node] = ()) -> None:
        self.atoms: list[Atom] = []
        self.branches: list[Branch] = []
        self._products: list[Node] = []  # what each product with a factor near 0 has to equal
        waiting = [Atom((), node)]
        for _ in range(4 * MOST_PIECES):
            if not waiting:
                return
            waiting += self._split(*waiting.pop(), Expression(target), taken)
        raise NotExactError("it has too many pieces")

    def is_singular(self, target: Node, points: Floats) -> Flags:
        """Where a product has to be 0, its other factor makes it so, and there is no solution."""
        found = np.zeros(len(points), bool)
        for product in self._products:
            others = smoothly_under([product]) - {target}
            if not any(node.random and may_have_density(node) for node in others):
                low, high = range_of(product, {target: Range(points, points)})
                found |= (low <= 0) & (high >= 0)
        return found

    def _split(
        self, guards: tuple[Node, ...], node: Node, y: Expression, taken: Container[Node]
    ) -> list[Atom]:
        """Takes in what it can, and gives the cases that are left."""
        if not may_have_density(node):
            self.atoms.append(Atom(guards, node))
            return []
        for form in spellings(node):
            if route := route_to_noise(form, can_be_undone, taken):
                return self._follow(route, guards, y)
        if not may_have_density(node := simplified(node)):
            return [Atom(guards, node)]
        under = smoothly_under([node])
        for choice in reversed(walk([node], lambda n: n.random)):
            if choice in under and (chosen := options(choice) or _signs(choice)):
                return [Atom((*guards, event), swapped(node, choice, own)) for own, event in chosen]
        raise NotExactError("it cannot be solved for any one of its continuous sources")

    def _follow(self, route: Sequence[Node], guards: tuple[Node, ...], y: Expression) -> list[Atom]:
        left = []
        for product, factor in vanishing_factors(route):
            is_zero = elementwise(ops.EQUAL, factor, Const(0))
            left.append(Atom((*guards, is_zero), swapped(route[0], product, Const(0.0))))
            guards = (*guards, elementwise(ops.NOT, is_zero))
        branches = [Branch(route[0], y, 1.0, guards)]
        for node, operand in pairwise(route):
            assert isinstance(node, Op)
            if _has_a_small_factor(node, operand):
                self._products += [outer.value.node for outer in branches]
            branches = [
                Branch(operand, step.value, outer.slope * step.slope, outer.guards + step.guards)
                for outer in branches
                for step in undone(node, operand, outer.value)
            ]
            if len(branches) > MOST_PIECES:
                raise NotExactError("it has too many pieces")
        self.branches += branches
        return left
