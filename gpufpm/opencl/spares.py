"""Devices that join a job only once it looks long, since opening one can outlast a short job."""

from __future__ import annotations

import atexit
import threading
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue

from gpufpm.errors import Error, warn
from gpufpm.opencl.device import Device
from gpufpm.opencl.health import Suite, has_passed, require_right

_LEAST_SECONDS = 0.25
"""Before this, the finished share says too little about the whole."""
_WORTH_OPENING_SECONDS = 1.0
_WORTH_TESTING_SECONDS = 8.0
"""A first use compiles and tests the kernels, which takes a core for some seconds."""
_opening: set[threading.Thread] = set()


class Spares:
    """Tests each device and calls `prepare` for it, on a thread, while the job goes on."""

    def __init__(
        self, devices: Sequence[Device], suite: Suite, prepare: Callable[[Device], object]
    ) -> None:
        self._closed, self._suite, self._prepare = list(devices), suite, prepare
        self._outcomes: SimpleQueue[Device | Error] = SimpleQueue()
        self._start = time.perf_counter()

    def newly_open(self, done: float = 1.0) -> list[Device]:
        """Those that have become ready, given the finished share of the job."""
        seconds = time.perf_counter() - self._start
        for device in list(self._closed):
            if seconds >= _LEAST_SECONDS and self._is_worth(device, seconds / max(done, 1e-9)):
                self._closed.remove(device)
                thread = threading.Thread(target=self._open, args=(device,), daemon=True)
                _opening.add(thread)
                thread.start()
        ready = []
        while not self._outcomes.empty():
            outcome = self._outcomes.get()
            if isinstance(outcome, Error):
                warn(f"{outcome}; going on without it")
            else:
                ready.append(outcome)
        return ready

    def _is_worth(self, device: Device, seconds: float) -> bool:
        if seconds < _WORTH_OPENING_SECONDS:
            return False
        return seconds >= _WORTH_TESTING_SECONDS or has_passed(device, self._suite)

    def _open(self, device: Device) -> None:
        try:
            require_right(device, self._suite)
            self._prepare(device)
            self._outcomes.put(device)
        except Error as error:
            self._outcomes.put(error)
        finally:
            _opening.discard(threading.current_thread())


@atexit.register
def wait_for_openings() -> None:
    """A driver that is taken apart while a thread is inside it can crash the process."""
    for thread in list(_opening):
        thread.join()
