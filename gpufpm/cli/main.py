"""The entry point. It imports nothing slow itself, so that an early Ctrl-C is caught too."""

import os
import signal
import sys

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    # Leaving by an exception removes spill folders and half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.set_int_max_str_digits(0)  # n items in every basket make 2**n - 1 itemsets
    status: int | str | None = None
    try:
        from gpufpm.cli.commands import program

        program(prog_name="gpufpm")
    except KeyboardInterrupt:
        status = INTERRUPTED
    except SystemExit as stop:
        status = stop.code
    if status or not _flushed():
        # Python flushes standard output at exit, and would fail or block there once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def _flushed() -> bool:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        return False
    return True
