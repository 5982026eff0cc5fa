"""From evidence in scores to a mixture whose weighted draws can be trusted."""

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.errors import EvidenceError
from alea_py.graph.nodes import Node
from alea_py.methods.adaptive.finding import Finder
from alea_py.methods.adaptive.mixture import TMixture, normal_scores
from alea_py.methods.adaptive.outposts import Bulk, Outpost, have_settled, mixture_of, outposts_of
from alea_py.methods.adaptive.problem import Problem
from alea_py.methods.adaptive.proposal import Annealing, Proposal
from alea_py.methods.adaptive.search import Effort, Search, resampled
from alea_py.methods.adaptive.target import shared_out
from alea_py.methods.adaptive.variational import nearest_gaussian
from alea_py.runtime.weights import effective_count, log_mean_exp

_FEW_DIMENSIONS = 5  # in which the heavy tails of the components reach round a bend
_MANY_DIMENSIONS = 12  # past which no split or refit is likely to help
_DEFENCE = 0.07  # the share of draws that are as wide as the prior, or wider
_LIGHT_PARTS = 0.3  # their draws, for each of the others
_OUTPOSTS = 0.35  # the share of draws in the tails of a bend
# Shares of the draws that are effective.
_NEARLY_GAUSSIAN, _GOOD, _FAIR, _LEAST = 0.55, 0.3, 0.12, 0.02
_CONFIRMING = 200  # effective draws
# Draws that miss part of a tail do not show it. On known answers, that hid up to this factor.
_DOUBT = 2.0
ANNEALING_MOVES = (4, 16, 64, 256)
# Shapes of the weights' tail (Vehtari and others, 2024).
_LIGHT, _HEAVY = 0.35, 0.7


class Fit(NamedTuple):
    mixture: TMixture
    log_mass: float
    efficiency: float
    annealing: Annealing
    search: Search
    doubt: float = 1.0  # the factor on a standard error

    @property
    def bulk(self) -> Bulk:
        return Bulk(self.log_mass, self.efficiency)


class _Trial(NamedTuple):
    points: Floats
    weights: Floats
    log_mass: float
    efficiency: float


def _tail_shape(weights: Floats) -> float:
    """Of a generalised Pareto law for the greatest weights, by probability-weighted moments."""
    count = min(len(weights) // 5, 3 * math.isqrt(len(weights)))
    top = np.sort(weights)[-count - 1 :]
    excess = top[1:] - top[0]
    first = excess.mean()
    second = (excess * (1 - (np.arange(count) + 0.65) / count)).mean()
    return float(2 - first / (first - 2 * second)) if first else 0.0


class _Fitting:
    def __init__(self, finder: Finder) -> None:
        self.problem, self.target, self.effort = finder.problem, finder.target, finder.effort
        self.dimensions, self.size = finder.dimensions, finder.size
        self.finder = finder
        self.is_posterior = bool(self.problem.log_weights) and not finder.region

    def _defended(self, search: Search) -> TMixture:
        """Draws as far out as the target, but in every direction, show what was missed."""
        is_event = not self.problem.log_weights
        spread = math.sqrt(max(1.0, -2 * search.log_mass / self.dimensions * is_event))
        wide = TMixture.standard(self.dimensions, spread)
        # Too few particles stay in a light part, such as an unlikely hypothesis, to keep its shape.
        light = self.finder.light if self.is_posterior else []
        kept = [(_LIGHT_PARTS / len(light), own) for own in light]
        return TMixture.of([(1 - _DEFENCE, search.proposal()), (_DEFENCE, wide), *kept])

    def _trial(self, mixture: TMixture, annealing: Annealing, size: int) -> _Trial:
        proposal = Proposal(mixture, self.target, annealing)
        self.effort.spend(size * (1 + annealing.moves), self.target.load)
        parts = shared_out(proposal.weighted, self.effort.lanes(size).split, size, proposal.load)
        points, logs = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
        if (top := logs.max()) == -np.inf:
            return _Trial(points, np.zeros(size), top, 0.0)
        weights = np.exp(logs - top)
        efficiency = effective_count(weights) / size
        if efficiency < _GOOD and _tail_shape(weights) > (_HEAVY if efficiency > _FAIR else _LIGHT):
            efficiency = min(efficiency, 0.9 * _LEAST)
        return _Trial(points, weights, log_mean_exp(logs), efficiency)

    def _confirmed(self, mixture: TMixture, annealing: Annealing, size: int) -> _Trial:
        """Uneven weights need a longer look, as the greatest are seldom seen."""
        trial = self._trial(mixture, annealing, size)
        if not _LEAST / 2 <= trial.efficiency < _GOOD:
            return trial
        return self._trial(mixture, annealing, size + int(_CONFIRMING / trial.efficiency))

    def _absorb(self, search: Search, trial: _Trial) -> None:
        """The trial's draws join the particles, so that a part which they lack is explored."""
        rows = np.flatnonzero(trial.weights > 1e-4)
        worth = np.clip(trial.efficiency, 0.2, 0.5)
        weights = np.append(
            np.full(self.size, (1 - worth) / self.size),
            worth * trial.weights[rows] / trial.weights.sum(),
        )
        added = trial.points.take(rows, 1)
        search.points = np.hstack([search.points, added])
        search.values = np.hstack([search.values, self.effort.values(self.target, added)])
        search.renew(weights)

    def _checked(self, search: Search) -> tuple[Fit, _Trial]:
        mixture = self._defended(search)
        trial = self._confirmed(mixture, Annealing(), 2000)
        # The mean weight of the target's own points shows what the trial's draws did not reach.
        logs = (
            search.log_heights(search.points, search.values) - mixture.density(search.points).logs
        )
        covered = math.exp(min(0.0, trial.log_mass - log_mean_exp(logs)))
        efficiency = min(trial.efficiency, 1.5 * covered)
        return Fit(mixture, trial.log_mass, efficiency, Annealing(), search), trial

    def _polished(self, found: Fit) -> tuple[Fit, _Trial] | None:
        """With the nearest Gaussian in place of a posterior's only component, if that is better."""
        search = copy.copy(found.search)
        if not self.is_posterior or len(search.mixture.shares) > 1:
            return None
        if not (gaussian := nearest_gaussian(search)):
            return None
        search.mixture = gaussian
        polished, trial = self._checked(search)
        if trial.log_mass > found.log_mass + 1:  # the particles lag far behind
            search.points = trial.points.take(resampled(trial.weights, self.size, self.effort), 1)
            search.aim_at(self.target)
            polished = polished._replace(efficiency=trial.efficiency)
        if polished.efficiency <= found.efficiency:
            return None
        search.move()
        return polished, trial

    def _refined(self, search: Search) -> Fit:
        if len(search.mixture.shares) == 1:  # several may each have had more particles than now
            search.refit(np.ones(self.size))
        best, trial = self._checked(search)
        if self.dimensions > _FEW_DIMENSIONS and best.efficiency < _NEARLY_GAUSSIAN:
            best, trial = self._polished(best) or (best, trial)
            search = best.search
        for tries in range(6):
            if best.efficiency >= (_GOOD if self.dimensions <= _MANY_DIMENSIONS else _FAIR):
                break
            if trial.efficiency:
                self._absorb(search, trial)
            search.refit(np.ones(self.size))
            while search.split():
                pass
            found, trial = self._checked(search)
            has_gained = found.efficiency > 1.2 * best.efficiency
            has_gained |= found.log_mass > best.log_mass + 1
            # A later fit has seen more, so it is kept unless it is clearly worse.
            if found.efficiency > 0.7 * best.efficiency or found.log_mass > best.log_mass + 0.2:
                best = found
            if not has_gained and (tries > 0 or best.efficiency >= _FAIR):
                break
        return best

    def _outposts(self, found: Fit) -> list[Outpost]:
        if not self.is_posterior or self.dimensions <= _FEW_DIMENSIONS:
            return []
        may_bend = found.efficiency < _NEARLY_GAUSSIAN or self.problem.is_hierarchy
        return outposts_of(self.problem, found.search, found.bulk) if may_bend else []

    def _redrawn(self, found: Fit, mixture: TMixture, moves: int) -> Fit:
        annealing = Annealing(moves, found.search.step)
        trial = self._confirmed(mixture, annealing, 1000 if moves else 2000)
        return Fit(mixture, trial.log_mass, trial.efficiency, annealing, found.search)

    def _annealed(self, found: Fit, ladder: Sequence[int], least: float) -> Fit:
        for moves in ladder:
            if found.efficiency >= (_FAIR if found.annealing.moves else _LEAST):
                break
            found = self._redrawn(found, found.mixture, moves)
        if found.efficiency < least:
            raise EvidenceError(
                f"under {least:.0%} of its weighted draws are effective, even with annealing"
            )
        return found

    def _with_outposts(self, found: Fit, outposts: Sequence[Outpost]) -> Fit:
        """A bend that needs the longest annealing is too sharp to be trusted."""
        is_followed = found.bulk.is_hardly_bent or have_settled(outposts)
        parts = [(1 - _OUTPOSTS, found.mixture), (_OUTPOSTS, mixture_of(outposts))]
        found = self._redrawn(found, TMixture.of(parts), 0)
        if found.efficiency >= _FAIR and is_followed:
            return found
        if found.efficiency < _LEAST:
            found = self._annealed(found, ANNEALING_MOVES[:-1], _FAIR)
        return found._replace(doubt=_DOUBT)

    def fit(self) -> Fit:
        search = self.finder.pooled()
        found = self._refined(search)
        if outposts := self._outposts(found):
            found = self._with_outposts(found, outposts)
        else:
            found = self._annealed(found, ANNEALING_MOVES, _LEAST)
        if found.log_mass < search.log_mass - 1.5 - 0.1 * search.stages:
            masses = f"{search.log_mass:.1f} and {found.log_mass:.1f}"
            raise EvidenceError(f"its search and its draws disagree on the log mass: {masses}")
        return found


@np.errstate(all="ignore")
def fitted(problem: Problem, region: Node | None, effort: Effort) -> Fit:
    """To the posterior, or to its part in a region."""
    return _Fitting(Finder(problem, region, effort)).fit()


@np.errstate(all="ignore")
def far_point(
    problem: Problem, base: Fit | None, value: Node, chance: float, effort: Effort
) -> float:
    """About the point that the value exceeds with this chance."""
    d = problem.dimensions
    search = Search(problem.target(value), d, 1000, effort)
    if base:
        size, known = base.search.size, base.mixture.dimensions
        search.size, search.power, search.mixture = size, 1.0, base.search.mixture.extended(d)
        search.points = np.vstack(
            [base.search.points, normal_scores(effort.lanes(size), d)[known:]]
        )
        search.aim_at(search.target)
    search.climb(math.log(chance))
    return search.level
