"""Making one variable of several."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import TypeVar, overload

from alea_py.errors import UsageError
from alea_py.values.operations import WHERE
from alea_py.variable.callbacks import mapped
from alea_py.variable.handle import joined
from alea_py.variable.operators import elementwise
from alea_py.variable.random_var import RandomVar, Variable, as_variable
from alea_py.variable.vectorized import on_arrays

U = TypeVar("U")


@overload
def lift(f: Callable[..., U]) -> Callable[..., RandomVar[U]]: ...
@overload
def lift(f: Callable[..., object], *, vectorized: bool) -> Callable[..., Variable]: ...
@overload
def lift(*, vectorized: bool) -> Callable[[Callable[..., object]], Callable[..., Variable]]: ...
def lift(
    f: Callable[..., object] | None = None, *, vectorized: bool = False
) -> Callable[..., object]:
    """Make a pure function of values into a function of variables. It works as a decorator.

    A `vectorized` function gets whole arrays, with the draws along their first axis.

    >>> from alea_py import Choice
    >>> lift(max)(Choice([1, 5]), 3).mean()
    4.0
    """

    if f is None:
        return partial(lift, vectorized=vectorized)
    apply = on_arrays if vectorized else mapped

    @wraps(f)
    def lifted(*args: object, **kwargs: object) -> Variable:
        if not args and not kwargs:
            raise UsageError("a lifted function needs at least one argument")
        if not kwargs:
            return as_variable(apply(f, args, "lift"))
        names, count = tuple(kwargs), len(args)

        def call(*values: object) -> object:
            return f(*values[:count], **dict(zip(names, values[count:], strict=True)))

        return as_variable(apply(wraps(f)(call), [*args, *kwargs.values()], "lift"))

    return lifted


def joint(*variables: object, **named: object) -> Variable:
    """Several variables as one, whose values are tuples, or dicts if they are named."""
    if bool(variables) == bool(named):
        raise UsageError("write joint(X, Y) or joint(a=X, b=Y), with all or none of them named")
    lone = variables[0] if len(variables) == 1 else None
    if isinstance(lone, Iterable) and not isinstance(lone, RandomVar | str):
        raise UsageError("write joint(X, Y) or joint(*variables); for a vector, np.stack([X, Y])")
    return as_variable(joined([*variables, *named.values()], tuple(named) or None))


def where(event: object, a: object, b: object) -> Variable:
    """`a` where the event holds, else `b`. An error on the side not chosen does not count."""
    return as_variable(elementwise(WHERE, event, a, b))
