"""What Python lets no variable do, and what to write instead."""

import threading
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from alea_py.callbacks.inspection import is_looking_up
from alea_py.errors import UsageError
from alea_py.graph.forms import VectorForm
from alea_py.graph.nodes import Input
from alea_py.graph.walks import walk
from alea_py.variable.handle import Handle


class _Tracing(threading.local):
    decide: Callable[[Handle], bool] | None = None  # answers for bool(X) while a function is traced
    loops = 0  # whose functions are being called


tracing = _Tracing()


def check_not_looked_up(variable: Handle, caller: FrameType) -> None:
    """A dict or a set would look for the variable itself, and never find it."""
    if is_looking_up(caller) and any(type(node) is Input for node in walk([variable._node])):
        raise UsageError(
            "a loop's state is a variable, which no dict or set holds. Instead of\n"
            "  s in {0, 6}       write  s.isin({0, 6})\n"
            "  table[s]          write  Constant(table)[s]\n"
            "  table.get(s, s)   write  s.map(lambda k: table.get(k, k))"
        )


class Refusals(Handle):
    def __bool__(self) -> bool:
        if tracing.decide:
            return tracing.decide(self)
        raise UsageError(
            "a random variable is not True or False until it is drawn. Instead of\n"
            "  if X > 3: ...     write  where(X > 3, a, b), X.condition(X > 3) or prob(X > 3)\n"
            "  1 < X < 4         write  (1 < X) & (X < 4)\n"
            "  X > 1 & Y < 2     write  (X > 1) & (Y < 2), and use & | ~ for and, or, not\n"
            "  max(X, Y)         write  np.maximum(X, Y) or lift(max)(X, Y)\n"
            "  X in [1, 2]       write  X.isin([1, 2])"
        )

    def __float__(self) -> NoReturn:
        raise UsageError(
            "a random variable is not a number. Instead of math.sqrt(X) write np.sqrt(X) or "
            "X.map(math.sqrt); instead of float(X) write X.sample(rng) for a draw, or X.mean(); "
            "instead of range(X) or items[X] write X.map(f), X.bind(f) or repeat(X, ...)"
        )

    __int__ = __complex__ = __index__ = __float__

    @property
    def __array_interface__(self) -> NoReturn:
        """NumPy asks for this first, as when a Series is the left side of `@`."""
        form = self._node.form
        if isinstance(form, VectorForm) and form.labels:
            raise UsageError(
                "an array would drop this vector's labels. Instead of w @ v write np.dot(w, v), "
                "and instead of frame @ v, np.dot(frame, v)"
            )
        raise AttributeError("__array_interface__")

    def __contains__(self, value: object) -> NoReturn:
        raise UsageError("`value in X` cannot give an event; write (X == value).any() for a vector")
