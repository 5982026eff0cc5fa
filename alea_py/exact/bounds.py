"""The least and greatest values of a node, which a table that has lost its tails cannot show."""

import math
from functools import reduce
from typing import NamedTuple

from alea_py.exact.solver import Solver
from alea_py.graph.algebra import linear_form
from alea_py.graph.nodes import Node, Op, fixed_law, is_op
from alea_py.graph.scopes import Repeat
from alea_py.graph.walks import components
from alea_py.laws.numbers import as_fraction
from alea_py.values.columns import Value, plain
from alea_py.values.operations import MAXIMUM, MINIMUM

_MAX_DEPTH = 50


class Bounds(NamedTuple):
    low: Value
    high: Value
    tight: bool  # before any evidence

    def plus(self, other: "Bounds") -> "Bounds":
        return Bounds(self.low + other.low, self.high + other.high, self.tight and other.tight)

    def times(self, other: "Bounds") -> "Bounds":
        corners = [a * b if a and b else 0 for a in self[:2] for b in other[:2]]
        return Bounds(min(corners), max(corners), self.tight and other.tight)


def _exactly(value: Value) -> Value:
    return value if abs(value) == math.inf else as_fraction(plain(value))


def _if_independent(found: Bounds, terms: list[Node]) -> Bounds:
    return found._replace(tight=found.tight and len(components(terms)) == len(terms))


def bounds(solver: Solver, node: Node, depth: int = 0) -> Bounds:
    coefficients, constant = linear_form(node, as_fraction)
    terms = [
        _of_term(solver, term, depth + 1).times(Bounds(coefficient, coefficient, True))
        for term, coefficient in coefficients.items()
    ]
    total = reduce(Bounds.plus, terms, Bounds(constant, constant, True))
    return _if_independent(total, list(coefficients))


def _of_term(solver: Solver, node: Node, depth: int) -> Bounds:
    if (law := fixed_law(node)) and not law.python:
        low, high = law.support()
        return Bounds(_exactly(low), _exactly(high), law.tight_support)
    if depth < _MAX_DEPTH and isinstance(node, Repeat) and node.total and len(node.inputs) == 1:
        inner = solver.of_body(node.body)
        each = bounds(inner, inner.model.root, depth)
        each = each._replace(tight=each.tight and not inner.model.evidence)
        return bounds(solver, node.inputs[0], depth).times(each)
    if depth < _MAX_DEPTH and is_op(node, MINIMUM, MAXIMUM):
        a, b = (bounds(solver, parent, depth) for parent in node.inputs)
        choose = min if node.operation is MINIMUM else max
        found = Bounds(choose(a.low, b.low), choose(a.high, b.high), a.tight and b.tight)
        return _if_independent(found, list(node.inputs))
    if isinstance(node, Op) and node.operation.boolean:
        return Bounds(0, 1, False)
    tables = solver.tables(node)
    if not tables.whole:
        return Bounds(-math.inf, math.inf, False)
    values = tables.fine.distinct[0]
    return Bounds(_exactly(values[0]), _exactly(values[-1]), True)
