"""The law of a discrete pair, as a table with a row and a column for each value."""

from collections.abc import Sequence
from html import escape
from numbers import Real
from typing import NamedTuple

import numpy as np

from alea_py.arrays import Floats
from alea_py.results.tables import as_simple_fractions, html_table, shorten, shown_value
from alea_py.values.columns import Value

MOST_SIDE = 13  # values, in a table that is shown as text


class TwoWay(NamedTuple):
    rows: list[Value]
    columns: list[Value]
    chances: Floats

    def html(self, names: Sequence[object], note: str) -> str:
        """With the law of each alone in the margins."""
        grid = np.column_stack([self.chances, self.chances.sum(1)])
        grid = np.vstack([grid, grid.sum(0)])
        texts = as_simple_fractions(grid.ravel()) if note == "exact" else None
        texts = texts or [f"{chance:.3g}" for chance in grid.ravel()]
        cells = np.reshape(texts, grid.shape).tolist()
        rows, columns = ([*map(shown_value, side), "all"] for side in (self.rows, self.columns))
        corner = " ╲ ".join(shorten(str(name), 24) for name in names)
        table = [[f"<b>{escape(text)}</b>" for text in (corner, *columns)]]
        table += [[f"<b>{escape(row)}</b>", *own] for row, own in zip(rows, cells, strict=True)]
        return html_table(table, note)


def _in_order(values: list[Value]) -> list[Value]:
    distinct = list(dict.fromkeys(values))
    return sorted(distinct) if all(isinstance(value, Real) for value in distinct) else distinct


def two_way_table(
    pairs: Sequence[Sequence[Value]], chances: Floats, others: Sequence[Sequence[Value]]
) -> TwoWay:
    """Each side also gets its `others`, which have no chance."""
    rows, columns = (_in_order([*(pair[i] for pair in pairs), *others[i]]) for i in (0, 1))
    row_of, column_of = ({value: i for i, value in enumerate(side)} for side in (rows, columns))
    grid = np.zeros((len(rows), len(columns)))
    for (x, y), chance in zip(pairs, chances, strict=True):
        grid[row_of[x], column_of[y]] = chance
    return TwoWay(rows, columns, grid)
