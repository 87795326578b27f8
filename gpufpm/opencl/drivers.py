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
from pathlib import Path
from typing import Any

from gpufpm.cores import core_limit
from gpufpm.errors import warn

_MORE_DRIVERS = "OCL_ICD_FILENAMES"
_POCL_THREADS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")
"""The old and the new name. Without them PoCL starts a thread for every core of the machine."""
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
    if package and package.submodule_search_locations:
        folder = package.submodule_search_locations[0]
        os.environ["PYOPENCL_HOME"] = folder  # as importing it does, to find the PoCL wheel
        os.environ.update(driver_variables())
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
    with _setting(driver_variables()):
        platforms = _or_none(cl.get_platforms)
        if sys.platform == "win32" and not any(map(_is_intel_cpu, platforms)):
            platforms += _pip_platforms_of_windows()
        platforms.sort(key=lambda platform: platform.name == _INTEL_CPU)
        return [handle for platform in platforms for handle in _or_none(platform.get_devices)]


def driver_variables() -> dict[str, str]:
    """What the drivers should find in the environment as they load."""
    variables = _with_pip_drivers()
    if (limit := core_limit()) and not any(name in os.environ for name in _POCL_THREADS):
        variables |= dict.fromkeys(_POCL_THREADS, str(limit))
    return variables


def _with_pip_drivers() -> dict[str, str]:
    """The wheel of Intel's CPU runtime registers itself under a path that does not exist."""
    given = os.environ.get(_MORE_DRIVERS, "")
    if "libintelocl" in given or not (library := _from_pip("lib/libintelocl.so")):
        return {}
    return {_MORE_DRIVERS: os.pathsep.join(filter(None, [given, str(library)]))}


def _pip_platforms_of_windows() -> list[Any]:
    """Ask Intel's CPU runtime for its platform, as the loader would if the registry named it.

    The loader ignores OCL_ICD_FILENAMES for an administrator. It needs no list to pass calls on,
    since each OpenCL object carries its driver's table of functions.
    """
    import pyopencl as cl

    if not (library := _from_pip("Library/bin/intelocl64.dll")):
        return []
    platform = ctypes.c_void_p()
    try:
        driver = ctypes.CDLL(str(library))  # this finds the libraries beside it too
    except OSError as error:
        warn(f"Intel's CPU runtime is installed, but does not load: {error}")
        return []
    driver.clGetExtensionFunctionAddress.restype = ctypes.c_void_p
    address = driver.clGetExtensionFunctionAddress(b"clIcdGetPlatformIDsKHR")
    ctypes.CFUNCTYPE(ctypes.c_int)(address)(1, ctypes.byref(platform), None)
    return [cl.Platform.from_int_ptr(platform.value)] if platform.value else []


def _from_pip(file: str) -> Path | None:
    """A file that a wheel has put in this environment, or in the user's own."""
    prefixes = [sys.prefix, *([site.getuserbase()] if site.ENABLE_USER_SITE else [])]
    paths = (Path(prefix, file) for prefix in prefixes)
    return next((path for path in paths if os.access(path, os.R_OK)), None)


def _is_intel_cpu(platform: Any) -> bool:
    """Intel's older drivers for GPUs have the same name."""
    import pyopencl as cl

    handles = _or_none(platform.get_devices) if platform.name == _INTEL_CPU else []
    return any(handle.type & cl.device_type.CPU for handle in handles)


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
