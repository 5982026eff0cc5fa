"""The user's functions inside a model: those of `map` and of `bind`."""

from collections.abc import Hashable, Sequence

import numpy as np

from alea_py.errors import UsageError
from alea_py.graph.enclosing import enclose
from alea_py.graph.evidence import Operand
from alea_py.graph.inspection import UserFunction, check_pure, reachable
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, next_serial
from alea_py.graph.scopes import Bind
from alea_py.graph.walks import walk
from alea_py.values.calls import Function, Memo, per_value
from alea_py.values.columns import Argument, Column, Faulty, filled, pick, row_count, to_values
from alea_py.values.grouping import identity
from alea_py.values.operations import MAP
from alea_py.variable.handle import Handle, combine, has_variable, holds_variable, operand
from alea_py.variable.tracing import traced

_CACHED_BODIES = 4096


class _Mapping(UserFunction):
    python = True
    vetted = False

    def __call__(self, *arguments: Argument) -> Column:
        if not self.vetted:
            rows = np.arange(min(4, row_count(arguments)))
            columns = [to_values(filled(pick(a, rows), len(rows))) for a in arguments]
            check_pure(self, list(zip(*columns, strict=True)), Handle)
            self.vetted = True
        memo: Memo = vars(self).setdefault("_memo", {})
        column = per_value(self.bound, arguments, self.name, memo)
        if has_variable(column.values if isinstance(column, Faulty) else column):
            raise UsageError(
                f"map: {self.name} returned a random variable. Use X.bind(f) for a function that "
                "returns one, or lift(f)(X, Y) for a function of several"
            )
        return column


def mapped(function: Function, values: Sequence[object], owner: str) -> Operand:
    if result := traced(function, values):
        return result
    call = _Mapping(function, owner)
    arguments = [value if holds_variable(value) else Operand(Const(value)) for value in values]
    return combine(lambda *nodes: Op(nodes, MAP, detail=call), arguments)


class _Branches(UserFunction):
    """Gives a bind's body for each value. `captured` are the variables within its reach."""

    captured: list[Node]
    outer: Node | None  # their evidence

    may_be_continuous = True

    def bodies(self, values: Sequence[object]) -> list[Model]:
        return list(map(self.body, values))

    def body(self, value: object) -> Model:
        memo: dict[Hashable, tuple[Model, object]] = vars(self).setdefault("_memo", {})
        if (key := identity(value)) in memo:
            return memo[key][0]
        mark = next_serial()
        body = enclose(operand(self.bound(value)), self.captured, self.outer, "bind")
        if any(node.random and node.serial < mark for node in walk(body.nodes)):
            raise UsageError(
                f"bind: {self.name} uses a variable from outside that cannot be seen in its "
                "closure. Name it in the function itself, or pass it in: joint(X, Y).bind(f)"
            )
        if len(memo) < _CACHED_BODIES:
            memo[key] = body, value
        return body


def _is_variable_or_family(value: object) -> bool:
    is_family = isinstance(value, type) and getattr(value, "_family", None) is not None
    return is_family or isinstance(value, Handle)


def bound(variable: Handle, function: Function) -> Operand:
    if result := traced(function, [variable], _is_variable_or_family):
        return result
    branches = _Branches(function, "bind")
    found = [item for item in reachable(branches.bound, Handle) if isinstance(item, Handle)]
    branches.captured = list(dict.fromkeys(part._node for part in found if part._node.varies))
    branches.outer = combine(lambda *nodes: variable._node, found).evidence
    evidence = combine(lambda *nodes: variable._node, [variable, *found]).evidence
    return Operand(Bind((variable._node, *branches.captured), branches), evidence)
