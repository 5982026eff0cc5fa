"""`repeat` and `loop`, whose bodies run many times."""

from collections.abc import Callable, Sequence

from alea_py.core.random import whole_number
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.enclosing import enclose, own_evidence
from alea_py.graph.evidence import Operand, combined, items, union
from alea_py.graph.forms import UNKNOWN, Atom
from alea_py.graph.nodes import (
    Const,
    Evidence,
    Input,
    Node,
    Observation,
    Op,
    Source,
    constant_of,
    next_serial,
)
from alea_py.graph.scopes import Loop, Repeat
from alea_py.graph.walks import walk
from alea_py.laws.rules import COUNT
from alea_py.variable.handle import Handle, joined, operand
from alea_py.variable.operators import check_scalar_event
from alea_py.variable.random_var import Derived, RandomVar, Variable, as_variable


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


def _outline(result: Operand, mark: int) -> list[object]:
    """The numbers, laws and operations made since `mark`, less what only has an identity."""

    def label(node: Node) -> object:
        if isinstance(node, Op):
            return node.operation
        if isinstance(node, Source) and not node.family.python:
            return repr(node.family)
        return (
            node.value
            if isinstance(node, Const) and type(node.value) in (int, float, str)
            else None
        )

    roots = [result.node, *items(result.evidence)]
    return list(map(label, walk(roots, lambda node: node.serial < mark)))


def _repeat_variable(count: Operand, item: object) -> Operand:
    result = operand(item)
    found = items(result.evidence)
    n = constant_of(count.node, int)
    if n is not None and any(type(part) is Observation for part in found):
        return operand([as_variable(result).clone() for _ in range(n)])
    states = [
        node for node in walk([result.node, *found]) if type(node) is Input
    ]  # of loops around
    body = enclose(result, states, None, "repeat")
    return Operand(Repeat((count.node, *states), body), count.evidence)


def _repeat_function(count: Operand, function: Callable[[], object]) -> Operand:
    mark = next_serial()
    result, again = operand(function()), operand(function())
    if _outline(result, mark) != _outline(again, mark):
        raise UsageError(
            "repeat: the function built a different model when called again. It must return "
            "variables and not draws; for differing elements write joint(*[f() for _ in range(n)])"
        )
    shared, outer = _outside([result, again], mark)
    evidence = combined([count, *(Operand(node, outer) for node in shared)])
    return Operand(
        Repeat((count.node, *shared), enclose(result, shared, outer, "repeat")), evidence
    )


def repeat(n: int | Variable, item: Variable | Callable[[], object]) -> Variable:
    """A vector of `n` clones of a variable, or of `n` results of a function. `n` may be a variable.

    In a function, variables made inside are new for each element, and those from outside shared.

    >>> from alea_py import Choice
    >>> repeat(4, Choice(range(1, 7))).sort()[1:].sum().mean(method="rational").fraction
    Fraction(15869, 1296)
    """
    if callable(n):
        raise UsageError("write repeat(n, X), with the count first")
    count = _count(n, "repeat", "n")
    if callable(item):
        return as_variable(_repeat_function(count, item))
    return as_variable(_repeat_variable(count, item))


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
) -> LoopResult:
    """The state after applying `step` until `until` holds, or `steps` times if that is sooner.

    Both functions get the state as a variable, and `until` is asked before each pass. A run that
    has not stopped after `limit` passes (for sampling, by default 100,000) raises.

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
    results = [_state(step(as_variable(Operand(state))))]
    if until:
        results.append(operand(until(as_variable(Operand(state)))))
        check_scalar_event(results[1].node, "until")
    shared, outer = _outside(results, mark)
    moves, *stops = [enclose(result, shared, outer, "loop", [state]) for result in results]
    after = moves.root.form
    form = state.form if after == state.form or isinstance(after, Atom) else UNKNOWN
    node = Loop((first.node, most.node, *shared), moves, stops[0] if stops else None, limit, form)
    evidence = combined([first, most, *(Operand(part, outer) for part in shared)])
    result = object.__new__(LoopResult)
    vars(result).update(_node=build.index(node, 0), _evidence=evidence, _loop=node)
    return result
