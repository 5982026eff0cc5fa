"""A second search, on scales far below those of the prior.

Under a vague prior, a curve with a rate or a width is flat or a step almost everywhere. Particles
settle on the best such plateau, and nothing there leads them to the curve that fits.
"""

import copy
from contextlib import suppress

import numpy as np

from alea_py.arrays import Flags, Floats
from alea_py.graph.forms import length
from alea_py.graph.nodes import is_op
from alea_py.graph.walks import walk
from alea_py.laws.vector import as_grid
from alea_py.methods.adaptive.mixture import TMixture
from alea_py.methods.adaptive.problem import Problem
from alea_py.methods.adaptive.search import Search
from alea_py.methods.adaptive.target import Target
from alea_py.passes.scores import Quantile
from alea_py.runtime.weights import log_mean_exp
from alea_py.values import operations as ops

_MOST_DIMENSIONS = 12
_RUGGED, _MOST_TRIES = 3, 3  # components; searches, while the best so far has several
_UNINFORMED = 0.3  # the deviation of a score on a plateau, at least
_PROBES = np.array([-5.0, 0.0, 2.0])
_CLEARLY_HIGHER = 3.0  # in the median log weight


class _NearZero(Target):
    """The target under a prior that gives each of several decades about the same mass."""

    def __init__(self, target: Target, is_positive: Flags, is_centred: Flags) -> None:
        self.target, self.load = target, target.load
        self.is_positive, self.is_centred = is_positive, is_centred

    def scores(self, points: Floats) -> Floats:
        scores = points.copy()
        scores[self.is_positive] = points[self.is_positive] - 2.5
        scores[self.is_centred] = np.sinh(3 * points[self.is_centred].clip(-2.3, 2.3)) / 100
        return scores

    def __call__(self, points: Floats) -> Floats:
        return self.target(self.scores(points))


def _near_zero(problem: Problem, target: Target) -> _NearZero:
    """Of the sources whose fixed laws start at 0, and those that are centred on it."""
    sizes = np.ones((problem.dimensions, len(_PROBES)))
    points = np.tile(_PROBES, (problem.dimensions, 1))
    for node in walk(problem.log_weights):
        if is_op(node, ops.QUANTILE) and isinstance(node.detail, Quantile):
            score, *parameters = node.inputs
            is_fixed = node.detail.family.continuous and not any(own.varies for own in parameters)
            if is_fixed and score in problem.inputs and length(score.form) == length(node.form):
                (column,) = problem.columns([node], points)
                sizes[problem.axes(score)] = np.abs(np.asarray(as_grid(column)))
    low, middle, high = sizes.T
    return _NearZero(target, low < middle / 100, (middle < high / 100) & (middle < low))


def _settled(search: Search, near: _NearZero) -> Search | None:
    """A search under that prior, which then goes on under the true one."""
    d = search.mixture.dimensions
    scouts = Search(near, d, search.size, search.effort)
    scouts.temper()
    if not np.median(scouts.values[0]) > np.median(search.values[0]) + _CLEARLY_HIGHER:
        return None
    party = copy.copy(search)
    party.points, party.values = near.scores(scouts.points), scouts.values
    party.mixture, party.step = TMixture.standard(d), 1.0
    for _ in range(2):
        party.renew(np.ones(party.size))
    party.log_mass = log_mean_exp(party.fresh_log_weights())
    return party


def higher_peak(problem: Problem, search: Search) -> Search | None:
    """Particles that fit the data clearly better than this finished search's do."""
    is_loose = (search.points.std(1) > _UNINFORMED) | (len(search.mixture.shares) >= _RUGGED)
    if problem.dimensions > _MOST_DIMENSIONS or problem.is_hierarchy or not is_loose.any():
        return None
    near = _near_zero(problem, search.target)
    if not (is_loose & (near.is_positive | near.is_centred)).any():
        return None
    best = search
    for _ in range(_MOST_TRIES):
        with suppress(ArithmeticError, ValueError):  # it may get lost, or the model be undefined
            best = _settled(best, near) or best
        if len(best.mixture.shares) == 1:
            break
    return None if best is search else best
