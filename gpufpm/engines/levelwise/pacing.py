"""Cuts a list of tasks into launches of bounded time and memory, for one or more devices."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from gpufpm.engines.job import Workspace
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.model.result import Launch
from gpufpm.opencl.device import Device
from gpufpm.opencl.retry import in_halves
from gpufpm.opencl.shaped import LAUNCH_SECONDS, paced

T = TypeVar("T")
_FIRST_STEPS = 1 << 22
"""What a first launch may do: a few milliseconds even on one core."""
_MOST_LAUNCH_BYTES = 1 << 25
_LEAST_LAUNCH_BYTES = 1 << 16


class Tasks:
    """Numbered tasks, each with a guess of its steps and of its bytes, to be taken in order."""

    def __init__(
        self, steps: Array, sizes: Array, takers: int = 1, at_once: int | None = None
    ) -> None:
        self._at_once = at_once or len(steps)
        self._steps = offsets_of(steps)
        self._sizes = offsets_of(sizes)
        self._fair_steps = -(-int(self._steps[-1]) // takers)
        self._next = 0
        self._lock = threading.Lock()

    def take(self, steps: int, size: int) -> range:
        """The next tasks that fit the limits: at least one, or none when all are taken."""
        with self._lock:
            start = self._next
            if start < len(self._steps) - 1:
                limits = (self._steps, min(steps, self._fair_steps)), (self._sizes, size)
                ends = (np.searchsorted(sums, sums[start] + most, "right") for sums, most in limits)
                self._next = min(max(int(min(ends)) - 1, start + 1), start + self._at_once)
            return range(start, self._next)

    def steps(self, taken: range) -> Array:
        return np.diff(self._steps[taken.start : taken.stop + 1])


class Worker:
    """A device, or the host where that is `None`, with the pace that it has shown."""

    def __init__(
        self, device: Device | None, workspace: Workspace, cancelled: threading.Event
    ) -> None:
        self.device = device
        self._launches = workspace.launches
        memory = workspace.memory // max(len(workspace.devices), 1)
        self.launch_bytes = min(max(memory // 8, _LEAST_LAUNCH_BYTES), _MOST_LAUNCH_BYTES)
        if device is not None:
            self.launch_bytes = min(self.launch_bytes, device.max_allocation)
        self._cancelled = cancelled
        self._steps: dict[str, int] = {}

    def run(self, kind: str, tasks: Tasks, launch: Callable[[slice], T]) -> list[T]:
        """Take tasks until none is left. Launches of one `kind` share a pace."""
        results: list[T] = []
        while not self._cancelled.is_set():
            allowed = self._steps.get(kind, _FIRST_STEPS)
            taken = tasks.take(allowed, self.launch_bytes)
            if not taken:
                break
            start = time.perf_counter()
            results += in_halves(launch, taken.start, taken.stop)
            seconds = time.perf_counter() - start
            steps = tasks.steps(taken)
            total = int(steps.sum())
            if self.device is not None:
                self._launches.append(Launch(len(taken), int(steps.max()) / total, seconds))
            if 2 * total > allowed or seconds > LAUNCH_SECONDS:  # a remnant shows only overhead
                self._steps[kind] = paced(total, seconds)
        return results


class Crew:
    """The workers of a run."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._cancelled = threading.Event()
        devices: list[Device | None] = [*workspace.devices] or [None]
        self.workers = [Worker(device, workspace, self._cancelled) for device in devices]
        self._pool = ThreadPoolExecutor(len(devices))

    def each(self, job: Callable[[Worker], T]) -> list[T]:
        """Run the job for every worker at the same time. An error or Ctrl-C stops them all."""
        with self.workspace.phase("verify"):
            if len(self.workers) == 1:
                return [job(self.workers[0])]
            futures = [self._pool.submit(job, worker) for worker in self.workers]
            try:
                wait(futures, return_when=FIRST_EXCEPTION)
            finally:
                self._cancelled.set()
                wait(futures)
                self._cancelled.clear()
            return [future.result() for future in futures]
