"""What the data say of a hierarchy's Gaussian sources, as a quadratic log likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Flags, Floats

_PROBED = 128  # draws at which the log likelihood is compared with a quadratic
_USUAL_MISFIT, _MOST_MISFIT = 1.5, 8.0  # of its slope, in deviations
_LEAST_COUPLING = 0.02


class Measurement(NamedTuple):
    """A row for each Gaussian element, and a column for each element of a leaf."""

    precision: Floats
    pull: Floats  # the precision times the measured values
    noise: float = 1.0  # the data's deviation, at which those hold


class Posterior(NamedTuple):
    """Some draws of it. The first `leaves` rows of the points are values, and the rest scores."""

    points: Floats
    leaves: int
    means: Floats  # of the Gaussian elements, which come first
    spreads: Floats
    log_weight: Callable[[Floats], Floats]


def slopes_of(log_weight: Callable[[Floats], Floats], points: Floats, steps: Floats) -> Floats:
    """Along each of the first few axes."""
    slopes = np.empty((len(steps), points.shape[1]))
    for axis, step in enumerate(steps):
        moved = np.tile(points, 2)
        moved[axis] += np.repeat([step, -step], points.shape[1])
        ahead, behind = log_weight(moved).reshape(2, -1)
        slopes[axis] = (ahead - behind) / (2 * step)
    return slopes


def _curvature(posterior: Posterior, probed: Floats) -> tuple[Floats, Floats]:
    """Minus the log weight's Hessian at the mean of the points, and its slopes at each of them."""
    d, leaves = len(posterior.means), posterior.leaves
    steps = probed[:leaves].std(1) / 10
    moves = np.eye(len(probed), leaves + 1) * np.append(steps, 0)
    around = probed.mean(1, keepdims=True) + moves
    slopes = slopes_of(posterior.log_weight, np.hstack([around, probed]), steps[:d])
    hessian = (slopes[:, [leaves]] - slopes[:, :leaves]) / steps
    hessian[:, :d] = (hessian[:, :d] + hessian[:, :d].T) / 2
    return np.nan_to_num(hessian, posinf=0, neginf=0), slopes[:, leaves + 1 :]


def _together(posterior: Posterior, is_effect: Flags, of_prior: Floats) -> Measurement:
    """Of the elements in which the log weight is near enough quadratic. Other rows are 0."""
    d = len(is_effect)
    probed = posterior.points[:, :: max(1, posterior.points.shape[1] // _PROBED)]
    values = probed[: posterior.leaves]
    precision, slopes = _curvature(posterior, probed)
    scales = np.sqrt(precision.diagonal() + of_prior)
    pulls = slopes + precision @ values
    misfits = np.abs(pulls - pulls.mean(1, keepdims=True)) / scales[:, None]
    couplings = np.nan_to_num(precision[:, :d] / np.outer(scales, scales))
    is_kept = (misfits.std(1) < _USUAL_MISFIT) & (misfits.max(1) < _MOST_MISFIT)
    is_kept &= is_effect | (np.abs(couplings[is_effect]).max(0) > _LEAST_COUPLING)
    is_kept &= precision.diagonal() > 0
    is_used = np.outer(is_kept, is_kept) & (np.abs(couplings) > 1e-7)
    is_kept &= np.linalg.eigvalsh(couplings * is_used).min() > -0.05
    precision[:, :d] *= is_used
    precision[~is_kept] = 0.0
    return Measurement(precision, np.where(is_kept, (slopes + precision @ values).mean(1), 0.0))


@np.errstate(all="ignore")
def measured(posterior: Posterior, is_effect: Flags) -> Measurement:
    """An effect that fits no quadratic is measured alone, by its spread, which allows for modes."""
    of_prior = np.median(posterior.spreads**-2, axis=1)
    precision, pull, _ = _together(posterior, is_effect, of_prior)
    x = posterior.points[: len(pull)]
    alone = np.nan_to_num(1 / x.var(1) - of_prior, posinf=0)
    pull_alone = x.mean(1) * alone + (x - posterior.means).mean(1) * of_prior
    rows = np.flatnonzero(is_effect & (precision.diagonal() == 0) & (alone > 0))
    precision[rows, rows], pull[rows] = alone[rows], pull_alone[rows]
    return Measurement(precision, pull)
