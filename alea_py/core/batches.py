"""The stream layout of a batch, whose members are drawn together as a (members, draws) grid."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from alea_py.arrays import Array, Ints
from alea_py.core.lanes import Lanes, Recipe, Stream

# Up to this length, each member has a key, and a draw's index counts under it. A block of a longer
# batch holds few draws, so there each draw has a key, and the members count.
LONG = 8192
_WORTH_A_SETUP = 32  # draws of one member


def _of_draw(parameter: float | Array, row: int) -> float | Array:
    if not isinstance(parameter, np.ndarray):
        return parameter
    own: Array = parameter[..., row % parameter.shape[-1]]
    return own if own.ndim else own.item()


class BatchStream(Stream):
    """A recipe's parameters may be anything that broadcasts to the grid."""

    __slots__ = ("length",)

    def __init__(self, lanes: Lanes, slot: int, length: int) -> None:
        super().__init__(lanes, slot)
        self.length = length

    def __call__(self, recipe: Recipe) -> Array:
        return self.draw(recipe)

    def draw(self, recipe: Recipe, members: Ints | None = None, out: Array | None = None) -> Array:
        """For all the members, or for some. `out` is part of a take's result, transposed."""
        slot = self.calls
        self.calls += 1
        shape = self.length if members is None else len(members), self.lanes.size
        is_long = self.length > LONG
        grid = out
        if grid is None:
            grid = np.empty(shape, recipe.sampler.dtype, "F" if is_long else "C")
        if is_long:
            self._draw_by_draw(recipe, slot, members, grid)
            return np.ascontiguousarray(grid) if out is None else out
        members = np.arange(self.length) if members is None else members
        is_steady = all(np.shape(p)[-1:] in ((), (1,)) for p in recipe.parameters)
        if is_steady and self.lanes.size >= _WORTH_A_SETUP and not self.lanes.keys.size:
            self._member_by_member(recipe, slot, members, grid)
        else:
            flat = [
                np.broadcast_to(p, shape).ravel() if np.ndim(p) else p for p in recipe.parameters
            ]
            lanes = self.lanes.enter_all(self.slot, members)
            grid[:] = lanes.draw(recipe._replace(parameters=tuple(flat)), slot).reshape(shape)
        return grid

    def _member_by_member(self, recipe: Recipe, slot: int, members: Ints, grid: Array) -> None:
        sampler, parameters, table = recipe
        lanes, count = self.lanes, len(members)
        keys = Lanes(lanes.key, 0, 1).enter_all(self.slot, members).keys
        columns = tuple(np.broadcast_to(p, (count, 1)).flatten() for p in parameters)
        spacing = grid.strides[0] // grid.itemsize
        out = as_strided(grid, ((count - 1) * spacing + lanes.size,), (grid.itemsize,))
        sampler.members(out, 0, keys, lanes.start, lanes.indices, slot, columns, table, spacing)

    def _draw_by_draw(self, recipe: Recipe, slot: int, members: Ints | None, grid: Array) -> None:
        keys = self.lanes.enter_each(self.slot, self.lanes.all_indices()).keys
        for row, key in enumerate(keys.tolist()):
            own = tuple(_of_draw(parameter, row) for parameter in recipe.parameters)
            lanes = Lanes(key, 0, self.length)
            lanes = lanes if members is None else lanes.pick(members)
            lanes.draw(recipe._replace(parameters=own), slot, grid[:, row])
