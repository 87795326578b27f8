"""Which of a few thousand rows hold a set, a bit for each row."""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array, Jagged


class ItemBitmaps:
    """A bitmap over `rows` for each item that occurs in them."""

    def __init__(self, rows: Jagged, codes: int) -> None:
        self.occurs = np.zeros(codes, bool)
        self.occurs[rows.values] = True
        self._lines = np.cumsum(self.occurs) * self.occurs  # line 0 is for the absent items
        self.words = -(-len(rows) // 64)
        self._bitmaps = np.zeros((int(self.occurs.sum()) + 1, self.words), np.uint64)
        add_bits(self._bitmaps, self._lines[rows.values] * (64 * self.words) + rows.row_ids())

    def of_items(self, codes: Array) -> Array:
        bitmaps: Array = self._bitmaps.take(self._lines[codes], axis=0)
        return bitmaps

    def holding(self, sets: Jagged) -> Array:
        """For each of one or more sets, none of them empty, the rows that hold all of it."""
        lines = self._lines[sets.values]
        starts, lasts = sets.offsets[:-1], sets.offsets[1:] - 1
        bitmaps: Array = self._bitmaps.take(lines[starts], axis=0)
        for position in range(1, int(sets.lengths.max())):
            bitmaps &= self._bitmaps.take(lines[np.minimum(starts + position, lasts)], axis=0)
        return bitmaps


def bitmap_of(flags: Array) -> Array:
    """A multiple of 64 flags as words."""
    return np.packbits(flags, bitorder="little").view("<u8")


def add_bits(bitmaps: Array, bits: Array) -> None:
    """Set these bits, numbered through all the lines."""
    np.bitwise_or.at(bitmaps.reshape(-1), bits >> 6, np.uint64(1) << (bits & 63).view(np.uint64))


def lowest_bit(words: Array) -> Array:
    """The position of the lowest set bit of each word."""
    positions: Array = np.bitwise_count(~words & (words - np.uint64(1)))
    return positions


def bits_of(bitmaps: Array) -> tuple[Array, Array]:
    """The line and the position of every set bit of these bitmaps."""
    cells = np.flatnonzero(bitmaps != 0)
    words = bitmaps.reshape(-1)[cells].astype("<u8", copy=False)
    bits = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
    lines, positions = np.divmod(64 * cells[bits >> 6] + (bits & 63), 64 * bitmaps.shape[1])
    return lines, positions
