"""Expected shortfall: a quantile q, plus E[max(X - q, 0)] / (1 - level)."""

import math
from collections.abc import Sequence
from decimal import Context, localcontext

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.exact.solver import Solver
from alea_py.graph.build import Expression, node_of
from alea_py.graph.nodes import Node
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.laws.numbers import as_decimal, as_fraction
from alea_py.quadrature.integrator import Integrator
from alea_py.questions.law import Quantiles
from alea_py.questions.question import AtLevels, Result
from alea_py.runtime.shortfall import Cells, KeepCells
from alea_py.values.columns import check_numbers, objects

_ENOUGH_CARRIERS, _SUSPECT_CARRIERS = 10, 40  # draws that carry the variance of the excess


def _of_density(law: Law, level: float) -> float:
    (point,) = law.quantile(np.array([level])).tolist()
    return float(law.truncated(point, math.inf).moments(1, as_decimal)[1])


def _of_table(law: FiniteLaw, levels: Array) -> Array:
    values = check_numbers(law.distinct[0], "expected_shortfall")
    points = law.quantile(levels)
    if law.probabilities.dtype == object:
        values, points, levels = (
            objects(list(map(as_fraction, own.tolist()))) for own in (values, points, levels)
        )
    else:
        values, points = values.astype(float), points.astype(float)
    excess = np.maximum(values - points[:, None], 0) @ law.probabilities
    return np.asarray(points + excess / (1 - levels))


class Shortfall(AtLevels[Cells]):
    tail_order = 1

    @np.errstate(all="ignore")
    def exact(self, solver: Solver, nodes: Sequence[Node]) -> Result:
        law = solver.law(nodes[0])
        if law and law.continuous:
            with localcontext(Context(60, traps=[])):
                return Result(np.array([_of_density(law, level) for level in self.tail_levels]))
        return Result(solver.tables(nodes[0]).checked(lambda own: _of_table(own, self.levels)))

    def integrated(self, integrator: Integrator, nodes: Sequence[Node]) -> Result:
        points, bounds = Quantiles(self.levels).integrated(integrator, nodes)[:2]
        x = Expression(nodes[0])
        excesses = [node_of(np.maximum(x - q, 0.0)) for q in np.asarray(points, float).tolist()]
        found = [integrator.means([excess]) for excess in excesses]
        excess, errors = np.concatenate(found, axis=1) / (1 - self.levels)
        return Result(points + excess, errors + bounds)

    def summariser(self) -> KeepCells:
        return KeepCells(self.levels)

    @np.errstate(all="ignore")
    def _sums(self, summary: Cells) -> tuple[Floats, Floats, Floats]:
        """For each level: the answer, its standard error, and how many draws carry that.

        The answer is least at the true quantile, so the quantile's own error moves it only as far
        as the variance of the excess over all the draws allows for.
        """
        means, weights, squares, spreads = summary.table
        below = weights.cumsum()
        points = means[below.searchsorted(self.levels * below[-1]).clip(0, len(means) - 1), None]
        excess = np.maximum(means - points, 0)
        mean = excess @ weights / below[-1]
        terms = squares * np.square(excess - mean[:, None]) + spreads * (excess > 0)
        variance = terms.sum(1)
        carriers = variance**2 / (terms * terms * squares / (weights * weights)).sum(1)
        carriers = np.where(variance > 0, carriers, 0)
        value = points[:, 0] + mean / (1 - self.levels)
        return value, np.sqrt(variance) / below[-1] / (1 - self.levels), carriers

    def estimate(self, summary: Cells, independent: bool) -> Result:
        value, stderr, carriers = self._sums(summary)
        # Where a few draws carry the variance, those that fall short also understate it.
        stderr = np.where(carriers > 0, stderr * (1 + 1.5 / np.maximum(carriers, 1)), np.inf)
        caveat = "" if carriers.all() else "no draw lies beyond the quantile"
        return Result(value, stderr, caveat=caveat, trusted=carriers >= _ENOUGH_CARRIERS)

    def tail_index_needed(self, summary: Cells) -> Floats | None:
        return np.array([2.0]) if self._sums(summary)[2].min() < _SUSPECT_CARRIERS else None
