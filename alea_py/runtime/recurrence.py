"""Guessing the states of many passes of one run of a loop, in plain Python.

What does not rest on the state is drawn for all the passes at once, and the rest becomes a line of
Python for each node. It need not be right: the step's own plan checks every guess.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType

import numpy as np

from alea_py.core.lanes import Lanes
from alea_py.graph.forms import Atom
from alea_py.graph.nodes import Const, Node, Op, Source
from alea_py.graph.scopes import Mixture
from alea_py.laws.parametric import ParametricFamily
from alea_py.runtime.running import Runnable
from alea_py.values import operations as ops
from alea_py.values.arithmetic import bounded_product, is_float
from alea_py.values.columns import Argument, Column, Value, filled, is_column, to_values
from alea_py.values.operation import Style

_MOST_CASES = 64  # of a source's parameters, each of which is drawn for all the passes
_FORMS = {
    ops.WHERE: "{1} if {0} else {2}",
    ops.INDEX: "{0}[{1}]",
    ops.POWER: None,  # Python's may round otherwise than NumPy's
    **{own: own.scalar_source.expression for own in (ops.MAXIMUM, ops.MINIMUM, ops.ABSOLUTE)},  # type: ignore[union-attr]
}
_TEMPLATE = """
for place, {fresh} in zip(range(count), {columns}):
    {lines}
    state = {result}
    keep(state)
"""


@lru_cache(maxsize=64)
def _compiled(source: str) -> CodeType:
    # As the body of a function, whose names are quicker than a module's.
    return compile("def run(state):" + source.replace("\n", "\n    "), "<loop>", "exec")


def _listed(column: Column) -> list[Value]:
    return to_values(column, hashable=True)


class _Script:
    def __init__(self, step: Runnable, lanes: Lanes) -> None:
        self.step = step
        self.lanes = lanes
        self.names: dict[str, object] = {}
        self.floats: set[str] = set()  # names whose products cannot be ever longer integers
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
        return _listed(self.step.compute(node, columns, self.lanes))

    def _value(self, node: Op, *arguments: Value) -> Value:
        return _listed(node.run(arguments, 1))[0]

    def _of_operation(self, node: Op, texts: list[str]) -> str:
        operation, listed = node.operation, ", ".join(texts)
        is_operator = operation.notation.style in (Style.INFIX, Style.PREFIX)
        usual = operation.scalar_source.expression if operation.scalar_source else None
        form = _FORMS.get(operation, usual if is_operator else None)
        if operation is ops.JOINT:
            return f"({listed},)"
        if operation.ufunc and any(not isinstance(parent.form, Atom) for parent in node.inputs):
            raise LookupError("a vector is a tuple here, on which operators mean something else")
        if operation is ops.MULTIPLY and node.detail is None and self.floats.isdisjoint(texts):
            return f"{self.name(bounded_product)}({listed})"
        if form and node.detail is None:
            return form.format(*texts)
        if operation.ufunc and node.detail is None and operation is not ops.POWER:
            return f"{self.name(operation.ufunc)}({listed}).item()"
        return f"{self.name(lru_cache(4096)(partial(self._value, node)))}({listed})"

    def expression(self, node: Node, texts: list[str]) -> str:
        """Of a node that rests on the state, given the names of its inputs."""
        if isinstance(node, Op):
            return self._of_operation(node, texts)
        if isinstance(node, Mixture):
            of_input = dict(zip(node.inputs, texts, strict=True))
            options = [of_input.get(own) or self.name(_constant(own)) for own in node.options]
            return f"({', '.join(options)},)[{texts[0]}]"
        family = node.family if isinstance(node, Source) else None
        if isinstance(family, ParametricFamily) and family.kind.is_gaussian:
            return f"{texts[0]} + {texts[1]} * {self.name(self._draws(node, 0.0, 1.0))}[place]"
        draws: Callable[..., list[Value]] = lru_cache(None)(partial(self._draws, node))
        return f"{self.name(draws)}({', '.join(texts)})[place]"


def _constant(node: Node) -> Value:
    if not isinstance(node, Const):
        raise LookupError("an option is a vector")
    return node.value


def guessed_states(step: Runnable, lanes: Lanes, given: Sequence[Argument]) -> list[Value]:
    """After each pass, for as long as it can tell. A lane is a pass, and the state comes first."""
    script = _Script(step, lanes)
    state, *others = step.model.inputs
    columns = dict(zip(others, given[1:], strict=True))
    texts = {state: "state"}
    fresh: dict[str, str] = {}  # the name of a value that is new at each pass, and of them all

    def text(node: Node) -> str:
        if node not in texts and is_column(column := columns[node]):
            texts[node] = f"f{len(fresh)}"
            fresh[texts[node]] = script.name(_listed(column))
        elif node not in texts:
            texts[node] = script.name(column)
        if node in columns and is_float(columns[node]):
            script.floats.add(texts[node])
        return texts[node]

    lines = ["pass"]
    moving = {state}
    for node in step.order:
        if type(node) is Const:
            columns[node] = node.value
        elif not moving.isdisjoint(node.inputs):
            moving.add(node)
            expression = script.expression(node, list(map(text, node.inputs)))
            texts[node] = f"v{len(lines)}"
            lines.append(f"{texts[node]} = {expression}")
        elif node not in columns and node is not state:
            columns[node] = step.compute(node, [columns[n] for n in node.inputs], lanes)
    source = _TEMPLATE.format(
        result=text(step.model.root),
        lines="; ".join(lines),
        fresh=", ".join(fresh),
        columns=", ".join(fresh.values()),
    )
    states: list[Value] = []
    names = script.names | {"count": lanes.size, "keep": states.append}
    exec(_compiled(source), names)
    with suppress(Exception), np.errstate(all="ignore"):  # it may have run on past the run's end
        names["run"](given[0])  # type: ignore[operator]
    return states
