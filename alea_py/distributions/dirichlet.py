"""The Dirichlet law, as gamma draws over their sum."""

import numpy as np
import scipy

from alea_py.arrays import Array, Floats
from alea_py.core.batches import BatchStream
from alea_py.distributions.beta import BetaLaw
from alea_py.distributions.gamma import GammaLaw, gamma_parts
from alea_py.errors import ParameterError
from alea_py.graph.evidence import Operand
from alea_py.laws.law import Draws, sum_down
from alea_py.laws.rules import POSITIVE, PROBABILITY
from alea_py.laws.vector import (
    SUM_TOLERANCE,
    SharesFamily,
    VectorLaw,
    as_vector,
    covariance_of_shares,
    sums_of_others,
)
from alea_py.values.columns import Argument, Vector
from alea_py.variable.family import Family, Parameter, family
from alea_py.variable.parameters import shares_source


class DirichletFamily(SharesFamily):
    continuous = True
    rules = {"alpha": POSITIVE}

    def element_data(self, values: Array) -> Array:
        return PROBABILITY.column(values, "observe", "each share")

    def law(self, *parameters: Argument) -> "DirichletLaw":
        return DirichletLaw(self, parameters)


class DirichletLaw(VectorLaw):
    def __init__(self, family: DirichletFamily, parameters: tuple[Argument, ...]) -> None:
        super().__init__(family, parameters)
        self.alpha = family.checked_shares(parameters[0])
        if len(self.alpha) < 2:
            raise ParameterError("Dirichlet: alpha must have two or more elements")

    def _normalised(self, gammas: Floats) -> Vector:
        return as_vector(np.divide(gammas, sum_down(gammas), out=gammas))

    def draw(self, draws: Draws) -> Vector:
        draws.lanes.check_room(len(self.alpha) * draws.lanes.size)
        stream = BatchStream(draws.lanes, draws.slot, len(self.alpha))
        gammas, exponents = gamma_parts(stream, self.alpha, 1.0)  # type: ignore[arg-type]
        if exponents is not None:  # tiny shapes underflow the draws, but not their ratios
            gammas *= np.exp(exponents - exponents.max(0))
        return self._normalised(gammas)

    def _of_gammas(self, gammas: Floats) -> Vector:
        if not gammas.any(0).all():
            self.unknown("quantile for so small an alpha")
        return self._normalised(gammas)

    def from_uniforms(self, u: Floats) -> Vector:
        return self._of_gammas(GammaLaw(self.alpha, 1.0, 1.0).quantile(u))

    def from_scores(self, z: Floats) -> Vector:
        return self._of_gammas(GammaLaw(self.alpha, 1.0, 1.0).from_scores(z))

    def marginals(self) -> BetaLaw:
        return BetaLaw(self.alpha, sums_of_others(self.alpha))

    def marginal(self, place: int) -> BetaLaw:
        return BetaLaw(*(grid[place].item() for grid in self.marginals().parameters))

    def covariance(self, a: Floats, b: Floats) -> float:
        total = float(self.alpha.sum())
        return covariance_of_shares(self.alpha.ravel() / total, a, b) / (total + 1)

    def _log_normaliser(self) -> Floats:
        gammaln = scipy.special.gammaln
        return np.asarray(sum_down(gammaln(self.alpha)) - gammaln(sum_down(self.alpha)))

    def log_joint(self, x: Array) -> Floats:
        logs = sum_down(scipy.special.xlogy(self.alpha - 1, x)) - self._log_normaliser()
        is_inside = (x.min(0) >= 0) & (np.abs(x.sum(0) - 1) <= SUM_TOLERANCE)
        return np.where(is_inside, logs, -np.inf)

    def entropy(self) -> float:
        alpha, digamma = self.alpha, scipy.special.digamma
        mean_logs = digamma(alpha) - digamma(alpha.sum())
        return float(self._log_normaliser().item() - ((alpha - 1) * mean_logs).sum())


@family()
class Dirichlet(Family[tuple[float, ...]]):
    """Shares that add up to 1, with density proportional to the product of x**(alpha - 1).

    >>> Dirichlet([1, 1, 2]).mean()
    [0.25, 0.25, 0.5 ]
    """

    alpha: Parameter

    def _build(self) -> Operand:
        return shares_source(DirichletFamily, {"alpha": self.alpha})
