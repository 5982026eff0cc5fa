"""The law of a distribution that the user wrote."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.callbacks.function import UserFunction, query
from alea_py.callbacks.inspection import is_library
from alea_py.callbacks.records import methods_of
from alea_py.core.lanes import Lanes, Stream
from alea_py.core.random import DrawRandom, call_per_draw, draw_streams
from alea_py.core.read_ahead import ValuesAhead
from alea_py.core.uniform import UNIT
from alea_py.errors import UsageError
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law, Masses
from alea_py.laws.moments import RawMoments
from alea_py.laws.numbers import Convert
from alea_py.laws.weights import weighted_values
from alea_py.values.calls import without_nan
from alea_py.values.columns import Column, Value, from_values, to_values
from alea_py.variable.handle import SIMPLE, Handle, has_variable

_HOOKS = ("_draw", "from_uniform", "weights_by_value", "raw_moment", "log_pdf")


class UserLaw(Law):
    """`owner` has a scalar sampler `_draw`, and perhaps the hooks that RandomVar describes."""

    python = True
    tight_support = False
    _watch: UserFunction | None = None

    def __init__(self, owner: Handle) -> None:
        self.owner = owner
        self.continuous = self.has_formulas = hasattr(type(owner), "log_pdf")

    def note_use(self) -> None:
        """From now on, what its methods read must not change."""
        kind = type(self.owner)
        if not is_library(kind.__module__):
            held = [value for name, value in vars(self.owner).items() if name[0] != "_"]
            hooks = [getattr(kind, name) for name in _HOOKS if hasattr(kind, name)]
            fixed = [methods_of(kind), *held, *hooks]
            self._watch = UserFunction(object, kind.__name__, "it", fixed)

    def __repr__(self) -> str:
        return repr(self.owner)

    def _hook(self, name: str, what: str) -> Callable[..., Any]:
        if self._watch:
            self._watch.frozen()
        hook: Callable[..., Any] | None = getattr(self.owner, name, None)
        return hook if callable(hook) else self.unknown(what)

    @property
    def name(self) -> str:
        return "a distribution of your own"

    def denominator(self) -> int | None:
        if hasattr(self.owner, "weights_by_value"):
            return self._table.denominator()
        return super().denominator()

    def draw(self, draws: Draws) -> Column:
        if not isinstance(draws, Stream):
            self.unknown("sampler for this device")
        if hasattr(self.owner, "from_uniform"):
            return without_nan(self.quantile(draws(UNIT)), type(self.owner).__name__)
        sample = self._hook("_draw", "sampler")
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.checked(call_per_draw(sample, draws.lanes, draws.slot))

    def checked(self, values: list[Value]) -> Column:
        name = type(self.owner).__name__
        if has_variable(column := from_values(values)):
            raise UsageError(f"{name} must return a plain value; call .sample(rng) on the variable")
        return without_nan(column, name)

    def quantile(self, q: Floats) -> Array:
        values = np.asarray(self._hook("from_uniform", "quantile")(q))
        if values.shape != q.shape:
            raise UsageError("from_uniform must return one value for each uniform")
        is_column = values.dtype in (bool, np.int64, np.float64)
        return values if is_column else from_values(values.tolist())

    @cached_property
    def _table(self) -> FiniteLaw:
        pairs = self._hook("weights_by_value", "table")()
        name = type(self.owner).__name__
        return FiniteLaw(*weighted_values(list(pairs), list(pairs.values()), name))

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        return self._table.masses(depth, dtype, limit)

    def moments(self, order: int, number: Convert) -> RawMoments:
        moments = [self._hook("raw_moment", "moments")(k) for k in range(1, order + 1)]
        return self.unknown("moments") if None in moments else [number(m) for m in (1, *moments)]

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(self._hook("log_pdf", "density")(x))


class SingleDraws:
    """The sampler may have effects, so it is not called ahead. Only its streams are made so."""

    def __init__(self, law: UserLaw) -> None:
        self._law = law
        self._sample = np.errstate(all="ignore")(law._hook("_draw", "sampler"))
        self._streams = ValuesAhead(self._next_streams)
        self._idle: list[DrawRandom] = []
        self._length = 1  # of each stream's first uniforms: as many as earlier draws took

    def _next_streams(self, lanes: Lanes, served: int) -> list[tuple[int, list[float]]]:
        ahead = Lanes(lanes.key, lanes.start, min(1 + 4 * served, 1024))
        return draw_streams(ahead, 0, self._length)

    def one(self, key: int, index: int) -> Value:
        """As if in `OneQuery`, which would cost more than most samplers."""
        watch = self._law._watch
        if watch and not watch.world.is_untouched():
            watch.frozen()
        try:
            rng = self._idle.pop()
        except IndexError:  # this is the first draw, or another is under way
            rng = DrawRandom(0, [])
        rng._key, rng._first = self._streams.one(key, index)
        rng._position = rng._spawned = 0
        outer = query.checked
        checked = query.checked = {watch: False} if watch else {}
        try:
            value = self._sample(rng)
        finally:
            query.checked = outer
            for function in checked:
                function.world.note_own_writes()
        if self._length < rng._position <= 32:
            self._length = rng._position
        self._idle.append(rng)
        is_plain = type(value) in SIMPLE and value == value
        return value if is_plain else to_values(self._law.checked([value]))[0]
