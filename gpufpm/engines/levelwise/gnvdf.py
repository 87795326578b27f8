"""GNVDF, by Sumathi and Murugan, with the repairs that make it exact.

Each itemset keeps its transactions, and is extended by intersecting them with each later item.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufpm.counting.gpu_limits import parts_for_gpus
from gpufpm.counting.vertical import split_rows
from gpufpm.engines.levelwise.growth import RowGrowth
from gpufpm.engines.levelwise.miner import BasketMiner
from gpufpm.engines.levelwise.prefix_tree import Children, Level
from gpufpm.engines.levelwise.stores import Stores
from gpufpm.model.jagged import Array, Jagged, ranges
from gpufpm.model.weighted import Weighted, baskets_in

_LEAST_BITMAP_DENSITY = 1 / 16


class Footprint(NamedTuple):
    """The paper's memory equations, in bytes."""

    total: int
    """TM: every frequent itemset with all of its transactions."""
    saved: int
    """MS: the common transactions, once for each itemset."""
    final: int


class GnvdfGrowth(RowGrowth):
    """The paper's steps from the second on. The items were counted before any row was dropped."""

    _stored_bytes = 0

    @cached_property
    def common(self) -> Array:
        """The common transaction list: the rows that hold every item."""
        return np.flatnonzero(self.rows.lengths == len(self.ranking.codes))

    @cached_property
    def common_count(self) -> int:
        rows = self.rows
        return (
            int(rows.weights[self.common].sum()) if isinstance(rows, Weighted) else len(self.common)
        )

    @property
    def threshold(self) -> int:
        """What the other rows must add. It may be zero or negative."""
        return self.ranking.min_count - self.common_count

    @cached_property
    def reduced_rows(self) -> Jagged:
        """The rows that are neither common nor null, which is to hold no pair."""
        lengths = self.rows.lengths
        return self.rows.take((lengths > 1) & (lengths < len(self.ranking.codes)))

    @cached_property
    def bucket1(self) -> int:
        """How many items are just at the threshold. They have the lowest ranks."""
        if isinstance(self.rows, Weighted):  # equal counts then tell nothing about their lists
            return 0
        return int(np.searchsorted(self.ranking.counts, self.ranking.min_count, side="right"))

    def firsts(self, level: Level) -> Array:
        """For each node, the first item of bucket 2 after its last one."""
        items: Array = np.maximum(level.last_items + 1, self.bucket1)
        return items

    def part1(self, level: Level) -> Array:
        """The nodes that bucket 2 can extend. Only they keep their transactions."""
        return np.flatnonzero(self.firsts(level) < level.items)

    @cached_property
    def stores(self) -> Stores:
        verify = "bitmaps" if self._bitmaps else self.method.verify
        parts = split_rows(self.reduced_rows, self.ranking.counts, verify, self.workspace)
        return Stores(parts_for_gpus(parts, self.pool), self.pool, bitmaps=self._bitmaps)

    def stored_bytes(self, itemsets: int, occurrences: int) -> int:
        rows = self.reduced_rows
        held = int(rows.copies.sum()) if isinstance(rows, Weighted) else len(rows)
        if self._bitmaps:
            return 8 * -(-held // 64) * itemsets
        return 4 * (occurrences - self.common_count * itemsets) * held // max(baskets_in(rows), 1)

    def below(self, level: Level) -> Level:
        if level.size > 1:
            self._store(level)
        children = level.allowed(self._children(level))
        return level.below(children._replace(counts=children.counts + self.common_count))

    @cached_property
    def _bitmaps(self) -> bool:
        if self.method.verify != "auto":
            return self.method.verify == "bitmaps"
        cells = len(self.reduced_rows) * len(self.ranking.codes)
        return len(self.reduced_rows.values) >= _LEAST_BITMAP_DENSITY * cells

    def _store(self, level: Level) -> None:
        nodes = self.part1(level)
        children = Children(level.parents, level.last_items, level.counts).take(nodes)
        stored_bytes = self.stored_bytes(len(nodes), int(children.counts.sum()))
        # The level above is freed piece by piece as this one is stored.
        self.claim(level.size, len(level), max(stored_bytes, self._stored_bytes))
        self._stored_bytes = stored_bytes
        self.stores.advance(nodes, children._replace(counts=children.counts - self.common_count))

    def _children(self, level: Level) -> Children:
        """The next level, with counts that leave out the common transactions."""
        firsts, threshold = self.firsts(level), self.threshold
        found = [self.extend(level, self.stores, firsts, threshold, self._stored_bytes)]

        def add(items: Array, starts: Array, numbers: Array, count: int) -> None:
            """Add children that need no intersection: a run of `items` for each node."""
            total = int(numbers.sum())
            self.claim(level.size + 1, total, self._stored_bytes)
            parents = np.repeat(np.arange(len(level)), numbers)
            found.append(Children(parents, items[ranges(starts, numbers)], np.full(total, count)))

        # Two items at the threshold are frequent together only if their transactions are equal.
        twins, starts, numbers = self._twins
        if numbers.any():
            add(twins, starts[level.last_items], numbers[level.last_items], threshold)
        if threshold <= 0:  # the common transactions suffice, even where no other row is left
            add(np.arange(level.items, dtype=np.int32), firsts, level.items - firsts, 0)
        return Children.concatenate(found).merged() if len(found) > 1 else found[0]

    @cached_property
    def _twins(self) -> tuple[Array, Array, Array]:
        """The later items of bucket 1 with just the same transactions as an item.

        Returns a list of items and, for each item, where its twins start there and their number.
        """
        bucket1 = self.bucket1
        starts, numbers = np.zeros((2, len(self.ranking.codes)), np.int64)
        if bucket1 < 2:
            return np.empty(0, np.int32), starts, numbers
        tids = self.rows.keep(self.rows.values < bucket1).transpose(bucket1).values
        lists = tids.view((np.void, tids.itemsize * self.ranking.min_count))
        _, kinds, sizes = np.unique(lists, return_inverse=True, return_counts=True)
        order = np.argsort(kinds, kind="stable").astype(np.int32)
        starts[order] = np.arange(1, bucket1 + 1)
        numbers[:bucket1] = np.cumsum(sizes)[kinds] - starts[:bucket1]
        return order, starts, numbers


class Gnvdf(BasketMiner):
    growth_type = GnvdfGrowth

    def footprint(self, tid_bytes: int, item_bytes: int) -> Footprint:
        """Mine the itemsets, and apply the paper's equations 1 to 7 to them."""
        total = itemsets = 0
        for batch in self.stream():
            total += tid_bytes * int(batch.counts.sum()) + item_bytes * len(batch.sets.values)
            itemsets += len(batch.counts)
        growth = self.growth(self.query.min_count)
        assert isinstance(growth, GnvdfGrowth)
        saved = itemsets * tid_bytes * growth.common_count
        return Footprint(total, saved, total - saved)
