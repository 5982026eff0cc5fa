"""A plan as the source of one scalar function: draw(key, index, member, *arguments).

It returns a flag for failure, and then each value. Of a vector it gives one member.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from typing import Any, cast

import numpy as np

from alea_py.backends.cuda.symbols import (
    CASTS,
    Elements,
    Fields,
    Script,
    Symbol,
    Symbolic,
    unsupported,
    widest,
)
from alea_py.core.batches import LONG
from alea_py.core.driver import Sampler
from alea_py.core.lanes import SLOTS_PER_SOURCE, Recipe
from alea_py.errors import NotExactError
from alea_py.graph.batches import is_batch, unbatched
from alea_py.graph.forms import VectorForm, element_count, length
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.graph.scopes import Rejection
from alea_py.laws.batch import FEW_MEMBERS, BatchLaw
from alea_py.laws.law import Draws, Law, LawFamily
from alea_py.laws.parametric import ParametricFamily
from alea_py.laws.rules import Rule
from alea_py.runtime.plan import Plan, candidate_plan
from alea_py.values import operations
from alea_py.values.columns import ConstantVector
from alea_py.values.operation import Operation

_MAX_CANDIDATES = 2**26
_MAX_MEMBERS = 256
_NOT_ON_A_GPU = {
    operations.MAP: "a Python function in map or lift",
    operations.LIKELIHOOD: "observe",
}
# Samplers that differ only in their shortcuts for the CPU share their kernels.
_ALIKE: dict[object, Sampler] = {}


def scalars(value: Symbolic) -> list[Symbolic]:
    if isinstance(value, Fields):
        return [scalar for field in value.fields for scalar in scalars(field)]
    return [value]


def _in_slots(key: str, slot: int) -> Iterator[str]:
    """The key, index and slot of each call that a source makes of a sampler."""
    yield from (f"{key}, index, {slot + number}" for number in range(SLOTS_PER_SOURCE))
    for number in count(SLOTS_PER_SOURCE):
        yield f"child_key({key}, {slot + SLOTS_PER_SOURCE - 1}, {number}), index, 0"


class Translation(Script):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.samplers: list[Sampler] = []
        self.built_in: dict[str, int] = {}  # the sizes of the samplers' own tables
        self.write("failed = False")
        self.roots = self._plan(plan, "key")
        parts = [part for root in self.roots for part in scalars(root)]
        self.lengths = [part.length if isinstance(part, Elements) else 0 for part in parts]
        self.outputs = [
            self.symbol(self.element(part, f"min(member, {size - 1})") if size else part)
            for part, size in zip(parts, self.lengths, strict=True)
        ]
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
        with self.block("while True:"):
            inner = self.name(f"child_key({key}, {slot}, {tries})")
            self.write(f"{tries} += 1")
            self.write(f"failed |= {tries} > {_MAX_CANDIDATES}")
            (value,) = self._plan(candidate_plan(node.body), inner)
            self.write("break")
        return value

    def _source(self, node: Source, inputs: list[Symbolic], key: str, slot: int) -> Symbolic:
        if is_batch(node) and (size := length(node.form)):
            return Elements(size, cache(partial(self._member, node, inputs, key, slot)))
        if node.law and not node.law.python:
            return self._drawn(node.law.draw, node, _in_slots(key, slot))
        return self._drawn(self._law(node.family, inputs).draw, node, _in_slots(key, slot))

    def _member(
        self, node: Source, inputs: list[Symbolic], key: str, slot: int, member: str
    ) -> Symbolic:
        """By the samplers, and on the stream, that `BatchLaw.draw` uses."""
        batch = node.law if isinstance(node.law, BatchLaw) else None
        if batch and batch.length <= FEW_MEMBERS:
            return self._one_of_few(node, batch, key, slot, member)
        is_long = element_count(node.form) > LONG
        step, index = ("index", member) if is_long else (member, "index")
        places = (f"child_key({key}, {slot}, {step}), {index}, {number}" for number in count())
        if batch and batch.recipes:
            (recipe,) = batch.recipes
            vectors = [
                ConstantVector(np.ravel(p)) if np.size(p) > 1 else p for p in recipe.parameters
            ]
            own = tuple(self.element(vector, member) for vector in vectors)
            return self._drawn(lambda draws: draws(recipe._replace(parameters=own)), node, places)  # type: ignore[arg-type]
        given = [self.element(value, member) for value in (batch.parameters if batch else inputs)]
        return self._drawn(self._law(unbatched(node).family, given).draw, node, places)

    def _one_of_few(
        self, node: Source, batch: BatchLaw, key: str, slot: int, member: str
    ) -> Symbol:
        result = Symbol(self, "", "f" if batch.family.continuous else "i")
        result.text = self.name(f"{CASTS[result.kind]}(0)")
        for place in range(batch.length):
            with self.block(f"if {member} == {place}:"):
                places = _in_slots(f"child_key({key}, {slot}, {place})", 0)
                value = self.symbol(self._drawn(batch.marginal(place).draw, node, places))
                if widest([value, result]) != result.kind:
                    raise unsupported(repr(node.family))
                self.write(f"{result.text} = {value.cast(result.kind)}")
        return result

    def _drawn(
        self, draw: Callable[[Draws], object], node: Source, places: Iterator[str]
    ) -> Symbolic:
        """`places` has the key, index and slot of each call of a sampler."""
        guard = " if not failed else 0" if node.inputs else ""

        def draws(recipe: Recipe) -> Any:  # a Symbol, which the law takes for an array
            sampler, parameters, table = recipe
            name = f"s{len(self.samplers)}"
            self.samplers.append(_ALIKE.setdefault((sampler.setup, sampler.stages), sampler))
            given = "".join(f"{self.symbol(p).text}, " for p in parameters)
            held = self.table(table if sampler.table is None else sampler.table)
            if sampler.table is not None:
                self.built_in[held] = sampler.table.size
            call = f"{name}({next(places)}, ({given}), {held}){guard}"
            return self.let(call, np.dtype(sampler.dtype).kind, [])

        try:
            return draw(cast(Draws, draws))
        except (NotExactError, TypeError, AttributeError, ValueError) as error:
            # The law did something to its draws that a Symbol cannot follow.
            raise unsupported(repr(node.family)) from error

    def _law(self, family: LawFamily, inputs: list[Symbolic]) -> Law:
        if not isinstance(family, ParametricFamily):
            raise unsupported("a distribution of your own, or one with random weights,")
        law = family.kind(*map(self._parameter, family.rules.values(), inputs))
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
        if operation.elementwise and isinstance(node.form, VectorForm) and node.form.length:

            def at(place: str) -> Symbolic:
                return self._on_scalars(node, [self.element(value, place) for value in inputs])

            return Elements(node.form.length, cache(at))
        if operation.reduction and isinstance(inputs[0], Elements) and node.detail is None:
            return self._reduced(operation.reduction.step, inputs[0])
        return self._on_scalars(node, inputs)

    def _reduced(self, step: Operation, vector: Elements) -> Symbol:
        def combined(a: Symbolic, b: Symbolic) -> Symbol:
            if step.connective:
                return self._connect(step, [self._event(a), self._event(b)])
            return self.call(step, None, a, b)

        first = self.symbol(vector.at("0"))
        first = self._event(first) if step.connective else first
        kind = combined(first, first).kind
        total = Symbol(self, self.name(first.cast(kind)), kind, self.name(first.bad))
        place = self.name("0")
        with self.block(f"for {place} in range(1, {vector.length}):"):
            new = combined(total, vector.at(place))
            self.write(f"{total.text}, {total.bad} = {new.text}, {new.bad}")
        return total

    def _on_scalars(self, node: Op, inputs: list[Symbolic]) -> Symbolic:
        operation = node.operation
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
        if isinstance(joint, Elements) and type(key) is int:
            return joint.at(str(range(joint.length)[key]))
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
