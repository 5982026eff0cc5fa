"""The points at which a program is run: its own random draws, or scrambled Sobol points."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from alea_py.arrays import Floats
from alea_py.core.lanes import Lanes
from alea_py.core.sobol import sobol_points
from alea_py.graph.forms import length
from alea_py.graph.nodes import Node
from alea_py.laws.vector import as_vector
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import M, Reducer, merge_in_pairs
from alea_py.runtime.running import BLOCK
from alea_py.values.columns import Column

_CHUNK_WORK = 2**22


class Points(Protocol):
    @property
    def size(self) -> int: ...

    def tasks(self, wanted: float) -> tuple[int, Iterator["Points"]]:
        """The size nearest to `wanted` at which the points may be split, and the parts."""

    def reduce(self, program: Program, reducer: Reducer[M]) -> M: ...


class RandomPoints(NamedTuple):
    """Draws that are reduced a `chunk` at a time. Tasks hold a power of two of chunks."""

    lanes: Lanes
    chunk: int

    @classmethod
    def of(cls, program: Program, lanes: Lanes) -> "RandomPoints":
        """The chunk depends on nothing that `using` can change."""
        draws = lanes.size
        most = max(BLOCK // 8, _CHUNK_WORK // program.load.cost, draws // 16)
        if program.plan.slow:  # even a short run of slow Python code can then be shared out
            most = min(most, max(16, draws // 32))
        most = min(most, program.longest_chunk)
        chunks = 1 << ((draws - 1) // most).bit_length()
        return cls(lanes, -(-draws // chunks) if chunks <= 64 else most)

    @property
    def size(self) -> int:
        return self.lanes.size

    def tasks(self, wanted: float) -> tuple[int, Iterator["RandomPoints"]]:
        size = self.chunk << max(0, int(wanted / self.chunk).bit_length() - 1)
        return size, (RandomPoints(part, self.chunk) for part in self.lanes.split(size))

    def draws(self, program: Program) -> Column:
        return program.draws(self.lanes)

    def reduce(self, program: Program, reducer: Reducer[M]) -> M:
        chunks = self.lanes.split(self.chunk)
        return merge_in_pairs(reducer(program.columns(chunk), chunk) for chunk in chunks)


def as_inputs(nodes: Sequence[Node], coordinates: Floats) -> list[Column]:
    """The coordinates of some points, a row for each, as a column for each node."""
    inputs: list[Column] = []
    used = 0
    for node in nodes:
        size = length(node.form)
        inputs.append(as_vector(coordinates[used : used + size]) if size else coordinates[used])
        used += size or 1
    return inputs


class SobolPoints(NamedTuple):
    """`each` points from `first` on, of the scramble that each seed gives.

    A task is a scramble; or given a `chunk`, that many points of each scramble in turn.
    """

    seeds: Sequence[int]
    first: int
    each: int
    chunk: int = 0

    def in_chunks(self, program: Program) -> "SobolPoints":
        affordable = _CHUNK_WORK // 2 // program.load.cost // len(self.seeds)
        most = max(1, self.each // 16 if program.plan.slow else affordable)
        return self._replace(chunk=min(self.each, 1 << (most.bit_length() - 1)))

    @property
    def size(self) -> int:
        return len(self.seeds) * self.each

    def tasks(self, wanted: float) -> tuple[int, Iterator["SobolPoints"]]:
        if self.chunk:
            return len(self.seeds) * self.chunk, self._runs(self.chunk)
        return self.each, (self._replace(seeds=[seed]) for seed in self.seeds)

    def _runs(self, each: int) -> Iterator["SobolPoints"]:
        starts = range(self.first, self.first + self.each, each)
        return (self._replace(first=start, each=each) for start in starts)

    def _reduced(self, program: Program, reducer: Reducer[M]) -> M:
        lanes = Lanes(0, 0, self.size)
        coordinates = sobol_points(self.seeds, program.dimensions, self.first, self.each)
        return reducer(program.columns(lanes, as_inputs(program.model.inputs, coordinates)), lanes)

    def reduce(self, program: Program, reducer: Reducer[M]) -> M:
        room = max(1, 2**22 >> max(1, program.dimensions).bit_length())
        size = self.chunk or min(self.each, 1 << (program.block.bit_length() - 1), room)
        return merge_in_pairs(run._reduced(program, reducer) for run in self._runs(size))
