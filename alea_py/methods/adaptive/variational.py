"""The Gaussian law that is nearest to a target, by Newton's steps on the mean of its slopes.

In many dimensions, particles are too few to show a covariance, and lag behind their target. Slopes
show it exactly where the target is Gaussian (Opper and Archambeau, 2009).
"""

import math

import numpy as np

from alea_py.arrays import Floats
from alea_py.methods.adaptive.measuring import slopes_of
from alea_py.methods.adaptive.mixture import TMixture, normal_scores
from alea_py.methods.adaptive.search import Search

_MOST_STEPS = 16
_STRIDE = 0.5  # of a difference, in deviations: wide enough to pass over small jumps
_MOST_CHANGE = 5.0  # the factor on a variance in one step
_PARTS = (1.0, 0.5, 0.25, 0.1)  # of a step
_SETTLED = 0.05  # the divergence that one step makes


def _stepped(search: Search, mean: Floats, root: Floats) -> tuple[Floats, Floats] | None:
    """A better mean and root, in the units of these. It is None beside a hard boundary."""

    def log_height(whitened: Floats) -> Floats:
        points = mean[:, None] + root @ whitened
        return search.log_heights(points, search.effort.values(search.target, points))

    d = len(mean)
    half = normal_scores(search.effort.lanes(2 * d), d)
    whitened = np.hstack([half, -half])
    slopes = slopes_of(log_height, whitened, np.full(d, _STRIDE))
    if not np.isfinite(slopes).all():
        return None
    hessian = np.linalg.solve(whitened @ whitened.T, whitened @ slopes.T)
    precisions, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
    variances = 1 / precisions.clip(1 / _MOST_CHANGE, _MOST_CHANGE**2)
    shift, stretch = (axes * variances) @ axes.T @ slopes.mean(1), axes * np.sqrt(variances)
    # From afar a whole step may overshoot.
    heights = [log_height(part * shift[:, None] + stretch @ whitened).mean() for part in _PARTS]
    return _PARTS[int(np.argmax(heights))] * shift, stretch


def nearest_gaussian(search: Search) -> TMixture | None:
    """From the search's only component."""
    (mean,), (root,) = search.mixture.means, search.mixture.roots
    changes = [math.inf, math.inf]
    for _ in range(_MOST_STEPS):
        if not (step := _stepped(search, mean, root)):
            return None
        shift, stretch = step
        mean, root = mean + root @ shift, root @ stretch
        variances = np.square(stretch).sum(0)
        divergence = (shift @ shift + (variances - 1 - np.log(variances)).sum()) / 2
        is_noise = changes[-2] / 2 < divergence < len(mean) / 4
        if divergence < _SETTLED or is_noise:
            break
        changes.append(divergence)
    return TMixture(np.ones(1), mean[None], np.linalg.cholesky(root @ root.T)[None])
