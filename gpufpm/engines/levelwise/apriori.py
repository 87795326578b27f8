"""GPU-FPM, by Zhou, Yu and Wu: the prefix tree generates candidates and the device counts them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from gpufpm.engines.absorbing import BYTES_A_CANDIDATE_ITEM
from gpufpm.engines.job import Query
from gpufpm.engines.levelwise.growth import Growth, RowGrowth
from gpufpm.engines.levelwise.miner import BasketMiner, LevelwiseMiner, items_at_once
from gpufpm.engines.levelwise.prefix_tree import Children, Level
from gpufpm.engines.levelwise.stores import Stores
from gpufpm.engines.levelwise.universal_items import TreeItems
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.workspace import Workspace

_WORDS_AN_INCREMENT = 8
"""Counting one pair in one row takes about as long as intersecting so many words."""


def generate_and_verify(
    growth: Growth, level: Level, count: Callable[[Array], Array], block_items: int
) -> Level:
    """Join siblings, prune by subsets and `count` the rest, in blocks of so many items."""
    size, min_count = level.size + 1, growth.ranking.min_count
    found, links, itemsets = [], [np.empty((size, 0), np.int32)], 0
    later = level.later_siblings()
    joins = offsets_of(later)
    if not joins[-1]:
        return level.below(Children.concatenate([]), links[0])
    for start, stop in spans(joins, block_items // size):
        with growth.workspace.phase("generate"):
            parents, items = level.join(np.arange(start, stop), later[start:stop])
            subsets = level.subsets_of(parents, items)
            unpruned = np.flatnonzero(subsets.min(axis=0) >= 0)
            parents, items = parents[unpruned], items[unpruned]
            candidates = level.extended(parents, items)
        if len(candidates):
            counts = count(candidates)
            frequent = np.flatnonzero(counts >= min_count)
            itemsets += len(frequent)
            growth.claim(size, itemsets)
            found.append(Children(parents, items, counts).take(frequent))
            links.append(subsets.take(unpruned[frequent], axis=1))
        growth.report(size, joins[stop] / joins[-1])
    return level.below(Children.concatenate(found), np.concatenate(links, axis=1))


class AprioriGrowth(RowGrowth):
    def below(self, level: Level) -> Level:
        min_count = self.ranking.min_count
        if level.size == 1 and self._pairs_suit_rows():
            stores = Stores(self.verifier.parts, self.pool, bitmaps=False)
            pairs = level.allowed(self.extend(level, stores, level.last_items + 1, min_count))
            return level.below(pairs, level.subsets_of(pairs.parents, pairs.items))

        count = partial(self.verifier.count_ascending, min_count=min_count)
        return generate_and_verify(self, level, count, items_at_once(self.workspace))

    def _pairs_suit_rows(self) -> bool:
        """Whether to count the pairs that occur, in place of verifying every pair there is."""
        method = self.method
        if method.verify != "auto" or method.threads or method.block_size:
            return False
        occurring = np.square(self.rows.lengths, dtype=float).sum()
        words = len(self.ranking.codes) ** 2 * len(self.rows) / 64
        return bool(_WORDS_AN_INCREMENT * occurring < words)


class Apriori(BasketMiner):
    growth_type = AprioriGrowth


class _CountedGrowth(Growth):
    def __init__(self, ranking: TreeItems, workspace: Workspace, count_sets: CountSets) -> None:
        super().__init__(ranking, workspace)
        self._count_sets = count_sets

    def below(self, level: Level) -> Level:
        block_items = self.workspace.memory // BYTES_A_CANDIDATE_ITEM
        return generate_and_verify(self, level, self._count, block_items)

    def _count(self, candidates: Array) -> Array:
        return self._count_sets(Jagged.from_matrix(np.sort(self.ranking.codes[candidates])))


class CountedApriori(LevelwiseMiner):
    """Apriori on a database that it sees only through `count_sets`, which it calls seldom."""

    def __init__(
        self,
        count_sets: CountSets,
        item_counts: Array,
        transactions: int,
        query: Query,
        workspace: Workspace,
    ) -> None:
        super().__init__(item_counts, transactions, query, workspace)
        self._count_sets = count_sets

    def growth(self, min_count: int) -> Growth:
        ranking = TreeItems.choose(self.item_counts, min_count, self.transactions, self.query.apart)
        return _CountedGrowth(ranking, self.workspace, self._count_sets)
