"""From a `.cl` file to a built program."""

from __future__ import annotations

import json
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast
from zlib import crc32

import pyopencl as cl

from gpufpm.errors import DeviceError, InputError
from gpufpm.opencl.advice import UNKNOWN_PROCESSOR, fix_for
from gpufpm.opencl.arguments import Parameter, parameters_of
from gpufpm.opencl.cache import cache_entry, store
from gpufpm.opencl.device import Device

_INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"')
_OPTIONS = ["-cl-std=CL1.2", "-cl-kernel-arg-info"]
_CHATTER = "Pre-build attribute access|Non-empty compiler output"  # some drivers log on success
_locks: dict[Device, threading.Lock] = {}
"""One for each device, so that a slow compiler holds up no other."""
first_build_begun = threading.Event()


class Built(NamedTuple):
    program: Any
    signatures: dict[str, list[Parameter] | None]
    """None until a kernel is first used: pyopencl takes milliseconds to make each."""


def read_source(path: Path, defines: Mapping[str, object]) -> str:
    """One text that needs no build option: the defines, and the file with its includes in place.

    Drivers disagree on options with spaces, and their caches miss an edited header.
    """
    lines = [
        f"#define {name} {int(value) if isinstance(value, bool) else value}"
        for name, value in sorted(defines.items())
    ]
    return "\n".join([*lines, *_expanded(path, set()), ""])


def _expanded(path: Path, seen: set[object]) -> list[str]:
    try:
        status = path.stat()  # far quicker than resolving links; some file systems number no file
        if (identity := (status.st_dev, status.st_ino or path)) in seen:
            return []
        seen.add(identity)
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read the kernel file {path}: {error}") from error
    parts = [f'#line 1 "{path.name}"']
    for number, line in enumerate(lines, 1):
        if "include" in line and (include := _INCLUDE.match(line)):
            parts += _expanded(path.parent / include[1], seen)
            parts.append(f'#line {number + 1} "{path.name}"')
        else:
            parts.append(line)
    return parts


def build(device: Device, name: str, source: str) -> Built:
    """Build a source once per device, whichever threads ask for it."""
    try:
        lock = _locks.setdefault(device, threading.Lock())
        # `reporting` comes first: it raises after a fork, when the lock may be held for good.
        with device.reporting(f"build {name}"), lock:
            return _build(device, source)
    except DeviceError as error:
        if UNKNOWN_PROCESSOR in str(error):  # no fault of the source
            raise DeviceError(f"{error}\n{fix_for(device, str(error))}") from error
        raise


@cache
def _build(device: Device, source: str) -> Built:
    first_build_begun.set()
    with _quietly():
        if not _keeps_binaries(device):
            return _from_source(device, source)
        entry = cache_entry("program", device, source)
        with suppress(OSError, ValueError, cl.Error):
            return _unpacked(device, entry.read_bytes())
        built = _from_source(device, source)
        store(entry, _packed(built))
        return built


@contextmanager
def _quietly() -> Iterator[None]:
    """`warnings.catch_warnings` would undo what another thread sets meanwhile."""
    # A filter of its own, since an equal one would be removed by another device's build.
    warnings.filterwarnings("ignore", pattern := f"{_CHATTER}|thread {threading.get_ident()}$")
    ours = [each for each in warnings.filters if getattr(each[1], "pattern", "") == pattern]
    try:
        yield
    finally:
        with suppress(ValueError, IndexError):
            cast(list[object], warnings.filters).remove(ours[0])


def _keeps_binaries(device: Device) -> bool:
    """PoCL has its own cache, and asking it for a binary compiles every kernel a second time."""
    return not device.is_pocl and not device.is_simulator


def _from_source(device: Device, source: str) -> Built:
    program = cl.Program(device.context, source)
    # This turns off pyopencl's cache, whose binaries come back without the kernels' parameters.
    program.get_info(cl.program_info.NUM_DEVICES)
    names = program.build(_OPTIONS).get_info(cl.program_info.KERNEL_NAMES)
    return Built(program, dict.fromkeys(filter(None, names.split(";"))))


def _packed(built: Built) -> bytes:
    binary = bytes(built.program.binaries[0])
    signatures = {each.function_name: parameters_of(each) for each in built.program.all_kernels()}
    return json.dumps([crc32(binary), signatures]).encode() + b"\n" + binary


def _unpacked(device: Device, content: bytes) -> Built:
    header, binary = content.split(b"\n", 1)
    checksum, kernels = json.loads(header)
    if checksum != crc32(binary):
        raise ValueError("a damaged binary could crash the driver")
    program = cl.Program(device.context, [device.handle], [binary]).build(_OPTIONS)
    return Built(program, {name: [Parameter(*each) for each in kernels[name]] for name in kernels})
