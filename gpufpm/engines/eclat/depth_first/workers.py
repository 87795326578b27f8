"""The workers of one device: their memory, their launches, and the work that they give back."""

from __future__ import annotations

import time
from collections import Counter

import numpy as np

from gpufpm.engines.eclat.depth_first import layout
from gpufpm.engines.eclat.depth_first.layout import Status
from gpufpm.engines.eclat.depth_first.records import WorkerRecords
from gpufpm.engines.eclat.layout import (
    RECORD,
    TALLY_SIDE,
    Report,
    Tally,
    intervals_of,
    query_fields,
    tally_of,
)
from gpufpm.engines.eclat.searcher import BYTES_PER_VALUE, Memory, Root, Searcher, Turn
from gpufpm.engines.eclat.shares import share_of_child, share_of_first
from gpufpm.engines.job import Query
from gpufpm.errors import AllocationError, DeviceError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, ranges
from gpufpm.model.result import Launch
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import LAUNCH_SECONDS, ShapedProgram, busy_groups, paced, upload

# Work is counted roughly in CPU cycles.
FIRST_BUDGET = 100_000_000
_TRIAL_BUDGET = 2_000_000
_MOST_SLOWDOWN = 256  # past this a launch is slow for its waits, and not for its work
PATIENCE = 400_000
FIRST_LEVELS = 32
_BATCH_VALUES = 1 << 23
_VALUES_PER_RECORD = 16
_GROWTH = 4
_LEAST_ARENA = 1 << 16


@frozen(eq=False)
class WorkerRoot(Root):
    """The first frame of every worker on one device."""

    device: Device
    program: ShapedProgram
    planes: int
    frame: Array
    columns: MemPack
    rows: MemPack
    longest_row: int
    largest_node: int
    """An estimate, in bytes."""

    @property
    def width(self) -> int:
        return len(self.columns)

    def searcher(self, query: Query, report: Report, memory: Memory) -> Workers:
        return Workers(self, query, report, memory)


def first_arena(root: WorkerRoot) -> int:
    """The bytes that a worker is likely to need for its nodes."""
    return _LEAST_ARENA + _GROWTH * root.largest_node


class Workers(Searcher):
    """One worker for each core, each with an arena of its own."""

    def __init__(self, root: WorkerRoot, query: Query, report: Report, memory: Memory) -> None:
        self._root, self._report, self._device = root, report, root.device
        self._memory = memory
        self._most_workers = busy_groups(self._device)
        self._levels = min(FIRST_LEVELS, root.width)
        self._node_bytes = first_arena(root)
        self._needed_bytes = 0  # what is known to be too little
        self._asked_bytes = self._resumed = 0
        fitting = min(min(memory) // BYTES_PER_VALUE, self._device.max_allocation // 4)
        self._batch_values = min(_BATCH_VALUES, fitting)
        self._is_timed = False
        self._tallied: Tally = Counter()
        self._arenas: MemPack | None = None
        self._states = np.zeros(0, layout.worker_dtype(0))
        self._intervals = upload(intervals_of(query), self._device)
        self._job = job = np.zeros((), layout.JOB)
        job["root"], job["longest_row"] = root.frame, root.longest_row + 1
        job["query"] = query_fields(query, report, root.planes)
        job["budget"], job["patience"] = FIRST_BUDGET, PATIENCE

    @property
    def size(self) -> int:
        return len(self._states) or self._most_workers

    @property
    def is_busy(self) -> bool:
        return self._busy_workers() > 0

    def in_hand(self) -> float:
        busy = self._states[self._states["status"] > Status.IDLE]
        if self.shares is None or not len(busy):
            return 0
        trails, levels = busy["trail"], np.arange(busy["trail"].shape[1])
        lengths = (busy["depth"] + busy["pending"])[:, None]
        steps = np.where(levels < lengths, share_of_child(trails["taken"]), 1)
        steps[:, 0] = self.shares[trails["taken"][:, 0]]
        nodes = steps.cumprod(axis=1)  # the share of the node that each step leads to
        left = np.where(levels <= busy["depth"][:, None], share_of_first(trails["left"]), 0)
        return float((nodes[:, :-1] * left[:, 1:]).sum() + nodes[busy["pending"] > 0, -1].sum())

    def launch(self, tasks: Jagged, least_wanted: int, most_values: int) -> Turn:
        self._job["query"]["least_wanted"] = least_wanted
        is_trial = self.shares is not None and not self._is_timed
        if is_trial:  # a bar or another device is waiting to hear from it
            self._job["budget"] = min(_TRIAL_BUDGET, FIRST_BUDGET)
        start = time.perf_counter()
        headers, members = self._run(tasks, most_values)
        seconds = time.perf_counter() - start
        states = self._workers.device2host()

        work = int(states["work"].max())
        self._is_timed = True
        least = FIRST_BUDGET // _MOST_SLOWDOWN
        if is_trial:
            self._job["budget"] = np.clip(work * LAUNCH_SECONDS // seconds, least, FIRST_BUDGET)
        elif seconds > LAUNCH_SECONDS or work >= self._job["budget"]:
            self._job["budget"] = max(paced(work, seconds), least)
        records = None
        if states["records"].any():
            found = int(states["sets"].sum()), int(states["values"].sum())
            records = WorkerRecords(
                self._root.program, headers, members, *found, self._job.copy(), states.copy()
            )
        taken = int(states["tasks"].sum())
        returned = [tasks.slice(taken, len(tasks))]
        launch = Launch(taken + self._resumed, work / max(int(states["work"].sum()), 1), seconds)
        if (states["status"] > Status.PAUSED).any():
            returned.append(self._grow())
        return Turn(Jagged.concatenate(returned), records, launch)

    def give_back(self, wanted: int) -> Jagged:
        """Those nearest the root go first."""
        states = self._states
        left = states["trail"]["left"]
        levels = np.arange(left.shape[1])
        open_levels = (states["status"][:, None] > Status.IDLE) & (
            levels <= states["depth"][:, None]
        )
        available = np.where(open_levels, left, 0)
        deepest = np.searchsorted(available.sum(axis=0).cumsum(), wanted)
        level, worker = np.nonzero(available.T[: deepest + 1])
        children = available[worker, level].astype(np.int64)
        left[worker, level] = 0
        paths = self._trails(np.repeat(worker, children), np.repeat(level + 1, children))
        paths.values[paths.offsets[1:] - 1] = ranges(np.zeros_like(children), children)
        if len(paths):
            self._workers.host2device()
        return paths

    def tally(self) -> Tally:
        if self._arenas is None or self._report != Report.TALLY:
            return self._tallied
        return self._tallied + tally_of(self._tallies.device2host().sum(axis=0))

    def _busy_workers(self) -> int:
        return int((self._states["status"] > Status.IDLE).sum())

    def _trails(self, workers: Array, lengths: Array) -> Jagged:
        lengths = lengths.astype(np.int64)
        levels = ranges(np.zeros_like(lengths), lengths)
        taken = self._states["trail"]["taken"][np.repeat(workers, lengths), levels]
        return Jagged.from_lengths(taken, lengths)

    def _run(self, tasks: Jagged, most_values: int) -> tuple[MemPack, MemPack]:
        """Some drivers allocate only at a launch, which then does not begin."""
        while True:
            fresh = self._arenas is None
            try:
                arenas = self._allocate() if self._arenas is None else self._arenas
                queue, *records = self._launch(arenas, tasks, most_values)
                break
            except AllocationError as error:
                if fresh:
                    self._arenas = None
                    self._memory = self._memory.halved(self._asked_bytes, error)
                elif self._batch_values <= 1:
                    raise
                self._batch_values = min(self._batch_values, most_values) // 2
        _, rested = queue.device2host(2)
        if rested != len(self._states):  # a worker that was skipped or run twice would miscount
            raise DeviceError(
                f"{self._device.name} ran {rested} work-groups of {len(self._states)}: "
                "its driver is at fault; choose another `device`"
            )
        return records[0], records[1]

    def _allocate(self) -> MemPack:
        """The workers, each with the arena that it is likely to need or its share of memory."""
        device, job = self._device, self._job
        fixed = layout.scratch_bytes(self._root.width, self._levels, self._root.planes)
        fixed += layout.ARENA_SLACK
        room = min(self._memory.device // 2, device.max_allocation)
        cells = TALLY_SIDE**2 * (self._report == Report.TALLY)
        # The first arena is a generous guess, so workers are given up only for a node that is met.
        even = room // self._most_workers - fixed - 8 * cells - 128
        least = max(2 * self._needed_bytes, _LEAST_ARENA)
        self._node_bytes = min(self._node_bytes, max(even, least), room - fixed) // 128 * 128
        self._asked_bytes = self._memory.device
        if self._node_bytes <= self._needed_bytes:
            raise self._memory.exhausted(device)
        stride = -(-fixed // 128) * 128 + self._node_bytes
        workers = max(min(self._most_workers, room // (stride + 8 * cells)), 1)
        self._asked_bytes = 2 * workers * stride
        self._states = np.zeros(workers, layout.worker_dtype(self._levels))
        self._workers = upload(self._states, device)
        self._tallies = MemPack.empty((workers, cells), np.uint64, device, share=True)
        self._arenas = MemPack.empty(workers * stride, np.uint8, device, share=True)
        job["arena_bytes"] = stride - layout.ARENA_SLACK
        job["levels"], job["worker_bytes"] = self._levels, self._states.itemsize
        return self._arenas

    def _launch(self, arenas: MemPack, tasks: Jagged, most_values: int) -> list[MemPack]:
        """Returns the queue of tasks, the records and their members."""
        device, root = self._device, self._root
        headers, members = self._record_buffers(most_values)
        parts = [np.array([0, 0, len(tasks)]), tasks.offsets, tasks.values]
        queue = upload(np.concatenate(parts, dtype=np.uint32, casting="unsafe"), device)
        self._resumed = self._busy_workers()
        root.program.launch_groups(
            "search",
            len(self._states),
            *(self._job[()], root.rows, root.columns, self._intervals, queue, self._workers),
            *(arenas, self._tallies, headers, members),
        )
        return [queue, headers, members]

    def _record_buffers(self, most_values: int) -> tuple[MemPack, MemPack]:
        job, workers = self._job, len(self._states)
        values = max(min(most_values, self._batch_values) // workers, 1)
        listing = self._report == Report.RECORDS
        job["most_values"], job["most_members"] = values, values // 2 * listing
        job["most_records"] = records = values // _VALUES_PER_RECORD + 1
        places = int(job["most_members"] + job["longest_row"] + layout.MEMBER_SLACK) * listing
        job["member_places"] = places
        return (
            MemPack.empty((workers, records), RECORD, self._device, share=True),
            MemPack.empty((workers, places), np.uint32, self._device, share=True),
        )

    def _grow(self) -> Jagged:
        statuses = self._states["status"]
        if (statuses == Status.OUT_OF_LEVELS).any():
            self._levels *= _GROWTH
        if (statuses == Status.OUT_OF_ARENA).any():
            self._needed_bytes = self._node_bytes
            self._node_bytes *= _GROWTH
        return self._release()

    def _release(self) -> Jagged:
        """Free the workers, and return all that they had left to do as tasks."""
        states = self._states
        begun = np.flatnonzero((states["status"] > Status.IDLE) & (states["pending"] > 0))
        tasks = [self._trails(begun, (states["depth"] + states["pending"])[begun])]
        tasks.append(self.give_back(2**62))
        self._tallied = self.tally()
        self._arenas, self._states = None, states[:0]
        return Jagged.concatenate(tasks)
