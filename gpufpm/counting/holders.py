"""Lists the rows that hold given itemsets, on the host."""

from __future__ import annotations

import numpy as np

from gpufpm.counting.verify import holders
from gpufpm.counting.vertical import ROWS_A_DENSE_ENTRY, Vertical
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import count_codes

BYTES_A_ROW = 64
"""The working memory for each row that may hold a set."""
_ROWS_A_COMMON_ENTRY = 32
"""Where every item is in one row of so many, reading a flag for each row beats probing."""


class Holders:
    """Gives, for each set, the ascending numbers of its rows. Every row holds the empty set."""

    def __init__(self, rows: Jagged, codes: int) -> None:
        counts = count_codes(rows, codes)
        order = np.argsort(counts, kind="stable")
        self._ranks = np.empty(codes, np.int32)
        self._ranks[order] = np.arange(codes)
        self._counts = counts
        first_dense = int(np.searchsorted(counts[order], len(rows) / ROWS_A_DENSE_ENTRY))
        self._first_common = np.searchsorted(counts[order], len(rows) / _ROWS_A_COMMON_ENTRY)
        self._part = Vertical(rows.map(self._ranks), codes, first_dense, 0)

    def candidates(self, sets: Jagged) -> Array:
        """How many rows are tried for each set: those of its rarest item."""
        tried = np.full(len(sets), len(self._part.rows))
        np.minimum.at(tried, sets.row_ids(), self._counts[sets.values])
        return tried

    def __call__(self, sets: Jagged) -> Jagged:
        lists, listed = [], []
        for indices, matrix in sets.map(self._ranks).by_length():
            ranks = np.sort(matrix).astype(np.int64)
            is_common = (ranks >= self._first_common).all(axis=1) & (ranks.shape[1] != 1)
            for which, way in (is_common, self._by_bitmaps), (~is_common, self._by_lists):
                if which.any():
                    lists.append(way(ranks[which]))
                    listed.append(indices[which])
        return Jagged.concatenate(lists).take(np.concatenate(listed).argsort())

    def _by_lists(self, sets: Array) -> Jagged:
        owners, rows = holders(self._part, sets)
        return Jagged(rows, owners.searchsorted(np.arange(len(sets) + 1)))

    def _by_bitmaps(self, sets: Array) -> Jagged:
        part, size = self._part, len(self._part.rows)
        common = np.full((len(sets), part.words), ~np.uint64(0))
        for ranks in sets.T:
            common &= part.bitmaps[ranks - part.first_dense]
        flags = np.unpackbits(common.view(np.uint8), axis=1, count=size, bitorder="little")
        places, firsts = np.flatnonzero(flags.view(bool)), np.arange(len(sets) + 1) * size
        offsets = places.searchsorted(firsts)
        return Jagged((places - firsts[:-1].repeat(np.diff(offsets))).astype(np.uint32), offsets)
