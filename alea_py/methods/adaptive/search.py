"""Sequential Monte Carlo, which carries particles from the prior to where the target lies.

Log weights come in by degrees (Del Moral, Doucet and Jasra, 2006), and an event by levels of its
margin (Au and Beck, 2001). Between stages the particles are resampled, and moved by Metropolis's
rule with proposals from the mixture that is fitted to them.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from alea_py.arrays import Flags, Floats, Ints
from alea_py.core.jit import kernel
from alea_py.core.lanes import Lanes
from alea_py.core.maths import exp
from alea_py.core.random import SEARCH_SLOT
from alea_py.core.uniform import UNIT
from alea_py.errors import EvidenceError, LimitError
from alea_py.laws.law import sum_down
from alea_py.methods.adaptive.fitting import loosened, refitted, with_splits
from alea_py.methods.adaptive.mixture import Heights, TMixture, normal_scores
from alea_py.methods.adaptive.target import Target, log_prior, shared_out
from alea_py.runtime.running import Load, check_cancelled
from alea_py.runtime.weights import log_mean_exp

_KEPT_BY_POWER = 0.35  # of the effective size, at each rise in the power of the weights
_LONG_WAY = 15  # stages, after which the modes have parted and the strides may be longer
_KEPT_BY_LEVEL = 0.2
_MEMORY = 0.35  # the correlation of a particle with its past at which a stage's moves end
_MOST_MOVES = 40
_MOST_STAGES = 400
_FEWEST_ALIVE = 25
_SPREADS = (1.0, 1.0, 2.0, 3.0, 5.0, 8.0)  # of ever wider draws, until some have a weight
_LEAPING_SPREAD, _FEWEST_TO_LEAP = 2.2, 30  # of wide draws; effective ones, beyond a level
_DRIFT, _MOST_RENEWALS = 3.5, 300  # standard errors; in one stage
_NARROW_SPREADS = (0.1, 0.01, 1e-3, 1e-4)  # as under a vague prior, a likelihood may round to 0
_WORK = 2**35  # of one fit, in points times their cost
_FEWEST_POINTS, _MOST_POINTS, _MOST_SLOW_POINTS = 4e5, 2e7, 2e6  # whatever they cost
_WEIGHT, _MARGIN = range(2)


class LostError(EvidenceError):
    """A search found no way to its target."""


class OutOfReachError(LostError):
    """The event is impossible, or far too rare to matter."""


class Effort:
    """The randomness and the budget that the searches of one fit share."""

    def __init__(self, key: int, tick: Callable[[int], object]) -> None:
        self._key = key
        self._uses = itertools.count()
        self._tick = tick
        self._work = 0.0

    def lanes(self, size: int) -> Lanes:
        return Lanes(self._key, 0, size).enter(SEARCH_SLOT, next(self._uses))

    def spend(self, size: int, load: Load) -> None:
        most = _MOST_SLOW_POINTS if load.slow else _MOST_POINTS
        self._work += size * min(max(load.cost, _WORK / most), _WORK / _FEWEST_POINTS)
        self._tick(size)
        if self._work > _WORK:
            raise LimitError("the search did not arrive within its budget")

    def values(self, target: Target, points: Floats) -> Floats:
        self.spend(size := points.shape[1], target.load)

        def split(step: int) -> list[Floats]:
            return [points[:, start : start + step] for start in range(0, size, step)]

        return np.hstack(shared_out(target, split, size, target.load))


@kernel
def _next_power(logs: Floats, most: float, kept: float) -> float:
    """The power, up to `most`, of these weights that keeps a share of their effective size."""
    gaps = np.maximum(logs - logs.max(), -1e300)
    low, high, power = 0.0, most, most
    while high - low > 0.1 * high:
        total = squares = 0.0
        for gap in gaps:
            weight = exp(max(power * gap, -300.0))
            total += weight
            squares += weight * weight
        if total * total >= kept * len(gaps) * squares:
            low = power
        else:
            high = power
        power = math.sqrt(low) * math.sqrt(high) if low else high / 8
    return low


def resampled(weights: Floats, size: int, effort: Effort) -> Ints:
    """Systematically, so that copies lie side by side."""
    ends = weights.cumsum()
    marks = (np.arange(size) + effort.lanes(1).draw(UNIT, 0)) * (ends[-1] / size)
    return np.asarray(np.minimum(ends.searchsorted(marks), len(ends) - 1))


def _has_stalled(levels: Sequence[float]) -> bool:
    """Whether they near a limit that is short of 0."""
    if len(levels) < 6 or not -math.inf < levels[-6] < levels[-1] < 0:
        return False
    rises = np.diff(levels[-6:])
    return bool(rises[-1] < -1e-3 * levels[-1] and np.all(rises[1:] < 0.95 * rises[:-1]))


def _is_drift(changes: Floats) -> bool:
    return bool(abs(changes.mean()) > _DRIFT * changes.std() / math.sqrt(len(changes)))


class Search:
    """Equally weighted particles, with the law ∝ N(0, spread²) · weight**power · [margin ≥ level].

    `log_mass` is about the logarithm of its integral.
    """

    def __init__(self, target: Target, dimensions: int, size: int, effort: Effort) -> None:
        self.target, self.size, self.effort = target, size, effort
        self.power, self.level, self.spread = 0.0, -math.inf, 1.0
        self.log_mass = 0.0
        self.mixture = TMixture.standard(dimensions)
        self.step = 1.0
        self.stages = 0
        self.most_moves = _MOST_MOVES
        self.points = normal_scores(effort.lanes(size), dimensions)
        self.values = effort.values(target, self.points)

    def aim_at(self, target: Target) -> None:
        self.target = target
        self.values = self.effort.values(target, self.points)

    def _is_alive(self, values: Floats) -> Flags:
        return np.asarray((values[_WEIGHT] > -np.inf) & (values[_MARGIN] >= self.level))

    def log_heights(self, points: Floats, values: Floats) -> Floats:
        """Of its law, not normalised."""
        logs = log_prior(points / self.spread if self.spread != 1 else points)
        if self.power:
            logs += self.power * values[_WEIGHT]
        return np.where(self._is_alive(values), logs, -np.inf)

    def _reweigh(self, logs: Floats) -> None:
        """Go on to a law whose heights differ by these logs."""
        check_cancelled()
        self.stages += 1
        gain = log_mean_exp(logs)
        if self.stages > _MOST_STAGES or gain == -np.inf:
            raise LostError(f"the search had not arrived after {self.stages} stages")
        self.log_mass += gain
        self.renew(np.exp(logs - gain))

    def renew(self, weights: Floats) -> None:
        """Refit the mixture to the particles with these weights, then resample and move them.

        Down a long funnel, as from a vague prior, they lag far behind their law. So that goes on
        until their log weights no longer drift.
        """
        for _ in range(_MOST_RENEWALS):
            self.refit(weights)
            rows = resampled(weights, self.size, self.effort)
            self.points, self.values = self.points.take(rows, 1), self.values.take(rows, 1)
            before = self.values[_WEIGHT]
            self.move()
            if not self.power or not _is_drift(self.values[_WEIGHT] - before):
                return
            check_cancelled()
            weights = np.ones(self.size)
        raise LostError(f"its particles still drifted after {_MOST_RENEWALS} rounds of moves")

    def refit(self, weights: Floats) -> None:
        is_one = len(self.mixture.shares) == 1
        shares = np.ones((1, 1)) if is_one else self.mixture.density(self.points).responsibilities
        self.mixture = refitted(self.points, shares * weights, self.mixture) or self.mixture

    def split(self) -> bool:
        before = self.mixture
        self.mixture = with_splits(before, self.points, np.ones(self.size))
        return len(self.mixture.shares) > len(before.shares)

    def _try(self, proposal: TMixture, proposed: Floats, here: Heights) -> tuple[float, Heights]:
        """The share of the points that are taken, and the proposal at the particles then."""
        values, there = self.effort.values(self.target, proposed), proposal.density(proposed)
        gains = self.log_heights(proposed, values) - self.log_heights(self.points, self.values)
        gains += here.logs - there.logs
        is_taken = np.log(self.effort.lanes(self.size).draw(UNIT, 0)) < gains
        self.points = np.where(is_taken, proposed, self.points)
        self.values = np.where(is_taken, values, self.values)
        return np.count_nonzero(is_taken) / self.size, here.replaced(is_taken, there)

    def mode_count(self) -> int:
        """How many groups of components there are, with next to no particle between any two."""
        shares = self.mixture.density(self.points).responsibilities
        is_linked = shares @ shares.T > 0.002 * np.sqrt(np.outer(*[shares.sum(1)] * 2))
        reaches = np.linalg.matrix_power(is_linked | np.eye(len(shares), dtype=bool), len(shares))
        return len(set(reaches.argmax(1).tolist()))

    def proposal(self) -> TMixture:
        return loosened(self.mixture)

    def fresh_log_weights(self) -> Floats:
        """Of new draws from its proposal. The mean weight is its law's mass."""
        proposal = self.proposal()
        points = proposal.draw(self.effort.lanes(self.size))
        logs = self.log_heights(points, self.effort.values(self.target, points))
        return logs - proposal.density(points).logs

    def move(self) -> None:
        proposal, lanes = self.proposal(), partial(self.effort.lanes, self.size)
        jumped, here = self._try(proposal, proposal.draw(lanes()), proposal.density(self.points))
        memory = 1 - jumped
        may_split = jumped < 0.35
        for count in range(1, self.most_moves):
            if memory < _MEMORY and (count > 1 or jumped > 0.6):
                break
            taken, here = self._try(
                proposal, proposal.nudged(self.points, here, self.step, lanes()), here
            )
            memory *= 1 - taken * (1 - math.sqrt(1 - self.step**2))
            self.step = min(1.0, self.step * math.exp(2 * (taken - 0.3)))
            if may_split and count in (1, 3, 6, 10, 15, 25) and (may_split := self.split()):
                proposal = self.proposal()
                here = proposal.density(self.points)
                self.step = min(1.0, 2 * self.step)

    def _restart(self, spreads: Sequence[float]) -> None:
        """Where nothing shows the way, try draws of these spreads, until some are alive."""
        d = self.mixture.dimensions
        for self.spread in spreads:
            points = self.spread * normal_scores(self.effort.lanes(8 * self.size), d)
            values = self.effort.values(self.target, points)
            if (is_alive := self._is_alive(values)).sum() >= _FEWEST_ALIVE:
                self.points, self.values = points, values
                self.power, self.log_mass = 0.0, d * math.log(self.spread)
                self.mixture = TMixture.standard(d, self.spread)
                return self._reweigh(np.where(is_alive, 0.0, -np.inf))
        raise LostError("no draw met it, even from a prior eight times as wide")

    def _return_to_the_prior(self) -> None:
        while self.spread != 1:
            left = 1 - self.spread**-2  # of the precision
            logs = math.copysign(0.5, -left) * sum_down(self.points * self.points)
            change = _next_power(logs, abs(left), _KEPT_BY_POWER)
            precision = self.spread**-2 + math.copysign(change, left)
            self.spread = 1.0 if change == abs(left) else precision**-0.5
            self._reweigh(change * logs)

    def _keep_the_alive(self, spreads: Sequence[float]) -> None:
        is_alive = self._is_alive(self.values)
        if is_alive.sum() < _FEWEST_ALIVE:
            self._restart(spreads)
            self._return_to_the_prior()
        elif not is_alive.all():
            self._reweigh(np.where(is_alive, 0.0, -np.inf))

    def temper(self) -> None:
        """Bring in the target's log weights."""
        self._keep_the_alive(_SPREADS + _NARROW_SPREADS)
        while self.power < 1:
            left = 1 - self.power
            kept = _KEPT_BY_POWER if self.stages < _LONG_WAY else _KEPT_BY_POWER / 2.5
            rise = _next_power(self.values[_WEIGHT], left, kept)
            self.power = 1.0 if rise == left else self.power + rise
            if self.values[_WEIGHT].any():
                self._reweigh(rise * self.values[_WEIGHT])

    def _next_level(self, share: float) -> float:
        """One that about this share of the particles reach. It is NaN if they are all alike."""
        margins = np.sort(self.values[_MARGIN])
        level = margins[int((1 - share) * self.size)]
        if margins[-int(0.5 * share * self.size) - 1] == np.inf:
            return math.inf
        if (margins >= level).mean() > 0.9:  # a plateau
            higher = margins[margins > level]
            return float(higher[0]) if len(higher) >= _FEWEST_ALIVE // 3 else math.nan
        return float(level)

    def climb(self, least_log_mass: float, kept: float = _KEPT_BY_LEVEL) -> list[float]:
        """Raise the level until the event holds, or so little mass is left. It gives the levels."""
        levels: list[float] = []
        while self.level < math.inf and self.log_mass > least_log_mass + 0.2:
            share = max(kept, math.exp(least_log_mass - self.log_mass))
            if math.isnan(level := self._next_level(share)) or _has_stalled(levels):
                break
            self.level = level
            levels.append(level)
            self._reweigh(np.where(self._is_alive(self.values), 0.0, -np.inf))
        return levels

    def leap(self) -> None:
        """From the prior, past all the levels that one set of wide draws shows well enough.

        It stops at the first level that few of them carry, as a thin part may go on from there.
        """
        wide = TMixture.standard(self.mixture.dimensions, _LEAPING_SPREAD)
        points = wide.draw(self.effort.lanes(8 * self.size))
        values = self.effort.values(self.target, points)
        logs = log_prior(points) - wide.density(points).logs
        order = np.argsort(-values[_MARGIN])
        margins, weights = values[_MARGIN, order], np.exp(logs[order])
        counts = np.square(weights.cumsum()) / np.square(weights).cumsum()
        ends = np.flatnonzero(margins[:-1] > margins[1:])
        short = np.flatnonzero(~(counts[ends] >= _FEWEST_TO_LEAP))
        ends = ends[short[-1] + 1 :] if len(short) else ends
        if len(ends):
            self.points, self.values, self.level = points, values, float(margins[ends[0]])
            self._reweigh(np.where(self._is_alive(values), logs, -np.inf))

    def enter_event(self, least_log_mass: float) -> None:
        """Go on to the law given that the margin is infinite."""
        levels = self.climb(least_log_mass)
        if _has_stalled(levels):
            raise OutOfReachError("it seems to be impossible")
        if self.log_mass <= least_log_mass + 0.2:
            raise OutOfReachError(f"its chance seems to be under {math.exp(least_log_mass):.0e}")
        self.level = math.inf
        self._keep_the_alive(_SPREADS)
