"""Counts given itemsets: the verification step of GPU-FPM."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from gpufpm.counting.gpu_limits import parts_for_gpus
from gpufpm.counting.pacing import Tasks, Worker, WorkerPool
from gpufpm.counting.ranking import Ranking
from gpufpm.counting.vertical import (
    HIT,
    ROUND,
    ROWS_A_DENSE_ENTRY,
    Vertical,
    gather_hits,
    kernels_on,
    least_in_a_part,
    most_groups,
    split_rows,
)
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.weighted import baskets_in, item_counts
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import upload
from gpufpm.workspace import Method, Workspace

_STEPS_A_PROBE = 32
"""A search in a list, against one step for a word of a bitmap."""
_HOST_BYTES_A_WORD = 64
_ITEMS_AT_ONCE = 1 << 21
_LONGEST_GPU_SET = 1 << 14
"""One lane may look up each of its items. The host counts longer ones."""


def set_counter(baskets: Jagged, codes: int, workspace: Workspace) -> CountSets:
    """A function that counts, for each row of codes, the baskets that hold all of it."""
    counts = item_counts(baskets, codes)
    ranking = Ranking.of(counts)
    ranks = ranking.ranks
    # It outlives the run, whose facts must stand.
    pool = WorkerPool(replace(workspace, launches=[]))
    verifier = Verifier(baskets.map(ranks), ranking.counts, Method(), pool)

    def count_sets(sets: Jagged) -> Array:
        lengths = sets.lengths
        found = np.full(len(sets), baskets_in(baskets), np.int64)
        single = lengths == 1
        found[single] = counts[sets.values[sets.offsets[:-1][single]]]
        for start, stop in spans(sets.offsets, _ITEMS_AT_ONCE):
            longer = lengths[start:stop] > 1
            piece = sets.slice(start, stop)
            piece = piece if longer.all() else piece.take(longer)
            found[start:stop][longer] = verifier.count(piece.map(ranks))
        return found

    return count_sets


class Verifier:
    """Counts sets in rows of ranks, whose `item_counts` ascend."""

    def __init__(self, rows: Jagged, item_counts: Array, method: Method, pool: WorkerPool) -> None:
        self._method = method
        self._pool = pool
        self._item_shares = item_counts / max(baskets_in(rows), 1)
        parts = split_rows(rows, item_counts, method.verify, pool.workspace)
        self.parts = parts_for_gpus(parts, pool)
        long_lists = len(rows.values) * ROWS_A_DENSE_ENTRY >= len(rows) * len(item_counts)
        self._scans = method.verify == "tidlists" and long_lists and bool(pool.workspace.devices)

    def count_ascending(self, sets: Array, min_count: int = 1) -> Array:
        """The count of each row of a matrix. One below `min_count` may be given as zero."""
        return self._count(Jagged.from_matrix(sets), sets[:, 0], min_count)

    def count(self, sets: Jagged) -> Array:
        """The count of each set. None has fewer than two items."""
        return self._count(sets, np.minimum.reduceat(sets.values, sets.offsets[:-1]), 1)

    def _count(self, sets: Jagged, rarest: Array, min_count: int) -> Array:
        counts = np.zeros(len(sets), np.int64)
        for part in self.parts:
            self._add(counts, part, sets, rarest, least_in_a_part(self.parts, min_count))
        return counts

    def _add(self, counts: Array, part: Vertical, sets: Jagged, rarest: Array, least: int) -> None:
        """Add the counts in one part of the rows."""
        listed = (self._item_shares * len(part.rows)).astype(np.int64)
        dense = np.arange(part.items) >= part.first_dense
        lengths = sets.lengths
        steps = np.where(dense, part.words + 8, _STEPS_A_PROBE * (listed + 1))[rarest]
        if self._scans:
            steps = (lengths - 2) * steps + part.words + listed[sets.values[sets.offsets[1:] - 1]]
        else:
            steps = lengths * steps
        sizes = 4 * lengths + 2 * HIT.itemsize
        if not self._pool.workspace.devices:
            sizes += _HOST_BYTES_A_WORD * np.where(dense, part.words, listed)[rarest]
        threads, block_size = self._method.threads, self._method.block_size
        at_once = threads * block_size if threads and block_size else None
        tasks = Tasks(steps, sizes, len(self._pool.workers), at_once)

        def launch(device: Device | None, taken: slice) -> None:
            block = sets.slice(taken.start, taken.stop)
            is_long = lengths[taken].max() > _LONGEST_GPU_SET
            if device is None or (is_long and device.shape == "gpu"):
                counts[taken] += part.worth * _count_on_host(part, block, rarest[taken])
            else:
                hits = self._launch(device, part, block, rarest[taken], least)
                counts[taken][hits["item"]] += part.worth * hits["count"]

        def work(worker: Worker) -> None:
            worker.run("count", tasks, partial(launch, worker.device))
            part.make_room(worker.device)

        self._pool.each(work)

    def _launch(
        self, device: Device, part: Vertical, sets: Jagged, rarest: Array, min_count: int
    ) -> Array:
        """GPU-FPM's steps 7 to 13. A *thread* is a group of lanes, given `block_size` sets."""
        threads = self._method.threads or most_groups(device)
        block_size = self._method.block_size or -(-len(sets) // threads)
        groups = -(-len(sets) // block_size)

        def uploaded(*arrays: Array) -> list[MemPack]:
            return [upload(array.astype(np.int32, copy=False), device) for array in arrays]

        if self._scans:
            lists = part.on(device, "tid_value", "tid_index")
            kernel, data = (
                "scan_sets",
                [*lists, len(part.rows), *uploaded(sets.values, sets.offsets)],
            )
        else:
            block = uploaded(sets.values, sets.offsets, rarest)
            kernel, data = "count_sets", [*part.lookup_on(device), *block]
        arguments = *data, len(sets), min(block_size, ROUND), min_count
        launch = partial(kernels_on(device).launch_groups, kernel, groups, *arguments)
        return gather_hits(device, len(sets), launch)


def _count_on_host(part: Vertical, sets: Jagged, rarest: Array) -> Array:
    counts = np.zeros(len(sets), np.int64)
    for rows, matrix in sets.by_length():
        dense = rarest[rows] >= part.first_dense
        if dense.any():
            counts[rows[dense]] = _count_on_bitmaps(
                part.bitmaps, matrix[dense] - np.int64(part.first_dense)
            )
        if not dense.all():
            counts[rows[~dense]] = _count_on_lists(part, np.sort(matrix[~dense]).astype(np.int64))
    return counts


def _count_on_bitmaps(bitmaps: Array, sets: Array) -> Array:
    """Neighbours share the intersection of the items that they start with."""
    fresh = np.arange(len(sets)) == 0
    prefixes = np.zeros(len(sets), np.intp)
    common = np.full((1, bitmaps.shape[1]), ~np.uint64(0))
    for items in sets.T:
        fresh[1:] |= items[1:] != items[:-1]
        common = common[prefixes[fresh]]
        common &= bitmaps[items[fresh]]
        prefixes = np.cumsum(fresh) - 1
    counts: Array = np.bitwise_count(common).sum(axis=1, dtype=np.uint32)[prefixes]
    return counts


def _count_on_lists(part: Vertical, sets: Array) -> Array:
    return np.bincount(holders(part, sets)[0], minlength=len(sets))


def holders(part: Vertical, sets: Array) -> tuple[Array, Array]:
    """Pairs of a set and a row that holds it: those of its first item, filtered by the others."""
    lists = part.tids.take(sets[:, 0])
    owners, rows = lists.row_ids(), lists.values
    for items in sets.T[1:]:
        present = part.holds(rows, items[owners])
        owners, rows = owners[present], rows[present]
    return owners, rows
