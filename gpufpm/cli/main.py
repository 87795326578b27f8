"""The entry point. It imports nothing slow itself, so that an early Ctrl-C is caught too."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress

from gpufpm.cli import head_start
from gpufpm.cli.streams import prepare_streams
from gpufpm.opencl.selftest_process import STOP_SIGNALS, cut_short


def main() -> None:
    # Leaving by an exception removes spill folders and half-written files.
    for stop_signal in STOP_SIGNALS:
        if signal.getsignal(stop_signal) != signal.SIG_IGN:  # as in a background job, or by nohup
            signal.signal(stop_signal, _stop)
    sys.set_int_max_str_digits(0)  # n items in every basket make 2**n - 1 itemsets
    prepare_streams()
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    status: int | str | None = None
    ending: list[int] = []
    atexit.register(_leave, ending)  # the first to be registered is the last to run
    try:
        head_start.begin(sys.argv[1:])
        from gpufpm.cli.commands import program

        # On Windows, click would expand wildcards and variables in labels too.
        program(prog_name="gpufpm", windows_expand_args=False)
    except SystemExit as stop:
        status = stop.code
    if status or not _flushed():
        # Python flushes standard output at exit, and would fail or block there once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    ending += [] if isinstance(status, str) else [status or 0]
    if ending and (spares := sys.modules.get("gpufpm.opencl.spares")):
        atexit.unregister(spares.wait_for_openings)  # `_leave` takes no driver apart
    sys.exit(status)


def _leave(ending: list[int]) -> None:
    """Once threads and temporary files are gone, skip taking Python and the drivers apart."""
    for status in ending:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(status)


def _stop(number: int, _: object) -> None:
    if hasattr(signal, "SIGHUP"):  # a shell sends a second one, which would cut the cleaning short
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    cut_short()  # or leaving would wait for a self-test on another thread
    sys.exit(128 + number)


def _flushed() -> bool:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        return False
    return True
