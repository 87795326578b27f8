"""Queuing kernels, and waiting for them: at once, or only when the host needs a result."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pyopencl as cl

from gpufpm.errors import DeviceError
from gpufpm.opencl.device import Device, KernelFaultError

_NO_ROOM = cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE


class _Queued(NamedTuple):
    name: str
    event: Any
    arguments: object
    """Held so that no array is freed while the kernel uses it."""


class _Backlogs(threading.local):
    """Each thread has its own queue on a device, and so its own kernels to wait for."""

    def __init__(self) -> None:
        self.of: dict[Device, list[_Queued]] = {}


_backlogs = _Backlogs()


@contextmanager
def without_waiting(device: Device) -> Iterator[None]:
    """In the block a launch returns once it is queued. A copy waits, and so does the block's end.

    No buffer that a queued kernel uses may be released in the block.
    """
    try:
        _backlogs.of[device] = []
        yield
        wait_for_queued(device)
    except BaseException:
        _drain(device)
        raise
    finally:
        _backlogs.of.pop(device, None)


def run_kernel(
    device: Device, name: str, kernel: Any, sizes: Any, arguments: object, *, at_once: bool
) -> None:
    """After an `AllocationError` the kernel has not begun. `at_once` waits for it in any case."""
    queue, backlog = device.queue, _backlogs.of.get(device)
    try:
        with device.reporting(f"run {name}"):
            event = cl.enqueue_nd_range_kernel(queue, kernel, *sizes)
        if backlog is not None and not at_once:
            backlog.append(_Queued(name, event, arguments))
            with suppress(cl.Error):  # the event's status will say more
                queue.flush()  # some drivers would start nothing until the next wait
            return
        wait_for_queued(device)
        status = _final_status(event)
    except BaseException:
        _drain(device)  # Ctrl-C can come before the wait
        raise
    if status == _NO_ROOM:
        raise device.failure(f"run {name}", status, "no room for its buffers")
    _require_complete(device, name, status)


def wait_for_queued(device: Device) -> None:
    """Later kernels may have run after one that failed, so no failure here can be retried."""
    backlog = _backlogs.of.get(device, [])
    for name, event, _ in backlog:
        status = _final_status(event)
        if status == _NO_ROOM:
            raise DeviceError(f"{device.name} ran out of memory in {name}: lower `memory`")
        _require_complete(device, name, status)
    backlog.clear()


def _final_status(event: Any) -> int:
    """Some drivers skip a kernel and say so only here."""
    with suppress(cl.Error):  # the status says more
        event.wait()
    try:
        return int(event.command_execution_status)
    except cl.Error:
        return int(cl.status_code.INVALID_EVENT)


def _require_complete(device: Device, name: str, status: int) -> None:
    if status != cl.command_execution_status.COMPLETE:
        raise KernelFaultError(f"{device.name} did not run {name} (status {status})")


def _drain(device: Device) -> None:
    """Before an error unwinds the stack, which frees arrays that kernels may be using."""
    with suppress(cl.Error, DeviceError):
        device.queue.finish()
