"""Sums the values of given itemsets: one more pass of verification, in whole units."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpufpm.counting.pacing import Worker
from gpufpm.counting.tiles import Part, Pass, Tiling
from gpufpm.counting.verify import holders
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.transactions import Transactions
from gpufpm.workspace import Workspace

_HOST_BYTES_A_ROW = 64


class Valuer:
    """Gives, for each item of each set, its units in all the baskets that hold the whole set."""

    def __init__(self, data: Transactions, codes: int, workspace: Workspace) -> None:
        assert data.amounts
        rows, units = data.baskets, data.amounts.units.values
        if data.weights is not None:
            units = units * np.repeat(data.weights, rows.lengths)
        self._tiling = Tiling(workspace)
        self._parts = [_Valued(rows, run, codes, units) for run in self._tiling.parts(rows)]

    def __call__(self, sets: Jagged) -> Array:
        """No set is empty."""
        sums = np.zeros(len(sets.values), np.int64)
        for part in self._parts:
            for start, stop in self._tiling.blocks(sets):
                shares = self._sums(part, sets.slice(start, stop))
                if len(self._parts) == len(shares) == 1 and stop - start == len(sets):
                    return shares[0]  # fresh memory is slow to touch
                for found in shares:
                    sums[sets.offsets[start] : sets.offsets[stop]] += found
        return sums

    def _sums(self, part: _Valued, sets: Jagged) -> list[Array]:
        pool = self._tiling.pool
        if not pool.workspace.devices:
            return [part.sums_on_host(sets, pool.workers[0].launch_bytes // _HOST_BYTES_A_ROW)]
        work = Pass(part, sets, pool.workers)

        def run(worker: Worker) -> Array:
            assert worker.device
            values, zeros = (
                part.on(worker.device, "row_values"),
                np.zeros(len(sets.values), np.int64),
            )
            return work.run(worker, "sum_values", values, zeros)

        return pool.each(run)


class _Valued(Part):
    def __init__(self, rows: Jagged, run: tuple[int, int], codes: int, units: Array) -> None:
        super().__init__(rows, run, codes)
        self.row_values = units[rows.offsets[run[0]] : rows.offsets[run[1]]]

    @cached_property
    def _listed_values(self) -> Array:
        """In the order of `tids`."""
        return self.row_values[np.argsort(self.rows.values, kind="stable")]

    def sums_on_host(self, sets: Jagged, most_rows: int) -> Array:
        sums = np.zeros(len(sets.values), np.int64)
        for indices, matrix in sets.by_length():
            ordered = self.ranking.codes[np.sort(self.ranking.ranks[matrix])]
            for start, stop in spans(offsets_of(self.tids.lengths[ordered[:, 0]]), most_rows):
                owners, rows = holders(self, ordered[start:stop])
                firsts = sets.offsets[indices[start:stop]][owners]
                for place, items in enumerate(matrix[start:stop].T.astype(np.int64)):
                    entries = self._entries.searchsorted(items[owners] * len(self.rows) + rows)
                    np.add.at(sums, firsts + place, self._listed_values[entries])
        return sums
