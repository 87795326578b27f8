"""Mines a prefix tree whose levels do not fit in memory, one root's subtree at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

import numpy as np

from gpufpm.counting.verify import set_counter
from gpufpm.engines.constraints import including, with_items
from gpufpm.engines.job import Batch, Miner, Pooled, Query
from gpufpm.engines.levelwise.growth import Growth
from gpufpm.engines.levelwise.prefix_tree import Level
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import baskets_in, item_counts
from gpufpm.options.targets import FREQUENT
from gpufpm.workspace import Workspace

_POOL_SHARE = 16
_BYTES_AN_ITEMSET = 4
"""With less memory than this for each, the subtrees would be too many to end in good time."""


def is_divisible(query: Query) -> bool:
    return not query.target.minimal and query.top_k is None and query.share is None


def is_within_reach(growth: Growth, deepest: int) -> bool:
    levels = islice(growth.forecast(Level.first(growth.ranking.counts)), deepest - 1)
    most = growth.workspace.memory // _BYTES_AN_ITEMSET
    return all(total <= most for total in accumulate(level.itemsets for level in levels))


class Subtrees(Miner):
    """`mine` gets the later items of the baskets that hold a root, and the number of ranks."""

    def __init__(
        self,
        baskets: Jagged,
        counts: Array,
        query: Query,
        mine: Callable[[Jagged, int, Query], Miner],
        workspace: Workspace,
    ) -> None:
        frequent = np.flatnonzero(counts >= query.min_count).astype(np.int32)
        self._codes = frequent[np.argsort(counts[frequent], kind="stable")]
        ranks = np.full(len(counts), -1, np.int32)
        ranks[self._codes] = np.arange(len(frequent))
        rows = baskets.map(ranks)
        self._rows = rows.keep(rows.values >= 0)
        self._query = query
        self._mine = mine
        self._workspace = workspace

    def count(self) -> dict[int, int]:
        if not self._query.target.keeps_all:
            return super().count()
        sizes: Counter[int] = Counter()
        for _, _, subtree in self._subtrees():
            sizes.update(subtree.count())
        return dict(sorted(sizes.items()))

    def stream(self) -> Iterator[Batch]:
        for root, rows, subtree in self._subtrees():
            count_sets = set_counter(rows, len(self._codes), self._workspace)
            for found in Pooled(subtree, self._workspace.memory // _POOL_SHARE).stream():
                if self._query.target.condensed:
                    found = self._unabsorbed(found, root, rows, count_sets)
                yield Batch(found.sets.map(self._codes).sort_rows(), found.counts)

    def _subtrees(self) -> Iterator[tuple[int, Jagged, Miner]]:
        """Each root, its rows, and a miner of it alone and with the target's later sets."""
        holders = self._rows.transpose(len(self._codes))
        for root in range(len(self._codes)):
            rows = self._rows.take(holders[root])
            rooted = replace(self._query, include=(root,), target=FREQUENT)
            later = partial(self._later, rows.keep(rows.values > root))
            yield root, rows, including(rooted, baskets_in(rows), later)

    def _later(self, rows: Jagged, query: Query) -> Miner:
        return self._mine(rows, len(self._codes), replace(query, target=self._query.target))

    def _unabsorbed(self, found: Batch, root: int, rows: Jagged, count_sets: CountSets) -> Batch:
        """A subtree cannot see the earlier items, nor what absorbs its root."""
        absorbing = partial(self._query.target.absorbing, min_count=self._query.min_count)
        beside = item_counts(rows, len(self._codes))
        beside[root] = 0
        found = found.take((found.sets.lengths > 1) | (beside.max() < absorbing(found.counts)))
        for item in np.flatnonzero(beside[:root] >= self._query.min_count)[::-1].tolist():
            found = found.take(count_sets(with_items(found.sets, [item])) < absorbing(found.counts))
        return found
