"""The user's functions inside a model: those of `map` and `bind`, and those that build a body."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np

from alea_py.callbacks.function import PureFunction, Rows, name_of
from alea_py.callbacks.inspection import description
from alea_py.errors import UsageError
from alea_py.graph.enclosing import enclose
from alea_py.graph.evidence import Operand, combined, items
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Op, Source, fixed_law, is_op, next_serial
from alea_py.graph.scopes import Bind
from alea_py.graph.walks import walk
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.parametric import Parametric
from alea_py.values.calls import Function, per_value
from alea_py.values.columns import (
    Argument,
    Column,
    Faulty,
    Value,
    filled,
    is_numeric,
    pick,
    row_count,
    to_values,
    types_kept,
)
from alea_py.values.grouping import identity
from alea_py.values.operations import JOINT, MAP
from alea_py.variable.handle import SIMPLE, Handle, combine, has_variable, holds_variable, operand
from alea_py.variable.tracing import traced

_CACHED_BODIES = 4096


def _first_and_last(arguments: Sequence[Argument]) -> Rows:
    rows = np.array([0, row_count(arguments) - 1])
    return list(zip(*(to_values(filled(pick(a, rows), 2)) for a in arguments), strict=True))


class _Mapping(PureFunction):
    python = True

    def __call__(self, *arguments: Argument) -> Column:
        run = partial(self.run, examples=partial(_first_and_last, arguments))
        column = per_value(self.world.root, arguments, self.name, self.memo, run)
        if has_variable(column.values if isinstance(column, Faulty) else column):
            raise UsageError(
                f"map: {self.name} returned a random variable. Use X.bind(f) for a function that "
                "returns one, or lift(f)(X, Y) for a function of several"
            )
        return column


class _Elided:
    """Stands for a constant argument that is frozen with the function."""

    def __repr__(self) -> str:
        return "…"


_ELIDED = _Elided()


def _with_constants(function: Function, constants: dict[int, object], *values: object) -> object:
    return function(*[constants.get(place, value) for place, value in enumerate(values)])


def _listed_objects(values: Sequence[object]) -> list[object]:
    """Those of a `Choice` among the arguments. They, or what their methods read, may change."""
    nodes = [value._node for value in values if isinstance(value, Handle)]
    laws = map(fixed_law, walk(nodes, lambda node: not is_op(node, JOINT)))
    columns = [
        law.values for law in laws if isinstance(law, FiniteLaw) and not is_numeric(law.values)
    ]
    return [value for column in columns for value in to_values(column) if type(value) is not str]


def mapped(function: Function, values: Sequence[object], owner: str) -> Operand:
    if result := traced(function, values):
        return result
    name = name_of(function)
    frozen = {
        place: value
        for place, value in enumerate(values)
        if not holds_variable(value) and type(value) not in SIMPLE
    }
    function = partial(_with_constants, function, frozen) if frozen else function
    call = _Mapping(function, owner, name, _listed_objects(values))
    arguments = [_ELIDED if place in frozen else value for place, value in enumerate(values)]
    arguments = [v if holds_variable(v) else Operand(Const(v)) for v in arguments]
    return combine(lambda *nodes: Op(nodes, MAP, detail=call), arguments)


def _label(node: Node) -> object:
    if isinstance(node, Op):
        return node.operation
    if isinstance(node, Source) and not node.family.python:
        return repr(node.family)
    if isinstance(node, Const) and type(node.value) in SIMPLE:
        return description(node.value)
    return None


def outline(result: Operand, mark: int) -> list[object]:
    """The numbers, laws and operations made since `mark`, less what only has an identity."""
    roots = [result.node, *items(result.evidence)]
    return list(map(_label, walk(roots, lambda node: node.serial < mark)))


class Builder(PureFunction):
    """A function that makes variables."""

    repeats = 64  # one call stands for every pass

    def outline(self, call: Callable[[], object]) -> object:
        mark = next_serial()
        return outline(operand(call()), mark)

    def call(self, *values: object) -> object:
        return self.run(lambda function: function(*values), lambda: [values])


class _Building(threading.local):
    kin: "dict[Hashable, _Branches] | None" = None  # while a bind's bodies are being built


_building = _Building()


class _Branches(Builder):
    """Gives a bind's body for each value. `captured` are the variables within its reach."""

    captured: list[Node]
    outer: Node | None  # their evidence
    repeats = PureFunction.repeats
    _unsaved = (*PureFunction._unsaved, "_kin")

    def _record(self, function: Function, fixed: Sequence[object]) -> None:
        super()._record(function, fixed)
        self._kin = _building.kin if _building.kin is not None else {}

    def or_its_twin(self) -> "_Branches":
        """Of binds inside one bind, those with equal functions share their bodies.

        So a function that calls itself builds a body for each state, and not for each path.
        """
        if _building.kin is None or len(self._kin) >= _CACHED_BODIES or self.world.fixed:
            return self
        return self._kin.setdefault(self.description, self)

    @property
    def seems_discrete(self) -> bool:
        """By the names that it mentions. If it is not, arithmetic on its result is only slower."""
        continuous = (law for law in Parametric.__subclasses__() if law.continuous)
        return self.world.names.keys().isdisjoint(law.family.name for law in continuous)

    def bodies(self, values: Sequence[Value]) -> list[Model]:
        def build(function: Function) -> list[Model]:
            return [self._body(function, value) for value in values]

        if all(identity(value) in self.memo for value in values):
            return build(self.world.root)
        outer, _building.kin = _building.kin, self._kin
        try:
            with types_kept(False):
                return self.run(build, lambda: [values[:1], values[-1:]])
        finally:
            _building.kin = outer

    def _body(self, function: Function, value: object) -> Model:
        if (key := identity(value)) in self.memo:
            known: Model = self.memo[key][0]
            return known
        mark = next_serial()
        body = enclose(operand(function(value)), self.captured, self.outer, "bind")
        if any(node.random and node.serial < mark for node in walk(body.nodes)):
            raise UsageError(
                f"bind: {self.name} uses a variable from outside that cannot be seen in its "
                "closure. Name it in the function itself, or pass it in: joint(X, Y).bind(f)"
            )
        if len(self.memo) < _CACHED_BODIES:
            self.memo[key] = body, value
        return body


def _is_variable_or_family(value: object) -> bool:
    is_family = isinstance(value, type) and getattr(value, "_family", None) is not None
    return is_family or isinstance(value, Handle)


def bound(variable: Handle, function: Function) -> Operand:
    if result := traced(function, [variable], _is_variable_or_family):
        return result
    branches = _Branches(function, "bind", None, _listed_objects([variable]))
    found: list[Handle] = branches.world.opaque
    branches.captured = list(dict.fromkeys(part._node for part in found if part._node.varies))
    branches.outer = combined(list(map(operand, found)))
    evidence = combined(list(map(operand, [variable, *found])))
    return Operand(Bind((variable._node, *branches.captured), branches.or_its_twin()), evidence)
