"""A model's evidence in scores, with the effects of a hierarchy drawn about their data."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.uniform import UNIT
from alea_py.errors import NoQuantileError, NotExactError
from alea_py.graph import build
from alea_py.graph.model import Model, is_log_weight
from alea_py.graph.nodes import Const, Input, Node
from alea_py.graph.walks import components
from alea_py.methods.adaptive.centring import (
    Hierarchy,
    centred,
    hierarchy_in,
    with_effects_gaussian,
    with_effects_scaled,
    with_levels_parted,
)
from alea_py.methods.adaptive.conditional import stacked_grid
from alea_py.methods.adaptive.finding import rough_points
from alea_py.methods.adaptive.measuring import Measurement, Posterior, measured
from alea_py.methods.adaptive.need import is_rare
from alea_py.methods.adaptive.problem import MOST_DIMENSIONS, Problem
from alea_py.methods.adaptive.search import Effort, LostError
from alea_py.methods.adaptive.staircase import Stairs
from alea_py.methods.adaptive.target import Target
from alea_py.methods.adaptive.tilting import PROFILED, Effect, effects_in, stairs_of, tilted
from alea_py.passes.scores import coordinates
from alea_py.values import operations as ops

_MOST_CONDITIONS = 3  # independent ones; of more, those that are not rare are left to rejection
_MOST_LEVELS = 2  # of effects that are tilted, one after another


class Reshaping(NamedTuple):
    """What a rough search has shown of a hierarchy."""

    stairs: Sequence[Sequence[Stairs | None]] = ()  # for each level, and each effect in it
    measurement: Measurement | None = None


def is_scorable(nodes: Sequence[Node]) -> bool:
    with suppress(NoQuantileError):
        coordinates(nodes, of_scores=True)
        return True
    return False


def _unguarded(target: Target, effort: Effort, points: Floats) -> Floats:
    """The log weight, which may be undefined just outside the conditions."""
    try:
        return np.asarray(effort.values(target, points)[0])
    except (ArithmeticError, ValueError):
        return np.full(points.shape[1], np.nan)


class ScoredModel:
    """Of a model that is `opened`. Evidence that has no scores stays as it is."""

    def __init__(self, model: Model) -> None:
        self._take(with_levels_parted(with_effects_gaussian(with_effects_scaled(model))))

    def _take(self, model: Model) -> None:
        groups = components(model.evidence) if model.evidence else []
        if sum(not any(map(is_log_weight, group)) for group in groups) > _MOST_CONDITIONS:
            groups = [group for group in groups if any(map(is_log_weight, group)) or is_rare(group)]
        scorable = {item for group in groups if is_scorable(group) for item in group}
        self.model = model
        self.evidence = [item for item in model.evidence if item in scorable]
        self.others = [item for item in model.evidence if item not in scorable]
        self.swaps = coordinates(self.evidence, of_scores=True)

    def _problem(self, *nodes: Node) -> tuple[Problem, list[Node]]:
        """The evidence in scores, and these nodes too."""
        inputs = [node.inputs[0] for node in self.swaps.values()]
        scored = Model(nodes, self.evidence).swapped(self.swaps)
        problem = Problem(inputs, scored.events, scored.log_weights)
        if problem.dimensions > MOST_DIMENSIONS:
            raise NoQuantileError(f"it has over {MOST_DIMENSIONS} sources")
        return problem, list(scored.roots)

    def _reshaped(self, effort: Effort) -> Reshaping:
        """Measure each level of a hierarchy in turn, and draw it as it was measured."""
        levels: list[list[Stairs | None]] = []
        measurement = None
        with suppress(LostError):  # a full search may yet find a rare condition
            while len(levels) < _MOST_LEVELS and (effects := effects_in(self.evidence)):
                points = rough_points(self._problem()[0], effort)
                levels.append([self._stairs(effect, points, effort) for effect in effects])
                self._take(tilted(self.model, effects, levels[-1]))
            if hierarchy := hierarchy_in(self.evidence):
                points = rough_points(self._problem()[0], effort)
                measurement = self._measurement(hierarchy, points, effort)
                self._take(centred(self.model, hierarchy, measurement))
        return Reshaping(levels, measurement)

    def _reshape(self, reshaping: Reshaping) -> None:
        for stairs in reshaping.stairs:
            self._take(tilted(self.model, effects_in(self.evidence), stairs))
        if reshaping.measurement and (hierarchy := hierarchy_in(self.evidence)):
            self._take(centred(self.model, hierarchy, reshaping.measurement))

    def _log_weight_at(
        self, leaves: Sequence[Node], factor: Node, points: Floats, effort: Effort
    ) -> tuple[Callable[[Floats], Floats], Floats]:
        """Times a factor, as a function of the leaves' values and the other scores; and those."""
        given = {leaf: Input((), leaf.form) for leaf in leaves}
        scores = [own.inputs[0] for source, own in self.swaps.items() if source not in given]
        model = Model([factor], self.evidence).swapped(self.swaps | given)
        scaled = [build.elementwise(ops.MULTIPLY, model.root, own) for own in model.log_weights]
        target = Problem([*given.values(), *scores], (), scaled).target()
        problem = self._problem()[0]
        rest = points[[axis for score in scores for axis in problem.axes(score)]]
        return partial(_unguarded, target, effort), rest

    def _stairs(self, effect: Effect, points: Floats, effort: Effort) -> Stairs | None:
        # Copies of a particle lie side by side, so the first few must be from all over.
        points = points[:, effort.lanes(points.shape[1]).draw(UNIT, 0).argsort()]
        log_weight, rest = self._log_weight_at([effect.source], Const(1.0), points, effort)

        def at_values(values: Floats) -> Floats:
            others = np.tile(rest[:, :PROFILED], values.shape[1] // PROFILED)
            return log_weight(np.vstack([values, others]))

        problem, nodes = self._problem(effect.source, *effect.given)
        with suppress(NotExactError):
            return stairs_of(effect, problem.columns(nodes, points), at_values)
        return None

    def _measurement(self, hierarchy: Hierarchy, points: Floats, effort: Effort) -> Measurement:
        leaves, lengths, spreads = hierarchy.leaves, hierarchy.lengths, hierarchy.spreads
        problem, nodes = self._problem(*leaves, *hierarchy.means, *spreads, hierarchy.noise)
        columns = iter(problem.columns(nodes, points))
        values, means, deviations = (
            stacked_grid([next(columns) for _ in group], lengths, points.shape[1])
            for group in (leaves, hierarchy.means, spreads)
        )
        noise = float(np.median(np.asarray(next(columns))))
        factor = np.square(build.Expression(hierarchy.noise) / noise).node
        log_weight, rest = self._log_weight_at(leaves, factor, points, effort)
        posterior = Posterior(np.vstack([values, rest]), len(values), means, deviations, log_weight)
        is_effect = np.repeat([spread.varies for spread in spreads], lengths[: len(spreads)])
        return measured(posterior, is_effect)._replace(noise=noise)
