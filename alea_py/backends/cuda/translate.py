"""A plan as the source of one scalar function: draw(key, index, *tables) -> (failed, *values)."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from alea_py.backends.cuda.symbols import (
    CASTS,
    Fields,
    Script,
    Symbol,
    Symbolic,
    unsupported,
    widest,
)
from alea_py.core.driver import Sampler
from alea_py.core.lanes import SLOTS_PER_SOURCE, Recipe
from alea_py.errors import NotExactError
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.graph.scopes import Rejection
from alea_py.laws.law import Law
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.rules import Rule
from alea_py.runtime.plan import Plan, candidate_plan
from alea_py.values import operations
from alea_py.values.operation import Operation

_MAX_CANDIDATES = 2**26
_MAX_MEMBERS = 256
_NOT_ON_A_GPU = {
    operations.MAP: "a Python function in map or lift",
    operations.LIKELIHOOD: "observe",
}


def scalars(value: Symbolic) -> list[Symbolic]:
    if isinstance(value, Fields):
        return [scalar for field in value.fields for scalar in scalars(field)]
    return [value]


class Translation(Script):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.samplers: list[Sampler] = []
        self.write("failed = False")
        self.roots = self._plan(plan, "key")
        self.outputs = [self.symbol(x) for root in self.roots for x in scalars(root)]
        failed = self.either("failed", *(output.bad for output in self.outputs))
        results = ", ".join(f"{CASTS[x.kind]}({x.text})" for x in self.outputs)
        self.write(f"return {failed}, {results}")

    def _plan(self, plan: Plan, key: str) -> list[Symbolic]:
        values: dict[Node, Symbolic] = {}
        events = list(plan.model.evidence[::-1])
        for node in plan.order:
            if type(node) not in _NODES:
                raise unsupported(type(node).__name__.lower())
            inputs = [values[parent] for parent in node.inputs]
            values[node] = _NODES[type(node)](self, node, inputs, key, plan.slots.get(node))
            while events and events[-1] in values:
                event = self._event(values[events.pop()])
                self.write(f"failed |= {event.bad}")
                self.write(f"if not {event.text} and not failed: continue")
        return [values[root] for root in plan.model.roots]

    def _rejection(self, node: Rejection, inputs: list[Symbolic], key: str, slot: int) -> Symbolic:
        tries = self.name("0")
        self.write("while True:")
        self.depth += 1
        inner = self.name(f"child_key({key}, {slot}, {tries})")
        self.write(f"{tries} += 1")
        self.write(f"failed |= {tries} > {_MAX_CANDIDATES}")
        (value,) = self._plan(candidate_plan(node.body), inner)
        self.write("break")
        self.depth -= 1
        return value

    def _source(self, node: Source, inputs: list[Symbolic], key: str, slot: int) -> Symbolic:
        law = self._law(node, inputs)
        guard = " if not failed else 0" if inputs else ""
        calls = count()

        def draws(recipe: Recipe) -> Any:  # a Symbol, which the law takes for an array
            sampler, parameters, table = recipe
            name = f"s{len(self.samplers)}"
            self.samplers.append(sampler)
            given = "".join(f"{self.symbol(p).text}, " for p in parameters)
            held = self.table(table if sampler.table is None else sampler.table)
            number = next(calls)
            place = f"{key}, index, {slot + number}"
            if number >= SLOTS_PER_SOURCE:
                place = f"child_key({key}, {slot + SLOTS_PER_SOURCE - 1}, {number}), index, 0"
            call = f"{name}({place}, ({given}), {held}){guard}"
            return self.let(call, np.dtype(sampler.dtype).kind, [])

        try:
            return law.draw(draws)
        except (NotExactError, TypeError, AttributeError, ValueError) as error:
            # The law did something to its draws that a Symbol cannot follow.
            raise unsupported(repr(node.family)) from error

    def _law(self, node: Source, inputs: list[Symbolic]) -> Law:
        if node.law and not node.law.python:
            return node.law
        if not isinstance(node.family, ParametricFamily):
            raise unsupported("a distribution of your own, or one with random weights,")
        law = node.family.kind(*map(self._parameter, node.family.rules.values(), inputs))
        self.write(f"failed |= not {self.symbol(law.holds()).text}")
        return law

    def _parameter(self, rule: Rule, value: Symbolic) -> Symbolic:
        if not isinstance(value, Symbol):
            return rule.number(value, "the GPU", "a parameter")
        inside = f"{float(rule.low)} <= {value.text} <= {float(rule.high)}"
        whole = f" and {value.text} % 1 == 0" if rule.whole else ""
        self.write(f"failed |= {value.bad} or not ({inside}{whole})")
        if rule.whole:
            return self.let(f"0 if failed else {value.text}", "i", [])
        return self.let(value.text, "f", [])

    def _operation(self, node: Op, inputs: list[Symbolic], key: str, slot: None) -> Symbolic:
        operation = node.operation
        if operation in _NOT_ON_A_GPU:
            raise unsupported(_NOT_ON_A_GPU[operation])
        if operation in _OPERATIONS:
            return _OPERATIONS[operation](self, node.detail, *inputs)
        if operation.connective:
            return self._connect(operation, [self._event(value) for value in inputs])
        return self.call(operation, node.detail, *inputs)

    def _event(self, value: Symbolic) -> Symbol:
        x = self.symbol(value)
        if x.kind == "b":
            return x
        return self.let(f"{x.text} == 1", "b", [x], f"({x.text} != 0) & ({x.text} != 1)")

    def _connect(self, operation: Operation, events: list[Symbol]) -> Symbol:
        result = self.call(operation, None, *events)
        if operation.guards:  # one side may settle it, however the other has failed
            decisive = operation is operations.OR
            decided = " or ".join(f"({x.text} == {decisive} and not {x.bad})" for x in events)
            result.bad = self.either(f"{result.bad} and not ({decided})")
        return result

    def _where(self, detail: None, event: Symbolic, a: Symbolic, b: Symbolic) -> Symbolic:
        if isinstance(a, Fields) and isinstance(b, Fields):
            pairs = zip(a.fields, b.fields, strict=True)
            return Fields(tuple(self._where(None, event, x, y) for x, y in pairs), a.names)
        flag, x, y = self._event(event), self.symbol(a), self.symbol(b)
        kind = widest([x, y])
        value = self.name(f"{x.cast(kind)} if {flag.text} else {y.cast(kind)}")
        rounded = [f"abs({s.text}) > 2**53" for s in (x, y) if s.kind == "i" and kind == "f"]
        bad = self.either(flag.bad, f"{x.bad} if {flag.text} else {y.bad}", *rounded)
        return Symbol(self, value, kind, bad)

    def _index(self, detail: None, joint: Symbolic, key: Symbolic) -> Symbolic:
        if not isinstance(joint, Fields) or type(key) is not int:
            raise unsupported("index")
        return joint.fields[key]

    def _isin(self, members: tuple[object, ...], value: Symbolic) -> Symbol:
        if len(members) > _MAX_MEMBERS:
            raise unsupported(f"isin of over {_MAX_MEMBERS} values")
        x = self.symbol(value)
        tests = [self.call(operations.EQUAL, None, x, member).text for member in members]
        return self.let(" or ".join(["False", *tests]), "b", [x])

    def _round(self, detail: None, value: Symbolic, *digits: Symbolic) -> Symbol:
        if digits:
            raise unsupported("round to some digits")
        x = self.symbol(value)
        return self.call(operations.ROUND, None, x) if x.kind == "f" else self.let(x.text, "i", [x])


_NODES: dict[type[Node], Callable[..., Symbolic]] = {
    Const: lambda translation, node, *_: node.value,
    Op: Translation._operation,
    Source: Translation._source,
    Rejection: Translation._rejection,
}
# Those that are more than one scalar expression.
_OPERATIONS: dict[Operation, Callable[..., Symbolic]] = {
    operations.WHERE: Translation._where,
    operations.INDEX: Translation._index,
    operations.ISIN: Translation._isin,
    operations.ROUND: Translation._round,
    operations.EVENT: lambda translation, detail, value: translation._event(value),
    operations.FIRST: lambda translation, detail, value, *others: value,
    operations.JOINT: lambda translation, names, *fields: Fields(fields, names),
}
