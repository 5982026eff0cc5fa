"""What Python lets no variable do, and what to write instead."""

import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from alea_py.callbacks.inspection import (
    is_collecting,
    is_looking_up,
    is_subscript,
    module_of,
    subscripts_a_plain_dict,
)
from alea_py.errors import UsageError
from alea_py.graph.forms import VectorForm
from alea_py.graph.nodes import Input
from alea_py.graph.walks import walk
from alea_py.variable.handle import Handle


class _Tracing(threading.local):
    decide: Callable[[Handle], bool] | None = None  # answers for bool(X) while a function is traced
    loops = 0  # whose functions are being called


tracing = _Tracing()


class _NotAKeyError(UsageError, KeyError):
    __str__ = UsageError.__str__


_LOOK_UP = "a random variable is no index or key. Instead of table[X] write Constant(table)[X]"
_WANT_ARRAYS = ("scipy", "matplotlib", "seaborn", "sklearn", "statsmodels")


def check_not_looked_up(variable: "Refusals", caller: FrameType) -> None:
    """A dict or a set would look for the variable itself, and never find it."""
    if tracing.loops and is_looking_up(caller) and Input in map(type, walk([variable._node])):
        raise UsageError(
            "a loop's state is a variable, which no dict or set holds. Instead of\n"
            "  s in {0, 6}       write  s.isin({0, 6})\n"
            "  table[s]          write  Constant(table)[s]\n"
            "  table.get(s, s)   write  s.map(lambda k: table.get(k, k))"
        )
    # One that was never hashed is in no dict.
    if not variable._cached_hashed and is_subscript(caller) and subscripts_a_plain_dict(caller):
        raise _NotAKeyError(_LOOK_UP)


def check_not_collected(caller: FrameType) -> None:
    """A set would hold every element of a vector, however many of their values were equal."""
    if is_collecting(caller):
        raise UsageError(
            "a vector's elements are variables, which a set or a Counter cannot tell to be equal. "
            "Instead of len(set(V)) write V.map(lambda v: len(set(v)))"
        )


class Refusals(Handle):
    _cached_hashed = False

    def __bool__(self) -> bool:
        if tracing.decide:
            return tracing.decide(self)
        raise UsageError(
            "a random variable is not True or False until it is drawn. Instead of\n"
            "  if X > 3: ...     write  where(X > 3, a, b), X.condition(X > 3) or prob(X > 3)\n"
            "  1 < X < 4         write  (1 < X) & (X < 4)\n"
            "  X > 1 & Y < 2     write  (X > 1) & (Y < 2), and use & | ~ for and, or, not\n"
            "  max(X, Y)         write  np.maximum(X, Y) or lift(max)(X, Y)\n"
            "  X in [1, 2]       write  X.isin([1, 2])\n"
            "  sorted(V)         write  V.sort(), and V.count(6) for list(V).count(6)"
        )

    def __float__(self) -> NoReturn:
        raise UsageError(
            "a random variable is not a number. Instead of math.sqrt(X) write np.sqrt(X) or "
            "X.map(math.sqrt); instead of float(X) write X.sample(rng) for a draw, or X.mean(); "
            "instead of int(X) write np.floor(X); instead of items[X] write Constant(items)[X]; "
            "instead of range(X) write repeat(X, ...)"
        )

    __int__ = __complex__ = __index__ = __float__

    @property
    def __array_interface__(self) -> NoReturn:
        """NumPy asks for this first, as when a Series is the left side of `@`."""
        form, caller = self._node.form, sys._getframe(1)
        if is_subscript(caller):
            raise UsageError(_LOOK_UP)
        if module_of(caller).partition(".")[0] in _WANT_ARRAYS:
            raise UsageError(
                "this function wants arrays, and got a random variable. Instead of\n"
                "  stats.norm.cdf(X)     write  X.map(stats.norm.cdf, vectorized=True)\n"
                "  stats.laplace(X, 1)   write  from_scipy(stats.laplace, X, 1)\n"
                "  plt.hist(X)           write  X.plot(), or plt.hist(take(rng, X, n))"
            )
        if isinstance(form, VectorForm) and form.labels:
            raise UsageError(
                "an array would drop this vector's labels. Instead of w @ v write np.dot(w, v), "
                "and instead of frame @ v, np.dot(frame, v)"
            )
        raise AttributeError("__array_interface__")

    def __format__(self, spec: str) -> str:
        if spec[-1:].isalpha() or spec.endswith("%"):
            raise UsageError("a random variable is not a number; format X.mean() or X.sample(rng)")
        return format(str(self), spec)

    def __contains__(self, value: object) -> NoReturn:
        raise UsageError("`value in X` cannot give an event; write (X == value).any() for a vector")
