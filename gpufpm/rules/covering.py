"""A greedy cover of baskets by rules.

Rules with different consequents do not affect each other, so each consequent takes its best rule
in every round, and the choices are merged at the end. What a rule would add can only fall, so its
last value is a bound, and it is counted again only when that bound could win.
"""

from __future__ import annotations

import numpy as np

from gpufpm.errors import warn
from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.labels import Labels
from gpufpm.model.shared_sets import SharedSets, item_total
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import Weighted, layers, weighted
from gpufpm.rules.bitmaps import ItemBitmaps

_TILE_WORDS = 1 << 15
_COVERED_WORDS = 1 << 22


def greedy_cover(
    antecedents: SharedSets, consequents: SharedSets, labels: Labels, data: Transactions
) -> tuple[Array, Array]:
    """The rows of the chosen rules in turn, and what each added. Ties go to the earlier row."""
    needed = 16 * (item_total(antecedents) + item_total(consequents)) + 96 * len(antecedents)
    require_memory(needed, "the cover", "keep fewer rules first, with `filter`")
    wholes = antecedents.expanded().beside(consequents.expanded())
    bitmaps, worths = _bitmaps(wholes, labels, data)
    _, groups = np.unique(consequents.shortlex_ranks(), return_inverse=True)
    by_group, firsts = np.argsort(groups, kind="stable"), offsets_of(np.bincount(groups))
    found = [np.empty((2, 0), np.int64)]
    at_once = max(_COVERED_WORDS // max(bitmaps.words, 1), 1)
    if bitmaps.words:
        for first, stop in spans(np.arange(len(firsts)), at_once):
            rows = by_group[firsts[first] : firsts[stop]]
            cover = _Cover(bitmaps, worths, wholes, stop - first)
            found += cover.choices(rows, groups[rows] - first)
    rows, gains = np.hstack(found)
    order = np.lexsort((rows, -gains))
    return rows[order], gains[order]


def _bitmaps(
    wholes: Jagged, labels: Labels, given: Transactions
) -> tuple[ItemBitmaps, Array | None]:
    """Of the items of the rules, over the baskets; with weights, also each word's worth a bit."""
    used = np.bincount(wholes.values, minlength=len(labels) + 1) > 0
    baskets = weighted(given.baskets, given.weights).map(labels.find(given.labels))
    baskets = baskets.keep(used[baskets.values])
    baskets, worths = _in_words(baskets) if isinstance(baskets, Weighted) else (baskets, None)
    needed = int(used.sum()) * len(baskets) // 8 + 40 * baskets.values.size
    require_memory(needed, "the cover", "keep fewer rules first, or give fewer baskets")
    bitmaps = ItemBitmaps(baskets, len(labels))
    if len(absent := np.flatnonzero(used[:-1] & ~bitmaps.occurs)):
        others = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
        warn(f"the data lacks the item {labels[absent[0]]!r}{others}, so some rules cover nothing")
    return bitmaps, worths


def _in_words(baskets: Weighted) -> tuple[Jagged, Array]:
    """Their layers, each filled up to whole words with empty rows, and the worth in each word."""
    parts: list[Jagged] = []
    worths = []
    for layer, worth in layers(baskets):
        parts += layer, Jagged.from_lists([()] * (-len(layer) % 64))
        worths += [worth] * -(-len(layer) // 64)
    return Jagged.concatenate(parts), np.array(worths, np.int64)


class _Cover:
    """For some consequents, numbered from zero, the baskets that are still open."""

    def __init__(
        self, bitmaps: ItemBitmaps, worths: Array | None, wholes: Jagged, consequents: int
    ) -> None:
        self._bitmaps, self._worths, self._wholes = bitmaps, worths, wholes
        self._open = np.full((consequents, bitmaps.words), ~np.uint64(0))
        self._tile = max(_TILE_WORDS // bitmaps.words, 1)

    def choices(self, rows: Array, groups: Array) -> list[Array]:
        """For each round, the rows that it chose above their gains. Rows ascend in each group."""
        found, bounds = [], self._gains(rows, groups)
        while (alive := bounds > 0).any():
            rows, groups, bounds = rows[alive], groups[alive], bounds[alive]
            best = _first_highest(bounds, groups)
            found.append(np.stack([rows[best], bounds[best]]))
            self._open[groups[best]] &= ~self._bitmaps.holding(self._wholes.take(rows[best]))
            bounds[best] = 0
            self._refresh(rows, groups, bounds)
        return found

    def _refresh(self, rows: Array, groups: Array, bounds: Array) -> None:
        """Count again, the highest bounds first, until the best of each group is certain."""
        stale, sure = bounds > 0, np.zeros(len(self._open), np.int64)
        while len(waiting := np.flatnonzero(stale & (bounds >= sure[groups]))):
            highest = np.zeros_like(sure)
            np.maximum.at(highest, groups[waiting], bounds[waiting])
            due = waiting[4 * bounds[waiting] >= 3 * highest[groups[waiting]]]
            bounds[due], stale[due] = self._gains(rows[due], groups[due]), False
            np.maximum.at(sure, groups[due], bounds[due])

    def _gains(self, rows: Array, groups: Array) -> Array:
        gains = np.empty(len(rows), np.int64)
        for start in range(0, len(rows), self._tile):
            tile = slice(start, start + self._tile)
            holding = self._bitmaps.holding(self._wholes.take(rows[tile]))
            holding &= self._open[groups[tile]]
            bits = np.bitwise_count(holding)
            gains[tile] = bits.sum(1, np.int64) if self._worths is None else bits @ self._worths
        return gains


def _first_highest(values: Array, groups: Array) -> Array:
    """For each of the ascending groups, the first position of its highest value."""
    highest = np.zeros(groups[-1] + 1, np.int64)
    np.maximum.at(highest, groups, values)
    places = np.flatnonzero(values == highest[groups])
    return places[np.diff(groups[places], prepend=-1) > 0]
