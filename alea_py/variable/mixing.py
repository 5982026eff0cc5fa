"""Mixtures. One of batches chooses afresh in each element."""

from alea_py.graph.batches import batch_of, broadcast
from alea_py.graph.forms import Form, VectorForm, labels_of, length
from alea_py.graph.nodes import Input, Node
from alea_py.graph.scopes import Mixture
from alea_py.graph.sources import law_parameters
from alea_py.passes.marginal import as_law


def _as_batch(node: Node, form: Form) -> Node | None:
    """A law, drawn anew for each element of the form. None for anything else."""
    is_ready = isinstance(node.form, VectorForm) and node.form.labels in (None, labels_of(form))
    if is_ready and length(node.form) == length(form):
        return None
    if (parameters := law_parameters(node)) is None:
        return None
    law = as_law(node, parameters)
    return law and batch_of(
        law.family, broadcast([Input((), form), *law.inputs], "a mixture")[0][1:], form
    )


def mixture(selector: Node, *options: Node) -> Node:
    nodes = [*options, selector]
    vectors = [node for node in nodes if isinstance(node.form, VectorForm)]
    if all(law_parameters(node) is None for node in vectors):
        return Mixture.of(selector, *options)
    in_order, form = broadcast(nodes, "a mixture")
    *chosen, each = [
        _as_batch(node, form) or same for node, same in zip(nodes, in_order, strict=True)
    ]
    return Mixture.of(each, *chosen)
