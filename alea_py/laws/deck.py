"""The law of items dealt without replacement."""

import numpy as np
from numpy import int64, uint64

from alea_py.arrays import Array, Ints
from alea_py.core.jit import kernel
from alea_py.core.lanes import Recipe
from alea_py.core.uniform import LARGE_INTEGER
from alea_py.laws.finite import FiniteLaw
from alea_py.laws.law import Draws, Law
from alea_py.values.columns import Vector


@kernel
def _shuffle(choices: Ints) -> None:
    """Turn each column's Fisher-Yates choices into the positions that they deal.

    Only displaced positions are stored, in a hash table, so the size of the deck costs nothing.
    """
    k, rows = choices.shape
    bits = 3
    while 1 << bits < 8 * k:
        bits += 1
    owner = np.full(1 << bits, -1)  # the row that wrote a cell, so that none needs clearing
    place = np.empty(1 << bits, int64)
    card = np.empty(1 << bits, int64)
    top = np.empty(k, int64)
    for row in range(rows):
        for j in range(k):
            top[j] = j
        for j in range(k):
            chosen = choices[j, row]
            if chosen < k:
                choices[j, row], top[chosen] = top[chosen], top[j]
                continue
            cell = (uint64(chosen) * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - bits)
            while owner[cell] == row and place[cell] != chosen:
                cell = (cell + uint64(1)) & uint64((1 << bits) - 1)
            choices[j, row] = card[cell] if owner[cell] == row else chosen
            owner[cell], place[cell], card[cell] = row, chosen, top[j]


class DeckLaw(Law):
    """`k` cards from a deck with counts[i] of items[i], or one of each if `counts` is None."""

    def __init__(self, items: Array | range, counts: Ints | None, k: int) -> None:
        self.items, self.counts, self.k = items, counts, k
        self.size = len(items) if counts is None else int(counts.sum())
        self._ends = None if counts is None else counts.cumsum()

    def __repr__(self) -> str:
        shown = self.items if isinstance(self.items, range) else f"[{self.items[0]!r:.30}, …]"
        return f"deal({shown}, {self.k})"

    def denominator(self) -> int | None:
        return 1 if isinstance(self.items, range) else FiniteLaw(self.items).denominator()

    def draw(self, draws: Draws) -> Vector:
        k, rows = self.k, draws.lanes.size
        draws.lanes.check_room(k * rows)
        choices = np.empty((k, rows), np.int64)
        if k <= rows:
            for j in range(k):
                recipe = Recipe(LARGE_INTEGER, (j, self.size - j))
                draws.lanes.enter(draws.slot, j).draw(recipe, 0, choices[j])
        else:
            first = np.arange(k).repeat(rows)
            recipe = Recipe(LARGE_INTEGER, (first, self.size - first))
            draws.lanes.enter_range(draws.slot, 0, k).draw(recipe, 0, choices.ravel())
        _shuffle(choices)
        cards = choices.ravel()
        if isinstance(self.items, range):
            return Vector(self.items.start + self.items.step * cards, k, rows)
        if self.counts is not None and self.size <= len(cards):
            cards = np.arange(len(self.counts)).repeat(self.counts).take(cards)
        elif self._ends is not None:
            cards = np.searchsorted(self._ends, cards, side="right")
        return Vector(self.items.take(cards), k, rows)
