"""The result of a long `take`, into which threads write their draws."""

from typing import Literal

import numpy as np

from alea_py.core.batches import LONG
from alea_py.core.lanes import Lanes, Stream
from alea_py.runtime.program import Program
from alea_py.values.columns import Arrays, Column, Vector, concatenate, is_numeric, to_arrays


class Gathering:
    """Draws go straight into one array, so long as they have the type and shape of the `first`.

    Any others are set aside, and joined with the rest at the end.
    """

    def __init__(self, program: Program, lanes: Lanes, first: Column) -> None:
        self.program = program
        self.lanes = lanes
        self.kind = type(first)
        self.set_aside: dict[int, Column] = {}
        self.out = None
        is_grid = isinstance(first, Vector) and first.fixed and is_numeric(first.flat)
        if is_grid or isinstance(first, np.ndarray):
            like = np.asarray(to_arrays(first))
            order: Literal["C", "F"] = (
                "C" if like.shape[-1:] > (LONG,) and like.ndim > 1 else "F"
            )  # as blocks are
            self.out = np.empty((lanes.size, *like.shape[1:]), like.dtype, order)
        else:
            np.empty((lanes.size, program.load.width))  # fails now if the result cannot fit
        self._store(0, first)

    def draw(self, part: Lanes) -> None:
        start = part.start - self.lanes.start
        if self.out is not None and (recipe := self.program.recipe):
            part.draw(recipe, 0, self.out[start : start + part.size])
            return
        if self.out is not None and (batch := self.program.batch):
            batch.follow_recipes(Stream(part, 0), self.out[start : start + part.size].T)
            return
        for offset, (column,) in self.program.blocks(part):
            self._store(start + offset, column)

    def _store(self, start: int, column: Column) -> None:
        if self.out is not None and type(column) is self.kind:
            values, out = to_arrays(column), self.out[start : start + len(column)]
            if isinstance(values, np.ndarray) and (values.dtype, values.shape) == (
                out.dtype,
                out.shape,
            ):
                out[:] = values
                return
        self.set_aside[start] = column

    def result(self) -> Arrays:
        if self.out is not None and not self.set_aside:
            return self.out
        pieces = []
        done = 0
        for start, column in sorted(self.set_aside.items()):
            pieces += [*self._stored(done, start), column]
            done = start + len(column)
        return to_arrays(concatenate([*pieces, *self._stored(done, self.lanes.size)]))

    def _stored(self, start: int, stop: int) -> list[Column]:
        if self.out is None:
            return []
        rows = self.out[start:stop]
        return [rows if rows.ndim == 1 else Vector(rows.T.ravel(), rows.shape[1], len(rows))]
