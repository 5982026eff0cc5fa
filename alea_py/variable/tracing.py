"""Calling a simple function on variables, where that must equal calling it on each value."""

from collections.abc import Callable, Sequence

from alea_py.callbacks.inspection import is_formula
from alea_py.errors import UsageError
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR
from alea_py.graph.nodes import Const, Node, Op, next_serial
from alea_py.graph.walks import rebuilt, walk
from alea_py.values.calls import Function
from alea_py.values.operation import Mark
from alea_py.values.operations import AND, NOT, OR, WHERE
from alea_py.variable.handle import Handle, combine, operand
from alea_py.variable.operators import elementwise, is_boolean
from alea_py.variable.refusals import tracing

_MAX_BRANCHES = 4


def _is_truth(value: object) -> bool:
    if isinstance(value, Handle | Operand):
        return is_boolean(operand(value).node)
    return type(value) is bool


def _explore(call: Callable[[], object], answers: list[bool]) -> tuple[object, list[Handle]]:
    """The result on every path that starts with these answers to the function's `if`s.

    Also gives the events that were asked about on the path that then answers yes.
    """
    asked: list[Handle] = []

    def decide(event: Handle) -> bool:
        if not _is_truth(event) or len(asked) == _MAX_BRANCHES:
            raise UsageError("not traceable")
        asked.append(event)
        return answers[len(asked) - 1] if len(asked) <= len(answers) else True

    tracing.decide = decide
    result = call()
    for depth in reversed(range(len(answers), len(asked))):
        event = asked[depth]
        other, other_asked = _explore(call, [*answers, *[True] * (depth - len(answers)), False])
        if _is_truth(result) != _is_truth(other):
            raise UsageError("not traceable")
        # `a and b` gives a itself where a is false, and `a or b` where it is true.
        if_true = True if result is event else result
        if_false = False if other is other_asked[depth] else other
        result = _branched(event, if_true, if_false)
    return result, asked


def _branched(event: Handle, if_true: object, if_false: object) -> object:
    if if_false is False:
        return event if if_true is True else elementwise(AND, event, if_true)
    if if_true is True:
        return elementwise(OR, event, if_false)
    if not _is_truth(if_true):
        return elementwise(WHERE, event, if_true, if_false)
    otherwise = elementwise(AND, elementwise(NOT, event), if_false)
    return elementwise(OR, elementwise(AND, event, if_true), otherwise)


def _means_the_same_on_values(node: Node) -> bool:
    if isinstance(node, Op) and node.operation.connective:
        return all(map(is_boolean, node.inputs))  # on plain integers, & | ^ are bitwise
    return node.form == SCALAR


def _on_python_floats(made: Sequence[Node], arguments: Sequence[Node]) -> dict[Node, Node]:
    """The nodes again, with a mark on the arithmetic that stands for Python's on plain values."""
    plain = set(arguments)
    new: dict[Node, Node] = {}
    for node in made:
        inputs = tuple(new.get(parent, parent) for parent in node.inputs)
        if type(node) is Op and all(n in plain or type(n) is Const for n in node.inputs):
            plain.add(node)
            if node.operation.on_fractions or node.operation.holds_when:
                new[node] = Op(inputs, node.operation, node.form, Mark.PYTHON_FLOATS)
                continue
        new[node] = rebuilt(node, inputs)
    return new


def traced(
    function: Function, values: Sequence[object], allowed: Callable[[object], bool] | None = None
) -> Operand | None:
    """With `allowed`, the function may also use the objects that it accepts, but may not branch."""
    if not is_formula(function, allowed) or any(operand(v).node.form != SCALAR for v in values):
        return None
    mark = next_serial()
    try:
        result = function(*values) if allowed else _explore(lambda: function(*values), [])[0]
    except (TypeError, ArithmeticError):
        return None
    finally:
        tracing.decide = None
    if not isinstance(result, Handle | Operand):
        return None
    root, evidence = operand(result)
    made = [node for node in walk([root], lambda node: node.serial < mark) if node.serial > mark]
    if not all(map(_means_the_same_on_values, made)):
        return None
    root = _on_python_floats(made, [operand(value).node for value in values]).get(root, root)
    # The result keeps the evidence of every argument, even one that the function ignores.
    return combine(lambda node, *_: node, [Operand(root, evidence), *values])
