"""`sensitivity`: which inputs drive a result."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from attrs import frozen

from alea_py.callbacks.function import OneQuery
from alea_py.core.random import Seed
from alea_py.display import panels
from alea_py.display.axes import current_axes
from alea_py.errors import ParameterError, UsageError
from alea_py.graph.evidence import items
from alea_py.graph.forms import Atom
from alea_py.graph.model import Model
from alea_py.methods.choice import Keywords, checked_options
from alea_py.methods.sensitivity import sobol_indices
from alea_py.results.estimate import Estimate, Quality
from alea_py.results.tables import as_html_table, as_text_table, frame, shorten
from alea_py.variable.answers import as_estimates
from alea_py.variable.handle import Handle, joined, labelled_variables
from alea_py.variable.random_var import Variable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_NOISE = "(noise)"


@frozen(eq=False, repr=False)
class Sensitivity:
    """Shares of the variance by label: `first` for an input alone, `total` with its interactions.

    `noise` is the share that is left when all the inputs are known.
    """

    first: dict[Hashable, Estimate]
    total: dict[Hashable, Estimate]
    noise: Estimate
    _noise_alone: Estimate | None

    def _rows(self) -> tuple[list[Hashable], dict[str, list[Estimate]]]:
        """The greatest total first, and any noise last."""
        names = sorted(self.total, key=lambda name: -float(self.total[name]))
        columns = {"first": [self.first[n] for n in names], "total": [self.total[n] for n in names]}
        if self._noise_alone is not None:
            names.append(_NOISE)
            columns["first"].append(self._noise_alone)
            columns["total"].append(self.noise)
        return names, columns

    def to_frame(self) -> "DataFrame":
        names, columns = self._rows()
        return frame(columns, names)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """A tornado, with 95% intervals."""
        names, columns = self._rows()
        ax = ax or current_axes()
        panels.tornado(ax, names, {"total": columns["total"], "first order": columns["first"]})
        return ax

    def _cells(self) -> tuple[list[list[str]], str]:
        names, columns = self._rows()
        rows = zip(names, *columns.values(), strict=True)
        cells = [[shorten(str(name), 40), *map(repr, own)] for name, *own in rows]
        note = f"shares of the variance, from {columns['first'][0].samples:,} runs"
        return [["", *columns], *cells], note

    def __repr__(self) -> str:
        return as_text_table(*self._cells())

    def _repr_html_(self) -> str:
        return as_html_table(*self._cells())


def sensitivity(
    result: Variable,
    inputs: Mapping[Any, object] | Sequence[object] | Variable,
    rng: Seed = None,
    **options: Unpack[Keywords],
) -> Sensitivity:
    """Sobol indices of a result, for independent inputs. An input may be derived, or a joint.

    `samples` caps the runs of the model.

    >>> from alea_py import Normal
    >>> x, y = Normal(0, 1), Normal(0, 3)
    >>> round(sensitivity(x + y, {"x": x, "y": y}, 1).total["y"], 2)
    0.9
    """
    method, checked = checked_options(rng, **options)
    if method not in ("auto", "qmc"):
        raise UsageError(f'sensitivity always uses scrambled Sobol points, got method="{method}"')
    if not isinstance(result, Handle) or not isinstance(result._node.form, Atom):
        raise UsageError("write sensitivity(Y, inputs), where Y is a variable with one value")
    given, parts = labelled_variables(inputs, "sensitivity")
    names = given or tuple(range(len(parts)))
    if len(set(names)) < len(names):
        raise ParameterError(f"sensitivity: each label must stand once, got {names!r:.200}")
    whole, evidence = joined([result, *parts])
    nodes = whole.inputs
    if fixed := [name for name, node in zip(names, nodes[1:], strict=True) if not node.varies]:
        raise UsageError(f"sensitivity: the input {fixed[0]!r} is a constant, not a variable")
    with OneQuery():
        answer = sobol_indices(Model(nodes, items(evidence)), names, checked)
    first, total = as_estimates(*answer, (2, -1))
    has_noise = len(first) > len(names)
    return Sensitivity(
        dict(zip(names, first, strict=False)),
        dict(zip(names, total, strict=False)),
        total[-1] if has_noise else Estimate(0.0, 0.0, Quality()),
        first[-1] if has_noise else None,
    )
