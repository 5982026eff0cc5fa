"""`repeat` and `loop`, whose bodies run many times."""

from collections.abc import Callable, Sequence

from alea_py.core.random import whole_number
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.enclosing import enclose, own_evidence
from alea_py.graph.evidence import Operand, combined, items, union
from alea_py.graph.forms import UNKNOWN, Atom, VectorForm, labels_of
from alea_py.graph.model import Model
from alea_py.graph.nodes import (
    Const,
    Evidence,
    Input,
    Node,
    Observation,
    constant_of,
    next_serial,
)
from alea_py.graph.scopes import Loop, Repeat
from alea_py.graph.sources import may_draw, sources
from alea_py.graph.walks import walk
from alea_py.laws.rules import COUNT
from alea_py.variable.callbacks import Builder, outline
from alea_py.variable.handle import Handle, joined, operand
from alea_py.variable.operators import check_scalar_event
from alea_py.variable.random_var import Derived, RandomVar, Variable, as_variable
from alea_py.variable.sharing import (
    Copying,
    Given,
    check_not_self_conditioned,
    copying,
    given_variables,
    shown,
    uncovered,
)


def _count(n: object, owner: str, name: str) -> Operand:
    if not isinstance(n, Handle):
        return operand(COUNT.number(n, owner, name))
    if not isinstance(n._node.form, Atom):
        raise UsageError(f"{owner}: {name} must be one number, got a vector or joint")
    return operand(n)


def _outside(results: Sequence[Operand], mark: int) -> tuple[list[Node], Node | None]:
    """The nodes that the results read, and the evidence that they have, from before `mark`."""

    def is_old(node: Node) -> bool:
        return node.serial < mark

    evidences = [result.evidence for result in results if result.evidence]
    unions = walk(evidences, lambda node: is_old(node) or type(node) is not Evidence)
    outer = union(*[node for node in unions if is_old(node) and type(node) is Evidence])
    made = [node for result in results for node in (result.node, *own_evidence(result, outer))]
    return [node for node in walk(made, is_old) if is_old(node) and node.varies], outer


def _repeat_variable(count: Operand, item: object, given: Given) -> Operand:
    result = operand(item)
    check_not_self_conditioned(result.node, items(result.evidence), "repeat")
    if given is None and len(found := sources(result.node)) > 1:
        raise UsageError(
            f"repeat: the variable rests on several draws ({shown(found)}), so say which of them "
            "the copies share. Write repeat(n, X, given=p) to share a variable p, or "
            "repeat(n, X, given=()) to draw everything anew"
        )
    if given is None:  # the evidence is part of what is copied
        events = items(result.evidence)
        states: list[Node] = [node for node in walk([result.node, *events]) if type(node) is Input]
        plan = Copying(result.node, events, states, None)
    else:
        plan = copying(result, given_variables(given, "repeat"), "repeat")
    n = constant_of(count.node, int)
    if n and any(type(event) is Observation for event in plan.events):
        copies = [plan.copy() for _ in range(n)]
        events = [event for copy in copies for event in copy[1:]]
        return Operand(build.stack([copy[0] for copy in copies]), union(plan.outer, *events))
    body = enclose(Operand(plan.node, union(*plan.events)), plan.shared, None, "repeat")
    outside = [count, *(Operand(node, plan.outer) for node in plan.shared or [Const(0)])]
    return Operand(Repeat((count.node, *plan.shared), body), combined(outside))


def _checked_sharing(
    owner: str, bodies: Sequence[Model], shared: list[Node], given: Given
) -> Node | None:
    """The evidence of `given`, once it is plain that the outer variables are meant to be shared."""
    if given is not None:
        named = given_variables(given, owner)
        if missed := uncovered(shared, named):
            raise UsageError(
                f"{owner}: the function reads {shown(missed)} from outside, so given= must cover "
                "it. For a new draw each time, write Y.clone(given=p) inside the function, "
                "where p is what it keeps"
            )
        return union(*(part.evidence for part in named))
    for body in bodies:
        order = set(walk(body.nodes))
        if any(map(may_draw, order)):
            break
        inputs = body.inputs[len(body.inputs) - len(shared) :]
        read = [node for node, stand_in in zip(shared, inputs, strict=True) if stand_in in order]
        if missed := uncovered(read, ()):
            raise UsageError(
                f"{owner}: the function draws nothing itself, and reads {shown(missed)} from "
                "outside, which is one draw for all passes. Write die.clone() inside the function "
                "for a new draw each time (flip.clone(given=p) keeps its p), or add given=die if "
                "the same draw is meant"
            )
    return None


def _repeat_function(count: Operand, function: Callable[[], object], given: Given) -> Operand:
    mark = next_serial()
    result, again = Builder(function, "repeat").run(
        lambda f: (operand(f()), operand(f())), lambda: [()]
    )
    if outline(result, mark) != outline(again, mark):
        raise UsageError(
            "repeat: the function built a different model when called again. It must return "
            "variables and not draws; for differing elements write joint(*[f() for _ in range(n)])"
        )
    shared, outer = _outside([result, again], mark)
    body = enclose(result, shared, outer, "repeat")
    outer = union(outer, _checked_sharing("repeat", [body], shared, given))
    evidence = combined([count, *(Operand(node, outer) for node in shared)])
    return Operand(Repeat((count.node, *shared), body), evidence)


def repeat(
    n: int | Variable, item: Variable | Callable[[], object], *, given: Given = None
) -> Variable:
    """A vector of `n` clones of a variable, or of `n` results of a function. `n` may be a variable.

    The clones share `given`, which must be said if the variable rests on several draws. In a
    function, variables made inside are new for each element, and those from outside shared.

    >>> from alea_py import Choice
    >>> repeat(4, Choice(range(1, 7))).sort()[1:].sum().mean(method="rational").fraction
    Fraction(15869, 1296)
    """
    if callable(n):
        raise UsageError("write repeat(n, X), with the count first")
    count = _count(n, "repeat", "n")
    if callable(item):
        return as_variable(_repeat_function(count, item, given))
    return as_variable(_repeat_variable(count, item, given))


class LoopResult(Derived):
    """The final state of a loop."""

    _loop: Node

    @property
    def steps(self) -> RandomVar[int]:
        """The number of passes."""
        return as_variable(Operand(build.index(self._loop, 1), self._evidence))


def _state(value: object) -> Operand:
    if type(value) is tuple and value:
        return joined(value)
    if type(value) is dict and value:
        return joined(value.values(), tuple(value))
    return operand(value)


def loop(
    start: object,
    step: Callable[[Variable], object],
    *,
    until: Callable[[Variable], object] | None = None,
    steps: int | Variable | None = None,
    limit: int | None = None,
    given: Given = None,
) -> LoopResult:
    """The state after applying `step` until `until` holds, or `steps` times if that is sooner.

    Both functions get the state as a variable, and `until` is asked before each pass. A run that
    has not stopped after `limit` passes (for sampling, by default 100,000) raises. Variables
    from outside are shared by all passes; if nothing else is drawn, `given` must name them.

    >>> from alea_py import Choice
    >>> seen = loop(0, lambda k: k + (Choice(range(6)) >= k), until=lambda k: k == 6)
    >>> seen.steps.mean()
    14.7
    """
    if until is None and steps is None:
        raise UsageError("loop needs until=, steps= or both")
    if not callable(step) or not (until is None or callable(until)):
        raise UsageError(
            "loop: step and until must be functions of the state, such as lambda s: s > 3"
        )
    limit = None if limit is None else whole_number(limit, "loop", "limit")
    first = _state(start)
    most = operand(None) if steps is None else _count(steps, "loop", "steps")
    mark = next_serial()
    state = Input((), first.node.form)
    moved = _state(Builder(step, "loop").call(as_variable(Operand(state))))
    results = [moved._replace(node=build.aligned([state, moved.node], "loop")[1])]
    if until:
        results.append(operand(Builder(until, "loop").call(as_variable(Operand(state)))))
        check_scalar_event(results[1].node, "until")
    shared, outer = _outside(results, mark)
    moves, *stops = [enclose(result, shared, outer, "loop", [state]) for result in results]
    outer = union(outer, _checked_sharing("loop", [moves, *stops], shared, given))
    after = moves.root.form
    if isinstance(after, VectorForm):
        after = after._replace(labels=labels_of(state.form))
    form = state.form if after == state.form or isinstance(after, Atom) else UNKNOWN
    node = Loop((first.node, most.node, *shared), moves, stops[0] if stops else None, limit, form)
    evidence = combined([first, most, *(Operand(part, outer) for part in shared)])
    result = object.__new__(LoopResult)
    vars(result).update(_node=build.index(node, 0), _evidence=evidence, _loop=node)
    return result
