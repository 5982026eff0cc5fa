"""A draw of any kind as a function of one uniform, which seeds it, so that it can be made again."""

import numpy as np

from alea_py.core.lanes import Lanes
from alea_py.graph.model import Model
from alea_py.graph.nodes import Input, Node, Op
from alea_py.runtime.plan import body_plan
from alea_py.values.columns import Argument, Column
from alea_py.values.operations import REPLAY


class Replay:
    """Its arguments are the uniform, and then the node's inputs."""

    def __init__(self, node: Node) -> None:
        inputs = [Input((), parent.form) for parent in node.inputs if parent.varies]
        rest = iter(inputs)
        drawn = node.with_inputs(
            [next(rest) if parent.varies else parent for parent in node.inputs]
        )
        self.body = Model([drawn], (), inputs)
        load = body_plan(self.body).load
        self.cost, self.python = load.cost, load.python

    def __call__(self, *arguments: Argument) -> Column:
        uniforms, *given = arguments
        keys = np.ascontiguousarray(uniforms, float).view(np.int64)
        lanes = Lanes(0, 0, len(keys), keys, np.zeros(len(keys), np.int64)).enter(0, 0)
        return body_plan(self.body).run(lanes, given)[0]


def replayed(node: Node) -> Op:
    """On a new input."""
    inputs = Input(()), *(parent for parent in node.inputs if parent.varies)
    return Op(inputs, REPLAY, node.form, Replay(node))
