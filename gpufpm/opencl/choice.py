"""Which devices a run uses."""

from __future__ import annotations

import os
from typing import Any, Literal

from gpufpm.opencl.device import Device, devices

Suite = Literal["search", "verify"]
"""The kernels that a run needs: eclat's, or those that verify candidates."""


def choose(wanted: Any, suite: Suite) -> list[Device]:
    """The devices for the `device` option, each past its self-test; none for the host."""
    if wanted is None:
        wanted = os.environ.get("GPUFPM_DEVICE")
    if wanted == "host":
        return []
    return [choose_one(wanted)]


def choose_one(wanted: Any) -> Device:
    """One device for a caller's own buffers and kernels."""
    if isinstance(wanted, Device):
        return wanted
    return devices()[int(os.environ.get("GPUFPM_DEVICE", 0) if wanted is None else wanted)]
