"""A family's parameters as people give them: numbers, arrays, lists, Series or variables."""

from collections.abc import Mapping

from alea_py.errors import ParameterError, UsageError
from alea_py.graph.batches import batch_of, broadcast, source_of
from alea_py.graph.evidence import Operand
from alea_py.graph.folding import folded
from alea_py.graph.forms import Atom, VectorForm, is_flat_vector, labels_of
from alea_py.graph.nodes import Const, Node
from alea_py.laws.law import LawFamily
from alea_py.laws.rules import Rule
from alea_py.laws.vector import SharesFamily, by_element
from alea_py.values.columns import ConstantVector, Value
from alea_py.variable.handle import Handle, combine, is_collection, operand, vector
from alea_py.variable.probing import as_listed


def checked_parameter(value: Value, rule: Rule, owner: str, name: str) -> Operand:
    """One number, or a vector of them. What is constant is held to the rule now."""
    if isinstance(value, Handle) and isinstance(value._node, Const) and not value._evidence:
        value = value._node.value if isinstance(value._node.form, Atom) else value
    if isinstance(value, Handle):
        node, evidence = as_listed(value._node), value._evidence
    elif is_collection(value):
        node, evidence = vector(value, f"{owner}: {name}")
    else:
        rule.checked(value := value[()] if hasattr(value, "flags") else value, owner, name)
        return operand(value)
    if isinstance(node.form, Atom):
        return Operand(node, evidence)
    if not is_flat_vector(node.form):
        raise UsageError(
            f"{owner}: {name} must be one number or a vector of numbers, and has more dimensions "
            "or is a joint. Flatten an array with .ravel(), and make a vector with np.stack([X, Y])"
        )
    node = node if node.varies else folded([node])[0]
    if isinstance(node, Const) and isinstance(node.value, ConstantVector):
        values = node.value.values
        by_element(
            lambda part: rule.column(values[part], owner, name), len(values), labels_of(node.form)
        )
    return Operand(node, evidence)


def _checked(rules: Mapping[str, Rule], given: Mapping[str, object], owner: str) -> list[Operand]:
    return [checked_parameter(given[name], rule, owner, name) for name, rule in rules.items()]


def family_source(
    family: LawFamily, rules: Mapping[str, Rule], given: Mapping[str, object]
) -> Operand:
    """A draw of a scalar family, or a batch of them if a parameter is a vector."""

    def make(*nodes: Node) -> Node:
        return batch_of(family, *broadcast(nodes, family.name))

    return combine(make, _checked(rules, given, family.name))


def shares_source(kind: type[SharesFamily], given: Mapping[str, object]) -> Operand:
    owner = kind.__name__.removesuffix("Family")
    *scalar_names, vector_name = kind.rules

    def make(*nodes: Node) -> Node:
        *scalars, form = (node.form for node in nodes)
        if not isinstance(form, VectorForm) or not form.length:
            raise UsageError(f"{owner}: {vector_name} must be a list or vector of fixed length")
        for name, own in zip(scalar_names, scalars, strict=True):
            if not isinstance(own, Atom):
                raise ParameterError(f"{owner}: {name} must be one number, got a vector")
        return source_of(kind(form.length, form.labels), nodes, form)

    return combine(make, _checked(kind.rules, given, owner))
