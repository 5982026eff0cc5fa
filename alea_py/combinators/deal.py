"""Drawing without replacement."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from alea_py.core.random import whole_number
from alea_py.errors import LimitError, ParameterError, UsageError
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR, VectorForm
from alea_py.graph.nodes import draw_of
from alea_py.laws.deck import DeckLaw
from alea_py.laws.rules import COUNT
from alea_py.laws.weights import checked_values
from alea_py.values.columns import from_values
from alea_py.variable.handle import listed
from alea_py.variable.random_var import RandomVar, Variable, as_variable

T = TypeVar("T")

MAX_DEALT = 2**26


def _deck(items: Iterable[T] | Mapping[T, int], k: int) -> DeckLaw:
    if getattr(items, "name", None) == "count":
        raise UsageError("deal: this Series looks like counts; pass dict(series) or list(series)")
    if isinstance(items, Mapping):
        counts = COUNT.column(from_values(list(items.values())), "deal", "a count")
        COUNT.checked(sum(counts.tolist()), "deal", "the number of items")
        return DeckLaw(checked_values(list(items), "deal")[counts > 0], counts[counts > 0], k)
    if isinstance(items, range) and max(abs(items.start), abs(items.stop)) < 2**61:
        return DeckLaw(items, None, k)
    return DeckLaw(checked_values(listed(items, "deal", "items"), "deal"), None, k)


def deal(items: Iterable[T] | Mapping[T, int], k: int | Variable) -> Variable:
    """A vector of `k` items drawn without replacement, from a sequence or from {item: count}.

    >>> from alea_py import prob
    >>> hand = deal({"red": 2, "black": 2}, 2)
    >>> prob(hand.count("red") == 2, method="rational").fraction
    Fraction(1, 6)
    """
    if isinstance(k, RandomVar):
        return k.bind(lambda size: deal(items, size))
    law = _deck(items, whole_number(k, "deal", "k"))
    if law.k > law.size:
        raise ParameterError(f"deal: k must be at most the {law.size} items, got {law.k}")
    if law.k > MAX_DEALT:
        raise LimitError(f"deal: k is at most 2**26, got {law.k:,}")
    return as_variable(Operand(draw_of(law, VectorForm(law.k, SCALAR))))
