"""Showing a variable in a notebook."""

import threading
import time
import warnings
from concurrent.futures import CancelledError
from html import escape

import numpy as np

from alea_py.backends.settings import using
from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Random
from alea_py.display.histogram import histogram, histogram_html
from alea_py.errors import AleaWarning, UsageError
from alea_py.graph.forms import Atom
from alea_py.laws.law import Law
from alea_py.results.tables import MAX_ROWS, Table, shorten
from alea_py.runtime.running import worker
from alea_py.values.columns import from_values, is_numeric
from alea_py.variable.queries import Queries
from alea_py.variable.showing import bulk, draws_of, exact_law, has_few_values, span

_MOST_DRAWS, _SECONDS = 20_000, 1.5
_BINS = 48


def _exact_html(variable: Queries, law: Law | Table) -> str:
    if isinstance(law, Table):
        values, chances = bulk(law)
        if len(values) <= MAX_ROWS or not is_numeric(numbers := from_values(values)):
            return law._repr_html_()
        picture = histogram_html(*histogram(numbers.astype(float), chances, _BINS))
    else:
        edges = np.unique(span(law, _BINS + 1))
        with np.errstate(all="ignore"):
            picture = histogram_html(np.diff(law.cdf(edges)) / np.diff(edges), edges)
    return picture + variable.summary(Random(0))._repr_html_()


def _sampled_html(variable: Queries) -> str:
    began = time.monotonic()
    count = 4
    draws = draws_of(variable, Random(0), count)
    while count < _MOST_DRAWS and time.monotonic() - began < _SECONDS / 30:
        count = min(6 * count, _MOST_DRAWS)
        draws = draws_of(variable, Random(0), count)
    single = np.asarray(draws) if isinstance(variable._node.form, Atom) else None
    if single is not None and has_few_values(single):
        return variable.table(Random(0), samples=count, method="mc")._repr_html_()
    try:
        summary = variable.summary(Random(0), samples=count, method="mc")._repr_html_()
    except UsageError:  # its parts are not all numbers
        return variable.table(Random(0), samples=count, method="mc")._repr_html_()
    if single is None:
        return summary
    return histogram_html(*histogram(single.astype(float), None, _BINS)) + summary


def as_html(variable: Queries) -> str:
    """The formula and the law. It uses a stream of its own, and gives up on slow models."""
    worker.cancelled = deadline = threading.Event()
    timer = threading.Timer(_SECONDS, deadline.set)
    timer.start()
    try:
        with using(threads=1, progress=False), warnings.catch_warnings(), OneQuery():
            warnings.simplefilter("ignore", AleaWarning)  # the summary says it too
            law = exact_law(variable)
            body = _sampled_html(variable) if law is None else _exact_html(variable, law)
    except CancelledError:
        body = "<div>Too slow to show here: use .summary() or .plot().</div>"
    except Exception as error:  # showing a variable must not fail, whatever its functions do
        body = f"<div>{escape(shorten(f'{type(error).__name__}: {error}', 400))}</div>"
    finally:
        timer.cancel()
        worker.cancelled = None
    title = f"<div><code>{escape(repr(variable))}</code></div>"
    # Jupyter would typeset text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{body}</div>'
