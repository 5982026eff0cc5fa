"""Weighted draws of scores: from a mixture, and if that is not near enough, annealed from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes, Stream
from alea_py.core.uniform import UNIT
from alea_py.laws.law import Draws, Law
from alea_py.laws.vector import as_vector
from alea_py.methods.adaptive.mixture import PASSES, VERDICT, Heights, TMixture
from alea_py.methods.adaptive.target import Target, log_prior
from alea_py.runtime.running import check_cancelled
from alea_py.values.columns import Vector


class Tilt(NamedTuple):
    """A region, where a target's margin is infinite, and how much more it is to be drawn."""

    region: Target
    log_factor: float


class Annealing(NamedTuple):
    """Moves from the mixture towards the target (Neal, 2001)."""

    moves: int = 0
    step: float = 1.0
    tilts: Sequence[Tilt] = ()


class Proposal(Law):
    """A draw is the scores, and then their log weight. The mean weight is the target's mass."""

    name = "the adaptive sampler"

    def __init__(self, mixture: TMixture, target: Target, annealing: Annealing) -> None:
        self.mixture = mixture
        self.target = target
        self.annealing = annealing
        d, count = mixture.dimensions, len(mixture.shares)
        each = target.load.cost + 50 + (count + 1) * (d * d // 8 + 10)
        python = target.load.python or any(tilt.region.load.python for tilt in annealing.tilts)
        self.load = target.load._replace(cost=each * (1 + annealing.moves), width=3, python=python)

    def _log_ratios(self, points: Floats, density: Heights) -> tuple[Floats, Floats]:
        """Of the tilted target to the mixture, and of the tilted target to the target."""
        log_weights, margins = self.target(points)
        tilts: Floats = np.zeros(len(margins))
        for region, log_factor in self.annealing.tilts:
            tilts = np.where(region(points)[1] == np.inf, np.maximum(tilts, log_factor), tilts)
        logs = log_weights + log_prior(points) - density.logs + tilts
        return np.where(margins == np.inf, logs, -np.inf), tilts

    @np.errstate(all="ignore")
    def weighted(self, lanes: Lanes) -> tuple[Floats, Floats]:
        mixture, (moves, step, _) = self.mixture, self.annealing
        points = mixture.draw(lanes)
        density = mixture.density(points)
        ratios, tilts = self._log_ratios(points, density)
        total = ratios.copy()
        for move in range(1, moves + 1):
            check_cancelled()
            own = lanes.enter(PASSES, move)
            is_jump = move % 4 == 0 and len(mixture.shares) > 1
            proposed = mixture.draw(own) if is_jump else mixture.nudged(points, density, step, own)
            there = mixture.density(proposed)
            new_ratios, new_tilts = self._log_ratios(proposed, there)
            is_taken = np.log(own.draw(UNIT, VERDICT)) < move / (moves + 1) * (new_ratios - ratios)
            points = np.where(is_taken, proposed, points)
            ratios, tilts = np.where(is_taken, (new_ratios, new_tilts), (ratios, tilts))
            density = density.replaced(is_taken, there)
            total += ratios
        return points, total / (moves + 1) - tilts

    def draw(self, draws: Draws) -> Vector:
        if not isinstance(draws, Stream):
            self.unknown("sampler for this device")
        points, logs = self.weighted(draws.inner(0).lanes)
        return as_vector(np.vstack([points, logs]))
