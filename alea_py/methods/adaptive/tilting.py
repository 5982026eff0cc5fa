"""Drawing a hierarchy's effects of any family about where the data put them.

In plain scores, effects must move whenever their parameters or an intercept do, which bends the
posterior. So each is drawn from its law times a stand-in for its data, with a weight to undo that.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats, Ints
from alea_py.graph import build
from alea_py.graph.batches import batch_of, is_batch, is_elementwise_law, unbatched
from alea_py.graph.forms import SCALAR, VectorForm, element_count, length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, is_op
from alea_py.graph.walks import substitute, users_of, walk
from alea_py.methods.adaptive.centring import as_gaussian, leaves_of
from alea_py.methods.adaptive.conditional import stacked_grid
from alea_py.methods.adaptive.problem import STANDARD_SCORE, last_as_log_weight, parts_of
from alea_py.methods.adaptive.staircase import Staircase, Stairs, levels_of
from alea_py.passes.scores import Quantile
from alea_py.values import operations as ops
from alea_py.values.columns import Column, ConstantVector

PROFILED = 16  # draws of the posterior, at each of which the likelihood is traced
_TRACED_AT = np.sinh(np.linspace(-5, 5, 61))  # in deviations of the posterior
_REACH = 5.0  # the furthest score of a law at which it is traced
_FEWEST_EDGES, _MOST_EDGES = 12, 40
_ROOT = 4  # of the likelihood, whose even rises give steps that are near the best
_LINEAR = ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.NEGATIVE, ops.AT_PLACES, ops.STACK


class Effect(NamedTuple):
    """A source, and the linear predictor through which alone the data see it."""

    source: Source
    groups: Ints  # the source's element in each row of the predictor
    ends: Sequence[Node]  # the predictor where the source is 0, and where it is 1
    is_scaled: bool  # by something random

    @property
    def given(self) -> list[Node]:
        return [*self.ends, *unbatched(self.source).inputs]


def _filled(source: Source, value: float) -> Node:
    size = length(source.form)
    return build.constant_vector(ConstantVector(np.full(size, value))) if size else Const(value)


def _is_linear_in(user: Node, node: Node) -> bool:
    is_flat = element_count(user.form) == length(user.form) or user.form == SCALAR
    is_divisor = is_op(user, ops.DIVIDE) and user.inputs[1] is node
    return is_op(user, *_LINEAR) and is_flat and not is_divisor


def _as_effect(source: Source, users: dict[Node, list[Node]]) -> Effect:
    predictor: Node = source
    alone: dict[Node, Node] = {}  # stacks, with 0 in the rows that it does not move
    groups, is_scaled = np.arange(element_count(source.form)), False
    while len(users[predictor]) == 1 and _is_linear_in(user := users[predictor][0], predictor):
        if is_op(user, ops.AT_PLACES):
            groups = groups[np.asarray(user.detail)]
        elif is_op(user, ops.STACK):
            rows = [row if row is predictor else Const(0.0) for row in user.inputs]
            alone[user] = user.with_inputs(rows)
        elif is_op(user, ops.MULTIPLY, ops.DIVIDE):
            is_scaled |= all(factor.varies for factor in user.inputs)
        groups = np.resize(groups, element_count(user.form))
        predictor = user
    ends = [
        substitute([predictor], alone | {source: _filled(source, end)})[0] for end in (0.0, 1.0)
    ]
    return Effect(source, groups, ends, is_scaled)


def effects_in(evidence: Sequence[Node]) -> list[Effect]:
    """Of the leaves that are not Gaussian and have a random law, those that are drawn apart."""
    model = Model([], Model([], evidence).log_weights)
    users = users_of(model.order)
    effects: list[Effect] = []
    needed: set[Node] = set()
    for leaf in leaves_of(model.order):
        is_likely = is_elementwise_law(leaf) and (leaf.inputs or is_batch(leaf))
        if not is_likely or as_gaussian(leaf) or leaf in needed:
            continue
        effect = _as_effect(leaf, users)
        under = set(walk(effect.given))
        if (leaf.inputs or effect.is_scaled) and not any(e.source in under for e in effects):
            effects.append(effect)
            needed |= under
    return effects


def _steps(levels: Floats, logs: Floats, count: int) -> tuple[Floats, Floats]:
    """Edges and heights, from the log likelihood at these levels. It has a row for each draw."""
    heights = np.nan_to_num(np.exp(logs - np.fmax.reduce(logs, 1, keepdims=True))).mean(0)
    if not (peak := heights.max()):
        return np.zeros(count), np.ones(count + 1)
    one_peak = np.minimum(
        np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]
    )
    # The peak is low by as much as the draws disagree, and so the stand-in must be wider.
    roots = (one_peak / peak) ** (peak**2 / _ROOT)
    travel = np.abs(np.diff(roots, prepend=roots[0])).cumsum()
    marks = np.linspace(0, travel[-1], 2 * count + 3)
    return np.interp(marks[2:-1:2], travel, levels), np.interp(marks[1::2], travel, roots) ** _ROOT


@np.errstate(all="ignore")
def stairs_of(
    effect: Effect, columns: Sequence[Column], log_weight: Callable[[Floats], Floats]
) -> Stairs:
    """From draws of the posterior: of the source, and then of what it is `given`.

    `log_weight` takes values of the source. All else is as in the first few draws, over and over.
    """
    size, draws = element_count(effect.source.form), len(columns[0])
    values, *parameters = (stacked_grid([c], [size], draws) for c in (columns[0], *columns[3:]))
    offsets, slopes = levels_of(effect.groups, columns[1:3], size, draws)
    law = unbatched(effect.source).family.law(*map(np.ravel, parameters))
    law.cdf(values.ravel())  # one that has none raises
    # The likelihood may be undefined where the law never goes.
    ends = (law.from_scores(np.full(values.size, score)) for score in (-_REACH, _REACH))
    reached = np.hstack([values, *(np.asarray(end).reshape(values.shape) for end in ends)])
    count = int(np.clip(6 * math.sqrt(size), _FEWEST_EDGES, _MOST_EDGES))
    rows = []
    for j, seen in enumerate(offsets + slopes * values):
        levels = np.median(seen) + seen.std() * _TRACED_AT
        traced = (levels[:, None] - offsets[j, :PROFILED]) / slopes[j, :PROFILED]
        moved = np.tile(values[:, :PROFILED], len(levels))
        moved[j] = traced.clip(reached[j].min(), reached[j].max()).ravel()
        rows.append(_steps(levels, log_weight(moved).reshape(-1, PROFILED).T, count))
    return Stairs(*map(np.array, zip(*rows, strict=True)))


def tilted(model: Model, effects: Sequence[Effect], found: Sequence[Stairs | None]) -> Model:
    """It has the same law and the same evidence."""
    swaps: dict[Node, Node] = {}
    weights = []
    for effect, stairs in zip(effects, found, strict=True):
        if stairs:
            source = effect.source
            inputs = batch_of(STANDARD_SCORE, [], source.form), *effect.given
            detail = Staircase(unbatched(source).family, effect.groups, stairs)
            vector = Op(inputs, ops.QUANTILE, VectorForm(len(stairs.edges) + 1, SCALAR), detail)
            scores = parts_of(vector, [source])[source]
            quantile = Quantile(source.family, of_scores=True)
            swaps[source] = Op((scores, *source.inputs), ops.QUANTILE, source.form, quantile)
            weights.append(last_as_log_weight(vector))
    return model.with_evidence([*model.evidence, *weights]).swapped(swaps)
