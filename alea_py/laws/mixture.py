"""A mixture as one law, so that it can be observed or truncated as a whole."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, islice

import numpy as np

from alea_py.arrays import Array, Floats, Ints, Numbers
from alea_py.core.lanes import Stream
from alea_py.core.likelihoods import gaussian_mixture_logs
from alea_py.core.uniform import UNIT
from alea_py.errors import EvidenceError
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law, LawFamily, Masses, common_denominator, sum_down
from alea_py.laws.numbers import as_fraction
from alea_py.laws.parametric import Parametric
from alea_py.values.columns import (
    Argument,
    Column,
    Value,
    as_column,
    assemble,
    concatenate,
    filled,
    is_column,
    is_numeric,
    pick,
    to_floats,
)
from alea_py.values.decimals import denominator_of
from alea_py.values.grouping import split
from alea_py.values.operation import apply
from alea_py.values.operations import EQUAL

_TILE = 512  # draws, whose parameters stay in the cache while the data go by


class PointLaw(Law):
    """Certain to be `value`, which may differ from draw to draw."""

    def __init__(self, value: Argument) -> None:
        self.value = value

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def fixed(self) -> bool:
        return not is_column(self.value)

    def denominator(self) -> int | None:
        return denominator_of(filled(self.value, 1))

    def at(self, rows: Ints) -> "PointLaw":
        return PointLaw(pick(self.value, rows))

    def draw(self, draws: Draws) -> Column:
        return filled(self.value, draws.lanes.size)

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        return Masses(filled(self.value, 1), np.ones(1, dtype))

    def log_mass_at(self, value: Value) -> Floats:
        column = filled(self.value, 1)
        return np.log(to_floats(apply(EQUAL, (column, value), len(column)), "observe"))

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        x = to_floats(filled(self.value, 1), "truncate")
        return np.where((low <= x) & (x <= high), 0.0, -np.inf)

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Column:
        return filled(self.value, len(u))


class PointFamily(LawFamily):
    """Its one parameter is the value."""

    name = "a value"
    moving_atoms = True

    def law(self, *parameters: Argument) -> Law:
        return PointLaw(*parameters)

    def code(self, arguments: list[str]) -> str:
        return arguments[0]


def _log_sum(terms: Sequence[Numbers]) -> Floats:
    """ln Σ exp(term)."""
    stacked = np.array(np.broadcast_arrays(*map(np.atleast_1d, terms)))
    top = np.nan_to_num(stacked.max(0), neginf=0, posinf=np.inf)
    shares = np.exp(stacked - top)
    return np.asarray(top + np.log(sum_down(shares) if shares.ndim == 2 else shares.sum(0)))


class _Mixed(LawFamily):
    """What a mixture takes from its components, whatever their parameters."""

    name = "a mixture"

    def __init__(self, components: Sequence[LawFamily]) -> None:
        self._families = components
        self.continuous = all(family.continuous for family in components)
        self.python = any(family.python for family in components)

    def __repr__(self) -> str:
        return f"a mixture of {len(self._families)} laws"

    @property
    def has_density(self) -> bool:
        return any(family.has_density for family in self._families)

    def denominator(self) -> int | None:
        return common_denominator(self._families)

    def data(self, values: Sequence[object]) -> Array:
        return as_column(values)


class MixtureLaw(_Mixed, Law):
    """A draw of the component whose key `selector` gives."""

    def __init__(self, selector: Law, components: dict[Value, Law]) -> None:
        super().__init__(list(components.values()))
        self.selector = selector
        self.components = components
        self._fixed = all(law.fixed for law in (selector, *components.values()))

    @property
    def fixed(self) -> bool:
        return self._fixed

    def at(self, rows: Ints) -> "MixtureLaw":
        if self.fixed:
            return self
        components = {key: law.at(rows) for key, law in self.components.items()}
        return MixtureLaw(self.selector.at(rows), components)

    @cached_property
    def _log_weights(self) -> list[Floats]:
        with np.errstate(divide="ignore"):
            return [self.selector.log_mass_at(key) for key in self.components]

    def _choose(self, log_weights: Sequence[Floats], u: Floats) -> tuple[list[Ints], Floats]:
        """The rows of each component, and for each row a uniform from what is left of u."""
        total = _log_sum(log_weights)
        if (total == -np.inf).any():
            raise EvidenceError("the condition is impossible: no component has mass in its range")
        shares = np.array([np.exp(weight - total) for weight in log_weights])
        ends = np.array(list(accumulate(shares)))  # `cumsum` is slow across rows
        level = u * ends[-1]
        if len(total) == 1:
            chosen = cells = ends[:-1, 0].searchsorted(level)
        else:
            chosen = (level > ends[:-1]).sum(0)
            cells = chosen * len(u) + np.arange(len(u))
        rest = 1 - (ends.take(cells) - level) / shares.take(cells)
        return split(chosen, len(shares)), rest.clip(2.0**-53, 1 - 2.0**-53)

    def draw(self, draws: Draws) -> Column:
        if not isinstance(draws, Stream):
            self.unknown("sampler for this device")
        chosen, _ = self._choose(self._log_weights, draws(UNIT))
        parts = [
            (rows, law.at(rows).draw(draws.inner(place, rows)))
            for place, (law, rows) in enumerate(zip(self.components.values(), chosen, strict=True))
            if len(rows)
        ]
        return assemble(parts, draws.lanes.size)

    def _log_chances(self, low: Floats, high: Floats) -> list[Floats]:
        pairs = zip(self._log_weights, self.components.values(), strict=True)
        return [weight + law.log_chance(low, high) for weight, law in pairs]

    def log_chance(self, low: Floats, high: Floats) -> Floats:
        return _log_sum(self._log_chances(low, high))

    def point_within(self, low: Floats, high: Floats, u: Floats) -> Column:
        is_alike = self.fixed and (low == low[:1]).all() and (high == high[:1]).all()
        distinct = slice(1 if is_alike else None)
        chosen, rest = self._choose(self._log_chances(low[distinct], high[distinct]), u)
        parts = [
            (rows, law.at(rows).point_within(low[rows], high[rows], rest[rows]))
            for law, rows in zip(self.components.values(), chosen, strict=True)
            if len(rows)
        ]
        return assemble(parts, len(u))

    def masses(self, depth: float, dtype: type, limit: int) -> Masses:
        selector = FiniteLaw(*self.selector.masses(depth, dtype, limit)[:2])
        chances = dict(zip(*(part.tolist() for part in selector.distinct), strict=True))
        values, weights, cut = [], [], False
        for key, law in self.components.items():
            if chances.get(key):
                table = law.masses(depth, dtype, limit)
                total = table.weights.sum()
                share = chances[key] / (as_fraction(total) if dtype is object else total)
                values.append(table.values)
                weights.append(table.weights * share)
                cut |= table.cut
        return Masses(concatenate(values), np.concatenate(weights), cut)

    def has_atom(self, value: Value) -> bool:
        return any(law.has_atom(value) for law in self.components.values())

    def log_mass_at(self, value: Value) -> Floats:
        """At a value that is an atom of some component, a density counts for nothing."""
        is_atom = not self.has_density or self.has_atom(value)
        terms = [
            weight + law.log_mass_at(value)
            for weight, law in zip(self._log_weights, self.components.values(), strict=True)
            if not is_atom or not law.has_density or law.has_atom(value)
        ]
        return _log_sum(terms)

    def grid_shape(self) -> tuple[int, ...] | None:
        shapes = [shape for law in self.components.values() if (shape := law.grid_shape())]
        if not self.continuous or len(shapes) < len(self.components):
            return None
        return np.broadcast_shapes(*shapes, *map(np.shape, self._log_weights))

    def log_likelihood(self, data: Array) -> Numbers:
        components = self.components.values()
        laws = [law for law in components if isinstance(law, Parametric) and law.is_gaussian]
        is_gaussian = len(laws) == len(components) and is_numeric(data)
        if not is_gaussian or len(shape := self.grid_shape() or ()) != 1:
            return super().log_likelihood(data)
        columns = [*zip(*(law.parameters for law in laws), strict=True), self._log_weights]
        grids = [
            np.array([np.broadcast_to(own, shape) for own in column], float) for column in columns
        ]
        tiles = [slice(start, start + _TILE) for start in range(0, shape[0], _TILE)]
        parts = [
            gaussian_mixture_logs(data.astype(float), *(grid[:, tile].copy() for grid in grids))
            for tile in tiles
        ]
        return np.concatenate(parts)

    def log_density(self, x: Floats) -> Floats:
        if not self.continuous:
            self.unknown("density")
        pairs = zip(self._log_weights, self.components.values(), strict=True)
        return _log_sum([weight + law.log_density(x) for weight, law in pairs])


class MixtureFamily(_Mixed):
    """`parts` are the selector and then the components, each with its number of parameters."""

    def __init__(self, keys: Sequence[Value], parts: Sequence[tuple[LawFamily, int]]) -> None:
        self.keys = keys
        self.parts = parts
        self.components = [family for family, _ in parts[1:]]
        super().__init__(self.components)
        self.moving_atoms = any(f.moving_atoms for f in self.components) and not self.has_density

    def likelihood_cost(self, data: Array) -> int:
        return 8 * len(self.keys) * len(set(data.tolist()))

    def law(self, *parameters: Argument) -> Law:
        rest = iter(parameters)
        selector, *laws = [family.law(*islice(rest, count)) for family, count in self.parts]
        return MixtureLaw(selector, dict(zip(self.keys, laws, strict=True)))

    def code(self, arguments: list[str]) -> str:
        rest = iter(arguments)
        _, *texts = [family.code(list(islice(rest, count))) for family, count in self.parts]
        return f"mixture({', '.join(texts[:4])}{', …' * (len(texts) > 4)})"
