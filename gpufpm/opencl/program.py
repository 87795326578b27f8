"""A compiled `.cl` file: the CLProgram of GPU-FPM."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Mapping
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import pyopencl as cl

from gpufpm.errors import AllocationError, OptionError
from gpufpm.opencl.arguments import Parameter, parameters_of
from gpufpm.opencl.building import build, read_source
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.mempack import MemPack
from gpufpm.opencl.queueing import run_kernel

_GROUP_LIMIT = cl.kernel_work_group_info.WORK_GROUP_SIZE
_WHOLE = int, Integral  # the first is far quicker to test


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
        self._facts: dict[tuple[str, Any], int] = {}

    def __repr__(self) -> str:
        return f"<CLProgram: {self.path.name} on {self.device.name}>"

    def group_limit(self, name: str) -> int:
        """The largest work-group in which the kernel `name` can run."""
        return min(self._kernel_fact(name, _GROUP_LIMIT), self._device_group_limit)

    @cached_property
    def _device_group_limit(self) -> int:
        return int(self.device.handle.max_work_item_sizes[0])

    def launch(self, name: str, size: int, *arguments: Any, group_size: int | None = None) -> None:
        """Run the kernel `name` on `size` work-items and wait for it.

        Arguments are MemPacks, numbers, NumPy scalars or records, and `LocalMemory`. With a
        `group_size`, `size` is rounded up to whole groups, so the kernel must check its bounds.
        """
        with self.device.reporting(f"run {name}"):
            sizes = self._sizes(name, size, group_size)
            kernel = self._bound(name, arguments)
        if size == 0:  # an error before OpenCL 2.1
            return
        # Many drivers allocate a buffer only at its first launch, so that one is waited for. If it
        # finds no room the kernel did not begin, and can still run.
        unused = [each for each in arguments if isinstance(each, MemPack) and each._is_unused]
        run = partial(run_kernel, self.device, name, kernel, sizes, arguments, at_once=bool(unused))
        try:
            run()
        except AllocationError:
            gc.collect()  # buffers that nothing uses may be waiting for it
            run()
        for pack in unused:
            pack._is_unused = False

    def _sizes(self, name: str, size: Any, group_size: Any) -> tuple[Any, Any]:
        if not isinstance(size, _WHOLE) or int(size) < 0:
            raise OptionError(f"`size` is a whole number of 0 or more, not {size!r}")
        if group_size is None:
            return (int(size),), None
        limit = self.group_limit(name)
        if not isinstance(group_size, _WHOLE) or not 1 <= int(group_size) <= limit:
            raise OptionError(f"`group_size` for {name} is from 1 to {limit}, not {group_size!r}")
        return (int(size) + -int(size) % int(group_size),), (int(group_size),)

    def _bound(self, name: str, arguments: tuple[Any, ...]) -> Any:
        kernel, parameters = self._kernel(name), self._parameters(name)
        if len(arguments) != len(parameters):
            raise OptionError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        # `set_arg` takes 12 microseconds to find out that it was given bytes, and this takes none.
        set_bytes, local = getattr(kernel, "_set_arg_buf", kernel.set_arg), 0
        for index, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
            value = parameter.bind(argument, self.device)
            (set_bytes if type(value) is bytes else kernel.set_arg)(index, value)
            local += argument.nbytes if parameter.is_local else 0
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
        if (name, fact) not in self._facts:
            with self.device.reporting(f"describe {name}"):
                value = self._kernel(name).get_work_group_info(fact, self.device.handle)
            self._facts[name, fact] = int(value)
        return self._facts[name, fact]
