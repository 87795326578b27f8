"""A prefix tree of itemsets in arrays, one level at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, ranges

_MOST_TABLE_CELLS = 1 << 23
_TABLE_CELLS_A_NODE = 64


class Children(NamedTuple):
    """Nodes of a level, each with an item that extends it and the count of the two together."""

    parents: Array
    items: Array
    counts: Array

    @classmethod
    def concatenate(cls, parts: Sequence[Children]) -> Children:
        empty = cls(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int64))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def take(self, rows: Array) -> Children:
        return Children(self.parents[rows], self.items[rows], self.counts[rows])

    def merged(self) -> Children:
        """In the order of the tree, with the counts of equal children added up."""
        keys = self.parents << 32 | self.items
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        if len(starts) == len(order):
            return self.take(order)
        counts = np.add.reduceat(self.counts[order], starts)
        return self.take(order[starts])._replace(counts=counts)


@dataclass(eq=False)
class Level:
    """The frequent itemsets of one size, in lexicographic order."""

    sets: Array
    """A row of ascending ranks for each node."""
    counts: Array
    parents: Array
    """For each node, the node of the level above that lacks its last item."""
    items: int
    """How many ranks there are."""
    subsets: Array | None = None
    """Row j is, for each node, the node above that lacks its j-th item. See `subsets_of`."""

    @classmethod
    def first(cls, counts: Array) -> Level:
        items = len(counts)
        sets = np.arange(items, dtype=np.min_scalar_type(items))[:, None]
        return cls(sets, counts, np.zeros(items, np.int64), items, np.zeros((1, items), np.int32))

    def __len__(self) -> int:
        return len(self.sets)

    @property
    def size(self) -> int:
        return int(self.sets.shape[1])

    @cached_property
    def last_items(self) -> Array:
        return self.sets[:, -1].astype(np.int32)

    def extended(self, parents: Array, items: Array) -> Array:
        """The sets of these nodes, each with one more item."""
        sets = np.empty((len(parents), self.size + 1), self.sets.dtype)
        sets[:, :-1] = self.sets.take(parents, axis=0)
        sets[:, -1] = items
        return sets

    def below(self, children: Children, subsets: Array | None = None) -> Level:
        """The next level, from children in the order of the tree."""
        sets = self.extended(children.parents, children.items)
        return Level(sets, children.counts, children.parents, self.items, subsets)

    def later_siblings(self) -> Array:
        """For each node, how many follow it under the same parent."""
        ends = np.cumsum(np.bincount(self.parents))
        later: Array = ends[self.parents] - np.arange(1, len(self) + 1)
        return later

    def join(self, nodes: Array, later: Array) -> tuple[Array, Array]:
        """Apriori's join: each of the nodes with the item of each of its `later` siblings."""
        return np.repeat(nodes, later), self.last_items[ranges(nodes + 1, later)]

    def subsets_of(self, parents: Array, items: Array) -> Array:
        """For each node with one more item, the nodes that lack one item of it; -1 if none."""
        assert self.subsets is not None
        subsets = np.empty((self.size + 1, len(parents)), np.int32)
        for dropped, above in enumerate(self.subsets):
            subsets[dropped] = self._find(above.take(parents), items)
        subsets[-1] = parents
        return subsets

    def _find(self, parents: Array, items: Array) -> Array:
        keys = parents * np.int64(self.items) + items
        if self._table is not None:
            return self._table.take(keys, mode="clip")
        nodes = np.searchsorted(self._keys, keys)
        return np.where(self._keys.take(nodes, mode="clip") == keys, nodes, -1)

    @cached_property
    def _keys(self) -> Array:
        return self.parents * self.items + self.last_items

    @cached_property
    def _table(self) -> Array | None:
        """The node of each key, where that is small. One more cell stands for all later keys."""
        cells = int(self._keys[-1]) + 2
        if cells > min(_MOST_TABLE_CELLS, _TABLE_CELLS_A_NODE * len(self)):
            return None
        table = np.full(cells, -1, np.int32)
        table[self._keys] = np.arange(len(self))
        return table
