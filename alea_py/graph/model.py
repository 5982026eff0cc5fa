"""`Model`: what a question is asked of, and what every pass takes and gives."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, cast

from alea_py.graph.nodes import Node, Observation, is_op
from alea_py.graph.walks import fresh_copy, oldest_first, substitute, walk
from alea_py.values.operations import LIKELIHOOD

K = TypeVar("K")
T = TypeVar("T")


def is_log_weight(item: Node) -> bool:
    return is_op(item, LIKELIHOOD)


class Model:
    """The joint law of `roots` given `evidence`, for each value of the `inputs`.

    An item of evidence is an event, an observation, or the log weight that a pass has made of one.
    Items stay in the order in which they were given, as an earlier one may guard a later.
    """

    __slots__ = ("_order", "_prepared", "evidence", "inputs", "roots")

    def __init__(
        self, roots: Sequence[Node], evidence: Sequence[Node] = (), inputs: Sequence[Node] = ()
    ) -> None:
        self.roots = tuple(roots)
        self.evidence = tuple(evidence)
        self.inputs = tuple(inputs)
        self._order: list[Node] | None = None
        self._prepared: dict[object, object] = {}

    @property
    def root(self) -> Node:
        """The only root, as of the body of a scope."""
        (root,) = self.roots
        return root

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.roots + self.evidence

    @property
    def order(self) -> list[Node]:
        """Each node once, after its inputs."""
        if self._order is None:
            self._order = walk(self.nodes)
        return self._order

    @property
    def observations(self) -> list[Observation]:
        return [item for item in self.evidence if type(item) is Observation]

    @property
    def log_weights(self) -> list[Node]:
        return [item for item in self.evidence if is_log_weight(item)]

    @property
    def events(self) -> list[Node]:
        return [e for e in self.evidence if type(e) is not Observation and not is_log_weight(e)]

    def with_nodes(self, nodes: Sequence[Node]) -> "Model":
        """The model with these in place of `nodes`."""
        count, is_same = len(self.roots), tuple(nodes) == self.nodes
        return self if is_same else Model(nodes[:count], nodes[count:], self.inputs)

    def read_counts(self) -> Counter[Node]:
        """How often each node is an input, a root or an item of evidence."""
        return Counter([*self.nodes, *(parent for node in self.order for parent in node.inputs)])

    def with_evidence(self, evidence: Sequence[Node]) -> "Model":
        return self.with_nodes([*self.roots, *evidence])

    def swapped(self, swaps: Mapping[Node, Node]) -> "Model":
        return self.with_nodes(substitute(self.nodes, swaps)) if swaps else self

    def drawn_with(self, inputs: Sequence[Node]) -> list[Node]:
        """A fresh copy of `nodes`, with these in place of the model's inputs."""
        return fresh_copy(self.nodes, dict(zip(self.inputs, inputs, strict=True)))

    def prepared(self, prepare: Callable[["Model"], T]) -> T:
        """`prepare(self)`, worked out once."""
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self)
        return cast(T, self._prepared[prepare])

    def kept(self, purpose: str) -> dict[K, T]:
        """A dictionary that lives as long as the model."""
        return cast(dict[K, T], self._prepared.setdefault(purpose, {}))

    def __getstate__(self) -> tuple[Sequence[Node], ...]:
        return oldest_first(self.nodes), self.roots, self.evidence, self.inputs

    def __setstate__(self, state: tuple[Sequence[Node], ...]) -> None:
        Model.__init__(self, *state[1:])
