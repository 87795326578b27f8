"""The order of rows by several keys, found on every core.

NumPy sorts plain words many times as fast as it finds an order. So the leading bits of a row's
keys go into one word with its position, the words are sorted, and the rows that still tie go
round again with the next bits. The first round cuts the rows into runs that fit in a core's cache.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufpm.threads import ROWS_AT_ONCE, in_parallel, in_pieces, thread_count

Array = NDArray[Any]
Run = tuple[Array, Sequence[Array]]
"""A stretch of the order, and the keys that are to sort it."""

_FEW_ROWS = 512  # packing their keys takes longer than sorting by one key after another
_WORD_BITS = 64
_SIGN = np.uint64(1 << 63)


def order_by(keys: Sequence[Array]) -> Array:
    """`np.lexsort(keys[::-1])`: by the first key, with NaN last. Rows that tie keep their order."""
    size = len(keys[0])
    if size <= _FEW_ROWS:
        return np.lexsort(keys[::-1])
    order = np.empty(size, np.intp)
    in_pieces(lambda rows: np.copyto(order[rows], np.arange(rows.start, rows.stop)), size)
    short, long = [], [(order, keys)]
    while long:
        run = long.pop()
        if len(run[0]) <= 2 * ROWS_AT_ONCE:
            short.append(run)
        elif run[1]:
            long += _cut(*run)
    in_parallel(lambda run: _finish(*run), short)
    return order


def _cut(rows: Array, keys: Sequence[Array]) -> list[Run]:
    """Sorts rows by the leading bits of a key. Each run is short, or ties in those bits."""
    size, words = len(rows), np.empty(len(rows), np.uint64)

    def fetch(piece: slice) -> tuple[int, int]:
        words[piece] = values = _unsigned(keys[0].take(rows[piece]))
        return int(values.min()), int(values.max())

    extremes = [*chain(*in_pieces(fetch, size))]
    low, high = min(extremes), max(extremes)
    if low == high:
        return [(rows, keys[1:])]
    row_bits = len(keys[0]).bit_length()
    dropped = max((high - low).bit_length() + row_bits - _WORD_BITS, 0)
    mask = np.uint64((1 << row_bits) - 1)

    def pack(piece: slice) -> None:
        words[piece] = (words[piece] - low) >> dropped << row_bits | rows[piece].view(np.uint64)

    in_pieces(pack, size)
    _sort(words)
    in_pieces(lambda piece: np.copyto(rows[piece].view(np.uint64), words[piece] & mask), size)
    marks = words[ROWS_AT_ONCE::ROWS_AT_ONCE]
    starts, stops = words.searchsorted(marks & ~mask), words.searchsorted(marks | mask, "right")
    cuts = {0, size, *starts.tolist(), *stops[stops - starts > ROWS_AT_ONCE].tolist()}
    return [(rows[start:stop], keys) for start, stop in pairwise(sorted(cuts))]


def _sort(words: Array) -> None:
    """In place: halves are parted until each thread has one."""

    def halves(part: Array) -> tuple[Array, Array]:
        part.partition(middle := len(part) // 2)
        return part[:middle], part[middle:]

    parts = [words]
    while len(parts) < thread_count() and len(parts[0]) > ROWS_AT_ONCE:
        parts = [*chain(*in_parallel(halves, parts))]
    in_parallel(np.ndarray.sort, parts)


def _finish(rows: Array, keys: Sequence[Array]) -> None:
    """Sorts a short run in place."""
    places, tied = np.arange(len(rows)), rows.copy()
    groups: Array = np.zeros(len(rows), np.uint64)  # of rows that tie so far, numbered upwards
    waiting, rest = deque(keys), None
    while len(tied) and (waiting or rest is not None):
        place_bits = len(tied).bit_length()
        words, room = groups, _WORD_BITS - place_bits - int(groups[-1]).bit_length()
        while room and (waiting or rest is not None):
            values, rest = _unsigned(waiting.popleft().take(tied)) if rest is None else rest, None
            if words is groups and not _tells_apart(values, groups):
                continue
            values -= values.min()
            bits = int(values.max()).bit_length()
            if bits > room:
                values, rest, bits = values >> bits - room, values & (1 << bits - room) - 1, room
            words, room = words << bits | values, room - bits

        if (words[1:] < words[:-1]).any():
            words = words << place_bits | np.arange(len(tied), dtype=np.uint64)
            words.sort()
            moves, words = (words & (1 << place_bits) - 1).view(np.int64), words >> place_bits
            rows[places] = tied = tied.take(moves)
            rest = None if rest is None else rest.take(moves)

        opens = np.ones(len(tied) + 1, bool)
        opens[1:-1] = words[1:] != words[:-1]
        staying = np.flatnonzero(~(opens[:-1] & opens[1:]))
        places, tied = places.take(staying), tied.take(staying)
        groups = opens.take(staying).astype(np.uint64).cumsum()
        rest = None if rest is None else rest.take(staying)


def _tells_apart(values: Array, groups: Array) -> bool:
    return bool(((values[1:] != values[:-1]) & (groups[1:] == groups[:-1])).any())


def _unsigned(numbers: Array) -> Array:
    """Words in the order of the numbers, which it may overwrite."""
    if numbers.dtype.kind in "bu":
        return numbers.astype(np.uint64, copy=False)
    if numbers.dtype.kind != "f":
        return numbers.astype(np.int64, copy=False).view(np.uint64) ^ _SIGN
    numbers = np.add(numbers, 0.0, dtype=np.float64)  # -0 becomes 0
    numbers[np.isnan(numbers)] = np.nan  # it may have had a sign
    words: Array = (numbers.view(np.int64) >> 63).view(np.uint64)
    words |= _SIGN
    words ^= numbers.view(np.uint64)
    return words
