"""The offers for one basket, found without a look at the rules that it cannot hold.

Each distinct antecedent is filed under its rarest item, which rules out most of those of sparse
data. The commonest items are bits of one word, which settles most of those of dense data.
"""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges

_ANY_OTHER = np.uint64(1 << 63)  # among the offered items: one that has no bit


class CartIndex:
    """Offers are numbered from the best down. `antecedents` and `items` have a row for each."""

    def __init__(self, antecedents: Jagged, items: Array, codes: int) -> None:
        self._items = items
        ranks = antecedents.shortlex_ranks()
        _, firsts, owners = np.unique(ranks, return_index=True, return_inverse=True)
        distinct = antecedents.take(firsts)
        uses = np.bincount(distinct.values, minlength=codes)
        keys = _reduced(np.minimum, distinct, uses * codes + np.arange(codes)) % max(codes, 1)
        order = np.argsort(keys, kind="stable")
        distinct, owners = distinct.take(order), np.argsort(order)[owners]
        self._filed = offsets_of(np.bincount(keys, minlength=codes))
        pairs, best = np.unique(owners * codes + items, return_index=True)
        self._offers = Jagged.from_lengths(best, np.bincount(pairs // max(codes, 1)))

        self._bits = np.zeros(codes, np.uint64)
        commonest = np.argsort(-uses)[:63]
        self._bits[commonest] = np.uint64(1) << np.arange(len(commonest), dtype=np.uint64)
        self._needed = _reduced(np.bitwise_or, distinct, self._bits)
        self._also_needed = distinct.keep(self._bits[distinct.values] == 0)
        offered = np.where(self._bits == 0, _ANY_OTHER, self._bits)[items]
        self._offered = _reduced(np.bitwise_or, self._offers, offered)

    def best(self, basket: Array, top: int) -> Array:
        """The best offer of each of the basket's `top` items."""
        held = np.zeros(len(self._bits), bool)
        held[basket] = True
        lacking = ~np.bitwise_or.reduce(self._bits[basket])
        starts = self._filed[basket]
        rows = ranges(starts, self._filed[basket + 1] - starts)
        rows = rows[self._needed[rows] & lacking == 0]
        rows = rows[self._offered[rows] & lacking != 0]
        if len(self._also_needed.values):
            rest = self._also_needed.take(rows)
            rows = rows[rest.row_sums(~held[rest.values]) == 0]
        offers = self._offers.take(rows).values
        best = np.full(len(held), len(self._items))
        np.minimum.at(best, self._items[offers], offers)
        return np.sort(best[(best < len(self._items)) & ~held])[:top]


def _reduced(operation: np.ufunc, rows: Jagged, table: Array) -> Array:
    """Over `table[value]` for the values of each row. No row is empty."""
    return operation.reduceat(table[rows.values], rows.offsets[:-1])
