"""Quantiles, by solving for the points at which integrated tails reach their levels."""

import numpy as np
import scipy

from alea_py.arrays import Floats
from alea_py.errors import NotExactError
from alea_py.graph.algebra import real_constant
from alea_py.graph.nodes import Node
from alea_py.integrals.floats import spread_of_values
from alea_py.integrals.ranges import range_of
from alea_py.integrals.shapes import smoothly_under
from alea_py.quadrature.integrator import Bounded, Integrator

_MOST_STEPS = 90
_CLOSE = 1e-12  # on the scale of normal scores


class _Search:
    def __init__(self, integrator: Integrator, node: Node, levels: Floats) -> None:
        self.integrator = integrator
        self.node = node
        self.is_upper = levels > 0.5
        self.tails = np.where(self.is_upper, 1 - levels, levels)

    def excess(self, x: Floats, rows: np.ndarray) -> Bounded:
        """By how many normal scores the cdf passes each row's level. It rises with x."""
        chances, errors = np.empty(len(x)), np.empty(len(x))
        is_upper = self.is_upper[rows]
        for name, own in (("cdf", ~is_upper), ("sf", is_upper)):
            if own.any():
                points, places = np.unique(x[own], return_inverse=True)
                found = self.integrator.function(self.node, name, points, strict=False)
                chances[own], errors[own] = found.values[places], found.errors[places]
        scores, wanted = scipy.special.ndtri(chances), scipy.special.ndtri(self.tails[rows])
        gaps = np.where(is_upper, wanted - scores, scores - wanted).clip(-80, 80)
        return Bounded(gaps, errors * np.sqrt(2 * np.pi) * np.exp(wanted * wanted / 2))

    def doubt(self, x: Floats, reach: Floats) -> Floats:
        """The error of the cdf, over its change within reach of each point."""
        rows = np.tile(np.arange(len(x)), 2)
        gaps, errors = self.excess(np.concatenate([x - reach, x + reach]), rows)
        return np.asarray(((errors + 2 * _CLOSE) / np.abs(gaps)).reshape(2, -1).max(0))

    def brackets(self, trials: Floats) -> tuple[Floats, Floats]:
        """For each level, its two nearest trials, and the excess at each."""
        count, width = len(self.tails), np.ptp(trials) or 1.0
        for reach in (8.0, 1e4, 1e16, 1e64, 1e256, None):
            rows = np.arange(count).repeat(len(trials))
            gaps = self.excess(np.tile(trials, count), rows).values.reshape(count, len(trials))
            if (gaps[:, 0] < 0).all() and (gaps[:, -1] >= 0).all():
                places = (gaps >= 0).argmax(1) + np.array([[-1], [0]])
                return trials[places], gaps[np.arange(count), places]
            if reach:
                trials = np.r_[trials[0] - reach * width, trials, trials[-1] + reach * width]
        raise NotExactError("the quantile lies too far out")


def _trials(node: Node) -> Floats:
    """Points across the law, and on each side of the ends of its range and of its plain atoms."""
    atoms = [c for c in map(real_constant, smoothly_under([node])) if c is not None]
    ends = np.array([*range_of(node), *(atoms if len(atoms) < 5 else [])], float)
    points = np.concatenate([spread_of_values(node, 7), ends, np.nextafter(ends, -np.inf)])
    return np.unique(points[np.abs(points) < 1e300])


@np.errstate(all="ignore")
def quantiles(integrator: Integrator, node: Node, levels: Floats) -> Bounded:
    if np.isin(levels, (0, 1)).any():
        raise NotExactError("the least and greatest values are not integrated; see X.support()")
    search = _Search(integrator, node, levels)
    ends, gaps = search.brackets(_trials(node))
    x, widths = ends[1].copy(), ends[1] - ends[0]
    rows, last_side = np.arange(len(levels)), np.full(len(levels), -1)
    for step in range(_MOST_STEPS):
        rows = rows[np.nextafter(ends[0, rows], np.inf) < ends[1, rows]]
        if not len(rows):
            break
        # False position, with the Illinois rule. It halves where that says nothing.
        (low, high), (below, above) = ends[:, rows], gaps[:, rows]
        is_blind = (np.maximum(-below, above) >= 40) | (step >= 12)
        share = np.where(is_blind, 0.5, below / (below - above))
        guess = low + share * (high - low)
        x[rows] = np.clip(guess, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
        found = search.excess(x[rows], rows).values
        side = (found >= 0).astype(int)
        gaps[1 - side, rows] *= np.where(side == last_side[rows], 0.5, 1)
        ends[side, rows], gaps[side, rows], last_side[rows] = x[rows], found, side
        rows = rows[np.abs(found) > _CLOSE]
    else:
        raise NotExactError("the quantile does not settle")
    is_jump = np.nextafter(ends[0], np.inf) >= ends[1]
    x = np.where(is_jump, ends[1], x)
    # The error of a tail moves the point by more where the cdf is flatter, on either side.
    scale = np.minimum(widths, np.where(x == 0, np.inf, np.abs(x)))
    reach = np.maximum(1e-5 * scale, 4 * np.spacing(np.abs(x)))
    shares = search.doubt(x, reach)
    bounds = 2 * reach * shares
    if not np.all(shares < 0.5):  # so near 0, the cdf cannot change by much
        wider = 1e-11 * np.ptp(spread_of_values(node, 5)[1:-1]) + reach
        if not np.all(np.fmin(search.doubt(x, wider), shares) < 0.5):
            raise NotExactError("the cdf is too flat there to place the quantile")
        bounds = np.where(shares < 0.5, bounds, wider)
    return Bounded(x, bounds + np.spacing(np.abs(x)))
