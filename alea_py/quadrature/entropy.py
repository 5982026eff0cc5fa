"""Differential entropy, as an integral of an integrated density."""

from collections.abc import Sequence

import numpy as np
import scipy
from attrs import frozen

from alea_py.arrays import Floats
from alea_py.errors import NotExactError
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, Op, draw_of
from alea_py.graph.walks import substitute
from alea_py.integrals.expectation import Expectation
from alea_py.integrals.floats import spread_of_values
from alea_py.laws.continuous import AffineLaw, ContinuousLaw
from alea_py.quadrature.integrator import Integrator
from alea_py.values.operations import QUANTILE

_DENSITY_ERROR = 1e-9


class _Logistic(ContinuousLaw):
    """It spreads the points of the integral over the whole line."""

    def log_density(self, x: Floats) -> Floats:
        return scipy.special.log_expit(x) + scipy.special.log_expit(-x)

    def cdf(self, x: Floats) -> Floats:
        return scipy.special.expit(x)

    def sf(self, x: Floats) -> Floats:
        return scipy.special.expit(-x)

    def quantile(self, q: Floats) -> Floats:
        return scipy.special.logit(q)

    def upper_quantile(self, s: Floats) -> Floats:
        return -scipy.special.logit(s)


@frozen(eq=False)
class _Term:
    """p or -p ln p, over the density of the points."""

    integrator: Integrator
    node: Node
    spread: ContinuousLaw
    breaks: list[Node]
    is_mass: bool

    def __call__(self, *arguments: object) -> Floats:
        x = np.asarray(arguments[0])
        p = self.integrator.function(self.node, "pdf", x, strict=False).values
        return np.asarray((p if self.is_mass else scipy.special.entr(p)) / self.spread.density(x))

    def switches(self, inputs: Sequence[Node]) -> list[Node]:
        return substitute(self.breaks, {self.integrator.point: inputs[0]})


def differential_entropy(integrator: Integrator, node: Node) -> tuple[float, float]:
    density = Expectation(integrator.models(node, "pdf"), open_inputs=True)
    if density.dimensions > 1:
        raise NotExactError("the entropy of three continuous sources takes too many points")
    _, low, middle, high, _ = spread_of_values(node, 5).tolist()
    spread = AffineLaw(_Logistic(), high - low or 1.0, middle)
    x = draw_of(spread)
    details = [_Term(integrator, node, spread, density.switches, own) for own in (True, False)]
    terms = [Op((x,), QUANTILE, detail=detail) for detail in details]
    found = Expectation([Model(terms)])({}, 1, 4000)
    mass, entropy = found.values[:, 0].tolist()
    if abs(mass - 1) > _DENSITY_ERROR:
        raise NotExactError("its density does not hold all of its mass")
    return entropy, float(found.errors[1, 0] + _DENSITY_ERROR * (1 + found.sizes[1, 0]))
