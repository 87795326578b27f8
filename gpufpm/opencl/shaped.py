"""gpufpm's own kernels, built and launched in the shape that suits the device."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import pyopencl as cl

from gpufpm.model.jagged import Array
from gpufpm.opencl.device import KERNELS, Device, forced_group_size
from gpufpm.opencl.mempack import MemPack, room_for
from gpufpm.opencl.program import CLProgram

LAUNCH_SECONDS = 0.07
"""What a launch aims at: Ctrl-C waits for it, and drivers reset a GPU after about 2 seconds."""
_RESIDENT_GROUPS_PER_UNIT = 32


class ShapedProgram(CLProgram):
    """A program written over kernels/lanes.cl, where one group of lanes does one task."""

    def lanes(self, name: str) -> int:
        """Work-items in a group: one in the CPU shape, two hardware waves in the GPU shape."""
        if self.device.shape == "cpu":
            return 1
        wave = self._kernel_fact(name, cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
        return min(forced_group_size() or 2 * wave, self.group_limit(name))

    def launch_groups(self, name: str, groups: int, *arguments: Any) -> None:
        lanes = self.lanes(name)
        self.launch(name, groups * lanes, *arguments, group_size=lanes)


def shaped_program(file: str, device: Device, **defines: int) -> ShapedProgram:
    """The program kernels/`file` in the device's shape."""
    return _load(file, device, GPU_SHAPE=int(device.shape == "gpu"), **defines)


@cache
def _load(file: str, device: Device, **defines: int) -> ShapedProgram:
    return ShapedProgram(KERNELS / file, device, defines)


def busy_groups(device: Device) -> int:
    """How many groups keep the whole device at work."""
    return device.multiprocessors * (_RESIDENT_GROUPS_PER_UNIT if device.shape == "gpu" else 1)


def upload(array: Array, device: Device) -> MemPack:
    """The array on the device, without a copy where the two share memory."""
    return MemPack(array, device, share=True).host2device()


@contextmanager
def download(device: Device, *arrays: Array) -> Iterator[list[MemPack]]:
    """Buffers for kernels to fill in the block. After it, the arrays hold what they wrote."""
    with ExitStack() as held:
        packs = [held.enter_context(room_for(array, device)) for array in arrays]
        yield packs
        for pack in packs:
            pack.device2host()


def paced(amount: int, seconds: float) -> int:
    """The work for the next launch, given that `amount` took `seconds`."""
    return max(int(amount * min(LAUNCH_SECONDS / max(seconds, 1e-6), 4.0)), 1)
