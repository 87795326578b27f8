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
        codes = max(codes, 1)
        ranks = antecedents.shortlex_ranks()
        _, firsts, owners = np.unique(ranks, return_index=True, return_inverse=True)
        distinct = antecedents.take(firsts)
        uses = np.bincount(distinct.values, minlength=codes)
        rarest = _reduced(np.minimum, distinct, uses * codes + np.arange(codes)) % codes
        order = np.argsort(rarest, kind="stable")
        distinct, rarest, owners = distinct.take(order), rarest[order], np.argsort(order)[owners]
        self._sizes = np.bincount(rarest, minlength=codes)
        self._starts = offsets_of(self._sizes)

        pairs, best = np.unique(owners * codes + items, return_index=True)
        offered = Jagged.from_lengths(pairs % codes, np.bincount(pairs // codes))
        self._offers = Jagged(offered.values << 32 | best, offered.offsets)
        """For each antecedent, its items, each above its best offer."""

        self._bits = np.zeros(codes, np.uint64)
        commonest = np.argsort(-uses)[:63]
        self._bits[commonest] = np.uint64(1) << np.arange(len(commonest), dtype=np.uint64)
        self._needed = _reduced(np.bitwise_or, distinct, self._bits)
        marks = np.where(self._bits == 0, _ANY_OTHER, self._bits)
        self._offered = _reduced(np.bitwise_or, offered, marks)
        is_key = distinct.values == rarest[distinct.row_ids()]
        self._unsettled = distinct.keep(is_key | (self._bits[distinct.values] == 0))
        """The items that have no bit, and the rarest, so that no row is empty."""

    def best(self, basket: Array, top: int) -> Array:
        """The best offer of each of the basket's `top` items."""
        lacks = np.ones(len(self._bits), bool)
        lacks[basket] = False
        lacking = ~np.bitwise_or.reduce(self._bits[basket])
        rows = ranges(self._starts[basket], self._sizes[basket])
        rows = rows.compress(self._needed.take(rows) & lacking == 0)
        rows = rows.compress(self._offered.take(rows) & lacking != 0)
        if len(self._unsettled.values) > len(self._unsettled):
            rows = rows[~_reduced(np.logical_or, self._unsettled.take(rows), lacks)]
        offers = self._offers.take(rows).values
        offers = offers.compress(lacks.take(offers >> 32))
        offers.sort()
        items = offers >> 32
        best = np.concatenate([offers[:1], offers[1:].compress(items[1:] != items[:-1])])
        best &= 0xFFFFFFFF
        best.sort()
        return best[:top]


def _reduced(operation: np.ufunc, rows: Jagged, table: Array) -> Array:
    """Over `table[value]` for the values of each row. No row is empty."""
    return operation.reduceat(table.take(rows.values), rows.offsets[:-1])
