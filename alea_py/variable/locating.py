"""Where a variable lies: its mode, its bounds and its shortest intervals."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from alea_py.arrays import Floats
from alea_py.errors import LimitError, NotExactError, UsageError
from alea_py.graph.forms import SCALAR
from alea_py.graph.model import Model
from alea_py.integrals.ranges import range_of
from alea_py.integrals.shapes import may_have_density
from alea_py.laws.law import Law
from alea_py.methods import exact
from alea_py.passes.common import for_any_method, for_formulas
from alea_py.passes.flatten import continuous_draws, flattened
from alea_py.passes.truncate import truncated
from alea_py.results.estimate import Estimate, Estimates, Quality
from alea_py.results.tables import Table
from alea_py.values.columns import Value, check_numbers, from_values, to_floats

Curve: TypeAlias = Callable[[Floats], Estimates]

_ROUNDING = 4e-15
_POINTS, _MOST_ROUNDS = 33, 40
_MOST_PEAKS = 4
_SHARES = np.linspace(0, 1, 65)  # of the mass outside an interval, that lie below it


class _Peak(NamedTuple):
    """A stretch that holds a greatest value."""

    low: float
    high: float
    height: float


def _climbed(height: Callable[[Floats], Floats], low: float, high: float) -> _Peak:
    """It narrows the stretch until rounding leaves the curve flat on it."""
    for _ in range(_MOST_ROUNDS):
        points = np.linspace(low, high, _POINTS)
        heights = height(points)
        top = heights.max()
        level = np.flatnonzero(heights >= top * (1 - math.copysign(_ROUNDING, top)))
        low, high = points[max(level[0] - 1, 0)], points[min(level[-1] + 1, _POINTS - 1)]
        if not high - low < (points[-1] - points[0]) / 2:
            break
    return _Peak(float(low), float(high), float(top))


def _highest(height: Callable[[Floats], Floats], points: Floats) -> _Peak:
    """Of the peaks that show at the points. Of equal ones, the first."""
    heights = height(points)
    padded = np.pad(heights, 1, constant_values=-np.inf)
    tops = np.flatnonzero((heights >= padded[:-2]) & (heights >= padded[2:]))
    best = np.sort(tops[np.argsort(-heights[tops], kind="stable")[:_MOST_PEAKS]])
    edges = np.pad(points, 1, mode="edge")
    peaks = [_climbed(height, edges[place], edges[place + 2]) for place in best]
    top = max(peak.height for peak in peaks)
    return next(p for p in peaks if p.height >= top * (1 - math.copysign(1e-12, top)))


def _simplest(low: float, high: float) -> float:
    """The number in the range that has the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{(low + high) / 2:.{digits}e}") for digits in range(17))
    return next((x for x in rounded if low <= x <= high), low)


def is_discrete(model: Model) -> bool:
    model = flattened(model.prepared(for_formulas))
    if model.root.form != SCALAR or not continuous_draws(model.order):
        return True
    return not may_have_density(model.root)


def mode_of_table(table: Table) -> Value:
    chances, errors = np.asarray(table.probabilities), np.asarray(table.probabilities.stderr)
    best = int(np.argmax(chances >= chances.max() * (1 - 1e-12)))
    is_close = chances[best] - chances < 3 * np.hypot(errors, np.max(errors))
    if table.probabilities.samples and is_close.sum() > 1:
        raise LimitError(
            "most_likely: the draws cannot tell the likeliest values apart; see X.table(), "
            "or raise `samples`"
        )
    return list(table)[best]


@np.errstate(all="ignore")
def mode_of_count(law: Law) -> int:
    """For a law with too many values for a table."""
    points = np.unique(law.quantile(np.linspace(1e-9, 1 - 1e-9, 257))).astype(float)
    peak = _highest(lambda x: law.log_density(np.round(x)), points)
    near = np.unique(np.linspace(peak.low - 1, peak.high + 1, 1000).round())
    logs = law.log_density(near)
    return int(near[np.argmax(logs >= logs.max() - 1e-14)])


def mode_of_density(pdf: Curve, quantile: Curve, rough: Curve, ends: tuple[float, ...]) -> Estimate:
    """A value that holds mass by itself is likelier than any that has a density."""
    found = rough(np.linspace(0, 1, 130)[1:-1])
    points, counts = np.unique(np.asarray(found), return_counts=True)
    if counts.max() > 1:
        return Estimate(points[counts.argmax()], 0.0, Quality("quadrature"))
    tails = np.asarray(quantile(np.array([1e-9, 1e-4, 1 - 1e-4, 1 - 1e-9])))
    points = np.unique([*points, *tails, *filter(math.isfinite, ends)])
    heights = np.asarray(pdf(points))
    is_top = heights >= heights.max() * (1 - _ROUNDING)
    if heights.max() < np.inf and np.ptp(points[is_top]) > 0 and is_top.sum() > 4:
        raise UsageError(
            "most_likely: the density is flat at its top, so no one value is likeliest"
        )
    low, high, height = _highest(lambda x: np.asarray(pdf(x)), points)
    if not ends:  # it may lie in the last of the mass, beyond the points
        low -= (low == points[0]) * 1e-8 / height
        high += (high == points[-1]) * 1e-8 / height
    return Estimate(_simplest(low, high), high - low, Quality("quadrature"))


def support(model: Model) -> tuple[float, float]:
    model = model.prepared(for_any_method)
    if model.root.form != SCALAR:
        raise UsageError("support is for one number; ask it of each element, as in X[0].support()")
    solver = exact.QUICK.solver(model)
    try:
        if not (law := solver.law(solver.model.root)):
            tables = solver.tables(solver.model.root)
            law = tables.fine if tables.whole else None
    except NotExactError:
        law = None
    if law and hasattr(law, "probabilities"):
        values = check_numbers(law.distinct[0][law.probabilities > 0], "support")  # type: ignore[attr-defined]
        return min(values.tolist()), max(values.tolist())
    if law and law.tight_support:
        return law.support()
    low, high = range_of(truncated(model).root)
    return float(low), float(high)


def shortest_in_table(table: Table, level: float) -> tuple[Estimate, Estimate]:
    """Of equally short ones, that which holds the most."""
    values = to_floats(from_values(list(table)), "interval")
    chances = table.probabilities
    order = np.argsort(values)
    values, below = values[order], np.append(0, np.asarray(chances)[order].cumsum())
    ends = below.searchsorted(below[:-1] + level - 1e-12)
    starts = np.flatnonzero(ends < len(below))
    ends = np.maximum(ends[starts], starts + 1)
    widths = np.round((values[ends - 1] - values[starts]) / (np.ptp(values) or 1), 12)
    best = np.lexsort((np.round(below[starts] - below[ends], 12), widths))[0]
    step = np.diff(values).max(initial=0) if chances.samples else 0.0
    quality = chances._quality._replace(probability=False)
    low, high = (Estimate(values[end], step, quality) for end in (starts[best], ends[best] - 1))
    return low, high


def shortest_by_quantiles(
    quantile: Curve, level: float, is_known: bool
) -> tuple[Estimate, Estimate]:
    margin = 0.0 if is_known else 1e-12  # an integral does not reach the very ends

    def ends(tails: Floats) -> Estimates:
        return quantile(np.array([tails, tails + level]).clip(margin, 1 - margin))

    def shortness(tails: Floats) -> Floats:
        low, high = np.asarray(ends(tails))
        return np.asarray(low - high)

    tails = (1 - level) * _SHARES
    found = ends(tails)
    if found.samples:
        return _shortest_of_sampled(found)
    low, high, _ = _highest(shortness, tails)
    found = ends(np.array([low, _simplest(low, high), high]))
    values, stderr = np.asarray(found), np.max(np.asarray(found.stderr))
    bounds = np.ptp(values, axis=1) + stderr + 100 * margin * np.ptp(values)
    if low > 0 and high < tails[-1]:  # near its least, the width moves with the square of a shift
        noise = stderr + np.spacing(np.abs(values).max())
        bounds += 4 * math.sqrt(noise * np.ptp(values))
    first, last = Estimates(values[:, 1], bounds, Quality("quadrature"))
    return first, last


def _shortest_of_sampled(ends: Estimates) -> tuple[Estimate, Estimate]:
    """The errors span every interval that the draws cannot tell from the shortest."""
    values = np.asarray(ends)
    errors = np.asarray(ends.stderr)
    errors = np.where(np.isfinite(errors), errors, 0.0)
    widths = values[1] - values[0]
    best = int(widths.argmin())
    is_close = widths <= widths[best] + 2 * np.hypot(*errors[:, best])
    spread = np.abs(values[:, is_close] - values[:, best, None]).max(1) / 2
    before, after = max(best - 1, 0), min(best + 1, len(widths) - 1)
    shift = np.abs(values[:, after] - values[:, before]) / (after - before) / 2
    stderr = np.hypot(spread, np.maximum(errors[:, best], shift))
    first, last = map(Estimate, values[:, best], stderr, [ends._quality] * 2)
    return first, last
