"""The means and variances of many truncated laws at once. Each parameter has an entry a law."""

import math

import numpy as np

from alea_py.arrays import Floats, Ints, Numbers
from alea_py.laws.continuous import ContinuousLaw
from alea_py.laws.counting import CountLaw
from alea_py.laws.law import Law
from alea_py.values.columns import ranges

# A point's depth is minus the logarithm of the share of the mass that lies beyond it.
_DEPTHS = np.array([math.log(2), 3, 12, 45, 200])
_NODES = 20  # of Gauss's rule on a panel
_MOST_HALVINGS, _MOST_PANELS = 30, 64  # at once, for each law
_TOLERANCE = 1e-11
_MOST_TERMS = 2**20  # at once


def _bounds(base: Law, low: Numbers, high: Numbers) -> tuple[Floats, Floats]:
    """One of each for each law."""
    low, high = np.atleast_1d(low) * 1.0, np.atleast_1d(high) * 1.0
    log_mass = base.log_chance(low, high)
    if not np.all(log_mass > -np.inf):
        base.unknown("moments where it has no mass")
    return np.broadcast_to(low, log_mass.shape), np.broadcast_to(high, log_mass.shape)


class _Half:
    """The mass on one side of each law's median, and its moments about that."""

    def __init__(self, base: ContinuousLaw, low: Floats, high: Floats, upper: bool) -> None:
        self.base, self.low, self.high, self.upper = base, low, high, upper
        self.laws = np.arange(len(low))
        self.median = self._points(self.laws, np.full((len(low), 1), _DEPTHS[0])).ravel()
        self.tail_index = np.where(np.isinf(high if upper else low), base.tail_index(upper), np.inf)

    def _points(self, laws: Ints, depths: Floats) -> Floats:
        rows = laws.repeat(depths.shape[1])
        shares = np.exp(-depths.ravel()), -np.expm1(-depths.ravel())
        below, above = shares[::-1] if self.upper else shares
        points = self.base.at(rows).point_between(self.low[rows], self.high[rows], below, above)
        return points.reshape(depths.shape)

    def _integrands(self, laws: Ints, depths: Floats) -> Floats:
        """A grid for each of the two orders, which is 0 where that moment diverges."""
        distances = np.abs(self._points(laws, depths) - self.median[laws, None])
        orders = np.array([1, 2])[:, None, None]
        exists = self.tail_index[laws, None] > orders
        return np.where(exists, distances**orders * np.exp(-depths), 0.0)

    def _past_the_panels(self) -> tuple[Floats, Floats]:
        """A power tail's integrand falls exponentially there. The second guess checks the first."""
        depths = np.tile(_DEPTHS[-1] - np.array([80, 40, 0]), (len(self.laws), 1))
        heights = self._integrands(self.laws, depths)
        rates = -np.diff(np.log(heights)) / 40
        last = heights[..., -1:]
        rough, fine = np.where(last == 0, 0.0, last / rates).transpose(2, 0, 1)
        return fine, rough

    def moments(self) -> Floats:
        """Panels are halved until their last Legendre coefficients vanish, as at a kink."""
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
        last_terms = np.polynomial.legendre.legvander(nodes, _NODES - 1)[:, -2:] * weights[:, None]
        totals, rough = self._past_the_panels()
        doubt = np.abs(totals - rough)
        laws = self.laws.repeat(len(_DEPTHS) - 1)
        radii = np.tile(np.diff(_DEPTHS) / 2, len(self.laws))
        middles = np.tile(_DEPTHS[:-1], len(self.laws)) + radii
        for _ in range(_MOST_HALVINGS):
            heights = self._integrands(laws, middles[:, None] + radii[:, None] * nodes)
            areas = heights @ weights * radii
            errors = np.abs(heights @ last_terms).sum(-1) * radii
            sizes = totals + [np.bincount(laws, own, len(self.laws)) for own in areas]
            is_done = np.all(errors <= _TOLERANCE * sizes[:, laws], axis=0)
            totals += [np.bincount(laws, own * is_done, len(self.laws)) for own in areas]
            if is_done.all() and np.all(doubt <= 100 * _TOLERANCE * totals):
                return np.where(self.tail_index > [[1], [2]], totals, np.inf)
            if not 0 < np.count_nonzero(~is_done) < _MOST_PANELS * len(self.laws):
                break
            laws, radii = laws[~is_done].repeat(2), radii[~is_done].repeat(2) / 2
            middles = middles[~is_done].repeat(2) + radii * np.resize([-1, 1], len(radii))
        return self.base.unknown("integral for a whole batch")


@np.errstate(all="ignore")
def of_density(base: ContinuousLaw, low: Numbers, high: Numbers) -> tuple[Floats, Floats]:
    low, high = _bounds(base, low, high)
    lower, upper = (_Half(base, low, high, side) for side in (False, True))
    (below, squares_below), (above, squares_above) = lower.moments(), upper.moments()
    shift = above - below
    variance = squares_below + squares_above - shift * shift
    return lower.median + shift, np.where(np.isinf(shift), np.inf, variance)


def _summed(base: CountLaw, first: Floats, last: Floats, reach: float) -> Floats:
    """The means and variances, from the terms within some deviations of each mean."""
    mean, variance = base.mean_and_variance()
    middle = np.clip(np.rint(mean), first, last)
    room = np.ceil(reach * (np.sqrt(variance) + 2))
    start, stop = np.maximum(first, middle - room), np.minimum(last, middle + room)
    if not np.max(stop - start) < _MOST_TERMS:
        base.unknown("sum that is short enough for a whole batch")
    widths = (stop - start + 1).astype(np.int64)
    if widths.sum() > _MOST_TERMS:
        parts = np.array_split(np.arange(len(first)), 2)
        return np.hstack([_summed(base.at(own), first[own], last[own], reach) for own in parts])
    laws, ends = np.arange(len(widths)).repeat(widths), widths.cumsum()
    offsets = ranges((start - middle).astype(np.int64), widths)
    logs = base.at(laws).log_density(middle[laws] + offsets)
    weights = np.exp(logs - np.maximum.reduceat(logs, ends - widths)[laws])
    cut = np.append(weights[ends - widths][start > first], weights[ends - 1][stop < last])
    if np.any(cut > 1e-20):
        return _summed(base, first, last, 5 * reach)
    weights /= np.bincount(laws, weights)[laws]
    shift = np.bincount(laws, weights * offsets)
    return np.array([middle + shift, np.bincount(laws, weights * (offsets - shift[laws]) ** 2)])


def of_counts(base: CountLaw, low: Numbers, high: Numbers) -> tuple[Floats, Floats]:
    low, high = _bounds(base, low, high)
    least, most = base.support()
    first, last = np.maximum(np.ceil(low), least), np.minimum(np.floor(high), most)
    mean, variance = _summed(base, first, last, 10)
    return mean, variance
