"""Finding all the parts of a target: by several searches, and by looking along each axis."""

import itertools
import math

import numpy as np
import scipy

from alea_py.arrays import Floats, Ints
from alea_py.errors import EvidenceError
from alea_py.graph import build
from alea_py.graph.nodes import Node, is_op
from alea_py.graph.walks import walk
from alea_py.laws.vector import as_grid
from alea_py.methods.adaptive.margins import alternatives, margin_of, spelt_out
from alea_py.methods.adaptive.mixture import TMixture, normal_scores
from alea_py.methods.adaptive.problem import Problem, cases_of
from alea_py.methods.adaptive.scouts import higher_peak
from alea_py.methods.adaptive.search import Effort, LostError, OutOfReachError, Search, resampled
from alea_py.passes.scores import Quantile
from alea_py.values import operations as ops
from alea_py.values.columns import Column

LEAST_LOG_CHANCE = math.log(1e-100)
_MOST_WAYS = 64  # in which an event can hold, that each get a search
_MANY_MODES, _MOST_REPEATS = 3, 5
_MOST_TO_LEAP = 6  # dimensions, past which wide draws seldom land near enough
_LEAST_SHARE, _LIGHT = 1e-9, 0.1  # of the mass: in a part that is kept; in a light one
_RADII = np.arange(1.0, 15)  # along an axis
_COARSE_FROM = 7.5  # a score that a uniform can hardly hold


def _on_axes(axes: Ints, radii: Floats, dimensions: int) -> Floats:
    """An axis is a coordinate, or after all of those, the opposite of one."""
    points = np.zeros((dimensions, len(axes)))
    points[axes % dimensions, np.arange(len(axes))] = np.where(axes < dimensions, radii, -radii)
    return points


class Finder:
    def __init__(self, problem: Problem, region: Node | None, effort: Effort) -> None:
        self.problem, self.region, self.effort = problem, region, effort
        self.dimensions = problem.dimensions
        self.light: list[TMixture] = []  # of the searches that found little of the mass
        self.size = int(np.clip(15 * self.dimensions, 1000, 2000))
        self.target = problem.target(region and self._margin(spelt_out(region)))

    def _prior_columns(self, nodes: list[Node]) -> list[Column]:
        return self.problem.columns(nodes, normal_scores(self.effort.lanes(256), self.dimensions))

    def _margin(self, event: Node) -> Node:
        return margin_of(event, self._prior_columns)

    def _searched(self, event: Node | None, size: int) -> Search:
        """Into an event that implies the problem's own, and then to its weights."""
        if event is None:
            search = Search(self.target, self.dimensions, size, self.effort)
            search.temper()
            return search
        margin = self._margin(event)
        bare = Problem(self.problem.inputs, (), ())
        search = Search(bare.target(margin), self.dimensions, size, self.effort)
        if self.dimensions <= _MOST_TO_LEAP and not search.target.load.slow:
            search.leap()
        try:
            search.enter_event(LEAST_LOG_CHANCE)
        except OutOfReachError:
            if not self.problem.log_weights:
                raise
            return self._searched_from_the_posterior(margin, size)
        if self.problem.log_weights:
            search.aim_at(self.problem.target(margin))
        search.temper()
        return search

    def _searched_from_the_posterior(self, margin: Node, size: int) -> Search:
        """Data may bring near what the prior cannot reach."""
        target = self.problem._replace(events=()).target(margin)
        search = Search(target, self.dimensions, size, self.effort)
        search.temper()
        search.enter_event(search.log_mass + LEAST_LOG_CHANCE)
        return search

    def _repeated(self, event: Node | None, is_first: bool) -> list[Search]:
        """One that finds several modes may have lost another, so more follow until none is new."""
        searches = [first := self._searched(event, self.size)]
        if is_first and self.problem.log_weights and (peak := higher_peak(self.problem, first)):
            # A plateau lies so far out that it may move a mean, however light it is.
            if abs(peak.log_mass - first.log_mass) < -math.log(_LEAST_SHARE):
                return [first, peak]
            searches = [first := max(first, peak, key=lambda search: search.log_mass)]
        if len(first.mixture.shares) < _MANY_MODES or first.mode_count() < _MANY_MODES:
            return searches
        while len(searches) < _MOST_REPEATS:
            known = TMixture.of([(1.0, search.proposal()) for search in searches])
            searches.append(new := self._searched(event, 2 * self.size))
            shortfall = new.proposal().density(new.points).logs - known.density(new.points).logs
            if np.mean(shortfall > 5) < 0.003:
                return searches
        if self.problem.log_weights:  # an event may yet be made whole along the axes
            raise EvidenceError(f"each of {_MOST_REPEATS} searches found modes that were new")
        return searches

    def _starts(self) -> list[Node | None]:
        """Events that each get a search. None is the whole space."""
        events = [*self.problem.events, *filter(None, [self.region])]
        found = cases_of(self.problem._replace(events=events), self._prior_columns)
        cases = list(map(spelt_out, found))
        if not events:
            return [None, *cases]
        parts = list(map(spelt_out, events))
        ways = list(map(alternatives, parts))
        chosen = itertools.product(*ways) if math.prod(map(len, ways)) <= _MOST_WAYS else [parts]
        starts = [*chosen, *([case, *parts] for case in cases)]
        return [build.fold(ops.AND, start) for start in starts]

    def _entries(self, axes: Ints, radii: Floats) -> tuple[Ints, Floats]:
        """Each axis has a row of radii. It gives those that enter the event, and where they do."""
        points = _on_axes(axes.repeat(radii.shape[1]), radii.ravel(), self.dimensions)
        log_weights, margins = self.effort.values(self.target, points)
        is_inside = ((log_weights > -np.inf) & (margins == np.inf)).reshape(radii.shape)
        rows = np.flatnonzero(is_inside.any(1))
        return axes[rows], radii[rows, is_inside[rows].argmax(1)]

    def _add_modes_on_axes(self, search: Search) -> None:
        """Any one of many inputs may cause an event alone, and particles cannot follow them all."""
        d = self.dimensions
        axes, radii = self._entries(np.arange(2 * d), np.tile(_RADII, (2 * d, 1)))
        is_likely = (scipy.special.log_ndtr(1 - radii) > search.log_mass - 6) & (radii > 2)
        if not is_likely.any():
            return
        axes, radii = self._entries(
            axes[is_likely], radii[is_likely, None] + np.linspace(-0.9, 0, 10)
        )
        means = _on_axes(axes, radii + 1 / radii, d)
        roots = np.eye(d) * np.where(means.T, 1.5 / radii[:, None], 1)[:, None]
        masses = np.exp(scipy.special.log_ndtr(-radii) - search.log_mass)
        heights = TMixture(masses, means.T, roots).density(means).logs + math.log(masses.sum())
        is_new = (heights > search.proposal().density(means).logs + 2) & (masses > 0.002)
        if is_new.any():
            found = TMixture(masses[is_new], means.T[is_new], roots[is_new])
            search.mixture = TMixture.of([(1.0, search.mixture), (masses[is_new].sum(), found)])
            search.move()

    def _merged(self, groups: list[list[Search]]) -> Search:
        """The particles of all the searches, each in proportion to the mass that it found."""
        merged, searches = groups[0][0], [search for group in groups for search in group]
        top = max(search.log_mass for search in searches)  # they may overlap
        shares = np.array(
            [math.exp(s.log_mass - top) / len(group) for group in groups for s in group]
        )
        sizes = [search.size for search in searches]
        rows = resampled((shares / sizes).repeat(sizes), self.size, self.effort)
        parts = [(share, own.mixture) for share, own in zip(shares, searches, strict=True)]
        merged.points = np.hstack([search.points for search in searches]).take(rows, 1)
        merged.mixture = TMixture.of([part for part in parts if part[0] > _LEAST_SHARE])
        merged.log_mass = top
        self.light = [own for share, own in parts if _LEAST_SHARE < share < _LIGHT]
        return merged

    def pooled(self) -> Search:
        groups: list[list[Search]] = []
        failures = []
        for start in self._starts():
            try:
                groups.append(self._repeated(start, is_first=not groups))
            except LostError as failure:
                failures.append(failure)
        if not groups:
            raise failures[0]
        search = groups[0][0]
        if sum(map(len, groups)) + len(failures) > 1:
            search = self._merged(groups)
            search.aim_at(self.target)
        search.level = math.inf
        if not self.problem.log_weights and self.dimensions > 1:
            self._add_modes_on_axes(search)
        self._check_reach(search.points)
        return search

    def _check_reach(self, points: Floats) -> None:
        nodes = walk(
            [*self.problem.events, *self.problem.log_weights, *filter(None, [self.region])]
        )
        quantiles = [(n.inputs[0], n.detail) for n in nodes if is_op(n, ops.QUANTILE)]
        coarse = [score for score, own in quantiles if isinstance(own, Quantile) and own.is_coarse]
        columns = self.problem.columns(coarse, points) if coarse else []
        if any(np.max(np.asarray(as_grid(column))) > _COARSE_FROM for column in columns):
            raise EvidenceError(
                "it lies further out in a tail than that law's quantile function reaches"
            )


@np.errstate(all="ignore")
def rough_points(problem: Problem, effort: Effort) -> Floats:
    """Some that fit the data, by a hasty search."""
    search = Search(problem.target(), problem.dimensions, 500, effort)
    search.most_moves = 6
    search.temper()
    return search.points
