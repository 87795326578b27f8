"""Counts given itemsets in every group at once: one more pass of verification."""

from __future__ import annotations

import numpy as np

from gpufpm.counting.pacing import Worker, WorkerPool
from gpufpm.counting.tiles import Part, Pass, Tiling
from gpufpm.counting.verify import set_counter
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import weighted
from gpufpm.workspace import Workspace


def group_counts(
    data: Transactions, codes: int, groups: int, sets: Jagged, workspace: Workspace
) -> Array:
    """A row for each group, with the count of each set. No set is empty."""
    assert data.group_codes is not None
    counts = np.zeros((groups, len(sets)), np.int64)
    if not workspace.devices:
        rows = weighted(data.baskets, data.weights)
        for group in np.unique(data.group_codes):
            counts[group] = set_counter(rows.take(data.group_codes == group), codes, workspace)(
                sets
            )
        return counts
    order = np.argsort(data.group_codes.astype(np.min_scalar_type(groups)), kind="stable")
    rows, tiling = data.baskets.take(order), Tiling(workspace)
    for run in tiling.parts(rows):
        part = _Grouped(rows, run, codes, data, order[slice(*run)])
        for start, stop in tiling.blocks(sets, groups):
            for found in part.counts(sets.slice(start, stop), groups, tiling.pool):
                counts[:, start:stop] += found.reshape(groups, -1)
    return counts


class _Grouped(Part):
    def __init__(
        self, rows: Jagged, run: tuple[int, int], codes: int, data: Transactions, taken: Array
    ) -> None:
        """`taken` says where these rows stand in `data`."""
        super().__init__(rows, run, codes)
        assert data.group_codes is not None
        self.row_groups = data.group_codes[taken].astype(np.int32, copy=False)
        self.row_weights = np.ones(1, np.int64) if data.weights is None else data.weights[taken]
        self._weighted = int(data.weights is not None)

    def counts(self, sets: Jagged, groups: int, pool: WorkerPool) -> list[Array]:
        work = Pass(self, sets, pool.workers)

        def run(worker: Worker) -> Array:
            assert worker.device
            carried = self.on(worker.device, "row_groups", "row_weights")
            own = *carried, self._weighted, groups, len(sets)
            return work.run(worker, "count_groups", own, np.zeros(groups * len(sets), np.uint32))

        return pool.each(run)
