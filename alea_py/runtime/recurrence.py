"""Guessing the states of many passes of one run of a loop, in plain Python.

What does not rest on the state is drawn for all the passes at once, and the rest becomes a line of
Python for each node, with vectors as tuples. It need not be right: the step's own plan checks it.
"""

import operator
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial, reduce

import numpy as np

from alea_py.core.lanes import Lanes
from alea_py.graph.batches import base_family
from alea_py.graph.forms import Atom, VectorForm, length
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.graph.scopes import Mixture
from alea_py.integrals.shapes import dependents
from alea_py.laws.parametric import ParametricFamily
from alea_py.runtime.running import Runnable
from alea_py.values import operations as ops
from alea_py.values.arithmetic import bounded_product, is_float
from alea_py.values.columns import (
    Argument,
    Column,
    ConstantVector,
    Value,
    Vector,
    filled,
    to_values,
    window,
)
from alea_py.values.operation import Style

_MOST_CASES = 64  # of a source's parameters, each of which is drawn for all the passes
_MOST_KEPT = 4096  # results of an operation that has no form in Python
_STANDARD = {"mu": 0, "sigma": 1, "loc": 0, "scale": 1, "rate": 1, "low": 0, "high": 1}
_FORMS = {
    ops.WHERE: "{1} if {0} else {2}",
    ops.INDEX: "{0}[{1}]",
    **{own: own.scalar_source.expression for own in (ops.MAXIMUM, ops.MINIMUM, ops.ABSOLUTE)},  # type: ignore[union-attr]
}
# It is a function, as the names in one are quicker than a module's.
_TEMPLATE = """
def run(state):
    for place, {fresh} in zip(range(count), {columns}):
        {lines}
        state = {result}
        keep(state)
"""
_compiled = lru_cache(maxsize=64)(compile)


def _listed(column: Column) -> list[Value]:
    return to_values(column, hashable=True)


class _Script:
    def __init__(self, step: Runnable, lanes: Lanes) -> None:
        self.step = step
        self.lanes = lanes
        self.names: dict[str, object] = {}
        self.floats: set[str] = set()  # names whose products cannot be ever longer integers
        self.lines = ["pass"]
        self._cases = 0

    def name(self, value: object) -> str:
        self.names[name := f"g{len(self.names)}"] = value
        return name

    def _draws(self, node: Node, *arguments: Value) -> list[Value]:
        """On every pass, if it had these arguments."""
        self._cases += 1
        if self._cases > _MOST_CASES:
            raise LookupError("its parameters do not recur")
        columns = [
            value if type(parent) is Const else filled(value, self.lanes.size)
            for parent, value in zip(node.inputs, arguments, strict=True)
        ]
        action, _ = self.step.job(node)
        return _listed(action(columns, self.lanes))

    def _drawn(self, node: Node, texts: Sequence[str]) -> str:
        draws = lru_cache(None)(partial(self._draws, node))
        return f"{self.name(draws)}({', '.join(texts)})[place]"

    def _of_scalars(self, node: Op, texts: Sequence[str]) -> str | None:
        operation, listed = node.operation, ", ".join(texts)
        is_operator = operation.notation.style in (Style.INFIX, Style.PREFIX)
        usual = operation.scalar_source.expression if operation.scalar_source else None
        if node.detail is not None or operation is ops.POWER:  # Python's may round otherwise
            return None
        if operation is ops.MULTIPLY and self.floats.isdisjoint(texts):
            return f"{self.name(bounded_product)}({listed})"
        if form := _FORMS.get(operation, usual if is_operator else None):
            return form.format(*texts)
        return f"{self.name(operation.ufunc)}({listed}).item()" if operation.ufunc else None

    def _of_operation(self, node: Op, texts: list[str]) -> str:
        listed = ", ".join(texts)
        if node.operation in (ops.JOINT, ops.STACK):
            return f"({listed},)"
        if node.operation is ops.SUM and node.detail is None:
            return f"{self.name(partial(reduce, operator.add))}({listed})"
        vectors = [
            text
            for parent, text in zip(node.inputs, texts, strict=True)
            if node.operation.elementwise and not isinstance(parent.form, Atom)
        ]
        if expression := self._of_scalars(node, texts):
            return _for_each(expression, vectors)
        return f"{self.name(lru_cache(_MOST_KEPT)(partial(_value, node)))}({listed})"

    def _of_source(self, node: Source, texts: list[str]) -> str:
        """A draw with a place and a scale is a standard one, moved and stretched."""
        family = base_family(node.family)
        if not isinstance(family, ParametricFamily) or not (form := family.kind.from_standard):
            return self._drawn(node, texts)
        named = dict(zip(family.rules, texts, strict=True))
        if named.keys() <= _STANDARD.keys():
            draws = self._draws(node, *map(_STANDARD.get, named))
            self.lines.append(f"z = {self.name(draws)}[place]")
        else:
            standard = [str(_STANDARD.get(name, text)) for name, text in named.items()]
            self.lines.append(f"z = {self._drawn(node, standard)}")
        pairs = zip(node.inputs, named, strict=True)
        vectors = [named[name] for n, name in pairs if name in _STANDARD and length(n.form)]
        return _for_each(form.format(**named), [*vectors, "z"] if length(node.form) else [])

    def expression(self, node: Node, texts: list[str]) -> str:
        """Of a node that rests on the state, given the names of its inputs."""
        if isinstance(node, Op):
            return self._of_operation(node, texts)
        if isinstance(node, Source):
            return self._of_source(node, texts)
        if isinstance(node, Mixture):
            named = dict(zip(node.inputs, texts, strict=True))
            named |= {own: self.name(own.value) for own in node.options if type(own) is Const}
            options = [named[option] for option in node.options]
            return f"({', '.join(options)},)[{texts[0]}]"
        return self._drawn(node, texts)


def _for_each(expression: str, vectors: Sequence[str]) -> str:
    """Inside the comprehension, the name of a vector stands for one of its elements."""
    names = ", ".join(dict.fromkeys(vectors))
    return f"(*[{expression} for {names}, in zip({names})],)" if vectors else expression


def _value(node: Op, *arguments: Value) -> Value:
    given = [
        ConstantVector(np.array(value)) if isinstance(parent.form, VectorForm) else value
        for parent, value in zip(node.inputs, arguments, strict=True)
    ]
    return _listed(node.run(given, 1))[0]


def guessed_states(step: Runnable, lanes: Lanes, given: Sequence[Argument]) -> list[Value]:
    """After each pass, for as long as it can tell. A lane is a pass, and the state comes first."""
    script = _Script(step, lanes)
    state, *others = step.model.inputs
    moving = dependents(step.model.roots, {state}) | {state}
    read = [*step.model.roots, *(n for node in step.order if node in moving for n in node.inputs)]
    still = [node for node in dict.fromkeys(read) if node not in moving]
    known = dict(zip(others, given[1:], strict=True))
    part = step.part(still, known.__contains__)
    columns = part.run(lanes, [known[node] for node in part.model.inputs])
    texts = {state: "state"}
    fresh: dict[str, str] = {}  # the name of a value that is new at each pass, and of them all
    for node, column in zip(still, columns, strict=True):
        if node.varies:
            texts[node] = f"f{len(fresh)}"
            fresh[texts[node]] = script.name(_listed(column))
        else:
            texts[node] = script.name(_listed(window(column, 0, 1))[0])
        if is_float(column.flat if isinstance(column, Vector) else column):
            script.floats.add(texts[node])
    for node in step.order:
        if node not in texts and node in moving:
            expression = script.expression(node, [texts[parent] for parent in node.inputs])
            texts[node] = f"v{len(texts)}"
            script.lines.append(f"{texts[node]} = {expression}")
    source = _TEMPLATE.format(
        result=texts[step.model.root],
        lines="; ".join(script.lines),
        fresh=", ".join(fresh),
        columns=", ".join(fresh.values()),
    )
    states: list[Value] = []
    names = script.names | {"count": lanes.size, "keep": states.append}
    exec(_compiled(source, "<loop>", "exec"), names)
    with suppress(Exception), np.errstate(all="ignore"):  # it may have run on past the run's end
        names["run"](given[0])  # type: ignore[operator]
    return states
