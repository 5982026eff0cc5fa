"""The passes that come before any method's own."""

from alea_py.graph.model import Model
from alea_py.passes.decimals import as_written
from alea_py.passes.observe import weighted


def for_any_method(model: Model) -> Model:
    return as_written(weighted(model))
