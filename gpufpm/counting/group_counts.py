"""Counts given itemsets in every group of rows at once: one more pass of verification."""

from __future__ import annotations

import numpy as np

from gpufpm.counting.pacing import Worker, WorkerPool
from gpufpm.counting.tiles import Part, Pass, Tiling, narrowed
from gpufpm.counting.verify import set_counter
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.weighted import unweighted, weights_of
from gpufpm.workspace import Workspace

_ENTRIES_AT_ONCE = 1 << 16  # so that their cells stay in the cache


def group_counts(
    rows: Jagged, row_groups: Array, groups: int, sets: Jagged, codes: int, workspace: Workspace
) -> Array:
    """A row for each set, with its count in each group. `rows` may be `Weighted`."""
    counts, lengths = np.zeros((len(sets), groups), np.int64), sets.lengths
    counts[lengths == 0] = np.bincount(row_groups, weights_of(rows), groups)
    if len(single := np.flatnonzero(lengths == 1)):
        items, places = np.unique(sets.values[sets.offsets[single]], return_inverse=True)
        counts[single] = _of_items(rows, row_groups, groups, items, codes)[places]
    if not len(longer := np.flatnonzero(lengths > 1)):
        return counts

    rows, order, sets, codes = narrowed(rows, row_groups, sets.take(longer), codes)
    row_groups = row_groups[order]
    if not workspace.devices:
        for group in np.unique(row_groups).tolist():
            own = rows.slice(*row_groups.searchsorted([group, group + 1]))
            counts[longer, group] = set_counter(own, codes, workspace)(sets)
        return counts
    tiling = Tiling(workspace)
    for run in tiling.parts(rows):
        part = _Grouped(rows, run, codes, row_groups)
        for start, stop in tiling.blocks(sets, groups):
            for found in part.counts(sets.slice(start, stop), groups, tiling.pool):
                counts[longer[start:stop]] += found
    return counts


def _of_items(rows: Jagged, row_groups: Array, groups: int, items: Array, codes: int) -> Array:
    """Single items need no tiles: each entry adds to one cell."""
    first_cells = np.full(codes, len(items) * groups)  # a last row takes all other items
    first_cells[items] = np.arange(len(items)) * groups
    counts = np.zeros((len(items) + 1) * groups, np.int64)
    for start, stop in spans(rows.offsets, _ENTRIES_AT_ONCE):
        some = rows.slice(start, stop)
        lengths, weights = some.lengths, weights_of(some)
        cells = first_cells.take(some.values) + row_groups[start:stop].repeat(lengths)
        np.add.at(counts, cells, 1 if weights is None else weights.repeat(lengths))
    return counts.reshape(-1, groups)


class _Grouped(Part):
    def __init__(self, rows: Jagged, run: tuple[int, int], codes: int, groups: Array) -> None:
        super().__init__(unweighted(rows), run, codes)
        weights = weights_of(rows)
        self.row_groups = groups[slice(*run)].astype(np.int32, copy=False)
        self.row_weights = np.ones(1, np.int64) if weights is None else weights[slice(*run)]
        self._weighted = weights is not None

    def counts(self, sets: Jagged, groups: int, pool: WorkerPool) -> list[Array]:
        work = Pass(self, sets, pool.workers)

        def run(worker: Worker) -> Array:
            assert worker.device
            carried = self.on(worker.device, "row_groups", "row_weights")
            own, zeros = (*carried, int(self._weighted), groups), np.zeros(len(sets) * groups, "u4")
            return work.run(worker, "count_groups", own, zeros).reshape(-1, groups)

        return pool.each(run)
