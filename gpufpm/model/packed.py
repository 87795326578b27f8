"""An exact hash table for many keys at once.

Keys are an array with a row for each 64-bit word and a column for each key, so that NumPy's inner
loops run over the many keys and not over their few words.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from gpufpm.model.jagged import Array, offsets_of
from gpufpm.threads import in_parallel, in_pieces

VACANT = -1
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_KEY = 3
_WORTH_THREADS = 1 << 19  # values to copy


def gather(array: Array, columns: Array) -> Array:
    """`array[..., columns]` in rows, and faster for having no error for an index out of bounds."""
    if columns.size < _WORTH_THREADS or array.ndim + columns.ndim > 2 or array.dtype == object:
        return array.take(columns, axis=-1, mode="wrap")
    array = np.ascontiguousarray(array)
    return computed(lambda rows: array.take(columns[rows], mode="wrap"), len(columns))


def computed(of_rows: Callable[[slice], Array], size: int) -> Array:
    """`of_rows(slice(None))`, for a function that may be given the rows in pieces."""
    if size < _WORTH_THREADS:
        return of_rows(slice(None))
    whole = np.empty(size, of_rows(slice(0)).dtype)
    in_pieces(lambda rows: np.copyto(whole[rows], of_rows(rows)), size)
    return whole


def copied(array: Array) -> Array:
    return computed(array.__getitem__, len(array)) if len(array) >= _WORTH_THREADS else array.copy()


def concatenated(parts: Sequence[Array]) -> Array:
    """`np.concatenate`."""
    places = offsets_of([len(part) for part in parts]).tolist()
    if places[-1] < _WORTH_THREADS or any(part.ndim > 1 for part in parts):
        return np.concatenate(parts)
    whole = np.empty(places[-1], np.result_type(*parts))

    def copy(number: int) -> None:
        whole[places[number] : places[number + 1]] = parts[number]

    in_parallel(copy, range(len(parts)))
    return whole


class KeyTable:
    """Numbers distinct columns of words from zero up.

    A hash table with linear probing. Every hit is compared word by word.
    """

    def __init__(self, width: int, are_random: bool = False) -> None:
        """Keys that `are_random` need no hashing."""
        self._are_random = are_random
        self.fill(np.zeros((width, 0), np.uint64))

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> Array:
        """The keys, by number."""
        return self._keys[:, : self._size]

    def keys_of(self, numbers: Array, words: int | None = None) -> Array:
        return gather(self._keys[:words], numbers)

    def fill(self, keys: Array, spare: int = 0) -> tuple[Array, Array]:
        """Hold just these keys, with their columns as numbers.

        Of equal keys only one is ever found. Returns the others, and that one for each.
        """
        width, self._size = len(keys), int(keys.shape[1])
        if spare or not self._size:
            keys = np.hstack([keys, np.zeros((width, max(spare, 1)), np.uint64)])
        self._keys = np.ascontiguousarray(keys)
        self._slot_bits = (_SLOTS_PER_KEY * keys.shape[1]).bit_length()
        self._slots = np.full(1 << self._slot_bits, VACANT, np.int32)
        numbers, slots = np.arange(self._size, dtype=np.int32), self._home_slots(self.keys)
        self._slots[slots] = numbers
        self.telling_words = 1 if self._are_random else width
        """How many leading words tell these keys apart. They find a key that is surely there."""
        repeats = [np.empty((2, 0), np.intp)]
        while len(numbers):
            holders = gather(self._slots, slots)
            unplaced = np.flatnonzero(holders != numbers)
            pairs = np.stack([numbers[unplaced], holders[unplaced]])
            unequal = self.keys_of(pairs[0]) != self.keys_of(pairs[1])
            differs = unequal.any(axis=0)
            if (differs != unequal[0]).any():
                self.telling_words = width
            repeats.append(pairs[:, ~differs])
            numbers, slots = pairs[0, differs], self._next_slots(slots[unplaced[differs]])
            vacant = gather(self._slots, slots) == VACANT
            self._slots[slots[vacant]] = numbers[vacant]
        others, found = np.hstack(repeats)
        return others, found

    def find(self, keys: Array) -> Array:
        """The number of each key, or `VACANT`. Threads may do this at the same time."""
        return self._probe(keys, adding=False)

    def number(self, keys: Array) -> Array:
        """The number of each key. Those that are new get the next ones."""
        numbers = self.find(keys)
        new = np.flatnonzero(numbers == VACANT)
        if len(new):
            if self._size + len(new) > self._keys.shape[1]:
                self.fill(self.keys, spare=max(len(new), self._size // 2))
            numbers[new] = self._probe(gather(keys, new), adding=True)
        return numbers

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
        numbers = gather(self._slots, slots).astype(np.intp)
        clashes = np.flatnonzero(reduce(np.logical_or, self.keys_of(numbers, len(keys)) != keys))
        return numbers, clashes[numbers[clashes] != VACANT]

    def _claim(self, keys: Array, slots: Array) -> None:
        """Give each vacant slot to one of the keys that stand at it."""
        claimants = np.flatnonzero(self._slots[slots] == VACANT)
        self._slots[slots[claimants]] = claimants
        winners = claimants[self._slots[slots[claimants]] == claimants]
        first, self._size = self._size, self._size + len(winners)
        self._slots[slots[winners]] = np.arange(first, self._size)
        self._keys[:, first : self._size] = gather(keys, winners)

    def _home_slots(self, keys: Array) -> Array:
        hashes = keys[0] if self._are_random else _hashes(keys)
        slots: Array = hashes >> np.uint64(64 - self._slot_bits)
        return slots.view(np.int64)

    def _next_slots(self, slots: Array) -> Array:
        following: Array = (slots + 1) & (len(self._slots) - 1)
        return following


def _hashes(keys: Array) -> Array:
    mixed: Array = np.zeros(keys.shape[1], np.uint64)
    for word in keys:
        mixed ^= word
        mixed *= _MIXER
        mixed ^= mixed >> np.uint64(32)
    mixed *= _MIXER
    return mixed
