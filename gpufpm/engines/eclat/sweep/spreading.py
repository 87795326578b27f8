"""Launches whose lanes share out the work themselves, as in kernels/sweep/spread.cl."""

from __future__ import annotations

from functools import cache

from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, busy_groups

_SUM_BLOCK = 32


class Spreader:
    """It asks the device for its sizes only once, since a search makes thousands of launches."""

    def __init__(self, program: ShapedProgram) -> None:
        self._program = program
        self._groups, self._group_size = busy_groups(program.device), cache(program.lanes)

    def lanes(self, kernel: str) -> int:
        """In a launch that keeps the whole device busy."""
        return self._groups * self._group_size(kernel)

    def launch(self, kernel: str, parts: int, *arguments: object) -> None:
        """Launch as many groups as at most `parts` parts can keep busy, which may be none."""
        if parts:
            size = min(int(parts), self.lanes(kernel))
            self._program.launch(kernel, size, *arguments, group_size=self._group_size(kernel))

    def slices(self, kernel: str, parts: int, wanted: int) -> list[range]:
        """The parts in so many launches, or in fewer if each lane then still has only one part."""
        if wanted <= 1:
            return [range(parts)]
        size = max(-(-parts // wanted), self.lanes(kernel))
        return [range(first, min(first + size, parts)) for first in range(0, parts, size)]

    def clear(self, pack: MemPack, first: int, units: int) -> None:
        """Set so many units of 8 bytes to zero."""
        self.launch("clear_units", units, pack, first, units)

    def run_sums(self, sums: MemPack, stride: int, channels: range, size: int) -> None:
        """Replace `size` amounts in each of these channels with the sums of those before them."""
        where = sums, stride, channels.start, len(channels)
        before, level = 0, size
        while level > _SUM_BLOCK:
            self.launch("sum_blocks", len(channels) * _blocks(level), *where, before, level)
            before, level = before + level, _blocks(level)
        self.launch("run_sums", len(channels) * _blocks(size), *where, size)


def stride_for(size: int) -> int:
    """The places that a channel of `size` amounts needs, with the sums of their blocks."""
    return size + size // (_SUM_BLOCK - 1) + _SUM_BLOCK


def _blocks(size: int) -> int:
    return -(-size // _SUM_BLOCK)
