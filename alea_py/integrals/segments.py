"""A continuous source's support, cut into segments in each row, and points within them."""

from typing import NamedTuple

import numpy as np

from alea_py.arrays import Flags, Floats, Ints
from alea_py.errors import NotExactError
from alea_py.graph.nodes import Node
from alea_py.graph.walks import walk
from alea_py.integrals.floats import Formula, Values, law_in_rows
from alea_py.integrals.levels import Level
from alea_py.integrals.ranges import Range, range_of
from alea_py.laws.continuous import ContinuousLaw

_FIRST_CELLS = np.array([1e-300, 1e-100, 1e-30, 1e-10, 1e-4, 0.1, 0.5])
_PROBES = np.concatenate([[1e-12, 1e-6], np.linspace(0.001, 0.999, 40), [1 - 1e-6, 1 - 1e-12]])
_THIN = 1e-8
_WAYS, _ROUNDS, _MOST_CELLS = 16, 14, 2**15


def at_rows(values: Values, rows: Ints) -> Values:
    return {node: column[rows] if column.ndim else column for node, column in values.items()}


def _is_constant(switch: Node, source: Node, law: ContinuousLaw, values: Values) -> bool:
    """As is one that has its own zero put into it. Intervals cannot show that its terms cancel."""
    points = law.quantile(_PROBES[:, None]).T
    nodes = walk([switch], lambda node: node.random)
    columns = {node: own[..., None] for node, own in values.items()}
    *terms, found = np.broadcast_arrays(*Formula(nodes)(columns | {source: points}))
    noise = 1e-14 * np.abs(terms).max((0, -1))
    return bool(np.all(np.ptp(found, axis=-1) <= noise))


def _zeros(switch: Node, source: Node, law: ContinuousLaw, values: Values, size: int) -> Floats:
    """A row of the switch's zeros for each row of values, padded with NaN.

    Cells are split until interval arithmetic shows that they hold none, so none is missed.
    """
    low, high = law.quantile(_FIRST_CELLS[:, None]), law.upper_quantile(_FIRST_CELLS[-2::-1, None])
    edges = np.broadcast_to(np.concatenate([low, high]).T, (size, 2 * len(_FIRST_CELLS) - 1))
    edges = np.nan_to_num(edges).clip(-1e300, 1e300)
    rows: Ints = np.arange(size)
    for _ in range(_ROUNDS):
        known = {node: Range(own, own) for node, own in at_rows(values, rows[:, None]).items()}
        left, right = edges[:, :-1], edges[:, 1:]
        least, most = range_of(switch, known | {source: Range(left, right)})
        is_narrow = right - left < 1e-14 * np.abs(right)
        may_hold = (least <= 0) & (most >= 0) & (np.not_equal(least, most) | is_narrow)
        kept, cell = np.nonzero(may_hold & (left < right))
        if len(kept) > max(_MOST_CELLS, 64 * size) or not len(kept):
            break
        rows, starts, ends = rows[kept], left[kept, cell], right[kept, cell]
        edges = np.linspace(starts, ends, _WAYS + 1, axis=1)
    if not len(kept):
        return np.empty((size, 0))
    is_wide = ends - starts > 1e-11 * np.maximum(np.abs(ends), 1e-3)
    if len(kept) > 64 * size * _WAYS or is_wide.any():
        if _is_constant(switch, source, law, values):
            return np.empty((size, 0))
        raise NotExactError("a boundary in the model cannot be located")
    is_apart = starts[1:] - ends[:-1] > 1e-13 * np.abs(starts[1:])
    is_new = np.append(True, (rows[1:] != rows[:-1]) | is_apart)
    rows, points = rows[is_new], ends[is_new]
    places = np.arange(len(rows)) - rows.searchsorted(rows)
    found = np.full((size, places.max() + 1), np.nan)
    found[rows, places] = points
    return found


class Segments(NamedTuple):
    """In the order of their rows, each of which has one at least."""

    rows: Ints
    law: ContinuousLaw  # with an entry of any varying parameter for each segment
    low: Floats
    high: Floats
    below: Floats  # the chance to lie below the segment
    above: Floats
    mass: Floats

    @classmethod
    def of(cls, level: Level, values: Values, size: int) -> "Segments":
        law, faults = law_in_rows(level.source, level.parameters(values), size)
        assert isinstance(law, ContinuousLaw)
        cuts = level.cuts(values)
        for switch in level.unsolved:
            cuts += list(_zeros(switch, level.source, law, values, size).T)
        first, last = law.support()
        edges = np.empty((len(cuts) + 2, size))
        edges[0], edges[-1] = first, last
        for edge, cut in zip(edges[1:], cuts, strict=False):
            edge[:] = np.fmin(np.fmax(cut, first), last)
        edges = np.sort(edges, axis=0) if len(cuts) > 1 else edges
        below, above = np.zeros(edges.shape), np.zeros(edges.shape)
        above[0] = below[-1] = 1
        if cuts:
            below[1:-1], above[1:-1] = law.cdf(edges[1:-1]), law.sf(edges[1:-1])
        masses = np.where(below[:-1] > 0.5, above[:-1] - above[1:], below[1:] - below[:-1])
        masses = np.where(edges[:-1] < edges[1:], masses, 0.0)
        # With no spread, all the mass lies at one point, and no cut can part it.
        masses += faults + np.where(law.has_no_spread(), np.nan, 0.0)
        # The difference of two chances may have cancelled to 0.
        is_inner = (edges[:-1] < edges[1:]) & (np.minimum(below[:-1], above[1:]) > 0)
        is_kept = (masses != 0) | is_inner
        is_kept[0] |= ~is_kept.any(0)
        rows, place = np.divmod(np.flatnonzero(is_kept.T), len(masses))
        starts = place * size + rows
        ends = starts + size
        low, high, mass = edges.take(starts), edges.take(ends), masses.take(starts)
        found = cls(rows, law.at(rows), low, high, below.take(starts), above.take(ends), mass)
        narrow = np.flatnonzero(mass < 1e-4 * np.minimum(found.below, found.above))
        if len(narrow):  # the difference has cancelled
            mass[narrow] = found.law.at(narrow).between(low[narrow], high[narrow])
        return found

    def only(self, is_kept: Flags) -> "Segments":
        """A row that would have none keeps its first, with no mass."""
        is_first = np.diff(self.rows, prepend=-1) > 0
        is_bare = np.bincount(self.rows, is_kept)[self.rows] == 0
        kept = np.flatnonzero(is_kept | (is_first & is_bare))
        numbers = (self.low, self.high, self.below, self.above, np.where(is_kept, self.mass, 0.0))
        return Segments(self.rows[kept], self.law.at(kept), *(own[kept] for own in numbers))

    def middles(self) -> Floats:
        low, high = self.low, self.high
        if_unbounded = np.where(np.isfinite(low), low + 1 + np.abs(low), high - 1 - np.abs(high))
        middle = np.where(np.isfinite(high - low), low + (high - low) / 2, if_unbounded)
        return np.nan_to_num(middle)

    def points(self, shares: Floats, rests: Floats) -> Floats:
        """For each segment, those that part its mass into a share and the rest."""
        is_uncut = self.law.fixed and self.mass.min() == 1
        rows = slice(1) if is_uncut else slice(None)
        mass = self.mass[rows, None]
        below, above = self.below[rows, None] + mass * shares, self.above[rows, None] + mass * rests
        x = np.empty(below.shape)
        is_lower = below < above
        for side, chances, upper in ((is_lower, below, False), (~is_lower, above, True)):
            law = self.law if self.law.fixed else self.law.at(np.nonzero(side)[0])
            x[side] = (law.upper_quantile if upper else law.quantile)(chances[side])
        if not is_uncut and (thin := self._thinness() < _THIN).any():
            x[thin] = self.low[thin, None] + (self.high - self.low)[thin, None] * shares
        return np.minimum(np.maximum(x, self.low[rows, None]), self.high[rows, None])

    def _thinness(self) -> Floats:
        """Where it is tiny, chances cannot tell the points apart, but the density is even."""
        return np.asarray(self.mass / np.minimum(self.below, self.above))

    def crowding(self, points: Floats, shares: Floats, rests: Floats) -> Floats:
        """The share of each point's distance from the nearer end that rounding leaves in doubt."""
        distance = np.minimum(points - self.low[:, None], self.high[:, None] - points)
        at_low = np.minimum(self.below, self.above + self.mass) / self.mass
        at_high = np.minimum(self.above, self.below + self.mass) / self.mass
        of_chances = at_low[:, None] / shares + at_high[:, None] / rests
        of_chances[self._thinness() < _THIN] = 0
        return np.fmin(2e-15 * (np.abs(points) / distance + of_chances), 1.0)

    def rounding(self, has_points: bool) -> Floats:
        """The share of each mass that the rounding of its ends leaves in doubt."""
        doubt = 1e-15 * np.maximum(np.abs(self.low), np.abs(self.high)) / (self.high - self.low)
        if has_points:
            thinness = self._thinness()
            doubt += np.where(thinness < _THIN, 10 * thinness, 2e-16 / thinness)
        return np.fmin(np.where(np.isnan(doubt), 0.0, doubt), 1.0)
