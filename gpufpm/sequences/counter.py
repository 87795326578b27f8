"""How the host's prefix tree is counted: a block of patterns at a time, depth first.

A pattern is a path of *steps*. A step is twice the rank of an item, plus 1 if the item joins the
last event and does not open a new one. Within an event the ranks descend, so that each pattern has
one path.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpufpm.errors import AllocationError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Rows, offsets_of
from gpufpm.sequences.closure import witnesses
from gpufpm.sequences.index import Index, Lists
from gpufpm.sequences.tally import Tally

OCCURRENCE_BYTES = 8
_BYTES_A_CHILD, _BYTES_A_STEP = 64, 4
_BLOCK_SHARE = 8
"""Of the memory that the stack has left, since deeper blocks need some too."""
_LEAST_BLOCK_SHARE = 1024
"""Of all its memory. With less, the launches would take all the time."""


class Extensions(NamedTuple):
    """Patterns that are one step longer than those of a block. Siblings lie side by side."""

    records: Array
    """For each, as uint32: its parent's row in the block, its step, its count and its room."""
    source: Any
    """What the counter keeps of the block, in order to go on from it."""

    @classmethod
    def of(cls, parents: Any, steps: Any, counts: Array, rooms: Any, source: Any) -> Extensions:
        records = np.empty((len(counts), 4), np.uint32)
        for column, values in zip(records.T, (parents, steps, counts, rooms), strict=True):
            column[:] = values
        return cls(records, source)

    @property
    def parents(self) -> Array:
        return self.records[:, 0]

    @property
    def steps(self) -> Array:
        return self.records[:, 1]

    @property
    def counts(self) -> Array:
        return self.records[:, 2]

    @property
    def rooms(self) -> Array:
        """At least the number of the occurrences of each."""
        return self.records[:, 3]


@frozen
class Nodes:
    """Patterns of one length, with the extensions to try."""

    length: int
    found: Extensions
    later: Array
    joint: Array
    """The ranks below these are tried in a later event, and in the last."""
    tags: dict[str, Array] = field(default_factory=dict)
    """Whatever else their search keeps of each."""

    def __len__(self) -> int:
        return len(self.later)

    @property
    def nbytes(self) -> int:
        arrays = self.found.records, self.later, self.joint, *self.tags.values()
        return sum(each.nbytes for each in arrays)

    def take(self, rows: Rows) -> Nodes:
        """By a slice, flags or ascending indices."""
        if not isinstance(rows, slice) and rows.dtype == bool:
            rows = slice(None) if rows.all() else np.flatnonzero(rows)

        def some(array: Array) -> Array:
            return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)

        found = Extensions(some(self.found.records), self.found.source)
        tags = {name: some(array) for name, array in self.tags.items()}
        return Nodes(self.length, found, some(self.later), some(self.joint), tags)


class Counter(ABC):
    """Counts patterns in some sequences."""

    items: int
    has_sets: bool = True
    """Whether an event may hold several items."""
    most_occurrences: int = 1 << 21
    """In the lists of a block, which should stay in a CPU's cache."""

    @abstractmethod
    def roots(self) -> Extensions:
        """A pattern of one item for each rank, in order."""

    @abstractmethod
    def extend(self, nodes: Nodes, least: int) -> Extensions:
        """The extensions of the nodes that reach the count `least`."""

    @abstractmethod
    def witnesses(self, paths: Array, slack: Array) -> Tally:
        """As `closure.witnesses`."""


class LocalCounter(Counter):
    """For sequences in this process's memory."""

    def __init__(self, index: Index, memory: int) -> None:
        self.index, self.memory = index, memory
        self.items, self.has_sets = index.items, index.has_sets
        self._item_lists: Lists = index.item_lists

    def roots(self) -> Extensions:
        steps, lists = 2 * np.arange(self.items), self._item_lists
        return Extensions.of(0, steps, self.index.firsts.lengths, lists.lengths, lists)

    def witnesses(self, paths: Array, slack: Array) -> Tally:
        return witnesses(self.index, paths, slack, self.memory)


@dataclass
class _Level:
    nodes: Nodes
    sizes: Array
    """The most bytes that extending the nodes before each can take."""
    rooms: Array
    share: float
    """Of the whole search."""
    taken: int = 0

    @property
    def share_left(self) -> float:
        return self.share * (1 - float(self.rooms[self.taken] / self.rooms[-1]))


class Stack:
    """The nodes that wait to be extended. It takes the newest first, within a budget of bytes."""

    def __init__(self, counter: Counter, budget: int) -> None:
        self._counter, self._budget = counter, budget
        self._levels: list[_Level] = []
        self._share = 1.0

    def __bool__(self) -> bool:
        return bool(self._levels)

    @property
    def done(self) -> float:
        """The finished share of the search, if equal lists led to equal subtrees."""
        return max(1 - sum(level.share_left for level in self._levels), 0.0)

    @property
    def newest(self) -> Nodes:
        level = self._levels[-1]
        return level.nodes.take(slice(level.taken, None))

    def push(self, nodes: Nodes) -> None:
        """The children of the last block, or the roots."""
        if len(nodes):
            rooms = offsets_of(nodes.found.rooms + 1)
            self._levels.append(_Level(nodes, offsets_of(most_bytes(nodes)), rooms, self._share))

    def pop(self, least: int) -> tuple[Nodes, Extensions]:
        """The next block, less the nodes below the count `least`, and its extensions."""
        level = self._levels[-1]
        while True:
            stop = self._stop(level)
            block = level.nodes.take(slice(level.taken, stop))
            block = block.take(block.found.counts >= least)
            try:
                extensions = self._counter.extend(block, least)
                break
            except AllocationError:
                if stop - level.taken == 1:
                    raise
                self._budget //= 2
        before, level.taken = level.share_left, stop
        self._share = before - level.share_left
        if stop == len(level.nodes):
            self._levels.pop()
        return block, extensions

    def _stop(self, level: _Level) -> int:
        held = sum(each.nodes.nbytes + each.nodes.found.source.nbytes for each in self._levels)
        size = max((self._budget - held) // _BLOCK_SHARE, self._budget // _LEAST_BLOCK_SHARE)
        limits = (level.sizes, size), (level.rooms, self._counter.most_occurrences)
        ends = (sums.searchsorted(sums[level.taken] + most, "right") for sums, most in limits)
        return max(int(min(ends)) - 1, level.taken + 1)


def most_bytes(nodes: Nodes) -> Array:
    """What extending each node takes if every extension is frequent."""
    child = _BYTES_A_CHILD + _BYTES_A_STEP * nodes.length
    children = nodes.later.astype(np.int64) + nodes.joint + 1
    sizes: Array = OCCURRENCE_BYTES * nodes.found.rooms.astype(np.int64) + child * children
    return sizes


def bounds_for(parents: Array, steps: Array, size: int) -> tuple[Array, Array]:
    """For each of `size` parents, the least `later` and `joint` that allow these steps."""
    bounds = np.zeros((size, 2), np.int64)
    np.maximum.at(bounds.reshape(-1), 2 * parents.astype(np.int64) + (steps & 1), (steps >> 1) + 1)
    return bounds[:, 0], bounds[:, 1]
