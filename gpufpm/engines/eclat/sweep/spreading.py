"""Launches whose lanes share out the work themselves: the host's side of kernels/spread.cl."""

from __future__ import annotations

from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.shaped import ShapedProgram, busy_groups

_SUM_BLOCK = 32


def spread(program: ShapedProgram, kernel: str, parts: int, *arguments: object) -> None:
    """Launch as many groups as at most `parts` parts can keep busy, which may be none."""
    if parts:
        groups = min(-(-int(parts) // program.lanes(kernel)), busy_groups(program.device))
        program.launch_groups(kernel, groups, *arguments)


def clear(program: ShapedProgram, pack: MemPack, first: int, units: int) -> None:
    """Set so many units of 8 bytes to zero."""
    spread(program, "clear_units", units, pack, first, units)


def stride_for(size: int) -> int:
    """The places that a channel of `size` amounts needs, with the sums of their blocks."""
    return size + size // (_SUM_BLOCK - 1) + _SUM_BLOCK


def run_sums(
    program: ShapedProgram, sums: MemPack, stride: int, channels: range, size: int
) -> None:
    """Replace `size` amounts in each of these channels with the sums of those before them."""
    where = sums, stride, channels.start, len(channels)
    before, level = 0, size
    while level > _SUM_BLOCK:
        spread(program, "sum_blocks", len(channels) * _blocks(level), *where, before, level)
        before, level = before + level, _blocks(level)
    spread(program, "run_sums", len(channels) * _blocks(size), *where, size)


def _blocks(size: int) -> int:
    return -(-size // _SUM_BLOCK)
