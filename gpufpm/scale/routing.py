"""Which rows each group of subtrees needs, as in parallel FP-growth.

Frequent items are ranked, rarest first, and the *root* of an itemset is its lowest rank. A group
is a run of roots. It needs the rows that hold one of them, and of those only the ranks from the
first root on, unless the target asks whether an earlier item could join the itemset.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufpm.engines.job import Workspace
from gpufpm.model.arrow import from_numpy
from gpufpm.model.jagged import Array, Jagged
from gpufpm.scale.budget import weight
from gpufpm.scale.numbering import recode_kept


class Block(NamedTuple):
    """Rows on their way to a group, in the narrowest types."""

    values: Array
    lengths: Array


class Plan(NamedTuple):
    bounds: list[int]
    """Group g has the roots from `bounds[g]` up to `bounds[g + 1]`. Later roots have no group."""
    heaviest: int
    """The greatest weight that one root needs."""


def ranked(ranks: Array, rows: Jagged) -> Jagged:
    """Rows of ascending ranks, without the items of rank -1 and the rows that this empties."""
    rows = recode_kept(ranks, rows)
    lengths = rows.lengths
    if not lengths.all():
        rows = Jagged.from_lengths(rows.values, lengths[lengths > 0])
    # One sort of (row, rank) pairs, in 32 bits where they fit.
    bits = int(rows.values.max(initial=0)).bit_length()
    pairs = np.arange(len(rows), dtype=np.min_scalar_type(max(len(rows) << bits, 1 << 16)))
    pairs = np.repeat(pairs << bits, rows.lengths)
    pairs |= rows.values.view(f"u{ranks.itemsize}")
    pairs.sort()
    pairs &= (1 << bits) - 1
    return Jagged(pairs.astype(ranks.dtype), rows.offsets)


def entries_needed(items: int, whole: bool, rows: Jagged, _: Workspace) -> Array:
    """For each root, the entries that it needs of these ranked rows."""
    lengths = rows.lengths
    needed = np.repeat((lengths if whole else rows.offsets[1:]).astype(float), lengths)
    if not whole:
        needed -= np.arange(len(needed), dtype=np.int32)
    return np.bincount(rows.values, needed, items).astype(np.int64)


def plan(
    counts: Array, needed: Array, rows: int, whole: bool, capacity: int, least_groups: int
) -> Plan:
    """Cut the roots into runs of about equal cost, each within `capacity`.

    The cost of a root is estimated by the weight of its rows, which a search has to walk.
    """
    costs = weight(counts, needed)
    too_heavy = np.flatnonzero(costs > capacity)
    roots = int(too_heavy[0]) if len(too_heavy) else len(costs)
    # Roots share rows, so a group never needs more than all the entries from its first root on.
    later = np.cumsum(counts[::-1])[::-1]
    if whole:
        later = np.full_like(later, counts.sum())
    ceilings = weight(np.minimum(later, rows), later)
    before = np.append(0, np.cumsum(costs[:roots]))
    share = -(-int(before[-1]) // least_groups)
    bounds = [0]
    while (first := bounds[-1]) < roots:
        next_share = (int(before[first]) // share + 1) * share
        stop = min(int(before.searchsorted(next_share)), roots)
        if ceilings[first] > capacity:
            stop = min(stop, int(before.searchsorted(before[first] + capacity, "right")) - 1)
        bounds.append(stop)
    return Plan(bounds, int(costs.max(initial=0)))


def route(bounds: list[int], items: int, whole: bool, rows: Jagged) -> Iterator[tuple[int, Block]]:
    """The block of these ranked rows that each group needs."""
    groups = len(bounds) - 1
    numbers = np.arange(groups + 1, dtype=np.min_scalar_type(groups))
    owners = np.repeat(numbers, np.diff([*bounds, items])).take(rows.values)
    opens = np.empty(len(owners), bool)  # is this a row's first entry in its group?
    np.not_equal(owners[1:], owners[:-1], out=opens[1:])
    opens[rows.offsets[:-1]] = True

    # Each entry's stretch of the part, as the bytes where it starts and stops.
    width = rows.values.itemsize
    kind = np.int32 if rows.values.nbytes < 2**31 else np.int64
    offsets, lengths = (rows.offsets * width).astype(kind), rows.lengths
    stretches = np.repeat(np.column_stack((offsets[:-1], offsets[1:])), lengths, axis=0)
    if not whole:
        stretches[:, 0] = np.arange(0, rows.values.nbytes, width, dtype=kind)

    owners = np.where(opens, owners, numbers[-1])
    order = np.argsort(owners, kind="stable")
    cuts = owners.searchsorted(numbers, sorter=order).tolist()
    narrow = np.min_scalar_type(lengths.max(initial=0))
    for group, (start, stop) in enumerate(pairwise(cuts)):
        if stop > start:
            taken = stretches.take(order[start:stop], axis=0)
            sizes = ((taken[:, 1] - taken[:, 0]) // width).astype(narrow)
            yield group, Block(_copy(rows.values, taken), sizes)


def _copy(values: Array, stretches: Array) -> Array:
    """Ascending stretches of bytes, joined. Arrow copies each at once; NumPy value by value.

    The stretches and the gaps between them are the strings of one binary array.
    """
    kind = pa.binary() if stretches.dtype == np.int32 else pa.large_binary()
    buffers = [None, pa.py_buffer(stretches), pa.py_buffer(values)]
    strings = pa.Array.from_buffers(kind, stretches.size - 1, buffers)
    wanted = from_numpy(np.arange(0, stretches.size, 2, dtype=stretches.dtype))
    return np.frombuffer(pc.take(strings, wanted, boundscheck=False).buffers()[2], values.dtype)


def joined(blocks: Iterable[Block]) -> Jagged:
    """The rows of a group, as a miner takes them."""
    values, lengths = zip(Block(np.empty(0, np.int8), np.empty(0, np.uint8)), *blocks, strict=True)
    return Jagged.from_lengths(np.concatenate(values, dtype=np.int32), np.concatenate(lengths))
