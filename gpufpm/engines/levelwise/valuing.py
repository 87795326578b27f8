"""Sums the values of given itemsets: one more pass of verification, in whole units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gpufpm.engines.job import Workspace
from gpufpm.engines.levelwise.pacing import Crew, Tasks, Worker
from gpufpm.engines.levelwise.verify import holders
from gpufpm.engines.levelwise.vertical import PART_BYTES, Vertical, most_groups
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.transactions import Transactions
from gpufpm.opencl.device import Device
from gpufpm.opencl.shaped import ShapedProgram, shaped_program, upload

TILE_ROWS = 64
_ITEMS_A_TASK = {"cpu": 2048, "gpu": 256}
"""Of its sets together. Each task reads the rows of its item again, so more save time; but each
item may take a slot of the group's tile, and a GPU has many groups."""
_SLOT_BYTES = 8 * TILE_ROWS
_MOST_PART_ROWS = 1 << 17
"""This bounds the time of the longest task."""
_MOST_ITEMS_AT_ONCE = 1 << 21
_BYTES_AN_ITEM = 64
_HOST_BYTES_A_ROW = 64


def values_program(device: Device) -> ShapedProgram:
    return shaped_program("values.cl", device)


class Valuer:
    """Gives, for each item of each set, its units in all the baskets that hold the whole set."""

    def __init__(self, data: Transactions, codes: int, workspace: Workspace) -> None:
        assert data.amounts
        rows, units = data.baskets, data.amounts.units.values
        if data.weights is not None:
            units = units * np.repeat(data.weights, rows.lengths)
        self._crew = Crew(replace(workspace, launches=[], seconds={}))  # it outlives the run
        room = min([PART_BYTES, *(device.max_allocation // 2 for device in workspace.devices)])
        self._at_once = max(
            min(min(room, workspace.memory) // _BYTES_AN_ITEM, _MOST_ITEMS_AT_ONCE), 1
        )
        sizes = 8 * rows.offsets + max(room // _MOST_PART_ROWS, 4) * np.arange(len(rows) + 1)
        values, total = Jagged(units, rows.offsets), 16 * len(units)
        self._parts = [
            _Part(rows.slice(*run), values.slice(*run).values, codes, total)
            for run in spans(sizes, room)
        ]

    def __call__(self, sets: Jagged) -> Array:
        """No set is empty."""
        sums = np.zeros(len(sets.values), np.int64)
        for part in self._parts:
            for start, stop in spans(sets.offsets, self._at_once):
                work = _Pass(part, sets.slice(start, stop), self._crew.workers)
                for found in self._crew.each(work.run):
                    sums[sets.offsets[start] : sets.offsets[stop]] += found
        return sums


def _items_a_task(worker: Worker) -> int:
    shape = worker.device.shape if worker.device else "cpu"
    return min(_ITEMS_A_TASK[shape], worker.launch_bytes // _SLOT_BYTES)


class _Part(Vertical):
    """Some rows of codes, with the value of each entry."""

    def __init__(self, rows: Jagged, values: Array, codes: int, database_bytes: int) -> None:
        super().__init__(rows, codes, codes, database_bytes)
        self.row_values = values
        self.row_codes = rows.values.astype(np.int32, copy=False)

    @cached_property
    def rarest_first(self) -> Array:
        return np.argsort(self.tids.lengths, kind="stable")

    @cached_property
    def ranks(self) -> Array:
        ranks = np.empty(self.items, np.min_scalar_type(self.items))
        ranks[self.rarest_first] = np.arange(self.items)
        return ranks

    @cached_property
    def _listed_values(self) -> Array:
        """In the order of `tids`."""
        return self.row_values[np.argsort(self.rows.values, kind="stable")]

    def values_at(self, rows: Array, items: Array) -> Array:
        """Of the item beside each row, which holds it."""
        places: Array = self._entries.searchsorted(items * len(self.rows) + rows)
        return self._listed_values[places]


class _Pass:
    """Some sets over one part, in tasks of sets that have one rarest item."""

    def __init__(self, part: _Part, sets: Jagged, workers: Sequence[Worker]) -> None:
        self._part, self._sets = part, sets
        rarest = np.minimum.reduceat(part.ranks.take(sets.values), sets.offsets[:-1])
        self._order = np.argsort(rarest, kind="stable").astype(np.int32)
        rarest, entries = rarest.take(self._order), offsets_of(sets.lengths.take(self._order))
        firsts = np.flatnonzero(np.append(True, rarest[1:] != rarest[:-1]))
        # An item with many sets has several tasks.
        before = entries[:-1] - np.repeat(entries[firsts], np.diff(firsts, append=len(sets)))
        share = before // min(map(_items_a_task, workers))
        bounds = np.append(
            np.flatnonzero((before == 0) | (np.diff(share, prepend=0) > 0)), len(sets)
        )
        items = part.rarest_first[rarest[bounds[:-1]]]
        self._tasks = np.column_stack([items, bounds[:-1], bounds[1:]]).astype(np.uint32)
        widths, listed = np.diff(entries[bounds]), part.tids.lengths[items] + 1
        self._width = min(int(widths.max()), part.items) + 1
        steps = listed * (widths // 8 + len(part.rows.values) // len(part.rows) + 1)
        self._queue = Tasks(steps, np.full(len(items), self._tasks[0].nbytes), len(workers))

    def run(self, worker: Worker) -> Array:
        """The sums of the tasks that this worker gets, and zeros for the others."""
        sums = np.zeros(len(self._sets.values), np.int64)
        if worker.device is None:
            self._on_host(sums, worker.launch_bytes // _HOST_BYTES_A_ROW)
            return sums
        device, part, sets, width = worker.device, self._part, self._sets, self._width
        room = worker.launch_bytes // max(4 * part.items, _SLOT_BYTES * width)
        groups = max(min(most_groups(device), len(self._tasks), room), 1)

        def zeros(size: int, dtype: type = np.uint32) -> object:
            return upload(np.zeros(size, dtype), device)

        with upload(sums, device) as found:
            arguments = (
                *part.on(
                    device, "tid_value", "tid_index", "row_codes", "row_offsets", "row_values"
                ),
                *(upload(each.astype(np.int32), device) for each in (sets.values, sets.offsets)),
                upload(self._order, device),
                zeros(len(sums)),
                found,
                *(zeros(groups * part.items), part.items),
                *(zeros(groups * width * 2), zeros(groups * width * TILE_ROWS, np.int64), width),
            )
            launch = partial(values_program(device).launch_groups, "sum_values", groups, *arguments)

            def take(taken: slice) -> None:
                launch(upload(tasks := self._tasks[taken], device), len(tasks))

            worker.run("values", self._queue, take)
            part.make_room(device)
            return found.device2host().copy()

    def _on_host(self, sums: Array, most_rows: int) -> None:
        """The rows of each set's rarest item are sifted by the others."""
        part = self._part
        for indices, matrix in self._sets.by_length():
            ordered = part.rarest_first[np.sort(part.ranks[matrix])]
            for start, stop in spans(offsets_of(part.tids.lengths[ordered[:, 0]]), most_rows):
                owners, rows = holders(part, ordered[start:stop])
                firsts = self._sets.offsets[indices[start:stop]][owners]
                for place, items in enumerate(matrix[start:stop].T.astype(np.int64)):
                    np.add.at(sums, firsts + place, part.values_at(rows, items[owners]))
