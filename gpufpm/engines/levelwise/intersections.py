"""Intersects stored transactions with items: as lists or bitmaps, on a device or the host.

A *task* is a row `(start, length, item)`: where a parent's transactions are stored, and an item.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpufpm.counting.vertical import HIT, Vertical, gather_hits, kernels_on, most_groups
from gpufpm.engines.levelwise.prefix_tree import Children
from gpufpm.model.jagged import Array, offsets_of, ranges
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import upload

_MOST_SCRATCH_WORDS = 1 << 22
_STEPS_A_ROW = 32
_HOST_BYTES_A_STEP = 24


class Stored(NamedTuple):
    """The transactions of some itemsets: a jagged array, perhaps with gaps between its rows."""

    values: Any
    """A MemPack on a device, an array on the host, or `None` for those of the single items."""
    starts: Array
    lengths: Array


class Form(ABC):
    """One way to store transactions, and to intersect them, within one part of the rows."""

    def __init__(self, part: Vertical, device: Device | None) -> None:
        self.part = part
        self.device = device

    @abstractmethod
    def singles(self) -> Stored:
        """The transactions of each item."""

    @abstractmethod
    def extension_steps(self, tasks: Array) -> Array: ...

    @abstractmethod
    def most_children(self, tasks: Array, min_count: int) -> Array: ...

    @abstractmethod
    def extend(self, values: Any, tasks: Array, min_count: int) -> Children:
        """For each task, the items from its own on that reach `min_count` with the parent."""

    @abstractmethod
    def intersection_costs(self, tasks: Array) -> tuple[Array, Array]:
        """The steps and the bytes of each task."""

    @abstractmethod
    def intersect(self, values: Any, tasks: Array, counts: Array) -> Stored:
        """For each task, the parent's transactions that hold the item: at most its count."""

    def extension_costs(self, tasks: Array, min_count: int) -> tuple[Array, Array]:
        """The steps and the bytes of each task."""
        steps = self.extension_steps(tasks)
        if self.device is None:
            return steps, _HOST_BYTES_A_STEP * steps
        return steps, HIT.itemsize * (self.most_children(tasks, min_count) + 1)


class Bitmaps(Form):
    """Bitmaps on the host."""

    def singles(self) -> Stored:
        return self._in_a_row(None, self.part.items)

    def extension_steps(self, tasks: Array) -> Array:
        return self.most_children(tasks, 1) * (self.part.words + 8)

    def most_children(self, tasks: Array, min_count: int) -> Array:
        return self.part.items - tasks[:, 2]

    def extend(self, values: Any, tasks: Array, min_count: int) -> Children:
        later = self.most_children(tasks, min_count)
        parents, items = np.repeat(np.arange(len(tasks)), later), ranges(tasks[:, 2], later)
        common = self._common(values, tasks[parents, 0], items)
        counts = np.bitwise_count(common).sum(axis=1, dtype=np.uint32)
        return Children(parents, items, counts).take(counts >= min_count)

    def intersection_costs(self, tasks: Array) -> tuple[Array, Array]:
        return 8 * tasks[:, 1], 8 * tasks[:, 1]

    def intersect(self, values: Any, tasks: Array, counts: Array) -> Stored:
        return self._in_a_row(self._common(values, tasks[:, 0], tasks[:, 2]), len(tasks))

    def _common(self, values: Array | None, starts: Array, items: Array) -> Array:
        common = self.part.bitmaps.take(items, axis=0)
        common &= (self.part.bitmaps if values is None else values)[starts // self.part.words]
        return common

    def _in_a_row(self, values: Any, sets: int) -> Stored:
        return Stored(values, np.arange(sets) * self.part.words, np.full(sets, self.part.words))


class Lists(Form):
    """Lists on the host. Walking the rows in a list counts all later items at once."""

    def singles(self) -> Stored:
        return Stored(None, self.part.tids.offsets[:-1], self.part.tids.lengths)

    @cached_property
    def _row_lengths(self) -> tuple[int, int]:
        """The length of the row around an average entry, and of the longest."""
        lengths = self.part.rows.lengths
        return int(lengths @ lengths // max(lengths.sum(), 1)), int(lengths.max())

    def extension_steps(self, tasks: Array) -> Array:
        steps: Array = (tasks[:, 1] + 1) * (2 * self._row_lengths[0] + _STEPS_A_ROW)
        return steps

    def most_children(self, tasks: Array, min_count: int) -> Array:
        by_entries = tasks[:, 1] * self._row_lengths[1] // min_count
        most: Array = np.minimum(self.part.items - tasks[:, 2], by_entries)
        return most

    def extend(self, values: Any, tasks: Array, min_count: int) -> Children:
        owners, rows = self._listed(values, tasks)
        walked = self.part.rows.take(rows)
        owners = np.repeat(owners, walked.lengths)
        later = walked.values >= tasks[:, 2][owners]
        keys = owners[later] * self.part.items + walked.values[later]
        keys, counts = np.unique(keys, return_counts=True)
        frequent = counts >= min_count
        return Children(*np.divmod(keys[frequent], self.part.items), counts[frequent])

    def intersection_costs(self, tasks: Array) -> tuple[Array, Array]:
        return _STEPS_A_ROW * (tasks[:, 1] + 1), (4 if self.device else 64) * (tasks[:, 1] + 3)

    def intersect(self, values: Any, tasks: Array, counts: Array) -> Stored:
        owners, rows = self._listed(values, tasks)
        present = self.part.holds(rows, tasks[:, 2][owners])
        lengths = np.bincount(owners[present], minlength=len(tasks))
        return Stored(rows[present], offsets_of(lengths)[:-1], lengths)

    def _listed(self, values: Array | None, tasks: Array) -> tuple[Array, Array]:
        """The rows in the tasks' lists, each with its task."""
        rows = (self.part.tid_value if values is None else values)[ranges(tasks[:, 0], tasks[:, 1])]
        return np.repeat(np.arange(len(tasks)), tasks[:, 1]), rows


class DeviceBitmaps(Bitmaps):
    device: Device

    def extend(self, values: Any, tasks: Array, min_count: int) -> Children:
        (bitmaps,) = self.part.on(self.device, "bitmaps")
        data = bitmaps, self.part.items, bitmaps if values is None else values
        return _launch_extension(self, "extend_bitmaps", len(tasks), data, tasks, min_count)

    def intersect(self, values: Any, tasks: Array, counts: Array) -> Stored:
        (bitmaps,) = self.part.on(self.device, "bitmaps")
        children = MemPack.empty(len(tasks) * self.part.words, np.uint64, self.device, share=True)
        data = bitmaps, bitmaps if values is None else values
        _launch(self.device, "intersect_bitmaps", len(tasks), data, tasks, children)
        return self._in_a_row(children, len(tasks))


class DeviceLists(Lists):
    device: Device

    def extend(self, values: Any, tasks: Array, min_count: int) -> Children:
        items = self.part.items
        words = min(_MOST_SCRATCH_WORDS, self.device.max_allocation // 4)
        groups = min(len(tasks), most_groups(self.device), max(words // items, 1))
        with MemPack.empty(groups * items, np.uint32, self.device, share=True) as scratch:
            rows = self.part.on(self.device, "row_items", "row_offsets")
            data = *rows, scratch, items, self._store(values)
            return _launch_extension(self, "extend_lists", groups, data, tasks, min_count)

    def intersect(self, values: Any, tasks: Array, counts: Array) -> Stored:
        offsets = offsets_of(np.minimum(counts, tasks[:, 1]))
        starts = offsets[:-1]
        children = MemPack.empty(int(offsets[-1]), np.uint32, self.device, share=True)
        with upload(starts.astype(np.uint32), self.device) as ends:
            data = *self.part.lookup_on(self.device), self._store(values)
            _launch(self.device, "intersect_lists", len(tasks), data, tasks, children, ends)
            return Stored(children, starts, ends.device2host() - starts)

    def _store(self, values: MemPack | None) -> MemPack:
        return self.part.on(self.device, "tid_value")[0] if values is None else values


def form_for(part: Vertical, device: Device | None, *, bitmaps: bool) -> Form:
    if device is None:
        return (Bitmaps if bitmaps else Lists)(part, device)
    return (DeviceBitmaps if bitmaps else DeviceLists)(part, device)


def _launch(
    device: Device, kernel: str, groups: int, data: tuple[Any, ...], tasks: Array, *output: Any
) -> None:
    with upload(tasks.astype(np.uint32), device) as block:
        groups = min(groups, most_groups(device))
        kernels_on(device).launch_groups(kernel, groups, *data, block, len(tasks), *output)


def _launch_extension(
    form: DeviceBitmaps | DeviceLists,
    kernel: str,
    groups: int,
    data: tuple[Any, ...],
    tasks: Array,
    min_count: int,
) -> Children:
    hits = gather_hits(
        form.device,
        int(form.most_children(tasks, min_count).sum()),
        lambda *output: _launch(form.device, kernel, groups, data, tasks, min_count, *output),
    )
    return Children(hits["parent"], hits["item"], hits["count"])
