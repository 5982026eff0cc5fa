"""Loops whose states are too many for a chain, unless some part of the state is set aside."""

from collections.abc import Iterable, Sequence

from alea_py.graph import build
from alea_py.graph.forms import Atom, RecordForm, VectorForm, field_names
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Input, Node, Op, constant_of, is_op
from alea_py.graph.scopes import Loop, Mixture, Part, loop_part
from alea_py.graph.walks import substitute, walk
from alea_py.values.operations import ADD, CONCATENATE, INDEX, JOINT, SUBTRACT, WHERE


def fields_of(state: Node) -> list[Node]:
    """A state that is not a joint is its own one field."""
    return build.parts(state) if isinstance(state.form, RecordForm) else [state]


def with_fields(like: Node, fields: Sequence[Node]) -> Node:
    if isinstance(like.form, RecordForm):
        return build.joint(fields, field_names(like.form))
    return fields[0]


def field_read(node: Node, state: Node) -> int | None:
    """The number of the field of `state` that the node is."""
    if not isinstance(state.form, RecordForm):
        return 0 if node is state else None
    if is_op(node, INDEX) and node.inputs[0] is state:
        key = constant_of(node.inputs[1], int)
        return None if key is None else key % len(state.form.fields)
    return None


def _fields_read(roots: Iterable[Node], state: Node) -> set[int]:
    order = walk(roots, lambda node: field_read(node, state) is not None)
    if state in order:
        return set(range(len(fields_of(state))))
    return {field for node in order if (field := field_read(node, state)) is not None}


def has_plain_fields(loop: Loop) -> bool:
    state, following = loop.step.inputs[0], loop.step.root
    if isinstance(state.form, RecordForm):
        return is_op(following, JOINT) and len(following.inputs) == len(state.form.fields)
    return isinstance(state.form, Atom) and isinstance(following.form, Atom)


def steering_fields(loop: Loop, roots: Iterable[Node]) -> set[int]:
    """The fields on which the stop and these nodes of the step depend, over any passes."""
    state, following = loop.step.inputs[0], fields_of(loop.step.root)
    found = _fields_read([*roots, *(loop.until.nodes if loop.until else ())], state)
    while not (more := _fields_read([following[field] for field in found], state)) <= found:
        found |= more
    return found


def keeping_only(loop: Loop, kept: set[int]) -> Loop:
    """The loop with its other fields held at 0."""

    def blanked(state: Node) -> Node:
        fields = enumerate(fields_of(state))
        return with_fields(state, [own if place in kept else Const(0) for place, own in fields])

    step = Model([blanked(loop.step.root)], loop.step.evidence, loop.step.inputs)
    return loop.changed((blanked(loop.inputs[0]), *loop.inputs[1:]), step=step)


def without_unread_fields(model: Model) -> Model:
    """A running total that nothing reads would make a finite chain infinite."""
    swaps: dict[Node, Node] = {}
    finals = [node for node in model.order if (loop_part(node) or (None, None))[1] is Part.STATE]
    for loop in model.order:
        if not isinstance(loop, Loop) or Part.PATH in loop.read or not has_plain_fields(loop):
            continue
        own = [final for final in finals if final.inputs[0] is loop]
        is_seen_whole = loop in model.nodes or any(
            loop in node.inputs and not loop_part(node) for node in model.order
        )
        if is_seen_whole:
            continue
        wanted = set().union(*(_fields_read(model.nodes, final) for final in own))
        following = fields_of(loop.step.root)
        kept = wanted | steering_fields(loop, [following[field] for field in wanted])
        if len(kept) < len(following):
            swaps[loop] = keeping_only(loop, kept)
    return model.swapped(swaps)


def is_running_total(loop: Loop, field: int) -> bool:
    """Whether each pass adds to the field something that does not depend on it."""
    state = loop.step.inputs[0]
    following = fields_of(loop.step.root)[field]
    tainted: set[Node] = set()  # they depend on the field
    shifted: set[Node] = set()  # they are the field, plus something that does not
    for node in walk([following], lambda node: field_read(node, state) is not None):
        if (read := field_read(node, state)) is not None:
            if read == field:
                tainted.add(node)
                shifted.add(node)
        elif node is state or not tainted.isdisjoint(node.inputs):
            tainted.add(node)
            if _keeps_shift(node, shifted, tainted):
                shifted.add(node)
    return following in shifted


def _keeps_shift(node: Node, shifted: set[Node], tainted: set[Node]) -> bool:
    if is_op(node, ADD, SUBTRACT):
        a, b = node.inputs
        is_second = node.operation is ADD and b in shifted and a not in tainted
        return is_second or (a in shifted and b not in tainted)
    if is_op(node, WHERE):
        return node.inputs[0] not in tainted and shifted.issuperset(node.inputs[1:])
    if isinstance(node, Mixture):
        return node.inputs[0] not in tainted and shifted.issuperset(node.options)
    return False


def _carrying_its_path(loop: Loop) -> Node:
    start, *others = loop.inputs
    old, *given = loop.step.inputs
    pair = Input((), RecordForm((old.form, VectorForm(None, old.form)), None))
    state, path = build.parts(pair)
    following, *events = substitute(loop.step.nodes, {old: state})
    longer = Op((path, build.stack([following])), CONCATENATE, path.form)
    step = Model([build.joint([following, longer])], events, [pair, *given])
    until = loop.until and Model(
        loop.until.roots, loop.until.evidence, [pair, *loop.until.inputs[1:]]
    ).swapped({old: state})
    first = build.joint([start, build.stack([start])])
    read = loop.read - {Part.PATH}
    carrying = Loop((first, *others), step, until, loop.limit, pair.form, read)
    final, passes, _ = build.parts(carrying)
    return build.joint([build.index(final, 0), passes, build.index(final, 1)])


def with_paths_in_states(model: Model) -> Model:
    loops = [node for node in model.order if isinstance(node, Loop) and Part.PATH in node.read]
    return model.swapped({loop: _carrying_its_path(loop) for loop in loops})
