"""The frequent items in the order of the prefix tree, and the baskets in their terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import baskets_in, occupied


@dataclass(frozen=True)
class Ranking:
    """The frequent items, rarest first, apart from those that every occupied basket holds."""

    codes: Array
    """The code of each rank."""
    counts: Array
    peeled: Array
    occupied: int
    """A number of baskets outside which no frequent item occurs."""
    min_count: int

    @classmethod
    def of(cls, item_counts: Array, min_count: int, occupied: int) -> Ranking:
        codes = np.flatnonzero(item_counts >= min_count).astype(np.int32)
        codes = codes[np.argsort(item_counts[codes], kind="stable")]
        codes, peeled = np.split(codes, [np.searchsorted(item_counts[codes], occupied)])
        return cls(codes, item_counts[codes], peeled, occupied, min_count)


def rank_baskets(baskets: Jagged, item_counts: Array, min_count: int) -> tuple[Ranking, Jagged]:
    """The ranking, and the ranks in each basket that holds a frequent item."""
    rows = occupied(baskets.keep((item_counts >= min_count)[baskets.values]))
    ranking = Ranking.of(item_counts, min_count, baskets_in(rows))
    ranks = np.full(len(item_counts), -1, np.int32)
    ranks[ranking.codes] = np.arange(len(ranking.codes))
    rows = rows.map(ranks)
    return ranking, rows.keep(rows.values >= 0) if len(ranking.peeled) else rows
