"""Opening a device and building its programs while Python imports modules or reads a file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import gpufpm.opencl.shaped  # noqa: F401 (the thread would share the interpreter to import it)
from gpufpm.errors import Error
from gpufpm.opencl.choice import candidates
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import Suite, has_passed

Builder = Callable[[Device], object]


def build_ahead(wanted: Any, programs: Mapping[Suite, Builder]) -> None:
    """On a thread, build these for the best device that is `wanted`, where they have passed.

    Whoever asks for one of them meanwhile waits for that build, and meets any error itself.
    """
    with suppress(Error):
        for device in candidates(wanted)[:1]:
            builders = [each for suite, each in programs.items() if has_passed(device, suite)]
            threading.Thread(target=_build, args=(device, builders), name="gpufpm-build").start()


def _build(device: Device, builders: list[Builder]) -> None:
    with suppress(Error):
        for builder in builders:
            builder(device)
