"""The pass that rewrites a model into what the exact engine can do cheaply.

A repeat or deal whose order cannot matter becomes a `Pool`. Other vectors are unrolled.
"""

from collections.abc import Sequence

from attrs import evolve, field, frozen

from alea_py.exact.loops import with_paths_in_states
from alea_py.graph import build
from alea_py.graph.closed import closed_law
from alea_py.graph.enclosing import Rewritten
from alea_py.graph.forms import SCALAR, Form, VectorForm, length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op, constant_of, draw_of, fixed_law, is_op
from alea_py.graph.scopes import Bind, Loop, Mixture, Part, Repeat
from alea_py.graph.walks import rebuilt, substitute, users_of
from alea_py.laws.deck import DeckLaw
from alea_py.laws.order import OrderLaw
from alea_py.passes.flatten import with_noise_added
from alea_py.passes.fuse import absorb, fused, lone_operand, on_each
from alea_py.passes.loops import with_horizons, with_loops_unrolled
from alea_py.passes.truncate import truncated
from alea_py.passes.unroll import unrolled
from alea_py.values.operations import INDEX, MAX, MIN, SORT, SUM

_SHORT_REPEAT = 2000


@frozen(eq=False)
class PoolView:
    """What is done to a pool: `face` maps each card, then it is sorted, sliced and summed.

    `windows` is None while no order has been asked for.
    """

    origin: Model | DeckLaw  # a repeat's body, or a deck
    face: Model | None = None
    windows: tuple[slice, ...] | None = None
    total: bool = False

    def sliced(self, window: slice) -> "PoolView":
        return evolve(self, windows=(*(self.windows or ()), window))


class Pool(Node):
    """A repeat or a deal as a multiset. The inputs are the repeat's."""

    __slots__ = ("view",)

    def __init__(self, inputs: tuple[Node, ...], view: PoolView, form: Form) -> None:
        self.view = view
        Node.__init__(self, inputs, form)

    def settings(self) -> tuple[object, ...]:
        return self.view, self.form


def _rank_read(node: Op, place: int, view: PoolView) -> int | slice | None:
    if node.operation is INDEX and place == 0:
        return constant_of(node.inputs[1], slice) or constant_of(node.inputs[1], int)
    if node.operation in (MIN, MAX) and not any(window.step for window in view.windows or ()):
        return 0 if node.operation is MIN else -1
    return None


def _into_pool(pool: Node, node: Op, place: int) -> Node | None:
    if type(pool) is not Pool or pool.view.total:
        return None
    view = pool.view
    if node.operation is SUM and node.detail is None:
        return Pool(pool.inputs, evolve(view, total=True), node.form)
    if node.operation is SORT and view.windows is None:
        return Pool(pool.inputs, evolve(view, windows=()), node.form)
    if node.operation.elementwise and view.windows is None:
        card = Input(())
        face = on_each(view.face or Model([card], (), [card]), node, place)
        return Pool(pool.inputs, evolve(view, face=face), node.form)
    rank = _rank_read(node, place, view)
    if isinstance(rank, slice):
        return Pool(pool.inputs, view.sliced(rank), node.form)
    if rank is None or not length(pool.form):
        return None
    one = Pool(pool.inputs, view.sliced(slice(rank, rank + 1 or None)), VectorForm(1, node.form))
    return build.index(one, 0)


def _ignores_order(node: Node) -> bool:
    return type(node) is Op and (node.operation is SORT or node.operation.reduction is not None)


def _maps_each(node: Node) -> bool:
    return type(node) is Op and node.operation.elementwise and lone_operand(node) is not None


class _Lowering:
    def __init__(self, model: Model) -> None:
        self.order = model.order
        self.users = users_of(self.order)
        self.kept = set(model.nodes)
        self.orderless = self._orderless()
        self.private = self._private()

    def _orderless(self) -> dict[Node, bool]:
        """The vectors whose order nothing sees, each with whether it is best kept as a pool."""
        found: dict[Node, bool] = {}
        for node in reversed(self.order):
            if not isinstance(node.form, VectorForm) or node in self.kept:
                continue
            users = self.users[node]
            passing = [user for user in users if user in found and _maps_each(user)]
            if all(user in passing or _ignores_order(user) for user in users):
                is_sorted = any(is_op(user, SORT) for user in users)
                is_extreme = len(users) == 1 and is_op(users[0], MIN, MAX)
                found[node] = is_sorted or is_extreme or any(found[user] for user in passing)
        return found

    def _private(self) -> set[Node]:
        """The trees that only one node uses."""
        found: set[Node] = set()
        for node in self.order:
            alone = len(self.users[node]) == 1 and node not in self.kept and type(node) is not Input
            if not node.varies or (alone and found.issuperset(node.inputs)):
                found.add(node)
        return found

    def whole(self, node: Node, inputs: list[Node]) -> Node | None:
        is_private = is_op(node, MIN, MAX, INDEX, SUM) and self.private.issuperset(node.inputs)
        law = closed_law(node) if is_private else None
        if isinstance(law, OrderLaw) or (law and not law.continuous and is_op(node, SUM)):
            return draw_of(law)
        if isinstance(node, Repeat):
            return self._repeat(node, inputs)
        if isinstance(node, Bind) and not isinstance(node.inputs[0].form, VectorForm):
            return self._bind(node, inputs)
        if node in self.orderless and isinstance(deck := fixed_law(node), DeckLaw):
            return Pool((), PoolView(deck), node.form)
        return None

    def _repeat(self, node: Repeat, inputs: list[Node]) -> Node | None:
        if node.total:
            return None if length(node.form) else rebuilt(node, inputs)
        short = 0 < (length(node.form) or 0) <= _SHORT_REPEAT
        if node in self.orderless and (self.orderless[node] or not short):
            return Pool(tuple(inputs), PoolView(node.body), node.form)
        return None

    def _bind(self, node: Bind, inputs: Sequence[Node]) -> Node | None:
        """Alternatives that only this bind uses are worked out in the branch that picks them."""
        private = {place: n for place, n in enumerate(node.inputs[1:]) if n in self.private}
        if not private:
            return None
        shared = [n for place, n in enumerate(inputs[1:]) if place not in private]
        kind = Bind if isinstance(node, Mixture) else type(node)  # its options are out of sight
        branches = Rewritten(node.branches, _WithPrivate(tuple(private.items())))
        return kind((inputs[0], *shared), branches, node.form)


@frozen(cache_hash=True)
class _WithPrivate:
    """A pass that puts nodes in place of some inputs of a body."""

    private: tuple[tuple[int, Node], ...]  # each with its place among a body's inputs
    _parted: dict[int, tuple[dict[Node, Node], tuple[Node, ...]]] = field(factory=dict, eq=False)

    def __call__(self, body: Model) -> Model:
        key = body.inputs[0].serial  # all of a mixture's bodies have the same inputs
        if (parted := self._parted.get(key)) is None:
            swaps = {body.inputs[place]: node for place, node in self.private}
            parted = swaps, tuple(node for node in body.inputs if node not in swaps)
            self._parted.clear()
            self._parted[key] = parted
        return Model(substitute(body.roots, parted[0]), body.evidence, parted[1])


def _reads_many_variables(loop: Loop) -> bool:
    """Whether a path, or a vector that it runs over, would otherwise be one large table."""
    return Part.PATH in loop.read or (loop.is_timed and len(loop.inputs) > 2)


def lowered(model: Model) -> Model:
    if any(node.form != SCALAR or type(node) is Mixture for node in model.order):
        model = with_loops_unrolled(with_horizons(model), _reads_many_variables)
        model = with_paths_in_states(model)
        model = fused(model)
        model = unrolled(model, _Lowering(model).whole)
        model = absorb(model, Pool, _into_pool)
    return truncated(with_noise_added(model))
