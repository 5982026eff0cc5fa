"""How a variable shows itself in a notebook. Its work is counted, not timed."""

import threading
import warnings
from concurrent.futures import CancelledError
from html import escape
from typing import TypeGuard

import numpy as np

from alea_py.arrays import Array
from alea_py.backends.settings import using
from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Random
from alea_py.display.histogram import histogram, shape_html
from alea_py.display.two_way import MOST_SIDE
from alea_py.errors import AleaWarning, UsageError
from alea_py.graph.scopes import DEFAULT_LOOP_LIMIT, Loop, run_count
from alea_py.graph.sources import calls_user
from alea_py.laws.law import Law
from alea_py.methods.choice import Keywords
from alea_py.methods.mc import plain_program
from alea_py.results.tables import MAX_ROWS, Table, provenance, shorten
from alea_py.runtime.running import Load, worker
from alea_py.values.columns import Arrays, from_values, is_numeric
from alea_py.variable.queries import Queries, names_of_pair
from alea_py.variable.showing import (
    bulk,
    draws_of,
    exact_law,
    has_few_values,
    integrated_shape,
    shape_of_law,
    two_way,
)

_MOST_DRAWS, _FEWEST_DRAWS, _SLOW_DRAWS = 20_000, 100, 2000
_WORK = 2**27
_PATIENCE = 20.0  # seconds, for the user's own code, whose work cannot be counted
_BINS = 48
_TOO_LONG = "<div>It would take too long to show here: use .summary() or .plot().</div>"


def _table_html(variable: Queries, table: Table) -> str:
    if len(table) <= MOST_SIDE**2 and (names := names_of_pair(variable._with_parts())):
        grid = two_way(variable, list(table), np.asarray(table.probabilities))
        if max(grid.chances.shape) <= MOST_SIDE:
            return grid.html(names, provenance(table.probabilities))
    return table._repr_html_()


def _exact_html(variable: Queries, law: Law | Table) -> str:
    if isinstance(law, Table):
        values, chances = bulk(law)
        if len(values) <= MAX_ROWS or not is_numeric(numbers := from_values(values)):
            return _table_html(variable, law)
        shape = histogram(numbers.astype(float), chances, 3 * _BINS)
    else:
        shape = shape_of_law(law, None, is_log=False)
    return shape_html(shape) + variable.summary(Random(0))._repr_html_()


def _is_one_value(draws: Arrays) -> TypeGuard[Array]:
    return isinstance(draws, np.ndarray) and draws.ndim == 1


def _sampled_html(variable: Queries, load: Load) -> str:
    count = min(_SLOW_DRAWS if load.slow else _MOST_DRAWS, _WORK // load.cost)
    count = max(count, _FEWEST_DRAWS)
    draws = draws_of(variable, Random(0), count)
    options: Keywords = {"samples": count}
    fields = tuple(draws.values()) if isinstance(draws, dict) else draws
    sides = fields if isinstance(fields, tuple) else (fields,)
    if len(sides) <= 2 and all(_is_one_value(side) and has_few_values(side) for side in sides):
        return _table_html(variable, variable.table(Random(0), **options))
    picture = ""
    if _is_one_value(draws):
        smooth = integrated_shape(variable, draws * 1.0, is_log=False)
        picture = shape_html(smooth or histogram(draws * 1.0, None, _BINS))
        options = {} if smooth else options
    try:
        return picture + variable.summary(Random(0), **options)._repr_html_()
    except UsageError:  # its parts are not all numbers
        return variable.table(Random(0), **options)._repr_html_()


def _law_html(variable: Queries) -> str:
    if law := exact_law(variable):
        return _exact_html(variable, law)
    model = variable._model()
    load = model.prepared(plain_program).load
    loops = [node for node in model.order if isinstance(node, Loop) and not node.until]
    fixed_passes = max((run_count(node) or 0 for node in loops), default=0)
    load = load._replace(cost=load.cost * max(1, fixed_passes // 16))
    if load.cost * _FEWEST_DRAWS > 4 * _WORK or fixed_passes > DEFAULT_LOOP_LIMIT:
        return _TOO_LONG
    return _sampled_html(variable, load)


def as_html(variable: Queries) -> str:
    """The formula and the law. It uses a stream of its own."""
    worker.cancelled = deadline = threading.Event()
    timer = threading.Timer(_PATIENCE, deadline.set)
    if calls_user(variable._model().nodes):
        timer.start()
    try:
        with using(threads=1, progress=False), warnings.catch_warnings(), OneQuery():
            warnings.simplefilter("ignore", AleaWarning)  # the summary says it too
            body = _law_html(variable)
    except CancelledError:
        body = _TOO_LONG
    except Exception as error:  # showing a variable must not fail, whatever its functions do
        body = f"<div>{escape(shorten(f'{type(error).__name__}: {error}', 400))}</div>"
    finally:
        timer.cancel()
        worker.cancelled = None
    title = f"<div><code>{escape(repr(variable))}</code></div>"
    # Jupyter would typeset text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{body}</div>'
