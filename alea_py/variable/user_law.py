"""The law of a distribution that the user wrote."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.callbacks.function import UserFunction
from alea_py.callbacks.inspection import is_library
from alea_py.callbacks.records import methods_of
from alea_py.core.lanes import Stream
from alea_py.core.random import call_per_draw
from alea_py.core.uniform import UNIT
from alea_py.errors import UsageError
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law, Masses
from alea_py.laws.moments import RawMoments
from alea_py.laws.numbers import Convert
from alea_py.laws.weights import weighted_values
from alea_py.values.calls import without_nan
from alea_py.values.columns import Column, from_values
from alea_py.variable.handle import Handle, has_variable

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
            self._watch = UserFunction(
                object, kind.__name__, "it", [methods_of(kind), *held, *hooks]
            )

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
        name = type(self.owner).__name__
        if not isinstance(draws, Stream):
            self.unknown("sampler for this device")
        if hasattr(self.owner, "from_uniform"):
            return without_nan(self.quantile(draws(UNIT)), name)
        sample = self._hook("_draw", "sampler")
        with np.errstate(divide="ignore", invalid="ignore"):
            column = from_values(call_per_draw(sample, draws.lanes, draws.slot))
        if has_variable(column):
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
        return FiniteLaw(
            *weighted_values(list(pairs), list(pairs.values()), type(self.owner).__name__)
        )

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        return self._table.masses(depth, dtype, limit)

    def moments(self, order: int, number: Convert) -> RawMoments:
        moments = [self._hook("raw_moment", "moments")(k) for k in range(1, order + 1)]
        return self.unknown("moments") if None in moments else [number(m) for m in (1, *moments)]

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(self._hook("log_pdf", "density")(x))
