"""Known-answer tests of the real kernels, one module for each suite in `opencl/health.py`.

A module's `check(device, variant)` launches every kernel of its program in that variant, on enough
data that the groups contend, and raises `DeviceError` at a wrong answer.
"""

from gpufpm.errors import DeviceError


def expect(right: bool, fault: str) -> None:
    if not right:
        raise DeviceError(fault)
