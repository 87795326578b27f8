"""The OpenCL devices of this machine. Nothing is opened until it is used."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import pyopencl as cl

from gpufpm.cores import core_limit
from gpufpm.errors import AllocationError, DeviceError, OptionError
from gpufpm.opencl.drivers import device_handles

KERNELS = Path(__file__).parent.parent / "kernels"
# Software that claims to be a GPU. It is very slow, and llvmpipe cuts long loops short.
_SIMULATORS = ("oclgrind", "llvmpipe", "basic render driver")
_EMBEDDED_DRIVER = "3.0-rc2"
_NO_ROOM = (
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE,
    cl.status_code.OUT_OF_HOST_MEMORY,
    cl.status_code.INVALID_BUFFER_SIZE,
)
_EXECUTION_UNITS_A_MULTIPROCESSOR = 8
_lock = threading.RLock()
_opened_by: int | None = None


def _refuse_after_fork() -> None:
    """The driver's threads do not survive a fork, so a call in the child would hang."""
    global _opened_by
    _opened_by = _opened_by or os.getpid()
    if _opened_by != os.getpid():
        raise DeviceError(
            "OpenCL cannot be used in a process forked after its first use: "
            "start workers with multiprocessing's 'spawn' method"
        )


def is_begun() -> bool:
    """Whether this process has used OpenCL."""
    return _opened_by == os.getpid()


class KernelFaultError(DeviceError):
    """A kernel began and did not end, so its buffers cannot be trusted."""

    def __str__(self) -> str:
        return (
            f"{super().__str__()}; a kernel faulted or the driver reset the device, which more "
            "memory would not fix: start again on another `device`, or update the driver"
        )


class Device:
    """An OpenCL device, as `gpufpm.devices` lists it."""

    def __init__(self, handle: Any, index: int) -> None:
        self.handle = handle
        self.index = index
        self.name: str = handle.name.strip()
        self.platform: str = handle.platform.name.strip()
        self.driver: str = handle.driver_version.strip()
        self.kind = _kind(handle.type)
        self.compute_units: int = handle.max_compute_units
        self.memory: int = handle.global_mem_size
        self.max_allocation: int = handle.max_mem_alloc_size
        self._context: Any = None
        self._opening = threading.Lock()
        self._per_thread = threading.local()

    def __repr__(self) -> str:
        return f"<Device {self.index}: {self.name} ({self.kind}, {self.platform} {self.driver})>"

    @property
    def is_simulator(self) -> bool:
        return any(name in self.name.lower() for name in _SIMULATORS)

    @property
    def is_translated(self) -> bool:
        """Whether it is Windows' copy of a GPU, which runs through Direct3D."""
        return self.platform == "OpenCLOn12"

    @property
    def multiprocessors(self) -> int:
        """Units that each run many work-groups at once, by which to size a launch.

        Intel's own drivers count a GPU's execution units, which are far smaller. Eight of them
        hold about as many work-items as a unit of the other vendors. A CPU's driver may count
        cores that this process is not allowed.
        """
        if self.kind == "gpu" and self.platform.startswith("Intel"):
            return -(-self.compute_units // _EXECUTION_UNITS_A_MULTIPROCESSOR)
        if self.kind == "cpu":
            return min(self.compute_units, core_limit() or self.compute_units)
        return self.compute_units

    @property
    def shares_memory(self) -> bool:
        """Whether its buffers take the host's memory, as those of a built-in GPU do."""
        return bool(self.handle.host_unified_memory)

    @property
    def is_open(self) -> bool:
        return self._context is not None

    @property
    def is_pocl(self) -> bool:
        return self.platform == "Portable Computing Language"

    @property
    def is_embedded(self) -> bool:
        """Whether this is the PoCL that pip installs with gpufpm."""
        return self.is_pocl and self.driver == _EMBEDDED_DRIVER

    @property
    def shape(self) -> str:
        """'cpu' for one work-item on each core, 'gpu' for many work-groups of many."""
        forced = os.environ.get("GPUFPM_SHAPE", "").strip().lower()
        if forced not in ("", "cpu", "gpu"):
            raise OptionError(f"GPUFPM_SHAPE is 'cpu' or 'gpu', not {forced!r}")
        return forced or ("cpu" if self.kind == "cpu" else "gpu")

    @property
    def context(self) -> Any:
        _refuse_after_fork()
        with self._opening:  # a card can take a second, in which other devices must go on
            if self._context is None:
                with self.reporting("open"):
                    self._context = cl.Context([self.handle])
        return self._context

    @property
    def queue(self) -> Any:
        """The calling thread's command queue."""
        _refuse_after_fork()
        if not hasattr(self._per_thread, "queue"):
            with self.reporting("open"):
                self._per_thread.queue = cl.CommandQueue(self.context)
        return self._per_thread.queue

    @contextmanager
    def reporting(self, action: str) -> Iterator[None]:
        """Turn the driver's errors in the block into gpufpm's."""
        _refuse_after_fork()
        try:
            yield
        except cl.Error as error:
            raise self.failure(action, _status(error), str(error)) from error
        except sqlite3.Error as error:
            folder = platformdirs.user_cache_path("pytools", "pytools")
            raise DeviceError(f"pyopencl cannot use its cache ({error}): delete {folder}") from None

    def failure(self, action: str, status: int | None, detail: str) -> DeviceError:
        """An `AllocationError` only if less work may succeed.

        NVIDIA's driver reports a kernel's fault as a lack of resources, but then refuses all else.
        """
        message = f"{self.name} failed to {action}: {detail}"
        if status == cl.status_code.OUT_OF_RESOURCES:
            return AllocationError(message) if self._answers() else KernelFaultError(message)
        return AllocationError(message) if status in _NO_ROOM else DeviceError(message)

    def _answers(self) -> bool:
        try:
            if queue := getattr(self._per_thread, "queue", None):
                queue.finish()
        except cl.Error:
            return False
        return True


def forced_group_size() -> int | None:
    forced = os.environ.get("GPUFPM_GROUP_SIZE", "").strip()
    if forced and not (forced.isdecimal() and int(forced) > 0):
        raise OptionError(f"GPUFPM_GROUP_SIZE is a positive integer, not {forced!r}")
    return int(forced) if forced else None


def _status(error: Any) -> int | None:
    try:
        return int(error.code)
    except AttributeError:  # pyopencl raises some errors with a message alone
        return None


def _kind(device_type: int) -> str:
    if device_type & cl.device_type.GPU:
        return "gpu"
    return "cpu" if device_type & cl.device_type.CPU else "accelerator"


def devices() -> list[Device]:
    """Every OpenCL device, in the drivers' order; empty where there is no driver."""
    _refuse_after_fork()
    with _lock:
        return list(_discover())


@cache
def device_of(handle: Any) -> Device:
    """The device for a `pyopencl.Device`. A sub-device has the index of its parent."""
    for device in devices():
        if device.handle == handle:
            return device
    return Device(handle, device_of(handle.parent_device).index)


@cache
def _discover() -> tuple[Device, ...]:
    return tuple(Device(handle, index) for index, handle in enumerate(device_handles()))
