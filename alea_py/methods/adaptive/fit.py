"""From evidence in scores to a mixture whose weighted draws can be trusted."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.callbacks.records import LostError
from alea_py.core.lanes import Lanes
from alea_py.errors import EvidenceError
from alea_py.graph import build
from alea_py.graph.forms import SCALAR, element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op, is_op
from alea_py.graph.sources import few_values_of
from alea_py.graph.walks import walk
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import LawFamily
from alea_py.methods.adaptive.margins import alternatives, margin_of, spelt_out
from alea_py.methods.adaptive.mixture import TMixture, normal_scores
from alea_py.methods.adaptive.proposal import Annealing, Proposal
from alea_py.methods.adaptive.search import Effort, Search, resampled
from alea_py.methods.adaptive.target import Target, shared_out
from alea_py.methods.rare import switches_in
from alea_py.passes.scores import Quantile
from alea_py.runtime.points import as_inputs
from alea_py.runtime.program import Program
from alea_py.runtime.weights import effective_count, log_mean_exp
from alea_py.values import operations as ops
from alea_py.values.columns import Column, Value, to_values

MOST_DIMENSIONS = 256
LEAST_LOG_CHANCE = math.log(1e-100)
_MOST_SEARCHES = 12  # for the ways in which one event can hold, or for the cases of one model
_MANY_MODES, _MOST_REPEATS = 3, 5
_MANY_DIMENSIONS = 12  # past which no split or refit is likely to help
_FEW_VALUES = 8
_DEFENCE = 0.07  # the share of draws that are as wide as the prior, or wider
_GOOD, _FAIR, _LEAST = 0.3, 0.12, 0.02  # shares of the draws that are effective
_CONFIRMING = 200  # effective draws
_ANNEALING_MOVES = (4, 16, 64, 256)
# Shapes of the weights' tail (Vehtari and others, 2024).
_LIGHT, _HEAVY = 0.35, 0.7
_COARSE_FROM = 7.5  # a score that a uniform can hardly hold


class Problem(NamedTuple):
    """Evidence, as functions of the inputs. The weights are valid only where the events hold."""

    inputs: Sequence[Node]
    events: Sequence[Node]
    log_weights: Sequence[Node]

    @property
    def dimensions(self) -> int:
        return sum(element_count(node.form) for node in self.inputs)

    def target(self, margin: Node | None = None) -> Target:
        log_weight = build.fold(ops.ADD, self.log_weights or [Const(0.0)])
        return Target(self.inputs, self.events, log_weight, margin or Const(math.inf))

    def columns(self, nodes: list[Node], points: Floats) -> list[Column]:
        program = Program(Model(nodes, (), self.inputs))
        return program.columns(Lanes(0, 0, points.shape[1]), as_inputs(self.inputs, points))


class Fit(NamedTuple):
    mixture: TMixture
    log_mass: float
    efficiency: float
    annealing: Annealing
    search: Search


class _Trial(NamedTuple):
    points: Floats
    weights: Floats
    log_mass: float
    efficiency: float


def _values(family: LawFamily, parameters: Sequence[Node]) -> Sequence[Value]:
    """None at all, unless they are few."""
    if isinstance(family, FiniteLaw) and len(family.weights) <= _FEW_VALUES:
        return to_values(family.values) if isinstance(family.values, np.ndarray) else ()
    values = few_values_of(family, parameters) or ()
    return values if len(values) <= _FEW_VALUES else ()


def _cases(problem: Problem, columns: Callable[[list[Node]], list[Column]]) -> list[Node]:
    """The values of each small discrete source, and the sides of each switch.

    One that explains the data best in the end may look hopeless on the way, so each gets a search.
    """
    order = walk([*problem.events, *problem.log_weights])
    is_listed: dict[Node, bool] = {}  # it rests on small discrete sources alone
    cases: list[Node] = []
    for node in order:
        is_listed[node] = type(node) is not Input and all(is_listed[n] for n in node.inputs)
        if isinstance(node, Op) and isinstance(node.detail, Quantile) and node.form == SCALAR:
            values = _values(node.detail.family, node.inputs[1:])
            is_listed[node] = bool(values)
            cases += [build.elementwise(ops.EQUAL, node, Const(value)) for value in values]
    for switch in switches_in(order):
        if switch.form == SCALAR and not is_listed[switch]:
            cases += [switch, build.elementwise(ops.NOT, switch)]
    if len(cases) <= _MOST_SEARCHES:
        return cases
    found = columns([build.elementwise(ops.WITHOUT_FAULTS, case) for case in cases])
    shares = np.mean(np.array(found) > 0, axis=1)
    return [
        cases[place]
        for place in shares.argsort(kind="stable")[:_MOST_SEARCHES]
        if shares[place] < 0.15
    ]


def _tail_shape(weights: Floats) -> float:
    """Of a generalised Pareto law for the greatest weights, by probability-weighted moments."""
    count = min(len(weights) // 5, 3 * math.isqrt(len(weights)))
    top = np.sort(weights)[-count - 1 :]
    excess = top[1:] - top[0]
    first = excess.mean()
    second = (excess * (1 - (np.arange(count) + 0.65) / count)).mean()
    return float(2 - first / (first - 2 * second)) if first else 0.0


class _Fitting:
    def __init__(self, problem: Problem, region: Node | None, effort: Effort) -> None:
        self.problem, self.region, self.effort = problem, region, effort
        self.dimensions = problem.dimensions
        self.size = int(np.clip(15 * self.dimensions, 1000, 2000))
        self.target = problem.target(region and self._margin(spelt_out(region)))

    def _prior_columns(self, nodes: list[Node]) -> list[Column]:
        return self.problem.columns(nodes, normal_scores(self.effort.lanes(256), self.dimensions))

    def _margin(self, event: Node) -> Node:
        return margin_of(event, self._prior_columns)

    def _searched(self, event: Node | None, size: int) -> Search:
        """Into an event that implies the problem's own, and then to its weights."""
        problem = self.problem
        if event is None:
            search = Search(self.target, self.dimensions, size, self.effort)
        else:
            margin = self._margin(event)
            search = Search(
                Problem(problem.inputs, (), ()).target(margin), self.dimensions, size, self.effort
            )
            search.enter_event(LEAST_LOG_CHANCE)
            if problem.log_weights:
                search.aim_at(problem.target(margin))
        search.temper()
        return search

    def _repeated(self, event: Node | None) -> list[Search]:
        """One that finds several modes may have lost another, so more follow until none is new."""
        searches = [self._searched(event, self.size)]
        is_many = (
            len(searches[0].mixture.shares) >= _MANY_MODES
            and searches[0].mode_count() >= _MANY_MODES
        )
        while is_many and len(searches) < _MOST_REPEATS:
            known = TMixture.of([(1.0, search.proposal()) for search in searches])
            searches.append(new := self._searched(event, 2 * self.size))
            shortfall = new.proposal().density(new.points).logs - known.density(new.points).logs
            if np.mean(shortfall > 5) < 0.003:
                break
        return searches

    def _starts(self) -> list[Node | None]:
        """Events that each get a search. None is the whole space."""
        events = [*self.problem.events, *filter(None, [self.region])]
        cases = list(
            map(spelt_out, _cases(self.problem._replace(events=events), self._prior_columns))
        )
        if not events:
            return [None, *cases]
        parts = list(map(spelt_out, events))
        ways = list(map(alternatives, parts))
        count = math.prod(map(len, ways))
        chosen = itertools.product(*ways) if count <= _MOST_SEARCHES else [parts]
        starts = [*chosen, *([case, *parts] for case in cases)]
        return [build.fold(ops.AND, start) for start in starts]

    def _pooled(self) -> Search:
        """The particles of all the searches, each in proportion to the mass that it found."""
        searches: list[Search] = []
        failures = []
        for start in self._starts():
            try:
                searches += self._repeated(start)
            except LostError as failure:
                failures.append(failure)
        if not searches:
            raise failures[0]
        pooled = searches[0]
        if len(searches) > 1:
            logs = np.array([search.log_mass for search in searches])
            shares = np.exp(logs - logs.max())
            sizes = [search.size for search in searches]
            rows = resampled((shares / sizes).repeat(sizes), self.size, self.effort)
            pooled.points = np.hstack([search.points for search in searches]).take(rows, 1)
            pooled.log_mass = float(logs.max())  # they may overlap
            parts = zip(shares.tolist(), searches, strict=True)
            pooled.mixture = TMixture.of(
                [(share, own.mixture) for share, own in parts if share > 1e-6]
            )
        if len(searches) + len(failures) > 1:
            pooled.aim_at(self.target)
        pooled.level = math.inf
        if len(searches) > 1:
            pooled.move()
        return pooled

    def _defended(self, search: Search) -> TMixture:
        """Draws as far out as the target, but in every direction, show what was missed."""
        is_event = not self.problem.log_weights
        spread = math.sqrt(max(1.0, -2 * search.log_mass / self.dimensions * is_event))
        wide = TMixture.standard(self.dimensions, spread)
        return TMixture.of([(1 - _DEFENCE, search.proposal()), (_DEFENCE, wide)])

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
        return _Trial(points, weights, top + math.log(weights.mean()), efficiency)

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

    def _refined(self, search: Search) -> Fit:
        search.refit(np.ones(self.size))
        best, trial = self._checked(search)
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
            # A later fit has seen more, so it is kept unless it is clearly worse.
            if found.efficiency > 0.7 * best.efficiency or found.log_mass > best.log_mass + 0.2:
                best = found
            if not has_gained and (tries > 0 or best.efficiency >= _FAIR):
                break
        return best

    def fit(self) -> Fit:
        search = self._pooled()
        self._check_reach(search.points)
        found = self._refined(search)
        for moves in _ANNEALING_MOVES:
            if found.efficiency >= (_FAIR if found.annealing.moves else _LEAST):
                break
            annealing = Annealing(moves, search.step)
            trial = self._confirmed(found.mixture, annealing, 1000)
            found = Fit(found.mixture, trial.log_mass, trial.efficiency, annealing, search)
        if found.efficiency < _LEAST:
            raise EvidenceError(
                f"under {_LEAST:.0%} of its weighted draws are effective, even with annealing"
            )
        if found.log_mass < search.log_mass - 1.5 - 0.1 * search.stages:
            masses = f"{search.log_mass:.1f} and {found.log_mass:.1f}"
            raise EvidenceError(f"its search and its draws disagree on the log mass: {masses}")
        return found

    def _check_reach(self, points: Floats) -> None:
        nodes = walk(
            [*self.problem.events, *self.problem.log_weights, *filter(None, [self.region])]
        )
        quantiles = [(n.inputs[0], n.detail) for n in nodes if is_op(n, ops.QUANTILE)]
        coarse = {score for score, own in quantiles if isinstance(own, Quantile) and own.is_coarse}
        flags = np.repeat(
            [node in coarse for node in self.problem.inputs],
            [element_count(n.form) for n in self.problem.inputs],
        )
        if points[flags].max(initial=0) > _COARSE_FROM:
            raise EvidenceError(
                "it lies further out in a tail than that law's quantile function reaches"
            )


@np.errstate(all="ignore")
def fitted(problem: Problem, region: Node | None, effort: Effort) -> Fit:
    """To the posterior, or to its part in a region."""
    return _Fitting(problem, region, effort).fit()


@np.errstate(all="ignore")
def rough_points(problem: Problem, effort: Effort) -> Floats:
    """Some that fit the data, by a hasty search."""
    search = Search(problem.target(), problem.dimensions, 500, effort)
    search.most_moves = 6
    search.temper()
    return search.points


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
