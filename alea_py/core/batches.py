"""The stream layout of a batch, whose members are drawn together as a (members, draws) grid."""

import numpy as np

from alea_py.arrays import Array
from alea_py.core.lanes import Lanes, Recipe, Stream

# Up to this length, each member has a key, and a draw's index counts under it. A block of a longer
# batch holds few draws, so there each draw has a key, and the members count.
_LONG = 8192
_WORTH_A_SETUP = 32  # draws of one member


def _spread(parameter: float | Array, shape: tuple[int, int]) -> float | Array:
    if isinstance(parameter, np.ndarray) and parameter.shape != shape:
        return np.broadcast_to(parameter, shape)
    return parameter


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
        number = self.calls
        self.calls += 1
        if self.length > _LONG:
            return self._draw_by_draw(recipe, number)
        is_steady = all(np.shape(p)[-1:] in ((), (1,)) for p in recipe.parameters)
        if is_steady and self.lanes.size >= _WORTH_A_SETUP and not self.lanes.keys.size:
            return self._member_by_member(recipe, number)
        shape = self.length, self.lanes.size
        flat = [np.ravel(_spread(p, shape)) if np.ndim(p) else p for p in recipe.parameters]
        lanes = self.lanes.enter_range(self.slot, 0, self.length)
        return lanes.draw(recipe._replace(parameters=tuple(flat)), number).reshape(shape)

    def _member_by_member(self, recipe: Recipe, slot: int) -> Array:
        sampler, parameters, table = recipe
        lanes = self.lanes
        keys = Lanes(lanes.key, 0, self.length).enter_each(self.slot, np.arange(self.length)).keys
        columns = tuple(np.broadcast_to(p, (self.length, 1)).flatten() for p in parameters)
        grid: Array = np.empty((self.length, lanes.size), sampler.dtype)
        sampler.members(grid.ravel(), 0, keys, lanes.start, lanes.indices, slot, columns, table)
        return grid

    def _draw_by_draw(self, recipe: Recipe, slot: int) -> Array:
        shape = self.length, self.lanes.size
        keys = self.lanes.enter_each(self.slot, self.lanes.all_indices()).keys
        out: Array = np.empty(shape[::-1], recipe.sampler.dtype)
        for row, key in enumerate(keys.tolist()):
            own = tuple(_of_draw(parameter, row) for parameter in recipe.parameters)
            Lanes(key, 0, self.length).draw(recipe._replace(parameters=own), slot, out[row])
        return np.ascontiguousarray(out.T)
