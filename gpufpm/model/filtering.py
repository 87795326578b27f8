"""Which rows meet the criteria that look at one row at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any
from unicodedata import normalize

import numpy as np

from gpufpm.errors import OptionError, warn
from gpufpm.model.collection import Collection
from gpufpm.model.jagged import Array, Jagged, Rows, offsets_of
from gpufpm.model.labels import Labels
from gpufpm.model.shared_sets import SharedSets
from gpufpm.options.selecting import Criteria

Condition = Callable[["Candidates"], Array]
"""Gives a flag for each candidate."""

_ROWS_AT_ONCE = 1 << 18
_BITS_AT_ANY_SHIFT = 57
_FEW_CODES = 8  # comparing with each is then faster than a look-up


class Candidates:
    """The rows of a stretch of a table that are still in question."""

    def __init__(self, table: Collection) -> None:
        self._table = table
        self._all_sets = table._sets()
        self.sides = range(len(self._all_sets))
        self._of_shared: dict[tuple[int, Hashable], Array] = {}
        """Answers for each set of a side's table, which serve every stretch."""
        self.begin(slice(0, 0))

    def begin(self, stretch: slice) -> None:
        self._stretch = stretch
        self.rows: Rows = stretch

    def keep(self, flags: Array) -> None:
        kept = np.flatnonzero(flags)
        self.rows = kept + self.rows.start if isinstance(self.rows, slice) else self.rows[kept]

    def numbers(self, name: str) -> Array:
        return self._table._numbers(name, self.rows)

    def lengths(self, side: int) -> Array:
        sets = self._all_sets[side]
        if isinstance(sets, SharedSets):
            return self._looked_up(side, "lengths", lambda table: table.lengths)
        return _extents(sets, self.rows)[1]

    def hold(self, side: int, codes: Array) -> Array:
        """Whether the sets in this column hold one or more of the codes."""
        sets = self._all_sets[side]
        if isinstance(sets, Jagged):
            return self._hold(sets, self._stretch, self.rows, codes)

        def of_table(table: Jagged) -> Array:
            every = slice(0, len(table))
            return self._hold(table, every, every, codes)

        return self._looked_up(side, tuple(codes.tolist()), of_table)

    def _hold(self, sets: Jagged, stretch: slice, rows: Rows, codes: Array) -> Array:
        start, stop = sets.offsets[stretch.start], sets.offsets[stretch.stop]
        values = sets.values[start:stop]
        if len(codes) > _FEW_CODES:
            wanted = np.zeros(len(self._table.labels), bool)
            wanted[codes] = True
            hits = wanted.take(values, mode="clip")
        else:
            hits = reduce(np.logical_or, [values == code for code in codes.tolist() or [-1]])
        starts, lengths = _extents(sets, rows)
        return _any_within(hits, starts - start, lengths)

    def _looked_up(
        self, side: int, question: Hashable, of_table: Callable[[Jagged], Array]
    ) -> Array:
        sets = self._all_sets[side]
        assert isinstance(sets, SharedSets)
        if len(sets.table) > len(sets):
            sets = self._all_sets[side] = sets.trimmed()
        if (side, question) not in self._of_shared:
            self._of_shared[side, question] = of_table(sets.table)
        return self._of_shared[side, question].take(sets.indices[self.rows])


def _extents(sets: Jagged, rows: Rows) -> tuple[Array, Array]:
    """Where these rows start, and their lengths."""
    starts = sets.offsets[:-1][rows]
    return starts, sets.offsets[1:][rows] - starts


def meeting(table: Collection, conditions: Sequence[Condition]) -> Array:
    """The indices of the rows that meet every condition."""
    if not conditions:
        return np.arange(len(table))
    found: list[Any] = [np.empty(0, np.intp)]
    candidates = Candidates(table)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        candidates.begin(slice(start, min(start + _ROWS_AT_ONCE, len(table))))
        for condition in conditions:
            candidates.keep(flags := condition(candidates))
            if not flags.any():
                break
        found.append(candidates.rows)
    return np.concatenate(found)


def within(floors: Mapping[str, float], ceilings: Mapping[str, float]) -> list[Condition]:
    """Inclusive bounds on columns of numbers. NaN is within none."""

    def bounded(name: str, rows: Candidates) -> Array:
        numbers = rows.numbers(name)
        flags: Array = numbers >= floors[name] if name in floors else numbers <= ceilings[name]
        return flags & (numbers <= ceilings[name]) if name in floors and name in ceilings else flags

    return [partial(bounded, name) for name in {**floors, **ceilings}]


def on_items(labels: Labels, criteria: Criteria) -> Iterator[Condition]:
    """The conditions on all the items of a row, whichever side they are on."""
    if criteria.min_len > 1:
        yield lambda rows: _lengths(rows) >= criteria.min_len
    if (longest := criteria.max_len) is not None:
        yield lambda rows: _lengths(rows) <= longest
    included = labels.require(criteria.include, "include")
    excluded = _known(labels, criteria.exclude)
    if both := set(included) & set(excluded):
        raise OptionError(f"{labels[min(both)]!r} is in both `include` and `exclude`")
    for code in included:
        yield partial(_row_holds, np.array([code]))
    if len(excluded):
        yield lambda rows: ~_row_holds(excluded, rows)
    if criteria.search is not None:
        text = _folded(criteria.search)
        yield partial(_row_holds, np.flatnonzero([text in _folded(label) for label in labels]))


def _any_within(flags: Array, starts: Array, lengths: Array) -> Array:
    """For each of these ranges, whether a flag in it is true."""
    # As bits, the flags of a short range lie in the word at its first byte.
    bits = np.concatenate([np.packbits(flags, bitorder="little"), np.zeros(8, np.uint8)])
    words = np.ndarray(len(bits) - 7, "<u8", bits, strides=1)[starts >> 3]
    words >>= (starts & 7).view(np.uint64)
    words <<= (64 - lengths).view(np.uint64)  # NumPy shifts 64 or more to zero
    found: Array = words != 0
    if len(long := np.flatnonzero(lengths > _BITS_AT_ANY_SHIFT)):
        before = offsets_of(flags)
        found[long] = before[starts[long] + lengths[long]] > before[starts[long]]
    return found


def _row_holds(codes: Array, rows: Candidates) -> Array:
    return reduce(np.logical_or, [rows.hold(side, codes) for side in rows.sides])


def _lengths(rows: Candidates) -> Array:
    return reduce(np.add, map(rows.lengths, rows.sides))


def _known(labels: Labels, excluded: Sequence[Hashable]) -> Array:
    for label in excluded:
        try:
            labels.require([label], "exclude")
        except OptionError as error:
            warn(str(error))
    codes = labels.find(excluded)
    known: Array = codes[codes >= 0]
    return known


def _folded(label: Hashable) -> str:
    return normalize("NFC", str(label)).casefold()
