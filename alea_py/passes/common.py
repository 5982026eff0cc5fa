"""The passes that come before any method's own."""

from alea_py.graph.model import Model
from alea_py.graph.scopes import Loop, with_unread_parts_dropped
from alea_py.passes.decimals import as_written
from alea_py.passes.loops import with_horizons
from alea_py.passes.observe import weighted


def for_any_method(model: Model) -> Model:
    if Loop in map(type, model.order):
        model = with_horizons(with_unread_parts_dropped(model))
    return as_written(weighted(model))
