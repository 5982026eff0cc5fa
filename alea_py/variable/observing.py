"""Evidence: that an event holds, that one draw took a value, or that new draws took a list."""

from collections.abc import Callable, Sequence
from functools import cached_property

from alea_py.errors import EvidenceError, UsageError
from alea_py.graph import build
from alea_py.graph.batches import is_vector_law
from alea_py.graph.evidence import Operand, items, signatures
from alea_py.graph.forms import Atom, is_flat_vector, labels_of, length
from alea_py.graph.inversion import route_to_noise
from alea_py.graph.labels import in_order, labels
from alea_py.graph.nodes import Const, Evidence, Node, Observation, Op, Source, is_continuous, is_op
from alea_py.graph.observing import has_likelihood, is_of_batches, observation, observed_node
from alea_py.graph.sources import is_surely_continuous, law_parameters, own_draws, sources
from alea_py.graph.walks import walk
from alea_py.laws.vector import Labels, by_element
from alea_py.passes.marginal import as_law
from alea_py.values.columns import Value
from alea_py.values.operations import EQUAL, LENGTH, SUBTRACT
from alea_py.variable.handle import (
    as_array,
    constant,
    is_collection,
    is_sequence,
    listed,
    refuse_missing,
    vector,
)
from alea_py.variable.operators import check_scalar_event
from alea_py.variable.sharing import (
    Given,
    check_not_self_conditioned,
    copying,
    given_variables,
    shown,
)

_SAY_WHAT_IS_SHARED = (
    "Say what the observations share, and all else is new each time: X.observe(Y, values, "
    "given=X) for X alone, or given=(X, W) if one draw of W stands behind them all"
)
_MAX_HEIGHT = 50  # taller events are not searched, which keeps long chains linear


class _Repeated:
    """The draws of `variable` behind a list of observations about `subject`."""

    def __init__(
        self, subject: Node, variable: Operand, labels: Callable[[], Labels] = lambda: None
    ) -> None:
        self.labels = labels  # of the data, which only an error needs
        self.subject = subject
        self.variable = variable

    @cached_property
    def under_subject(self) -> set[Node]:
        node = self.variable.node
        return {n for n in walk([self.subject], lambda n: n is node) if n.random and n is not node}

    def _check_parameter(self, parameter: Node) -> None:
        others = sources(parameter, {self.subject})
        if not others or (not parameter.inputs and is_surely_continuous(parameter)):
            return  # and a long model is not walked
        found = sources(parameter)
        outside = [source for source in found if source not in self.under_subject]
        is_mixed = len(outside) < len(found)
        doubtful = [source for source in outside if is_mixed or not is_surely_continuous(source)]
        if doubtful:
            raise UsageError(
                f"observe: a parameter rests on {shown(doubtful)}, which may be meant to be new in "
                f"each observation. {_SAY_WHAT_IS_SHARED}"
            )

    def shared_by_default(self) -> list[Node]:
        node = self.variable.node
        parameters = (
            [p for p in node.inputs if p.varies] if is_vector_law(node) else law_parameters(node)
        )
        if parameters is not None:
            for parameter in parameters:
                self._check_parameter(parameter)
            return parameters
        if len(others := sources(node, self.under_subject)) > 1:
            raise UsageError(
                f"observe: beside the sources of X, Y rests on {shown(others)}. "
                f"{_SAY_WHAT_IS_SHARED}"
            )
        return [n for n in walk([node], self.under_subject.__contains__) if n in self.under_subject]

    def evidence(self, data: Value, given: Given) -> list[Node | None]:
        if given is None:
            named = list(map(Operand, self.shared_by_default()))
        else:
            named = given_variables(given, "observe")
        plan = copying(self.variable, named, "observe")
        shared = set(plan.shared)
        if not (own := own_draws([plan.node], shared)):
            raise UsageError(
                "observe: Y has no draw of its own that could be new for each value of the list. "
                "Add noise, as in Normal(Y, 0.1), or observe a single value"
            )
        older = [n for n in own if n is not plan.node and n.serial <= self.subject.newest]
        if missed := [n for n in older if n in self.under_subject]:
            raise UsageError(
                f"observe: X and Y both rest on {shown(missed)}, so given= must cover it. "
                f"{_SAY_WHAT_IS_SHARED}"
            )
        law = None if plan.events else _new_draw(plan.node, shared)
        if law and has_likelihood(law) and (law.family.continuous or not law.family.python):
            if not len(data):
                return [plan.outer]
            if length(law.form):
                data = [_in_its_order(law, row).value for row in data]
                return [plan.outer, Observation((law,), law.family.data(data))]
            checked = by_element(lambda part: law.family.data(data[part]), len(data), self.labels)
            return [plan.outer, Observation((law,), checked)]
        found = [plan.outer]
        for value in data:
            node, *events = plan.copy()
            if isinstance(node.form, Atom):
                found += [*events, observation(node, constant(value))]
            else:
                found += [*events, *observed(Operand(self.subject), Operand(node), value, None)]
        return found


def _new_draw(node: Node, shared: set[Node]) -> Source | None:
    """One source with the node's law given what is shared."""
    if is_vector_law(node):
        return node.with_inputs(node.inputs) if own_draws([node], shared) == [node] else None
    law = as_law(node, shared) if isinstance(node.form, Atom) else None
    return law and law.with_inputs(law.inputs)


def _check_count(node: Node, count: int | None) -> None:
    if count != length(node.form):
        raise UsageError(f"observe: the variable has {length(node.form)} parts, got {count} values")


def _in_its_order(node: Node, value: Value) -> Const:
    """A value of a vector, as a constant whose labels are in the same order."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if not is_collection(value):
        raise UsageError(f"observe: a vector takes a value for each element, and got {value!r:.60}")
    data = vector(value, "observe: the data").node
    _check_count(node, length(data.form))
    data = build.aligned([node, data], "observe")[1]
    if not isinstance(data, Const) or not is_flat_vector(data.form):
        raise UsageError("observe: each element of this vector takes one plain value")
    return data


def _rows(value: Value) -> list[object] | None:
    """Those of a table of data."""
    if hasattr(value, "iterrows"):
        return [row for _, row in value.iterrows()]
    if getattr(value, "ndim", 1) > 1 or (type(value) is list and all(map(is_collection, value))):
        return list(value)
    return None


def _check_first_time(node: Node, evidence: Sequence[Node]) -> None:
    def leads_nowhere(item: Node) -> bool:
        return type(item) is not Evidence or item.newest < node.newest

    seen = map(observed_node, walk(evidence, leads_nowhere))
    alike = [other for other in seen if other and other.newest == node.newest >= 0]
    signature = signatures([node, *alike]) if alike else {}
    if any(signature[other] == signature[node] for other in alike):
        raise EvidenceError(
            "observe: one variable is one draw, and this one has been observed already. For "
            "several observations pass a list: X.observe(Y, [y1, y2])"
        )


def _values_of_parts(node: Node, value: object) -> list[object]:
    names = labels_of(node.form)
    if names and hasattr(value, "_asdict"):
        value = value._asdict()
    if names and labels(value):
        return in_order(value, names, "observe")
    values = listed(value, "observe", "value")
    _check_count(node, len(values))
    return values


def _is_list(node: Node, value: object) -> bool:
    return is_sequence(value) or (type(value) is tuple and bool(law_parameters(node)))


def _of_parts(subject: Operand, variable: Operand, value: object) -> list[Node | None]:
    has_columns = isinstance(value, tuple) or (labels_of(variable.node.form) and labels(value))
    found: list[Node | None] = []
    values = _values_of_parts(variable.node, value)
    for part, own in zip(build.parts(variable.node), values, strict=True):
        is_scalar_list = isinstance(part.form, Atom) and _is_list(part, own)
        if is_scalar_list and (not has_columns or law_parameters(part) is None):
            raise UsageError(
                "observe: a joint or vector takes one value for each part. For several rows of "
                "independent laws, observe each with its own list: X.observe(A, xs).observe(B, ys)"
            )
        found += observed(subject, Operand(part, variable.evidence), own, None)
    return found


def observed(subject: Operand, variable: Operand, value: Value, given: Given) -> list[Node | None]:
    node, evidence = variable
    if isinstance(node.form, Atom) and _is_list(node, value):
        is_table = getattr(value, "ndim", 1) > 1
        data = as_array(listed(value, "observe", "value") if is_table else value, "observe")
        refuse_missing(data, lambda: [labels(value)], "observe: the data")
        return _Repeated(subject.node, variable, lambda: labels(value)).evidence(data, given)
    if is_flat_vector(node.form) and node.form.length is None:
        values = listed(value, "observe", "value")
        has_length = observation(Op((node,), LENGTH), Const(len(values)))
        each = [observation(build.index(node, i), constant(own)) for i, own in enumerate(values)]
        return [evidence, has_length, *each]
    is_vector = is_flat_vector(node.form) and bool(length(node.form))
    if is_vector and getattr(value, "shape", None) == (length(node.form), 1) != (1, 1):
        value = value.squeeze(axis=1)  # a table of one column
    if is_vector and (rows := _rows(value)):
        return _Repeated(subject.node, variable).evidence(rows, given)
    if given is not None:
        raise UsageError("observe: given= is for a list of observations, each a new draw")
    is_whole = is_vector and (is_vector_law(node) or is_of_batches(node))
    if not isinstance(node.form, Atom) and not is_whole:
        if is_vector and is_sequence(value):
            _in_its_order(node, value)  # so that a fault in the data is named by its place
        return _of_parts(subject, variable, value)
    _check_first_time(node, [part for part in (subject.evidence, evidence) if part])
    if evidence and evidence is not subject.evidence and evidence.newest >= node.serial:
        known = set(items(subject.evidence))
        check_not_self_conditioned(node, [e for e in items(evidence) if e not in known], "observe")
    if not is_whole:
        return [evidence, observation(node, constant(value))]
    seen = _in_its_order(node, value)
    if is_vector_law(node):
        node.family.data([seen.value])  # it raises for a value that no parameters could give
    return [evidence, Observation((node, seen))]


def _is_sum(node: Node) -> bool:
    return type(node) is Op and bool(node.operation.signs)


def check_condition(event: Node) -> None:
    check_scalar_event(event, "condition")
    for item in items(event):
        if not is_op(item, EQUAL) or item.height >= _MAX_HEIGHT:
            continue
        has_noise = any(map(is_continuous, walk(item.inputs, lambda node: not _is_sum(node))))
        if has_noise and route_to_noise(build.elementwise(SUBTRACT, *item.inputs), _is_sum):
            raise EvidenceError(
                "a continuous value is equal to another with probability 0. Use "
                "X.observe(Y, value), or a band such as abs(Y - value) < 0.01"
            )
