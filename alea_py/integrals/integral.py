"""The mean of some nodes times the weight of some evidence, by nested rules.

A segment's mass is spread over a standard normal score t, on which the trapezoid rule is used. It
converges as fast as any where the integrand is smooth, also with a kink, a peak or a mild pole at
a segment's end, and it reaches far tails. The rule with every other point gives its error.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from alea_py.arrays import Floats, Ints
from alea_py.errors import NotExactError
from alea_py.graph.model import Model
from alea_py.graph.nodes import Op
from alea_py.integrals.breaks import has_waves
from alea_py.integrals.floats import Formula, Values, all_hold, law_in_rows
from alea_py.integrals.levels import Level, Way, nested
from alea_py.integrals.segments import Segments, at_rows
from alea_py.laws.finite import FiniteLaw

TOLERANCE = 2e-10  # of each level, beside the integral of the integrand's size
ROUNDING = 2e-13
_NEAR, _FAR = 8.0, 37.0  # how far the scores go
_SENTINELS = np.array([11.0, 15.0, 21.0, 28.0, 36.0])  # they show whether `_NEAR` is far enough
_NEGLIGIBLE_FROM = 7.0  # past this a point may round to its segment's end
_OFF_BEAT = math.sqrt(0.83)
_PLAIN_WORK = 20  # operations; a point of a dearer integrand counts for more in the budget
_SLOW_QUANTILE = 30  # in points
_BLOCK = 2**16
# The layers of `Sums.layers`. Each numerical level then adds the errors of its step and its reach.
_VALUE, _SIZE, _DOUBT, _ERRORS = range(4)


class Rule(NamedTuple):
    step: float
    reach: float = _NEAR


class _Grid(NamedTuple):
    scores: Floats
    shares: Floats
    rests: Floats
    density: Floats
    fine: Floats  # the weights of the rule
    change: Floats  # those less the weights of the coarser one
    edge: Floats


@lru_cache(maxsize=32)
def _grid(rule: Rule) -> _Grid:
    count = 2 * math.ceil(rule.reach / rule.step / 2)
    sentinels = _SENTINELS if rule.reach == _NEAR else _SENTINELS[:0]
    scores = np.concatenate([-sentinels[::-1], rule.step * np.arange(-count, count + 1), sentinels])
    fine = np.pad(np.full(2 * count + 1, rule.step), len(sentinels))
    change = fine * (-1) ** np.arange(len(scores))
    edge = np.where(np.abs(scores) >= rule.step * count, 1.0, 0.0)
    density = np.exp(-scores * scores / 2) / math.sqrt(math.tau)
    shares, rests = scipy.special.ndtr(scores), scipy.special.ndtr(-scores)
    return _Grid(scores, shares, rests, density, fine, change, edge)


class Sums(NamedTuple):
    """`layers[layer, integrand, row]`, each to be multiplied by exp(log_scale[row])."""

    log_scale: Floats | None
    layers: Floats

    @property
    def values(self) -> Floats:
        return np.asarray(self.layers[_VALUE])

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.layers[_SIZE])

    @property
    def errors(self) -> Floats:
        return np.asarray(self.layers[_DOUBT:].sum(0) + ROUNDING * self.sizes)

    def in_scale(self, log_scale: Floats) -> Floats:
        own = 0.0 if self.log_scale is None else self.log_scale
        return self.layers * np.where(np.equal(own, -np.inf), 0.0, np.exp(own - log_scale))

    def widened(self) -> "Sums":
        if len(self.layers) > 1:
            return self
        layers = np.concatenate([self.layers, np.abs(self.layers), 0 * self.layers])
        return Sums(self.log_scale, layers)

    def by_row(self, rows: Ints, size: int) -> "Sums":
        if len(rows) == size:
            return self
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        if self.log_scale is None:
            return Sums(None, np.add.reduceat(self.layers, firsts, axis=2))
        top = np.maximum.reduceat(self.log_scale, firsts)
        return Sums(top, np.add.reduceat(self.in_scale(top[rows]), firsts, axis=2))


def added(parts: Sequence[Sums]) -> Sums:
    """With their errors in one layer."""
    parts = [
        Sums(p.log_scale, np.stack([p.values, p.sizes, p.layers[_DOUBT:].sum(0)])) for p in parts
    ]
    scales = [np.zeros(p.layers.shape[2]) if p.log_scale is None else p.log_scale for p in parts]
    top = np.max(scales, axis=0)
    return Sums(top, np.sum([part.in_scale(top) for part in parts], axis=0))


def _agree(first: Sums, second: Sums) -> bool:
    values = first.values if second.log_scale is None else first.in_scale(second.log_scale)[_VALUE]
    allowed = 4 * TOLERANCE * second.sizes + second.errors
    return bool(np.all(np.abs(values - second.values) <= allowed))


def _hidden_peaks(logs: Floats) -> Floats:
    """For each row, the top of a parabola through its best points, if they are far apart on it."""
    rows, best = np.arange(len(logs)), logs.argmax(1).clip(1, logs.shape[1] - 2)
    left, middle, right = (logs[rows, best + shift] for shift in (-1, 0, 1))
    bend = 2 * middle - left - right
    is_hidden = (bend > 4) & (bend < np.inf) & (middle >= np.maximum(left, right))
    return np.where(is_hidden, middle + (right - left) ** 2 / (8 * bend), -np.inf)


class Integral:
    """Of a model's roots, where its events hold, times the exponential of its log weights."""

    def __init__(self, model: Model, open_inputs: bool = False) -> None:
        events, weights = model.events, model.log_weights
        self._formula = Formula([*model.roots, *events, *weights])
        self._events = Formula(events)
        self._counts = len(model.roots), len(events)
        self.levels, self.switches = nested(model.nodes, [*model.roots, *weights], open_inputs)
        numeric = [place for place, level in enumerate(self.levels) if level.way is Way.NUMERICALLY]
        self.rules = dict.fromkeys(numeric, Rule(0.14 if len(numeric) < 3 else 0.28))
        self._has_waves = bool(numeric) and has_waves([*model.roots, *weights])
        work = sum(getattr(node.detail, "cost", 1) for node in model.order if isinstance(node, Op))
        self._cost = max(1.0, work / _PLAIN_WORK)
        self._points_left = 0.0

    def _at_points(self, values: Values, shape: tuple[int, ...]) -> Sums:
        self._points_left -= math.prod(shape) * self._cost
        if self._points_left < 0:
            raise NotExactError("the integral does not settle within its budget")
        results = self._formula(values)
        count, event_count = self._counts
        events, weights = results[count : count + event_count], results[count + event_count :]
        layers = np.empty((1, count, *shape))
        for layer, result in zip(layers[0], results, strict=False):
            layer[...] = result
        holds = all_hold(events) if events else np.ones(())
        if not weights:
            return Sums(None, np.where(holds == 0, 0.0, layers * holds) if events else layers)
        is_out = holds == 0
        for weight in weights:
            is_out = is_out | (weight == -np.inf)
        logs = np.where(is_out, -np.inf, sum(weights) + 0 * holds)
        is_bad = ~(logs < np.inf)
        layers = np.where(is_out, 0.0, np.where(is_bad, np.nan, layers))
        return Sums(np.broadcast_to(np.where(is_bad, -np.inf, logs), shape), layers)

    def _inside(self, depth: int, values: Values, rows: Ints, points: Floats) -> Sums:
        """The next level at a table of points of this one. The table's two axes come last."""
        source, shape = self.levels[depth].source, (len(rows), points.shape[1])
        if depth + 1 == len(self.levels):
            return self._at_points(at_rows(values, rows[:, None]) | {source: points}, shape)
        flat = at_rows(values, rows.repeat(shape[1]))
        flat[source] = np.broadcast_to(points, shape).ravel()
        log_scale, layers = self._in_blocks(depth + 1, flat, math.prod(shape))
        layers = layers.reshape(*layers.shape[:2], *shape)
        return Sums(None if log_scale is None else log_scale.reshape(shape), layers)

    def _in_blocks(self, depth: int, values: Values, size: int) -> Sums:
        rule, level = self.rules.get(depth), self.levels[depth]
        each = len(_grid(rule).scores) if rule else len(level.cuts.roots) + 1
        if level.way is Way.SUMMED and level.source.law:
            each = int(level.source.law.value_count())
        block = max(1, _BLOCK // each)
        if size <= block:
            return self._level(depth, values, size)
        spans = [np.arange(start, min(start + block, size)) for start in range(0, size, block)]
        parts = [self._level(depth, at_rows(values, span), len(span)) for span in spans]
        scales = [part.log_scale for part in parts if part.log_scale is not None]
        layers = np.concatenate([part.layers for part in parts], 2)
        return Sums(np.concatenate(scales) if scales else None, layers)

    def _level(self, depth: int, values: Values, size: int) -> Sums:
        level = self.levels[depth]
        if level.way is Way.SUMMED:
            return self._summed(depth, level, values, size)
        segments = Segments.of(level, values, size)
        if level.way is Way.BY_CHANCES:
            middles = segments.middles()[:, None]
            log_scale, layers = self._inside(depth, values, segments.rows, middles).widened()
            found = Sums(None if log_scale is None else log_scale[:, 0], layers[..., 0])
        else:
            if depth + 1 == len(self.levels) and self._events.roots:
                inside = at_rows(values, segments.rows) | {level.source: segments.middles()}
                holds = all_hold([np.ones(len(segments.rows)), *self._events(inside)])
                segments = segments.only((holds != 0) | np.isnan(segments.mass))
            found = self._by_rule(depth, values, segments)
        layers = np.where(segments.mass == 0, 0.0, found.layers * segments.mass)
        layers[_DOUBT] += layers[_SIZE] * segments.rounding(level.way is Way.NUMERICALLY)
        return found._replace(layers=layers).by_row(segments.rows, size)

    def _summed(self, depth: int, level: Level, values: Values, size: int) -> Sums:
        if law := level.source.law:
            table = FiniteLaw(*law.masses(690, np.float64, 2**16)[:2])
            points, chances = table.distinct[0].astype(float), table.probabilities[None]
        else:
            points = np.array(level.cuts({}))
            law, faults = law_in_rows(level.source, level.parameters(values), size)
            logs = [np.broadcast_to(law.log_mass_at(x) + faults, size) for x in points.tolist()]
            chances = np.exp(np.transpose(logs))
        log_scale, layers = self._inside(depth, values, np.arange(size), points[None]).widened()
        top = None
        if log_scale is not None:
            logs_of_terms = log_scale + np.log(np.where(np.isnan(chances), 1, chances))
            top = logs_of_terms.max(1)
            chances = np.exp(logs_of_terms - np.where(top > -np.inf, top, 0)[:, None]) + 0 * chances
        return Sums(top, np.where(chances == 0, 0.0, layers * chances).sum(-1))

    def _by_rule(self, depth: int, values: Values, segments: Segments) -> Sums:
        grid = _grid(self.rules[depth])
        points = segments.points(grid.shares, grid.rests)
        self._points_left -= points.size * _SLOW_QUANTILE * segments.law.has_slow_quantile
        log_scale, layers = self._inside(depth, values, segments.rows, points)
        top = None
        hidden: Floats = np.zeros(())
        if log_scale is None:
            terms = layers * grid.density
        else:
            logs = log_scale + np.log(grid.density)
            peaks = _hidden_peaks(logs)
            top = np.maximum(logs.max(1), peaks)
            finite_top = np.where(top > -np.inf, top, 0)
            terms = layers * np.exp(logs - finite_top[:, None])
            hidden = np.exp(peaks - finite_top)
        is_finite = np.isfinite(terms.sum())
        if not is_finite:
            terms[~np.isfinite(terms) & (np.abs(grid.scores) > _NEGLIGIBLE_FROM)] = 0
        sizes = np.abs(terms[_VALUE]) if len(terms) == 1 else terms[_SIZE]
        totals = terms @ grid.fine
        if len(terms) == 1:
            totals = np.concatenate([totals, [sizes @ grid.fine], 0 * totals])
        if not is_finite or self.rules[depth].reach == _FAR:
            # There may be a pole at an end, where the points have too few digits to follow it.
            crowding = segments.crowding(points, grid.shares, grid.rests)
            totals[_DOUBT] += 2 * (sizes * crowding) @ grid.fine
        errors = [np.abs(terms[_VALUE] @ grid.change) + hidden, sizes @ grid.edge]
        return Sums(top, np.concatenate([totals, errors]))

    def _grid_size(self) -> float:
        return math.prod(rule.reach / rule.step for rule in self.rules.values())

    def _refined(self, found: Sums) -> bool:
        """Whether some rule had to be made finer or wider."""
        errors = found.layers[_ERRORS:]
        # No finer rule removes the noise of rounding.
        shares = np.where(errors > found.layers[_DOUBT], errors / found.sizes, 0.0)
        worst = shares.max((1, 2), initial=0).reshape(-1, 2)[::-1]
        for (depth, rule), (of_step, of_reach) in zip(list(self.rules.items()), worst, strict=True):
            if of_reach > TOLERANCE / 100:
                if rule.reach == _FAR and of_step <= 1e-3:
                    raise NotExactError("the integral may not exist, or lies too far out")
                rule = rule._replace(reach=_FAR)
            if of_step > TOLERANCE:
                # The error of a smooth integrand falls as exp(-c / step).
                factor = math.log(min(of_step, 1.0)) / math.log(TOLERANCE / 30)
                rule = rule._replace(step=rule.step * min(0.8, max(factor, 0.35)))
            self.rules[depth] = rule
        return bool(np.any(worst > (TOLERANCE, TOLERANCE / 100)))

    @np.errstate(all="ignore")
    def __call__(self, inputs: Values, size: int, budget: float) -> Sums:
        """For each of `size` rows of the inputs. `budget` is the most points for one row."""
        self._points_left = budget * size
        earlier = None
        while True:
            before, points = self._points_left, self._grid_size()
            if self.levels:
                found = self._in_blocks(0, inputs, size)
            else:
                found = self._at_points(inputs, (size,)).widened()
            if not np.isfinite(found.layers).all():
                raise NotExactError("the integrand is undefined or infinite in places")
            if not self._refined(found):
                if not self._has_waves or (earlier is not None and _agree(earlier, found)):
                    return found
                # A wave may keep time with a rule and its check, but not also with another rule.
                earlier = found
                self.rules = {d: r._replace(step=r.step * _OFF_BEAT) for d, r in self.rules.items()}
            if (before - self._points_left) * self._grid_size() / points > self._points_left:
                raise NotExactError("the integral does not settle within its budget")
            if min(rule.step for rule in self.rules.values()) < 1e-4:
                raise NotExactError("the integral does not settle")
