"""`correlate`: variables with given laws and rank correlations."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from alea_py.arrays import Floats
from alea_py.distributions.multivariate_normal import as_matrix, correlated_scores, covariance_root
from alea_py.errors import NotExactError, ParameterError, UsageError
from alea_py.graph import build
from alea_py.graph.copula import AtScore
from alea_py.graph.evidence import Operand
from alea_py.graph.forms import SCALAR, VectorForm
from alea_py.graph.labels import labels
from alea_py.graph.model import Model
from alea_py.graph.nodes import Op, fixed_law, is_op
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Law
from alea_py.laws.truncation import Truncation
from alea_py.laws.vector import Labels
from alea_py.passes.unroll import unrolled
from alea_py.values.columns import Value, check_numbers
from alea_py.values.operations import AT_SCORE, INDEX
from alea_py.variable.handle import Handle, labelled_variables, operand
from alea_py.variable.random_var import Variable, as_variable
from alea_py.variable.transforms import whole_law

_NAME = "correlate"


def _apart(parts: Sequence[object]) -> list[Variable]:
    """Each element of a batch becomes a draw of its own."""
    nodes, evidence = zip(*map(operand, parts), strict=True)
    if any(is_op(node, INDEX) for node in nodes) and not any(evidence):
        model = unrolled(Model(nodes))
        nodes = nodes if model.evidence else model.roots
    return list(map(as_variable, map(Operand, nodes, evidence)))


def _marginal(variable: Variable, name: object) -> Law:
    """Its law, with the values in order."""
    law = None if variable._evidence or variable._node.form != SCALAR else fixed_law(variable._node)
    law = law or whole_law(variable)
    with suppress(NotExactError, UsageError), np.errstate(all="ignore"):
        if isinstance(law, FiniteLaw):
            values, weights = law.distinct
            law = FiniteLaw(check_numbers(values, _NAME), weights)
        if law and not isinstance(law, Truncation):
            law.from_scores(np.zeros(1))
            return law
    raise UsageError(
        f"correlate: {name!r} needs a law of numbers with a known quantile function, and fixed "
        f"parameters; got {variable!r:.80}. Let draws stand for it: Choice(take(rng, X, 10**6))"
    )


def _matrix(given: Value, names: Labels, size: int) -> Floats:
    if isinstance(given, Handle):
        raise UsageError("correlate: the rank correlation must be plain numbers, not a variable")
    matrix = as_matrix(given, names, _NAME, "the rank correlation, unless it is one number,")
    if not matrix.ndim:
        matrix = np.where(np.eye(size, dtype=bool), 1.0, matrix)
    if matrix.shape != (size, size):
        raise ParameterError(
            f"correlate: the matrix must be {size} by {size}, got shape {matrix.shape}"
        )
    faults = {
        "from -1 to 1": ~(np.abs(matrix) <= 1 + 1e-12),
        "1 on the diagonal": np.diag(np.abs(matrix.diagonal() - 1) > 1e-7),
        "the same both ways": np.abs(matrix - matrix.T) > 1e-7,
    }
    for rule, is_bad in faults.items():
        for row, column in np.argwhere(is_bad)[:1].tolist():
            pair = " and ".join(repr(names[own] if names else own) for own in (row, column))
            raise ParameterError(
                f"correlate: a correlation must be {rule}, got {matrix[row, column]} for {pair}"
            )
    return matrix


def _root_for_scores(ranks: Floats) -> Floats:
    """Of the correlation of the normal scores that gives these rank correlations."""
    of_scores = 2 * np.sin(np.pi / 6 * ranks)
    for matrix, fault in (
        (ranks, "no variables can have these correlations together"),
        (of_scores, "no Gaussian copula has these rank correlations"),
    ):
        if (least := np.linalg.eigvalsh(matrix)[0]) < -1e-9:
            raise ParameterError(
                f"correlate: {fault}, as the matrix is not positive semi-definite (an eigenvalue "
                f"is {least:.3g}). Weaken the strongest, or those whose signs conflict"
            )
    return covariance_root(of_scores, len(ranks))


def correlate(
    variables: Mapping[str, object] | Sequence[object] | Variable,
    rank_correlation: float | ArrayLike,
) -> Variable:
    """New variables with these laws under a Gaussian copula: a joint, or for a vector a vector.

    The correlation is Spearman's: one number for all pairs, or a matrix.

    >>> from alea_py import Poisson, Uniform, correlation
    >>> x, y = correlate([Uniform(0, 1), Uniform(0, 1)], 0.5)
    >>> round(correlation(x, y), 9)
    0.5
    """
    names, parts = labelled_variables(variables, _NAME)
    laws = [
        _marginal(part, names[place] if names else place)
        for place, part in enumerate(_apart(parts))
    ]
    names = names or labels(rank_correlation)
    root = _root_for_scores(_matrix(rank_correlation, names, len(laws)))
    scores = build.parts(correlated_scores(root))
    nodes = [
        Op((score,), AT_SCORE, detail=AtScore(law)) for score, law in zip(scores, laws, strict=True)
    ]
    is_vector = isinstance(variables, Handle) and isinstance(variables._node.form, VectorForm)
    if is_vector or (names and not all(isinstance(name, str) for name in names)):
        return as_variable(Operand(build.stack(nodes, names)))
    return as_variable(Operand(build.joint(nodes, tuple(map(str, names)) if names else None)))
