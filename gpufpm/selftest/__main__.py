"""`python -m gpufpm.selftest INDEX SUITE:VARIANT...` fails unless that device passes them all."""

import os
import signal
import sys
import threading
from importlib import import_module

from gpufpm.errors import Error
from gpufpm.opencl.drivers import load_early
from gpufpm.opencl.selftest_process import PASSED, TIED


def main(index: str, *tests: str) -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for the compiler
    load_early()
    from gpufpm.opencl.device import devices

    try:
        for test in tests:
            suite, variant = test.split(":")
            import_module(f"{__package__}.{suite}").check(devices()[int(index)], int(variant))
            print(PASSED + test, flush=True)
    except Error as error:
        sys.exit(str(error))
    os._exit(0)  # a user is waiting: skip taking Python and the compiler apart


def _end_with_input() -> None:
    """Leave no orphan if the parent is killed."""
    # On Windows, a library that loads while a thread waits on standard input itself would hang.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if TIED in sys.argv:
    sys.argv.remove(TIED)
    _end_with_input()
main(*sys.argv[1:])
