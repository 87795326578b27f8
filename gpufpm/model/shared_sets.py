"""A column of sets that refers to a table of sets, as each side of a list of rules does.

Millions of rules have a few thousand distinct sides. So whatever depends on a side alone, such as
its count, its place in an order or its tuple of labels, is found once and then gathered.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, Rows, by_length
from gpufpm.model.packed import computed, concatenated, gather
from gpufpm.pickles import Reduced, reduced
from gpufpm.threads import in_pieces

_FEW = 64  # rows, or one row to so many sets: a pass over the table then costs more than it saves
_MANY = 32  # rows to a set: finding the sets in use then costs more than it saves


@frozen(eq=False)
class SharedSets:
    """Row i is `table[indices[i]]`. The table may hold a set twice, or one that no row uses."""

    table: Jagged
    """Rows of ascending codes."""
    table_counts: Array
    """For each of those, the baskets that hold it."""
    indices: Array
    is_borrowed: bool = False
    """Whether the table is that of some itemsets, and so takes no memory of its own."""

    @classmethod
    def of(cls, sets: Jagged, counts: Array) -> SharedSets:
        """With a set for each row."""
        return cls(sets, counts, np.arange(len(sets), dtype=index_dtype(len(sets))))

    @classmethod
    def concatenate(cls, parts: Sequence[SharedSets]) -> SharedSets:
        """Parts with one table still share it. Of several tables, the used sets are joined."""
        by_table: dict[tuple[int, int], list[int]] = {}
        for number, part in enumerate(parts):
            by_table.setdefault((id(part.table), id(part.table_counts)), []).append(number)
        if len(by_table) == 1:
            return parts[0]._at(concatenated([part.indices for part in parts]))
        dtype = index_dtype(sum(map(len, parts)))
        tables, counts, first = [], [], 0
        indices: dict[int, Array] = {}
        for numbers in by_table.values():
            sharing = cls.concatenate([parts[number] for number in numbers]).trimmed()
            moved = sharing.indices.astype(dtype) + first
            ends = np.cumsum([len(parts[number]) for number in numbers])
            indices.update(zip(numbers, np.split(moved, ends[:-1]), strict=True))
            tables.append(sharing.table)
            counts.append(sharing.table_counts)
            first += len(sharing.table)
        in_order = np.concatenate([indices[number] for number in range(len(parts))])
        return cls(Jagged.concatenate(tables), np.concatenate(counts), in_order)

    def __len__(self) -> int:
        return len(self.indices)

    def __reduce__(self) -> Reduced:
        own = self.trimmed()
        names = "table", "table_counts", "indices"
        return reduced("SharedSets", names, (own.table, own.table_counts, own.indices))

    @property
    def lengths(self) -> Array:
        if len(self.table) <= len(self):
            return gather(self.table.lengths, self.indices)
        offsets = self.table.offsets
        lengths: Array = gather(offsets[1:], self.indices) - gather(offsets, self.indices)
        return lengths

    @property
    def nbytes(self) -> int:
        """With as much of a table of its own as the rows can use."""
        table = 0 if self.is_borrowed else self.table.nbytes + self.table_counts.nbytes
        return self.indices.nbytes + min(table, table * len(self) // max(len(self.table), 1))

    def counts(self, rows: Rows = slice(None)) -> Array:
        return gather(self.table_counts, self.indices[rows])

    def slice(self, start: int, stop: int) -> SharedSets:
        return self._at(self.indices[start:stop])

    def take(self, rows: Array) -> SharedSets:
        """The rows at these indices."""
        return self._at(computed(lambda piece: self.indices.take(rows[piece]), len(rows)))

    def expanded(self) -> Jagged:
        """A copy of the set of each row."""
        return self.table.take(self.indices.astype(np.intp))

    def trimmed(self) -> SharedSets:
        """With a table of only the sets in use."""
        if self.are_few:
            return SharedSets.of(self.expanded(), self.counts())
        used, indices = renumbered(self.indices, len(self.table))
        if len(used) == len(self.table):
            return self
        return SharedSets(self.table.take(used), self.table_counts.take(used), indices)

    def each(self, of_sets: Callable[[Jagged], Array]) -> Array:
        """`of_sets(self.expanded())`, for a function that gives equal sets equal values."""
        if self.are_few:
            return of_sets(self.expanded())
        own = self if len(self.table) * _MANY < len(self) else self.trimmed()
        return gather(of_sets(own.table), own.indices)

    def recoded(self, codes: Array) -> SharedSets:
        """With `codes[code]` for each code."""
        own = self.trimmed()
        return SharedSets(own.table.map(codes).sort_rows(), own.table_counts, own.indices)

    def by_length(self) -> Iterator[tuple[Array, Array]]:
        return by_length(self.table.values, gather(self.table.offsets, self.indices), self.lengths)

    def shortlex_ranks(self) -> Array:
        return self.each(Jagged.shortlex_ranks)

    @property
    def are_few(self) -> bool:
        return len(self) < max(_FEW, len(self.table) // _FEW)

    def _at(self, indices: Array) -> SharedSets:
        return SharedSets(self.table, self.table_counts, indices, self.is_borrowed)


SetColumn = Jagged | SharedSets
"""Either form of a column of sets."""


def index_dtype(size: int) -> Any:
    return np.int32 if size < 2**31 else np.int64


def renumbered(indices: Array, size: int) -> tuple[Array, Array]:
    """The distinct ones of some indices below `size`, and the position of each index among them."""
    is_used = np.zeros(size, bool)
    in_pieces(lambda rows: is_used.__setitem__(indices[rows], True), len(indices))
    used = np.flatnonzero(is_used)
    positions = np.empty(size, index_dtype(len(used)))
    positions[used] = np.arange(len(used))
    return used, gather(positions, indices)


def expanded(sets: SetColumn) -> Jagged:
    return sets.expanded() if isinstance(sets, SharedSets) else sets


def each_set(sets: SetColumn, of_sets: Callable[[Jagged], Array]) -> Array:
    return sets.each(of_sets) if isinstance(sets, SharedSets) else of_sets(sets)


def item_total(sets: SetColumn) -> int:
    """The items in all the rows."""
    if isinstance(sets, Jagged):
        return len(sets.values)
    lengths = in_pieces(lambda rows: sets.slice(rows.start, rows.stop).lengths.sum(), len(sets))
    return int(sum(lengths))
