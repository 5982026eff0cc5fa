"""Values with weights, drawn by inversion through a guide table."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import TypeVar

import numpy as np
from attrs import field

from alea_py.arrays import Array, Flags, Floats, Ints
from alea_py.core.uniform import UNIT
from alea_py.display.formula import listing, literal
from alea_py.distributions.choice import listed_source
from alea_py.errors import ParameterError, UsageError
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import labels_of, length
from alea_py.graph.labels import in_order, labels, places
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law, LawFamily, Masses, at_rows
from alea_py.laws.rules import Rule
from alea_py.laws.vector import Labels
from alea_py.laws.weights import checked_values, weighted_values
from alea_py.values.columns import Argument, Value, as_column
from alea_py.variable.family import Family, Parameter, family
from alea_py.variable.handle import Handle, combine, has_variable, is_sequence, listed
from alea_py.variable.mixing import mixture
from alea_py.variable.parameters import family_source

T = TypeVar("T")

_WEIGHT = Rule("finite and not negative", 0, 1e300)
_NUMBERS = frozenset({int, float})


def _is_numbered_by_row(values: Value) -> bool:
    """Whether it is a Series with the default index."""
    if not labels(values) or getattr(values, "ndim", 0) != 1:
        return False
    index = values.index
    is_default = type(index).__name__ == "RangeIndex" and index.name is None
    return is_default and values.name not in ("count", "proportion")


@family()
class Categorical(Family[T]):
    """Values in proportion to weights: a dict, a list of pairs, or `values` with `weights=`.

    Weights are normalised, and equal values merge. Values and weights may be variables.

    >>> Categorical({"sun": 3, "rain": 1}).pmf("rain")
    0.25
    """

    values: Mapping[T, Parameter] | Iterable[tuple[T, Parameter]] | Iterable[T]
    weights: Iterable[Parameter] | Handle | None = field(default=None, kw_only=True)

    def _pairs(self) -> tuple[list[object], list[object]]:
        given: Value = self.values
        is_lone_variable = isinstance(given, Handle) and self.weights is None
        if is_lone_variable and (names := labels_of(given._node.form)):
            return list(names), _elements(given)
        if self.weights is not None:
            values = listed(given, "Categorical", "values")
            if isinstance(self.weights, Handle):
                own, names = labels_of(self.weights._node.form), labels(given)
                order = places(own, names, "Categorical") if own and names else None
                _check_order(values, own, names)
                weights = _elements(self.weights)
                return values, [weights[place] for place in order] if order else weights
            if getattr(self.weights, "ndim", 1) > 1:
                raise UsageError(
                    "Categorical: weights has one entry for each value. For a batch, make each "
                    "entry a vector, as in weights=list(W.T) where W has a row for each member"
                )
            if (names := labels(given)) and labels(self.weights):
                return values, in_order(self.weights, names, "Categorical")
            _check_order(values, labels(self.weights), names)
            return values, listed(self.weights, "Categorical", "weights")
        if _is_numbered_by_row(given):
            raise UsageError(
                "Categorical reads a Series as weights, with its index as the values, and this "
                "index is the row numbers. For equally likely values write Choice(series), and if "
                "the row numbers are meant, Categorical(dict(series))"
            )
        if isinstance(given, Mapping):
            return list(given), list(given.values())
        pairs = listed(given.items() if hasattr(given, "items") else given, "Categorical", "values")
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise UsageError(
                "Categorical needs values as well as weights: write Categorical({0: 0.2, 1: 0.8}) "
                "or Categorical([0, 1], weights=[0.2, 0.8])"
            )
        return [value for value, _ in pairs], [weight for _, weight in pairs]

    def _build(self) -> Operand:
        values, weights = self._pairs()
        is_plain = _NUMBERS.issuperset(map(type, weights))
        if is_plain or not any(isinstance(w, Handle) or is_sequence(w) for w in weights):
            return listed_source(*weighted_values(values, weights, "Categorical"))
        column = checked_values(values, "Categorical")
        if len(values) != len(weights):
            raise ParameterError(f"Categorical: got {len(values)} values, {len(weights)} weights")
        is_batch = any(
            is_sequence(w) or (isinstance(w, Handle) and length(w._node.form)) for w in weights
        )
        is_mixture = has_variable(column) or (is_batch and any(map(is_sequence, values)))
        varying = VaryingWeights(np.arange(len(values)) if is_mixture else column)
        names = [f"weight {place}" for place in range(len(weights))]
        named = dict(zip(names, weights, strict=True))
        drawn = family_source(varying, dict.fromkeys(names, _WEIGHT), named)
        return combine(mixture, [drawn, *values]) if is_mixture else drawn


def _check_order(values: list[Value], of_weights: Labels, of_values: Labels) -> None:
    if of_values or not of_weights or of_weights == tuple(range(len(values))):
        return
    is_plain = all(isinstance(value, str | int | float) for value in values)
    if is_plain and set(values) == set(of_weights) and tuple(values) != of_weights:
        raise UsageError(
            "Categorical: the values are the labels of the weights, in another order. Write "
            "Categorical(weights) to match them by label, or weights=list(weights) by position"
        )


def _elements(vector: Value) -> list[object]:
    if not length(vector._node.form):
        raise UsageError("Categorical: weights must be a vector of fixed length, or hold variables")
    return list(vector)


class VaryingWeights(LawFamily):
    """These values, under weights that are new at each draw."""

    name = "Categorical"

    def __init__(self, values: Array) -> None:
        self.values = values

    def __repr__(self) -> str:
        return self.code(["…"] * len(self.values))

    def law(self, *parameters: Argument) -> Law:
        weights = [_WEIGHT.checked(weight, "Categorical", "weights") for weight in parameters]
        if not np.all(sum(weights) > 0):
            raise ParameterError("Categorical: weights must not all be zero")
        return _VaryingLaw(self.values, weights)

    def code(self, arguments: list[str]) -> str:
        pairs = map("{}: {}".format, map(literal, self.values[:7].tolist()), arguments)
        return f"Categorical({{{listing(pairs, len(arguments))}}})"

    def data(self, values: Sequence[object]) -> Array:
        return as_column(values)

    def denominator(self) -> int | None:
        return FiniteLaw(self.values).denominator()

    def value_count(self) -> float:
        return len(self.values)

    def few_values(self, *parameters: object) -> Sequence[Value] | None:
        return FiniteLaw(self.values).few_values()


class _VaryingLaw(Law):
    name = "Categorical"

    def __init__(self, values: Array, weights: Sequence[float | Fraction | Array]) -> None:
        self.values = values
        self.weights = weights

    def __repr__(self) -> str:
        return VaryingWeights(self.values).code(list(map(literal, self.weights)))

    def denominator(self) -> int | None:
        return FiniteLaw(self.values).denominator()

    @property
    def fixed(self) -> bool:
        return np.ndarray not in map(type, self.weights)

    def at(self, rows: Ints) -> "_VaryingLaw":
        return _VaryingLaw(self.values, [at_rows(weight, rows) for weight in self.weights])

    def draw(self, draws: Draws) -> Array:
        return self.quantile(draws(UNIT))

    def _floats(self) -> list[Floats]:
        return [np.asarray(weight, float) for weight in self.weights]

    def quantile(self, q: Floats) -> Array:
        *ends, total = accumulate(self._floats())
        level = q * total
        return self.values.take(sum((level > end for end in ends), np.zeros(len(q), np.int64)))

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        table = weighted_values(self.values.tolist(), self.weights, "Categorical")
        return FiniteLaw(*table).masses(depth, dtype, limit)

    def masses_by_draw(self) -> tuple[Array, Floats]:
        weights = np.array(np.broadcast_arrays(*self._floats())).reshape(len(self.values), -1)
        return self.values, weights / weights.sum(0)

    def _log_share(self, counted: Iterable[Flags | bool]) -> Floats:
        weights = self._floats()
        part = sum(weight * flag for weight, flag in zip(weights, counted, strict=True))
        return np.atleast_1d(np.log(part / sum(weights)))

    def log_mass_at(self, value: Value) -> Floats:
        return self._log_share(own == value for own in self.values.tolist())

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        return self._log_share((low <= own) & (own <= high) for own in self.values.tolist())

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Array:
        pairs = zip(self.values.tolist(), self._floats(), strict=True)
        weights = [weight * ((low <= own) & (own <= high)) for own, weight in pairs]
        return _VaryingLaw(self.values, weights).quantile(u)
