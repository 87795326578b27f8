"""The root of the depth-first search, built by kernels/search/prepare.cl."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.baskets import WINDOW, Baskets, Children
from gpufpm.engines.eclat.depth_first import layout
from gpufpm.engines.eclat.depth_first.workers import Workers
from gpufpm.engines.eclat.layout import Report, require_addressable
from gpufpm.engines.eclat.searcher import Memory, Root
from gpufpm.engines.job import Query
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import busy_groups, upload

_LEAST_PER_PART = 1 << 14
_SPARE_BITMAPS = 4  # rare items go to several, so that their stores do not wait on each other


class BasketsInParts(Baskets):
    """Each core takes one part of every window, and has counters of its own."""

    def __init__(self, baskets: Jagged, codes: int, device: Device) -> None:
        super().__init__(baskets, device)
        size = min(len(baskets.values) + len(baskets), WINDOW)
        self.parts = max(min(busy_groups(device), size // max(_LEAST_PER_PART, codes)), 1)
        halves = 2 if self.planes else 1  # of a Counter: the baskets, then the rows
        counters = upload(np.zeros((self.parts, codes + 32, halves), np.uint32), device)
        program = layout.program_for(device, planes=self.planes)
        self.launch(program, "count_items", self.parts, counters, counters.shape[1])
        tallied = counters.device2host()
        self.part_counts, self.part_rows = tallied[:, :codes, -1], tallied[:, -1, 0]
        totals = tallied[:, :codes].sum(axis=0, dtype=np.int64)
        self.counts, self.row_counts = totals[:, 0], totals[:, -1]

    def root(self, children: Children, whole_rows: bool) -> Root:
        return WorkerRoot(self, children, whole_rows)


class WorkerRoot(Root):
    """The first frame of every worker on one device."""

    def __init__(self, baskets: BasketsInParts, children: Children, whole_rows: bool) -> None:
        self.device, self.planes = baskets.device, baskets.planes
        self.width = len(children.codes)
        self.program = layout.program_for(self.device, self.width, self.planes)
        self.frame = np.zeros((), layout.FRAME)
        self.frame["width"], self.frame["rows"] = self.width, layout.IN_ROOT
        columns, rows = children.columns(baskets.counts), len(baskets.host)
        column_rows = baskets.row_counts[children.codes]
        if layout.COSTS.suit_bitmaps(column_rows, rows, layout.words_for(rows), self.planes):
            self._pack(baskets, columns)
        else:
            self._list(baskets, columns, children.tasks, whole_rows)
        self.columns = upload(columns, self.device)
        self.largest_node = self.rows.nbytes * int(column_rows.max()) // rows
        """An estimate, in bytes."""

    def searcher(self, query: Query, report: Report, memory: Memory) -> Workers:
        return Workers(self, query, report, memory)

    def _allocate(self, nbytes: int, positions: int) -> MemPack:
        require_addressable(positions)
        return MemPack.empty(nbytes + layout.ARENA_SLACK, np.uint8, self.device, share=True)

    def _pack(self, baskets: BasketsInParts, columns: Array) -> None:
        words = layout.words_for(len(baskets.host))
        used = self.planes + self.width
        bitmaps = used + _SPARE_BITMAPS
        self.rows = self._allocate(8 * words * bitmaps, words * bitmaps)
        self.longest_row = self.width
        self.frame["words"], self.frame["selection"] = words, layout.NO_MASK
        columns["first"] = np.arange(self.planes, used) * words
        spare = used + np.arange(len(baskets.counts), dtype=np.uint32) % _SPARE_BITMAPS
        starts = spare * words
        starts[columns["code"]] = columns["first"]
        baskets.launch(
            *(self.program, "pack_rows", baskets.parts, upload(starts, self.device)),
            *(self.rows, bitmaps, self.planes, words, len(baskets.host)),
        )

    def _list(
        self, baskets: BasketsInParts, columns: Array, tasks: Array, whole_rows: bool
    ) -> None:
        entry = np.dtype(np.uint32 if self.width > layout.MOST_NARROW_COLUMNS else np.uint16)
        entry_of_code = np.zeros(len(baskets.counts), entry)
        entry_of_code[columns["code"]] = np.arange(1, self.width + 1)
        is_task = np.zeros(self.width + 1, np.uint8)
        is_task[tasks + 1] = 1
        columns["extra"] = baskets.row_counts[columns["code"]] * is_task[1:]
        firsts = offsets_of(columns["extra"])
        columns["first"] = firsts[:-1]

        # Each part writes its lists, and each item's occurrences, after those of earlier parts.
        counts = baskets.part_counts[:, columns["code"]]
        list_starts = offsets_of(counts.sum(axis=1, dtype=np.int64) + baskets.part_rows)
        occurrences_at = -(-int(list_starts[-1]) * entry.itemsize // 32) * 32
        occurrence_bytes = int(firsts[-1]) * (8 if self.planes else 4)
        self.rows = self._allocate(occurrences_at + occurrence_bytes, int(list_starts[-1]))
        cursors = np.empty((len(counts), self.width + 32), np.uint32)
        cursors[:, 0] = list_starts[:-1]
        cursors[:, 1 : self.width + 1] = columns["first"] + counts.cumsum(axis=0) - counts

        self.longest_row = min(int(baskets.host.lengths.max()), self.width)
        self.frame["selection"] = occurrences_at | layout.IN_ROOT
        places = self.longest_row + 2 * layout.KEYS_AT_ONCE
        device = self.device
        baskets.launch(
            *(self.program, "list_rows", baskets.parts),
            *(upload(entry_of_code, device), upload(cursors, device), cursors.shape[1]),
            upload(is_task, device),
            *(MemPack.empty(2 * places * baskets.parts, np.uint32, device), places),
            *(self.rows, occurrences_at, int(whole_rows)),
        )
