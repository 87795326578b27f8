"""Rows of unequal length in two flat arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpufpm.frozen import frozen
from gpufpm.model.ordering import order_by
from gpufpm.pickles import stable_pickle

Array = NDArray[Any]
Rows = slice | Array

_VALUES_AT_ONCE = 1 << 15  # their positions stay in the cache


def offsets_of(lengths: ArrayLike) -> Array:
    """Where each row starts, followed by where the last one ends."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """`arange(start, start + length)` for every pair, joined."""
    return _ranges(starts, lengths, offsets_of(lengths))


def _ranges(starts: Array, lengths: Array, offsets: Array) -> Array:
    positions: Array = (starts - offsets[:-1]).repeat(lengths)
    positions += np.arange(offsets[-1])
    return positions


def spans(offsets: Array, most: int) -> Iterator[tuple[int, int]]:
    """Cut rows into runs `(start, stop)` of at most `most` values, or of one longer row."""
    start = 0
    while start < len(offsets) - 1:
        fitting = int(np.searchsorted(offsets, offsets[start] + most, side="right")) - 1
        stop = max(fitting, start + 1)
        yield start, stop
        start = stop


def by_length(values: Array, starts: Array, lengths: Array) -> Iterator[tuple[Array, Array]]:
    """`Jagged.by_length` for rows that lie anywhere in `values`."""
    for length in np.flatnonzero(np.bincount(lengths)):
        rows = np.flatnonzero(lengths == length)
        yield rows, _equal_rows(values, starts[rows], int(length))


def _equal_rows(values: Array, starts: Array, length: int) -> Array:
    """The matrix of the rows of this length that start there."""
    if not length or values.dtype == object or not values.flags.c_contiguous:
        rows: Array = sliding_window_view(values, length)[starts]
        return rows
    # As one opaque element each, rows are copied four times as fast.
    size = values.itemsize
    windows = np.ndarray(len(values) - length + 1, f"V{length * size}", values, strides=size)
    return windows[starts].view(values.dtype).reshape(-1, length)


def _words(matrix: Array) -> list[Array]:
    """The columns packed into as few as hold them, and at least one."""
    bits = int(matrix.max(initial=1)).bit_length()
    words = []
    for start in range(0, max(matrix.shape[1], 1), 63 // bits):
        words.append(word := np.zeros(len(matrix), np.int64))
        for column in matrix.T[start : start + 63 // bits]:
            word <<= bits
            word |= column
    return words


@stable_pickle
@frozen(eq=False)
class Jagged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`. Offsets are int64 and start at zero."""

    values: Array
    offsets: Array

    @classmethod
    def empty(cls, dtype: DTypeLike = np.int32) -> Jagged:
        return cls(np.empty(0, dtype), np.zeros(1, np.int64))

    @classmethod
    def from_lengths(cls, values: Array, lengths: ArrayLike) -> Jagged:
        return cls(values, offsets_of(lengths))

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]], dtype: DTypeLike = np.int32) -> Jagged:
        values = np.array([value for row in rows for value in row], dtype)
        return cls.from_lengths(values, [len(row) for row in rows])

    @classmethod
    def from_matrix(cls, matrix: Array) -> Jagged:
        rows, width = matrix.shape
        return cls(matrix.reshape(-1), np.arange(rows + 1, dtype=np.int64) * width)

    @classmethod
    def concatenate(cls, parts: Sequence[Jagged]) -> Jagged:
        if len(parts) <= 1:
            return parts[0] if parts else cls.empty()
        values = np.concatenate([part.values for part in parts])
        return cls.from_lengths(values, np.concatenate([part.lengths for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.offsets.nbytes

    def row_ids(self, dtype: DTypeLike = np.int64) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=dtype), self.lengths)

    def slice(self, start: int, stop: int) -> Jagged:
        offsets = self.offsets[start : stop + 1]
        return Jagged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: Array) -> Jagged:
        """The rows at these indices, or where this mask is true."""
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        offsets = offsets_of(lengths)
        if offsets[-1] <= _VALUES_AT_ONCE:
            return Jagged(self.values.take(_ranges(starts, lengths, offsets)), offsets)
        values = np.empty(offsets[-1], self.values.dtype)
        for first, stop in spans(offsets, _VALUES_AT_ONCE):
            some, target = slice(first, stop), values[offsets[first] : offsets[stop]]
            if (lengths[some] == lengths[first]).all():  # as is usual in a search's answer
                target[:] = _equal_rows(self.values, starts[some], int(lengths[first])).ravel()
            else:
                self.values.take(ranges(starts[some], lengths[some]), out=target, mode="clip")
        return Jagged(values, offsets)

    def beside(self, other: Jagged) -> Jagged:
        """Each row followed by the same row of `other`."""
        values = np.empty(len(self.values) + len(other.values), np.int32)
        offsets = self.offsets + other.offsets
        values[ranges(offsets[:-1], self.lengths)] = self.values
        values[ranges(offsets[:-1] + self.lengths, other.lengths)] = other.values
        return Jagged(values, offsets)

    def keep(self, mask: Array) -> Jagged:
        """Every row, with only the values where `mask` is true."""
        return Jagged(self.values[mask], offsets_of(mask)[self.offsets])

    def without(self, places: Array) -> Jagged:
        """Like `keep`, for a few ascending places."""
        return Jagged(
            np.delete(self.values, places), self.offsets - places.searchsorted(self.offsets)
        )

    def map(self, table: Array) -> Jagged:
        """Each value replaced by `table[value]`."""
        return Jagged(table[self.values], self.offsets)

    def row_sums(self, addends: Array) -> Array:
        """Per row, the sum of `addends`, which holds an integer or a flag for each value."""
        return np.diff(offsets_of(addends)[self.offsets])

    def sort_rows(self) -> Jagged:
        """Each row in ascending order. Values lie in [0, 2**32)."""
        keys = self.row_ids()
        keys <<= 32
        keys |= self.values
        keys.sort()
        keys &= 0xFFFFFFFF
        return Jagged(keys.astype(self.values.dtype), self.offsets)

    def transpose(self, columns: int) -> Jagged:
        """For each value below `columns`, the rows that hold it, ascending, as uint32."""
        # One sort of (value, row) pairs, in 32 bits where they fit.
        bits = len(self).bit_length()
        kind: Any = np.uint32 if bits + columns.bit_length() <= 32 else np.uint64
        pairs: Array = self.values.astype(kind)
        pairs <<= bits
        pairs |= self.row_ids(np.uint32)
        pairs.sort()
        offsets = pairs.searchsorted(np.arange(columns + 1, dtype=kind) << bits)
        pairs &= (1 << bits) - 1
        return Jagged(pairs.astype(np.uint32, copy=False), offsets.astype(np.int64, copy=False))

    def by_length(self) -> Iterator[tuple[Array, Array]]:
        """For each length that occurs, shortest first: the indices of its rows, and the rows."""
        return by_length(self.values, self.offsets, self.lengths)

    def shortlex_order(self) -> Array:
        """The indices that sort the rows by length, then value by value."""
        return order_by([self.shortlex_ranks()])

    def shortlex_ranks(self) -> Array:
        """Numbers that rise in that order, and are equal for equal rows. No value is negative."""
        ranks = np.empty(len(self), np.min_scalar_type(-len(self) - 1))
        first = 0
        for rows, matrix in self.by_length():
            words = _words(matrix)
            order = order_by(words)
            differ = [np.diff(word.take(order)) != 0 for word in words]
            ranks[rows.take(order)] = first + offsets_of(np.logical_or.reduce(differ))
            first += len(rows)
        return ranks

    def tuples(self) -> list[tuple[Any, ...]]:
        values = tuple(self.values.tolist())
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]
