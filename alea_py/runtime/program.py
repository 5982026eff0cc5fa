"""A whole model, ready to draw in blocks of a size that suits it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from alea_py.core.allocator import keep_freed_memory
from alea_py.core.lanes import BLOCK_ELEMENTS, Lanes, Stream, TooWideError
from alea_py.errors import LimitError
from alea_py.graph import build
from alea_py.graph.forms import element_count
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, fixed_law
from alea_py.laws.batch import BatchLaw
from alea_py.laws.finite import FiniteLaw
from alea_py.runtime.plan import Plan
from alea_py.runtime.running import BLOCK, check_cancelled
from alea_py.values.arithmetic import float_errors
from alea_py.values.columns import Column, concatenate, promoted, settled, window

_PILOT = 256
_MOST_AHEAD = 2**16
_MOST_COST = 2**35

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

    @property
    def output_size(self) -> int:
        return sum(element_count(root.form) for root in self.plan.model.roots)

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return Program, (self.model,)

    def blocks(
        self, lanes: Lanes, given: Sequence[Column] = ()
    ) -> Iterator[tuple[int, list[Column]]]:
        """(offset, columns) for one block after another."""
        offset = 0
        while offset < lanes.size:
            check_cancelled()
            part = lanes.part(offset, self.block if self._proven else min(_PILOT, self.block))
            try:
                with float_errors():
                    columns = self.plan.run(
                        part, [window(c, offset, offset + part.size) for c in given]
                    )
            except TooWideError as error:
                self.block = max(1, int(part.size * error.share))
                continue
            except RecursionError:
                raise LimitError(
                    "callbacks or scopes are nested too deeply; use loop instead"
                ) from None
            self._proven = True
            columns = [settled(column) for column in columns]
            yield offset, list(map(promoted, columns)) if self.plan.typed else columns
            offset += part.size

    def columns(self, lanes: Lanes, given: Sequence[Column] = ()) -> list[Column]:
        parts = [columns for _, columns in self.blocks(lanes, given)]
        return parts[0] if len(parts) == 1 else [concatenate(c) for c in zip(*parts, strict=True)]

    def draws(self, lanes: Lanes) -> Column:
        """The first root's column."""
        if self.recipe:
            return lanes.draw(self.recipe, 0)
        if isinstance(self.law, FiniteLaw):  # a look-up needs no blocks
            return self.law.draw(Stream(lanes, 0))
        return self.columns(lanes)[0]

    def draws_ahead(self, lanes: Lanes, wanted: int) -> Column:
        """As `draws`, and on to as many as `wanted` if those can be made."""
        size = min(wanted, _MOST_AHEAD // self.load.width)
        if size > lanes.size:
            with suppress(Exception):  # the fault may lie in a draw that was not asked for
                return self.draws(Lanes(lanes.key, lanes.start, size))
        return self.draws(lanes)
