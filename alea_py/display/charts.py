"""Drawing on matplotlib Axes. Users' text is never read as mathtext."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.display.histogram import histogram
from alea_py.errors import MissingExtraError
from alea_py.results.estimate import Estimate
from alea_py.results.tables import shorten
from alea_py.values.columns import Value, is_numeric

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import BarContainer
    from matplotlib.typing import ColorType

MAX_BARS = 200
_MAX_NAMES, _MAX_POINTS = 40, 4000


def current_axes() -> "Axes":
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise MissingExtraError.of("X.plot()", "plot", "matplotlib") from error
    return plt.gca()


def literally(value: object) -> str:
    return shorten(str(value), 60).replace("$", r"\$")


def finish(
    ax: "Axes", label: str | None, artist: "Artist | BarContainer", y: str, x: str | None = None
) -> None:
    ax.set_ylabel(literally(y))
    if x is not None:
        ax.set_xlabel(literally(x))
    if label is not None:
        # matplotlib hides a label that starts with an underscore.
        artist.set_label(("\N{ZERO WIDTH SPACE}" if label[:1] == "_" else "") + literally(label))
        ax.margins(y=0.2)  # room for the legend
        ax.legend()


def bars(ax: "Axes", values: Sequence[Value], chances: Floats) -> "BarContainer":
    """Later bars are narrower, so that every layer shows."""
    room = min((0.6 * earlier[0].get_width() for earlier in ax.containers), default=np.inf)
    if all(type(value) in (int, float) for value in values):
        if all(type(value) is int for value in values):
            ax.locator_params(axis="x", integer=True)
        gap = np.diff(values).min() if len(values) > 1 else 1
        return ax.bar(values, chances, min(0.85 * gap, room), alpha=0.85, color=_next_colour(ax))
    rows = np.sort(np.argsort(-chances, kind="stable")[:_MAX_NAMES])
    names = [literally(values[row]) for row in rows]
    if sum(map(len, names)) > 50:
        ax.tick_params(axis="x", labelrotation=90)
    return ax.bar(names, chances[rows], min(0.85, room), alpha=0.85, color=_next_colour(ax))


def _next_colour(ax: "Axes") -> "ColorType":
    """Bars, curves and points all take turns in the cycle that lines use."""
    (line,) = ax.plot([], [])
    line.remove()
    return line.get_color()


def binned(ax: "Axes", values: Floats, weights: Floats | None = None) -> "Artist":
    heights, edges = histogram(values, weights, 60)
    return ax.stairs(heights, edges, fill=True, alpha=0.5, color=_next_colour(ax))


def curve(ax: "Axes", x: Array, y: Array, steps: bool = False) -> "Artist":
    (line,) = ax.plot(x, y, drawstyle="steps-post" if steps else "default")
    ax.update_datalim([(x[0], 0)])
    assert line.sticky_edges.y is not None
    line.sticky_edges.y.append(0)
    ax.autoscale_view()
    return line


def scatter(ax: "Axes", x: Array, y: Array) -> "Artist":
    sides = [side[:_MAX_POINTS] for side in (x, y)]
    across, up = (side if is_numeric(side) else list(map(literally, side)) for side in sides)
    return ax.scatter(across, up, s=6, alpha=0.35, linewidths=0, color=_next_colour(ax))


def heat_map(ax: "Axes", pairs: Sequence[tuple[Value, Value]], chances: Floats) -> "Artist":
    axes = [list(dict.fromkeys(side)) for side in zip(*pairs, strict=True)]
    axes = [
        sorted(side) if all(isinstance(v, int | float) for v in side) else side for side in axes
    ]
    places = [{value: place for place, value in enumerate(side)} for side in axes]
    grid = np.full((len(axes[1]), len(axes[0])), np.nan)
    for (x, y), chance in zip(pairs, chances, strict=True):
        grid[places[1][y], places[0][x]] = chance
    borders = "white" if max(grid.shape) <= 20 else "none"
    image = ax.pcolormesh(
        *map(range, grid.shape[::-1]), grid, vmin=0, cmap="Blues", edgecolors=borders
    )
    for axis, side in zip((ax.xaxis, ax.yaxis), axes, strict=True):
        ticks = range(0, len(side), -(-len(side) // 12))
        axis.set_ticks(ticks, [literally(side[tick]) for tick in ticks])
    ax.figure.colorbar(image, ax=ax, label="probability")
    return image


def tornado(ax: "Axes", names: Sequence[object], series: dict[str, list[Estimate]]) -> None:
    """Bars from the top down, with their 95% intervals."""
    height = 0.8 / len(series)
    for place, (label, estimates) in enumerate(series.items()):
        rows = np.arange(len(names)) + (place - (len(series) - 1) / 2) * height
        reach = np.nan_to_num([np.ptp(own.interval()) / 2 for own in estimates], posinf=1.0)
        ax.barh(
            rows,
            list(map(float, estimates)),
            height,
            xerr=reach,
            label=label,
            color=_next_colour(ax),
            error_kw={"linewidth": 1},
        )
    ax.set_yticks(range(len(names)), list(map(literally, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlim(left=0)
    ax.set_xlabel("share of the variance")
    ax.legend(loc="lower right")


def running_mean(ax: "Axes", draws: Floats) -> "Artist":
    """The mean of the first n draws, within 1.96 of its own standard errors."""
    n = np.unique(np.geomspace(min(10, len(draws)), len(draws), 400).round().astype(int))
    centred = draws - (centre := np.median(draws))
    mean = centred.cumsum()[n - 1] / n
    reach = 1.96 * np.sqrt(np.maximum((centred**2).cumsum()[n - 1] / n - mean**2, 0) / (n - 1))
    (line,) = ax.plot(n, centre + mean)
    ax.fill_between(
        n,
        centre + mean - reach,
        centre + mean + reach,
        color=line.get_color(),
        alpha=0.2,
        linewidth=0,
    )
    ax.set_xscale("log")
    return line
