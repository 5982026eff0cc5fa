"""The law of an expression given what it shares, with its own discrete choices summed out."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence

from alea_py.graph.batches import batch_of, is_batch, is_elementwise_law, unbatched
from alea_py.graph.forms import SCALAR, UNKNOWN, VectorForm
from alea_py.graph.inversion import is_invertible
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node, Source, constant_of, is_op
from alea_py.graph.scopes import Mixture, is_choice
from alea_py.graph.sources import few_values_of, own_draws
from alea_py.graph.walks import rewrite, substitute, walk
from alea_py.laws.mixture import MixtureFamily, PointFamily
from alea_py.values.columns import Value
from alea_py.values.operations import MULTIPLY, WHERE

_MOST_CASES = 256  # of the values of its own sources, taken together
_MOST_PARTS = 5000
_MOST_DEPTH = 32


class _NoLawError(Exception):
    pass


def _mixed(selector: Source, components: Mapping[Value, Source]) -> Source:
    parts = [selector, *components.values()]
    family = MixtureFamily(list(components), [(part.family, len(part.inputs)) for part in parts])
    # A value that is an atom in some draws only could not be told from one of the density.
    moving = [law for law in components.values() if law.family.moving_atoms]
    if family.has_density and any(parameter.varies for law in moving for parameter in law.inputs):
        raise _NoLawError
    return Source(tuple(parameter for part in parts for parameter in part.inputs), family)


def _options(node: Node) -> dict[Value, Node]:
    """Those between which the first input chooses."""
    if isinstance(node, Mixture):
        return dict(enumerate(node.options))
    return {True: node.inputs[1], False: node.inputs[2]} if is_op(node, WHERE) else {}


def _without_plain_factors(node: Node, inputs: list[Node]) -> Node | None:
    """So that Bernoulli(p) * Poisson(rate) is in each case a law or a constant."""
    for factor, other in (inputs, inputs[::-1]) if is_op(node, MULTIPLY) else ():
        if type(other) is Source and other.form == SCALAR and constant_of(factor, int) in (0, 1):
            return other if constant_of(factor, int) else Const(0)
    return None


class _Search:
    def __init__(self, shared: Container[Node]) -> None:
        self.shared = shared
        self.parts = 0

    def own(self, *nodes: Node) -> list[Node]:
        return own_draws(nodes, self.shared)

    def law(self, node: Node, cases: int, depth: int) -> Source:
        self.parts += 1
        if self.parts > _MOST_PARTS or depth > _MOST_DEPTH:
            raise _NoLawError
        if not (own := self.own(node)):
            return Source((node,), PointFamily())
        if own == [node] and is_elementwise_law(node):
            return unbatched(node)
        options = _options(node)
        if options and set(self.own(node.inputs[0])).isdisjoint(self.own(*options.values())):
            laws = {key: self.law(option, cases, depth + 1) for key, option in options.items()}
            return _mixed(self.law(node.inputs[0], cases, depth + 1), laws)
        for source in own:
            if isinstance(source, Source) and self.own(source) == [source]:
                each = unbatched(source)
                values = few_values_of(each.family, each.inputs)
                if values and len(values) * cases <= _MOST_CASES:
                    return self._by_cases(node, source, values, cases * len(values), depth + 1)
        raise _NoLawError

    def _by_cases(
        self, node: Node, source: Source, values: Sequence[Value], cases: int, depth: int
    ) -> Source:
        laws = {}
        for value in values:
            (case,) = substitute([node], {source: Const(value)})
            laws[value] = self.law(rewrite([case], _without_plain_factors)[0], cases, depth)
        return _mixed(unbatched(source), laws)


def as_law(node: Node, shared: Container[Node]) -> Source | None:
    """One source with the node's law, whose parameters draw nothing but what is shared.

    For a vector it is the law of each element, and its parameters may be vectors.
    """
    if node.form not in (SCALAR, UNKNOWN) and not all(map(is_batch, own_draws([node], shared))):
        return None
    try:
        return _Search(shared).law(node, 1, 0)
    except _NoLawError:
        return None


def read_by_others(node: Node, reads: Counter[Node]) -> set[Node]:
    """The nearest nodes under this one that the rest of the model reads too."""
    own_reads: Counter[Node] = Counter()
    private = [node]
    for user in private:
        for parent in user.inputs:
            own_reads[parent] += 1
            if own_reads[parent] == reads[parent]:
                private.append(parent)
    return set(own_reads).difference(private)


def _common_to_members(vector: Node) -> set[Node]:
    """The scalars under a vector, and the parameters of its batches."""
    order = walk([vector], lambda node: is_batch(node) or node.form == SCALAR)
    parameters = [parent for node in order if is_batch(node) for parent in node.inputs]
    return {*parameters, *(node for node in order if node.form == SCALAR)}


def with_mixture_laws(model: Model) -> Model:
    """Each observed choice between laws with a density, or between batches, becomes one source."""
    observed = [item.inputs[0] for item in model.observations if item.data is None]
    choices = list(filter(is_choice, walk(observed, lambda node: not is_invertible(node))))
    if not choices:
        return model
    reads = model.read_counts()
    swaps = {}
    for node in choices:
        shared = read_by_others(node, reads)
        if isinstance(node.form, VectorForm):
            if law := as_law(node, shared | _common_to_members(node)):
                swaps[node] = batch_of(law.family, law.inputs, node.form)
        elif (law := as_law(node, shared)) and law.family.has_density:
            swaps[node] = law
    return model.swapped(swaps)
