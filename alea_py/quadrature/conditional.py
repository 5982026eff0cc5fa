"""The mean of one node, as a function of another that has a density."""

from collections.abc import Sequence

import numpy as np

from alea_py.arrays import Floats
from alea_py.errors import NotExactError, UndefinedError
from alea_py.graph.algebra import linear_form
from alea_py.graph.build import Expression, node_of
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Source
from alea_py.graph.walks import substitute, walk
from alea_py.integrals.expectation import Expectation, on_branches
from alea_py.integrals.floats import as_floats, spread_of_values
from alea_py.integrals.solving import Pieces
from alea_py.laws.parametric import ParametricFamily
from alea_py.quadrature.integrator import Integrator
from alea_py.values.columns import Argument


def _with_means_for_draws(subject: Node, others: Sequence[Node]) -> Node:
    """A count or a normal draw that is only added counts as its mean, and needs no integral."""
    coefficients, constant = linear_form(subject, float)
    read = set(walk([*others, *(parent for term in coefficients for parent in term.inputs)]))

    total: Expression | float = float(constant)
    for term, coefficient in coefficients.items():
        family = term.family if isinstance(term, Source) and term not in read else None
        kind = family.kind if isinstance(family, ParametricFamily) else None
        if kind and (kind.is_gaussian or not kind.continuous):
            term = node_of(kind(*map(Expression, term.inputs)).mean_and_variance()[0])
        total = total + Expression(term) * float(coefficient)
    return node_of(total)


class ConditionalMean:
    """Of an integrator's first root, given its second."""

    python = False
    cost = 200

    def __init__(self, integrator: Integrator) -> None:
        subject, given = integrator.model.roots
        self.integrator = integrator
        self.pieces = pieces = Pieces(given, integrator.point)
        if pieces.atoms:
            raise NotExactError("what is given has both atoms and a density")
        subject = _with_means_for_draws(subject, [given, *integrator.model.evidence])
        model = Model([subject, Const(1.0)], integrator.model.evidence)
        branches = on_branches(model, given, pieces, integrator.point)
        self.expectation = Expectation(branches, open_inputs=True)
        self(spread_of_values(given, 5)[1:-1])  # so that it declines now, if it must

    @np.errstate(all="ignore")
    def __call__(self, *arguments: Argument) -> Floats:
        points, places = np.unique(as_floats(arguments[0]), return_inverse=True)
        is_singular = self.pieces.is_singular(self.integrator.point, points)
        points = np.where(is_singular, points * (1 + 1e-14) + 1e-30, points)
        found = self.integrator.run(self.expectation, {self.integrator.point: points}, len(points))
        moment, density = found.values
        if np.any(found.errors > 1e-7 * found.sizes):
            raise UndefinedError("mean_given: rounding leaves too few digits of the integral")
        # Where there is no density, a conditional mean may be given any value.
        return np.atleast_1d(np.where(density > 0, moment / density, 0.0)[places])

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return substitute(self.expectation.switches, {self.integrator.point: inputs[0]})
