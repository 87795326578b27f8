"""Opening a device and building its programs while Python imports modules or reads a file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from gpufpm.errors import Error
from gpufpm.opencl.choice import candidates
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import Suite, has_passed


def build_ahead(wanted: Any, programs: Mapping[Suite, Callable[[Device], object]]) -> None:
    """On a thread, build these for the best device that is `wanted`, where they have passed.

    Whoever asks for one of them meanwhile waits for that build, and meets any error itself.
    """

    def build() -> None:
        with suppress(Error):
            for device in candidates(wanted)[:1]:
                for suite, program_for in programs.items():
                    if has_passed(device, suite):
                        program_for(device)

    threading.Thread(target=build, name="gpufpm-build").start()
