"""The counts of any sets: looked up where they are known, and asked for where they are not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.itemsets import CountSets, Itemsets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.packed import KeyTable, Packing, gather
from gpufpm.model.shared_sets import SharedSets, index_dtype, renumbered
from gpufpm.options.targets import TARGETS
from gpufpm.rules.bitmaps import ItemBitmaps, lowest_bit

_TABLE_BYTES_PER_SET = 64  # its count, its slots, and room to grow
_CLOSED_SETS_AT_ONCE = 1 << 12
_QUERIES_AT_ONCE = 1 << 12


class Sets(NamedTuple):
    """Packed sets of one length."""

    length: int
    words: Array


class _SetsOfLength:
    """The sets of one length whose counts are known. The given ones come first."""

    def __init__(self, width: int) -> None:
        self.table = KeyTable(width)
        self.counts: Array = np.empty(0, np.int64)
        self.given = 0
        self.rows: Array = np.empty(0, np.int32)
        """For each given set, its row in the itemsets."""


class SubsetCounts:
    """Remembers what `recount` answers, in about `memory` bytes."""

    def __init__(self, labels: Labels, recount: CountSets, memory: int) -> None:
        self.packing = Packing(labels.code_dtype)
        self._recount = recount
        self._memory = memory
        self._learned_bytes = 0
        self._by_length: dict[int, _SetsOfLength] = {}
        self._given = Jagged.empty(), np.empty(0, np.int64)

    def give(self, itemsets: Itemsets) -> None:
        """Start from these counts."""
        self._given = itemsets.sets, itemsets.counts
        for rows, matrix in itemsets.sets.by_length():
            known = self._of_length(matrix.shape[1])
            numbers = known.table.number(self.packing.pack(matrix))
            known.given = len(known.table)
            known.counts = np.empty(known.given, np.int64)
            known.counts[numbers] = itemsets.counts[rows]
            known.rows = np.empty(known.given, index_dtype(len(itemsets)))
            known.rows[numbers] = rows
            if (known.counts[numbers] != itemsets.counts[rows]).any():
                raise InputError("an itemset is listed twice, with different counts")

    def given(self) -> Iterator[tuple[Sets, Array]]:
        """The given itemsets, each once, with their counts."""
        for length, known in self._by_length.items():
            yield Sets(length, known.table.keys[:, : known.given]), known.counts[: known.given]

    def of(self, wanted: Sequence[Sets]) -> list[Array]:
        """The count of each set, with at most one call of `recount`."""
        found = zip(wanted, self.numbers(wanted), strict=True)
        return [self.counts(sets.length, numbers) for sets, numbers in found]

    def numbers(self, wanted: Sequence[Sets]) -> list[Array]:
        """The number of each set among those of its length. The next call may number them anew."""
        if self._learned_bytes > self._memory:
            self._forget()
        numbers = [self._of_length(length).table.number(words) for length, words in wanted]
        self._learn()
        return numbers

    def counts(self, length: int, numbers: Array, out: Array | None = None) -> Array:
        counts: Array = self._by_length[length].counts.take(numbers, out=out, mode="clip")
        return counts

    def shared(self, sets: Sets, numbers: Array, counts: Array) -> SharedSets:
        """Sets as a column, from their counts and the numbers that any one call gave them.

        If all were given, their table is that of the itemsets, and nothing is copied.
        """
        known, highest = self._by_length[sets.length], int(numbers.max(initial=0))
        if highest < known.given:
            return SharedSets(*self._given, gather(known.rows, numbers), is_borrowed=True)
        distinct, indices = renumbered(numbers, highest + 1)
        columns = np.empty(len(distinct), np.intp)
        columns[indices] = np.arange(len(indices))
        table = self.packing.unpack(gather(sets.words, columns), sets.length)
        return SharedSets(Jagged.from_matrix(table), gather(counts, columns), indices)

    def of_rows(self, sets: Jagged) -> Array:
        """The same for rows of ascending codes."""
        groups = list(sets.by_length())
        found = self.of([Sets(matrix.shape[1], self.packing.pack(matrix)) for _, matrix in groups])
        counts = np.empty(len(sets), np.int64)
        for (rows, _), part in zip(groups, found, strict=True):
            counts[rows] = part
        return counts

    def _of_length(self, length: int) -> _SetsOfLength:
        if length not in self._by_length:
            self._by_length[length] = _SetsOfLength(self.packing.width(length))
        return self._by_length[length]

    def _learn(self) -> None:
        uncounted = {
            known: self.packing.unpack(known.table.keys[:, len(known.counts) :], length)
            for length, known in self._by_length.items()
            if len(known.table) > len(known.counts)
        }
        if not uncounted:
            return
        rows = [Jagged.from_matrix(matrix.astype(np.int32)) for matrix in uncounted.values()]
        counts = self._recount(Jagged.concatenate(rows))
        for known, matrix in uncounted.items():
            known.counts = np.concatenate([known.counts, counts[: len(matrix)]])
            counts = counts[len(matrix) :]
            self._learned_bytes += 2 * matrix.nbytes + len(matrix) * _TABLE_BYTES_PER_SET

    def _forget(self) -> None:
        for known in self._by_length.values():
            if len(known.table) > known.given:
                known.table.truncate(known.given)
                known.counts = known.counts[: known.given].copy()
        self._learned_bytes = 0


def counter_without_data(itemsets: Itemsets) -> CountSets:
    """Derives the counts that `itemsets` determine, and refuses the others."""
    run = itemsets.run
    # A set has the count of its closure, which must not have been filtered out.
    complete = run.found == len(itemsets) and not run.include
    has_closures = complete and TARGETS[run.target].gives_every_count

    def count(sets: Jagged) -> Array:
        if has_closures and sets.lengths.min() >= run.min_len:
            return _counts_of_closures(itemsets, sets)
        shortest = sets.take(np.array([sets.lengths.argmin()]))
        raise InputError(
            f"the rules need the count of {list(itemsets.labels.decode(shortest)[0])}, which "
            "this result does not give: pass the baskets that it came from as `data`"
        )

    return count


def _counts_of_closures(closed: Itemsets, sets: Jagged) -> Array:
    """For each set, the count of the most frequent closed set that holds it."""
    order = np.argsort(-closed.counts)
    counts = np.zeros(len(sets), np.int64)
    for start in range(0, len(order), _CLOSED_SETS_AT_ONCE):
        open_rows = np.flatnonzero(counts == 0)
        if not len(open_rows):
            break
        block = order[start : start + _CLOSED_SETS_AT_ONCE]
        holders = ItemBitmaps(closed.sets.take(block), len(closed.labels))
        for first in range(0, len(open_rows), _QUERIES_AT_ONCE):
            rows = open_rows[first : first + _QUERIES_AT_ONCE]
            bitmaps = holders.holding(sets.take(rows))
            held = np.flatnonzero(bitmaps.any(axis=1))
            word = (bitmaps != 0).argmax(axis=1)[held]
            counts[rows[held]] = closed.counts[block[64 * word + lowest_bit(bitmaps[held, word])]]
    return counts
