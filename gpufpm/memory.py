"""How much memory a run may use, and the guard that every large allocation passes."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpufpm.errors import OptionError, TooLargeError

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]?)(i?)b?\s*", re.IGNORECASE)
# The limit, the use and the statistic of reclaimable file cache, in cgroup versions 2 and 1.
_CGROUP_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_TRIFLE = 1 << 22  # asking takes longer than filling this many bytes


def require_memory(needed: int, what: str, advice: str) -> None:
    """Ask before making anything in proportion to a result. Raises `TooLargeError`.

    `needed` is the most bytes that `what` adds at any moment to those already in use.
    `advice` names suggestions, and only those that apply to the call that was made.
    """
    if needed > _TRIFLE and needed > (room := spare_bytes()):
        raise TooLargeError(
            f"{what} would take {format_bytes(int(needed))} of memory, "
            f"and {format_bytes(room)} is free",
            advice,
        )


def spare_bytes() -> int:
    """The most that `require_memory` grants now. Estimates are rough, so a tenth is held back."""
    return available_bytes() * 9 // 10


def available_bytes() -> int:
    """Memory that can be taken without swapping or passing a container's or a process's limit."""
    return max(min([_room_in_machine(), *_room_in_cgroups(), *_room_in_ulimits()]), 0)


def budget_bytes(memory: int | str | None) -> int:
    """The `memory` option in bytes; by default half of what is available."""
    if memory is None:
        return available_bytes() // 2
    match = _SIZE.fullmatch(str(memory))
    size = 0
    if match:
        number, prefix, binary = match.groups()
        size = int(float(number) * (1024 if binary else 1000) ** _POWERS[prefix.lower()])
    if size <= 0:
        raise OptionError(f"`memory` is a number of bytes or a size such as '2GB', not {memory!r}")
    return size


def format_bytes(size: int) -> str:
    """A size as `memory` accepts it, rounded up."""
    for power, unit in ((4, "TB"), (3, "GB"), (2, "MB"), (1, "kB")):
        if size >= 10 * 1000**power:
            return f"{-(-size // 1000**power)}{unit}"
    return f"{size}B"


def _room_in_machine() -> int:
    with suppress(OSError, IndexError):  # importing psutil would take a twentieth of a short run
        return int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0]) << 10
    import psutil

    return int(psutil.virtual_memory().available)


def _room_in_cgroups() -> Iterator[int]:
    for folder, names in zip((_CGROUP_ROOT, _CGROUP_ROOT / "memory"), _CGROUP_FILES, strict=True):
        limit_file, usage_file, cache_key = names
        try:
            limit = int((folder / limit_file).read_text())
            if limit >= 1 << 60:  # how version 1 spells "max"
                continue
            usage = int((folder / usage_file).read_text())
            lines = (folder / "memory.stat").read_text().splitlines()
        except (OSError, ValueError):
            continue
        yield limit - usage + int(dict(map(str.split, lines)).get(cache_key, 0))


def _room_in_ulimits() -> Iterator[int]:
    """`ulimit -v` and `ulimit -d`, which only Linux enforces."""
    if sys.platform == "linux":
        import resource

        for kind, use in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                import psutil

                yield limit - getattr(psutil.Process().memory_info(), use)
