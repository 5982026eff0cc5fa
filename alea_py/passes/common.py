"""The passes that come before any method's own."""

from alea_py.graph.closed import is_plainly_discrete
from alea_py.graph.enclosing import with_unread_parts_dropped
from alea_py.graph.model import Model
from alea_py.graph.scopes import Loop
from alea_py.passes.components import with_components_merged
from alea_py.passes.conjugate import with_conjugates_updated
from alea_py.passes.decimals import as_written
from alea_py.passes.gaussian import gaussian_update
from alea_py.passes.hierarchy import with_effects_integrated
from alea_py.passes.loops import with_horizons
from alea_py.passes.observe import weighted


def with_plain_loops(model: Model) -> Model:
    has_loop = Loop in map(type, model.order)
    return with_horizons(with_unread_parts_dropped(model)) if has_loop else model


def for_any_method(model: Model) -> Model:
    may_have_updates = model.evidence and not all(map(is_plainly_discrete, model.order))
    model = weighted(with_plain_loops(model))
    if may_have_updates:
        model = with_effects_integrated(gaussian_update(with_conjugates_updated(model)).model)
    return as_written(model)


def for_formulas(model: Model) -> Model:
    """For the methods whose answers do not rest on the model's own draws."""
    return with_components_merged(model.prepared(for_any_method))
