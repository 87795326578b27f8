"""GPU-FPM, by Zhou, Yu and Wu: the prefix tree generates candidates and the device counts them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.engines.levelwise import LevelwiseMiner, Ranked
from gpufpm.engines.prefix_tree import Children, Level
from gpufpm.engines.stores import Stores
from gpufpm.engines.verify import Verifier
from gpufpm.model.jagged import Jagged

_WORDS_AN_INCREMENT = 8
"""Counting one pair in one row takes about as long as intersecting so many words."""


class Apriori(LevelwiseMiner):
    def levels(self, data: Ranked, first: Level) -> Iterator[Level]:
        with self.workspace.phase("prepare"):
            verifier = Verifier(data.rows, data.counts, self.method, self.crew)
        level = first
        if self._pairs_suit_rows(data):
            stores = Stores(verifier.parts, self.crew, bitmaps=False)
            level = first.below(self.extend(first, stores, first.last_items + 1, data.min_count))
            level.subsets = first.subsets_of(level.parents, level.last_items)
            yield level
        while len(level):
            level = self._next_level(level, verifier, data.min_count)
            yield level

    def _pairs_suit_rows(self, data: Ranked) -> bool:
        """Whether to count the pairs that occur, in place of verifying every pair there is."""
        method = self.method
        if method.verify != "auto" or method.threads or method.block_size:
            return False
        occurring = np.square(data.rows.lengths, dtype=float).sum()
        return bool(_WORDS_AN_INCREMENT * occurring < len(data.codes) ** 2 * len(data.rows) / 64)

    def _next_level(self, level: Level, verifier: Verifier, min_count: int) -> Level:
        size = level.size + 1
        found, links = [], [np.empty((size, 0), np.int32)]
        joined, total, nodes = 0, int(level.later_siblings().sum()), 0
        for parents, items in level.join(self.items_at_once // size):
            joined += len(parents)
            with self.workspace.phase("generate"):
                subsets = level.subsets_of(parents, items)
                unpruned = np.flatnonzero(subsets.min(axis=0) >= 0)
                parents, items = parents[unpruned], items[unpruned]
                candidates = Jagged.from_matrix(level.extended(parents, items))
            counts = verifier.count(candidates, min_count)
            frequent = np.flatnonzero(counts >= min_count)
            nodes += len(frequent)
            self.claim(size, nodes)
            found.append(Children(parents, items, counts).take(frequent))
            links.append(subsets.take(unpruned[frequent], axis=1))
            self.workspace.progress.update(joined / max(total, 1), f"itemsets of {size} items")
        return level.below(Children.concatenate(found), np.concatenate(links, axis=1))
