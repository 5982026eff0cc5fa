"""Getting the numbers for a picture of a variable."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.random import Random
from alea_py.display.charts import MAX_BARS
from alea_py.display.histogram import LEVELS, Shape, atoms_of, spaced, without_poles
from alea_py.display.two_way import MOST_SIDE, TwoWay, two_way_table
from alea_py.errors import AleaError, NotExactError
from alea_py.graph import build
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, fixed_law
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.methods import exact
from alea_py.methods.choice import checked_options
from alea_py.methods.draws import Taker
from alea_py.methods.method import Answer, Options
from alea_py.methods.quadrature import Quadrature
from alea_py.passes.common import for_any_method
from alea_py.questions.law import Chances, Density, Tabulation
from alea_py.questions.question import Ask
from alea_py.results.estimate import Estimates, Quality
from alea_py.results.tables import MAX_ROWS, Table
from alea_py.values.columns import Arrays, Value, from_values, is_numeric
from alea_py.variable.answers import as_table
from alea_py.variable.handle import Handle
from alea_py.variable.probing import with_parts

_CURVE_POINTS = 400
_FOR_A_PICTURE = Quadrature(effort=0.05)


def exact_law(
    variable: Handle, method: str = "auto", options: Options | None = None
) -> Law | Table | None:
    """A closed form if the law is continuous or very wide, else a table if one is affordable."""
    if method in ("mc", "qmc", "quadrature", "adaptive"):
        return None
    effort = exact.QUICK if method == "auto" else exact.THOROUGH
    solver = effort.solver(variable._model(), options)
    try:
        law = solver.law(solver.model.root)
        with np.errstate(all="ignore"):
            if law and (np.ptp(law.quantile(LEVELS)) > 10 * MAX_BARS or law.continuous):
                law.cdf(law.quantile(LEVELS))
                return law
        table = Tabulation().exact(solver, solver.model.roots)
        return as_table(Answer([table], Quality()), variable._node.form)
    except NotExactError:
        if method != "auto":
            raise
    return None


def as_posterior(node: Node, evidence: Sequence[Node]) -> Model:
    """The model, or its law if that is all that conjugate updates leave of it."""
    model = Model([node], evidence)
    if fixed_law(node) and evidence and not any(getattr(n, "python", False) for n in model.order):
        with suppress(AleaError):
            updated = model.prepared(for_any_method)
            if not updated.evidence and fixed_law(updated.root):
                return updated
    return model


def draws_of(variable: Handle, rng: Random, n: int) -> Arrays:
    return variable._model().prepared(Taker).take(rng, n)


def _across(quantile: Callable[[Floats], Array], count: int, slices: int, is_log: bool) -> Floats:
    """Points across a law's bulk, and more where much of it lies close together."""
    x = spaced(quantile(LEVELS), count, is_log)
    crowded = np.asarray(quantile(np.linspace(0, 1, slices + 1)[1:-1]), float)
    return np.union1d(x, crowded[(crowded > x[0]) & (crowded < x[-1])])


@np.errstate(all="ignore")
def span(law: Law, is_log: bool) -> Floats:
    x = _across(law.quantile, _CURVE_POINTS, 100, is_log)
    return x if law.continuous else np.unique(np.floor(x))


@np.errstate(all="ignore")
def shape_of_law(law: Law, bins: int | Sequence[float] | None, is_log: bool) -> Shape:
    if bins is None:
        x = span(law, is_log)
        return _curve(x, law.density(x), () if is_log else law.support())
    edges = (
        spaced(law.quantile(LEVELS), bins + 1, is_log) if isinstance(bins, int) else np.array(bins)
    )
    return Shape(edges, np.diff(law.cdf(edges)) / np.diff(edges))


def _curve(x: Floats, y: Floats, ends: Sequence[float]) -> Shape:
    """Where the support ends in a step, it comes down to 0. A logarithmic axis has no `ends`."""
    if not ends:
        return Shape(x, y)
    y = without_poles(x, y)
    is_near = np.abs(np.array(ends, float) - x[[0, -1]]) < 0.01 * np.ptp(x)
    before, after = (is_near & (y[[0, -1]] > 0.05 * np.nanmax(y))).astype(int).tolist()
    return Shape(np.pad(x, (before, after), "edge"), np.pad(y, (before, after)))


def integrated_shape(variable: Handle, draws: Floats, is_log: bool) -> Shape | None:
    """The density, if a little work integrates it. The draws show where, and any atoms."""
    atoms = atoms_of(draws)
    rest = draws[np.isfinite(draws) & ~np.isin(draws, list(atoms))]
    x = _across(lambda q: np.quantile(rest, q), _CURVE_POINTS // 2, 40, is_log)
    asks = [Ask(Density(x), (0,))]
    if atoms:
        asks.append(Ask(Chances("pmf", np.array(list(atoms))), (0,)))
    found = _FOR_A_PICTURE.answer(variable._model(), asks, checked_options(None)[1])
    if not isinstance(found, Answer):
        return None
    y, *chances = (np.asarray(result.value, float) for result in found.results)
    atoms = {value: p for value, p in zip(atoms, np.ravel(chances), strict=True) if p}
    return _curve(x, y, () if is_log else (rest.min(), rest.max()))._replace(atoms=atoms)


def two_way(variable: Handle, pairs: Sequence[Sequence[Value]], chances: Floats) -> TwoWay:
    """The values that only the evidence rules out keep their places, if they are few."""
    others: list[Sequence[Value]] = [(), ()]
    parts = build.parts(with_parts(variable._node)) if variable._evidence else []
    for place, node in enumerate(parts):
        with suppress(AleaError):
            solver = exact.QUICK.solver(Model([node]))
            values = solver.tables(solver.model.root).fine.distinct[0].tolist()
            others[place] = values if len(values) <= MOST_SIDE else ()
    return two_way_table(pairs, chances, others)


def bulk(table: Table) -> tuple[list[Value], Floats]:
    """The values that are likely enough to see."""
    chances = np.asarray(table.probabilities)
    seen = chances >= (1e-4 * chances.max() if len(chances) > MAX_ROWS else 0)
    return [value for value, kept in zip(table, seen, strict=True) if kept], chances[seen]


def counted(draws: list[Value]) -> tuple[list[Value], Floats]:
    """As `bulk`, from draws."""
    law = FiniteLaw(from_values(draws))
    return bulk(Table(law.distinct[0], Estimates(law.probabilities, 0.0, Quality())))


def has_few_values(draws: Array) -> bool:
    return not is_numeric(draws) or len(np.unique(draws)) <= min(MAX_BARS, len(draws) / 4)
