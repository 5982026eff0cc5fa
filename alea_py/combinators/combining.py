"""Making one variable of several."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TypeVar

from alea_py.errors import UsageError
from alea_py.values.operations import WHERE
from alea_py.variable.callbacks import mapped
from alea_py.variable.handle import joined
from alea_py.variable.operators import elementwise
from alea_py.variable.random_var import RandomVar, Variable, as_variable

U = TypeVar("U")


def lift(f: Callable[..., U]) -> Callable[..., RandomVar[U]]:
    """Make a pure function of values into a function of variables. It works as a decorator.

    >>> from alea_py import Choice
    >>> lift(max)(Choice([1, 5]), 3).mean()
    4.0
    """

    @wraps(f)
    def lifted(*args: object, **kwargs: object) -> RandomVar[U]:
        if not args and not kwargs:
            raise UsageError("a lifted function needs at least one argument")
        if not kwargs:
            return as_variable(mapped(f, args, "lift"))
        names, count = tuple(kwargs), len(args)

        def call(*values: object) -> U:
            return f(*values[:count], **dict(zip(names, values[count:], strict=True)))

        return as_variable(mapped(wraps(f)(call), [*args, *kwargs.values()], "lift"))

    return lifted


def joint(*variables: object, **named: object) -> Variable:
    """Several variables as one, whose values are tuples, or dicts if they are named."""
    if bool(variables) == bool(named):
        raise UsageError("write joint(X, Y) or joint(a=X, b=Y), with all or none of them named")
    if (
        len(variables) == 1
        and isinstance(variables[0], Iterable)
        and not isinstance(variables[0], RandomVar | str)
    ):
        raise UsageError("write joint(X, Y) or joint(*variables); for a vector, np.stack([X, Y])")
    return as_variable(joined([*variables, *named.values()], tuple(named) or None))


def where(event: object, a: object, b: object) -> Variable:
    """`a` where the event holds, else `b`. An error on the side not chosen does not count."""
    return as_variable(elementwise(WHERE, event, a, b))
