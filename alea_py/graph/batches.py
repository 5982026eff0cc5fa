"""Making a batch's node, and taking it apart."""

from collections.abc import Sequence
from typing import TypeGuard

from alea_py.errors import ParameterError
from alea_py.graph import build
from alea_py.graph.forms import SCALAR, Form, VectorForm, labels_of, length
from alea_py.graph.nodes import Const, Node, Source, draw_of
from alea_py.laws.batch import BatchFamily, BatchLaw
from alea_py.laws.law import LawFamily
from alea_py.laws.parametric import Parametric
from alea_py.laws.vector import VectorFamily, VectorLaw
from alea_py.values.columns import ConstantVector


def is_vector_law(node: Node) -> TypeGuard[Source]:
    return type(node) is Source and isinstance(node.family, VectorFamily | VectorLaw)


def is_batch(node: Node) -> TypeGuard[Source]:
    return type(node) is Source and isinstance(node.family, BatchFamily | BatchLaw)


def is_elementwise_law(node: Node) -> TypeGuard[Source]:
    """Whether it is a draw of a scalar law, or a batch of them."""
    return type(node) is Source and (node.form == SCALAR or is_batch(node))


def base_family(family: LawFamily) -> LawFamily:
    """That of a batch's members. Any other stays as it is."""
    family = family.family if isinstance(family, BatchLaw) else family
    return family.base if isinstance(family, BatchFamily) else family


def broadcast(nodes: Sequence[Node], owner: str) -> tuple[list[Node], Form]:
    """The nodes with their labels in one order, and the form that they broadcast to."""
    lengths = {node.form.length for node in nodes if isinstance(node.form, VectorForm)}
    if not lengths:
        return list(nodes), SCALAR
    if len(lengths) > 1:
        nodes = [build.index(node, 0) if length(node.form) == 1 else node for node in nodes]
        lengths.discard(1)
    if len(lengths) > 1:
        shown = " and ".join(sorted(str(size or "a random one") for size in lengths))
        raise ParameterError(f"{owner}: the vectors must have one length, got {shown}")
    nodes = build.aligned(nodes, owner)
    labels = next(filter(None, (labels_of(node.form) for node in nodes)), None)
    return nodes, VectorForm(lengths.pop(), SCALAR, labels)


def source_of(family: LawFamily, parameters: Sequence[Node], form: Form = SCALAR) -> Node:
    """One draw. Constant parameters are checked now, and a law with no spread is a constant."""
    values = [node.value for node in parameters if isinstance(node, Const)]
    if len(values) < len(parameters):
        return Source(tuple(parameters), family, form)
    law = family.law(*values)
    if isinstance(law, BatchLaw) and (certain := law.certain_values()) is not None:
        return Const(ConstantVector(certain), form)
    return draw_of(law, form) if law.certain is None else Const(law.certain)


def batch_of(family: LawFamily, parameters: Sequence[Node], form: Form) -> Node:
    """A draw of a scalar family, for each element if the form is a vector's."""
    if isinstance(form, VectorForm):
        family = BatchFamily(family, form.length, form.labels)
    return source_of(family, parameters, form)


def unbatched(node: Source) -> Source:
    """A batch as its scalar family, on parameters that may be vectors. Others stay as they are."""
    family = node.family
    if isinstance(family, BatchLaw):
        values, labels = family.parameters, family.family.labels
        nodes = [
            build.constant_vector(v, labels) if type(v) is ConstantVector else Const(v)
            for v in values
        ]
        return Source(tuple(nodes), family.family.base)
    return Source(node.inputs, family.base) if isinstance(family, BatchFamily) else node


def parameters_of(node: Source) -> list[Node]:
    """Those of a parametric source or a batch of them, as nodes even where they are fixed."""
    law = unbatched(node)
    return list(map(Const, law.law.parameters) if isinstance(law.law, Parametric) else law.inputs)


def members(node: Source) -> list[Node]:
    """A new draw for each member of a batch of fixed length."""
    law = unbatched(node)
    return [
        source_of(law.family, build.elements_at(law.inputs, place))
        for place in range(length(node.form) or 0)
    ]
