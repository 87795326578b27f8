"""The process in which gpufpm/selftest/ runs, since a broken driver can abort or hang it.

The command line imports this module before anything slow, for `cut_short`.
"""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from gpufpm.errors import DeviceError

if TYPE_CHECKING:
    from subprocess import Popen

    from gpufpm.opencl.device import Device

TIED = "--until-input-ends"
"""Makes the child end with its standard input, which only this process holds open."""
PASSED = "passed "
"""The child prints this before the name of each test that it has passed."""

_PATIENCE_SECONDS = 180  # as `_seconds_spent` counts them
_MORE_SECONDS = 30  # for each test after the first
_POLL_SECONDS = 0.05
_POLLS_A_SECOND = 20
_LEAST_CHARGE = 0.05  # of a second, so that a driver that idles in a loop is given up on too
_CLEANING_SECONDS = 2
_LONGEST_CAUSE = 200
_WINDOWS_FAULTS = 0xC0000000  # and above: statuses with which Windows itself ends a process
_WINDOWS_CTRL_C = 0xC000013A
STOP_SIGNALS = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
]
"""A terminal sends SIGHUP when it closes. Windows has SIGBREAK for that, and for Ctrl-Break."""
_ending = threading.Event()


class Outcome(NamedTuple):
    failure: str
    """Empty for a pass."""
    output: str
    programs: list[str]
    """The folders in PoCL's cache of what the test compiled."""

    @property
    def report(self) -> str:
        return f"{self.failure}\n{self.output}"


def cut_short() -> None:
    """The program is ending: every self-test, on any thread, stops with `SystemExit`."""
    _ending.set()


def run_tests(device: Device, tests: Sequence[str]) -> Outcome:
    """Run the tests in order, up to the first failure. One that is interrupted raises."""
    from gpufpm.opencl.pocl_cache import compiling_afresh

    # With -P, this path makes the child import what this process imports, and nothing else.
    path = os.pathsep.join(map(str, sys.path))
    environment = {**os.environ, "PYTHONPATH": path, "GPUFPM_SKIP_SELFTEST": "1"}
    command = [sys.executable, "-P", "-m", "gpufpm.selftest", TIED, str(device.index), *tests]
    patience = _PATIENCE_SECONDS + _MORE_SECONDS * (len(tests) - 1)
    with _cut_short_at_exit(), ExitStack() as held:
        programs = []
        with suppress(OSError):  # the test itself will tell what an unusable folder means
            programs = held.enter_context(compiling_afresh(environment)) if device.is_pocl else []
        try:
            with _started(command, environment) as child:
                status, output = _wait(child, patience)
        except OSError as error:
            return Outcome(f"cannot start Python: {error}", "", programs)
        if status is None:
            return Outcome(f"no answer in {patience} seconds", output, programs)
        if -status in STOP_SIGNALS or status == _WINDOWS_CTRL_C or "KeyboardInterrupt" in output:
            raise DeviceError(f"the self-test of {device.name} was interrupted")
        return Outcome(_cause(status, output) if status else "", output, programs)


@contextmanager
def _cut_short_at_exit() -> Iterator[None]:
    """Python would abandon a daemon thread in this block, with its process and its folder."""
    left = threading.Event()

    def stop() -> None:
        cut_short()
        left.wait(_CLEANING_SECONDS)

    atexit.register(stop)
    try:
        yield
    finally:
        left.set()
        atexit.unregister(stop)


@contextmanager
def _started(command: list[str], environment: dict[str, str]) -> Iterator[Popen[bytes]]:
    from subprocess import PIPE, STDOUT, Popen

    theirs, ours = os.pipe()  # not Popen's own, which `communicate` would close
    try:
        with Popen(command, env=environment, stdin=theirs, stdout=PIPE, stderr=STDOUT) as child:
            try:
                yield child
            finally:
                child.kill()
    finally:
        os.close(theirs)
        os.close(ours)


def _wait(child: Popen[bytes], patience: float) -> tuple[int | None, str]:
    """The child's status, or None if patience ended first, and what it printed."""
    from subprocess import TimeoutExpired

    spent = _seconds_spent(child.pid)
    for poll in count(1):
        if _ending.is_set():
            raise SystemExit  # which ends any other thread in silence
        with suppress(TimeoutExpired):
            output = child.communicate(timeout=_POLL_SECONDS)[0]
            return child.returncode, output.decode(errors="replace")
        if poll % _POLLS_A_SECOND == 0 and next(spent) >= patience:
            break
    child.kill()
    with suppress(TimeoutExpired):  # a linker that it started may hold the pipe
        return None, child.communicate(timeout=_CLEANING_SECONDS)[0].decode(errors="replace")
    return None, ""


def _seconds_spent(pid: int) -> Iterator[float]:
    """The time that a process has had, if asked once a second.

    Time spent waiting for a core on a busy machine does not count. A second in which the process
    did nothing at all does, since that is how a deadlock looks.
    """
    import psutil

    spent = before = 0.0
    while True:
        now = before
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            family = [process, *process.children(recursive=True)]  # a launcher's Python; a linker
            now = sum(sum(each.cpu_times()[:2]) for each in family)
        spent += 1 if now == before else min(max(now - before, _LEAST_CHARGE), 1)
        before = now
        yield spent


def _cause(status: int, output: str) -> str:
    causes = []
    if status < 0:
        causes.append(f"crashed with signal {-status}")
    elif status >= _WINDOWS_FAULTS:
        causes.append(f"crashed with status {status:#x}")
    lines = [line for line in output.strip().splitlines() if not line.startswith(PASSED)]
    causes += [line for line in lines if "error:" in line][:1] or lines[-1:]
    return ", ".join(causes)[:_LONGEST_CAUSE] or f"status {status}"
