"""The root of the sweep, built by kernels/sweep/prepare.cl."""

from __future__ import annotations

import numpy as np

from gpufpm.engines.eclat.baskets import Baskets, Children
from gpufpm.engines.eclat.layout import require_addressable
from gpufpm.engines.eclat.sweep import layout
from gpufpm.engines.eclat.sweep.scheduler import SweepRoot
from gpufpm.engines.eclat.sweep.spreading import Spreader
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

    def root(self, children: Children, whole_rows: bool) -> SweepRoot:
        """Its lists are always whole."""
        device, planes = self.device, self.planes
        columns, rows = children.columns(self.counts), len(self.host)
        header = np.zeros(1, layout.FRAME)
        header["width"] = longest_row = width = len(columns)
        words = -(-rows // 64)
        column_rows = self.row_counts[children.codes]
        suits_bitmaps = layout.COSTS.suit_bitmaps(column_rows, rows, words, planes)
        if suits_bitmaps and width <= layout.most_bitmaps(planes):
            kernel, units = "pack_entries", words * (planes + width)
            require_addressable(units)
            header["words"], columns["first"] = words, (planes + np.arange(width)) * words
        else:
            lists = self.host.offsets[-1] + rows * (2 if planes else 1)
            firsts = lists + offsets_of(column_rows[children.tasks])
            require_addressable(int(firsts[-1]))
            kernel, units = "list_entries", -(-int(firsts[-1]) // 2)
            columns["first"] = layout.NO_OCCURRENCES
            columns["first"][children.tasks] = firsts[:-1]
            longest_row = min(_longest_list(self, children), width)
        column_of_code = np.full(len(self.counts), layout.RARE, np.uint32)
        column_of_code[children.codes] = np.arange(width)
        frame = np.concatenate([header.view(layout.UNIT), columns.view(layout.UNIT)])
        root = SweepRoot(
            *(device, self.program, planes, upload(frame, device)),
            *(MemPack.empty(units, layout.UNIT, device, share=True), longest_row),
        )
        Spreader(self.program).clear(root.rows, 0, units)
        self.each_entry(kernel, upload(column_of_code, device), root.frame, root.rows, planes)
        return root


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
