"""The count of the k-th most frequent itemset, from a search whose threshold rises as it goes."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.search import Search
from gpufpm.model.jagged import Array

_FIRST_VALUES_PER_SET = 24
_GROWTH = 2


def first_floor(item_counts: Array, top_k: int) -> int:
    """A threshold that is likely to leave `top_k` itemsets, and spares preparing rare items."""
    present = np.sort(item_counts[item_counts > 0])
    return int(present[-min(top_k, (len(present) + 1) // 2)]) if len(present) else 1


def kth_count(search: Search, top_k: int) -> int:
    """Run a search that reports headers. Gives zero if it finds fewer than `top_k` itemsets."""
    counts, sets = np.empty(0, np.int64), np.empty(0, np.int64)
    cut = 0
    search.most_values = _FIRST_VALUES_PER_SET * top_k
    for records in search.rounds():
        search.most_values = min(search.most_values * _GROWTH, 2**62)
        for part in records:
            more_counts, more_sets = part.counts_and_sets()
            counts, sets = np.append(counts, more_counts), np.append(sets, more_sets)
        if sets.sum() >= top_k:
            order = np.argsort(-counts)
            best = order[: np.searchsorted(sets[order].cumsum(), top_k) + 1]
            counts, sets = counts[best], sets[best]
            cut = int(counts[-1])
            search.least_wanted = cut + 1  # ties cannot move the cut, and may be countless
    return cut
