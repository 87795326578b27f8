"""Items in the order in which searches and counts take them: the rarest first."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged


@frozen(eq=False)
class Ranking:
    """An item's rank is its place in `codes`. Items of equal count go by their codes."""

    item_counts: Array
    """For every code, whether it has a rank or not."""
    codes: Array

    @staticmethod
    def of(item_counts: Array, min_count: int = 0) -> Ranking:
        codes = np.flatnonzero(item_counts >= min_count)
        keys = item_counts[codes].astype(np.uint64) << 32 | codes.astype(np.uint64)
        keys.sort()  # several times as fast as a stable argsort
        return Ranking(item_counts, keys.astype(np.uint32).view(np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def counts(self) -> Array:
        """For each rank."""
        counts: Array = self.item_counts[self.codes]
        return counts

    @cached_property
    def ranks(self) -> Array:
        """For each code, or -1 if it has none."""
        ranks = np.full(len(self.item_counts), -1, np.int32)
        ranks[self.codes] = np.arange(len(self))
        return ranks

    def ranked(self, rows: Jagged) -> Jagged:
        """Rows of codes as rows of ranks, without the items that have none."""
        rows = rows.map(self.ranks)
        has_rank = rows.values >= 0
        return rows if has_rank.all() else rows.keep(has_rank)
