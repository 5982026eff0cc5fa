"""Student's t law, as a normal draw over the root of a gamma draw."""

import math

import numpy as np
import scipy

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.maths import HALF_LOG_TAU
from alea_py.distributions.chi_squared import ChiSquaredLaw
from alea_py.distributions.gamma import gamma_draw
from alea_py.distributions.normal import NormalLaw
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.law import Draws
from alea_py.laws.numbers import Convert, Number
from alea_py.laws.parametric import Parametric
from alea_py.laws.rescaled import Rescaled
from alea_py.laws.rules import REAL, TAIL_INDEX, TAIL_SCALE
from alea_py.laws.special import digamma_error, stirling_error
from alea_py.variable.family import Family, Parameter, family, parameter


class StandardT(ContinuousLaw):
    name = "StudentT"

    def __init__(self, df: float) -> None:
        self.df = df

    def converted(self, number: Convert) -> "StandardT":
        return StandardT(number(self.df))  # type: ignore[arg-type]

    def draw(self, draws: Draws) -> Array:
        z = draws(NormalLaw(0.0, 1.0).recipe())
        values: Array = np.divide(z, np.sqrt(gamma_draw(draws, self.df / 2, 2 / self.df)))
        return values

    def raw_moment(self, k: int) -> Number:
        if k >= self.df:
            return math.nan if k % 2 else math.inf
        if k % 2:
            return 0
        return math.prod(self.df * (j - 1) / (self.df - j) for j in range(2, k + 1, 2))

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        df = np.asarray(self.df)
        variance = np.where(df > 2, df / (df - 2), np.inf)
        return np.where(df > 1, 0.0, np.nan), np.where(df > 1, variance, np.nan)

    def _log_peak(self) -> Floats:
        h = self.df / 2
        return np.asarray(
            h * np.log1p(0.5 / h) - 0.5 + stirling_error(h + 0.5) - stirling_error(h) - HALF_LOG_TAU
        )

    def log_density(self, x: Floats) -> Floats:
        z = np.abs(x) / np.sqrt(self.df)
        half_log = np.log1p(z * z) / 2
        if np.max(z, initial=0) >= 1e100:
            half_log = np.where(z < 1e100, half_log, np.log(z))
        return np.asarray(self._log_peak() - (self.df + 1) * half_log)

    def cdf(self, x: Floats) -> Floats:
        # SciPy squares x, which overflows long before a heavy tail ends.
        far = np.exp(self.log_density(x) + np.log(np.abs(x) / self.df))
        return np.where((x < -1e150) & (x > -np.inf), far, scipy.special.stdtr(self.df, x))

    def sf(self, x: Floats) -> Floats:
        return self.cdf(-x)

    def quantile(self, q: Floats) -> Floats:
        tail, root = np.minimum(q, 1 - q), np.sqrt(self.df)
        far = root * np.exp((self._log_peak() - np.log(tail * root)) / self.df)
        # Far out the tail is a pure power, and SciPy's inverse gives up.
        return np.where(far > 1e9 * root, np.sign(q - 0.5) * far, scipy.special.stdtrit(self.df, q))

    def upper_quantile(self, s: Floats) -> Floats:
        return -self.quantile(s)

    def entropy(self) -> float:
        h = self.df / 2
        gap = math.log1p(0.5 / h) + digamma_error(h) - digamma_error(h + 0.5)
        return (h + 0.5) * gap - float(self._log_peak())


class StudentTLaw(Parametric, Rescaled):
    from_standard = "{loc} + {scale} * z"
    mixed_from = NormalLaw, ChiSquaredLaw

    @property
    def standard(self) -> StandardT:
        return StandardT(self.df)


@family(StudentTLaw)
class StudentT(Family[float]):
    """loc + scale·T, where T has density proportional to (1 + t**2 / df)**(-(df + 1) / 2).

    Moments from order df do not exist.

    >>> StudentT(1).mean(), StudentT(2).variance(), StudentT(3).variance()
    (nan, inf, 3.0)
    """

    df: Parameter = parameter(TAIL_INDEX)
    loc: Parameter = parameter(REAL, default=0)
    scale: Parameter = parameter(TAIL_SCALE, default=1)
