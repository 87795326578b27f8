"""A typed buffer with a host side and a device side: the MemPack of GPU-FPM."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, DTypeLike

from gpufpm.errors import AllocationError, DeviceError, OptionError
from gpufpm.model.jagged import Array
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.queueing import wait_for_queued

_PAGE_BYTES = 4096


class MemPack:
    """An array on the host, and a buffer of the same bytes on a device.

    Nothing moves until `host2device` or `device2host` is called. With `share=True` a CPU or a
    built-in GPU may work on the host array itself. Then both calls are free, and either side may
    change the other.
    """

    def __init__(self, array: ArrayLike, device: Any = None, *, share: bool = False) -> None:
        host = np.asarray(array, order="C")
        self._describe(host.shape, host.dtype, device, share)
        self._host: Array | None = host

    def _describe(self, shape: Any, dtype: DTypeLike, device: Any, share: bool) -> None:
        self.dtype = np.dtype(dtype)
        if self.dtype.hasobject:
            raise OptionError("a MemPack cannot hold Python objects")
        if not self.dtype.isnative:
            raise OptionError(f"a MemPack needs this machine's byte order, not {self.dtype.str}")
        if not all(isinstance(extent, Integral) and int(extent) >= 0 for extent in shape):
            raise OptionError(f"`shape` holds whole numbers of 0 or more, not {shape!r}")
        self.shape = tuple(map(int, shape))
        self.nbytes = self.dtype.itemsize * math.prod(self.shape)
        self.device = choose_one(device)
        self._shared = share and (self.device.kind == "cpu" or self.device.shares_memory)
        self._buffer: Any = None
        self._backing: Array | None = None  # the array that a shared buffer works on
        self._is_unused = False  # whether the driver may still have to find room for the buffer

    @classmethod
    def empty(
        cls,
        shape: int | tuple[int, ...],
        dtype: DTypeLike,
        device: Any = None,
        *,
        share: bool = False,
    ) -> Self:
        """Room on the device for a kernel to fill."""
        pack = cls.__new__(cls)
        pack._describe(shape if np.iterable(shape) else (shape,), dtype, device, share)
        pack._host = None
        pack._allocate()
        return pack

    def __len__(self) -> int:
        return int(self.shape[0]) if self.shape else 1

    def __repr__(self) -> str:
        return f"<MemPack: {self.shape} of {self.dtype} on {self.device.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def host(self) -> Array:
        """The array on the host."""
        if self._host is None:
            raise DeviceError("this MemPack has no host side: it was released or never copied back")
        return self._host

    @property
    def buffer(self) -> Any:
        """The `pyopencl.Buffer` on the device."""
        if self._buffer is None:
            raise DeviceError(
                "this MemPack has no device side: it was released, or host2device() was not called"
            )
        return self._buffer

    def host2device(self) -> Self:
        """Copy the host array to the device."""
        host = self.host
        if self._backing is not None and self._backing is not host:
            self.release_device()  # that array is the caller's again, and may be read-only
        if self._buffer is None:
            self._allocate()
            if self._shared:
                return self
        if self._backing is None or host.flags.writeable:
            self._copy(self._buffer, _bytes_of(host), "take a buffer")
        return self

    def device2host(self, rows: int | None = None) -> Array:
        """Copy the buffer, or its first `rows`, to the host array, and return that part."""
        buffer = self.buffer
        if rows is not None and not (self.shape and 0 <= rows <= len(self)):
            raise OptionError(f"cannot copy {rows} rows of a MemPack of shape {self.shape}")
        if self._host is None or not self._host.flags.writeable:
            self._host = np.empty(self.shape, self.dtype)
        part = self._host if rows is None else self._host[:rows]
        self._copy(_bytes_of(part), buffer, "return a buffer")
        return part

    def release_host(self) -> None:
        """Let go of the host array. `device2host` makes a new one."""
        self._host = None

    def release_device(self) -> None:
        """Free the buffer. `host2device` makes a new one."""
        if self._buffer is not None:
            with self.device.reporting("free a buffer"):
                self._buffer.release()
            self._buffer = self._backing = None

    def release(self) -> None:
        """Free both sides."""
        self.release_device()
        self.release_host()

    def _allocate(self) -> None:
        device = self.device
        if self.nbytes > device.max_allocation:
            raise AllocationError(
                f"{device.name} allows {device.max_allocation:,} bytes in one buffer, "
                f"not {self.nbytes:,}"
            )
        with device.reporting(f"allocate {self.nbytes:,} bytes"):
            if self._shared and self.nbytes:
                if self._host is None:
                    self._host = self._shareable()
                flags = cl.mem_flags
                access = flags.READ_WRITE if self._host.flags.writeable else flags.READ_ONLY
                self._buffer = cl.Buffer(
                    device.context, access | flags.USE_HOST_PTR, hostbuf=_bytes_of(self._host)
                )
                self._backing = self._host
            else:  # OpenCL has no empty buffers
                size = max(self.nbytes, 1)
                self._buffer = cl.Buffer(device.context, cl.mem_flags.READ_WRITE, size)
        self._is_unused = self.nbytes > 0

    def _shareable(self) -> Array:
        """A GPU's driver works on an array itself only if it starts a page, and else on a copy."""
        if self.device.kind == "cpu":
            return np.empty(self.shape, self.dtype)
        spare = np.empty(self.nbytes + _PAGE_BYTES, np.uint8)
        start = -spare.ctypes.data % _PAGE_BYTES
        return np.ndarray(self.shape, self.dtype, spare, start)

    def _copy(self, target: Any, source: Any, action: str) -> None:
        if target.size and source.size:
            try:
                with self.device.reporting(action):
                    cl.enqueue_copy(self.device.queue, target, source)
            finally:
                wait_for_queued(self.device)  # a kernel's fault explains a failed copy too


def room_for(array: Array, device: Any) -> MemPack:
    """Room for a kernel to fill, which `device2host` returns in `array`."""
    pack = MemPack(array, device, share=True)
    pack._allocate()
    return pack


def copy_start(source: MemPack, target: MemPack, items: int) -> None:
    """Copy the first items of one buffer to another, on their device."""
    if nbytes := items * source.dtype.itemsize:
        device = source.device
        with device.reporting("copy a buffer"):
            cl.enqueue_copy(device.queue, target.buffer, source.buffer, byte_count=nbytes).wait()


def _bytes_of(array: Array) -> Array:
    """Some dtypes, such as dates, refuse the buffer protocol; their bytes do not."""
    return array.reshape(-1).view(np.uint8)
