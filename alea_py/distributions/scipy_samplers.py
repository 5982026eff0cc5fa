"""Our own laws for SciPy's. Its quantile functions can be fifty times slower than a sampler."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import scipy

from alea_py.arrays import Array, Flags, Numbers
from alea_py.distributions.beta import BetaLaw
from alea_py.distributions.binomial import BinomialLaw
from alea_py.distributions.cauchy import CauchyLaw
from alea_py.distributions.chi_squared import ChiSquaredLaw
from alea_py.distributions.exponential import ExponentialLaw
from alea_py.distributions.gamma import GammaLaw
from alea_py.distributions.geometric import GeometricLaw
from alea_py.distributions.gumbel import GumbelLaw
from alea_py.distributions.half_normal import HalfNormalLaw
from alea_py.distributions.log_normal import LogNormalLaw
from alea_py.distributions.negative_binomial import NegativeBinomialLaw
from alea_py.distributions.normal import NormalLaw
from alea_py.distributions.pareto import ParetoLaw
from alea_py.distributions.poisson import PoissonLaw
from alea_py.distributions.student_t import StudentTLaw
from alea_py.distributions.triangular import TriangularLaw
from alea_py.distributions.uniform import UniformLaw
from alea_py.distributions.weibull import WeibullLaw
from alea_py.laws.law import Draws, Law
from alea_py.laws.parametric import Parametric

# From SciPy's shape parameters.
_OURS: dict[str, Callable[..., Parametric]] = {
    "beta": lambda a, b: BetaLaw(a, b),
    "binom": lambda n, p: BinomialLaw(n, p),
    "cauchy": lambda: CauchyLaw(0, 1),
    "chi2": lambda df: ChiSquaredLaw(df),
    "erlang": lambda a: GammaLaw(a, 1, 1),
    "expon": lambda: ExponentialLaw(1, 1),
    "gamma": lambda a: GammaLaw(a, 1, 1),
    "geom": lambda p: GeometricLaw(p),
    "gumbel_r": lambda: GumbelLaw(0, 1),
    "halfnorm": lambda: HalfNormalLaw(1),
    "lognorm": lambda s: LogNormalLaw(0, s),
    "nbinom": lambda n, p: NegativeBinomialLaw(n, p),
    "norm": lambda: NormalLaw(0, 1),
    "pareto": lambda b: ParetoLaw(b, 1),
    "poisson": lambda mu: PoissonLaw(mu),
    "t": lambda df: StudentTLaw(df, 0, 1),
    "triang": lambda c: TriangularLaw(0, c, 1),
    "uniform": lambda: UniformLaw(0, 1),
    "weibull_min": lambda c: WeibullLaw(c, 1),
}


class Standard(NamedTuple):
    """loc + scale times a draw of a law, whose parameters may be outside our ranges."""

    unchecked: Parametric
    loc: Numbers
    scale: Numbers

    @np.errstate(all="ignore")
    def is_in_range(self) -> Flags:
        """One flag, or one for each draw."""
        law = self.unchecked
        pairs = zip(law.family.rules.values(), law.parameters, strict=True)
        checks: Sequence[Flags] = [(rule.low <= p) & (p <= rule.high) for rule, p in pairs]
        return np.asarray(np.all(np.broadcast_arrays(law.holds(), *checks), axis=0))

    @property
    def law(self) -> Law:
        return self.unchecked.family.law(*self.unchecked.parameters)

    def draw(self, draws: Draws) -> Array:
        values = cast(Array, self.law.draw(draws))
        if not self.unchecked.continuous and np.all(self.loc % 1 == 0):
            return np.asarray(values + np.asarray(self.loc, np.int64))
        return np.asarray(values * self.scale + self.loc)


def standard_form(dist: Any) -> Standard | None:
    """Of a frozen SciPy law, if we have its family."""
    family = getattr(dist, "dist", None)
    name = getattr(family, "name", "")
    if name not in _OURS or type(family) is not type(getattr(scipy.stats, name)):
        return None
    names = [*(dist.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    named = dict(zip(names, dist.args, strict=False)) | dist.kwds
    given = {key: value if np.ndim(value) else float(value) for key, value in named.items()}
    loc, scale = given.pop("loc", 0.0), given.pop("scale", 1.0)
    return Standard(_OURS[name](**given), loc, scale)
