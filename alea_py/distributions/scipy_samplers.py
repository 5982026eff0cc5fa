"""Our own samplers for SciPy's laws. Its quantile functions can be fifty times slower."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import scipy

from alea_py.distributions.beta import Beta
from alea_py.distributions.binomial import Binomial
from alea_py.distributions.cauchy import Cauchy
from alea_py.distributions.chi_squared import ChiSquared
from alea_py.distributions.exponential import Exponential
from alea_py.distributions.gamma import Gamma
from alea_py.distributions.gumbel import Gumbel
from alea_py.distributions.half_normal import HalfNormal
from alea_py.distributions.log_normal import LogNormal
from alea_py.distributions.normal import Normal
from alea_py.distributions.pareto import Pareto
from alea_py.distributions.poisson import Poisson
from alea_py.distributions.student_t import StudentT
from alea_py.distributions.triangular import Triangular
from alea_py.distributions.uniform import Uniform
from alea_py.distributions.weibull import Weibull
from alea_py.errors import ParameterError
from alea_py.graph.nodes import fixed_law
from alea_py.laws.law import Law
from alea_py.variable.handle import Handle

# From SciPy's shape parameters.
_OURS: dict[str, Callable[..., Handle]] = {
    "beta": lambda a, b: Beta(a, b),
    "binom": lambda n, p: Binomial(n, p),
    "cauchy": lambda: Cauchy(0, 1),
    "chi2": lambda df: ChiSquared(df),
    "erlang": lambda a: Gamma(a, scale=1),
    "expon": lambda: Exponential(scale=1),
    "gamma": lambda a: Gamma(a, scale=1),
    "gumbel_r": lambda: Gumbel(0, 1),
    "halfnorm": lambda: HalfNormal(1),
    "lognorm": lambda s: LogNormal(mu=0, sigma=s),
    "norm": lambda: Normal(0, 1),
    "pareto": lambda b: Pareto(b, scale=1),
    "poisson": lambda mu: Poisson(mu),
    "t": lambda df: StudentT(df),
    "triang": lambda c: Triangular(0, c, 1),
    "uniform": lambda: Uniform(0, 1),
    "weibull_min": lambda c: Weibull(c, scale=1),
}


class Standard(NamedTuple):
    """loc + scale times a draw of `law`."""

    law: Law
    loc: float
    scale: float


def standard_form(dist: Any) -> Standard | None:
    """Of a frozen SciPy law, if we have its family and our ranges hold its parameters."""
    family = getattr(dist, "dist", None)
    name = getattr(family, "name", "")
    if name not in _OURS or type(family) is not type(getattr(scipy.stats, name)):
        return None
    names = [*(dist.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(names, dist.args, strict=False)) | dist.kwds
    loc, scale = float(given.pop("loc", 0)), float(given.pop("scale", 1))
    with suppress(ParameterError):
        if law := fixed_law(_OURS[name](**given)._node):
            return Standard(law, loc if law.continuous or loc % 1 else int(loc), scale)
    return None
