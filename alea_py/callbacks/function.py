"""`UserFunction`: the one door through which a model calls the user's code."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import NoReturn, TypeAlias, TypeVar

import numpy as np

from alea_py.callbacks.purity import may_ask_the_system, states, watched
from alea_py.callbacks.records import LostError
from alea_py.callbacks.world import World
from alea_py.core.random import refusing
from alea_py.errors import UsageError
from alea_py.values.calls import Function, Memo

T = TypeVar("T")
Rows: TypeAlias = Sequence[Sequence[object]]

_MOST_CHECKED = 4096  # functions that one query remembers
_CLOSELY_WATCHED = 1000  # calls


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

    def __init__(self, function: Function, owner: str, name: str | None = None) -> None:
        if not callable(function):
            raise UsageError(f"{owner} needs a function, got {function!r:.60}")
        self.owner = owner
        self.name = name or name_of(function)
        self._record(function)

    def _record(self, function: Function) -> None:
        self.world = World(function)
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
            if checked is not None and len(checked) < _MOST_CHECKED:
                checked[self] = False
        function: Function = self.world.root
        return function

    @cached_property
    def description(self) -> Hashable:
        return self.world.description()

    def __getstate__(self) -> tuple[dict[str, object], Function]:
        skipped = ("world", "memo", "description")
        return {k: v for k, v in vars(self).items() if k not in skipped}, self.frozen()

    def __setstate__(self, state: tuple[dict[str, object], Function]) -> None:
        vars(self).update(state[0])
        self._record(state[1])


def name_of(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


class PureFunction(UserFunction):
    """One that is refused if it draws, or keeps state that changes its results."""

    _refusal: UsageError | None = None
    _probed = False
    _watched_calls = 0

    def _record(self, function: Function) -> None:
        super()._record(function)
        if self.world.iterators:
            self.refuse(f"reads an iterator ({type(self.world.iterators[0]).__name__})")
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
            if not checked[self] and not self._probed and self.world.note_own_writes():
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

    def _probe(self, rows: Rows) -> None:
        """It has written to its world. A log or a cache changes no result, as copies show."""
        self._probed = True
        outlines = []
        with suppress(Exception):  # the real call reports it
            then = self.world.private_copy()
            now = World(self.world.root).private_copy()
            outlines = [[self.outline(partial(f, *row)) for row in rows] for f in (then, now)]
        if any(outline != outlines[0] for outline in outlines):
            self.refuse("changes something that it reads")
