"""A method's results, as the numbers, arrays and tables that users get."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from alea_py.arrays import Array
from alea_py.graph.forms import Atom, Form, RecordForm, VectorForm, labels_of
from alea_py.laws.numbers import Number
from alea_py.methods.method import Answer
from alea_py.questions.question import Result
from alea_py.results.estimate import Estimate, Estimates, Quality
from alea_py.results.tables import Table

_MOST_COLUMNS = 8
Shape: TypeAlias = tuple[int, ...]
Shaped: TypeAlias = "Estimate | Estimates | tuple[Shaped, ...] | dict[str, Shaped]"


def _float(value: Number) -> float:
    try:
        return float(value)
    except OverflowError:
        return -math.inf if isinstance(value, int | Fraction) and value < 0 else math.inf


def _fraction(value: object, quality: Quality) -> Fraction | None:
    if quality.method == "rational" and isinstance(value, int | Fraction):
        return Fraction(value)
    return None


def _quality(results: Sequence[Result], quality: Quality) -> Quality:
    if not quality.samples:
        return quality
    caveat = next((result.caveat for result in results if result.caveat), "")
    return quality._replace(probability=results[0].probability, caveat=caveat)


def as_estimate(result: Result, quality: Quality) -> Estimate:
    value = result.value.item() if isinstance(result.value, np.ndarray) else result.value
    stderr = result.stderr.item() if isinstance(result.stderr, np.ndarray) else result.stderr
    return Estimate(_float(value), stderr, _quality([result], quality), _fraction(value, quality))


def _joined(parts: Sequence[object]) -> Array:
    return np.concatenate([np.asarray(part) for part in parts], axis=None)


def as_estimates(results: Sequence[Result], quality: Quality, shape: Shape) -> Estimates:
    values = _joined([result.value for result in results]).reshape(shape)
    is_exact = quality.method in ("exact", "rational")
    stderr = 0.0 if is_exact else _joined([r.stderr for r in results]).reshape(shape)
    fractions = None
    if quality.method == "rational":
        flat = values.ravel().tolist()
        fractions = np.array([_fraction(value, quality) for value in flat], object).reshape(shape)
        values = np.reshape(list(map(_float, flat)), shape)
    return Estimates(values, stderr, _quality(results, quality), fractions)


def as_numbers(results: Sequence[Result], quality: Quality, shape: Shape) -> Estimate | Estimates:
    return as_estimates(results, quality, shape) if shape else as_estimate(results[0], quality)


def as_table(answer: Answer, form: Form) -> Table:
    (result,) = answer.results
    assert result.keys is not None
    names = labels_of(form) or ()
    chances = as_estimates([result], answer.quality, result.keys.shape)
    return Table(result.keys, chances, names if len(names) <= _MOST_COLUMNS else ())


def in_form(
    form: Form, results: Iterator[tuple[Result, int]], quality: Quality, shape: Shape
) -> Shaped:
    """Use up results, to make a tuple or dict for a joint and an array for a vector.

    Each result comes with the number of components that it is about.
    """
    if isinstance(form, RecordForm):
        fields = tuple(in_form(field, results, quality, shape) for field in form.fields)
        return fields if form.names is None else dict(zip(form.names, fields, strict=True))
    sizes = []
    while not isinstance(form, Atom):
        if isinstance(form, VectorForm):
            sizes.append(form.length or 0)
            form = form.element
        else:
            sizes.append(len(form.fields))
            form = form.fields[0]
    own, missing = [], math.prod(sizes)
    while missing > 0:
        result, count = next(results)
        own.append(result)
        missing -= count
    return as_numbers(own, quality, (*sizes, *shape))
