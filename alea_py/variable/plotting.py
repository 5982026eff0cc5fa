"""Choosing how to plot a variable."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from alea_py.arrays import Array
from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Random, Seed, as_random
from alea_py.display import charts
from alea_py.errors import ParameterError, UsageError
from alea_py.graph.forms import Atom, field_names, length
from alea_py.laws.law import Law
from alea_py.methods.choice import Keywords, checked_options
from alea_py.methods.method import Options
from alea_py.results.tables import Table
from alea_py.values.columns import from_values, is_numeric, to_floats
from alea_py.variable.queries import Queries
from alea_py.variable.showing import bulk, counted, draws_of, exact_law, has_few_values, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 400
_SCATTERED_FROM_EXACT = 10_000  # draws of a pair whose table is too large to show


class _Plot(NamedTuple):
    variable: Queries
    ax: "Axes"
    label: str | None
    rng: Random
    options: Options
    method: str

    def _draws(self) -> Array:
        return np.asarray(draws_of(self.variable, self.rng, self.options.samples))

    def convergence(self) -> None:
        line = charts.running_mean(self.ax, to_floats(self._draws(), "plot"))
        charts.finish(self.ax, self.label, line, "running mean", "draws")

    def cdf(self) -> None:
        law = exact_law(self.variable, self.method, self.options)
        if isinstance(law, Law):
            x = span(law, _CURVE_POINTS)
            y = np.asarray(self.variable.cdf(x))
        elif law:
            x = to_floats(from_values(bulk(law)[0]), "plot")
            x, y = np.append(x[:1], x), np.append(0, np.asarray(self.variable.cdf(x)))
        else:
            y = np.linspace(0.0005, 0.9995, 1000)
            x = np.quantile(to_floats(self._draws(), "plot"), y, method="inverted_cdf")
        line = charts.curve(self.ax, x, y, steps=not isinstance(law, Law))
        charts.finish(self.ax, self.label, line, "cumulative probability")

    def single(self) -> None:
        ax, label = self.ax, self.label
        law = exact_law(self.variable, self.method, self.options)
        if isinstance(law, Law):
            x = span(law, _CURVE_POINTS)
            with np.errstate(all="ignore"):
                return charts.finish(ax, label, charts.curve(ax, x, law.density(x)), "density")
        if law is None and not has_few_values(draws := self._draws()):
            return charts.finish(ax, label, charts.binned(ax, draws.astype(float)), "density")
        values, chances = bulk(law) if law else counted(draws.tolist())
        if len(values) > charts.MAX_BARS and is_numeric(numbers := from_values(values)):
            histogram = charts.binned(ax, numbers.astype(float), chances)
            return charts.finish(ax, label, histogram, "density")
        return charts.finish(ax, label, charts.bars(ax, values, chances), "probability")

    def pair(self) -> None:
        x_name, y_name = field_names(self.variable._node.form) or ("first", "second")
        table = exact_law(self.variable, self.method, self.options)
        if not isinstance(table, Table) or len(bulk(table)[0]) > charts.MAX_BARS**2 / 4:
            x, y = self._sides(_SCATTERED_FROM_EXACT if table else self.options.samples)
            if not (has_few_values(x) and has_few_values(y)):
                return charts.finish(
                    self.ax, self.label, charts.scatter(self.ax, x, y), y_name, x_name
                )
            pairs, chances = counted(list(zip(x.tolist(), y.tolist(), strict=True)))
        else:
            pairs, chances = bulk(table)
        image = charts.heat_map(self.ax, pairs, chances)
        if self.label is not None:
            self.ax.set_title(charts.literally(self.label))
        return charts.finish(self.ax, None, image, y_name, x_name)

    def _sides(self, n: int) -> list[Array]:
        draws = draws_of(self.variable, self.rng, n)
        if isinstance(draws, np.ndarray):
            return list(draws.T)
        return list(map(np.asarray, draws.values() if isinstance(draws, dict) else draws))


def plot(
    variable: Queries, kind: str, ax: "Axes | None", label: str | None, rng: Seed, options: Keywords
) -> "Axes":
    kinds = {"auto": _Plot.single, "cdf": _Plot.cdf, "convergence": _Plot.convergence}
    if kind not in kinds:
        raise ParameterError(f'plot: kind must be "auto", "cdf" or "convergence", got {kind!r}')
    method, checked = checked_options(rng, **options)
    form = variable._node.form
    if not isinstance(form, Atom) and (length(form) != 2 or kind != "auto"):
        raise UsageError(
            "plot shows one value, or a pair as joint(X, Y).plot(); pick one with X[i]"
        )
    ax = ax or charts.current_axes()
    text = None if label is None else str(label)
    draw = kinds[kind] if isinstance(form, Atom) else _Plot.pair
    with OneQuery():
        draw(_Plot(variable, ax, text, as_random(checked.rng), checked, method))
    return ax
