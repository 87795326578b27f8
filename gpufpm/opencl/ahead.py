"""Opening a device and building its programs while Python imports modules or reads a file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from gpufpm.errors import Error
from gpufpm.opencl.building import first_build_begun
from gpufpm.opencl.choice import first_candidate
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import Suite, has_passed

Builder = Callable[[Device], object]
_PATIENCE_SECONDS = 0.05


def build_ahead(wanted: Any, programs: Mapping[Suite, Builder]) -> None:
    """On a thread, build these for the device on which a job starts, where they have passed.

    Whoever asks for one of them meanwhile waits for that build, and meets any error itself.
    """
    with suppress(Error):
        if device := first_candidate(wanted):
            builders = [each for suite, each in programs.items() if has_passed(device, suite)]
            threading.Thread(target=_build, args=(device, builders), name="gpufpm-build").start()
            # Until then it needs the interpreter, and would take far longer if it shared that.
            first_build_begun.wait(_PATIENCE_SECONDS if builders else 0)


def _build(device: Device, builders: list[Builder]) -> None:
    with suppress(Error):
        for builder in builders:
            builder(device)
