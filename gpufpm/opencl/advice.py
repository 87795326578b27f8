"""What to install or set when a device is missing or broken."""

from __future__ import annotations

import platform
import sys
from pathlib import Path

from gpufpm.opencl.cache import cache_folder, is_usable
from gpufpm.opencl.device import Device, devices
from gpufpm.opencl.pocl_cache import pocl_folder

UNKNOWN_PROCESSOR = "unknown target CPU"
"""What a PoCL says at every build on a processor that is too new for it."""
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
_SYSTEM_POCL = "install a system PoCL (apt install pocl-opencl-icd, or conda-forge's pocl)"
_INTEL_RUNTIME = "pip install 'gpufpm[intel]' for Intel's CPU runtime, which serves AMD's too"
WRITABLE_CACHE = "set XDG_CACHE_HOME to a folder that is writable and not mounted noexec"
_LINKER = "PoCL needs a linker and the C library (apt install gcc libc6-dev)"


def missing_drivers(found: list[Device]) -> list[str]:
    """A line for each GPU that the system sees and OpenCL does not, or for no device at all."""
    served = {device.handle.vendor_id for device in found if device.kind == "gpu"}
    unserved = _gpu_vendors() - served
    lines = [advice for vendor, advice in _GPU_DRIVERS.items() if vendor in unserved]
    if any(not device.is_simulator for device in found):
        return lines
    if not _cache_is_usable():
        return [*lines, WRITABLE_CACHE]
    return lines or [f"install your GPU's OpenCL driver or, for the CPU, {_cpu_driver()}"]


def cure_for(device: Device, output: str) -> str:
    """The likeliest cure for a self-test that failed with this output."""
    from shutil import which

    if not _cache_is_usable():
        return WRITABLE_CACHE
    if device.is_pocl and UNKNOWN_PROCESSOR in output:
        return f"this PoCL is older than the processor; {_other_pocl(device)}"
    link_failed = any(sign in output for sign in ("ld: ", "linking of kernel", "linker command"))
    if device.is_pocl and sys.platform == "linux" and (link_failed or not which("ld")):
        return _LINKER
    return _other_pocl(device) if device.is_embedded else "update its driver"


def _other_pocl(device: Device) -> str:
    if not device.is_embedded:
        return "install a newer one, such as conda-forge's pocl"
    for other in devices():
        if other.kind == "cpu" and not other.is_embedded:
            driver = "the system's PoCL" if other.is_pocl else other.platform
            return f"{driver} is preferred to it"
    return _cpu_driver()


def _cpu_driver() -> str:
    has_wheel = sys.platform == "linux" and platform.machine() == "x86_64"
    return f"{_INTEL_RUNTIME}, or {_SYSTEM_POCL}" if has_wheel else _SYSTEM_POCL


def _gpu_vendors() -> set[int]:
    """The PCI vendors of the GPUs that Linux shows."""
    files = _ROOT.glob("sys/class/drm/renderD*/device/vendor")
    vendors = {int(file.read_text(), 16) for file in files}
    return vendors | {_NVIDIA} if (_ROOT / "dev/nvidiactl").exists() else vendors


def _cache_is_usable() -> bool:
    """pyopencl keeps its cache beside ours."""
    return is_usable(cache_folder().parent) and is_usable(pocl_folder())
