"""Whether a device gives right answers: which self-tests to run, and what is kept of them."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from gpufpm.cores import usable_cores
from gpufpm.errors import DeviceError
from gpufpm.opencl.advice import UNKNOWN_PROCESSOR, fix_for, is_shortage, writable_cache
from gpufpm.opencl.cache import HOMELESS, cache_entry, cache_folder, is_usable, store
from gpufpm.opencl.device import KERNELS, Device, forced_group_size
from gpufpm.opencl.drivers import driver_variables
from gpufpm.opencl.pocl_cache import pocl_folder, remove_damaged
from gpufpm.opencl.selftest_process import PASSED, Outcome, run_tests
from gpufpm.version import __version__

SUITES = {
    "search": (0, 1, 2, 3),
    "cells": (0,),
    "verify": (0,),
    "tiles": (0,),
    "route": (1, 2, 4),
    "text": (1, 2, 4),
    "rows": (0,),
    "split": (0,),
    "sequences": (0,),
}
"""The modules of gpufpm/selftest/, each with the variants in which its program is built."""
Suite = str

_TESTED_BESIDE = {"search:0": "cells:0"}
"""A compiler uses one core, so a second tests what the same run, or the next, is likely to need."""
_FAILURE_HOLDS_SECONDS = 24 * 60 * 60
_DRIVER_VARIABLES = ("PATH", "LD_", "LIBRARY_PATH", "OCL_", "POCL_", "CL_", "CUDA_", "RUSTICL_")
_PACKAGE_NOTES = "/usr/share/doc"  # nearly every package of Linux adds a folder here
_locks: dict[tuple[Device, Path], threading.Lock] = {}
_verdicts: dict[tuple[Device, Path], str | None] = {}


def fault_of(device: Device, suite: Suite, variant: int = 0) -> str | None:
    """What is wrong with these kernels on the device, or None. Only a first call ever tests.

    It waits for no test of other kernels or devices. On a daemon thread it delays no exit.
    """
    if _is_skipped():
        return None
    return _verdict(device, f"{suite}:{variant}", _first_test)


def require_right(device: Device, suite: Suite, variant: int = 0) -> None:
    """For kernels whose work the host cannot take over."""
    if fault := fault_of(device, suite, variant):
        raise DeviceError(fault)


def has_passed(device: Device, suite: Suite, variant: int = 0) -> bool:
    """Whether these kernels can be used now, with no self-test to wait for."""
    if _is_skipped():
        return True
    kept = _kept(_record(device, f"{suite}:{variant}"))
    return kept is not None and not kept.failure and not fault_of(device, suite, variant)


def kept_fault(device: Device, suite: Suite) -> str | None:
    """What an earlier run found wrong with the device, if that still holds."""
    kept = _kept(_record(device, f"{suite}:0"))
    return _earlier_fault(device, kept) if kept else None


def check_devices(tested: Sequence[Device]) -> Iterator[Device]:
    """Test every kernel afresh, and yield the devices that pass. Then raise the others' faults."""
    tests = [f"{suite}:{variant}" for suite, variants in SUITES.items() for variant in variants]
    faults = [] if tested else ["there is no OpenCL device to test"]
    for device in tested:
        if fault := _lacking_folder(device) or _self_test(device, *tests):
            faults.append(fault)
        else:
            yield device
    if faults:
        raise DeviceError("\n".join(dict.fromkeys(faults)))


def _is_skipped() -> bool:
    return os.environ.get("GPUFPM_SKIP_SELFTEST") == "1"


def _verdict(device: Device, test: str, run: Callable[[Device, str], str | None]) -> str | None:
    record = _record(device, test)
    with _locks.setdefault((device, record), threading.Lock()):
        if (device, record) not in _verdicts:
            if lack := _lacking_folder(device):
                _verdicts[device, record] = lack
            elif kept := _kept(record):
                remove_damaged(kept.programs)
                _verdicts[device, record] = _earlier_fault(device, kept)
            else:
                _verdicts[device, record] = run(device, test)
        return _verdicts[device, record]


def _lacking_folder(device: Device) -> str | None:
    if cache_folder() == HOMELESS:
        return f"this user has no home folder for compiled kernels: {writable_cache()}"
    if device.is_pocl and not is_usable(pocl_folder()):  # even a cached build writes there
        return f"PoCL cannot use {pocl_folder()}: {writable_cache()}"
    return None


def _fault(device: Device, outcome: Outcome) -> str | None:
    if not outcome.failure:
        return None
    fix = fix_for(device, outcome.report)
    return f"device {device.index} ({device.name}) failed its self-test ({outcome.failure}): {fix}"


def _earlier_fault(device: Device, outcome: Outcome) -> str | None:
    fault = _fault(device, outcome)
    return fault and f"{fault} (found earlier; 'gpufpm devices --check' tests it again)"


def _first_test(device: Device, test: str) -> str | None:
    notice = f"first use of {device.name}: compiling and testing its {test.split(':')[0]} kernels"
    how_often = "once" if is_usable(cache_folder()) else f"at each run: {writable_cache()}"
    print(f"gpufpm: {notice}, {how_often}", file=sys.stderr, flush=True)
    # Behind a test in the background there is other work, which needs the cores.
    if test not in _TESTED_BESIDE or usable_cores() == 1 or threading.current_thread().daemon:
        return _self_test(device, test)

    def test_beside() -> None:
        with suppress(DeviceError):  # whoever needs those kernels is told
            _verdict(device, _TESTED_BESIDE[test], _self_test)

    beside = threading.Thread(target=test_beside, name="gpufpm-selftest", daemon=True)
    beside.start()
    fault = _self_test(device, test)
    while beside.is_alive():
        beside.join(0.05)  # on Windows, a wait without a limit does not hear Ctrl-C
    return fault


def _self_test(device: Device, *tests: str) -> str | None:
    """Test the device now, and keep what that shows of each test."""
    outcome = run_tests(device, tests)
    remove_damaged(outcome.programs)  # the forms for other launch sizes were not replaced
    lines = outcome.output.splitlines()
    unpassed = [test for test in tests if outcome.failure and PASSED + test not in lines]
    for test in tests:
        record = _record(device, test)
        if test not in unpassed:
            store(record, json.dumps([None, "", "", outcome.programs]).encode())
        elif test == unpassed[0] and not is_shortage(outcome.report):
            store(record, json.dumps([_circumstances(), *outcome]).encode())
        else:
            with suppress(OSError):
                record.unlink()
    return _fault(device, outcome)


def _kept(record: Path) -> Outcome | None:
    """A pass holds for good, and so does a failure that no later try could end.

    Any other failure holds for a day, unless something is installed or set meanwhile.
    """
    with suppress(OSError, ValueError, TypeError):
        circumstances, *fields = json.loads(record.read_bytes())
        outcome = Outcome(*fields)
        if not outcome.failure or UNKNOWN_PROCESSOR in outcome.failure:
            return outcome
        is_recent = abs(time.time() - record.stat().st_mtime) < _FAILURE_HOLDS_SECONDS
        if is_recent and circumstances == _circumstances():
            return outcome
    return None


def _circumstances() -> str:
    """A digest that changes when a program, such as a linker, is installed, or a driver is set."""
    from shutil import which

    variables = sorted({**os.environ, **driver_variables()}.items())
    facts = [f"{name}={value}" for name, value in variables if name.startswith(_DRIVER_VARIABLES)]
    for path in map(Path, [*os.get_exec_path(), _PACKAGE_NOTES, which("ld") or ""]):
        with suppress(OSError):
            if path.is_absolute():
                facts.append(str(path.stat().st_mtime_ns))
    return sha256(ascii(facts).encode()).hexdigest()


def _record(device: Device, test: str) -> Path:
    # PoCL keeps a program apart for each environment, since pyopencl's path is a build option.
    facts = device.shape, str(forced_group_size()), __version__, _sources(), sys.prefix
    return cache_entry("outcome", device, test, *facts)


@cache
def _sources() -> str:
    """A digest of the kernels."""
    return sha256(b"".join(path.read_bytes() for path in sorted(KERNELS.rglob("*.cl")))).hexdigest()
