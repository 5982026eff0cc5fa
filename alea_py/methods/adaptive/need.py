"""Whether evidence is too sharp or too rare for plain draws, as a few of them show."""

from collections.abc import Sequence

import numpy as np

from alea_py.backends.settings import can_weigh
from alea_py.core.lanes import Lanes
from alea_py.errors import DivisionError, ParameterError, UndefinedError
from alea_py.graph.model import Model
from alea_py.graph.nodes import Const, Node
from alea_py.graph.walks import components
from alea_py.methods.growth import DEFAULT_SAMPLES
from alea_py.methods.rare import in_weights, with_rare_values_boosted
from alea_py.passes.common import for_any_method
from alea_py.runtime.conditions import with_rejection, with_tables
from alea_py.runtime.program import Program
from alea_py.runtime.weights import Weights, effective_count

_PILOTS = (256, 2048)
_PILOT_WORK = 2**19
_LEAST_EFFICIENCY = 0.04  # of weighted draws: then the default number are worth 4,000
_PLAINLY_EFFICIENT = 0.25  # which needs no second look
_LEAST_HITS = 3


def is_rare(events: Sequence[Node]) -> bool:
    """Of conditions that are tied together."""
    program = Program(Model([], events))
    return all(len(program.columns(Lanes(0, 0, size))[0]) < _LEAST_HITS for size in _PILOTS)


def _is_sharp(model: Model) -> bool:
    program = Program(with_rejection(model))

    def efficiency(size: int) -> float:
        logs = np.asarray(program.columns(Lanes(0, 0, size))[-1], float)
        return effective_count(Weights.from_logs(size, logs).shares) / size

    share = efficiency(_PILOTS[0])
    longer = int(np.clip(_PILOT_WORK // program.load.cost, *_PILOTS))
    if share <= _PLAINLY_EFFICIENT and longer > _PILOTS[0]:
        share = efficiency(longer)
    return share < _LEAST_EFFICIENCY


def _needs_a_search(model: Model) -> bool:
    model = model.prepared(for_any_method)
    left = with_tables(Model([Const(0)], model.evidence))
    if left.events and any(map(is_rare, components(left.events))):
        return True
    if not left.log_weights:
        return False
    return _is_sharp(with_rare_values_boosted(left, DEFAULT_SAMPLES)) or bool(
        in_weights(left, DEFAULT_SAMPLES)
    )


def needs_a_search(model: Model) -> bool:
    try:
        return bool(model.evidence) and can_weigh() and model.prepared(_needs_a_search)
    except (UndefinedError, DivisionError, ParameterError):
        return True  # a vague prior may overflow where a search need not go
