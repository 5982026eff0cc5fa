"""Marking the arithmetic on discrete variables, so that it is done as written.

It finds each node's grid. Where an operation on grids might round, it gets their denominators as
its detail; values/decimals.py does the rest.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from itertools import count
from typing import NamedTuple, TypeAlias

from attrs import frozen

from alea_py.arrays import Array
from alea_py.graph import build
from alea_py.graph.algebra import real_constant
from alea_py.graph.enclosing import Rewritten
from alea_py.graph.forms import VectorForm, length
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Observation, Op, Source, constant_of, is_op
from alea_py.graph.scopes import Bind, Loop, Mixture, Repeat
from alea_py.graph.walks import rebuilt
from alea_py.values import operations as ops
from alea_py.values.columns import EXACT_IN_FLOAT, ConstantVector, Value, is_numeric
from alea_py.values.decimals import (
    EXACT_TYPES,
    FROM_VALUES,
    Denominators,
    denominator_of,
    fraction_of,
    meant_by,
)
from alea_py.values.lookups import Lookup
from alea_py.values.operation import Mark, Operation


class Grid(NamedTuple):
    """The values are multiples of 1 / denominator. A vector has the grid of its elements."""

    denominator: int
    sure: bool = True  # otherwise they may be anything, and only those that are on it are read
    refined: bool = False  # they may differ from what plain floats would give


class Fields(NamedTuple):
    grids: tuple["Spacing", ...]


Spacing: TypeAlias = Grid | Fields | None  # None where floats are floats

WHOLE = Grid(1)
UNREAD = Grid(FROM_VALUES, sure=False)  # discrete, and each value has to be read
_REFINED = UNREAD._replace(refined=True)
# For what a user's code makes of a continuous value. Reading each would cost more than drawing it.
PERHAPS_DECIMAL = Grid(10**6, sure=False)


def _grid(denominator: int, *parts: Grid, refined: bool = False) -> Grid | None:
    if denominator >= EXACT_IN_FLOAT:
        return None
    sure = bool(denominator) and all(part.sure for part in parts)
    return Grid(denominator, sure, refined or any(part.refined for part in parts))


def _either(a: Spacing, b: Spacing) -> Spacing:
    if a == b:
        return a
    if isinstance(a, Fields) and isinstance(b, Fields) and len(a.grids) == len(b.grids):
        return Fields(tuple(map(_either, a.grids, b.grids)))
    a, b = _of_elements(a), _of_elements(b)
    return a and b and _grid(math.lcm(a.denominator, b.denominator), a, b)


def _of_elements(spacing: Spacing) -> Grid | None:
    """A joint's fields, taken as a vector."""
    if isinstance(spacing, Fields):
        return _of_elements(reduce(_either, spacing.grids))
    return spacing


def _is_binary(grid: Grid) -> bool:
    """Whether floats hold its values exactly, and so need no help."""
    return grid.sure and grid.denominator.bit_count() == 1


def _of_value(value: Value) -> Grid | None:
    if type(value) is ConstantVector:
        return _of_array(value.values)
    if type(value) is float:
        return _of_float(value)
    if type(value) in EXACT_TYPES:
        return UNREAD
    return WHOLE if type(value) in (int, bool) else None


def _of_array(values: Array) -> Grid | None:
    if not is_numeric(values):
        return UNREAD
    denominator = denominator_of(values.ravel())
    return None if denominator is None else Grid(denominator)


@lru_cache(maxsize=1024)
def _of_float(value: float) -> Grid | None:
    fraction = fraction_of(value) if math.isfinite(value) else 0
    return None if fraction is None else Grid(fraction.denominator)


def _result_denominator(node: Op, a: int, b: int) -> int:
    operation = node.operation
    if operation is ops.FLOOR_DIVIDE:
        return 1
    if operation in (ops.MULTIPLY, ops.SQUARE):
        return a * b
    if operation not in (ops.DIVIDE, ops.POWER):
        return math.lcm(a, b)
    last = node.inputs[1]
    if (value := real_constant(last)) is None or not (fraction := fraction_of(value)):
        return FROM_VALUES
    if operation is ops.DIVIDE:
        return a * abs(fraction.numerator)
    if fraction.denominator > 1:
        return EXACT_IN_FLOAT  # a root
    return FROM_VALUES if fraction < 0 else a ** min(fraction.numerator, 64)


Marked: TypeAlias = tuple[Node, Spacing]


def _with_meant_constant(node: Op, grids: list[Spacing]) -> tuple[Op, list[Spacing]]:
    """A constant such as 3 * 0.1 was rounded as the variable beside it now is not."""
    place = grids.index(None)
    value, other = constant_of(node.inputs[place], float), grids[-1 - place]
    if value is None or not isinstance(other, Grid) or not other.refined:
        return node, grids
    inputs, grids = list(node.inputs), list(grids)
    inputs[place], grids[place] = Const(meant_by(value)), _of_float(meant_by(value))
    return node.with_inputs(inputs), grids


def _isin(node: Op, grids: list[Spacing]) -> Marked:
    grid, members = _of_elements(grids[0]), node.detail
    if not grid or grid == WHOLE or not isinstance(members, tuple):
        return node, WHOLE
    meant = [meant_by(x) for x in members if type(x) is float and grid.refined]
    meant += [float(x) for x in members if type(x) in EXACT_TYPES]
    if meant:
        node = Op(node.inputs, node.operation, node.form, tuple(dict.fromkeys([*members, *meant])))
    return node, WHOLE


def _arithmetic(node: Op, grids: list[Spacing]) -> Marked:
    if None in grids and node.detail is not Mark.PYTHON_FLOATS:
        node, grids = _with_meant_constant(node, grids)
    a, b = grids[0], grids[-1]
    if not isinstance(a, Grid) or not isinstance(b, Grid):
        return node, None
    denominator = _result_denominator(node, a.denominator, b.denominator)
    if _is_binary(a) and _is_binary(b) and (node.operation is not ops.POWER or b == WHOLE):
        return node, _grid(denominator, a, b)
    if node.detail is Mark.PYTHON_FLOATS:
        return node, None if denominator >= EXACT_IN_FLOAT else UNREAD
    if denominator >= EXACT_IN_FLOAT:
        return node, None
    marked = Op(node.inputs, node.operation, node.form, Denominators(a.denominator, b.denominator))
    return marked, _grid(denominator, a, b, refined=True)


def _comparison(node: Op, grids: list[Spacing]) -> Marked:
    """A bound such as 3 * 0.1 was rounded as the variable now is not. It ties with 0.3 too."""
    place = 0 if isinstance(node.inputs[0], Const) else 1
    subject, grid = node.inputs[1 - place], grids[1 - place]
    bound = constant_of(node.inputs[place], float)
    if bound is None or not isinstance(grid, Grid) or not grid.refined:
        return node, WHOLE
    if node.detail is Mark.PYTHON_FLOATS or (meant := meant_by(bound)) == bound:
        return node, WHOLE
    assert node.operation.holds_when
    below, tied, above = node.operation.holds_when if place else node.operation.holds_when[::-1]
    if below == above:
        is_tied = build.elementwise(ops.ISIN, subject, detail=(bound, meant))
        return is_tied if tied else build.elementwise(ops.NOT, is_tied), WHOLE
    inputs = list(node.inputs)
    inputs[place] = Const(max(bound, meant) if tied == below else min(bound, meant))
    return node.with_inputs(inputs), WHOLE


def _scaled(vector: Node, denominator: int) -> Node:
    """Whole numbers in place of the elements. Scaling first leaves a pool of dice a pool."""
    is_slice = is_op(vector, ops.INDEX) and constant_of(vector.inputs[1], slice) is not None
    if is_slice or is_op(vector, ops.SORT):
        return vector.with_inputs([_scaled(vector.inputs[0], denominator), *vector.inputs[1:]])
    return build.elementwise(ops.SCALE, vector, Const(float(denominator)))


def _sum(node: Op, grids: list[Spacing]) -> Marked:
    grid = _of_elements(grids[0])
    if grid is None or _is_binary(grid):
        return node, grid
    refined = grid._replace(refined=True)
    if not grid.sure or length(node.inputs[0].form) == 0:
        known = Denominators(grid.denominator, grid.denominator)
        return Op(node.inputs, node.operation, node.form, known), refined
    total = node.with_inputs([_scaled(node.inputs[0], grid.denominator)])
    return build.elementwise(ops.DIVIDE, total, Const(float(grid.denominator))), refined


def _product(node: Op, grids: list[Spacing]) -> Marked:
    grid = _of_elements(grids[0])
    if grid is None or grid == WHOLE:
        return node, grid
    size = length(node.inputs[0].form)
    if not size or not grid.denominator:
        return Op(node.inputs, node.operation, node.form, Denominators()), _REFINED
    if not (result := _grid(grid.denominator ** min(size, 64), grid, refined=True)):
        return node, None
    known = Denominators(grid.denominator ** (size - 1), grid.denominator)
    return Op(node.inputs, node.operation, node.form, known), result


def _index(node: Op, grids: list[Spacing]) -> Marked:
    key = constant_of(node.inputs[1], int)
    is_field = node.operation is ops.INDEX_EACH or not isinstance(node.inputs[0].form, VectorForm)
    if is_field and isinstance(grids[0], Fields) and key is not None and key < len(grids[0].grids):
        return node, grids[0].grids[key]
    return node, _of_elements(grids[0]) if is_field else grids[0]


def _lookup(node: Op, grids: list[Spacing]) -> Marked:
    assert isinstance(node.detail, Lookup)
    return node, _of_array(node.detail.values)


def _round(node: Op, grids: list[Spacing]) -> Marked:
    digits = constant_of(node.inputs[-1], int) if len(grids) > 1 else 0
    return node, UNREAD if digits is None else _grid(10 ** min(max(digits, 0), 16))


def _is_discrete(spacing: Spacing) -> bool:
    grid = _of_elements(spacing)
    return grid is not None and (grid.sure or not grid.denominator)


def _of_users_code(node: Node, grids: Sequence[Spacing]) -> Marked:
    pairs = zip(node.inputs, grids, strict=True)
    is_discrete = all(_is_discrete(grid) or not _has_noise(parent) for parent, grid in pairs)
    return node, UNREAD if is_discrete else PERHAPS_DECIMAL


def _has_noise(node: Node) -> bool:
    """Whether it may be continuous, as a constant or a choice among strings is not."""
    return node.family.has_density if isinstance(node, Source) else node.varies


def _one_of_its_operands(node: Op, grids: list[Spacing]) -> Marked:
    return node, reduce(_either, grids[1:] if node.operation is ops.WHERE else grids)


def _one_of_its_elements(node: Op, grids: list[Spacing]) -> Marked:
    return node, _of_elements(grids[0])


Rule: TypeAlias = Callable[[Op, list[Spacing]], Marked]
_RULES: dict[Operation, Rule] = {
    **dict.fromkeys([ops.SUM, ops.CUMSUM], _sum),
    **dict.fromkeys([ops.MIN, ops.MAX, ops.SORT, ops.AS_VECTOR], _one_of_its_elements),
    **dict.fromkeys([ops.AT_PLACES, ops.NO_VECTOR, ops.UNPACK], _one_of_its_elements),
    **dict.fromkeys([ops.LOOKUP, ops.LOOKUP_ROW], _lookup),
    **dict.fromkeys([ops.PROD, ops.CUMPROD], _product),
    **dict.fromkeys([ops.INDEX, ops.INDEX_EACH], _index),
    **dict.fromkeys([ops.NEGATIVE, ops.POSITIVE, ops.ABSOLUTE], _one_of_its_operands),
    **dict.fromkeys([ops.MINIMUM, ops.MAXIMUM, ops.WHERE], _one_of_its_operands),
    **dict.fromkeys([ops.STACK, ops.CONCATENATE], _one_of_its_operands),
    ops.JOINT: lambda node, grids: (node, Fields(tuple(grids))),
    ops.ISIN: _isin,
    ops.ROUND: _round,
    ops.MAP: _of_users_code,
}
_MAKE_GRIDS = {operation for operation, rule in _RULES.items() if rule is not _one_of_its_operands}


def _operation(node: Op, grids: list[Spacing]) -> Marked:
    operation = node.operation
    if operation.on_fractions:
        return _arithmetic(node, grids)
    if operation.holds_when:
        return _comparison(node, grids)
    if rule := _RULES.get(operation):
        return rule(node, grids)
    return node, WHOLE if operation.boolean or operation.whole else None


def _source(node: Source, grids: list[Spacing]) -> Marked:
    denominator = node.family.denominator()
    if denominator == FROM_VALUES:
        return node, PERHAPS_DECIMAL if node.family.python else UNREAD
    return node, None if denominator is None else Grid(denominator)


def _repeat(node: Repeat, grids: list[Spacing]) -> Marked:
    body, (grid,) = _marked(node.body, grids[1:])
    return node if body is node.body else Repeat(node.inputs, body), grid


def _settled(before: Spacing, after: Spacing) -> Spacing:
    """The grid of a state that is finer after each pass, as a product's is."""
    if isinstance(before, Fields) and isinstance(after, Fields):
        return Fields(tuple(map(_settled, before.grids, after.grids)))
    return _REFINED if isinstance(after, Grid) and before != after else after


def _loop(node: Loop, grids: list[Spacing]) -> Marked:
    state, _, *shared = grids
    passes = constant_of(node.inputs[1], int)
    for done in count(1):  # a grid that goes on changing soon passes 2**53, or is settled
        step, (result,) = _marked(node.step, [state, WHOLE, *shared])
        before, state = state, _either(state, result)
        if state == before or done == passes:
            break
        if passes is None and done > 2:
            state = _settled(before, state)
    until = _marked(node.until, [state, WHOLE, *shared])[0] if node.until else None
    if step is not node.step or until is not node.until:
        node = node.changed(node.inputs, step, until)
    return node, Fields((state, WHOLE, state))


@frozen
class _Marking:
    shared: tuple[Spacing, ...]

    def __call__(self, body: Model) -> Model:
        return _marked(body, self.shared)[0]


def _bind(node: Bind, grids: list[Spacing]) -> Marked:
    marked = Bind(node.inputs, Rewritten(node.branches, _Marking(tuple(grids[1:]))))
    is_discrete = node.branches.seems_discrete and _of_users_code(node, grids)[1] == UNREAD
    return marked, _REFINED if is_discrete else PERHAPS_DECIMAL._replace(refined=True)


def _mixture(node: Mixture, grids: list[Spacing]) -> Marked:
    spacing_of = dict(zip(node.inputs, grids, strict=True))
    spacings = [spacing_of[n] if n.varies else _marked(Model([n]), [])[1][0] for n in node.options]
    return node, reduce(_either, spacings)


_HANDLERS: dict[type[Node], Callable[..., Marked]] = {
    Const: lambda node, grids: (node, _of_value(node.value)),
    Input: lambda node, grids: (node, None),
    Observation: lambda node, grids: (node, None),
    Op: _operation,
    Source: _source,
    Repeat: _repeat,
    Loop: _loop,
    Bind: _bind,
    Mixture: _mixture,
}


def _marked(model: Model, inputs: Sequence[Spacing]) -> tuple[Model, list[Spacing]]:
    """The model, and the spacing of each root."""
    spacing = dict(zip(model.inputs, inputs, strict=True))
    new: dict[Node, Node] = {}  # only those that change
    for node in model.order:
        if node not in spacing:
            same = rebuilt(node, [new.get(n, n) for n in node.inputs]) if new else node
            marked, spacing[node] = _HANDLERS[type(node)](same, [spacing[n] for n in node.inputs])
            if marked is not node:
                new[node] = marked
    marked_model = model.with_nodes([new.get(n, n) for n in model.nodes]) if new else model
    return marked_model, [spacing[root] for root in model.roots]


def _may_round(order: Sequence[Node]) -> bool:
    """At a glance: only a model that has both discrete variables and fractions may."""
    has_discrete = has_fraction = False
    for node in order:
        if type(node) is Const:
            has_fraction |= type(node.value) is not int
        elif type(node) is Source and (denominator := node.family.denominator()) in (None, 1):
            has_discrete |= denominator == 1
        elif type(node) is Op and node.varies and node.operation not in _MAKE_GRIDS:
            has_discrete |= node.operation.boolean or node.operation.whole
            has_fraction |= node.operation in (ops.DIVIDE, ops.POWER)
        else:
            return True
    return has_discrete and has_fraction


def as_written(model: Model) -> Model:
    if not _may_round(model.order):
        return model
    return _marked(model, [None] * len(model.inputs))[0]


def grid_of_root(model: Model) -> Grid | None:
    return _of_elements(_marked(model, [])[1][0])
