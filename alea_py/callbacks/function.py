"""`UserFunction`: the one door through which a model calls the user's code."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from typing import NoReturn, TypeAlias, TypeVar

import numpy as np

from alea_py.callbacks.portable import Portable
from alea_py.callbacks.purity import may_ask_the_system, may_be_random, states, watched
from alea_py.callbacks.records import LostError, ModuleCopy
from alea_py.callbacks.world import World
from alea_py.core.random import refusing
from alea_py.errors import UsageError
from alea_py.values.calls import Function, Memo

T = TypeVar("T")
Rows: TypeAlias = Sequence[Sequence[object]]

_MOST_CHECKED = 4096  # functions that one query remembers
_CLOSELY_WATCHED = 1000  # calls
_LARGE_WORLD = 2000  # values

# Set while a model is pickled for workers, whose modules lack what this process has set in its own.
by_value = ContextVar("by_value", default=False)


class _Query(threading.local):
    # The functions that it has found unchanged, each with whether it has run since.
    checked: "dict[UserFunction, bool] | None" = None


query = _Query()


class OneQuery:
    """A span in which only the model's functions run, so that their worlds are checked once.

    NumPy's errors are at their defaults in it, whatever the user has set.
    """

    __slots__ = ("_errors", "_outer")

    def __enter__(self) -> None:
        self._errors = np.errstate(all="warn", under="ignore")
        self._errors.__enter__()
        self._outer = query.checked
        query.checked = {}

    def __exit__(self, *_: object) -> None:
        self._errors.__exit__(None, None, None)
        checked = query.checked
        query.checked = self._outer
        for function in checked or ():
            function.world.note_own_writes()


class UserFunction:
    """A function that sees the world as it is now. `owner` is the call that it was given to."""

    _checks = 0
    _unsaved: tuple[str, ...] = ("world", "memo", "description")  # a pickle makes these anew

    def __init__(
        self, function: Function, owner: str, name: str | None = None, fixed: Sequence[object] = ()
    ) -> None:
        if not callable(function):
            raise UsageError(f"{owner} needs a function, got {function!r:.60}")
        self.owner = owner
        self.name = name or name_of(function)
        self._record(function, fixed)

    def _record(self, function: Function, fixed: Sequence[object]) -> None:
        self.world = World(function, fixed)
        self.memo: Memo = {}

    def frozen(self) -> Function:
        checked = query.checked
        if checked is None or self not in checked:
            try:
                self.world = self.world.as_it_was()
            except LostError as lost:
                raise UsageError(
                    f"{self.owner}: {self.name} must see the world as it was when the variable was "
                    f"made, and {lost} has changed since. Make the variable again after the change"
                ) from None
            self._checks += 1
            is_costly = self._checks == 8 and self.world.size > _LARGE_WORLD
            if is_costly and not self.world.has_own_writes:
                self.world = self.world.detached()
            if checked is not None and len(checked) < _MOST_CHECKED:
                checked[self] = False
        function: Function = self.world.root
        return function

    @cached_property
    def description(self) -> Hashable:
        return self.world.description()

    def __getstate__(self) -> tuple[dict[str, object], object, dict[str, Hashable]]:
        function = self.frozen()
        # A pickle would part a copied module from the globals of its functions.
        written = self.world.modules_written()
        if ModuleCopy in map(type, written):
            raise TypeError(
                f"{self.name} sets a name of a module that has changed since; make it again"
            )
        if by_value.get() and not written:
            function = self.world.private_copy()
        state = {k: v for k, v in vars(self).items() if k not in self._unsaved}
        return state, function if by_value.get() else Portable(function), self.world.settings()

    def __setstate__(self, state: tuple[dict[str, object], Function, dict[str, Hashable]]) -> None:
        attributes, function, settings = state
        vars(self).update(attributes)
        self._record(function, ())
        for name, value in self.world.settings().items():
            if settings.get(name, value) != value:
                raise UsageError(
                    f"{self.owner}: {self.name} reads {name}, which has another value in this "
                    "process. Pass it as an argument, or as an attribute of an instance"
                )


def name_of(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


class PureFunction(UserFunction):
    """One that is refused if it draws, or keeps state that changes its results."""

    _refusal: UsageError | None = None
    _probed = False
    repeats = 6  # of each call in a probe
    _watched_calls = 0

    def _record(self, function: Function, fixed: Sequence[object]) -> None:
        super()._record(function, fixed)
        for kind in map(type, self.world.iterators):
            if kind.__module__ in ("builtins", "itertools") or "next" in self.world.names:
                self.refuse(f"reads an iterator ({kind.__name__})")
        self._suspect = may_ask_the_system(self.world.names, self.world.generators)

    def outline(self, call: Callable[[], object]) -> object:
        """What is equal for two calls that have the same result."""
        text = repr(call())
        return None if " at 0x" in text else text

    def refuse(self, what: str = "takes random draws of its own") -> NoReturn:
        self._refusal = self._refusal or UsageError(
            f"{self.owner}: {self.name} {what}, and one result would be used again and again. "
            "Build the randomness from variables, and sample none of them there: "
            "X.bind(lambda x: x + Choice([1, 2])), repeat(5, Bernoulli(0.5)) or "
            "loop(0, lambda s: s + Choice([-1, 1]), steps=9). A sampler of your own goes in "
            "Closure(lambda rng: ...), with all its randomness from rng"
        )
        raise self._refusal

    def run(self, batch: Callable[[Function], T], examples: Callable[[], Rows]) -> T:
        """`batch(function)`, which makes some calls. `examples` gives the arguments of a few."""
        checked = query.checked
        if checked is None or len(checked) == _MOST_CHECKED:
            with OneQuery():
                return self.run(batch, examples)
        function = self.frozen()
        with refusing(self.refuse), self._refusal_standing():
            result = self._without_draws(batch, function)
            is_due = not checked[self] and not self._probed
            if is_due and (self.world.note_own_writes() or may_be_random(self.world.names)):
                self._probe(examples())
        checked[self] = True
        return result

    @contextmanager
    def _refusal_standing(self) -> Iterator[None]:
        """Even if the function has caught it. Nothing that it gave is remembered."""
        try:
            yield
        finally:
            if self._refusal:
                self.memo.clear()
                raise self._refusal

    def _without_draws(self, batch: Callable[[Function], T], function: Function) -> T:
        is_new = self._suspect and self._watched_calls < _CLOSELY_WATCHED
        before = states(self.world.generators)
        result = batch(partial(self._watch_at_first, function) if is_new else function)
        if self._refusal or states(self.world.generators) == before:
            return result
        self.memo.clear()
        return batch(partial(self._watch, function))

    def _watch_at_first(self, function: Function, *values: object) -> object:
        self._watched_calls += 1
        is_new = self._watched_calls <= _CLOSELY_WATCHED
        return self._watch(function, *values) if is_new else function(*values)

    def _watch(self, function: Function, *values: object) -> object:
        if self._refusal:
            return None
        result, took = watched(partial(function, *values), self.world.generators, self._suspect)
        return self.refuse() if took else result

    def _attempt(self, function: Function, row: Sequence[object]) -> object:
        try:
            return self.outline(partial(function, *row))
        except Exception as error:
            return type(error)

    def _probe(self, rows: Rows) -> None:
        """Repeat some calls on copies of the world. A log or a cache changes no result."""
        self._probed = True
        then = now = self.world.private_copy()
        if self.world.has_own_writes:
            now = World(self.world.root).private_copy()
        first = [self._attempt(then, row) for row in rows]
        for _ in range(self.repeats - 1):
            if [self._attempt(now, row) for row in rows] != first:
                self.refuse("gives different results for one value, as it draws or keeps state")
