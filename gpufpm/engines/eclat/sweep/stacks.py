"""The sweep's memory: buffers that grow by need, and the stacks of waiting tasks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpufpm.engines.eclat.sweep import layout
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack, copy_start

_HEADROOM = 1.5


class Pool:
    """A buffer that is kept from round to round, and replaced only when one needs more."""

    def __init__(self, device: Device, dtype: DTypeLike) -> None:
        self._device, self.dtype = device, np.dtype(dtype)
        self.pack = self._allocate(1)

    def fit(self, size: int, most: int, keeping: int = 0) -> None:
        """Make room for `size` items, and some to spare up to `most`. The first `keeping` stay."""
        if size <= len(self.pack):
            return
        if not keeping:
            self.empty()  # so that the device never holds both
        larger = self._allocate(max(min(int(size * _HEADROOM), most), size))
        copy_start(self.pack, larger, keeping)
        self.pack = larger

    def empty(self) -> None:
        if len(self.pack) > 1:
            self.pack = self._allocate(1)

    def _allocate(self, size: int) -> MemPack:
        return MemPack.empty(size, self.dtype, self._device, share=True)


class Source(NamedTuple):
    """Where a round finds its tasks. It takes them from the end."""

    waiting: int
    tasks: MemPack
    frames: MemPack
    rows: MemPack


class Stack:
    """Frames, and the tasks for their children, in the order in which they were built."""

    def __init__(self, device: Device) -> None:
        self.tasks, self.heap = Pool(device, layout.TASK), Pool(device, layout.UNIT)
        self.waiting = self.units = 0
        # What each round left: its tasks, and their share of the search.
        self._layers: list[tuple[int, float]] = []

    @property
    def source(self) -> Source:
        return Source(self.waiting, self.tasks.pack, self.heap.pack, self.heap.pack)

    @property
    def nbytes(self) -> int:
        return self.tasks.pack.nbytes + self.heap.pack.nbytes

    @property
    def share(self) -> float:
        return sum(share for _, share in self._layers)

    def make_room(self, tasks: int, units: int, most_units: int) -> None:
        self.tasks.fit(self.waiting + tasks, most_units // 2, self.waiting)
        self.heap.fit(self.units + units, most_units, self.units)

    def push(self, tasks: int, units: int, share: float) -> None:
        if tasks:  # otherwise the frames served only their tables
            self.waiting, self.units = self.waiting + tasks, self.units + units
            self._layers.append((tasks, share))

    def pop(self, tasks: int, units_left: int) -> float:
        """Returns the share of the search that these tasks stand for."""
        self.waiting, self.units = self.waiting - tasks, units_left
        popped = 0.0
        while tasks:
            size, share = self._layers.pop()
            taken = min(tasks, size)
            tasks, popped = tasks - taken, popped + share * taken / size
            if taken < size:
                self._layers.append((size - taken, share * (size - taken) / size))
        return popped
