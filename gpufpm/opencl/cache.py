"""What one run leaves for the next. Losing it costs time and nothing else."""

from __future__ import annotations

import hashlib
import os
import sys
import threading
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import platformdirs

from gpufpm.opencl.device import Device

HOMELESS = Path(os.devnull, "gpufpm")


def cache_folder() -> Path:
    try:
        return platformdirs.user_cache_path("gpufpm", appauthor=False)
    except RuntimeError:
        return HOMELESS


def is_usable(folder: Path) -> bool:
    """Whether files can be made in the folder, or it can be made, and code can run from there."""
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        return False
    return not (sys.platform == "linux" and os.statvfs(nearest).f_flag & os.ST_NOEXEC)


def cache_entry(kind: str, device: Device, *facts: str) -> Path:
    """The file for something that depends on the device, its driver and these facts."""
    identity = (device.name, device.driver, device.handle.version, device.handle.platform.version)
    digest = hashlib.sha256("\0".join((*identity, _processor(), *facts)).encode()).hexdigest()
    return cache_folder() / f"{kind}-{digest[:32]}"


@cache
def _processor() -> str:
    """Clouds give several generations one name, and a cache may travel in a container image."""
    with suppress(OSError), Path("/proc/cpuinfo").open() as facts:
        return "".join(islice(facts, 1, 4))  # on x86: vendor, family and model
    return ""


def store(entry: Path, content: bytes) -> None:
    """Write an entry whole or not at all, whoever else is writing it."""
    draft = entry.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(entry)
