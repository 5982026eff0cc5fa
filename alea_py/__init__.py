"""Random variables as ordinary values: exact answers where possible, else honest error bars."""

from alea_py.backends.settings import using
from alea_py.combinators.combining import joint, lift, where
from alea_py.combinators.deal import deal
from alea_py.combinators.loop import loop, stationary
from alea_py.combinators.queries import correlation, covariance, log_evidence, prob
from alea_py.combinators.repeat import repeat
from alea_py.combinators.sensitivity import sensitivity
from alea_py.core.random import Random
from alea_py.distributions import relations as _relations  # noqa: F401  (it fills tables)
from alea_py.distributions.bernoulli import Bernoulli
from alea_py.distributions.beta import Beta
from alea_py.distributions.binomial import Binomial
from alea_py.distributions.categorical import Categorical
from alea_py.distributions.cauchy import Cauchy
from alea_py.distributions.chi_squared import ChiSquared
from alea_py.distributions.choice import Choice
from alea_py.distributions.closure import Closure
from alea_py.distributions.constant import Constant
from alea_py.distributions.copula import correlate
from alea_py.distributions.dirichlet import Dirichlet
from alea_py.distributions.exponential import Exponential
from alea_py.distributions.gamma import Gamma
from alea_py.distributions.geometric import Geometric
from alea_py.distributions.gumbel import Gumbel
from alea_py.distributions.half_normal import HalfNormal
from alea_py.distributions.hypergeometric import Hypergeometric
from alea_py.distributions.log_normal import LogNormal
from alea_py.distributions.multinomial import Multinomial
from alea_py.distributions.multivariate_normal import MultivariateNormal
from alea_py.distributions.negative_binomial import NegativeBinomial
from alea_py.distributions.normal import Normal
from alea_py.distributions.pareto import Pareto
from alea_py.distributions.pert import PERT
from alea_py.distributions.poisson import Poisson
from alea_py.distributions.scipy_law import from_scipy
from alea_py.distributions.student_t import StudentT
from alea_py.distributions.triangular import Triangular
from alea_py.distributions.uniform import Uniform
from alea_py.distributions.weibull import Weibull
from alea_py.errors import AleaError, AleaWarning
from alea_py.results.estimate import Estimate
from alea_py.variable.random_var import RandomVar, take

__version__ = "0.1.0"
__all__ = [
    "PERT",
    "AleaError",
    "AleaWarning",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "ChiSquared",
    "Choice",
    "Closure",
    "Constant",
    "Dirichlet",
    "Estimate",
    "Exponential",
    "Gamma",
    "Geometric",
    "Gumbel",
    "HalfNormal",
    "Hypergeometric",
    "LogNormal",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "Poisson",
    "Random",
    "RandomVar",
    "StudentT",
    "Triangular",
    "Uniform",
    "Weibull",
    "correlate",
    "correlation",
    "covariance",
    "deal",
    "from_scipy",
    "joint",
    "lift",
    "log_evidence",
    "loop",
    "prob",
    "repeat",
    "sensitivity",
    "stationary",
    "take",
    "using",
    "where",
]
