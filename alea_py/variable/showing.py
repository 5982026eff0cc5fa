"""Getting the numbers for a picture of a variable."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.core.random import Random
from alea_py.display.charts import MAX_BARS
from alea_py.display.histogram import LEVELS, visible_range
from alea_py.errors import AleaError, NotExactError
from alea_py.graph.model import Model
from alea_py.graph.nodes import Node, fixed_law
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.methods import exact
from alea_py.methods.draws import Taker
from alea_py.methods.method import Answer, Options
from alea_py.passes.common import for_any_method
from alea_py.questions.law import Tabulation
from alea_py.results.estimate import Estimates, Quality
from alea_py.results.tables import MAX_ROWS, Table
from alea_py.values.columns import Arrays, Value, from_values, is_numeric
from alea_py.variable.answers import as_table
from alea_py.variable.handle import Handle


def exact_law(
    variable: Handle, method: str = "auto", options: Options | None = None
) -> Law | Table | None:
    """A closed form if the law is continuous or very wide, else a table if one is affordable."""
    if method in ("mc", "qmc", "quadrature", "adaptive"):
        return None
    solver = (exact.QUICK if method == "auto" else exact.THOROUGH).solver(
        variable._model(), options
    )
    try:
        law = solver.law(solver.model.root)
        with np.errstate(all="ignore"):
            if law and (np.ptp(law.quantile(LEVELS)) > 10 * MAX_BARS or law.continuous):
                law.cdf(law.quantile(LEVELS))
                return law
        return as_table(Answer([Tabulation().exact(solver, solver.model.roots)], Quality()))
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


def span(law: Law, points: int) -> Floats:
    with np.errstate(all="ignore"):
        x = np.linspace(*visible_range(law.quantile(LEVELS)), points)
    return x if law.continuous else np.floor(x)


def bulk(table: Table) -> tuple[list[Value], Floats]:
    """The values that are likely enough to see."""
    chances = np.asarray(table.probabilities)
    seen = chances >= (1e-4 * chances.max() if len(chances) > MAX_ROWS else 0)
    return [value for value, kept in zip(table, seen, strict=True) if kept], chances[seen]


def counted(draws: list[Value]) -> tuple[list[Value], Floats]:
    """As `bulk`, from draws."""
    law = FiniteLaw(from_values(draws))
    return bulk(Table(law.distinct[0].tolist(), Estimates(law.probabilities, 0.0, Quality())))


def has_few_values(draws: Array) -> bool:
    return not is_numeric(draws) or len(np.unique(draws)) <= min(MAX_BARS, len(draws) / 4)
