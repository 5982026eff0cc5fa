"""Charts of several values at once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.display.axes import Style, literally, styled
from alea_py.display.two_way import TwoWay
from alea_py.errors import UsageError
from alea_py.results.estimate import Estimate
from alea_py.values.columns import is_numeric

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 4000
FAN_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def scatter(ax: "Axes", x: Array, y: Array, given: Style) -> Style:
    sides = [side[:MAX_POINTS] for side in (x, y)]
    across, up = (side if is_numeric(side) else list(map(literally, side)) for side in sides)
    style = styled(ax, given, s=6, alpha=0.35, linewidth=0)
    style["linewidth"] = style.pop("linewidths", style["linewidth"])
    ax.scatter(across, up, **style)
    return style


def heat_map(ax: "Axes", table: TwoWay, given: Style) -> None:
    """A value that cannot occur keeps its place, in grey."""
    style: Style = {
        "vmin": 0,
        "cmap": "Blues",
        "edgecolors": "white" if max(table.chances.shape) <= 20 else "none",
    }
    given = {"color" if name == "c" else name: value for name, value in given.items()}
    if "color" in given:
        from matplotlib.colors import LinearSegmentedColormap

        style["cmap"] = LinearSegmentedColormap.from_list("", ["white", given["color"]])
    style |= {name: value for name, value in given.items() if name not in ("color", "label")}
    grid = np.where(table.chances > 0, table.chances, np.nan).T
    image = ax.pcolormesh(*map(range, table.chances.shape), grid, **style)
    ax.set_facecolor("0.92")
    for axis, side in zip((ax.xaxis, ax.yaxis), (table.rows, table.columns), strict=True):
        ticks = range(0, len(side), -(-len(side) // 12))
        axis.set_ticks(ticks, [literally(side[tick]) for tick in ticks])
    ax.figure.colorbar(image, ax=ax, label="probability")
    if given.get("label") is not None:
        ax.set_title(literally(given["label"]))


def fan(
    ax: "Axes", places: Sequence[object], quantiles: Floats, runs: Sequence[Array], given: Style
) -> None:
    """The median within bands of 50% and 90%, under a few runs. It has a row for each level."""
    style = styled(ax, given, linewidth=2)
    x, band = np.asarray(places), {"color": style["color"], "linewidth": 0}
    is_first = not ax.collections
    style.setdefault("label", "median" * is_first)
    ax.plot(x, quantiles[2], **style)
    ax.fill_between(x, *quantiles[[1, 3]], alpha=0.3, label="50%" * is_first, **band)
    ax.fill_between(x, *quantiles[[0, 4]], alpha=0.15, label="90%" * is_first, **band)
    for number, run in enumerate(runs):
        label = "some runs" * (is_first and not number)
        ax.plot(x[: len(run)], run[: len(x)], color="0.25", linewidth=0.6, alpha=0.7, label=label)
    ax.margins(x=0)
    ax.legend()


def _name_rows(ax: "Axes", names: Sequence[object]) -> None:
    ax.set_yticks(range(len(names)), list(map(literally, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)


def intervals(ax: "Axes", names: Sequence[object], quantiles: Floats, given: Style) -> None:
    """As `fan`, for elements that have names and no order."""
    style = styled(ax, given, marker="o", linestyle="none", markersize=8)
    rows = np.arange(len(names)) + 0.2 * (len(ax.collections) // 2)
    ax.hlines(rows, *quantiles[[0, 4]], color=style["color"], linewidth=1.5)
    ax.hlines(rows, *quantiles[[1, 3]], color=style["color"], linewidth=5)
    ax.plot(quantiles[2], rows, **style)
    _name_rows(ax, names)
    ax.set_xlabel("median, 50% and 90%")
    if style.get("label") is not None:
        ax.legend()


def lower_triangle(ax: "Axes", count: int, may_grow: bool) -> dict[tuple[int, int], "Axes"]:
    """Axes by row and column, which take the place of these."""
    figure, place = ax.figure, ax.get_subplotspec()
    if place is None:
        raise UsageError("plot: a grid of pairs needs Axes from plt.subplots(), or none")
    if may_grow and len(figure.axes) == 1 and hasattr(figure, "set_size_inches"):
        figure.set_size_inches((max(5.0, 1.7 * count),) * 2)
    grid = place.subgridspec(count, count, wspace=0.08, hspace=0.08)
    ax.remove()
    axes: dict[tuple[int, int], Axes] = {}
    for column in range(count):
        for row in range(column, count):
            axes[row, column] = figure.add_subplot(
                grid[row, column], sharex=axes.get((column, column))
            )
            axes[row, column].tick_params(labelbottom=row == count - 1, labelleft=0 == column < row)
    return axes


def tornado(ax: "Axes", names: Sequence[object], series: dict[str, list[Estimate]]) -> None:
    """Bars from the top down, with their 95% intervals."""
    height = 0.8 / len(series)
    for place, (label, estimates) in enumerate(series.items()):
        rows = np.arange(len(names)) + (place - (len(series) - 1) / 2) * height
        reach = np.nan_to_num([np.ptp(own.interval()) / 2 for own in estimates], posinf=1.0)
        style = styled(ax, {"label": label}, xerr=reach, error_kw={"linewidth": 1})
        ax.barh(rows, list(map(float, estimates)), height, **style)
    _name_rows(ax, names)
    ax.set_xlim(left=0)
    ax.set_xlabel("share of the variance")
    ax.legend(loc="lower right")
