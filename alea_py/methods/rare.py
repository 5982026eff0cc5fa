"""The rare branches that a graph shows, and whether some number of draws does them justice."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.backends.settings import reduced
from alea_py.core.lanes import Lanes
from alea_py.errors import AleaError
from alea_py.graph import build
from alea_py.graph.build import elementwise
from alea_py.graph.closed import closed_law
from alea_py.graph.forms import SCALAR, UNKNOWN, is_flat_vector, length
from alea_py.graph.intervals import pieces, region
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op
from alea_py.graph.scopes import Loop, Repeat, inside, run_count
from alea_py.graph.sources import calls_user
from alea_py.graph.walks import rewrite, walk
from alea_py.integrals.shapes import options
from alea_py.methods.method import Options
from alea_py.passes.boost import boosted, may_have_rare_values, rare_chance, rarity
from alea_py.questions.moments import MEAN
from alea_py.questions.question import Ask, tail_order
from alea_py.runtime.conditions import with_rejection
from alea_py.runtime.moments import Moments, as_rows
from alea_py.runtime.points import RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import SummariseEach
from alea_py.runtime.weights import Weights, log_mean_exp
from alea_py.values import operations as ops
from alea_py.values.columns import ConstantVector, is_numeric, pick
from alea_py.values.lookups import Lookup

ENOUGH_HITS, FEWEST_HITS = 100, 10
SELDOM = "a rare branch was drawn too seldom"
_PILOT, _SLOW_PILOT = 512, 16
_SEEN = 3  # hits in the pilot, from which a branch's chance is about known
_MOST_TRIED = 32
_TYPICAL_RUNS = 4  # of a scope whose length is random
# From some roots, a model that can be drawn as it is, under the evidence at hand.
Drawable: TypeAlias = Callable[[Sequence[Node]], Model]


def _pilot(drawable: Drawable, nodes: Sequence[Node], size: int) -> tuple[list[Floats], Floats]:
    """A grid for each node, with -inf where it fails, and each draw's share of the weight."""
    program = Program(drawable([elementwise(ops.WITHOUT_FAULTS, node) for node in nodes]))
    columns = program.columns(Lanes(0, 0, size))
    if not program.weighted:
        return list(map(as_rows, columns)), np.full(size, 1 / size)
    _, rows, shares, _ = Weights.from_logs(size, np.asarray(columns.pop(), float), math.inf)
    if not len(shares):
        return [np.zeros((1, 1)) for _ in nodes], np.ones(1)
    kept = columns if rows is None else [pick(column, rows) for column in columns]
    return list(map(as_rows, kept)), shares / shares.sum()


def _has_fixed_shape(node: Node) -> bool:
    return node.form in (SCALAR, UNKNOWN) or (is_flat_vector(node.form) and bool(node.form.length))


@np.errstate(all="ignore")
def pilot_chances(drawable: Drawable, events: Sequence[Node], size: int) -> list[float]:
    grids, weights = _pilot(drawable, events, size)
    return [float((grid[0] > 0) @ weights) for grid in grids]


def plainly(model: Model) -> Drawable:
    return lambda roots: with_rejection(Model(roots, model.evidence))


@np.errstate(all="ignore")
def with_rare_values_boosted(model: Model, draws: int, of_roots: bool = True) -> Model:
    def means(nodes: list[Node]) -> list[Floats]:
        if not all(map(_has_fixed_shape, nodes)):
            return [np.ones(()) for _ in nodes]
        try:
            grids, _ = _pilot(Model, nodes, _SLOW_PILOT if calls_user(nodes) else _PILOT)
        except AleaError:  # the parameters need the evidence as a guard
            return [np.ones(()) for _ in nodes]
        return [np.maximum(grid, 0).mean(1) for grid in grids]

    return boosted(model, rarity(draws), means, of_roots)


def switches_in(order: Sequence[Node]) -> list[Node]:
    """The events that something other than logic reads, such as `where` or a product."""
    events = {node for node in order if type(node) is Op and node.operation.boolean}
    read = [parent for node in order if events and node not in events for parent in node.inputs]
    return [node for node in dict.fromkeys(read) if node in events and node.varies]


class _Side(NamedTuple):
    """Where the event holds, `node` is `value`."""

    event: Node
    node: Node
    value: Node


def _far_rows(node: Node, table: Array) -> list[_Side]:
    """The entries of a table on each side of its widest gaps."""
    values = np.unique(table[np.isfinite(table)]) if is_numeric(table) else np.empty(0)
    sides = []
    for place in np.argsort(-np.diff(values * 1.0))[:3].tolist():
        below, above = Const(values[place].item()), Const(values[place + 1].item())
        sides.append(_Side(elementwise(ops.LESS_EQUAL, node, below), node, below))
        sides.append(_Side(elementwise(ops.GREATER_EQUAL, node, above), node, above))
    return sides


def _sides(order: Sequence[Node], roots: Sequence[Node]) -> list[_Side]:
    sides = []
    for event in switches_in([*order, Op(tuple(roots), ops.FIRST)]):
        sides.append(_Side(event, event, Const(True)))
        sides.append(_Side(elementwise(ops.NOT, event), event, Const(False)))
    for node in order:
        if type(node) is not Op:
            continue
        if node.operation in (ops.MAXIMUM, ops.MINIMUM):
            # A constant that is seldom reached only shortens a tail.
            sides += [_Side(event, node, own) for own, event in options(node) if own.varies]
        elif node.operation is ops.LOOKUP and isinstance(node.detail, Lookup):
            sides += _far_rows(node, node.detail.values)
    return [side for side in sides if _has_fixed_shape(side.event)]


def _forced(roots: Sequence[Node], node: Node, value: Node) -> list[Node]:
    """The roots with a node replaced, inside scopes too."""

    def in_body(body: Model) -> Model:
        return body.with_nodes(_forced(body.nodes, node, value))

    def rule(own: Node, inputs: list[Node]) -> Node | None:
        if isinstance(own, Repeat) and node in everything_inside(own):
            return Repeat(tuple(inputs), in_body(own.body), own.total, own.adding)
        if isinstance(own, Loop) and node in everything_inside(own):
            return own.changed(tuple(inputs), in_body(own.step))
        return value if own is node else None

    return rewrite(roots, rule)


def everything_inside(scope: Node) -> list[Node]:
    return [inner for node in inside(scope) for inner in (node, *everything_inside(node))]


class RareBranch(NamedTuple):
    """`reach` is how far it moves a draw, in deviations, raised to the order of the moment."""

    reach: float
    event: Node | None  # None inside a scope
    chance: float | Callable[[int], float]  # if it is measured, its effective share of some draws

    def hits_if_it_matters(self, draws: int) -> float:
        """How often that many draws take it, or infinity if it could not move an estimate."""
        if not self._matters(ENOUGH_HITS, draws):
            return math.inf
        hits = (self.chance(draws) if callable(self.chance) else self.chance) * draws
        return hits if self._matters(hits, draws) and hits < rarity(draws) * draws else math.inf

    def _matters(self, hits: float, draws: int) -> bool:
        return self.reach * math.sqrt((hits + 3) / draws) >= 1 / 3


def fewest_hits(branches: Sequence[RareBranch], draws: int) -> float:
    return min([math.inf, *[branch.hits_if_it_matters(draws) for branch in branches]])


def _static_chance(event: Node) -> float | None:
    found = region(event)
    if not found or not (law := closed_law(found.subject)) or not law.has_formulas:
        return None
    return float(sum(law.between(*ends).item() for ends in pieces(found.cuts, law)))


def _measured_chance(drawable: Drawable, event: Node, draws: int) -> float:
    if (known := _static_chance(event)) is not None and not drawable([]).evidence:
        return known
    hit = elementwise(ops.GREATER, elementwise(ops.WITHOUT_FAULTS, event), Const(0))
    program = Program(drawable([hit]))
    reducer = SummariseEach([(MEAN.summariser(), (0,))], program.weighted)
    points = RandomPoints.of(program, Lanes(0, 0, draws))
    (summary,) = reduced(program, reducer, points).parts
    if not summary.effective:
        return 0.0
    found = MEAN.estimate(cast(Moments, summary), independent=True)
    share = float(np.asarray(found.value))
    return share if share in (0, 1) else float(np.square(np.divide(share, found.stderr))) / draws


class _Finder(NamedTuple):
    """`gap` says how far apart two grids of a root are, given the weights of their draws."""

    roots: Sequence[Node]
    drawable: Drawable
    gap: Callable[[Floats, Floats, Floats], float]
    draws: int

    def _reach(self, node: Node, value: Node, event: Node | None) -> float:
        count = len(self.roots)
        nodes = [*self.roots, *_forced(self.roots, node, value), event or Const(False)]
        size = _SLOW_PILOT if calls_user(nodes) else _PILOT // 2
        try:
            grids, weights = _pilot(self.drawable, nodes, size)
        except Exception:  # the branch may be valid only where it is really taken
            return math.inf
        weights = weights * (grids[-1].max(0) <= 0)
        pairs = zip(grids[:count], grids[count:], strict=False)
        gaps = [self.gap(plain, forced, weights / weights.sum()) for plain, forced in pairs]
        return float(np.nan_to_num(np.max(gaps), nan=np.inf, posinf=np.inf))

    def outside_scopes(self, sides: list[_Side], is_capped: bool) -> Iterator[RareBranch]:
        size = _PILOT
        if calls_user([side.event for side in sides]):
            if is_capped:
                sides = [side for side in sides if not calls_user([side.event])]
            else:
                size = min(_PILOT, max(64, self.draws // 8))
        if not sides:
            return
        grids, weights = _pilot(self.drawable, [side.event for side in sides], size)
        least = max(rarity(self.draws) * size, _SEEN - 0.5)
        hits = [np.square((g > 0) @ weights) / ((g > 0) @ np.square(weights)) for g in grids]
        rare = [(side, ~(own >= least)) for side, own in zip(sides, hits, strict=True)]
        for (event, node, value), is_rare in [pair for pair in rare if pair[1].any()][:_MOST_TRIED]:
            if length(event.form):
                mask = build.constant_vector(ConstantVector(is_rare))
                value = elementwise(ops.WHERE, mask, value, node)
                event = Op((elementwise(ops.AND, mask, event),), ops.ANY)
            chance = cache(partial(_measured_chance, self.drawable, event))
            yield RareBranch(self._reach(node, value, event), event, chance)

    def inside_scopes(self, order: Sequence[Node], runs: float) -> Iterator[RareBranch]:
        """Those whose chance has a formula, and the rare values that were not boosted."""
        rare = rarity(self.draws)
        for node in filter(may_have_rare_values, order):
            if 0 < (chance := rare_chance(node, rare) * runs) < rare:
                yield RareBranch(math.inf, None, chance)
            if isinstance(node, Repeat | Loop):
                count = run_count(node)
                own_runs = runs * (_TYPICAL_RUNS if count is None else count)
                body = node.body if isinstance(node, Repeat) else node.step
                for event, inner, value in _sides(body.order, body.roots)[:_MOST_TRIED]:
                    if 0 < (chance := (_static_chance(event) or 0) * own_runs) < rare:
                        yield RareBranch(self._reach(inner, value, None), None, chance)
                yield from self.inside_scopes(body.order, own_runs)

    @np.errstate(all="ignore")
    def branches(self, is_capped: bool) -> list[RareBranch]:
        order = walk(self.roots)
        sides = _sides(order, self.roots)
        found = list(self.outside_scopes(sides, is_capped)) if sides else []
        found += self.inside_scopes(order, 1.0)
        return [branch for branch in found if branch.hits_if_it_matters(self.draws) < math.inf]


def _gap_of_values(order: int, plain: Floats, forced: Floats, weights: Floats) -> float:
    rows = weights > 0
    plain, forced, weights = plain[:, rows], forced[:, rows], weights[rows]
    moved = np.square(forced - plain) @ weights
    spread = np.square(plain - (plain @ weights)[:, None]) @ weights
    return float(np.max(np.where(moved == 0, 0, moved / spread)) ** (order / 2))


def _gap_of_log_weights(plain: Floats, forced: Floats, weights: Floats) -> float:
    return float(np.exp(log_mean_exp(forced[0]) - log_mean_exp(plain[0])))


def in_roots(
    model: Model, asks: Sequence[Ask], options: Options, drawable: Drawable, draws: int
) -> list[RareBranch]:
    """Those that could move a moment."""
    if not (order := tail_order(asks)) or not all(map(_has_fixed_shape, model.roots)):
        return []
    finder = _Finder(model.roots, drawable, partial(_gap_of_values, order), draws)
    return finder.branches(options.capped)


def in_weights(model: Model, draws: int) -> list[RareBranch]:
    """Those that could explain the data far better than the rest."""
    if not model.log_weights:
        return []
    prior = plainly(model.with_evidence(model.events))
    finder = _Finder([build.total(model.log_weights)], prior, _gap_of_log_weights, draws)
    return finder.branches(is_capped=False)
