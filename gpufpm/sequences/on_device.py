"""Runs kernels/sequences/sequences.cl."""

from __future__ import annotations

import time
from functools import cached_property
from typing import Any

import numpy as np

from gpufpm.errors import DeviceError
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.model.result import Launch
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, paced, shaped_program, upload
from gpufpm.sequences.closure import witness_keys
from gpufpm.sequences.counter import OCCURRENCE_BYTES, Extensions, LocalCounter, Nodes
from gpufpm.sequences.index import Index, Lists
from gpufpm.sequences.log import changes
from gpufpm.sequences.tables import tables_of
from gpufpm.sequences.tally import Tally
from gpufpm.workspace import Workspace

_NODE = np.dtype(
    [
        (name, np.uint32)
        for name in ("step", "later", "joint", "start", "length", "source", "sources", "pulled")
    ]
)
_PROBE = np.dtype(
    [
        (name, np.uint32)
        for name in ("path", "steps", "first", "stop", "start", "length", "slack", "is_lasting")
    ]
)
_KERNELS = "list_families", "count_extensions", "find_witnesses"
_WORKER_WORDS, _CELL_WORDS, _EXTENSION_BYTES = 12, 3, 16
_TAKEN, _FINISHED, _EXTENSIONS = range(3)
_WORDS_A_LINE = 32
"""Workers' cells lie so far apart, or two cores would write to one line of cache."""
FIRST_BUDGET = {"cpu": 1 << 23, "gpu": 1 << 12}
MOST_BUDGET = {"cpu": 1 << 26, "gpu": 1 << 15}
"""A worker's steps in a launch. A GPU slows as more workers are busy, so it has a low cap."""
MOST_GPU_ITEMS = 1 << 16
"""A worker does not pause within an event, or while it reports a node's extensions."""
MOST_PROBED_ENTRIES = {"cpu": 1 << 24, "gpu": 1 << 14}
"""Nor does it within a sequence that it probes, so the host finds the witnesses in longer ones."""
_TASKS_A_WORKER = 32
_SCRATCH_SHARE, _TABLES_SHARE, _WITNESSES_SHARE = 8, 8, 16  # of the working memory


def program_for(device: Device) -> ShapedProgram:
    return shaped_program("sequences/sequences.cl", device)


class DeviceCounter(LocalCounter):
    def __init__(self, index: Index, device: Device, workspace: Workspace) -> None:
        super().__init__(index, workspace.memory)
        if device.shape == "gpu" and index.items > MOST_GPU_ITEMS:
            raise DeviceError(
                f"{index.items:,} items are frequent, and {device.name} takes at most "
                f"{MOST_GPU_ITEMS:,} in sequences: use `device='cpu'` or a higher threshold"
            )
        self._device, self._workspace, self._program = device, workspace, program_for(device)
        self._budget = FIRST_BUDGET[device.shape]
        memory = min(workspace.memory, device.memory)
        if device.shape == "gpu":  # it needs thousands of nodes at once
            self.most_occurrences = min(memory // 8, device.max_allocation) // OCCURRENCE_BYTES
        self._item_lists = index.item_lists._replace(
            occurrences=upload(index.item_lists.occurrences, device)
        )
        tables = tables_of(index, min(memory // _TABLES_SHARE, device.max_allocation))
        self._tabled = tables.items
        entries = index.events.values, index.entry_events
        totals = index.holders.lengths.astype(np.uint32)
        arrays = _events(index), *entries, tables.bitmaps, tables.masks, totals
        self._data = (
            *(upload(each, device) for each in arrays),
            *(tables.items, tables.bitmaps.shape[1], len(index.events)),
            *(int(index.first_only), int(index.query.min_gap is not None), int(index.has_sets)),
        )
        self._make_workers(min(memory // _SCRATCH_SHARE, device.max_allocation))
        self._extensions = MemPack.empty((0, 4), np.uint32, device)

    def extend(self, nodes: Nodes, least: int) -> Extensions:
        device, found = self._device, nodes.found
        source: Lists = found.source
        block = np.zeros(len(nodes), _NODE)
        block["step"], block["later"], block["joint"] = found.steps, nodes.later, nodes.joint
        work = found.rooms.astype(np.int64) + 1  # a list has one place to spare
        if source.are_of_items:
            ranks = found.steps >> 1
            block["start"], block["length"] = source.starts[ranks], source.lengths[ranks]
            lists, families = source.occurrences, np.empty((0, 2), np.uint32)
        else:
            parents, places = found.parents.astype(np.intp), offsets_of(work)
            block["start"] = places[:-1]
            block["source"] = source.starts.take(parents)
            block["sources"] = source.lengths.take(parents)
            block["pulled"] = pulled = np.maximum(nodes.later, found.steps // 2 + 1) <= self._tabled
            lists = MemPack.empty((int(places[-1]), 2), np.uint32, device, share=True)
            families = _families(parents, pulled)
        self._make_room(int(nodes.later.sum()) + int(nodes.joint.sum()))
        with upload(block.view(np.uint32), device) as on_device:
            given = on_device, source.occurrences, lists
            self._run("list_families", families, *given)
            own = min(least, 2**32 - 1), self._counters, self._extensions
            reported = self._run("count_extensions", self._runs(work), *given, *own)
            block = on_device.device2host().view(_NODE)
        records = self._extensions.device2host(reported).copy()
        return Extensions(records, Lists(lists, block["start"].copy(), block["length"].copy()))

    def witnesses(self, paths: Array, slack: Array) -> Tally:
        if self._longest > MOST_PROBED_ENTRIES[self._device.shape]:
            return super().witnesses(paths, slack)
        probes, rows, events = _probes(self.index, paths, slack)
        steps = upload(paths.astype(np.uint32), self._device)
        room = min(self.memory // _WITNESSES_SHARE, self._device.max_allocation)
        at_once = max(room // (2 * self.items * _EXTENSION_BYTES), 1)
        records = [np.empty((0, 4), np.int64)]
        for start in range(0, len(probes), at_once):
            some = probes[start : start + at_once]
            self._make_room(2 * self.items * len(some))
            given = upload(some.view(np.uint32), self._device), steps, self._ranges
            tasks = self._runs(np.ones(len(some), np.int64))
            reported = self._run("find_witnesses", tasks, *given, self._extensions)
            records.append(self._extensions.device2host(reported) + np.array([start, 0, 0, 0]))
        own, found, counts, _ = np.concatenate(records).T
        is_lasting = probes["is_lasting"][own]
        keys = witness_keys(paths, self.items, rows[own], events[own], found, is_lasting)
        return Tally.of(keys, counts)

    @cached_property
    def _longest(self) -> int:
        """The most entries in a sequence."""
        offsets = self.index.events.offsets
        return int((offsets[self.index.ends] - offsets[:-1]).max(initial=0))

    @cached_property
    def _ranges(self) -> MemPack:
        """The first event and the stop of each sequence that holds an item, for item after item."""
        events = self.index.holders.values[self.index.firsts.values]
        ranges = np.column_stack([self.index.begins[events], self.index.ends[events]])
        return upload(ranges, self._device)

    def _make_room(self, extensions: int) -> None:
        if extensions > len(self._extensions):
            self._extensions = MemPack.empty((extensions, 4), np.uint32, self._device, share=True)

    def _make_workers(self, memory: int) -> None:
        device, steps = self._device, 2 * self.items + _WORDS_A_LINE
        counters = -(-self._tabled // 32) * 32
        words = (_CELL_WORDS + 1) * steps + counters + _WORKER_WORDS
        self._lanes = min(map(self._program.lanes, _KERNELS))
        workers = max(min(busy_groups(device) * self._lanes, memory // (4 * words)), 1)

        def zeros(size: int) -> MemPack:
            return MemPack(np.zeros(size, np.uint32), device).host2device()

        self._workers = workers
        sizes = _WORKER_WORDS, steps * _CELL_WORDS, steps + 1  # its state, cells and touched cells
        self._scratch = steps, workers, *(zeros(workers * size) for size in sizes)
        self._counters = zeros(workers * counters)
        self._totals = zeros(3)

    def _runs(self, work: Array) -> Array:
        """Tasks of about equal work, enough for the workers to end together."""
        sums = offsets_of(work)
        marks = np.linspace(0, sums[-1], min(_TASKS_A_WORKER * self._workers, len(work)) + 1)
        bounds = sums.searchsorted(marks)
        bounds = bounds[changes(bounds)]
        return np.column_stack([bounds[:-1], bounds[1:]])

    def _run(self, kernel: str, tasks: Array, *own: Any) -> int:
        """Launch a kernel until its tasks are finished. Returns the number of extensions."""
        if not len(tasks):
            return 0
        device, totals = self._device, self._totals
        totals.host[:] = 0
        totals.host2device()
        queue = totals, upload(tasks.astype(np.uint32), device), len(tasks)
        arguments = *self._data, *self._scratch, *queue
        while True:
            start, finished = time.perf_counter(), int(totals.host[_FINISHED])
            self._program.launch(
                kernel, self._workers, *arguments, self._budget, *own, group_size=self._lanes
            )
            totals.device2host()
            seconds = time.perf_counter() - start
            begun = min(int(totals.host[_TAKEN]), len(tasks)) - finished
            self._workspace.launches.append(Launch(begun, 1 / min(begun, self._workers), seconds))
            self._workspace.devices_used.add(device)
            if totals.host[_FINISHED] == len(tasks):
                return int(totals.host[_EXTENSIONS])
            self._budget = min(paced(self._budget, seconds), MOST_BUDGET[device.shape])


def _events(index: Index) -> Array:
    """With one more, whose first entry ends the last."""
    events = np.zeros((len(index.events) + 1, 4), np.uint32)
    events[:, 0] = index.events.offsets
    events[:-1, 1], events[:-1, 2], events[:-1, 3] = index.opens, index.closes, index.ends
    return events


def _families(parents: Array, pulled: Array) -> Array:
    """The first node and the stop of each run of siblings that are not pulled."""
    if pulled.all():
        return np.empty((0, 2), np.uint32)
    bounds = np.flatnonzero(np.append(changes(parents) | changes(pulled), True))
    runs: Array = np.column_stack([bounds[:-1], bounds[1:]])[~pulled[bounds[:-1]]]
    return runs


def _probes(index: Index, paths: Array, slack: Array) -> tuple[Array, Array, Array]:
    """The probes for `closure.witnesses`, and for each its pattern's row and its event's number."""
    length = paths.shape[1]
    opens = np.column_stack([paths % 2 == 0, np.ones(len(paths), bool)])
    rows, firsts = np.nonzero(opens)
    events = opens.cumsum(axis=1)[opens] - 1
    stops = np.where(firsts < length, np.roll(firsts, -1), length)
    plain, lasting = np.flatnonzero(slack[rows] >= 0), np.flatnonzero(firsts < length)
    places = np.append(plain, lasting)
    rows, probes = rows[places], np.zeros(len(places), _PROBE)
    rarest = (paths.max(axis=1) // 2)[rows]
    probes["path"], probes["steps"] = rows * length, length
    probes["first"], probes["stop"] = firsts[places], stops[places]
    probes["start"], probes["length"] = index.firsts.offsets[rarest], index.firsts.lengths[rarest]
    probes["slack"][: len(plain)] = slack[rows[: len(plain)]]
    probes["is_lasting"][len(plain) :] = 1
    return probes, rows, events[places]
