"""A compiled `.cl` file: the CLProgram of GPU-FPM."""

from __future__ import annotations

import os
import re
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from gpufpm.errors import DeviceError, InputError, OptionError
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.device import Device
from gpufpm.opencl.mempack import MemPack

_INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"')
_SCALAR_TYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "float": np.float32,
    "double": np.float64,
}
_build_lock = threading.Lock()


@dataclass(frozen=True)
class LocalMemory:
    """A `__local` argument of this many bytes."""

    nbytes: int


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
        options = tuple(f"-D{name}={value}" for name, value in sorted((defines or {}).items()))
        source = read_source(self.path)
        _ = self.device.context  # raises after a fork, when the lock may be held for good
        with _build_lock:
            self._program = _build(self.device, self.path.name, source, options)
        # Arguments are set on the kernel object, so threads must not share one.
        self._per_thread = threading.local()

    def group_limit(self, name: str) -> int:
        """The largest work-group in which the kernel `name` can run."""
        return self._kernel_fact(name, cl.kernel_work_group_info.WORK_GROUP_SIZE)

    def launch(self, name: str, size: int, *arguments: Any, group_size: int | None = None) -> None:
        """Run the kernel `name` on `size` work-items and wait for it.

        Arguments are MemPacks, numbers, NumPy scalars or records, and `LocalMemory`. With a
        `group_size`, `size` is rounded up to whole groups, so the kernel must check its bounds.
        """
        kernel = self._kernel(name)
        if len(arguments) != kernel.num_args:
            raise OptionError(f"{name} takes {kernel.num_args} arguments, not {len(arguments)}")
        if size < 0 or (group_size is not None and group_size < 1):
            raise OptionError(f"cannot launch {size} work-items in groups of {group_size}")
        with self.device.reporting(f"run {name}"):
            for index, argument in enumerate(arguments):
                kernel.set_arg(index, self._bound(kernel, index, argument))
            if size == 0:
                return
            if group_size is None:
                sizes: tuple[Any, Any] = (int(size),), None
            else:
                sizes = (int(size + -size % group_size),), (group_size,)
            event = cl.enqueue_nd_range_kernel(self.device.queue, kernel, *sizes)
            event.wait()
            # Some drivers skip a kernel and say so only here.
            if (status := event.command_execution_status) != cl.command_execution_status.COMPLETE:
                raise DeviceError(f"{self.device.name} did not run {name} (status {status})")

    def _kernel(self, name: str) -> Any:
        kernels = self._per_thread.__dict__
        if name not in kernels:
            with self.device.reporting(f"find the kernel {name!r} in {self.path.name}"):
                kernels[name] = cl.Kernel(self._program, name)
        return kernels[name]

    def _kernel_fact(self, name: str, fact: Any) -> int:
        return int(self._kernel(name).get_work_group_info(fact, self.device.handle))

    def _bound(self, kernel: Any, index: int, argument: Any) -> Any:
        if isinstance(argument, MemPack):
            if argument.device is not self.device:
                raise OptionError(f"argument {index} is on another device, {argument.device!r}")
            return argument.buffer
        if isinstance(argument, LocalMemory):
            return cl.LocalMemory(max(argument.nbytes, 1))
        if isinstance(argument, np.void):
            return argument.tobytes()
        if isinstance(argument, int | float | np.number | np.bool_):
            return _as_declared(kernel, index, argument)
        raise OptionError(
            f"argument {index} is a {type(argument).__name__}: pass a MemPack, a number, "
            "a NumPy record or LocalMemory"
        )


def _as_declared(kernel: Any, index: int, number: Any) -> Any:
    """A number in the type that the kernel declares; OpenCL itself checks only the size."""
    try:
        declared = kernel.get_arg_info(index, cl.kernel_arg_info.TYPE_NAME)
    except cl.Error:  # a driver need not keep this for a cached binary
        declared = "unknown"
    if declared not in _SCALAR_TYPES:
        if isinstance(number, np.generic) and not declared.endswith("*"):
            return number
        raise OptionError(f"argument {index} has type {declared}: pass a MemPack or NumPy scalar")
    scalar = _SCALAR_TYPES[declared]
    if issubclass(scalar, np.integer):
        limits = np.iinfo(scalar)
        if not limits.min <= number <= limits.max or number != int(number):
            raise OptionError(f"argument {index} has type {declared}, which cannot hold {number}")
    return scalar(number)


def read_source(path: Path, seen: set[Path] | None = None) -> str:
    """A file with each quoted include in place, once.

    Drivers disagree on include paths with spaces, and their caches miss an edited header.
    """
    seen = set() if seen is None else seen
    if path in seen:
        return ""
    seen.add(path)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read the kernel file {path}: {error}") from error
    parts = [f'#line 1 "{path.name}"']
    for number, line in enumerate(lines, 1):
        if include := _INCLUDE.match(line):
            parts += (
                read_source(path.parent / include[1], seen),
                f'#line {number + 1} "{path.name}"',
            )
        else:
            parts.append(line)
    return "\n".join(parts) + "\n"


@cache
def _build(device: Device, name: str, source: str, options: tuple[str, ...]) -> Any:
    with device.reporting(f"build {name}"), warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)  # some drivers log on success
        program = cl.Program(device.context, source)
        return program.build(["-cl-std=CL1.2", "-cl-kernel-arg-info", *options])
