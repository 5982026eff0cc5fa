"""A whole model, ready to draw in blocks of a size that suits it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from alea_py.core.allocator import keep_freed_memory
from alea_py.core.lanes import BLOCK_ELEMENTS, Lanes, Stream, TooWideError
from alea_py.errors import LimitError
from alea_py.graph import build
from alea_py.graph.forms import element_count, length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, fixed_law
from alea_py.laws.batch import BatchLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.runtime.plan import Plan
from alea_py.runtime.running import BLOCK, check_cancelled
from alea_py.values.arithmetic import float_errors
from alea_py.values.columns import Column, concatenate, promoted, settled, window

_PILOT, _WORTH_A_PILOT = 256, 1024
_MOST_COST = 2**35
_CHUNK_ELEMENTS = 2**22
_TOO_DEEP = "callbacks or scopes are nested too deeply; use loop instead"

keep_freed_memory()


class Program:
    """With evidence it is `weighted`: rows that fail an event go, and a log weight comes last."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.weighted = bool(model.evidence)
        if self.weighted:
            weights = model.log_weights
            log_weight = build.total(weights) if weights else Const(0.0)
            model = Model([*model.roots, log_weight], model.events, model.inputs)
        self.plan = Plan(model)
        self.load = self.plan.load
        if self.load.cost > _MOST_COST:
            raise LimitError(f"one draw would take {self.load.cost:.2g} steps; the limit is 2**35")
        # A loop pays for each pass, so its path is worth more memory.
        elements = 2 * BLOCK_ELEMENTS if self.load.passes else BLOCK_ELEMENTS // 2
        room = min(2**23 // self.plan.live, elements // self.load.width)
        in_cache = max(BLOCK // self.load.width, BLOCK // 8)  # short vectors gain by it
        self.usual_block = max(1, min(in_cache, room))
        self.block = self.usual_block  # less, once vectors of random length prove too long
        self._proven = self.load.passes <= 1000  # a loop that never ends shows on a small block
        self.law = fixed_law(model.root) if len(model.roots) == 1 else None
        self.recipe = self.law.recipe() if self.law else None  # if that is the whole program
        self.batch = self.law if isinstance(self.law, BatchLaw) and self.law.recipes else None

    @property
    def dimensions(self) -> int:
        """The scalars in its inputs."""
        return sum(element_count(node.form) for node in self.model.inputs)

    @cached_property
    def output_size(self) -> int:
        return sum(element_count(root.form) for root in self.plan.model.roots)

    @cached_property
    def longest_chunk(self) -> int:
        """Of draws that are reduced together. To join the blocks of a vector would be a copy."""
        has_vector = any(length(root.form) for root in self.model.roots)
        most = self.usual_block if has_vector else BLOCK
        return max(1, min(most, _CHUNK_ELEMENTS // self.output_size))

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return Program, (self.model,)

    @float_errors()
    def _block(self, lanes: Lanes, given: Sequence[Column], start: int) -> tuple[int, list[Column]]:
        """The number of lanes in the block that begins at `start`, and its columns."""
        while True:
            check_cancelled()
            is_pilot = not self._proven and lanes.size > _WORTH_A_PILOT
            size = min(self.block, _PILOT) if is_pilot else self.block
            part, inputs = lanes, given
            if lanes.size > size or start:
                part = lanes.part(start, size)
                inputs = [window(column, start, start + part.size) for column in given]
            try:
                _, columns = self.plan.run_accepted(part, inputs)
                break
            except TooWideError as error:
                self.block = max(1, int(part.size * error.share))
            except RecursionError:
                raise LimitError(_TOO_DEEP) from None
        self._proven = True
        columns = [*map(settled, columns)]
        return part.size, [*map(promoted, columns)] if self.plan.typed else columns

    def blocks(
        self, lanes: Lanes, given: Sequence[Column] = (), offset: int = 0
    ) -> Iterator[tuple[int, list[Column]]]:
        """(offset, columns) for one block after another."""
        while offset < lanes.size:
            size, columns = self._block(lanes, given, offset)
            yield offset, columns
            offset += size

    def columns(self, lanes: Lanes, given: Sequence[Column] = ()) -> list[Column]:
        size, first = self._block(lanes, given, 0)
        if size == lanes.size:
            return first
        rest = [columns for _, columns in self.blocks(lanes, given, size)]
        return [concatenate(parts) for parts in zip(first, *rest, strict=True)]

    def draws(self, lanes: Lanes) -> Column:
        """The first root's column."""
        if self.recipe:
            return lanes.draw(self.recipe, 0)
        if isinstance(self.law, FiniteLaw):  # a look-up needs no blocks
            return self.law.draw(Stream(lanes, 0))
        return self.columns(lanes)[0]
