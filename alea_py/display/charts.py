"""The law of one value, drawn on matplotlib Axes."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
from attrs import Factory, define

from alea_py.arrays import Array, Floats
from alea_py.display.axes import Style, finish, literally, styled
from alea_py.display.histogram import Shape, cell_widths
from alea_py.values.columns import Value, is_real

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.container import BarContainer

MAX_BARS = 200
_MAX_NAMES = 40
_MOST_SPACED = 40  # bars; the gaps between more would show as stripes


@define
class _Layers:
    """What we have drawn on one Axes. Beside a density, a bar's height is its chance per unit."""

    bars: list[tuple["BarContainer", Floats]] = Factory(list)
    has_density: bool = False
    gaps: list[float] = Factory(list)  # between the values, in each layer of bars
    room: float = np.inf  # for the next bars, so that every layer shows


def _layers(ax: "Axes") -> _Layers:
    # Axes that are cleared get a new list of containers.
    containers, layers = vars(ax).get("_alea_layers", (None, None))
    if containers is not ax.containers:
        vars(ax)["_alea_layers"] = ax.containers, (layers := _Layers())
    return cast(_Layers, layers)


def _settle(ax: "Axes", style: Style, adds_density: bool) -> None:
    layers = _layers(ax)
    layers.has_density |= adds_density
    if layers.has_density and layers.bars:
        for container, densities in layers.bars:
            for bar, height in zip(container, densities.tolist(), strict=True):
                bar.set_height(height)
        layers.bars.clear()
        ax.relim()
        ax.autoscale_view()
    finish(ax, style, "density" if layers.has_density else "probability")


def _has_a_place(value: Value) -> bool:
    return type(value) is not bool and is_real(value) and abs(value) < math.inf


def bars(ax: "Axes", values: Sequence[Value], chances: Floats, given: Style) -> None:
    layers, style = _layers(ax), styled(ax, given, alpha=0.85)
    places: Sequence[Value] = values
    if all(map(_has_a_place, values)):
        if all(type(value) is int for value in values) and ax.get_xscale() == "linear":
            ax.locator_params(axis="x", integer=True)
        places = list(map(float, values))
        cells = cell_widths(np.array(places))
        gap = np.diff(places).min() if len(places) > 1 else 1.0
    else:
        rows = np.sort(np.argsort(-chances, kind="stable")[:_MAX_NAMES])
        places, chances = [literally(values[row]) for row in rows], chances[rows]
        cells, gap = np.ones(len(rows)), 1.0
        if sum(map(len, places)) > 50:
            ax.tick_params(axis="x", labelrotation=90)
    full = gap * (0.85 if len(places) <= _MOST_SPACED else 1)
    width = style.pop("width", min(full, layers.room))
    layers.room = 0.6 * width
    layers.bars.append((ax.bar(places, chances, width, **style), chances / cells))
    layers.gaps.append(gap)
    # Bars that touch read as an area, which on a finer grid would seem to shrink.
    has_touching = any(len(container) > _MOST_SPACED for container, _ in layers.bars)
    is_regridded = has_touching and max(layers.gaps) > 1.01 * min(layers.gaps)
    _settle(ax, style, adds_density=is_regridded)


def _atoms(ax: "Axes", shape: Shape, style: Style) -> None:
    """A chance has no place on the scale of a density, so each is a stem with its number."""
    top = np.nanmax(shape.heights, initial=0) or 1.0
    tallest = max(shape.atoms.values(), default=1)
    for value, chance in shape.atoms.items():
        height = 1.1 * top * chance / tallest
        ax.plot([value] * 2, [0, height], marker="o", markevery=[1], lw=3, color=style["color"])
        side = -1 if value > shape.points.mean() else 1
        place: Style = {"textcoords": "offset points", "ha": "left" if side > 0 else "right"}
        ax.annotate(f"P = {chance:.2g}", (value, height), (7 * side, -4), **place)


def density(ax: "Axes", shape: Shape, given: Style) -> None:
    if len(shape.points) > len(shape.heights):
        style = styled(ax, given, fill=True, alpha=0.5)
        ax.stairs(shape.heights, shape.points, **style)
    else:
        curve(ax, shape.points, shape.heights, style := styled(ax, given))
    _atoms(ax, shape, style)
    _settle(ax, style, adds_density=True)


def curve(ax: "Axes", x: Array, y: Array, style: Style) -> None:
    (line,) = ax.plot(x, y, **style)
    if ax.get_yscale() == "linear":
        ax.update_datalim([(x[0], 0)])
        assert line.sticky_edges.y is not None
        line.sticky_edges.y.append(0)
    ax.autoscale_view()


def running_mean(ax: "Axes", draws: Floats, has_band: bool, given: Style) -> None:
    """The mean of the first n draws, within 1.96 of its own standard errors."""
    n = np.unique(np.geomspace(min(10, len(draws)), len(draws), 400).round().astype(int))
    centred = draws - (centre := np.median(draws))
    mean = centred.cumsum()[n - 1] / n
    reach = 1.96 * np.sqrt(np.maximum((centred**2).cumsum()[n - 1] / n - mean**2, 0) / (n - 1))
    style = styled(ax, given)
    ax.plot(n, centre + mean, **style)
    if has_band:
        low, high = centre + mean - reach, centre + mean + reach
        ax.fill_between(n, low, high, color=style["color"], alpha=0.2, linewidth=0)
    ax.set_xscale("log")
    finish(ax, style, "running mean", "draws")
