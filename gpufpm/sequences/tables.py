"""The bitmaps and masks of kernels/sequences/tables.cl."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.sequences.index import Index

MOST_ITEMS = 4096
_BYTES_AN_ENTRY = 96
"""Tables of more items would hold little but zeros, and scanning the entries is then faster."""
_MOST_EVENTS = 1 << 23
"""Of one sequence: a worker does not pause while it looks for an item's next event."""


class Tables(NamedTuple):
    items: int
    """They cover so many of the commonest."""
    bitmaps: Array
    masks: Array


def tables_of(index: Index, memory: int) -> Tables:
    """For as many items as are worth it and fit in `memory`."""
    events, holders = len(index.events), index.holders
    room = min(memory, _BYTES_AN_ENTRY * len(holders.values))
    items = min(index.items, MOST_ITEMS, 32 * (room // (8 * (events + 1))))
    if not index.query.reaches_the_end or index.lengths.max(initial=0) > _MOST_EVENTS:
        items = 0
    return Tables(items, _bitmaps(index, items), _masks(index, items))


def _bitmaps(index: Index, items: int) -> Array:
    """A word is read together with the next, also from one past the last event."""
    bitmaps = np.zeros((items, len(index.events) // 64 + 2), np.uint64)
    holders = index.holders.slice(0, items)
    words = (np.arange(items) * bitmaps.shape[1]).repeat(holders.lengths) + (holders.values >> 6)
    np.add.at(bitmaps.reshape(-1), words, np.uint64(1) << (holders.values & 63))
    return bitmaps


def _masks(index: Index, items: int) -> Array:
    """An item follows a run of each customer's events: from the first to one before its last."""
    masks = np.zeros((-(-items // 32), len(index.events) + 1), np.uint32)
    firsts, flat = index.firsts.slice(0, items), masks.reshape(-1)
    if not len(firsts.values):
        return masks
    lasts = index.holders.values.take(
        np.append(firsts.values[1:], index.holders.offsets[items]) - 1
    )
    stops = lasts if index.query.min_gap is None else index.opens.searchsorted(lasts, "right")
    ranks = np.arange(items, dtype=np.uint32)
    planes = (ranks // 32 * np.int64(masks.shape[1])).repeat(firsts.lengths)
    bits = (np.uint32(1) << ranks % 32).repeat(firsts.lengths)
    np.add.at(flat, planes + index.begins.take(lasts), bits)
    np.subtract.at(flat, planes + stops, bits)
    np.add.accumulate(flat, out=flat)
    return masks
