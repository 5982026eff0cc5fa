"""The evidence of `observe`: that one draw took a value, or that new draws took a list of them."""

from collections.abc import Sequence
from functools import cached_property

from alea_py.errors import EvidenceError, UsageError
from alea_py.graph import build
from alea_py.graph.evidence import Operand, items, signatures
from alea_py.graph.forms import Atom, labels_of, length
from alea_py.graph.labels import in_order, labels
from alea_py.graph.nodes import Const, Evidence, Node, Observation, Source
from alea_py.graph.observing import has_likelihood, observation, observed_node
from alea_py.graph.sources import is_surely_continuous, law_parameters, own_draws, sources
from alea_py.graph.walks import walk
from alea_py.passes.marginal import as_law
from alea_py.variable.handle import constant, is_sequence, listed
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


class _Repeated:
    """The draws of `variable` behind a list of observations about `subject`."""

    def __init__(self, subject: Node, variable: Operand) -> None:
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
        if (parameters := law_parameters(node)) is not None:
            for parameter in parameters:
                self._check_parameter(parameter)
            return parameters
        if len(others := sources(node, self.under_subject)) > 1:
            raise UsageError(
                f"observe: beside the sources of X, Y rests on {shown(others)}. "
                f"{_SAY_WHAT_IS_SHARED}"
            )
        return [n for n in walk([node], self.under_subject.__contains__) if n in self.under_subject]

    def evidence(self, data: Sequence[object], given: Given) -> list[Node | None]:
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
        law = None if plan.events else as_law(plan.node, shared)
        if law and has_likelihood(law) and (law.family.continuous or not law.family.python):
            fresh = Source(law.inputs, law.family)
            return [plan.outer, Observation((fresh,), law.family.data(data)) if data else None]
        found = [plan.outer]
        for value in data:
            node, *events = plan.copy()
            found += [*events, observation(node, Const(value))]
        return found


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
    if len(values) != length(node.form):
        raise UsageError(
            f"observe: the variable has {length(node.form)} parts, got {len(values)} values"
        )
    return values


def _is_list(node: Node, value: object) -> bool:
    return is_sequence(value) or (type(value) is tuple and bool(law_parameters(node)))


def _of_parts(subject: Operand, variable: Operand, value: object) -> list[Node | None]:
    has_columns = isinstance(value, tuple) or (labels_of(variable.node.form) and labels(value))
    found: list[Node | None] = []
    for part, own in zip(
        build.parts(variable.node), _values_of_parts(variable.node, value), strict=True
    ):
        is_scalar_list = isinstance(part.form, Atom) and _is_list(part, own)
        if is_scalar_list and (not has_columns or law_parameters(part) is None):
            raise UsageError(
                "observe: a joint or vector takes one value for each part. For several rows of "
                "independent laws, observe each with its own list: X.observe(A, xs).observe(B, ys)"
            )
        found += observed(subject, Operand(part, variable.evidence), own, None)
    return found


def observed(subject: Operand, variable: Operand, value: object, given: Given) -> list[Node | None]:
    node, evidence = variable
    if isinstance(node.form, Atom) and _is_list(node, value):
        data = [constant(item).value for item in listed(value, "observe", "value")]
        return _Repeated(subject.node, variable).evidence(data, given)
    if given is not None:
        raise UsageError("observe: given= is for a list of observations of a scalar variable")
    if not isinstance(node.form, Atom):
        return _of_parts(subject, variable, value)
    _check_first_time(node, [part for part in (subject.evidence, evidence) if part])
    if evidence and evidence is not subject.evidence and evidence.newest >= node.serial:
        known = set(items(subject.evidence))
        check_not_self_conditioned(node, [e for e in items(evidence) if e not in known], "observe")
    return [evidence, observation(node, constant(value))]
