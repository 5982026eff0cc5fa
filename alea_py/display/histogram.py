"""The shape of a law of numbers, as a histogram or a curve, and as HTML."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.results.tables import BAR_COLOUR

LEVELS = np.array([0.0005, 0.25, 0.75, 0.9995])
_LEAST_ATOM = 0.01  # of the draws


class Shape(NamedTuple):
    """A density at some points, or between them if they are one more; and any atoms' chances."""

    points: Floats
    heights: Floats
    atoms: Mapping[float, float] = {}


def visible_range(q: Floats, is_log: bool = False) -> tuple[float, float]:
    """From the quantiles at `LEVELS`, a range in which a long tail does not flatten the rest."""
    low, lower, upper, high = map(float, q)
    reach = np.inf if is_log else 5 * (upper - lower) or np.inf
    return max(low, lower - reach), min(high, upper + reach)


def spaced(q: Floats, count: int, is_log: bool) -> Floats:
    """Evenly, across the visible range. A logarithmic axis shows only what is positive."""
    low, high = visible_range(q, is_log)
    if is_log and high > 0:
        return np.geomspace(low if low > 0 else high * 1e-4, high, count)
    return np.linspace(low, high, count)


def lattice_step(values: Floats) -> float:
    """Of sorted, distinct values: a step of which their gaps are all multiples, or else 0."""
    gaps = np.diff(values)
    if not len(gaps) or np.ptp(values) > 1e6 * gaps.min():
        return 0.0
    steps = [gaps.min() / parts for parts in (1, 2, 3, 4, 5)]
    return next((s for s in steps if np.allclose(gaps / s, np.rint(gaps / s), 0, 1e-6)), 0.0)


def cell_widths(values: Floats) -> Floats:
    """The stretch that each of some sorted values stands for."""
    if len(values) < 2:
        return np.ones(len(values))
    return np.full(len(values), step) if (step := lattice_step(values)) else np.gradient(values)


def _bin_edges(values: Floats, q: Floats, bins: int, is_log: bool) -> Floats:
    """Values on a lattice get bins of a whole number of steps, or they would show a comb."""
    low, high = visible_range(q)
    if not low < high:
        return np.array([low - 0.5, low + 0.5])
    shown = np.unique(values[(values >= low) & (values <= high)])
    is_whole = (shown == np.rint(shown)).all() and max(-low, high) < 2**51
    step = np.gcd.reduce((shown - low).astype(np.int64)) if is_whole else lattice_step(shown)
    if is_log or not step:
        return spaced(q, bins + 1, is_log)
    width = step * np.ceil((high - low + step) / step / bins - 1e-9)
    return np.arange(low - step / 2, high + width, width)


def atoms_of(draws: Floats) -> dict[float, float]:
    """The values that many draws share, among draws that are otherwise continuous."""
    values, counts = np.unique(draws, return_counts=True)
    is_atom = counts >= max(5, _LEAST_ATOM * len(draws))
    usual_count = np.median(counts if is_atom.all() else counts[~is_atom])
    if usual_count > 5 or lattice_step(values) or is_atom.sum() > 6:
        return {}
    return dict(zip(values[is_atom].tolist(), (counts[is_atom] / len(draws)).tolist(), strict=True))


def histogram(
    values: Floats, weights: Floats | None, bins: int | Sequence[float], is_log: bool = False
) -> Shape:
    atoms = atoms_of(values[np.isfinite(values)]) if weights is None else {}
    kept = np.isfinite(values) & ~np.isin(values, list(atoms))
    if weights is None:  # NumPy is several times as fast on sorted values with no weights
        total, values = len(values), np.sort(values[kept])
    else:
        total, values, weights = 1, values[kept], weights[kept]
    if isinstance(bins, int):
        q = np.quantile(values, LEVELS, weights=weights, method="inverted_cdf")
        edges = np.unique(_bin_edges(values, q, bins, is_log))
    else:
        edges = np.asarray(bins, float)
    sums, _ = np.histogram(values, edges, weights=weights)
    return Shape(edges, sums / total / np.diff(edges), atoms)


def without_poles(x: Floats, y: Floats) -> Floats:
    """A density that soars at an end is cut off there, or it would flatten the rest."""
    y = np.where(np.isfinite(y), y, np.nan)
    widths = np.gradient(x)
    known = np.isfinite(y)
    cap = 2 * np.quantile(y[known], 0.97, weights=widths[known], method="inverted_cdf")
    first, last = np.flatnonzero(y <= cap)[[0, -1]]
    places = np.arange(len(y))
    soars = np.nanmax(y) > 3 * cap
    return np.where(soars & ((places < first) | (places > last)), np.nan, y)


def shape_html(shape: Shape) -> str:
    points, heights, atoms = shape
    low, high = min([points[0], *atoms]), max([points[-1], *atoms])
    x = 4 + 352 * (points - low) / (high - low)
    y = 104 - 90 * np.nan_to_num(heights / (np.nanmax(heights) or 1), nan=1.0)
    if len(x) > len(y):  # a histogram
        x, y = x.repeat(2)[1:-1], y.repeat(2)
    corners = zip(x, y, strict=True)
    outline = " ".join(f"{a:.1f},{b:.1f}" for a, b in [(x[0], 104), *corners, (x[-1], 104)])
    digits = 2 - int(np.floor(np.log10(high - low)))
    marks = [round(float(mark), digits) + 0.0 for mark in np.linspace(low, high, 3)]
    anchors = ("start", "middle", "end")
    texts = [
        (place, 120, anchor, f"{mark:.15g}")
        for place, anchor, mark in zip((0, 180, 360), anchors, marks, strict=True)
    ]
    stems = ""
    for value, chance in atoms.items():
        place = 4 + 352 * (value - low) / (high - low)
        stems += f'<rect x="{place - 2:.1f}" y="14" width="4" height="90"/>'
        texts.append((round(place), 10, anchors[int(place // 121)], f"P = {chance:.2g}"))
    labels = "".join('<text x="{}" y="{}" text-anchor="{}">{}</text>'.format(*own) for own in texts)
    return (
        '<svg width="360" height="124" role="img">'
        f'<polygon fill="{BAR_COLOUR}" points="{outline}"/>'
        f'<g fill="currentColor" font-size="12">{stems}{labels}</g></svg>'
    )
