"""Sets of one length packed into 64-bit words, and exact lookups of them.

Packed sets are an array with a row for each word and a column for each set, so that NumPy's inner
loops run over the many sets and not over their few items. Unused bits are zero.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpufpm.model.jagged import Array

_ALL_BITS = np.uint64(2**64 - 1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_KEY = 3
_VACANT = -1


def gather(array: Array, columns: Array) -> Array:
    """`array[..., columns]` in rows, and twice as fast for leaving out the check of bounds."""
    return array.take(columns, axis=-1, mode="clip")


class Packing:
    """How codes of one integer type lie in words, the first item lowest."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype.newbyteorder("<")
        self._bits = 8 * dtype.itemsize
        self._per_word = 64 // self._bits

    def width(self, length: int) -> int:
        """The words in a set of this length."""
        return -(-length // self._per_word)

    def pack(self, matrix: Array) -> Array:
        rows, length = matrix.shape
        padded = np.zeros((rows, self.width(length) * self._per_word), self._dtype)
        padded[:, :length] = matrix
        return np.ascontiguousarray(padded.view("<u8").T, np.uint64)

    def unpack(self, sets: Array, length: int) -> Array:
        return self._padded(sets)[:, :length]

    def items(self, sets: Array, columns: Array, positions: Array) -> Array:
        """The item at each position of the set in each column."""
        padded = self._padded(sets)
        return gather(padded.reshape(-1), columns * padded.shape[1] + positions)

    def without(self, sets: Array, length: int, positions: Array) -> Array:
        """Each set less the item at its position."""
        change = sets >> np.uint64(self._bits)
        change[:-1] |= sets[1:] << np.uint64(64 - self._bits)
        change ^= sets
        bits_kept = np.maximum(positions * self._bits - 64 * np.arange(len(sets))[:, None], 0)
        change &= _ALL_BITS << bits_kept.view(np.uint64)  # NumPy shifts 64 or more to zero
        change ^= sets
        return change[: self.width(length - 1)]

    def appended(self, sets: Array, length: int, items: Array) -> Array:
        """Each set followed by its item."""
        last = items.astype(np.uint64) << np.uint64(length % self._per_word * self._bits)
        if length % self._per_word:
            return np.vstack([sets[:-1], sets[-1] | last])
        return np.vstack([sets, last])

    def _padded(self, sets: Array) -> Array:
        return np.ascontiguousarray(sets.T, "<u8").view(self._dtype)


class KeyTable:
    """Numbers distinct columns of words from zero up.

    A hash table with linear probing. Every hit is compared word by word.
    """

    def __init__(self, width: int) -> None:
        self._keys = np.zeros((width, 1), np.uint64)
        self._size = 0
        self._reserve(1)

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> Array:
        """The keys, by number."""
        return self._keys[:, : self._size]

    def number(self, keys: Array) -> Array:
        """The number of each key. Those that are new get the next ones."""
        numbers = self._probe(keys, adding=False)
        new = np.flatnonzero(numbers == _VACANT)
        if len(new):
            if self._size + len(new) > self._keys.shape[1]:
                self._reserve(max(self._size + len(new), 2 * self._size))
            numbers[new] = self._probe(gather(keys, new), adding=True)
        return numbers

    def truncate(self, size: int) -> None:
        """Forget the keys from this number on."""
        self._size = size
        self._reserve(max(size, 1))

    def _reserve(self, capacity: int) -> None:
        keys = self.keys
        self._keys = np.zeros((len(keys), capacity), np.uint64)
        self._keys[:, : self._size] = keys
        self._slot_bits = (_SLOTS_PER_KEY * capacity).bit_length()
        self._slots = np.full(1 << self._slot_bits, _VACANT, np.int32)
        numbers, slots = np.arange(self._size), self._home_slots(keys)
        while len(numbers):
            vacant = self._slots[slots] == _VACANT
            self._slots[slots[vacant]] = numbers[vacant]
            unplaced = self._slots[slots] != numbers
            numbers, slots = numbers[unplaced], self._next_slots(slots[unplaced])

    def _probe(self, keys: Array, adding: bool) -> Array:
        slots = self._home_slots(keys)
        numbers, clashes = self._visit(keys, slots, adding)
        waiting = clashes
        while len(waiting):
            keys, slots = gather(keys, clashes), self._next_slots(slots[clashes])
            numbers[waiting], clashes = self._visit(keys, slots, adding)
            waiting = waiting[clashes]
        return numbers

    def _visit(self, keys: Array, slots: Array, adding: bool) -> tuple[Array, Array]:
        """The number in each slot, and the columns whose slot holds another key."""
        if adding:
            self._claim(keys, slots)
        numbers = self._slots[slots].astype(np.intp)
        differs = (gather(self._keys, numbers) != keys).any(axis=0)
        return numbers, np.flatnonzero(differs & (numbers != _VACANT))

    def _claim(self, keys: Array, slots: Array) -> None:
        """Give each vacant slot to one of the keys that stand at it."""
        claimants = np.flatnonzero(self._slots[slots] == _VACANT)
        self._slots[slots[claimants]] = claimants
        winners = claimants[self._slots[slots[claimants]] == claimants]
        first, self._size = self._size, self._size + len(winners)
        self._slots[slots[winners]] = np.arange(first, self._size)
        self._keys[:, first : self._size] = gather(keys, winners)

    def _home_slots(self, keys: Array) -> Array:
        mixed: Array = np.zeros(keys.shape[1], np.uint64)
        for word in keys:
            mixed ^= word
            mixed *= _MIXER
            mixed ^= mixed >> np.uint64(32)
        mixed *= _MIXER
        mixed >>= np.uint64(64 - self._slot_bits)
        return mixed.view(np.int64)

    def _next_slots(self, slots: Array) -> Array:
        following: Array = (slots + 1) & (len(self._slots) - 1)
        return following
