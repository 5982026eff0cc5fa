"""How the families are related: special cases, functions of a law, and conjugate pairs."""

import numpy as np
import scipy

from alea_py.arrays import Array
from alea_py.distributions.bernoulli import BernoulliLaw
from alea_py.distributions.beta import BetaLaw
from alea_py.distributions.binomial import BinomialLaw
from alea_py.distributions.categorical import VaryingWeights
from alea_py.distributions.chi_squared import ChiSquaredLaw
from alea_py.distributions.dirichlet import DirichletLaw
from alea_py.distributions.exponential import ExponentialLaw
from alea_py.distributions.gamma import GammaLaw
from alea_py.distributions.geometric import GeometricLaw
from alea_py.distributions.log_normal import LogNormalLaw
from alea_py.distributions.multinomial import MultinomialFamily
from alea_py.distributions.negative_binomial import NegativeBinomialLaw
from alea_py.distributions.normal import NormalLaw
from alea_py.distributions.poisson import PoissonLaw
from alea_py.distributions.uniform import UniformLaw
from alea_py.errors import EvidenceError
from alea_py.laws.law import Law
from alea_py.laws.relations import COMPOUNDS, CONJUGATES, IMAGES, WIDER, Sighting
from alea_py.values.columns import ConstantVector
from alea_py.values.grouping import group

WIDER[UniformLaw] = lambda law: BetaLaw(1.0, 1.0) if law.parameters == (0, 1) else None
WIDER[ExponentialLaw] = lambda law: GammaLaw(1.0, law.rate, law.scale)
WIDER[ChiSquaredLaw] = lambda law: law.standard

IMAGES["exp", NormalLaw] = lambda law: LogNormalLaw(law.mu, law.sigma)
IMAGES["log", LogNormalLaw] = lambda law: NormalLaw(law.mu, law.sigma)
IMAGES["square", NormalLaw] = lambda law: None if law.mu else GammaLaw(0.5, 1.0, 2 * law.sigma**2)


def _total(values: Array | float, seen: Sighting) -> float:
    return float(np.sum(values)) * (seen.data.size / np.size(values))


def _check_possible(amounts: Array) -> None:
    if amounts.min() < 0:
        raise EvidenceError("observe: the data are impossible, as a value lies outside the support")


def _beta(prior: BetaLaw, seen: Sighting, successes: Array | float, failures: Array) -> Law | None:
    if seen.parameter != "p" or np.any(seen.factor != 1):
        return None
    _check_possible(failures)
    return BetaLaw(prior.a + _total(successes, seen), prior.b + float(failures.sum()))


def _gamma(
    prior: GammaLaw, seen: Sighting, events: Array | float, time: Array | float
) -> Law | None:
    if seen.parameter != "rate" or not np.all(np.greater(seen.factor, 0)):
        return None
    _check_possible(seen.data)
    exposure = _total(time * seen.factor, seen)
    return GammaLaw(prior.shape + _total(events, seen), prior.rate / prior.scale + exposure, 1.0)


def _dirichlet(prior: DirichletLaw, counts: Array) -> Law:
    return prior.family.law(ConstantVector(prior.alpha.ravel() + counts))


def _after_counts(prior: DirichletLaw, seen: Sighting) -> Law | None:
    is_possible = np.all(seen.data.sum(0) == seen.others["n"]) and np.all(seen.factor == 1)
    return _dirichlet(prior, seen.data.sum(1)) if is_possible else None


def _after_categories(prior: DirichletLaw, seen: Sighting) -> Law | None:
    values, data = np.asarray(seen.others["values"]).tolist(), seen.data.ravel()
    codes, first = group([data], len(data))
    counts = np.zeros(len(values))
    for value, count in zip(data[first].tolist(), np.bincount(codes), strict=True):
        if values.count(value) != 1:
            return None
        counts[values.index(value)] += count
    return _dirichlet(prior, counts)


CONJUGATES.update(
    {
        (BetaLaw, BernoulliLaw): lambda prior, seen: _beta(prior, seen, seen.data, 1 - seen.data),
        (BetaLaw, BinomialLaw): lambda prior, seen: _beta(
            prior, seen, seen.data, seen.others.get("n", 0) - seen.data
        ),
        (BetaLaw, GeometricLaw): lambda prior, seen: _beta(prior, seen, 1.0, seen.data - 1),
        (BetaLaw, NegativeBinomialLaw): lambda prior, seen: _beta(
            prior, seen, seen.others.get("successes", 0), seen.data
        ),
        (GammaLaw, PoissonLaw): lambda prior, seen: _gamma(prior, seen, seen.data, 1.0),
        (GammaLaw, ExponentialLaw): lambda prior, seen: _gamma(prior, seen, 1.0, seen.data),
        (DirichletLaw, MultinomialFamily): _after_counts,
        (DirichletLaw, VaryingWeights): _after_categories,
    }
)


def _log_multisets(kinds: Array, size: Array) -> Array:
    """log C(kinds + size - 1, size), in a form that keeps its digits for vast `kinds`."""
    logs: Array = -scipy.special.betaln(kinds, size + 1) - np.log(kinds + size)
    return logs


def _beta_binomial(k: Array, n: Array, a: Array, b: Array) -> tuple[Array, tuple[Array, ...]]:
    logs = _log_multisets(a, k) + _log_multisets(b, n - k) - _log_multisets(a + b, n)
    return logs, (a + k, b + (n - k))


COMPOUNDS[BetaLaw, BinomialLaw] = _beta_binomial
