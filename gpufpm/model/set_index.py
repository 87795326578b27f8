"""Sets of items as numbers, with their counts and the ways from one set to another.

Each item has a random key of 128 bits, and a set's key is the sum of its items' keys. So taking an
item or a whole part from a set is a subtraction and a look-up, however long the set is. Two sets
share a key with a chance of 2**-128: less than 10**-20 for any pair among a billion sets.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array, Jagged, ranges, spans
from gpufpm.model.packed import VACANT, KeyTable, gather
from gpufpm.model.shared_sets import SetColumn, SharedSets, index_dtype
from gpufpm.threads import ROWS_AT_ONCE, in_parallel

_KEY_WORDS = 2
BYTES_PER_SET = 88
"""Beside its items: its key, slots, count, length and offset, and room to grow."""


class SetIndex:
    """The given sets have their rows as numbers, and the empty set comes next.

    Any other set is *learned* when it is first named: it gets the next number, and `recount` is
    asked for its count. That never happens within an index that `is_complete`, which threads may
    therefore share.
    """

    def __init__(
        self,
        sets: Jagged,
        counts: Array,
        transactions: int,
        codes: int,
        recount: Callable[[Jagged], Array] | None = None,
    ) -> None:
        """`sets` has ascending codes below `codes`."""
        self._given, self._given_counts, self._recount = sets, counts, recount
        self.empty = len(sets)
        self._values, self._offsets = sets.values, np.append(sets.offsets, sets.offsets[-1])
        self._counts, self._lengths = np.append(counts, transactions), np.diff(self._offsets)
        random = np.frombuffer(os.urandom(8 * _KEY_WORDS * codes), np.uint64)
        self._item_keys = random.reshape(_KEY_WORDS, codes)
        self._table = KeyTable(_KEY_WORDS, are_random=True)
        keys = self._keys_of(Jagged(self._values, self._offsets))
        self.repeats, originals = self._table.fill(keys)
        """The given rows whose set has the number of another row."""
        if (self.counts(self.repeats) != self.counts(originals)).any():
            raise InputError("an itemset is listed twice, with different counts")
        self.links = self._links()
        """For each item of each given set, the set without it. None if any of these is missing."""

    def __len__(self) -> int:
        return len(self._table)

    @property
    def is_complete(self) -> bool:
        """Whether every subset of every set was given."""
        return self.links is not None and len(self) == self.empty + 1

    @property
    def known(self) -> tuple[Jagged, Array]:
        """Every set by its number, and its count."""
        return Jagged(self._values, self._offsets[: len(self) + 1]), self._counts[: len(self)]

    @cached_property
    def distinct_counts(self) -> Array:
        """Of the given sets and the empty one, ascending."""
        counts = np.sort(self._counts[: self.empty + 1]).astype(np.int64, copy=False)
        distinct: Array = counts[np.append(True, counts[1:] != counts[:-1])]
        return distinct

    def has_table_of(self, sets: SetColumn) -> bool:
        return isinstance(sets, SharedSets) and sets.table is self._given

    def counts(self, sets: Array) -> Array:
        return gather(self._counts, sets)

    def lengths(self, sets: Array) -> Array:
        return gather(self._lengths, sets)

    def items(self, sets: Array, position: int | Array) -> Array:
        """The code at this position of each set."""
        return gather(self._values, gather(self._offsets, sets) + position)

    def expanded(self, sets: Array) -> Jagged:
        return self.known[0].take(sets)

    def column(self, sets: Array) -> SharedSets:
        """If all of them were given, their table is the given one, and nothing is copied."""
        if sets.max(initial=0) < self.empty:
            rows = sets.astype(index_dtype(self.empty), copy=False)
            return SharedSets(self._given, self._given_counts, rows, is_borrowed=True)
        distinct, rows = np.unique(sets, return_inverse=True)
        table, counts = self.expanded(distinct), self.counts(distinct)
        return SharedSets(table, counts, rows.astype(index_dtype(len(distinct))))

    def numbers(self, sets: SetColumn) -> Array:
        if isinstance(sets, Jagged):
            return self._numbered(self._keys_of(sets), sets.take)
        return sets.indices if self.has_table_of(sets) else sets.each(self.numbers)

    def without(self, sets: Array, position: int | Array) -> Array:
        """Each set less its item at this position."""
        places = gather(self._offsets, sets)
        places += position
        if self.links is not None and self.is_complete:
            return gather(self.links, places)

        def spell(rows: Array) -> Jagged:
            wholes = self.expanded(sets[rows])
            return wholes.without(wholes.offsets[:-1] + np.broadcast_to(position, len(sets))[rows])

        keys = self._table.keys_of(sets) - gather(self._item_keys, gather(self._values, places))
        return self._checked(self._numbered(keys, spell), sets)

    def difference(self, wholes: Array, parts: Array) -> Array:
        """Each whole less a subset of it."""

        def spell(rows: Array) -> Jagged:
            pair = self.expanded(wholes[rows]), self.expanded(parts[rows])
            every, leaving = (sets.row_ids() << 32 | sets.values for sets in pair)
            return pair[0].without(every.searchsorted(leaving))

        keys = self._table.keys_of(wholes, self._words)
        keys -= self._table.keys_of(parts, self._words)
        rests = self._numbered(keys, spell)
        return rests if self.is_complete else self._checked(rests, wholes)

    def union(self, first: Array, second: Array) -> Array:
        """Of sets that share no item. In a complete index, a given set must hold both."""

        def spell(rows: Array) -> Jagged:
            return self.expanded(first[rows]).beside(self.expanded(second[rows])).sort_rows()

        keys = self._table.keys_of(first, self._words)
        keys += self._table.keys_of(second, self._words)
        return self._numbered(keys, spell)

    def tails(self, sets: Array, position: int) -> Array:
        """The items of each set from this position on."""
        lengths = self.lengths(sets) - position
        places = ranges(gather(self._offsets, sets) + position, lengths)
        return self.numbers(Jagged.from_lengths(gather(self._values, places), lengths))

    def are_generators(self, sets: Array) -> Array:
        """Whether each set is rarer than all its subsets."""
        if self.is_complete:
            return gather(self._generators, sets)
        lengths = self.lengths(sets)
        parts = Jagged.from_lengths(sets.repeat(lengths), lengths)
        positions = ranges(np.zeros_like(lengths), lengths)
        equal = self.counts(self.without(parts.values, positions)) == self.counts(parts.values)
        flags: Array = parts.row_sums(equal) == 0
        return flags

    def forget(self, size: int, allowed_bytes: int) -> None:
        """Forget the sets from number `size` on, if they take more memory than allowed."""
        items = int(self._offsets[len(self)] - self._offsets[size])
        if BYTES_PER_SET * (len(self) - size) + 2 * self._values.itemsize * items > allowed_bytes:
            self._table.fill(self._table.keys[:, :size])

    @property
    def _words(self) -> int:
        """Those of a key that find a subset of a given set."""
        return self._table.telling_words if self.is_complete else _KEY_WORDS

    @cached_property
    def _generators(self) -> Array:
        assert self.links is not None
        sets, counts = self.known
        equal = self.counts(self.links) == counts.repeat(sets.lengths)
        flags: Array = sets.row_sums(equal) == 0
        return flags

    def _keys_of(self, sets: Jagged) -> Array:
        keys = np.empty((_KEY_WORDS, len(sets)), np.uint64)

        def add_up(span: tuple[int, int]) -> None:
            some = sets.slice(*span)
            for sums, of_items in zip(keys, gather(self._item_keys, some.values), strict=True):
                sums[slice(*span)] = some.row_sums(of_items.view(np.int64)).view(np.uint64)

        in_parallel(add_up, list(spans(sets.offsets, ROWS_AT_ONCE)))
        return keys

    def _links(self) -> Array | None:
        sets, missing = self._given, False
        links = np.empty(len(sets.values), index_dtype(len(self)))

        def link(span: tuple[int, int]) -> None:
            nonlocal missing
            if missing:
                return
            some, places = sets.slice(*span), slice(*sets.offsets[list(span)])
            wholes = some.row_ids() + span[0]
            keys = self._table.keys_of(wholes)
            keys -= gather(self._item_keys, some.values)
            parts = self._table.find(keys)
            if parts.min(initial=0) == VACANT:
                missing = True
            else:
                links[places] = self._checked(parts, wholes)

        in_parallel(link, list(spans(sets.offsets, ROWS_AT_ONCE)))
        return None if missing else links

    def _checked(self, parts: Array, wholes: Array) -> Array:
        if (self.counts(parts) < self.counts(wholes)).any():
            raise InputError(
                "these counts cannot come from one database: "
                "an itemset is more frequent than a part of it"
            )
        return parts

    def _numbered(self, keys: Array, spell: Callable[[Array], Jagged]) -> Array:
        """`spell` gives the items of the sets in some columns of `keys`."""
        known = len(self)
        numbers = self._table.number(keys)
        if len(self) > known:
            columns, new = np.empty(len(self) - known, np.intp), np.flatnonzero(numbers >= known)
            columns[numbers[new] - known] = new
            self._learn(known, spell(columns))
        return numbers

    def _learn(self, first: int, sets: Jagged) -> None:
        assert self._recount is not None
        counts = self._recount(Jagged(sets.values.astype(np.int32), sets.offsets))
        end = int(self._offsets[first])
        self._counts = _written(self._counts, first, counts)
        self._lengths = _written(self._lengths, first, sets.lengths)
        self._values = _written(self._values, end, sets.values)
        self._offsets = _written(self._offsets, first + 1, sets.offsets[1:] + end)


def _written(array: Array, start: int, values: Array) -> Array:
    """The array, or a longer copy of it, with these values from `start` on."""
    stop = start + len(values)
    if stop > len(array):
        longer = np.empty(max(stop, 3 * len(array) // 2), array.dtype)
        longer[:start] = array[:start]
        array = longer
    array[start:stop] = values
    return array
