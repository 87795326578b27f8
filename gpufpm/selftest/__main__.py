"""`python -m gpufpm.selftest INDEX SUITE:VARIANT...` fails unless that device passes them all."""

import os
import sys
from importlib import import_module

from gpufpm.errors import Error
from gpufpm.opencl.drivers import load_early


def main(index: str, *tests: str) -> None:
    load_early()
    from gpufpm.opencl.device import devices

    try:
        for test in tests:
            suite, variant = test.split(":")
            import_module(f"{__package__}.{suite}").check(devices()[int(index)], int(variant))
    except Error as error:
        sys.exit(str(error))
    os._exit(0)  # a user is waiting: skip taking Python and the compiler apart


main(*sys.argv[1:])
