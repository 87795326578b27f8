"""The installed OpenCL drivers: the system's, and those that pip has put beside Python."""

from __future__ import annotations

import os
import site
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyopencl as cl

_MORE_DRIVERS = "OCL_ICD_FILENAMES"
_INTEL_CPU = "Intel(R) OpenCL"


def device_handles() -> list[Any]:
    """Every `pyopencl.Device`. Intel's CPU runtime comes last, so it renumbers no other."""
    with _showing(_pip_drivers()):
        platforms = _or_none(cl.get_platforms)
    platforms.sort(key=lambda platform: platform.name == _INTEL_CPU)
    return [handle for platform in platforms for handle in _or_none(platform.get_devices)]


def _pip_drivers() -> list[str]:
    """The wheel of Intel's CPU runtime registers itself under a path that does not exist."""
    prefixes = [sys.prefix, *([site.getuserbase()] if site.ENABLE_USER_SITE else [])]
    libraries = (Path(prefix, "lib", "libintelocl.so") for prefix in prefixes)
    return [str(library) for library in libraries if os.access(library, os.R_OK)][:1]


@contextmanager
def _showing(libraries: list[str]) -> Iterator[None]:
    """The loader reads the variable once. Programs that this one starts should not inherit it."""
    given = os.environ.get(_MORE_DRIVERS)
    if not libraries or "libintelocl" in (given or ""):
        yield
        return
    os.environ[_MORE_DRIVERS] = os.pathsep.join([*filter(None, [given]), *libraries])
    try:
        yield
    finally:
        del os.environ[_MORE_DRIVERS]
        os.environ.update({_MORE_DRIVERS: given} if given else {})


def _or_none(listing: Callable[[], Any]) -> list[Any]:
    """Drivers report "nothing here" as an error."""
    try:
        return list(listing())
    except cl.Error:
        return []
