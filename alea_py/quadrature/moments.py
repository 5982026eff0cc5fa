"""Moments by quadrature. Sums and products of independent parts are taken apart first."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import accumulate

import numpy as np

from alea_py.errors import NotExactError
from alea_py.exact.computation import QUICK_BUDGET
from alea_py.exact.moments import Covariances, MomentSolver
from alea_py.exact.solver import Solver
from alea_py.graph.build import Expression, elementwise
from alea_py.graph.nodes import Node, Op
from alea_py.integrals.floats import spread_of_values
from alea_py.laws.moments import RawMoments, moments_of_affine
from alea_py.laws.numbers import Number
from alea_py.quadrature.integrator import Bounded, Integrator
from alea_py.values.operations import MULTIPLY, POSITIVE


def _twin(node: Node) -> Node:
    """A product with it is not taken for a square, whose turning point would be searched for."""
    return Op((node,), POSITIVE)


class IntegratedMoments(MomentSolver):
    """What the exact engine would tabulate is integrated."""

    def __init__(self, integrator: Integrator) -> None:
        # The model stays as it is, since the nodes are the integrator's.
        super().__init__(Solver(integrator.model, 10 * QUICK_BUDGET, rational=False, lowers=False))
        self.integrator = integrator
        self._centres: dict[Node, float] = {}
        self._integrals: dict[object, Bounded] = {}
        self._moved: tuple[object, int] | None = None  # the integral that is put off by its error

    def _integral(self, key: object, integrands: list[Node]) -> list[Number]:
        if key not in self._integrals:
            self._integrals[key] = self.integrator.means(integrands)
        values, errors = self._integrals[key]
        found = list(map(Decimal, values.tolist()))
        if self._moved and self._moved[0] == key:
            found[self._moved[1]] += Decimal(errors[self._moved[1]])
        return list(found)

    def _centred(self, node: Node) -> tuple[Node, Decimal]:
        """About a point in its bulk, so that nothing cancels."""
        if node not in self._centres:
            if self.integrator.model.evidence:
                self._centres[node] = self.integrator.means([node]).values.item()
            else:
                self._centres[node] = float(spread_of_values(node, 3)[1])
        return (Expression(node) - self._centres[node]).node, Decimal(self._centres[node])

    def _without_formulas(self, node: Node, order: int) -> RawMoments:
        if order == 1:
            return [Decimal(1), *self._integral((node, 1), [node])]
        x, centre = self._centred(node)
        powers = accumulate([x, *[_twin(x)] * (order - 1)], partial(elementwise, MULTIPLY))
        about_centre = [Decimal(1), *self._integral((node, order), list(powers))]
        return moments_of_affine(about_centre, Decimal(1), centre)

    def _covariances_without_formulas(self, first: Node, second: Node) -> Covariances:
        x, y = (Expression(self._centred(node)[0]) for node in (first, second))
        integrands = [x, y, x * Expression(_twin(x.node)), x * y, y * Expression(_twin(y.node))]
        a, b, xx, xy, yy = self._integral((first, second), [own.node for own in integrands])
        return Covariances(xx - a * a, xy - a * b, yy - b * b)

    def bounded(self, answer: Callable[[MomentSolver], float]) -> tuple[float, float]:
        """An answer from the moments, and how far the errors of the integrals could move it."""
        self._moved = None
        value = answer(self)
        error = 0.0
        for key, integral in list(self._integrals.items()):
            for place in range(len(integral.values)):
                self._moved = key, place
                error += abs(answer(self) - value)
        if not np.isfinite(error):
            raise NotExactError("the moment may not exist")
        return value, error + 4e-16 * abs(value)
