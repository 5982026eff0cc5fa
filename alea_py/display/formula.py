"""A node as the code that made it, kept short."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from alea_py.graph.copula import law_at_score
from alea_py.graph.forms import field_names
from alea_py.graph.nodes import (
    Const,
    Input,
    Node,
    Observation,
    Op,
    Source,
    constant_of,
    fixed_law,
    is_op,
)
from alea_py.graph.scopes import Bind, Loop, Mixture, Repeat
from alea_py.results.tables import shorten
from alea_py.values import operations
from alea_py.values.columns import ConstantVector
from alea_py.values.lookups import Lookup
from alea_py.values.operation import Operation, Style

_ATOM = 9  # the precedence of what needs no parentheses
_UNARY = 7
_MOST_DATA = 3  # elements of a constant vector
_MOST_CHARACTERS, _MOST_ITEMS, _MOST_NODES = 200, 6, 200
_LONG_DECIMAL = re.compile(r"(?<![\w.'])\d+\.\d{6,}(e[-+]\d+)?")


class Code(NamedTuple):
    text: str
    precedence: int = _ATOM


def _rounded(text: str) -> str:
    """With long decimals cut to five digits, or to two places."""

    def cut(found: re.Match[str]) -> str:
        number = float(found[0])
        if len(short := f"{number:.12g}") <= 12:  # it is as the user wrote it
            return short
        return f"{number:.2f}" if 1000 <= number < 1e9 else f"{number:.5g}"

    return _LONG_DECIMAL.sub(cut, text)


def literal(value: object) -> str:
    if isinstance(value, slice):
        ends = ["" if end is None else str(end) for end in (value.start, value.stop, value.step)]
        return ":".join(ends).removesuffix(":")
    if isinstance(value, ConstantVector):
        shown = [literal(value[place]) for place in range(min(_MOST_DATA, len(value.values)))]
        return f"[{', '.join([*shown, *'…' * (len(value.values) > _MOST_DATA)])}]"
    if type(value) is int and value.bit_length() > 128:
        return "…"
    text = repr(value) if type(value) is str else _rounded(repr(value))
    return shorten(text.removesuffix(".0"), 40)


def listing(texts: Iterable[str], total: int) -> str:
    """The first few of `total` items."""
    shown = list(islice(texts, _MOST_ITEMS))
    return ", ".join([*shown, "…"] if total > _MOST_ITEMS else shown)


def _function_name(function: object) -> str:
    return str(getattr(function, "name", "")).replace("<lambda>", "lambda …")


class _Writer:
    """Writes down to a depth. A random node that appears twice is named, since it is one draw."""

    def __init__(self, repeated: set[Node], known: Mapping[Node, str]) -> None:
        self.repeated = repeated
        self.known = known  # the names that the user gave
        self.names: dict[Node, str] = {}
        self.definitions: list[str] = []
        self.seen: Counter[Node] = Counter()

    def write(self, node: Node, depth: int, precedence: int = 0) -> str:
        """The text, in parentheses if it binds less tightly than `precedence`."""
        if isinstance(node, Const):
            text = literal(node.value)
            return f"({text})" if precedence > _UNARY and text[0] == "-" else text
        if depth <= 0 or self.seen.total() > _MOST_NODES:
            return "…"
        self.seen[node] += 1
        if self.seen[node] > 1:
            return self.names.get(node, "…")
        code = _NODES[type(node)](self, node, depth - 1)
        if node in self.repeated:
            taken = {*self.names.values(), *self.known.values()}
            letters = chain("xyzuvw", map("x{}".format, count()))
            self.names[node] = self.known.get(node) or next(n for n in letters if n not in taken)
            self.definitions.append(f"{self.names[node]} = {code.text}")
            return self.names[node]
        return f"({code.text})" if code.precedence < precedence else code.text

    def arguments(
        self, nodes: Sequence[Node], depth: int, names: Sequence[str] | None = None
    ) -> str:
        texts = (self.write(node, depth) for node in nodes)
        return listing(map("{}={}".format, names, texts) if names else texts, len(nodes))

    def method(self, node: Node, depth: int, call: str) -> Code:
        return Code(self.write(node.inputs[0], depth, _ATOM) + call)

    def source(self, node: Source, depth: int) -> Code:
        text = node.family.code([self.write(parameter, depth) for parameter in node.inputs])
        return Code(text if node.inputs else shorten(_rounded(text), 80))

    def repeat(self, node: Repeat, depth: int) -> Code:
        size, *shared = node.inputs
        element = "lambda: …" if shared else formula(node.body.root, node.body.evidence)
        return Code(f"repeat({self.write(size, depth)}, {element})")

    def mixture(self, node: Mixture, depth: int) -> Code:
        is_even = getattr(fixed_law(node.inputs[0]), "equal", False)
        options = self.arguments(node.options, depth)
        return Code(f"Choice([{options}])" if is_even else f"Categorical([{options}], weights=…)")

    def operation(self, node: Op, depth: int) -> Code:
        if node.operation in _OPERATIONS:
            return _OPERATIONS[node.operation](self, node, depth)
        style, text, precedence = node.operation.notation
        if style is Style.INFIX:
            # Comparisons and powers do not group from the left.
            from_left = not node.operation.holds_when and node.operation is not operations.POWER
            left = self.write(node.inputs[0], depth, precedence if from_left else precedence + 1)
            right = self.write(node.inputs[1], depth, precedence + 1)
            return Code(f"{left} {text} {right}", precedence)
        if style is Style.PREFIX:
            return Code(text + self.write(node.inputs[0], depth, precedence), precedence)
        if style is Style.FUNCTION:
            if isinstance(node.detail, np.ufunc):
                text = f"{text}.{node.detail.__name__}"
            return Code(f"{text}({self.arguments(node.inputs, depth)})")
        return self.method(node, depth, f".{text}()" if style is Style.METHOD else "")

    def index(self, node: Op, depth: int) -> Code:
        subject, key = node.inputs
        if isinstance(subject, Loop):
            part = ("", ".steps", ".path")[constant_of(key, int) or 0]
            return Code(self.write(subject, depth + 1) + part)
        subject_text = self.write(subject, depth, _ATOM)
        return Code(f"{subject_text}[{self.write(key, depth)}]")

    def lookup(self, node: Op, depth: int) -> Code:
        assert isinstance(node.detail, Lookup)
        table = literal(ConstantVector(node.detail.values))
        return Code(f"Constant({table})[{self.arguments(node.inputs, depth)}]")

    def transform(self, node: Op, depth: int) -> Code:
        if isinstance(node.inputs[0], Repeat) and node.form == node.inputs[0].form:
            return Code("MultivariateNormal(…)")
        return Code(f"[…] @ {self.write(node.inputs[0], depth, _UNARY)}", _UNARY - 1)

    def of_law(self, node: Op, depth: int) -> Code:
        assert isinstance(node.detail, tuple)
        family, name = node.detail
        x, *parameters = (self.write(parent, depth) for parent in node.inputs)
        return Code(f"{shorten(family.code(parameters), 60)}.{name}({x})")

    def at_score(self, node: Op, depth: int) -> Code:
        return Code(f"correlated({shorten(repr(law_at_score(node)), 60)})")

    def at_places(self, node: Op, depth: int) -> Code:
        return self.method(node, depth, f"[{literal(ConstantVector(np.asarray(node.detail)))}]")

    def index_each(self, node: Op, depth: int) -> Code:
        return self.method(node, depth, f"[:, {self.write(node.inputs[1], depth)}]")

    def isin(self, node: Op, depth: int) -> Code:
        assert isinstance(node.detail, tuple)
        members = listing(map(literal, node.detail), len(node.detail))
        return self.method(node, depth, f".isin([{members}])")

    def map(self, node: Op, depth: int) -> Code:
        name = _function_name(node.detail)
        if len(node.inputs) == 1:
            return self.method(node, depth, f".map({name})")
        return Code(f"lift({name})({self.arguments(node.inputs, depth)})")

    def joint(self, node: Op, depth: int) -> Code:
        return Code(f"joint({self.arguments(node.inputs, depth, field_names(node.form))})")

    def evidence(self, item: Node, depth: int) -> str:
        if not isinstance(item, Observation):
            return f".condition({self.write(item, depth)})"
        if item.data is None:
            return f".observe({self.arguments(item.inputs, depth)})"
        data = listing(map(literal, item.data.T[:_MOST_ITEMS].tolist()), len(item.data.T))
        return f".observe({self.write(item.inputs[0], depth)}, [{data}])"


_NODES: dict[type[Node], Callable[..., Code]] = {
    Op: _Writer.operation,
    Source: _Writer.source,
    Repeat: _Writer.repeat,
    Mixture: _Writer.mixture,
    Input: lambda writer, node, depth: Code("…"),
    Loop: lambda writer, node, depth: Code(f"loop({writer.write(node.inputs[0], depth)}, …)"),
    Bind: lambda writer, node, depth: writer.method(
        node, depth, f".bind({_function_name(node.branches)})"
    ),
}
# Those whose notation does not say it all.
_OPERATIONS: dict[Operation, Callable[[_Writer, Op, int], Code]] = {
    operations.INDEX: _Writer.index,
    operations.ISIN: _Writer.isin,
    operations.MAP: _Writer.map,
    operations.JOINT: _Writer.joint,
    operations.STACK: lambda writer, node, depth: Code(f"[{writer.arguments(node.inputs, depth)}]"),
    operations.TRANSFORM: _Writer.transform,
    operations.LOOKUP: _Writer.lookup,
    operations.LOOKUP_ROW: _Writer.lookup,
    operations.OF_LAW: _Writer.of_law,
    operations.AT_SCORE: _Writer.at_score,
    operations.AT_PLACES: _Writer.at_places,
    operations.INDEX_EACH: _Writer.index_each,
}


def formula(node: Node, evidence: Sequence[Node] = ()) -> str:
    def written(writer: _Writer, depth: int) -> str:
        text = writer.write(node, depth, _ATOM if evidence else 0)
        if isinstance(node, Const):
            text = f"Constant({literal(node.value)})"
        text += "".join(writer.evidence(item, depth) for item in evidence[:3])
        text += "…" if len(evidence) > 3 else ""
        return f"{text}, where {', '.join(writer.definitions)}" if writer.definitions else text

    names = field_names(node.form) if is_op(node, operations.JOINT) else None
    fields = zip(node.inputs, names or (), strict=False)
    known = {field: name for field, name in fields if name.isidentifier()}
    for depth in (7, 5, 4, 3, 2, 1):
        trial = _Writer(set(), known)
        written(trial, depth)
        text = written(_Writer({n for n, times in trial.seen.items() if times > 1}, known), depth)
        if len(text) <= _MOST_CHARACTERS:
            break
    return shorten(text, _MOST_CHARACTERS)
