"""A batch: a vector of independent draws of one family, each with parameters of its own."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeGuard

import numpy as np

from alea_py.arrays import Array, Floats, Numbers
from alea_py.core.batches import LONG, BatchStream
from alea_py.core.lanes import Recipe, Stream
from alea_py.errors import ParameterError
from alea_py.laws.counting import CountLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Derived, Draws, Law, LawFamily, sum_down
from alea_py.laws.member_tables import member_tables
from alea_py.laws.no_spread import WithoutSpread
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.vector import (
    Labels,
    VectorFamily,
    VectorLaw,
    as_grid,
    as_vector,
    by_element,
)
from alea_py.values.columns import (
    Argument,
    ConstantVector,
    Value,
    Vector,
    concatenate,
    is_column,
    is_numeric,
    ranges,
    settled,
    to_values,
)
from alea_py.values.grouping import group, split
from alea_py.values.operation import for_each_element

FEW_MEMBERS = 16  # members that are each worth a sampler, and a table, of their own
_MOST_LISTED = 10_000  # values of one member, in fractions
_BLOCK = 1024  # members at a time, as each may be an integral


class BatchFamily(VectorFamily, Derived):
    """Each parameter of `base` is one for all the members, or a vector."""

    def __init__(self, base: LawFamily, length: int | None, labels: Labels = None) -> None:
        super().__init__(base)
        self.length = length
        self.labels = labels

    def __repr__(self) -> str:
        return f"a batch of {self.base!r}"

    def code(self, arguments: list[str]) -> str:
        return self.base.code(arguments)

    def element_data(self, values: Array) -> Array:
        return self.base.data(values)  # type: ignore[arg-type]

    def law(self, *parameters: Argument) -> Law:
        if self.length is None:
            return _RaggedBatch(self, parameters)
        return BatchLaw(self, self.length, parameters)


def _has_members(grid: Argument) -> TypeGuard[Array]:
    return isinstance(grid, np.ndarray) and grid.ndim == 2


def _member(parameter: Argument, place: int) -> Value:
    """Its value for one member, where there is one draw."""
    if isinstance(parameter, ConstantVector):
        return parameter[place]
    if isinstance(parameter, Vector):
        parameter = parameter.element(place % parameter.length)
    return to_values(parameter)[0] if is_column(parameter) else parameter


class BatchLaw(VectorLaw):
    family: BatchFamily

    def __init__(self, family: BatchFamily, length: int, parameters: Sequence[Argument]) -> None:
        super().__init__(family, parameters)
        self.length = length
        self._rows = max((len(p) for p in parameters if is_column(p)), default=1)
        self._grids = list(map(as_grid, parameters))
        # The formulas of these families broadcast. Others need one entry for each value drawn.
        self._broadcasts = isinstance(family.base, ParametricFamily)
        self._law = by_element(self._of_members, length, family.labels)

    def _of_members(self, members: slice, rows: int | None = None) -> Law:
        grids = [grid[members] if _has_members(grid) else grid for grid in self._grids]
        if not self._broadcasts:
            shape = len(range(self.length)[members]), rows or self._rows
            grids = [
                np.broadcast_to(g, shape).ravel() if type(g) is np.ndarray else g for g in grids
            ]
        return self.family.base.law(*grids)

    def _for_rows(self, rows: int) -> Law:
        is_ready = self._broadcasts or rows == self._rows
        return self._law if is_ready else self._of_members(slice(None), rows)

    def total(self) -> Law | None:
        """The law of the members' sum, if it is known."""
        return self._law.of_members(self.length)

    def marginal(self, place: int) -> Law:
        return self.family.base.law(*(_member(parameter, place) for parameter in self.parameters))

    def fraction_at(self, x: Array) -> Fraction:
        chance = Fraction(1)
        for place in range(self.length):
            table = FiniteLaw(*self.marginal(place).masses(0, object, _MOST_LISTED)[:2])
            chance *= table.density(x[place : place + 1]).item()
        return chance

    def certain_values(self) -> Floats | None:
        """If no member has any spread."""
        if not isinstance(law := self._law, WithoutSpread) or not np.all(law.flags):
            return None
        return np.broadcast_to(law.value, (self.length, 1)).flatten()

    def marginals(self) -> Law:
        return self._law if self._broadcasts else _Members(self._law, self.length)

    @cached_property
    def _members(self) -> list[Law]:
        return list(map(self.marginal, range(self.length)))

    @cached_property
    def recipes(self) -> list[Recipe]:
        """With fixed parameters: one for each of a few members, or one for all, or none."""
        law = self._law
        if not self.fixed:
            return []
        if self.length <= FEW_MEMBERS:
            found = [recipe for member in self._members if (recipe := member.recipe())]
            is_alike = len({recipe.sampler.dtype for recipe in found}) == 1
            return found if is_alike and len(found) == self.length else []
        if not self._broadcasts:
            return []
        recipe = None
        if isinstance(law, CountLaw) and law.tables_pay and self.length <= LONG:
            recipe = member_tables(law, self.length)
        recipe = recipe or law.recipe()
        return [recipe] if recipe else []

    def follow_recipes(self, draws: Stream, out: Array | None = None) -> Array:
        if self.length > FEW_MEMBERS:
            return BatchStream(draws.lanes, draws.slot, self.length).draw(self.recipes[0], out=out)
        shape = self.length, draws.lanes.size
        grid: Array = np.empty(shape, self.recipes[0].sampler.dtype) if out is None else out
        for place, recipe in enumerate(self.recipes):
            draws.inner(place).lanes.draw(recipe, 0, grid[place])
        return grid

    def draw(self, draws: Draws) -> Vector:
        lanes = draws.lanes
        lanes.check_room(self.length * lanes.size)
        if self.recipes:
            return as_vector(self.follow_recipes(draws))
        if self.length <= FEW_MEMBERS and self.fixed:
            flat = concatenate([law.draw(draws.inner(j)) for j, law in enumerate(self._members)])
        elif self._broadcasts:
            flat = np.ravel(np.asarray(self._law.draw(BatchStream(lanes, draws.slot, self.length))))
        else:
            stream = Stream(lanes.enter_range(draws.slot, 0, self.length), 0)
            flat = self._for_rows(lanes.size).draw(stream)
        return Vector(flat, self.length, lanes.size)

    def _of_coordinates(self, name: str, grid: Floats) -> Vector:
        values = getattr(self._for_rows(grid.shape[1]), name)
        if self._broadcasts:
            return as_vector(np.asarray(values(grid)))
        return Vector(values(grid.ravel()), self.length, grid.shape[1])

    def from_uniforms(self, u: Floats) -> Vector:
        return self._of_coordinates("from_uniforms", u)

    def from_scores(self, z: Floats) -> Vector:
        return self._of_coordinates("from_scores", z)

    def log_joint(self, x: Array) -> Floats:
        rows = max(self._rows, x.shape[1])
        law = self._for_rows(rows)
        if self._broadcasts:
            return law.log_density_of_all(x, (self.length, rows))
        logs = _log_masses(law, np.broadcast_to(x, (self.length, rows)).ravel())
        return sum_down(logs.reshape(self.length, rows))

    def entropy(self) -> float:
        return sum(self.marginal(place).entropy() for place in range(self.length))


class _Members(Law):
    """The marginal laws, where `law` wants an entry of each parameter for each value.

    A function of points gives a row for each member.
    """

    def __init__(self, law: Law, length: int) -> None:
        self.law_of_all = law
        self.length = length

    def _at_points(self, name: str, points: Floats) -> Floats:
        law = self.law_of_all.at(np.arange(self.length).repeat(len(points)))
        values = getattr(law, name)(np.tile(points, self.length))
        if not is_numeric(values):
            self.unknown("numbers as values")
        return values.reshape(self.length, len(points))

    def cdf(self, x: Floats) -> Floats:
        return self._at_points("cdf", x)

    def sf(self, x: Floats) -> Floats:
        return self._at_points("sf", x)

    def quantile(self, q: Floats) -> Floats:
        if np.isin(q, (0, 1)).any():
            self.unknown("ends for a whole batch")
        return self._at_points("quantile", q)

    def mean_and_variance(self) -> tuple[Numbers, Numbers]:
        parts = []
        for start in range(0, self.length, _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, self.length))
            moments = self.law_of_all.at(rows).mean_and_variance()
            parts.append([np.broadcast_to(moment, len(rows)) for moment in moments])
        means, variances = np.concatenate(parts, axis=1)
        return means, variances


def _log_masses(law: Law, x: Array) -> Floats:
    """At one value for each entry of the law's parameters."""
    if law.continuous and is_numeric(x):
        return law.log_density(x)
    logs = np.empty(len(x))
    codes, first = group([x], len(x))
    for value, rows in zip(to_values(x[first]), split(codes, len(first)), strict=True):
        logs[rows] = law.at(rows).log_mass_at(value)
    return logs


class _RaggedBatch(VectorLaw):
    """Its vectors have random lengths."""

    def __init__(self, family: BatchFamily, parameters: Sequence[Argument]) -> None:
        super().__init__(family, parameters)
        parameters = [p.ragged() if isinstance(p, Vector) else p for p in parameters]
        self._vector, *others = [p for p in parameters if isinstance(p, Vector)]
        if not all(np.array_equal(other.lengths, self._vector.lengths) for other in others):
            raise ParameterError(f"{family.name}: the vectors differ in length")
        elements = [settled(for_each_element(p, self._vector)) for p in parameters]
        self._law = family.base.law(*elements)

    def draw(self, draws: Draws) -> Vector:
        lengths = self._vector.row_lengths()
        if not lengths.any():
            return self._vector
        places = ranges(np.zeros_like(lengths), lengths)
        lanes = draws.lanes.pick(self._vector.owners()).enter_each(draws.slot, places)
        return Vector(self._law.draw(Stream(lanes, 0)), lengths, len(lengths))
