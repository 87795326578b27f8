"""`python -m gpufpm.selftest INDEX SUITE:VARIANT...` fails unless that device passes them all."""

import sys
from importlib import import_module

from gpufpm.errors import Error
from gpufpm.opencl.device import devices

try:
    for test in sys.argv[2:]:
        suite, variant = test.split(":")
        import_module(f"{__package__}.{suite}").check(devices()[int(sys.argv[1])], int(variant))
except Error as error:
    sys.exit(str(error))
