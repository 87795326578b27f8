"""Which rows each group of subtrees needs, as in parallel FP-growth.

Frequent items are ranked, rarest first, and the *root* of an itemset is its lowest rank. A group
is a run of roots. It needs the rows that hold one of them, and of those only the ranks from the
first root on, unless the target asks whether an earlier item could join the itemset.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from gpufpm.engines.budget import weight
from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges, spans
from gpufpm.model.transactions import count_codes
from gpufpm.model.weighted import Weighted, occupied, weighted, weights_of
from gpufpm.opencl.choice import trusted
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.retry import in_halves
from gpufpm.opencl.shaped import busy_groups, download, shaped_program, upload
from gpufpm.scale.numbering import recode_kept
from gpufpm.workspace import Workspace

_MOST_COPIES = 8
"""A long row goes to many groups. One launch writes at most so many times the part."""
_FEWEST_LANES = 16  # in a group on any GPU
_MOST_A_GPU_LANE = 1 << 20
"""Ranks that it may read and write, which takes far less than a driver waits before a reset."""


class Block(NamedTuple):
    """Rows on their way to a group, in the narrowest types."""

    values: Array
    lengths: Array
    weights: Array | None = None


class Plan(NamedTuple):
    bounds: list[int]
    """Group g has the roots from `bounds[g]` up to `bounds[g + 1]`. Later roots have no group."""
    heaviest: int
    """The greatest weight that one root needs."""


def ranked(ranks: Array, rows: Jagged) -> Jagged:
    """Rows of ascending ranks, without the items of rank -1 and the rows that this empties."""
    rows = occupied(recode_kept(ranks, rows))
    # One sort of (row, rank) pairs, in 32 bits where they fit.
    bits = int(rows.values.max(initial=0)).bit_length()
    pairs = np.arange(len(rows), dtype=np.min_scalar_type(max(len(rows) << bits, 1 << 16)))
    pairs = np.repeat(pairs << bits, rows.lengths)
    pairs |= rows.values.view(f"u{ranks.itemsize}")
    pairs.sort()
    pairs &= (1 << bits) - 1
    return replace(rows, values=pairs.astype(ranks.dtype))


def entries_needed(items: int, whole: bool, rows: Jagged, _: Workspace) -> Array:
    """For each root, the entries that it needs of these ranked rows."""
    lengths = rows.lengths
    needed = np.repeat((lengths if whole else rows.offsets[1:]).astype(float), lengths)
    if not whole:
        needed -= np.arange(len(needed), dtype=np.int32)
    if isinstance(rows, Weighted):
        needed *= np.repeat(rows.copies, lengths)
    return np.bincount(rows.values, needed, items).astype(np.int64)


def rows_held(items: int, rows: Weighted, _: Workspace) -> Array:
    """For each root, and then for all, how many rows a miner holds: weights hide that."""
    return np.append(count_codes(rows, items, rows.copies), rows.copies.sum())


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


def route(
    bounds: list[int], items: int, whole: bool, rows: Jagged, workspace: Workspace
) -> Iterator[tuple[int, Block]]:
    """The block of these ranked rows that each group needs."""
    if not len(rows):
        return
    owners = np.repeat([*range(len(bounds) - 1), -1], np.diff([*bounds, items])).astype(np.int32)
    narrow = np.min_scalar_type(rows.lengths.max())
    plain = not isinstance(rows, Weighted)  # the kernel does not tell where a stretch came from
    blocks = (
        _route_on_device(owners, whole, rows, workspace.devices[0])
        if plain
        and workspace.devices
        and _suits(workspace.devices[0], rows, len(bounds) - 1)
        and trusted(workspace.devices[0], "route", rows.values.itemsize)
        else _route_on_host(owners, whole, rows)
    )
    for group, block in blocks:
        yield group, block._replace(lengths=block.lengths.astype(narrow))


def _suits(device: Device, rows: Jagged, groups: int) -> bool:
    """A lane takes whole rows, and may copy each to as many groups as it has ranks."""
    if device.shape == "cpu":
        return True
    lengths = rows.lengths
    workers = _workers(device, _FEWEST_LANES, rows, groups)
    firsts = np.arange(0, len(rows), -(-len(rows) // workers))
    ranks = np.add.reduceat(lengths * (1 + np.minimum(lengths, groups)), firsts)
    return bool(ranks.max() <= _MOST_A_GPU_LANE)


def _workers(device: Device, lanes: int, rows: Jagged, groups: int) -> int:
    """Each has a cursor for each group, and those should take less room than the rows."""
    return min(busy_groups(device) * lanes, len(rows.values) // (8 * groups) + 1)


def _route_on_device(
    owners: Array, whole: bool, rows: Jagged, device: Device
) -> Iterator[tuple[int, Block]]:
    def measured(taken: slice) -> _Stretches:
        return _Stretches(owners, whole, rows.slice(taken.start, taken.stop), device)

    for stretches in in_halves(measured, 0, len(rows)):
        for first, stop in spans(stretches.starts[:, 1], _MOST_COPIES * stretches.entries):
            yield from chain.from_iterable(in_halves(stretches.copy, first, stop))


class _Stretches:
    """Rows on a device, and where the stretch of each goes among those of its group."""

    def __init__(self, owners: Array, whole: bool, rows: Jagged, device: Device) -> None:
        self.entries = len(rows.values)
        self._owners, self._device, self._dtype = owners, device, rows.values.dtype
        self._program = shaped_program("route.cl", device, RANK_BYTES=self._dtype.itemsize)
        self._lanes = min(map(self._program.lanes, ("measure_stretches", "copy_stretches")))
        groups = int(owners.max()) + 1
        self._workers = _workers(device, self._lanes, rows, groups)
        share = -(-len(rows) // self._workers)
        self._rows = upload(rows.values, device), upload(rows.offsets, device), len(rows), share
        self._dealing = groups, int(whole)

        tallies = upload(np.zeros((self._workers, groups, 2), np.int64), device)
        self._launch("measure_stretches", owners, tallies)
        sizes = tallies.device2host()
        self.starts = np.column_stack([offsets_of(column) for column in sizes.sum(axis=0).T])
        """For each group, the rows and the ranks of the groups before it."""
        self._cursors = self.starts[:-1] + sizes.cumsum(axis=0) - sizes

    def copy(self, groups: slice) -> list[tuple[int, Block]]:
        first, stop, owners = groups.start, groups.stop, self._owners
        edges = self.starts[first : stop + 1] - self.starts[first]
        lengths, copies = (np.empty(size, self._dtype) for size in edges[-1])
        wanted = np.where((owners >= first) & (owners < stop), owners, -1)
        with download(self._device, lengths, copies) as packs:
            cursors = upload(self._cursors - self.starts[first], self._device)
            self._launch("copy_stretches", wanted, cursors, *packs)
        return [
            (group, Block(copies[begin[1] : end[1]], lengths[begin[0] : end[0]]))
            for group, (begin, end) in enumerate(pairwise(edges.tolist()), first)
            if end != begin
        ]

    def _launch(self, kernel: str, owners: Array, *packs: MemPack) -> None:
        arguments = *self._rows, upload(owners, self._device), *self._dealing, *packs
        self._program.launch(kernel, self._workers, *arguments, group_size=self._lanes)


def _route_on_host(owners: Array, whole: bool, rows: Jagged) -> Iterator[tuple[int, Block]]:
    keys = owners[rows.values].astype(np.int64) * len(rows) + rows.row_ids()
    keys, entries = np.unique(keys, return_index=True)
    groups, holders = np.divmod(keys, len(rows))
    starts = rows.offsets[holders] if whole else entries
    lengths = rows.offsets[holders + 1] - starts
    cuts = groups.searchsorted(np.arange(groups[-1] + 2))
    weights = weights_of(rows)
    for group, (first, stop) in enumerate(pairwise(cuts)):
        if stop > first:
            wanted = ranges(starts[first:stop], lengths[first:stop])
            theirs = None if weights is None else weights[holders[first:stop]].astype(np.uint32)
            yield group, Block(rows.values[wanted], lengths[first:stop], theirs)


def joined(blocks: Iterable[Block]) -> Jagged:
    """The rows of a group, as a miner takes them."""
    empty = Block(np.empty(0, np.int8), np.empty(0, np.uint8))
    values, lengths, weights = zip(empty, *blocks, strict=True)
    rows = Jagged.from_lengths(np.concatenate(values, dtype=np.int32), np.concatenate(lengths))
    given = [each for each in weights if each is not None]
    return weighted(rows, np.concatenate(given, dtype=np.int64) if given else None)
