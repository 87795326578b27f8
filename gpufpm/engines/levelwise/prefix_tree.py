"""A prefix tree of itemsets in arrays, one level at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import Intervals
from gpufpm.model.jagged import Array, offsets_of, ranges

_TABLE_CELLS_A_NODE = 16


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
    apart: Intervals | None
    """By rank, as in a `Query`."""
    subsets: Array | None = None
    """Row j is, for each node, the node above that lacks its j-th item. See `subsets_of`."""

    @classmethod
    def first(cls, counts: Array, apart: Intervals | None) -> Level:
        items = len(counts)
        sets = np.arange(items, dtype=np.min_scalar_type(items))[:, None]
        parents, subsets = np.zeros(items, np.int64), np.zeros((1, items), np.int32)
        return cls(sets, counts, parents, items, apart, subsets)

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
        return Level(sets, children.counts, children.parents, self.items, self.apart, subsets)

    def allowed(self, children: Children) -> Children:
        """Those whose item may join every item of its node."""
        if self.apart is None:
            return children
        for items in self.sets.T:
            children = children.take(~self.apart.overlap(items[children.parents], children.items))
        return children

    def later_siblings(self) -> Array:
        """For each node, how many follow it under the same parent."""
        ends = np.cumsum(np.bincount(self.parents))
        later: Array = ends[self.parents] - np.arange(1, len(self) + 1)
        return later

    def join(self, nodes: Array, later: Array) -> tuple[Array, Array]:
        """Apriori's join: each of the nodes with the item of each of its `later` siblings."""
        parents, items = np.repeat(nodes, later), self.last_items[ranges(nodes + 1, later)]
        if self.apart is None:
            return parents, items
        is_allowed = ~self.apart.overlap(self.last_items[parents], items)  # the only new pair
        return parents[is_allowed], items[is_allowed]

    def subsets_of(self, parents: Array, items: Array) -> Array:
        """For each node with one more item, the nodes that lack one item of it; -1 if none."""
        assert self.subsets is not None
        subsets = np.empty((self.size + 1, len(parents)), np.int32)
        for dropped, above in enumerate(self.subsets):
            subsets[dropped] = self._find(above.take(parents), items)
        subsets[-1] = parents
        return subsets

    def _find(self, parents: Array, items: Array) -> Array:
        """The node with this parent and a later item, or -1."""
        if self._table is not None:
            bases, table = self._table
            return table.take(bases.take(parents, mode="clip") + items)
        keys = parents * np.int64(self.items) + items
        nodes = np.searchsorted(self._keys, keys)
        return np.where(self._keys.take(nodes, mode="clip") == keys, nodes, -1)

    @cached_property
    def _keys(self) -> Array:
        keys: Array = self.parents * self.items + self.last_items
        return keys

    @cached_property
    def _table(self) -> tuple[Array, Array] | None:
        """Where that is small, a cell for each parent and later item, at its base plus the item.

        Parents without children, and one that stands for all after the last, share empty cells.
        """
        widths = np.zeros(self.parents[-1] + 2, np.int64)
        passed = self.sets[:, -2].astype(np.int64) if self.size > 1 else 0
        widths[self.parents] = self.items - passed
        ends = offsets_of(widths)[1:]
        if ends[-1] > _TABLE_CELLS_A_NODE * len(self):
            return None
        bases = np.where(widths > 0, ends, 0)
        table = np.full(ends[-1] + self.items, -1, np.int32)
        table[bases[self.parents] + self.last_items] = np.arange(len(self))
        return bases, table
