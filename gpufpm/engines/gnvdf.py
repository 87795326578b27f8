"""GNVDF, by Sumathi and Murugan, with the repairs that make it exact.

Each itemset keeps its transactions, and is extended by intersecting them with each later item.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufpm.engines.levelwise import LevelwiseMiner, Ranked
from gpufpm.engines.prefix_tree import Children, Level
from gpufpm.engines.stores import Stores
from gpufpm.engines.vertical import split_rows
from gpufpm.model.jagged import Array, Jagged, ranges

_LEAST_BITMAP_DENSITY = 1 / 16


class Footprint(NamedTuple):
    """The paper's memory equations, in bytes."""

    total: int
    """TM: every frequent itemset with all of its transactions."""
    saved: int
    """MS: the common transactions, once for each itemset."""
    final: int


@dataclass(frozen=True)
class Reduction:
    """The paper's steps 1 to 8, which come after the items are counted."""

    data: Ranked

    @cached_property
    def common(self) -> Array:
        """The common transaction list: the rows that hold every item."""
        return np.flatnonzero(self.data.rows.lengths == len(self.data.codes))

    @property
    def threshold(self) -> int:
        """What the other rows must add. It may be zero or negative."""
        return self.data.min_count - len(self.common)

    @cached_property
    def rows(self) -> Jagged:
        """The rows that are neither common nor null, which is to hold no pair."""
        lengths = self.data.rows.lengths
        return self.data.rows.take((lengths > 1) & (lengths < len(self.data.codes)))

    @cached_property
    def bucket1(self) -> int:
        """How many items are just at the threshold. They have the lowest ranks."""
        return int(np.searchsorted(self.data.counts, self.data.min_count, side="right"))

    @cached_property
    def twins(self) -> tuple[Array, Array, Array]:
        """The later items of bucket 1 with just the same transactions as an item.

        Returns a list of items and, for each item, where its twins start there and their number.
        """
        rows, bucket1 = self.data.rows, self.bucket1
        starts, numbers = np.zeros((2, len(self.data.codes)), np.int64)
        if bucket1 < 2:
            return np.empty(0, np.int32), starts, numbers
        tids = rows.keep(rows.values < bucket1).transpose(bucket1).values
        lists = tids.view((np.void, tids.itemsize * self.data.min_count))
        _, kinds, sizes = np.unique(lists, return_inverse=True, return_counts=True)
        order = np.argsort(kinds, kind="stable").astype(np.int32)
        starts[order] = np.arange(1, bucket1 + 1)
        numbers[:bucket1] = np.cumsum(sizes)[kinds] - starts[:bucket1]
        return order, starts, numbers

    def firsts(self, level: Level) -> Array:
        """For each node, the first item of bucket 2 after its last one."""
        return np.maximum(level.last_items + 1, self.bucket1)

    def part1(self, level: Level) -> Array:
        """The nodes that bucket 2 can extend. Only they keep their transactions."""
        return np.flatnonzero(self.firsts(level) < level.items)


class Gnvdf(LevelwiseMiner):
    def levels(self, data: Ranked, first: Level) -> Iterator[Level]:
        with self.workspace.phase("prepare"):
            reduction = Reduction(data)
            stores = self.stores_for(reduction)
        level = first
        while True:
            children = self._children(level, stores, reduction)
            level = level.below(children._replace(counts=children.counts + len(reduction.common)))
            yield level
            nodes = reduction.part1(level)
            children = children.take(nodes)
            self.claim(level.size, len(level), stores.nbytes + stores.bytes_for(children))
            stores.advance(nodes, children)

    def stores_for(self, reduction: Reduction) -> Stores:
        rows, items = reduction.rows, len(reduction.data.codes)
        bitmaps = self.method.verify == "bitmaps"
        if self.method.verify == "auto":
            bitmaps = len(rows.values) >= _LEAST_BITMAP_DENSITY * len(rows) * items
        parts = split_rows(rows, items, 0 if bitmaps else items, self.workspace)
        return Stores(parts, self.crew, bitmaps=bitmaps)

    def footprint(self, tid_bytes: int, item_bytes: int) -> Footprint:
        """Mine the itemsets, and apply the paper's equations 1 to 7 to them."""
        total = itemsets = 0
        for batch in self.stream():
            total += tid_bytes * int(batch.counts.sum()) + item_bytes * len(batch.sets.values)
            itemsets += len(batch.counts)
        saved = itemsets * tid_bytes * len(Reduction(self.rank(self.query.min_count)).common)
        return Footprint(total, saved, total - saved)

    def _children(self, level: Level, stores: Stores, reduction: Reduction) -> Children:
        """The next level, with counts that leave out the common transactions."""
        firsts, threshold = reduction.firsts(level), reduction.threshold
        found = [self.extend(level, stores, firsts, threshold)]

        def add(starts: Array, numbers: Array, items: Array, count: int) -> None:
            """Add children that need no intersection: so many of `items` for each node."""
            total = int(numbers.sum())
            self.claim(level.size + 1, total, stores.nbytes)
            parents = np.repeat(np.arange(len(level)), numbers)
            found.append(Children(parents, items[ranges(starts, numbers)], np.full(total, count)))

        # Two items at the threshold are frequent together only if their transactions are equal.
        twins, starts, numbers = reduction.twins
        if numbers.any():
            add(starts[level.last_items], numbers[level.last_items], twins, threshold)
        if threshold <= 0:  # the common transactions suffice, even where no other row is left
            add(firsts, level.items - firsts, np.arange(level.items, dtype=np.int32), 0)
        return Children.concatenate(found).merged() if len(found) > 1 else found[0]
