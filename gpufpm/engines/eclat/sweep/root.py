"""The root of the sweep, built by kernels/sweep/prepare.cl."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.baskets import Baskets, Children
from gpufpm.engines.eclat.layout import Report, require_addressable
from gpufpm.engines.eclat.searcher import Memory, Root
from gpufpm.engines.eclat.sweep import layout
from gpufpm.engines.eclat.sweep.scheduler import Scheduler
from gpufpm.engines.eclat.sweep.spreading import Spreader
from gpufpm.engines.job import Query
from gpufpm.errors import DeviceError
from gpufpm.model.jagged import Jagged, offsets_of
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import busy_groups, upload


class SweptBaskets(Baskets):
    """All lanes take the entries of a window together."""

    def __init__(self, baskets: Jagged, codes: int, device: Device) -> None:
        super().__init__(baskets, device)
        self.program = layout.program_for(device, self.planes)
        counters = upload(np.zeros((codes, 2 if self.planes else 1), np.uint32), device)
        self.each_entry("count_entries", counters)
        totals = counters.device2host().astype(np.int64)
        self.counts, self.row_counts = totals[:, 0], totals[:, -1]

    def each_entry(self, kernel: str, *arguments: object) -> None:
        self.launch(self.program, kernel, busy_groups(self.device), *arguments)

    def root(self, children: Children, whole_rows: bool) -> Root:
        return SweepRoot(self, children)  # its lists are always whole


class SweepRoot(Root):
    """A frame whose rows lie in a buffer of their own."""

    def __init__(self, baskets: SweptBaskets, children: Children) -> None:
        self.device, self.program = baskets.device, baskets.program
        self.planes = planes = baskets.planes
        columns, rows = children.columns(baskets.counts), len(baskets.host)
        header = np.zeros(1, layout.FRAME)
        header["width"] = self.longest_row = width = len(columns)
        words = -(-rows // 64)
        column_rows = baskets.row_counts[children.codes]
        suits_bitmaps = layout.COSTS.suit_bitmaps(column_rows, rows, words, planes)
        if suits_bitmaps and width <= layout.most_bitmaps(planes):
            kernel, units = "pack_entries", words * (planes + width)
            require_addressable(units)
            header["words"], columns["first"] = words, (planes + np.arange(width)) * words
        else:
            lists = baskets.host.offsets[-1] + rows * (2 if planes else 1)
            firsts = lists + offsets_of(column_rows[children.tasks])
            require_addressable(int(firsts[-1]))
            kernel, units = "list_entries", -(-int(firsts[-1]) // 2)
            columns["first"] = layout.NO_OCCURRENCES
            columns["first"][children.tasks] = firsts[:-1]
            self.longest_row = min(_longest_list(baskets, children), width)
        column_of_code = np.full(len(baskets.counts), layout.RARE, np.uint32)
        column_of_code[children.codes] = np.arange(width)
        frame = np.concatenate([header.view(layout.UNIT), columns.view(layout.UNIT)])
        self.frame = upload(frame, self.device)
        self.rows = MemPack.empty(units, layout.UNIT, self.device, share=True)
        Spreader(self.program).clear(self.rows, 0, units)
        numbers = upload(column_of_code, self.device)
        baskets.each_entry(kernel, numbers, self.frame, self.rows, planes)

    def searcher(self, query: Query, report: Report, memory: Memory) -> Scheduler:
        return Scheduler(self, query, report, memory)


def _longest_list(baskets: SweptBaskets, children: Children) -> int:
    """A bound on the frequent items of one basket."""
    lengths, most = baskets.host.lengths, layout.MOST_IN_A_BASKET
    if (longest := int(lengths.max())) <= most:
        return longest
    long = baskets.host.take(lengths > most)
    frequent = int(long.row_sums(np.isin(long.values, children.codes)).max())
    if frequent > most:
        raise DeviceError(
            f"a basket holds {frequent:,} frequent items, and {baskets.device.name} searches at "
            f"most {most:,} in one: use `device='cpu'` or a higher threshold"
        )
    return max(frequent, int(lengths[lengths <= most].max(initial=0)))
