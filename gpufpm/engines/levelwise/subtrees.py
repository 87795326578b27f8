"""Mines a prefix tree whose levels do not fit in memory, one root's subtree at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

from gpufpm.counting.ranking import Ranking
from gpufpm.counting.verify import set_counter
from gpufpm.engines.absorbing import Unabsorbed
from gpufpm.engines.constraints import including, project
from gpufpm.engines.job import Batch, Miner, Pooled, Query
from gpufpm.engines.levelwise.growth import Growth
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
    levels = islice(growth.forecast(growth.first()), deepest - 1)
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
        self._ranking = ranking = Ranking.of(counts, query.min_count)
        self._rows, self._query = ranking.ranked(baskets), query.renumbered(ranking.codes)
        self._mine, self._workspace = mine, workspace

    def count(self) -> dict[int, int]:
        sizes: Counter[int] = Counter()
        for subtree in self._subtrees():
            sizes.update(subtree.count())
        return dict(sorted(sizes.items()))

    def stream(self) -> Iterator[Batch]:
        for subtree in self._subtrees():
            for found in subtree.stream():
                yield Batch(found.sets.map(self._ranking.codes).sort_rows(), found.counts)

    def _subtrees(self) -> Iterator[Miner]:
        holders = self._rows.transpose(len(self._ranking))
        for root in range(len(self._ranking)):
            yield self._subtree(root, self._rows.take(holders[root]))

    def _subtree(self, root: int, rows: Jagged) -> Miner:
        """The root alone, and with each of the target's sets among the later ranks."""
        query, ranks, memory = self._query, len(self._ranking), self._workspace.memory
        rooted = replace(query, include=(root,), target=FREQUENT)
        later = partial(self._later, project(rows.keep(rows.values >= root), rooted))
        if not query.target.condensed:
            return including(rooted, baskets_in(rows), later)
        beside = item_counts(rows, ranks)
        if (
            beside[root + 1 :].max(initial=0)
            >= query.target.absorbing(beside, query.min_count)[root]
        ):
            rooted = replace(rooted, min_len=max(rooted.min_len, 2))  # not the root alone
        subtree = Pooled(including(rooted, baskets_in(rows), later), memory // _POOL_SHARE)
        count_sets = set_counter(rows, ranks, self._workspace)
        return Unabsorbed(subtree, beside[:root], count_sets, query, memory)

    def _later(self, rows: Jagged, query: Query) -> Miner:
        return self._mine(rows, len(self._ranking), replace(query, target=self._query.target))
