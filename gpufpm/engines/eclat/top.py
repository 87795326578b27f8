"""The count of the k-th most frequent itemset, from a search whose threshold rises as it goes."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.search import Search
from gpufpm.engines.top_k import Leaders
from gpufpm.model.jagged import Array

_FIRST_VALUES_PER_SET = 24
_GROWTH = 2


def first_floor(item_counts: Array, top_k: int) -> int:
    """A threshold that is likely to leave `top_k` itemsets, and spares preparing rare items."""
    present = np.sort(item_counts[item_counts > 0])
    return int(present[-min(top_k, (len(present) + 1) // 2)]) if len(present) else 1


def kth_count(search: Search, top_k: int) -> int:
    """Run a search that reports headers. Gives zero if it finds fewer than `top_k` itemsets."""
    leaders = Leaders(top_k)
    search.most_values = _FIRST_VALUES_PER_SET * top_k
    for records in search.rounds():
        search.most_values = min(search.most_values * _GROWTH, 2**62)
        if records:
            leaders.add(*records.counts_and_sets())
        if leaders.kth:
            search.least_wanted = leaders.kth + 1  # ties cannot move the cut, and may be countless
    return leaders.kth
