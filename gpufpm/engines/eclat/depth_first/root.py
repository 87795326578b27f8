"""The root of the depth-first search, built by kernels/search/prepare.cl."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.baskets import WINDOW, Baskets, Children
from gpufpm.engines.eclat.depth_first import layout
from gpufpm.engines.eclat.depth_first.workers import WorkerRoot
from gpufpm.engines.eclat.layout import require_addressable
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.model.weighted import baskets_in
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, busy_groups, upload

_LEAST_PER_PART = 1 << 14
_CACHE_LINE = 32  # in 32-bit numbers, on any processor: what two cores write lies so far apart


class BasketsInParts(Baskets):
    """Each core takes one part of every window, and has counters of its own."""

    def __init__(self, baskets: Jagged, codes: int, device: Device) -> None:
        super().__init__(baskets, device)
        size = min(len(baskets.values) + len(baskets), WINDOW)
        self.parts = max(min(busy_groups(device), size // max(_LEAST_PER_PART, codes)), 1)
        halves = 2 if self.planes else 1  # of a Counter: the baskets, then the rows
        counters = upload(np.zeros((self.parts, codes + _CACHE_LINE, halves), np.uint32), device)
        program = layout.program_for(device, planes=self.planes)
        self.launch(program, "count_items", self.parts, counters, counters.shape[1])
        tallied = counters.device2host()
        self.part_counts, self.part_rows = tallied[:, :codes, -1], tallied[:, -1, 0]
        totals = tallied[:, :codes].sum(axis=0, dtype=np.int64)
        self.counts, self.row_counts = totals[:, 0], totals[:, -1]

    def root(self, children: Children, whole_rows: bool) -> WorkerRoot:
        columns, height = children.columns(self.counts), len(self.host)
        program = layout.program_for(self.device, len(columns), self.planes)
        frame = np.zeros((), layout.FRAME)
        frame["width"], frame["rows"] = len(columns), layout.IN_ROOT
        column_rows, longest_row = self.row_counts[children.codes], len(columns)
        if layout.COSTS.suit_bitmaps(column_rows, height, layout.words_for(height), self.planes):
            rows = self._pack(program, frame, columns)
        else:
            longest_row = min(int(self.host.lengths.max()), longest_row)
            rows = self._list(program, frame, columns, children.tasks, longest_row, whole_rows)
        largest_node = rows.nbytes * int(column_rows.max()) // height
        return WorkerRoot(
            *(self.device, program, self.planes, frame, upload(columns, self.device)),
            *(rows, longest_row, largest_node),
        )

    def _allocate(self, nbytes: int, positions: int) -> MemPack:
        require_addressable(positions)
        return MemPack.empty(nbytes + layout.ARENA_SLACK, np.uint8, self.device, share=True)

    def _pack(self, program: ShapedProgram, frame: Array, columns: Array) -> MemPack:
        """The rows as bitmaps. It notes in `frame` and `columns` where they lie."""
        words, bitmaps = layout.words_for(len(self.host)), self.planes + len(columns)
        rows = self._allocate(8 * words * bitmaps, words * bitmaps)
        frame["words"], frame["selection"] = words, layout.NO_MASK
        frame["count"] = baskets_in(self.host)
        columns["first"] = np.arange(self.planes, bitmaps) * words
        marks_of_code = np.full(len(self.counts), 64 * bitmaps, np.uint32)
        marks_of_code[columns["code"]] = 64 * np.arange(self.planes, bitmaps)
        marks = np.zeros((self.parts, bitmaps + 1, 64), np.uint8)
        self.launch(
            *(program, "pack_rows", self.parts),
            *(upload(marks_of_code, self.device), upload(marks, self.device)),
            *(rows, bitmaps, self.planes, words, len(self.host)),
        )
        return rows

    def _list(
        self,
        program: ShapedProgram,
        frame: Array,
        columns: Array,
        tasks: Array,
        longest_row: int,
        whole_rows: bool,
    ) -> MemPack:
        """The same as lists, followed by where the item of each task occurs."""
        device, width = self.device, len(columns)
        entry = np.dtype(np.uint32 if width > layout.MOST_NARROW_COLUMNS else np.uint16)
        entry_of_code = np.zeros(len(self.counts), entry)
        entry_of_code[columns["code"]] = np.arange(1, width + 1)
        is_task = np.zeros(width + 1, np.uint8)
        is_task[tasks + 1] = 1
        columns["extra"] = self.row_counts[columns["code"]] * is_task[1:]
        firsts = offsets_of(columns["extra"])
        columns["first"] = firsts[:-1]

        # Each part writes its lists, and each item's occurrences, after those of earlier parts.
        counts = self.part_counts[:, columns["code"]]
        entries = counts.sum(axis=1, dtype=np.int64) + self.part_rows
        list_starts = offsets_of(entries + layout.SHORT_BASKET)
        occurrences_at = -(-int(list_starts[-1]) * entry.itemsize // 32) * 32
        spares = firsts[-1] + _CACHE_LINE * np.arange(1, self.parts + 1)
        occurrence_bytes = int(spares[-1] + 1) * (8 if self.planes else 4)
        rows = self._allocate(occurrences_at + occurrence_bytes, int(list_starts[-1]))
        cursors = np.repeat(spares.astype(np.uint32)[:, None], width + _CACHE_LINE, axis=1)
        cursors[:, tasks + 1] = (columns["first"] + counts.cumsum(axis=0) - counts)[:, tasks]
        cursors[:, -1] = list_starts[:-1]

        frame["selection"] = occurrences_at | layout.IN_ROOT
        places = longest_row + 2 * layout.KEYS_AT_ONCE
        self.launch(
            *(program, "list_rows", self.parts),
            *(upload(entry_of_code, device), upload(cursors, device), cursors.shape[1]),
            upload(is_task, device),
            *(MemPack.empty(2 * places * self.parts, np.uint32, device), places),
            *(rows, occurrences_at, int(whole_rows)),
        )
        return rows
