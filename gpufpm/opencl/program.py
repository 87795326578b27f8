"""A compiled `.cl` file: the CLProgram of GPU-FPM."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

import pyopencl as cl

from gpufpm.errors import AllocationError, OptionError
from gpufpm.opencl.arguments import LocalMemory, Parameter, parameters_of
from gpufpm.opencl.building import build, read_source
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.device import KernelFaultError

__all__ = ["CLProgram", "LocalMemory"]


class CLProgram:
    """The kernels of one `.cl` file on one device.

    A source is built once per device and set of `defines`, however many programs name it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        device: Any = None,
        defines: Mapping[str, object] | None = None,
    ) -> None:
        self.path = Path(path)
        self.device = choose_one(device)
        self.source = read_source(self.path, defines or {})
        self._program, self._signatures = build(self.device, self.path.name, self.source)
        # Arguments are set on the kernel object, so threads must not share one.
        self._per_thread = threading.local()

    def __repr__(self) -> str:
        return f"<CLProgram: {self.path.name} on {self.device.name}>"

    def group_limit(self, name: str) -> int:
        """The largest work-group in which the kernel `name` can run."""
        limit = self._kernel_fact(name, cl.kernel_work_group_info.WORK_GROUP_SIZE)
        return min(limit, int(self.device.handle.max_work_item_sizes[0]))

    def launch(self, name: str, size: int, *arguments: Any, group_size: int | None = None) -> None:
        """Run the kernel `name` on `size` work-items and wait for it.

        Arguments are MemPacks, numbers, NumPy scalars or records, and `LocalMemory`. With a
        `group_size`, `size` is rounded up to whole groups, so the kernel must check its bounds.
        """
        with self.device.reporting(f"run {name}"):
            sizes = self._sizes(name, size, group_size)
            kernel = self._bound(name, arguments)
            if size == 0:  # an error before OpenCL 2.1
                return None
            try:
                return self._run(name, kernel, sizes)
            except AllocationError:
                gc.collect()  # buffers that nothing uses may be waiting for it
            # Many drivers allocate only at a launch. The kernel did not begin, so it can still run.
            return self._run(name, kernel, sizes)

    def _run(self, name: str, kernel: Any, sizes: tuple[Any, Any]) -> None:
        device, queue, action = self.device, self.device.queue, f"run {name}"
        try:
            with device.reporting(action):
                event = cl.enqueue_nd_range_kernel(queue, kernel, *sizes)
            with suppress(cl.Error):  # the event's status says more
                event.wait()
        except BaseException:
            # Ctrl-C can come before the wait, and would free arrays that the kernel is using.
            with suppress(cl.Error):
                queue.finish()
            raise
        # Some drivers skip a kernel and say so only here.
        status = cl.status_code.INVALID_EVENT
        with suppress(cl.Error):
            status = event.command_execution_status
        if status == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE:
            raise device.failure(action, status, "no room for its buffers")
        if status != cl.command_execution_status.COMPLETE:
            raise KernelFaultError(f"{device.name} did not run {name} (status {status})")

    def _sizes(self, name: str, size: Any, group_size: Any) -> tuple[Any, Any]:
        if not isinstance(size, Integral) or int(size) < 0:
            raise OptionError(f"`size` is a whole number of 0 or more, not {size!r}")
        if group_size is None:
            return (int(size),), None
        limit = self.group_limit(name)
        if not isinstance(group_size, Integral) or not 1 <= int(group_size) <= limit:
            raise OptionError(f"`group_size` for {name} is from 1 to {limit}, not {group_size!r}")
        return (int(size) + -int(size) % int(group_size),), (int(group_size),)

    def _bound(self, name: str, arguments: tuple[Any, ...]) -> Any:
        kernel, parameters = self._kernel(name), self._parameters(name)
        if len(arguments) != len(parameters):
            raise OptionError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        for index, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
            kernel.set_arg(index, parameter.bind(argument, self.device))
        local = sum(each.nbytes for each in arguments if isinstance(each, LocalMemory))
        if local and local > (room := self.device.handle.local_mem_size):
            raise OptionError(f"the device has {room:,} bytes of local memory, not {local:,}")
        return kernel

    def _parameters(self, name: str) -> list[Parameter]:
        if (parameters := self._signatures[name]) is None:
            parameters = self._signatures[name] = parameters_of(self._kernel(name))
        return parameters

    def _kernel(self, name: str) -> Any:
        kernels = self._per_thread.__dict__
        if name not in kernels:
            if name not in self._signatures:
                known = ", ".join(self._signatures) or "none"
                raise OptionError(f"{self.path.name} has no kernel {name!r}; it has {known}")
            with self.device.reporting(f"load {name}"):
                kernels[name] = cl.Kernel(self._program, name)
        return kernels[name]

    def _kernel_fact(self, name: str, fact: Any) -> int:
        with self.device.reporting(f"describe {name}"):
            return int(self._kernel(name).get_work_group_info(fact, self.device.handle))
