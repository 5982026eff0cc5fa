"""Results with many rows, and how they print in a terminal and in a notebook."""

import math
from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from fractions import Fraction
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from alea_py.arrays import Array, Floats
from alea_py.errors import MissingExtraError
from alea_py.results.estimate import Estimate, Estimates
from alea_py.results.text import printable

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ROWS = 30
_MOST_SHOWN = 8  # components of a summary
# Blue at this strength, and text in the page's own colour, read on light and dark pages alike.
BAR_COLOUR = "#4c8fd6"
_CELL = "padding:1px 8px;text-align:right;border:none;background:none"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def shown_value(value: object) -> str:
    if type(value) is int and value.bit_length() > 120:
        return f"about 2**{value.bit_length() - 1}"
    return shorten(repr(float(f"{value:.12g}") if type(value) is float else value), 40)


@np.errstate(under="ignore")
def as_simple_fractions(chances: Floats) -> list[str] | None:
    fractions = [Fraction(p).limit_denominator(10_000) for p in chances.tolist()]
    is_simple = np.allclose(np.array(fractions, float), chances, 1e-14, 0)
    return list(map(str, fractions)) if is_simple else None


def provenance(answer: Estimate | Estimates) -> str:
    if answer.samples:
        return f"sampled, {answer.samples:,} draws"
    return "exact" if answer.exact else "integrated"


def _data_frame(columns: Mapping[str, Array], *levels: Sequence[object] | Array) -> "DataFrame":
    try:
        import pandas as pd
    except ImportError as error:
        raise MissingExtraError.of(".to_frame()", "pandas", "pandas") from error
    indexes = []
    for labels in levels:
        # Left to choose a type, pandas would make 1.0 and NaN of 1 and None.
        is_mixed = not isinstance(labels, np.ndarray) and len(set(map(type, labels))) > 1
        indexes.append(pd.Index(labels, object if is_mixed else None, tupleize_cols=False))
    index = pd.MultiIndex.from_arrays(indexes) if len(indexes) > 1 else indexes[0]
    return pd.DataFrame(columns, index)


def frame(columns: Mapping[str, Sequence[Estimate]], labels: Sequence[object]) -> "DataFrame":
    plain = {}
    for name, estimates in columns.items():
        plain[name] = np.fromiter(estimates, float)
        plain[f"{name} stderr"] = np.array([estimate.stderr for estimate in estimates])
    return _data_frame(plain, labels)


def _widths(cells: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(len, column)) for column in zip(*cells, strict=True)]


def as_text_table(cells: Sequence[Sequence[str]], note: str) -> str:
    widths = _widths(cells)
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return printable("\n".join([*lines, f"({note})"]))


def as_html_table(cells: Sequence[Sequence[str]], note: str) -> str:
    return html_table([[escape(cell) for cell in row] for row in cells], note)


def html_table(rows: list[list[str]], note: str) -> str:
    """Cells are HTML already."""
    cells = ("".join(f'<td style="{_CELL}">{cell}</td>' for cell in row) for row in rows)
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in cells)
    table = f'<table style="border-collapse:collapse;margin:4px 0;width:auto">{body}</table>'
    return f'{table}<div style="opacity:0.7">{note}</div>'


class Table(Mapping[Any, Estimate]):
    """A discrete law, as a mapping from value to probability, in order if the values have one."""

    def __init__(
        self, values: Array, probabilities: Estimates, names: Sequence[object] = ()
    ) -> None:
        self._names = names  # of the parts of each value
        self._column = values
        self.probabilities = probabilities
        self.exact = probabilities.exact
        self.method = probabilities.method
        self.samples = probabilities.samples

    @cached_property
    def _values(self) -> list[Any]:
        return list(self._column.tolist())

    @cached_property
    def _rows(self) -> dict[object, int]:
        return {value: row for row, value in enumerate(self._values)}

    def __getitem__(self, value: object) -> Estimate:
        chance: Estimate = self.probabilities[self._rows[value]]
        return chance

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._column)

    def items(self) -> ItemsView[Any, Estimate]:
        return dict(zip(self._values, self.probabilities, strict=True)).items()

    def values(self) -> ValuesView[Estimate]:
        return dict(enumerate(self.probabilities)).values()

    def to_frame(self) -> "DataFrame":
        """A row for each value, with its probability and the standard error of that."""
        chances = self.probabilities
        columns = {"probability": np.array(chances), "probability stderr": np.array(chances.stderr)}
        if not self._names:
            labels = self._values if self._column.dtype == object else self._column.copy()
            return _data_frame(columns, labels).rename_axis("value")
        parts = map(list, zip(*self._values, strict=True))
        return _data_frame(columns, *parts).rename_axis(list(self._names))

    @np.errstate(under="ignore")
    def _lines(self) -> tuple[list[tuple[list[str], str, float]], str]:
        """(cells, probability, bar length) for the likeliest rows, and a note on the rest."""
        chances = np.asarray(self.probabilities)
        rows = np.sort(np.argsort(-chances, kind="stable")[:MAX_ROWS])
        if len(rows) < len(self):
            rows = rows[chances[rows] >= 1e-5 * chances.max()]
        fractions = as_simple_fractions(chances[rows]) if self.exact else None
        lines = []
        for place, row in enumerate(rows.tolist()):
            p = self.probabilities[row]
            text = repr(p) if self.samples else f"{p:.4g}"
            text = f"{fractions[place]} = {text}" if fractions and fractions[place] != "1" else text
            parts: Any = self._values[row] if self._names else [self._values[row]]
            lines.append((list(map(shown_value, parts)), text, float(p) / chances.max()))
        if self._names:
            lines.insert(0, ([shorten(str(name), 24) for name in self._names], "", 0.0))
        note, hidden = provenance(self.probabilities), len(self) - len(rows)
        rest = np.delete(chances, rows).sum()
        return lines, f"{note}; {hidden:,} more values hold {rest:.3g}" if hidden else note

    def __repr__(self) -> str:
        lines, note = self._lines()
        values, chances, _ = zip(*lines, strict=True)
        widths, middle = _widths(values), max(map(len, chances))
        rows = []
        for cells, p, bar in lines:
            row = [*map(str.rjust, cells, widths), p.ljust(middle), "█" * round(24 * bar)]
            rows.append("  ".join(row).rstrip())
        return printable("\n".join([*rows, f"({note})"]))

    def _repr_html_(self) -> str:
        lines, note = self._lines()
        bar = '<div style="width:{:.0f}px;height:0.9em;background:' + BAR_COLOUR + '"></div>'
        rows = [
            [*map(escape, cells), escape(p), bar.format(200 * size)] for cells, p, size in lines
        ]
        return html_table(rows, note)


class Summary(dict[str, list[Estimate]]):
    """The mean, deviation and quantiles, as a list for each heading with one entry a component."""

    def __init__(self, columns: dict[str, list[Estimate]], labels: list[object]) -> None:
        super().__init__(columns)
        self.labels = labels

    def to_frame(self) -> "DataFrame":
        """A row for each component. Each column of values has one of standard errors beside it."""
        return frame(self, self.labels)

    def _cells(self) -> list[list[str]]:
        # Enough digits to tell the quantiles apart.
        ratios = [
            abs(float(m)) / float(s)
            for m, s in zip(self["mean"], self["stddev"], strict=True)
            if 0 < s < math.inf
        ]
        digits = int(np.clip(4 + np.log10(max([1, *ratios])), 6, 15))

        def cell(x: Estimate) -> str:
            return repr(x) if x.samples else f"{float(repr(x)):.{digits}g}"

        rows = [[name, *map(cell, column[:_MOST_SHOWN])] for name, column in self.items()]
        header = ["", *(shorten(str(label), 24) for label in self.labels[:_MOST_SHOWN])]
        return rows if self.labels == [""] else [header, *rows]

    def _note(self) -> str:
        hidden = len(self.labels) - _MOST_SHOWN
        more = f"; {hidden} more components" if hidden > 0 else ""
        found = [provenance(column[0]) for column in self.values()]
        mean, stddev, quantiles = found[0], found[1], found[-1]
        if mean == stddev == quantiles:
            return mean + more
        return f"mean {mean}; stddev {stddev}; quantiles {quantiles}{more}"

    def __repr__(self) -> str:
        return as_text_table(self._cells(), self._note())

    def _repr_html_(self) -> str:
        return as_html_table(self._cells(), self._note())
