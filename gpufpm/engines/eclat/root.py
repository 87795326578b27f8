"""The root of the search: the frequent items of the whole database, as bitmaps or as lists."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpufpm.engines.eclat import layout
from gpufpm.engines.job import Share
from gpufpm.errors import AllocationError
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import busy_groups, upload

_WINDOW = 1 << 22  # baskets and entries in one launch
_LEAST_PER_GROUP = {"cpu": 1 << 14, "gpu": 1 << 8}
_SPARE_BITMAPS = 4  # rare items go to several, so that their stores do not wait on each other


class _Window(NamedTuple):
    first_row: int
    rows: int
    codes: MemPack
    offsets: MemPack


class Baskets:
    """The database on one device, with the count of each code."""

    def __init__(self, baskets: Jagged, codes: int, device: Device) -> None:
        self.host = baskets
        self.device = device
        self.windows = list(self._upload())
        size = min(len(baskets.values) + len(baskets), _WINDOW)
        least = max(_LEAST_PER_GROUP[device.shape], codes if device.shape == "cpu" else 0)
        self.groups = max(min(busy_groups(device), size // least), 1)
        parts = self.groups if device.shape == "cpu" else 1
        counters = upload(np.zeros((parts, codes + 32), np.uint32), device)
        self.launch("count_items", 0, counters, counters.shape[1])
        tallied = counters.device2host()
        self.part_counts, self.part_rows = tallied[:, :codes], tallied[:, -1]
        self.counts: Array = self.part_counts.sum(axis=0, dtype=np.int64)

    def launch(self, kernel: str, columns: int, *arguments: object) -> None:
        program = layout.program_for(self.device, columns)
        for window in self.windows:
            rows = window.codes, window.offsets, window.first_row, window.rows
            program.launch_groups(kernel, self.groups, *rows, *arguments)

    def _upload(self) -> Iterator[_Window]:
        offsets, total = self.host.offsets, len(self.host)
        values = self.host.values.astype(np.int32, copy=False)
        edges = np.append(np.arange(0, total, 64), total)  # so that no word spans two windows
        for start, stop in spans(offsets[edges] + edges, _WINDOW):
            first, last = int(edges[start]), int(edges[stop])
            codes = upload(values[offsets[first] : offsets[last]], self.device)
            yield _Window(
                first, last - first, codes, upload(offsets[first : last + 1], self.device)
            )


class Children(NamedTuple):
    """The children of the root."""

    codes: Array
    """In the order of the search."""
    tasks: Array
    """The positions, ascending, of those whose subtrees are wanted."""

    @classmethod
    def choose(cls, counts: Array, min_count: int, share: Share | None) -> Children:
        codes = np.flatnonzero(counts >= min_count)
        if share is None:
            ordered = np.sort(counts[codes] << 32 | codes) & 0xFFFFFFFF
            return cls(ordered, np.arange(len(codes)))
        codes = codes[np.argsort(share.order[codes])]
        return cls(codes, np.flatnonzero(share.roots[codes]))


class Root:
    """The first frame of every worker on one device."""

    def __init__(self, baskets: Baskets, children: Children, whole_rows: bool) -> None:
        self.device = baskets.device
        self.width = len(children.codes)
        self.program = layout.program_for(self.device, self.width)
        self.frame = np.zeros((), layout.FRAME)
        self.frame["width"], self.frame["rows"] = self.width, layout.IN_ROOT
        columns = np.zeros(self.width, layout.COLUMN)
        columns["code"] = children.codes
        columns["count"] = baskets.counts[children.codes]
        entries = int(columns["count"].sum())
        if _suits_bitmaps(self.width, entries, len(baskets.host)):
            self._pack(baskets, columns)
        else:
            self._list(baskets, columns, children.tasks, whole_rows)
        self.columns = upload(columns, self.device)
        self.largest_node = self.rows.nbytes * int(columns["count"].max()) // len(baskets.host)
        """An estimate, in bytes."""

    def _allocate(self, nbytes: int, positions: int) -> MemPack:
        if positions >= 2**32:
            raise AllocationError("the frequent items of this data pass the device's 32-bit index")
        return MemPack.empty(nbytes + layout.ARENA_SLACK, np.uint8, self.device, share=True)

    def _pack(self, baskets: Baskets, columns: Array) -> None:
        words = layout.words_for(len(baskets.host))
        bitmaps = self.width + _SPARE_BITMAPS
        self.rows = self._allocate(8 * words * bitmaps, words * bitmaps)
        self.longest_row = self.width
        self.frame["words"], self.frame["selection"] = words, layout.NO_MASK
        columns["first"] = np.arange(self.width) * words
        spare = self.width + np.arange(len(baskets.counts), dtype=np.uint32) % _SPARE_BITMAPS
        starts = spare * words
        starts[columns["code"]] = columns["first"]
        arguments = upload(starts, self.device), self.rows, bitmaps, words, len(baskets.host)
        baskets.launch("pack_rows", self.width, *arguments)

    def _list(self, baskets: Baskets, columns: Array, tasks: Array, whole_rows: bool) -> None:
        entry = np.dtype(np.uint32 if self.width > layout.MOST_NARROW_COLUMNS else np.uint16)
        entry_of_code = np.zeros(len(baskets.counts), entry)
        entry_of_code[columns["code"]] = np.arange(1, self.width + 1)
        is_task = np.zeros(self.width + 1, np.uint8)
        is_task[tasks + 1] = 1
        columns["extra"] = columns["count"] * is_task[1:]
        firsts = offsets_of(columns["extra"])
        columns["first"] = firsts[:-1]

        # Each part writes its lists, and each item's occurrences, after those of earlier parts.
        counts = baskets.part_counts[:, columns["code"]]
        list_starts = offsets_of(counts.sum(axis=1, dtype=np.int64) + baskets.part_rows)
        occurrences_at = -(-int(list_starts[-1]) * entry.itemsize // 32) * 32
        self.rows = self._allocate(occurrences_at + 4 * int(firsts[-1]), int(list_starts[-1]))
        cursors = np.empty((len(counts), self.width + 32), np.uint32)
        cursors[:, 0] = list_starts[:-1]
        cursors[:, 1 : self.width + 1] = columns["first"] + counts.cumsum(axis=0) - counts

        self.longest_row = min(int(baskets.host.lengths.max()), self.width)
        self.frame["selection"] = occurrences_at | layout.IN_ROOT
        places = self.longest_row + 2 * layout.KEYS_AT_ONCE
        device = self.device
        baskets.launch(
            "list_rows",
            self.width,
            *(upload(entry_of_code, device), upload(cursors, device), cursors.shape[1]),
            upload(is_task, device),
            *(MemPack.empty(2 * places * baskets.groups, np.uint32, device), places),
            *(self.rows, occurrences_at, int(whole_rows)),
        )


def _suits_bitmaps(columns: int, entries: int, rows: int) -> bool:
    """As `suits_bitmaps` in kernels/search_plan.cl decides for every other node."""
    costs = layout.COSTS
    with_bitmaps = columns**2 * (layout.words_for(rows) + costs["COST_PER_PAIR"])
    with_lists = entries * (costs["COST_PER_ROW"] + costs["COST_PER_ENTRY"] * entries // rows)
    return with_bitmaps <= with_lists
