"""The means and variances of many truncated laws at once. Each parameter has an entry a law."""

import numpy as np
import scipy

from alea_py.arrays import Floats, Numbers
from alea_py.errors import NotExactError
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.counting import CountLaw
from alea_py.laws.law import Law

_STEP, _REACH = 0.14, 64  # of the trapezoid rule on normal scores, and its points on each side
_MOST_TERMS = 2048  # of one count


def _of_points(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """There is a row of points for each law."""
    shares = weights / weights.sum(-1, keepdims=True)
    mean = (x * shares).sum(1)
    return mean, (np.square(x - mean[:, None]) * shares).sum(1)


def _bounds(base: Law, low: Numbers, high: Numbers) -> tuple[Floats, Floats]:
    """One of each for each law."""
    low, high = np.atleast_1d(low) * 1.0, np.atleast_1d(high) * 1.0
    log_mass = base.log_chance(low, high)
    if not np.all(log_mass > -np.inf):
        base.unknown("moments where it has no mass")
    return np.broadcast_to(low, log_mass.shape), np.broadcast_to(high, log_mass.shape)


def of_density(base: ContinuousLaw, low: Numbers, high: Numbers) -> tuple[Floats, Floats]:
    low, high = _bounds(base, low, high)
    scores = _STEP * np.arange(-_REACH, _REACH + 1)
    rows = np.arange(len(low)).repeat(len(scores))
    below, above = (np.tile(scipy.special.ndtr(side), len(low)) for side in (scores, -scores))
    x = base.at(rows).point_between(low[rows], high[rows], below, above).reshape(len(low), -1)
    weights = np.exp(-scores * scores / 2)
    mean, variance = _of_points(x, weights)
    # Every other point, short of the last, shows both a coarse step and a heavy tail.
    _, rough = _of_points(x[:, 2:-2:2], weights[2:-2:2])
    if not np.all(np.abs(rough - variance) <= 1e-10 * variance):
        base.unknown("integral for a whole batch")
    return mean, variance


def of_counts(base: CountLaw, low: Numbers, high: Numbers) -> tuple[Floats, Floats]:
    low, high = _bounds(base, low, high)
    mean, variance = base.mean_and_variance()
    first, last = np.maximum(np.ceil(low), base.support()[0]), np.floor(high)
    middle = np.clip(np.rint(mean), first, last)
    reach = np.ceil(10 * np.sqrt(variance) + 20)
    while np.max(reach) <= _MOST_TERMS / 2:
        k = middle[:, None] + np.arange(-np.max(reach), np.max(reach) + 1)
        logs = base.at(np.arange(len(k)).repeat(k.shape[1])).log_density(k.ravel()).reshape(k.shape)
        logs[(k < first[:, None]) | (k > last[:, None])] = -np.inf
        weights = np.exp(logs - logs.max(1, keepdims=True))
        if weights[:, [0, -1]].max() < 1e-20:
            return _of_points(k, weights)
        reach *= 2
    raise NotExactError("a count has too many values to sum for a whole batch")
