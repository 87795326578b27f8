"""Whether a device gives right answers.

A broken driver can abort the process, hang or miscount, so gpufpm/selftest/ runs in a process
of its own.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from gpufpm import __version__
from gpufpm.errors import DeviceError
from gpufpm.opencl.advice import UNKNOWN_PROCESSOR, WRITABLE_CACHE, cure_for
from gpufpm.opencl.cache import HOMELESS, cache_entry, cache_folder, is_usable, store
from gpufpm.opencl.device import KERNELS, Device, forced_group_size
from gpufpm.opencl.pocl_cache import compiling_afresh, pocl_folder, remove_damaged

SUITES = {
    "search": (0, 1, 2, 3),
    "cells": (0,),
    "verify": (0,),
    "tiles": (0,),
    "route": (1, 2, 4),
    "text": (1, 2, 4),
    "rows": (0,),
}
"""The modules of gpufpm/selftest/, each with the variants in which its program is built."""
Suite = str

_TESTED_BESIDE = {"search:0": "cells:0"}
"""A compiler uses one core, so a second tests what the same run, or the next, is likely to need."""
_PATIENCE_SECONDS = 180
_LONGEST_CAUSE = 200
_lock = threading.Lock()
_verdicts: dict[tuple[Device, Path], str | None] = {}


class _Outcome(NamedTuple):
    failure: str
    """Empty for a pass."""
    programs: list[str]
    """The folders in PoCL's cache of what the test compiled."""


def fault_of(device: Device, suite: Suite, variant: int = 0) -> str | None:
    """What is wrong with these kernels on the device, or None. Only a first call ever tests."""
    if os.environ.get("GPUFPM_SKIP_SELFTEST") == "1":
        return None
    test = f"{suite}:{variant}"
    record = _record(device, test)
    with _lock:
        if (device, record) not in _verdicts:
            if lack := _lacking_folder(device):
                _verdicts[device, record] = lack
            elif kept := _kept(record):
                remove_damaged(kept.programs)
                _verdicts[device, record] = _fault(device, kept.failure, kept.failure)
            else:
                notice = f"first use of {device.name}: compiling and testing its {suite} kernels"
                how_often = "once" if is_usable(record.parent) else f"at each run: {WRITABLE_CACHE}"
                print(f"gpufpm: {notice}, {how_often}", file=sys.stderr, flush=True)
                _verdicts[device, record] = _first_test(device, test)
        return _verdicts[device, record]


def require_right(device: Device, suite: Suite, variant: int = 0) -> None:
    """For kernels whose work the host cannot take over."""
    if fault := fault_of(device, suite, variant):
        raise DeviceError(fault)


def has_passed(device: Device, suite: Suite, variant: int = 0) -> bool:
    """Whether these kernels can be used now, with no self-test to wait for."""
    kept = _kept(_record(device, f"{suite}:{variant}"))
    return kept is not None and not kept.failure and not fault_of(device, suite, variant)


def kept_fault(device: Device, suite: Suite) -> str | None:
    """What an earlier run found wrong with the device for good, if anything."""
    kept = _kept(_record(device, f"{suite}:0"))
    return _fault(device, kept.failure, kept.failure) if kept else None


def check_devices(tested: Sequence[Device]) -> Iterator[Device]:
    """Test every kernel afresh, and yield the devices that pass. Then raise the others' faults."""
    tests = [f"{suite}:{variant}" for suite, variants in SUITES.items() for variant in variants]
    faults = [] if tested else ["there is no OpenCL device to test"]
    for device in tested:
        if fault := _lacking_folder(device) or _self_test(device, tests):
            faults.append(fault)
        else:
            yield device
    if faults:
        raise DeviceError("\n".join(dict.fromkeys(faults)))


def _lacking_folder(device: Device) -> str | None:
    if cache_folder() == HOMELESS:
        return f"this user has no home folder for compiled kernels: {WRITABLE_CACHE}"
    if device.is_pocl and not is_usable(pocl_folder()):  # even a cached build writes there
        return f"PoCL cannot use {pocl_folder()}: {WRITABLE_CACHE}"
    return None


def _kept(record: Path) -> _Outcome | None:
    with suppress(OSError, ValueError, TypeError):
        return _Outcome(*json.loads(record.read_bytes()))
    return None


def _fault(device: Device, failure: str, output: str) -> str | None:
    if not failure:
        return None
    cure = cure_for(device, output)
    return f"device {device.index} ({device.name}) failed its self-test ({failure}): {cure}"


def _first_test(device: Device, test: str) -> str | None:
    from concurrent.futures import ThreadPoolExecutor

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    with ThreadPoolExecutor(1) as second_core:
        if test in _TESTED_BESIDE and cores != 1:
            # Only its pass is kept. A failure is met again, and told, when the kernels are needed.
            second_core.submit(_self_test, device, [_TESTED_BESIDE[test]])
        return _self_test(device, [test])


def _self_test(device: Device, tests: list[str]) -> str | None:
    """Test the device now. Of failures, keep only the one that no later try could end."""
    # With -P, this path makes the child import what this process imports, and nothing else.
    path = os.pathsep.join(map(str, sys.path))
    environment = {**os.environ, "PYTHONPATH": path, "GPUFPM_SKIP_SELFTEST": "1"}
    with ExitStack() as held:
        programs = []
        with suppress(OSError):  # the test itself will tell what an unusable folder means
            programs = held.enter_context(compiling_afresh(environment)) if device.is_pocl else []
        failure, output = _run_apart(device, tests, environment)
    remove_damaged(programs)  # the forms for other launch sizes were not replaced
    for record in (_record(device, test) for test in tests):
        if not failure or UNKNOWN_PROCESSOR in failure:
            store(record, json.dumps(_Outcome(failure, programs)).encode())
        else:
            with suppress(OSError):
                record.unlink()
    return _fault(device, failure, output)


def _run_apart(device: Device, tests: list[str], environment: dict[str, str]) -> tuple[str, str]:
    """How the self-test went wrong, which is empty if it passed, and all that it printed."""
    import subprocess

    command = [sys.executable, "-P", "-m", "gpufpm.selftest", str(device.index), *tests]
    try:
        child = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_PATIENCE_SECONDS,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_PATIENCE_SECONDS} seconds", ""
    except OSError as error:
        return f"cannot start Python: {error}", ""
    if child.returncode == 0:
        return "", child.stdout
    lines = child.stdout.strip().splitlines()
    causes = [f"crashed with signal {-child.returncode}"] if child.returncode < 0 else []
    causes += [line for line in lines if "error:" in line][:1] or lines[-1:]
    return ", ".join(causes)[:_LONGEST_CAUSE] or f"status {child.returncode}", child.stdout


def _record(device: Device, test: str) -> Path:
    # PoCL keeps a program apart for each environment, since pyopencl's path is a build option.
    facts = device.shape, str(forced_group_size()), __version__, _sources(), sys.prefix
    return cache_entry("outcome", device, test, *facts)


@cache
def _sources() -> str:
    """A digest of the kernels."""
    return sha256(b"".join(path.read_bytes() for path in sorted(KERNELS.glob("*.cl")))).hexdigest()
