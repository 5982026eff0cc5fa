"""`repeat`: a vector of independent draws."""

from collections.abc import Callable

from alea_py.combinators.scopes import checked_count, checked_sharing, outside
from alea_py.errors import UsageError
from alea_py.graph import build
from alea_py.graph.enclosing import enclose
from alea_py.graph.evidence import Operand, combined, items, union
from alea_py.graph.nodes import Const, Input, Node, Observation, constant_of, next_serial
from alea_py.graph.scopes import Repeat
from alea_py.graph.sources import sources
from alea_py.graph.walks import walk
from alea_py.variable.callbacks import Builder, outline
from alea_py.variable.handle import operand
from alea_py.variable.random_var import Variable, as_variable
from alea_py.variable.sharing import (
    Copying,
    Given,
    check_not_self_conditioned,
    copying,
    given_variables,
    shown,
)


def _repeat_variable(count: Operand, item: object, given: Given) -> Operand:
    result = operand(item)
    check_not_self_conditioned(result.node, items(result.evidence), "repeat")
    if given is None:  # the evidence is part of what is copied
        if len(found := sources(result.node)) > 1:
            raise UsageError(
                f"repeat: the variable rests on several draws ({shown(found)}), so say which of "
                "them the copies share. Write repeat(n, X, given=p) to share a variable p, or "
                "repeat(n, X, given=()) to draw everything anew"
            )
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
    around = [count, *(Operand(node, plan.outer) for node in plan.shared or [Const(0)])]
    return Operand(Repeat((count.node, *plan.shared), body), combined(around))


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
    shared, outer = outside([result, again], mark)
    body = enclose(result, shared, outer, "repeat")
    outer = union(outer, checked_sharing("repeat", [body], shared, given))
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
    count = checked_count(n, "repeat", "n")
    if callable(item):
        return as_variable(_repeat_function(count, item, given))
    return as_variable(_repeat_variable(count, item, given))
