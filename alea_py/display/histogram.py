"""Histograms, as numbers and as HTML."""

import numpy as np

from alea_py.arrays import Floats
from alea_py.results.tables import BAR_COLOUR


def visible_range(q: Floats) -> tuple[float, float]:
    """From the quantiles at `LEVELS`, a range in which a long tail does not flatten the rest."""
    low, lower, upper, high = map(float, q)
    reach = 5 * (upper - lower) or np.inf
    return max(low, lower - reach), min(high, upper + reach)


LEVELS = np.array([0.0005, 0.25, 0.75, 0.9995])


def histogram(values: Floats, weights: Floats | None, bins: int) -> tuple[Floats, Floats]:
    """Densities and edges. Whole numbers get bins of whole width, or they would show a comb."""
    weights = np.ones(len(values)) if weights is None else weights
    finite = np.isfinite(values)
    low, high = visible_range(
        np.quantile(values[finite], LEVELS, weights=weights[finite], method="inverted_cdf")
    )
    edges = np.linspace(low, high, bins + 1) if low < high else np.array([low - 0.5, low + 0.5])
    if (values == np.round(values)).all() and max(-low, high) < 2**51:
        shown = values[finite].clip(low, high)
        step = max(1, np.gcd.reduce((shown - shown[0]).astype(np.int64)))
        width = step * np.ceil((high - low + step) / step / bins)
        edges = np.arange(low - step / 2, high + width, width)
    edges = np.unique(edges)
    return np.histogram(values, edges, weights=weights)[0] / weights.sum() / np.diff(edges), edges


def histogram_html(heights: Floats, edges: Floats) -> str:
    width, tall = 360 / len(heights), 90 * heights / max(heights.max(), 1e-300)
    bars = "".join(
        f'<rect x="{i * width:.1f}" y="{92 - h:.1f}" width="{width * 0.9:.1f}" height="{h:.1f}"/>'
        for i, h in enumerate(tall)
    )
    places = 2 - int(np.floor(np.log10(np.ptp(edges))))
    marks = [round(float(x), places) + 0.0 for x in np.linspace(edges[0], edges[-1], 3)]
    ticks = "".join(
        f'<text x="{x}" y="108" text-anchor="{anchor}">{mark:.15g}</text>'
        for x, anchor, mark in zip((0, 180, 360), ("start", "middle", "end"), marks, strict=True)
    )
    return (
        f'<svg width="360" height="112" role="img"><g fill="{BAR_COLOUR}">{bars}</g>'
        f'<g fill="currentColor" font-size="12">{ticks}</g></svg>'
    )
