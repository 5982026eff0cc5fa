"""Choosing how to plot a variable."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Random, Seed, as_random, whole_number
from alea_py.display import charts, panels
from alea_py.display.axes import Style, current_axes, finish, literally, styled
from alea_py.display.histogram import histogram
from alea_py.errors import ParameterError, UsageError
from alea_py.graph.forms import Atom, RecordForm, is_flat_vector, labels_of, length
from alea_py.graph.scopes import Part, loop_part
from alea_py.laws.law import Law
from alea_py.laws.rules import REAL
from alea_py.methods.choice import Keywords, checked_options
from alea_py.methods.method import Options
from alea_py.methods.tails import Head, is_bounded
from alea_py.results.tables import Table
from alea_py.values.columns import Arrays, Value, from_values, is_numeric, to_floats
from alea_py.variable.handle import is_sequence, listed
from alea_py.variable.queries import Queries, component_labels, leaves, names_of_pair
from alea_py.variable.showing import (
    bulk,
    counted,
    draws_of,
    exact_law,
    has_few_values,
    integrated_shape,
    shape_of_law,
    span,
    two_way,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind: TypeAlias = Literal["auto", "cdf", "convergence", "fan", "pairs"]
_BINS = 60
_TEXTS = ("title", "xlabel", "ylabel")  # keywords for the Axes
_SCATTERED_FROM_EXACT = 10_000  # draws of a pair whose table is too large to show
_MOST_PAIRED, _MOST_NAMED = 8, 60
_FAN_DRAWS, _FAN_RUNS = 10_000, 5


class _Plot(NamedTuple):
    variable: Queries
    ax: "Axes"
    style: Style
    bins: int | Sequence[float] | None
    rng: Random
    options: Options
    method: str

    def _draws(self, most: int | None = None) -> Arrays:
        count = self.options.samples if self.options.capped or not most else most
        return draws_of(self.variable, self.rng, count)

    def _numbers(self) -> Floats:
        return to_floats(np.asarray(self._draws()), "plot")

    def convergence(self) -> None:
        draws = self._numbers()
        head = Head(len(draws), np.array([draws, np.zeros(len(draws))]))
        has_band = is_bounded(self.variable._node) or not head.is_heavy([0], needed=2)
        charts.running_mean(self.ax, draws, has_band, self.style)

    def cdf(self) -> None:
        law = exact_law(self.variable, self.method, self.options)
        if isinstance(law, Law):
            x = span(law, self.ax.get_xscale() == "log")
            y = np.asarray(self.variable.cdf(x))
        elif law:
            x = to_floats(from_values(bulk(law)[0]), "plot")
            x, y = np.append(x[:1], x), np.append(0, np.asarray(self.variable.cdf(x)))
        else:
            y = np.linspace(0.0005, 0.9995, 1000)
            x = np.quantile(np.sort(self._numbers()), y, method="inverted_cdf")
        drawstyle = "default" if isinstance(law, Law) else "steps-post"
        style = styled(self.ax, self.style, drawstyle=drawstyle)
        charts.curve(self.ax, x, y, style)
        finish(self.ax, style, "cumulative probability")

    def single(self) -> None:
        ax, bins, is_log = self.ax, self.bins, self.ax.get_xscale() == "log"
        law = exact_law(self.variable, self.method, self.options)
        if isinstance(law, Law):
            return charts.density(ax, shape_of_law(law, bins, is_log), self.style)
        if law:
            values, chances = bulk(law)
        elif has_few_values(draws := np.asarray(self._draws())):
            values, chances = counted(draws.tolist())
        else:
            is_open = self.method == "auto" and not self.options.capped
            may_integrate = bins is None and (is_open or self.method == "quadrature")
            smooth = may_integrate and integrated_shape(self.variable, draws * 1.0, is_log)
            shape = smooth or histogram(draws * 1.0, None, bins or _BINS, is_log)
            return charts.density(ax, shape, self.style)
        if (bins or len(values) > charts.MAX_BARS) and is_numeric(numbers := from_values(values)):
            shape = histogram(numbers * 1.0, chances, bins or _BINS, is_log)
            return charts.density(ax, shape, self.style)
        return charts.bars(ax, values, chances, self.style)

    def pair(self, x_name: object, y_name: object) -> None:
        table = exact_law(self.variable, self.method, self.options)
        if not isinstance(table, Table) or len(bulk(table)[0]) > charts.MAX_BARS**2 / 4:
            x, y = _sides(self._draws(_SCATTERED_FROM_EXACT if table else None))
            if not (has_few_values(x) and has_few_values(y)):
                return finish(self.ax, panels.scatter(self.ax, x, y, self.style), y_name, x_name)
            pairs, chances = counted(list(zip(x.tolist(), y.tolist(), strict=True)))
        else:
            pairs, chances = bulk(table)
        panels.heat_map(self.ax, two_way(self.variable, pairs, chances), self.style)
        return finish(self.ax, {}, y_name, x_name)

    def pairs(self, may_grow: bool) -> "Axes":
        node = self.variable._with_parts()
        count = len(leaves(node))
        if count > _MOST_PAIRED:
            raise UsageError(
                f"plot: a grid shows at most {_MOST_PAIRED} values, and this has {count}. Pick "
                'some, as in joint(a=X["a"], b=X["b"]).plot()'
            )
        names, sides = component_labels(node), _sides(self._draws(_SCATTERED_FROM_EXACT))
        style = styled(self.ax, self.style | {"label": None})
        sizes = {"s": style.pop("s", 2)}  # of the points alone
        axes = panels.lower_triangle(self.ax, count, may_grow)
        for (row, column), ax in axes.items():
            if row > column:
                panels.scatter(ax, sides[column], sides[row], {"alpha": 0.2} | style | sizes)
            elif has_few_values(sides[row]):
                charts.bars(ax, *counted(sides[row].tolist()), style)
            else:
                charts.density(ax, histogram(sides[row] * 1.0, None, self.bins or 30), style)
            ax.tick_params(left=row > column)
            y_name = names[row] if 0 == column < row else ""
            finish(ax, {}, y_name, names[column] if row == count - 1 else None)
        return axes[0, 0]

    def fan(self) -> None:
        node = self.variable._with_parts()
        names: Sequence[Value] = labels_of(node.form) or ()
        size = length(node.form)
        is_path = bool((part := loop_part(node)) and part[1] is Part.PATH)
        if not is_flat_vector(node.form) or not (size or is_path):
            raise UsageError("plot: a fan is for a path, or a vector of numbers of fixed length")
        count = int(np.clip(2**23 // (size or 2000), 200, _FAN_DRAWS))
        runs = np.asarray(self._draws(count))
        grid = runs if size else _held_at_their_ends(runs)
        numbers = to_floats(grid.ravel(), "plot").reshape(grid.shape)
        quantiles = np.quantile(np.sort(numbers.T), panels.FAN_LEVELS, 1)  # to sort saves time
        are_words = [isinstance(name, str | tuple) for name in names]
        if any(are_words) and len(names) <= _MOST_NAMED:
            return panels.intervals(self.ax, names, quantiles, self.style)
        names = [getattr(name, "start_time", getattr(name, "mid", name)) for name in names]
        is_ordered = bool(names) and not are_words[0] and list(names) == sorted(names)
        places = names if is_ordered else range(grid.shape[1])
        panels.fan(self.ax, places, quantiles, list(runs[:_FAN_RUNS]), self.style)
        return finish(self.ax, {}, None, "pass" if is_path else None if is_ordered else "position")


def _held_at_their_ends(runs: Array) -> Array:
    """Paths that have stopped keep their last state, until nearly all have."""
    width = int(np.quantile(list(map(len, runs)), 0.95)) + 1
    return np.array([np.take(run, range(width), mode="clip") for run in runs])


def _sides(draws: Arrays) -> list[Array]:
    if isinstance(draws, np.ndarray):
        return list(draws.reshape(len(draws), -1).T)
    fields = draws.values() if isinstance(draws, dict) else draws
    return [side for field in fields for side in _sides(field)]


def _checked_bins(bins: object) -> int | Sequence[float] | None:
    if bins is None:
        return None
    if is_sequence(bins) or isinstance(bins, tuple):
        edges = [REAL.number(edge, "plot", "an edge") for edge in listed(bins, "plot", "bins")]
        if len(edges) < 2 or edges != sorted(set(edges)):
            raise ParameterError(f"plot: the edges of the bins must rise, got {bins!r:.60}")
        return edges
    if (count := whole_number(bins, "plot", "bins", 1)) > 10**5:
        raise ParameterError(f"plot: bins must be at most 100,000, got {bins}")
    return count


def _name_the_axis(ax: "Axes", name: object) -> None:
    """Unless variables with other names are on it too."""
    last = vars(ax).get("_alea_name")
    if ax.get_xlabel() in ("", last):
        is_alone = last is None or ax.get_xlabel() == literally(name)
        vars(ax)["_alea_name"] = text = literally(name) if name is not None and is_alone else ""
        ax.set_xlabel(text)


def plot(
    variable: Queries, kind: Kind, given: "Axes | None", bins: object, rng: Seed, keywords: Style
) -> "Axes":
    if kind not in get_args(Kind):
        kinds = ", ".join(map(repr, get_args(Kind)))
        raise ParameterError(
            f"plot: kind must be one of {kinds}, got {kind!r}. For a histogram, give bins="
        )
    options = {name: keywords.pop(name) for name in Keywords.__annotations__ if name in keywords}
    named = {name: keywords.pop(name, None) for name in _TEXTS}
    texts = {name: literally(text, 1000) for name, text in named.items() if text is not None}
    method, checked = checked_options(rng, **options)
    form, edges = variable._with_parts().form, _checked_bins(bins)
    is_for_one = kind in ("cdf", "convergence")
    if kind != "auto" and isinstance(form, Atom) != is_for_one:
        wanted = "one value; pick one, as in X[0]" if is_for_one else "a joint or vector"
        raise UsageError(f'plot: kind="{kind}" is for {wanted}')
    ax = given or current_axes()
    chart = _Plot(variable, ax, keywords, edges, as_random(checked.rng), checked, method)
    with OneQuery():
        if isinstance(form, Atom):
            {"auto": chart.single, "cdf": chart.cdf, "convergence": chart.convergence}[kind]()
            if kind != "convergence":
                _name_the_axis(ax, variable._cached_name)
        elif kind == "auto" and (names := names_of_pair(variable._with_parts())):
            chart.pair(*names)
        elif kind == "pairs" or (kind == "auto" and isinstance(form, RecordForm)):
            ax = chart.pairs(may_grow=given is None)
        else:
            chart.fan()
    ax.set(**texts)
    return ax
