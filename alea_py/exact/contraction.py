"""Summing variables out of a product of dense tables, the cheapest first."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.core.jit import kernel
from alea_py.errors import NotExactError
from alea_py.exact.computation import Budget

_AT_ONCE = 4  # tables in one product
_PER_CELL = 8  # units of the budget
_FEW_CELLS = 256  # for which no order is worth finding
LEAST = 1e-290  # below this, a product may have lost digits


@kernel
def _least_positive(entries: Floats) -> float:
    least = 1.0
    for entry in entries:
        least = entry if 0 < entry < least else least
    return least


class Potential(NamedTuple):
    """A table with an axis for each variable in `scope`. No positive entry is under `least`."""

    scope: tuple[int, ...]
    entries: Floats
    least: float

    @classmethod
    def of(cls, scope: tuple[int, ...], entries: Floats) -> "Potential":
        return cls(scope, entries, _least_positive(entries.ravel()))

    @classmethod
    def scaled(cls, scope: tuple[int, ...], entries: Floats) -> "Potential":
        """To a sum of about 1, by a power of two, so that whole weights stay exact."""
        return cls.of(scope, np.ldexp(entries, -math.frexp(np.add.reduce(entries, None))[1]))


def _product(potentials: Sequence[Potential], kept: tuple[int, ...]) -> Potential:
    least = math.prod([potential.least for potential in potentials])
    if least < LEAST:
        potentials = [Potential.scaled(scope, entries) for scope, entries, _ in potentials]
        least = math.prod([potential.least for potential in potentials])
    if least < LEAST:
        raise NotExactError("the chances are too unequal for dense tables")
    axes: dict[int, int] = {}
    operands: list[Floats | list[int]] = []
    for scope, entries, _ in potentials:
        operands += entries, [axes.setdefault(variable, len(axes)) for variable in scope]
    entries = np.einsum(*operands, [axes[variable] for variable in kept])  # type: ignore[arg-type]
    return Potential(kept, entries, least)


def _summed(potentials: list[Potential], kept: tuple[int, ...]) -> Potential:
    """Their product, summed over the variables that are not kept."""
    at_once = _AT_ONCE
    if len(potentials) > 2 and len(kept) > 3:  # `einsum` is far quicker on two large tables
        at_once = 2
        potentials.sort(key=lambda potential: -potential.entries.size)
    while len(potentials) > at_once:
        some = [potentials.pop() for _ in range(at_once)]
        scope = dict.fromkeys(variable for potential in some for variable in potential.scope)
        potentials.append(_product(some, tuple(scope)))
    return _product(potentials, kept)


def _cheapest_order(
    potentials: Sequence[Potential], sizes: Mapping[int, int], kept: Sequence[int], budget: Budget
) -> dict[int, tuple[int, ...]]:
    """Each variable to sum out, with the scope of the table that this leaves."""
    linked = {variable: {variable} for variable in sizes}
    for potential in potentials:
        for variable in potential.scope:
            linked[variable].update(potential.scope)

    def cost(variable: int) -> float:
        scope = linked[variable]
        return math.prod(map(sizes.__getitem__, scope)) if len(scope) < 32 else math.inf

    costs = {variable: cost(variable) for variable in sizes if variable not in kept}
    waiting = sorted(zip(costs.values(), costs, strict=True))
    order = {}
    work = 0.0
    while waiting:
        cells, variable = heapq.heappop(waiting)
        if costs.get(variable) != cells:
            continue
        work += _PER_CELL * cells
        budget.check(work, "a table of {} entries", cells)
        del costs[variable]
        scope = linked[variable] - {variable}
        order[variable] = tuple(sorted(scope))
        for other in scope:
            linked[other] |= scope
            linked[other].remove(variable)
            if other in costs:
                costs[other] = cost(other)
                heapq.heappush(waiting, (costs[other], other))
    budget.spend(work, "more steps")
    return order


def marginal(
    potentials: list[Potential], sizes: Mapping[int, int], kept: tuple[int, ...], budget: Budget
) -> Floats:
    """Up to a factor. `sizes` has the length of each variable's axis."""
    if len(sizes) < 9 and math.prod(sizes.values()) <= _FEW_CELLS:
        return _summed(potentials, kept).entries
    order = _cheapest_order(potentials, sizes, kept, budget)
    turns = dict.fromkeys(kept, len(order)) | {variable: n for n, variable in enumerate(order)}
    buckets: list[list[Potential]] = [[] for _ in range(len(order) + 1)]

    def put(potential: Potential) -> None:
        buckets[min(map(turns.__getitem__, potential.scope), default=-1)].append(potential)

    for potential in potentials:
        put(potential)
    for bucket, scope in zip(buckets, order.values(), strict=False):
        put(_summed(bucket, scope))
    return _summed(buckets[-1], kept).entries
