"""The installed OpenCL drivers: the system's, and those that pip has put beside Python."""

from __future__ import annotations

import ctypes
import os
import site
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from typing import Any

_MORE_DRIVERS = "OCL_ICD_FILENAMES"
_INTEL_CPU = "Intel(R) OpenCL"
_EXTENSION = "pyopencl._cl"
_POLL_SECONDS = 0.005
_needed = threading.Event()
_loading: list[threading.Thread] = []


def load_early() -> None:
    """Load the drivers on a thread, while this one imports pyopencl.

    Each takes tens of milliseconds, and pyopencl's own call would hold the interpreter's lock.
    It sets variables for good, so it is for gpufpm's own processes only.
    """
    package = PathFinder.find_spec("pyopencl") if sys.platform == "linux" else None
    for folder in list((package and package.submodule_search_locations) or ())[:1]:
        os.environ["PYOPENCL_HOME"] = folder  # as importing it does, to find the PoCL wheel
        os.environ.update(_with_pip_drivers())
        _loading.append(threading.Thread(target=_load, daemon=True))
        _loading[-1].start()


def _load() -> None:
    # While a driver loads, importing a compiled module waits. This one is the last for a while.
    while _EXTENSION not in sys.modules:
        if _needed.wait(_POLL_SECONDS):
            return
    with suppress(OSError, AttributeError):  # pyopencl will load them, or say why not
        extension = ctypes.CDLL(sys.modules[_EXTENSION].__file__)
        extension.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))


def device_handles() -> list[Any]:
    """Every `pyopencl.Device`. Intel's CPU runtime comes last, so it renumbers no other."""
    import pyopencl as cl

    _needed.set()
    for thread in _loading:
        thread.join()
    with _setting(_with_pip_drivers()):
        platforms = _or_none(cl.get_platforms)
    platforms.sort(key=lambda platform: platform.name == _INTEL_CPU)
    return [handle for platform in platforms for handle in _or_none(platform.get_devices)]


def _with_pip_drivers() -> dict[str, str]:
    """The wheel of Intel's CPU runtime registers itself under a path that does not exist."""
    given = os.environ.get(_MORE_DRIVERS, "")
    for prefix in sys.prefix, *([site.getuserbase()] if site.ENABLE_USER_SITE else []):
        library = f"{prefix}/lib/libintelocl.so"
        if "libintelocl" not in given and os.access(library, os.R_OK):
            return {_MORE_DRIVERS: os.pathsep.join(filter(None, [given, library]))}
    return {}


@contextmanager
def _setting(variables: dict[str, str]) -> Iterator[None]:
    """The loader reads them once. Programs that this one starts should not inherit them."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _or_none(listing: Callable[[], Any]) -> list[Any]:
    """Drivers report "nothing here" as an error."""
    import pyopencl as cl

    try:
        return list(listing())
    except cl.Error:
        return []
