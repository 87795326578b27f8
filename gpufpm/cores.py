"""How many cores this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_ROOT = Path("/")


def usable_cores() -> int:
    return core_limit() or os.cpu_count() or 1


def core_limit() -> int | None:
    """By CPU affinity or a container's quota. None if every core of the machine is allowed."""
    limit = min([*_allowed_cores(), *_quotas()], default=None)
    return limit if limit and limit < (os.cpu_count() or math.inf) else None


def _allowed_cores() -> Iterator[int]:
    if sys.platform == "linux":
        yield len(os.sched_getaffinity(0))
    elif sys.platform == "win32":
        import psutil

        yield len(psutil.Process().cpu_affinity())


@cache
def _quotas() -> list[int]:
    """In cores, rounded up, for the process's control groups and each group above them."""
    quotas = []
    for folder in _cgroup_folders():
        # Version 2 has one file and version 1 has two. "max" and -1 stand for no quota.
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                words = [word for name in names for word in (folder / name).read_text().split()]
                quota, period = map(int, words)
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def _cgroup_folders() -> Iterator[Path]:
    try:
        lines = (_ROOT / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = Path(path.lstrip("/"))
            mount = _ROOT / "sys/fs/cgroup" / ("cpu" if controllers else "")
            yield from (mount / each for each in (group, *group.parents))
