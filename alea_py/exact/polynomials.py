"""Moments of polynomials in dependent terms: through choices, mixtures and random parameters.

The newest source is replaced by its moments given its parameters, and so on down.
"""

from collections.abc import Callable
from typing import TypeAlias

from alea_py.errors import NotExactError
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Const, Node, Op, Source, constant_of
from alea_py.graph.scopes import Mixture
from alea_py.graph.walks import components, walk
from alea_py.laws.counting import CountLaw
from alea_py.laws.moments import from_factorial_moments
from alea_py.laws.numbers import Convert, Number
from alea_py.laws.parametric import ParametricFamily
from alea_py.values import operations as ops

Monomial: TypeAlias = frozenset[tuple[Node, int]]
_MOST_TERMS = 400
_MOST_NODES = 200
_PRODUCTS = (ops.MULTIPLY, ops.SQUARE, ops.DIVIDE, ops.POWER, ops.WHERE)


def _is_opaque(node: Node) -> bool:
    return type(node) is Op and not node.operation.signs and node.operation not in _PRODUCTS


def _is_event(node: Node) -> bool:
    return isinstance(node, Op) and node.operation.boolean


def _times(a: Monomial, b: Monomial) -> Monomial:
    powers = dict(a)
    for node, power in b:
        powers[node] = 1 if _is_event(node) else powers.get(node, 0) + power
    return frozenset(powers.items())


class Polynomial:
    """Under Python's operators, so that a family's formulas for its moments can run on it."""

    def __init__(self, terms: dict[Monomial, Number]) -> None:
        self.terms = {monomial: c for monomial, c in terms.items() if c}
        if len(self.terms) > _MOST_TERMS:
            raise NotExactError("its moments have too many terms")

    @staticmethod
    def of(value: "Polynomial | Number") -> "Polynomial":
        return value if isinstance(value, Polynomial) else Polynomial({frozenset(): value})

    def __add__(self, other: "Polynomial | Number") -> "Polynomial":
        terms = dict(self.terms)
        for monomial, coefficient in self.of(other).terms.items():
            terms[monomial] = terms.get(monomial, 0) + coefficient
        return Polynomial(terms)

    def __mul__(self, other: "Polynomial | Number") -> "Polynomial":
        others = self.of(other).terms
        if len(self.terms) * len(others) > 4 * _MOST_TERMS:
            raise NotExactError("its moments have too many terms")
        terms: dict[Monomial, Number] = {}
        for a, x in self.terms.items():
            for b, y in others.items():
                both = _times(a, b)
                terms[both] = terms.get(both, 0) + x * y
        return Polynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Polynomial | Number") -> "Polynomial":
        return self + self.of(other) * -1

    def __rsub__(self, other: Number) -> "Polynomial":
        return self * -1 + other

    def __truediv__(self, other: Number) -> "Polynomial":
        if isinstance(other, Polynomial):
            return NotImplemented
        return Polynomial({monomial: c / other for monomial, c in self.terms.items()})

    def __pow__(self, exponent: int) -> "Polynomial":
        result = self.of(1)
        for _ in range(exponent):
            result *= self
        return result


class Expansion:
    """`mean_of` gives the mean of a product of nodes that are not polynomials."""

    def __init__(
        self,
        number: Convert,
        mean_of: Callable[[Node, int], Number],
        check: Callable[[Source], None],
    ) -> None:
        self.number = number
        self.mean_of = mean_of
        self.check = check
        self._found: dict[Node, Polynomial] = {}
        self._means: dict[Monomial, Number] = {frozenset(): number(1)}

    def polynomial(self, root: Node) -> Polynomial:
        order = walk([root], lambda node: node in self._found or _is_opaque(node))
        if len(order) > _MOST_NODES:
            raise NotExactError("it is too large to expand")
        for node in order:
            if node not in self._found:
                own = self._expanded(node) if node.form == SCALAR else None
                self._found[node] = self._itself(node) if own is None else own
        return self._found[root]

    def _itself(self, node: Node) -> Polynomial:
        return Polynomial({frozenset({(node, 1)}): self.number(1)})

    def _expanded(self, node: Node) -> Polynomial | None:
        if (value := real_constant(node)) is not None:
            return Polynomial.of(self.number(value)) if abs(value) < 1e308 else None
        if isinstance(node, Mixture):
            total = Polynomial({})
            for place, option in enumerate(node.options):
                is_chosen = build.elementwise(ops.EQUAL, node.inputs[0], Const(place))
                total += self._itself(is_chosen) * self.polynomial(option)
            return total
        if not isinstance(node, Op) or _is_opaque(node):
            return None
        operation, parts = node.operation, [self._found[parent] for parent in node.inputs]
        if operation.signs:
            return sum(map(Polynomial.__mul__, parts, operation.signs), Polynomial({}))
        if operation in (ops.MULTIPLY, ops.SQUARE):
            return parts[0] * parts[-1]
        if operation is ops.DIVIDE and (divisor := real_constant(node.inputs[1])):
            return parts[0] / self.number(divisor)
        if operation is ops.POWER and 0 < (power := constant_of(node.inputs[1], int) or 0) <= 16:
            return parts[0] ** power
        if operation is ops.WHERE:
            test = node.inputs[0]
            event = self._itself(test if _is_event(test) else build.elementwise(ops.EVENT, test))
            return event * parts[1] + (1 - event) * parts[2]
        return None

    def _given_its_parameters(self, source: Source, power: int) -> Polynomial | None:
        if not isinstance(source.family, ParametricFamily):
            return None
        constants = list(map(real_constant, source.inputs))
        pairs = zip(source.inputs, constants, strict=True)
        law = source.family.kind(
            *(self.polynomial(p) if c is None else self.number(c) for p, c in pairs)
        )
        try:
            if not isinstance(law, CountLaw):
                moment = law.raw_moment(power)
            else:
                falling = map(law.factorial_moment, range(1, power + 1))
                moment = from_factorial_moments([1, *falling])[-1]
        except (TypeError, NotExactError):  # its formula is no polynomial
            return None
        self.check(source)
        return Polynomial.of(moment)

    def mean(self, polynomial: Polynomial) -> Number:
        terms = (c * self._mean(monomial) for monomial, c in polynomial.terms.items())
        return sum(terms, self.number(0))

    def _mean(self, monomial: Monomial) -> Number:
        if monomial not in self._means:
            powers = dict(sorted(monomial, key=lambda pair: pair[0].serial))
            self._means[monomial] = self._worked_out(powers)
        return self._means[monomial]

    def _worked_out(self, powers: dict[Node, int]) -> Number:
        if len(groups := components(list(powers))) > 1:
            result = self.number(1)
            for group in groups:
                result *= self._mean(frozenset((node, powers[node]) for node in group))
            return result
        for node in reversed(powers):
            rest = {other: power for other, power in powers.items() if other is not node}
            if not isinstance(node, Source) or not node.inputs or node in walk(rest):
                continue
            if (moment := self._given_its_parameters(node, powers[node])) is not None:
                return self.mean(moment * Polynomial({frozenset(rest.items()): 1}))
        if len(powers) == 1:
            return self.mean_of(*next(iter(powers.items())))
        factors = [node for node, power in powers.items() for _ in range(power)]
        return self.mean_of(build.fold(ops.MULTIPLY, factors), 1)
