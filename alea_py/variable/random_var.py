"""`RandomVar`, whose methods are thin: they make nodes, or hand the model to a method."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, wraps
from numbers import Integral
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar, overload

import numpy as np

from alea_py.callbacks.function import query
from alea_py.callbacks.records import attributes_of
from alea_py.core.random import DrawRandom, Random, Seed, as_random, reserve, whole_number
from alea_py.core.read_ahead import ValuesAhead
from alea_py.display.formula import formula
from alea_py.errors import LimitError, ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand, items, union
from alea_py.graph.forms import labels_of, length
from alea_py.graph.nodes import Node, draw_of, fixed_law
from alea_py.graph.scopes import Part, loop_part
from alea_py.graph.walks import oldest_first
from alea_py.methods.draws import Taker, value_reader
from alea_py.results.text import printable
from alea_py.values import operations as ops
from alea_py.values.columns import is_missing, plain
from alea_py.values.operation import Operation
from alea_py.variable.callbacks import bound, mapped
from alea_py.variable.handle import Handle, Parameter, combine, listed, operand
from alea_py.variable.indexing import indexed
from alea_py.variable.notebook import as_html
from alea_py.variable.numpy_functions import numpy_function, rounded
from alea_py.variable.observing import check_condition, observed
from alea_py.variable.operators import (
    along,
    as_a_vector,
    elementwise,
    is_boolean,
    matrix_product,
    numpy_ufunc,
)
from alea_py.variable.plotting import Kind, plot
from alea_py.variable.queries import Queries
from alea_py.variable.refusals import Refusals, check_not_collected, check_not_looked_up, tracing
from alea_py.variable.sharing import Given, cloned
from alea_py.variable.showing import as_posterior
from alea_py.variable.spellings import no_such_name
from alea_py.variable.transforms import applied, mean_given
from alea_py.variable.truncating import truncated
from alea_py.variable.user_law import SingleDraws, UserLaw
from alea_py.variable.vectorized import on_arrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")

MAX_TAKE = 2**34
_COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__")


def _unary(operation: Operation) -> Callable[[Handle], Variable]:
    return lambda self: as_variable(elementwise(operation, self))


def _binary(operation: Operation) -> Callable[[object, object], Variable]:
    return lambda self, other: as_variable(elementwise(operation, self, other))


def _reflected(operation: Operation) -> Callable[[object, object], Variable]:
    return lambda self, other: as_variable(elementwise(operation, other, self))


def _test(operation: Operation) -> Callable[[object, object], Event]:
    return _binary(operation)


class RandomVar(Queries, Refusals, Generic[T_co]):
    """A random variable. One object is one draw: `X - X` is 0, and `X.clone()` is independent.

    For a distribution of your own, subclass it and write `sample(self, rng)`:

    >>> class Coin(RandomVar[str]):
    ...     def sample(self, rng):
    ...         return "heads" if rng.random() < 0.5 else "tails"
    >>> sorted(set(take(1, Coin(), 50)))
    ['heads', 'tails']

    These methods are optional: `from_uniform(u)`, the quantile function on an array of uniforms;
    `weights_by_value()`, a dict; `raw_moment(k)`; and `log_pdf(x)`.
    """

    _cached_values: ValuesAhead[T_co] | SingleDraws | None = None
    _cached_sampled = False
    _cached_taker: Taker | None = None

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        cls._keep_comparisons()
        if not hasattr(cls, "_draw"):
            raise UsageError(
                f"{cls.__name__} is abstract: a subclass must define sample(self, rng)"
            )
        self = object.__new__(cls)
        self.__dict__["_unused_node"] = draw_of(UserLaw(self))
        return self

    if not TYPE_CHECKING:

        @cached_property
        def _node(self) -> Node:
            node = self.__dict__["_unused_node"]
            node.law.note_use()
            return node

        def __getattr__(self, name: str) -> object:
            raise no_such_name(self, name)

        def __setattr__(self, name: str, value: object) -> None:
            is_used = "_node" in self.__dict__ and query.checked is None
            if is_used and not name.startswith("_") and hasattr(self, name):
                raise UsageError(
                    f"{type(self).__name__}.{name} cannot change once the variable has been used, "
                    "as what was built from it would change too. Make a new variable"
                )
            object.__setattr__(self, name, value)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__attrs_init_subclass__()
        own = vars(cls).get("sample")
        if own is None or hasattr(own, "draws_directly"):
            return

        @wraps(own)
        def sample(self: Variable, rng: Seed = None) -> object:
            # Inside a draw, as in super().sample(rng), the user's code runs as it is written.
            return own(self, rng) if type(rng) is DrawRandom else RandomVar.sample(self, rng)

        vars(sample)["draws_directly"] = True
        for name, method in {"_draw": own, "sample": sample, "__new__": RandomVar.__new__}.items():
            setattr(cls, name, method)

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        """attrs and dataclasses would otherwise replace the comparisons and the hash."""
        for name in _COMPARISONS if "__attrs_attrs__" in vars(cls) else ("__eq__", "__hash__"):
            setattr(cls, name, getattr(RandomVar, name))

    @classmethod
    def _keep_comparisons(cls) -> None:
        """A dataclass adds its order after any hook has run, so this waits for an instance."""
        if getattr(getattr(cls, "__dataclass_params__", None), "order", False):
            for name in _COMPARISONS:
                setattr(cls, name, getattr(RandomVar, name))

    def sample(self, rng: Any = None) -> T_co:
        """One draw, as a plain Python value: the same as `take(rng, X, 1)` gives."""
        if not isinstance(rng, Random):
            if isinstance(rng, Integral):
                raise UsageError(
                    f"X.sample(rng) gives one draw, and takes a Random. For {rng} draws write "
                    f"take(rng, X, {rng}); for the seed {rng} write X.sample(Random({rng}))"
                )
            rng = as_random(rng)
        reader = self._cached_values
        if reader is None:
            law = None if self._evidence else fixed_law(self._node)
            if law and not self._cached_sampled and (recipe := law.recipe(few=True)):
                self.__dict__["_cached_sampled"] = True  # it may never be drawn again
                value: T_co = reserve(rng, 1).draw(recipe, 0).item()
                return value
            if isinstance(law, UserLaw) and not hasattr(law.owner, "from_uniform"):
                reader = SingleDraws(law)
            reader = self.__dict__["_cached_values"] = reader or value_reader(self._model())
        return reader.one(rng._key, rng._advance(1))

    @overload
    def map(self, f: Callable[[T_co], U]) -> RandomVar[U]: ...
    @overload
    def map(self, f: Callable[[Any], object], *, vectorized: bool) -> Variable: ...
    def map(self, f: Callable[[Any], object], *, vectorized: bool = False) -> Variable:
        """The variable f(X), for a pure function `f` of a plain value, or of an array of draws."""
        return as_variable((on_arrays if vectorized else mapped)(f, [self], "map"))

    def bind(self, f: Callable[[T_co], object]) -> Variable:
        """A draw of f(x), where `f` takes a plain value and returns a variable or a value."""
        return as_variable(bound(self, f))

    def clone(self, *, given: Given = None) -> RandomVar[T_co]:
        """An independent copy of the whole variable, evidence included, or of all but `given`."""
        return as_variable(cloned(operand(self), given))

    def truncate(self, low: Parameter = -math.inf, high: Parameter = math.inf) -> RandomVar[T_co]:
        """A new draw of this law, renormalised on the closed range from `low` to `high`.

        Unlike a condition, it is no evidence about the law's parameters.
        """
        return as_variable(truncated(operand(self), low, high))

    def condition(self, event: Variable | Callable[[T_co], object]) -> RandomVar[T_co]:
        """This variable given an event, or given that a predicate holds of its value."""
        if not isinstance(event, RandomVar):
            if not callable(event):
                raise UsageError(
                    f"condition needs an event such as X > 3, or a predicate; got {event!r:.60}"
                )
            event = self.map(event)
            event = event if is_boolean(event._node) else event.map(bool)
        check_condition(event._node)
        return self._given(event._evidence, event._node)

    def observe(self, variable: Variable, value: object, *, given: Given = None) -> RandomVar[T_co]:
        """This variable given that another took `value`, by its mass or density.

        For a scalar, a list is that many new observations. They share `given`, which by default is
        the parameters of a law, or what an expression has in common with this variable.
        """
        if not isinstance(variable, Handle) or isinstance(value, Handle):
            raise UsageError("write X.observe(Y, value), with a variable Y and a plain value")
        return self._given(*observed(operand(self), operand(variable), value, given))

    def mean_given(self, given: Variable) -> RandomVar[float]:
        """E[self | given], as a variable that is a function of `given`."""
        return as_variable(mean_given(self, given))

    def _given(self, *evidence: Node | None) -> RandomVar[T_co]:
        return as_variable(Operand(self._node, union(self._evidence, *evidence)))

    def _applied(self, name: str, argument: Handle) -> Variable:
        return as_variable(applied(self, name, argument))

    # Operators.
    __array_priority__ = 2000  # so that arrays leave their operators to ours
    __pandas_priority__ = 5000

    __add__, __radd__ = _binary(ops.ADD), _reflected(ops.ADD)
    __sub__, __rsub__ = _binary(ops.SUBTRACT), _reflected(ops.SUBTRACT)
    __mul__, __rmul__ = _binary(ops.MULTIPLY), _reflected(ops.MULTIPLY)
    __truediv__, __rtruediv__ = _binary(ops.DIVIDE), _reflected(ops.DIVIDE)
    __floordiv__, __rfloordiv__ = _binary(ops.FLOOR_DIVIDE), _reflected(ops.FLOOR_DIVIDE)
    __mod__, __rmod__ = _binary(ops.REMAINDER), _reflected(ops.REMAINDER)
    __pow__, __rpow__ = _binary(ops.POWER), _reflected(ops.POWER)
    __neg__, __pos__, __abs__ = _unary(ops.NEGATIVE), _unary(ops.POSITIVE), _unary(ops.ABSOLUTE)
    __and__, __rand__ = _test(ops.AND), _reflected(ops.AND)
    __or__, __ror__ = _test(ops.OR), _reflected(ops.OR)
    __xor__, __rxor__ = _test(ops.XOR), _reflected(ops.XOR)
    __lt__, __le__ = _test(ops.LESS), _test(ops.LESS_EQUAL)
    __gt__, __ge__ = _test(ops.GREATER), _test(ops.GREATER_EQUAL)

    def __eq__(self, other: object) -> Event:  # type: ignore[override]
        return as_variable(elementwise(ops.EQUAL, self, other))

    def __ne__(self, other: object) -> Event:  # type: ignore[override]
        return as_variable(elementwise(ops.NOT_EQUAL, self, other))

    def __hash__(self) -> int:
        if tracing.loops or not self._cached_hashed:
            check_not_looked_up(self, sys._getframe(1))
            self.__dict__["_cached_hashed"] = True
        return object.__hash__(self)

    def __invert__(self) -> Event:
        return as_variable(elementwise(ops.NOT, self))

    def __matmul__(self, other: object) -> Variable:
        return as_variable(matrix_product(self, other))

    dot = __matmul__

    def __rmatmul__(self, other: object) -> Variable:
        return as_variable(matrix_product(other, self))

    def __divmod__(self, other: object) -> tuple[Variable, Variable]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple[Variable, Variable]:
        return other // self, other % self

    def __round__(self, ndigits: int | None = None) -> Variable:
        return as_variable(rounded(self, ndigits))

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> Variable:
        return as_variable(numpy_ufunc(ufunc, method, inputs, options))

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object],
        kwargs: Mapping[str, object],
    ) -> Variable:
        return as_variable(numpy_function(function, args, kwargs))

    def isin(self, values: Iterable[object]) -> Event:
        """The event that the value is one of `values`."""
        if not isinstance(values, set | frozenset):
            values = listed(values, "isin", "values")
        if any(map(is_missing, values)):
            raise ParameterError("isin: a value must not be NaN or missing")
        if any(isinstance(member, Handle) for member in values):
            raise UsageError("isin takes plain values; for variables write (X == Y) | (X == Z)")
        return as_variable(elementwise(ops.ISIN, self, detail=tuple(map(plain, values))))

    # Vectors and joints.
    def __getitem__(self, key: object) -> Variable:
        part = as_variable(indexed(operand(self), key))
        part.__dict__["_cached_name"] = key if isinstance(key, str) else None
        return part

    def __len__(self) -> int:
        if (size := length(self._with_parts().form)) is None:
            raise UsageError(
                "only a joint, or a vector of fixed length, has a len() and can be unpacked or "
                "listed. For draws write take(rng, X, n), for the possible values X.table(), "
                "for the parts of a tuple X[0] and X[1], and "
                "for a vector of random length X.map(len) or X.sum()"
            )
        return size

    def __iter__(self) -> Iterator[Variable]:
        check_not_collected(sys._getframe(1))
        parts = [build.index(self._with_parts(), i) for i in range(len(self))]
        variables = [as_variable(Operand(part, self._evidence)) for part in parts]
        names = labels_of(self._with_parts().form) or ()
        for variable, name in zip(variables, names, strict=False):
            variable.__dict__["_cached_name"] = name
        return iter(variables)

    def sum(self) -> Variable:
        """The sum of a vector's elements; 0 if it has none."""
        return as_variable(along(ops.SUM, self))

    def prod(self) -> Variable:
        """The product of a vector's elements; 1 if it has none."""
        return as_variable(along(ops.PROD, self))

    def min(self) -> Variable:
        """A vector's least element."""
        return as_variable(along(ops.MIN, self))

    def max(self) -> Variable:
        """A vector's greatest element."""
        return as_variable(along(ops.MAX, self))

    def any(self) -> Event:
        """The event that one or more of a vector of events hold."""
        return as_variable(along(ops.ANY, self))

    def all(self) -> Event:
        """The event that all of a vector of events hold."""
        return as_variable(along(ops.ALL, self))

    def sort(self) -> Variable:
        """The vector in ascending order."""
        return as_variable(along(ops.SORT, self))

    def cumsum(self) -> Variable:
        """The vector of running sums."""
        return as_variable(along(ops.CUMSUM, self))

    def cumprod(self) -> Variable:
        """The vector of running products."""
        return as_variable(along(ops.CUMPROD, self))

    def count(self, value: object) -> RandomVar[int]:
        """How many of a vector's elements equal `value`."""
        vector = as_a_vector(self, ".count()")
        matches = combine(partial(build.elementwise, ops.EQUAL), [vector, value])
        return as_variable(along(ops.SUM, matches))

    # Showing and storing.
    def plot(
        self,
        kind: Kind = "auto",
        *,
        ax: Axes | None = None,
        bins: int | Sequence[float] | None = None,
        rng: Seed = None,
        **keywords: Any,
    ) -> Axes:
        """Draw the law on `ax`, by default the current Axes, so that calls overlay.

        The keywords are those of a query, and matplotlib's, such as `label` and `color`.
        """
        return plot(self, kind, ax, bins, rng, keywords)

    def __repr__(self) -> str:
        law = fixed_law(self.__dict__.get("_unused_node") or self._node)
        if not isinstance(law, UserLaw) or law.owner is not self:
            model = as_posterior(self._node, items(self._evidence))
            return formula(model.root, model.evidence)
        shown = [f"{name}={value!r:.40}" for name, value in vars(self).items() if name[0] != "_"]
        return f"{type(self).__name__}({', '.join(shown[:6])})"

    def __str__(self) -> str:
        return printable(repr(self))

    def _repr_html_(self) -> str:
        return as_html(self)

    def _state(self) -> dict[str, object]:
        return {k: v for k, v in attributes_of(self).items() if not k.startswith("_cached_")}

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        nodes = oldest_first([self._node, *filter(None, [self._evidence])])
        return object.__new__, (type(self),), (nodes, self._state()), None, None, _restore


Variable: TypeAlias = RandomVar[Any]  # of the user's values, whatever their type
Event: TypeAlias = RandomVar[bool]


class Derived(RandomVar[Any]):
    """A variable that an operation made."""

    def _of_loop(self, part: Part) -> Variable:
        found = loop_part(self._node)
        if not found or found[1] is not Part.STATE or found[0].is_endless:
            raise no_such_name(self, part.name.lower())
        return as_variable(Operand(build.index(found[0], part.value), self._evidence))

    @property
    def steps(self) -> RandomVar[int]:
        """Of a loop's result: the number of passes."""
        return self._of_loop(Part.STEPS)

    @property
    def path(self) -> Variable:
        """Of a loop's result: the vector of its states, the start included."""
        return self._of_loop(Part.PATH)


# Python's own messages then name the class that users know.
Derived.__name__ = RandomVar.__name__
for _name, _query in vars(Queries).items():
    if callable(_query):
        _query.__qualname__ = f"{RandomVar.__name__}.{_name}"


def as_variable(operand: Operand) -> Derived:
    variable = object.__new__(Derived)
    state = variable.__dict__
    state["_node"], state["_evidence"] = operand
    return variable


def _restore(variable: Variable, state: tuple[list[Node], dict[str, object]]) -> None:
    variable._keep_comparisons()
    for name, value in state[1].items():
        object.__setattr__(variable, name, as_variable(value) if type(value) is Operand else value)


def take(rng: Seed, variable: Variable, n: int | float | None = None) -> Any:
    """`n` draws as a NumPy array; for a joint, a tuple or dict of arrays.

    >>> from alea_py import Choice
    >>> take(Random(1), Choice("ab"), 3).shape
    (3,)
    """
    if isinstance(variable, Mapping | list | tuple) and n is not None:
        stars = "**" if isinstance(variable, Mapping) else "*"
        raise UsageError(
            f"take draws one variable. For several write take(rng, joint({stars}variables), n)"
        )
    if not isinstance(variable, Handle) or n is None:
        raise UsageError(
            "write take(rng, X, n), with the source of randomness first: "
            "take(Random(1), X, 10), or take(None, X, 10) for fresh draws"
        )
    if type(n) is not int or n < 0:
        n = whole_number(n, "take", "n")
    if n > MAX_TAKE:
        raise LimitError(f"take: n is at most 2**34, got {n:,}; a query needs no array of draws")
    taker = variable._cached_taker
    if taker is None:
        taker = variable.__dict__["_cached_taker"] = Taker(variable._model())
    return taker.take(rng if type(rng) is Random else as_random(rng), n)
