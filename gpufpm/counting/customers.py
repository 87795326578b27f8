"""Counts the different customers behind given itemsets: one more pass of verification."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from gpufpm.counting.holders import BYTES_A_ROW, Holders
from gpufpm.counting.pacing import Worker, WorkerPool
from gpufpm.counting.tiles import Part, Pass, Tiling, narrowed
from gpufpm.model.categories import ABSENT
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.transactions import Transactions
from gpufpm.opencl.shaped import upload
from gpufpm.workspace import Workspace

_LOW_HALF = 0xFFFFFFFF


def customer_counts(data: Transactions, sets: Jagged, codes: int, workspace: Workspace) -> Array:
    """How many customers have a basket with each set. No set is empty."""
    counts, is_single = np.zeros(len(sets), np.int64), sets.lengths == 1
    # The list of a single item tells all, and the host has to make those lists anyway.
    for which, place in (is_single, replace(workspace, devices=[])), (~is_single, workspace):
        if which.any():
            counts[which] = _counts(data, sets.take(which), codes, Tiling(place))
    return counts


def _counts(data: Transactions, sets: Jagged, codes: int, tiling: Tiling) -> Array:
    if data.weights is not None:
        data = replace(data, amounts=None).take(data.weights > 0)
    customers = data.customer_codes
    assert customers is not None
    rows, order, sets, codes = narrowed(data.baskets, customers, sets, codes)
    # Each basket without a customer is a customer of its own.
    is_unknown = data.further["customer"].codes[order] == ABSENT
    worth = 1 if data.weights is None else np.where(is_unknown, data.weights[order], 1)
    packed = (customers[order].astype(np.int64) + 1) << 32 | worth

    counts = np.zeros(len(sets), np.int64)
    latest = np.zeros(len(sets), np.uint32)  # a customer's rows may go on in the next part
    for run in tiling.parts(rows):
        part = _OfCustomers(rows, run, codes, packed)
        for start, stop in tiling.blocks(sets, outputs=2):
            block = slice(start, stop)
            for found in part.tallies(sets.slice(start, stop), latest[block], tiling.pool):
                counts[block] += found[:, 0]
                latest[block] = np.maximum(latest[block], found[:, 1])
    return counts


class _OfCustomers(Part):
    """See `count_customers` in kernels/counting/tiles.cl."""

    def __init__(self, rows: Jagged, run: tuple[int, int], codes: int, customers: Array) -> None:
        super().__init__(rows, run, codes)
        self.row_customers = customers[slice(*run)]

    def tallies(self, sets: Jagged, latest: Array, pool: WorkerPool) -> list[Array]:
        if not pool.workspace.devices:
            return [self._on_host(sets, latest, pool.workers[0].launch_bytes // BYTES_A_ROW)]
        work = Pass(self, sets, pool.workers)

        def run(worker: Worker) -> Array:
            assert worker.device
            own = *self.on(worker.device, "row_customers"), upload(latest.copy(), worker.device)
            zeros = np.zeros(2 * len(sets), np.uint32)
            return work.run(worker, "count_customers", own, zeros).reshape(-1, 2)

        return pool.each(run)

    @cached_property
    def _holders(self) -> Holders:
        return Holders(self.rows, self.items)

    def _on_host(self, sets: Jagged, latest: Array, most_rows: int) -> Array:
        tallies = np.zeros((len(sets), 2), np.uint32)
        for start, stop in spans(offsets_of(self._holders.candidates(sets)), most_rows):
            lists = self._holders(sets.slice(start, stop))
            packed, held = self.row_customers[lists.values], np.flatnonzero(lists.lengths)
            customers = packed >> 32
            before = np.roll(customers, 1)
            before[lists.offsets[held]] = latest[start + held]
            tallies[start:stop, 0] = lists.row_sums((packed & _LOW_HALF) * (customers != before))
            tallies[start + held, 1] = customers[lists.offsets[held + 1] - 1]
        return tallies
