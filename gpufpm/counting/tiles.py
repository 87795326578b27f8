"""For kernels/counting/tiles.cl: rows in parts, and sets in tasks by their rarest item."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpufpm.counting.gpu_limits import runs_for_gpus
from gpufpm.counting.pacing import Tasks, Worker, WorkerPool
from gpufpm.counting.ranking import Ranking
from gpufpm.counting.vertical import PART_BYTES, Vertical, most_groups
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.opencl.shaped import shaped_program, upload
from gpufpm.workspace import Workspace

_COUNTED_WORDS = 4
_SLOT_BYTES = 8 * 64
"""Of a tile with values."""
_ITEMS_A_TASK = {"cpu": 2048, "gpu": 256}
"""Of its sets together. Each task reads the rows of its item again, so more save time; but each
item may take a slot of the work-group's tile, and a GPU has many of those."""
_MOST_PART_ROWS = 1 << 17
"""This bounds the time of the longest task."""
_ENTRIES_A_GPU_LANE = 1 << 15
"""Few, since one lane may sum the values of a whole part."""
_MOST_CELLS_AT_ONCE = 1 << 21
_BYTES_A_CELL = 64


class Tiling:
    """Cuts rows and sets into pieces that fit every device and the budget."""

    def __init__(self, workspace: Workspace) -> None:
        self.pool = WorkerPool(replace(workspace, launches=[], seconds={}))  # it outlives the run
        self._room = min([PART_BYTES, *(each.max_allocation // 2 for each in workspace.devices)])
        fitting = min(self._room, workspace.memory) // _BYTES_A_CELL
        self._cells = min(fitting, _MOST_CELLS_AT_ONCE)

    def parts(self, rows: Jagged) -> Iterator[tuple[int, int]]:
        row_bytes = max(self._room // _MOST_PART_ROWS, 8)
        sizes = 8 * rows.offsets + row_bytes * np.arange(len(rows) + 1)
        for first, last in runs_for_gpus(rows, self.pool, _ENTRIES_A_GPU_LANE):
            for start, stop in spans(sizes[first : last + 1], self._room):
                yield first + start, first + stop

    def blocks(self, sets: Jagged, outputs: int = 0) -> Iterator[tuple[int, int]]:
        """`outputs` is the number of 32-bit results of a set."""
        return spans(sets.offsets + outputs // 4 * np.arange(len(sets) + 1), self._cells)


def narrowed(
    rows: Jagged, keys: Array, sets: Jagged, codes: int
) -> tuple[Jagged, Array, Jagged, int]:
    """Only the items of the sets, in the rows that have enough of them, ascending by `keys`.

    It returns those rows, where each stood before, the sets in new codes and the number of these.
    A tile takes time for every item of a row, and in sparse data few are of any use.
    """
    is_used = np.zeros(codes, bool)
    is_used[sets.values] = True
    new_codes = is_used.cumsum(dtype=np.int32) - 1
    places = np.flatnonzero(is_used.take(rows.values))
    offsets = places.searchsorted(rows.offsets)
    rows = replace(rows, values=new_codes.take(rows.values.take(places)), offsets=offsets)
    kept = np.flatnonzero(rows.lengths >= sets.lengths.min())
    # NumPy sorts numbers of 16 bits by radix, which is several times as fast.
    narrow = keys.take(kept).astype(np.min_scalar_type(keys.max(initial=0)))
    order = kept.take(np.argsort(narrow, kind="stable"))
    return rows.take(order), order, sets.map(new_codes), int(new_codes[-1]) + 1


class Part(Vertical):
    """Some rows of codes. A subclass adds what they carry."""

    def __init__(self, rows: Jagged, run: tuple[int, int], codes: int) -> None:
        super().__init__(rows.slice(*run), codes, codes, 16 * len(rows.values))
        self.row_codes = self.rows.values.astype(np.int32, copy=False)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.tids.lengths)


class Pass:
    """Sets, none of them empty, over one part."""

    def __init__(self, part: Part, sets: Jagged, workers: Sequence[Worker]) -> None:
        self._part, self._sets = part, sets
        ranks = part.ranking.ranks.astype(np.min_scalar_type(part.items))  # narrow ones sort faster
        rarest = np.minimum.reduceat(ranks.take(sets.values), sets.offsets[:-1])
        self._order = np.argsort(rarest, kind="stable").astype(np.int32)
        rarest, entries = rarest.take(self._order), offsets_of(sets.lengths.take(self._order))
        opens = np.append(True, rarest[1:] != rarest[:-1])
        # An item with many sets has several tasks.
        before = entries[:-1] - np.maximum.accumulate(entries[:-1] * opens)
        opens[1:] |= np.diff(before // min(map(_items_a_task, workers))) > 0
        bounds = np.append(np.flatnonzero(opens), len(sets))
        items = part.ranking.codes[rarest[bounds[:-1]]]
        self._tasks = np.column_stack([items, bounds[:-1], bounds[1:]]).astype(np.uint32)
        widths, listed = np.diff(entries[bounds]), part.tids.lengths[items] + 1
        self._width = min(int(widths.max()), part.items) + 1
        steps = listed * (widths // 8 + len(part.rows.values) // len(part.rows) + 1)
        self._queue = Tasks(steps, np.full(len(items), self._tasks[0].nbytes), len(workers))

    def run(self, worker: Worker, kernel: str, own: Sequence[Any], zeros: Array) -> Array:
        """What the kernel makes of `zeros` in the tasks that this worker gets.

        `own` are its arguments before that one.
        """
        device, part, sets, width = worker.device, self._part, self._sets, self._width
        assert device
        words, valued = (1, width) if kernel == "sum_values" else (_COUNTED_WORDS, 1)
        halves, tile_values = 2 * words * width, 64 * words * valued
        room = worker.launch_bytes // max(4 * part.items, 4 * halves, 8 * tile_values)
        groups = max(min(most_groups(device), len(self._tasks), room), 1)

        def cleared(size: int, dtype: type = np.uint32) -> object:
            return upload(np.zeros(size, dtype), device)

        with upload(zeros, device) as found:
            given = sets.values.astype(np.int32), sets.offsets.astype(np.int32), self._order
            arguments = (
                *(*own, found),
                *part.on(device, "tid_value", "tid_index", "row_codes", "row_offsets"),
                *(upload(each, device) for each in given),
                *(cleared(len(sets.values)), cleared(groups * part.items), part.items),
                *(cleared(groups * halves), cleared(groups * tile_values, np.int64), width),
            )
            program = shaped_program("counting/tiles.cl", device, COUNTED_WORDS=_COUNTED_WORDS)
            launch = partial(program.launch_groups, kernel, groups, *arguments)

            def take(taken: slice) -> None:
                launch(upload(tasks := self._tasks[taken], device), len(tasks))

            worker.run(kernel, self._queue, take)
            part.make_room(device)
            return found.device2host()


def _items_a_task(worker: Worker) -> int:
    assert worker.device
    return min(_ITEMS_A_TASK[worker.device.shape], worker.launch_bytes // _SLOT_BYTES)
