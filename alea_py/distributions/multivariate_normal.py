"""The multivariate normal law, as a matrix times independent normal draws."""

import math
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from alea_py.arrays import Floats
from alea_py.core.maths import HALF_LOG_TAU
from alea_py.core.random import Seed
from alea_py.display.formula import listing, literal
from alea_py.distributions.normal import NormalLaw
from alea_py.errors import ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import labels_of
from alea_py.graph.labels import in_order, labels, places
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, draw_of
from alea_py.graph.scopes import Repeat
from alea_py.laws.rules import REAL
from alea_py.laws.vector import Labels
from alea_py.methods.choice import Keywords
from alea_py.results.estimate import Estimate, Estimates, Quality
from alea_py.values.columns import Value
from alea_py.values.operations import ADD, TRANSFORM
from alea_py.variable.family import Family, family
from alea_py.variable.handle import (
    Handle,
    check_unmasked,
    combine,
    holds_variable,
    listed,
    operand,
    stacked,
)
from alea_py.variable.random_var import RandomVar
from alea_py.variable.sharing import Given, cloned

_NAME = "MultivariateNormal"


def as_matrix(given: Value, names: Labels, owner: str, name: str) -> Floats:
    """A frame's rows and columns are put in the order of the names."""
    check_unmasked(given, owner)
    if names and hasattr(given, "columns"):
        rows = places(list(given.index), names, owner)
        given = given.iloc[rows, places(list(given), names, owner)]
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise UsageError(f"{owner}: {name} must be a square matrix of plain numbers") from None


@np.errstate(under="ignore")
def covariance_root(matrix: Floats, size: int) -> Floats:
    """A matrix whose product with its transpose is this one, which may be singular."""
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise ParameterError(
            f"MultivariateNormal: cov must be a finite {size} by {size} matrix, "
            f"got shape {matrix.shape}"
        )
    # Work on correlations, so that components may be in very different units.
    scales = np.sqrt(np.abs(matrix.diagonal()))
    units = np.where(scales > 0, scales, 1)
    matrix = matrix / units / units[:, None]
    if not np.allclose(matrix, matrix.T, 0, 1e-7):
        raise ParameterError("MultivariateNormal: cov must be symmetric")
    root = np.zeros((size, size))
    for j in range(size):  # Cholesky's method, in which a column with nothing left stays zero
        column = matrix[j:, j] - (root[j:, :j] * root[j, :j]).sum(1)
        if column[0] > 1e-14:
            root[j:, j] = column / math.sqrt(column[0])
    if not np.allclose(root @ root.T, matrix, 0, 1e-6):
        raise ParameterError("MultivariateNormal: cov must be positive semi-definite")
    return np.asarray(root * scales[:, None])


def correlated_scores(root: Floats) -> Node:
    normals = Repeat((Const(len(root)),), Model([draw_of(NormalLaw(0.0, 1.0))]))
    return Op((normals,), TRANSFORM, normals.form, root)


@family()
class MultivariateNormal(Family[tuple[float, ...]]):
    """A normal vector with mean `mu` and covariance matrix `cov`. Entries of `mu` may be variables.

    >>> x, y = MultivariateNormal([0, 0], [[4, 3], [3, 6]])
    >>> (x + y).stddev()
    4.0
    """

    mu: Any
    cov: ArrayLike

    def _labelled(self) -> tuple[Labels, list[Value]]:
        """The labels, and the means in their order."""
        mu: Value = self.mu
        is_variable = isinstance(mu, RandomVar)
        names = (labels_of(mu._node.form) if is_variable else labels(mu)) or labels(self.cov)
        if names and labels(mu):
            return names, in_order(mu, names, _NAME)
        return names, list(mu) if is_variable else listed(mu, _NAME, "mu")

    def _build(self) -> Operand:
        names, given = self._labelled()
        means = [m if isinstance(m, Handle) else REAL.number(m, _NAME, "mu") for m in given]
        if not means:
            raise ParameterError("MultivariateNormal: mu must not be empty")
        root = covariance_root(as_matrix(self.cov, names, _NAME, "cov"), len(means))
        vars(self).update(_root=root, _means=means)
        centred = correlated_scores(root)
        return combine(lambda mean: build.elementwise(ADD, centred, mean), [stacked(means, names)])

    def clone(self, *, given: Given = None) -> Self:
        """An independent copy, which has a density too."""
        copy = object.__new__(type(self))
        node, evidence = cloned(operand(self), given)
        vars(copy).update(self._state(), _node=node, _evidence=evidence, mu=self.mu)
        return copy

    def _fixed_mean(self) -> Floats:
        if holds_variable(vars(self)["_means"]):
            raise UsageError("no density or entropy is known where mu is random")
        return np.array(vars(self)["_means"])

    @np.errstate(under="ignore")
    def pdf(self, x: object, rng: Seed = None, **options: Unpack[Keywords]) -> Any:
        """The density at a point, or at each row of an array of points."""
        root, mean = vars(self)["_root"], self._fixed_mean()
        if not root.diagonal().all():
            raise UsageError("no density is known where cov is singular")
        check_unmasked(x, "pdf")
        if (names := labels_of(self._node.form)) and labels(x):
            x = np.transpose(in_order(x, names, "pdf"))
        points = np.asarray(x, float)
        if points.shape[-1:] != (len(root),):
            raise ParameterError(
                f"pdf: a point has {len(root)} coordinates, got shape {points.shape}"
            )
        z = np.linalg.solve(root, (points - mean).reshape(-1, len(root)).T)
        density = np.exp(0.5 * (len(root) - (z * z).sum(0)) - self.entropy())
        if points.ndim == 1:
            return Estimate(density.item(), 0.0, Quality())
        return Estimates(density.reshape(points.shape[:-1]), 0.0, Quality())

    def entropy(self, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
        """The differential entropy in nats."""
        self._fixed_mean()
        with np.errstate(divide="ignore"):
            terms = 0.5 + HALF_LOG_TAU + np.log(vars(self)["_root"].diagonal())
        return Estimate(terms.sum(), 0.0, Quality())

    def __repr__(self) -> str:
        means = vars(self)["_means"]
        return f"MultivariateNormal([{listing(map(literal, means), len(means))}], …)"
