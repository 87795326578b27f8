"""Counts a prefix tree whose levels do not fit in memory, one root's subtree at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

import numpy as np

from gpufpm.engines.constraints import including
from gpufpm.engines.job import Miner, Query
from gpufpm.engines.levelwise.growth import Growth
from gpufpm.engines.levelwise.prefix_tree import Level
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import baskets_in

_BYTES_AN_ITEMSET = 4
"""With less memory than this for each, the subtrees would be too many to end in good time."""


def is_divisible(query: Query) -> bool:
    """Whether the answer in one subtree does not depend on the others."""
    return query.target.keeps_all and query.top_k is None and query.share is None


def is_within_reach(growth: Growth, deepest: int) -> bool:
    levels = islice(growth.forecast(Level.first(growth.ranking.counts)), deepest - 1)
    most = growth.workspace.memory // _BYTES_AN_ITEMSET
    return all(total <= most for total in accumulate(level.itemsets for level in levels))


def count_by_root(
    baskets: Jagged, item_counts: Array, query: Query, mine: Callable[[Jagged, int, Query], Miner]
) -> dict[int, int]:
    """`mine` gets the later items of the baskets that hold a root, and the number of codes."""
    frequent = np.flatnonzero(item_counts >= query.min_count)
    items, ranks = len(frequent), np.full(len(item_counts), -1, np.int32)
    ranks[frequent[np.argsort(item_counts[frequent], kind="stable")]] = np.arange(items)
    rows = baskets.map(ranks)
    rows = rows.keep(rows.values >= 0)
    holders = rows.transpose(items)
    sizes: Counter[int] = Counter()
    for root in range(items):
        held = rows.take(holders[root])
        later = partial(mine, held.keep(held.values > root), items)
        sizes.update(including(replace(query, include=(root,)), baskets_in(held), later).count())
    return dict(sorted(sizes.items()))
