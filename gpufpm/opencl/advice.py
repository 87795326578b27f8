"""What to install or set when a device is missing or broken."""

from __future__ import annotations

import platform
import re
import sys
from contextlib import suppress
from pathlib import Path

from gpufpm.errors import for_shell
from gpufpm.opencl.cache import cache_folder, is_usable
from gpufpm.opencl.device import Device, devices
from gpufpm.opencl.pocl_cache import pocl_folder

UNKNOWN_PROCESSOR = "unknown target CPU"
"""What a PoCL says at every build on a processor that is too new for it."""
_SHORTAGE = re.compile(
    "no space left|not enough space|quota exceeded|file too large|too many open files"
    "|memoryerror|bad_alloc|out.of.(host.)?memory|cannot allocate|allocation_failure"
    "|temporarily unavailable|device_not_available|cannot start python"
    "|crashed with signal (9|24|25)",  # by the kernel, for lack of memory or at a ulimit
    re.IGNORECASE,
)
_AMPLE_DISK_BYTES = 32 << 20
_ROOT = Path("/")
_NVIDIA = 0x10DE
_GPU_DRIVERS = {
    _NVIDIA: (
        "an NVIDIA GPU has no OpenCL driver: install NVIDIA's, or in a container "
        "set OCL_ICD_FILENAMES=libnvidia-opencl.so.1"
    ),
    0x1002: "an AMD GPU has no OpenCL driver: install ROCm's (rocm-opencl-icd) or Mesa's",
    0x8086: "an Intel GPU has no OpenCL driver: install intel-opencl-icd",
}
_PACKAGES = {
    "apt": {"pocl": "apt install pocl-opencl-icd", "linker": "apt install gcc libc6-dev"},
    "dnf": {"pocl": "dnf install pocl", "linker": "dnf install gcc glibc-devel"},
    "pacman": {"pocl": "pacman -S pocl", "linker": "pacman -S gcc"},
}
"""Commands for each package manager of Linux."""


def missing_drivers(found: list[Device]) -> list[str]:
    """A line for each GPU that the system sees and OpenCL does not, or for no device at all."""
    served = {device.handle.vendor_id for device in found if device.kind == "gpu"}
    unserved = _gpu_vendors() - served
    lines = [advice for vendor, advice in _GPU_DRIVERS.items() if vendor in unserved]
    if any(not device.is_simulator for device in found):
        return lines
    if not _cache_is_usable():
        return [*lines, writable_cache()]
    if sys.platform == "darwin":  # it has no drivers to install
        return [f"macOS lists no device here; for the CPU, {_cpu_driver()}"]
    if sys.platform == "win32" and not _has_intel_wheel():
        return ["install your GPU's OpenCL driver"]
    return lines or [f"install your GPU's OpenCL driver or, for the CPU, {_cpu_driver()}"]


def fix_for(device: Device, output: str) -> str:
    """The likeliest fix for a self-test that failed with this output."""
    from shutil import which

    if not _cache_is_usable():
        return writable_cache()
    if device.is_pocl and UNKNOWN_PROCESSOR in output:
        return f"this PoCL is older than the processor; {_other_pocl(device)}"
    if is_shortage(output):
        return "the machine seems short of memory, disk space or the like: free some and try again"
    link_failed = any(sign in output for sign in ("ld: ", "linking of kernel", "linker command"))
    if device.is_pocl and sys.platform == "linux" and (link_failed or not which("ld")):
        return f"PoCL needs a linker and the C library ({_linux_package('linker')})"
    if device.is_pocl and sys.platform == "darwin" and link_failed:
        return "PoCL needs a linker (xcode-select --install)"
    if device.platform == "Apple":
        return f"update macOS or, for the CPU, {_cpu_driver()}"
    return _other_pocl(device) if device.is_embedded else "update its driver"


def is_shortage(output: str) -> bool:
    """Whether a self-test failed for lack of room, which says nothing about the device."""
    from shutil import disk_usage

    for folder in cache_folder().parent, pocl_folder():
        with suppress(OSError):  # a compiler on a full disk may fail in any way
            if disk_usage(folder).free < _AMPLE_DISK_BYTES:
                return True
    return bool(_SHORTAGE.search(output))


def writable_cache() -> str:
    if sys.platform in ("win32", "darwin"):
        return f"make the folder {cache_folder().parent} writable"
    return "set XDG_CACHE_HOME to a folder that is writable and not mounted noexec"


def _other_pocl(device: Device) -> str:
    if not device.is_embedded:
        return "install a newer one, such as conda-forge's pocl"
    for other in devices():
        if other.kind == "cpu" and not other.is_embedded:
            driver = "the system's PoCL" if other.is_pocl else other.platform
            return f"{driver} is preferred to it"
    return _cpu_driver()


def _cpu_driver() -> str:
    if sys.platform == "darwin":  # the pyopencl of pip sees only Apple's driver
        return "install pyopencl and pocl from conda-forge"
    ways = []
    if _has_intel_wheel():
        extra = for_shell("gpufpm[intel]")
        ways.append(f"pip install {extra} for Intel's CPU runtime, which serves AMD's too")
    if sys.platform != "win32":
        ways.append(f"install a system PoCL ({_linux_package('pocl')}, or conda-forge's pocl)")
    return ", or ".join(ways)


def _has_intel_wheel() -> bool:
    return (sys.platform, platform.machine()) in (("linux", "x86_64"), ("win32", "AMD64"))


def _linux_package(need: str) -> str:
    from shutil import which

    commands = (packages[need] for manager, packages in _PACKAGES.items() if which(manager))
    return next(commands, "from your distribution")


def _gpu_vendors() -> set[int]:
    """The PCI vendors of the GPUs that Linux shows."""
    if sys.platform != "linux":
        return set()
    files = _ROOT.glob("sys/class/drm/renderD*/device/vendor")
    vendors = {int(file.read_text(), 16) for file in files}
    return vendors | {_NVIDIA} if (_ROOT / "dev/nvidiactl").exists() else vendors


def _cache_is_usable() -> bool:
    """pyopencl keeps its cache beside ours."""
    return is_usable(cache_folder().parent) and is_usable(pocl_folder())
