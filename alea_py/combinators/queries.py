"""The queries that are functions."""

from contextlib import suppress
from itertools import product
from typing import Unpack, cast

import numpy as np

from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Seed
from alea_py.errors import NotExactError, UsageError
from alea_py.graph.evidence import items
from alea_py.graph.forms import Atom, length
from alea_py.graph.model import Model
from alea_py.methods import evidence
from alea_py.methods.choice import Keywords, answer, checked_options
from alea_py.questions.moments import CORRELATION, COVARIANCE, PROBABILITY, Statistic
from alea_py.questions.question import Ask
from alea_py.results.estimate import OF_A_VECTOR, Estimate, Quality
from alea_py.values.operations import EVENT
from alea_py.variable.answers import as_estimate, as_numbers
from alea_py.variable.handle import Handle, joined
from alea_py.variable.operators import check_event, elementwise, is_boolean
from alea_py.variable.queries import leaves
from alea_py.variable.random_var import Variable, as_variable


def prob(event: Variable, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
    """The probability of an event. With no hit in the draws, it prints as an upper bound."""
    if not isinstance(event, Handle):
        if isinstance(event, np.ndarray):
            raise UsageError(f"prob needs an event such as X > 3, got an array. {OF_A_VECTOR}")
        raise UsageError(f"prob needs an event such as X > 3, got {event!r:.60}")
    if not is_boolean(event._node):
        check_event(event._node, "prob")
        event = as_variable(elementwise(EVENT, event))
    return event._statistic(PROBABILITY, rng, options)


def log_evidence(variable: Variable, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
    """The log probability, or log density, of a variable's conditions and observations."""
    if not isinstance(variable, Handle):
        raise UsageError(f"log_evidence needs a random variable, got {variable!r:.60}")
    with OneQuery():
        (result,), quality = evidence.log_evidence(variable._model(), rng, options)
    return as_estimate(result, quality)


def _pairwise(
    statistic: Statistic, x: Variable, y: Variable, rng: Seed, options: Keywords
) -> Estimate:
    for value in (x, y):
        if not isinstance(value, Handle):
            got = type(value).__name__
            raise UsageError(f"{statistic.name}(X, Y) needs a random variable, got {got}")
    given = items(joined([x, y]).evidence)
    rows, columns = length(x._node.form), length(y._node.form)
    if rows and columns and not given and checked_options(rng, **options)[0] in ("auto", "exact"):
        with suppress(NotExactError):
            matrix = statistic.of_all_pairs(x._node, y._node)
            return cast(Estimate, as_numbers([matrix], Quality(), (rows, columns)))
    left, right = leaves(x._with_parts()), leaves(y._with_parts())
    model = Model([*left, *right], given)
    cells = list(product(range(len(left)), range(len(right))))
    if x is y:  # the matrix is symmetric
        cells = [(min(cell), max(cell)) for cell in cells]
    asks = {(i, j): Ask(statistic, (i, len(left) + j)) for i, j in cells}
    results, quality = answer(model, list(asks.values()), rng, options)
    found = dict(zip(asks, results, strict=True))
    sides = [(x._with_parts(), left), (y._with_parts(), right)]
    shape = tuple(len(parts) for whole, parts in sides if not isinstance(whole.form, Atom))
    return cast(Estimate, as_numbers([found[cell] for cell in cells], quality, shape))


def covariance(x: Variable, y: Variable, rng: Seed = None, **options: Unpack[Keywords]) -> Estimate:
    """The covariance; for vectors or joints, an array with an entry for each pair."""
    return _pairwise(COVARIANCE, x, y, rng, options)


def correlation(
    x: Variable, y: Variable, rng: Seed = None, **options: Unpack[Keywords]
) -> Estimate:
    """Pearson's correlation; NaN if either variable is constant."""
    return _pairwise(CORRELATION, x, y, rng, options)
