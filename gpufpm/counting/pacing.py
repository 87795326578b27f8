"""Cuts a list of tasks into launches of bounded time and memory, for one or more devices."""

from __future__ import annotations

import math
import threading
import time
import timeit
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

import numpy as np

from gpufpm.counting.vertical import kernels_on
from gpufpm.model.jagged import Array, offsets_of
from gpufpm.model.result import Launch
from gpufpm.opencl.device import Device
from gpufpm.opencl.retry import in_halves
from gpufpm.opencl.shaped import LAUNCH_SECONDS, paced
from gpufpm.opencl.spares import Spares
from gpufpm.workspace import Workspace

T = TypeVar("T")
Rates = dict[str, dict["Worker", float]]
"""For each kind of launch, each worker's steps a second in its last one."""
FIRST_STEPS = 1 << 22
"""What a first launch may do: a few milliseconds even on one core."""
_MOST_LAUNCH_BYTES = 1 << 25
_LEAST_LAUNCH_BYTES = 1 << 16
_MOST_UNEVEN = 16
"""A launch may last so many times its aim, if all its tasks were like its longest."""
_SLOW = 2
"""A device that takes so many times as long as another would only hold it up."""
_TRIAL_SHARE = 1 / 32


class Tasks:
    """Numbered tasks, each with a guess of its steps and of its bytes, to be taken in order."""

    def __init__(
        self, steps: Array, sizes: Array, takers: int = 1, at_once: int | None = None
    ) -> None:
        self.takers = takers
        self._at_once = at_once or len(steps)
        self._steps = offsets_of(steps)
        self._sizes = offsets_of(sizes)
        self.total_steps = int(self._steps[-1])
        self._next = 0
        self._lock = threading.Lock()

    def take(self, steps: int, size: int, even: bool = False) -> range:
        """The next tasks that fit the limits: at least one, or none when all are taken.

        A GPU's pace is that of all its groups, so it needs `even` tasks: else a few groups might
        get most of the steps.
        """
        with self._lock:
            start = self._next
            if start < len(self._steps) - 1:
                limits = (self._steps, steps), (self._sizes, size)
                ends = (np.searchsorted(sums, sums[start] + most, "right") for sums, most in limits)
                self._next = min(max(int(min(ends)) - 1, start + 1), start + self._at_once)
                if even:
                    longest = np.maximum.accumulate(self.steps(range(start, self._next)))
                    as_if = longest * np.arange(1, len(longest) + 1)
                    self._next = start + max(int(as_if.searchsorted(_MOST_UNEVEN * steps)), 1)
            return range(start, self._next)

    def steps(self, taken: range) -> Array:
        return np.diff(self._steps[taken.start : taken.stop + 1])


class Worker:
    """A device, or the host where that is `None`, with the pace that it has shown."""

    def __init__(
        self, device: Device | None, workspace: Workspace, cancelled: threading.Event, rates: Rates
    ) -> None:
        self.device = device
        self._workspace = workspace
        memory = workspace.memory_a_device
        self.launch_bytes = min(max(memory // 8, _LEAST_LAUNCH_BYTES), _MOST_LAUNCH_BYTES)
        if device is not None:
            self.launch_bytes = min(self.launch_bytes, device.max_allocation)
        self._cancelled = cancelled
        self._steps: dict[str, int] = {}
        self._rates = rates

    def run(self, kind: str, tasks: Tasks, launch: Callable[[slice], T]) -> list[T]:
        """Take tasks until none is left. Launches of one `kind` share a pace."""
        rates = self._rates.setdefault(kind, {})
        fair = math.ceil(tasks.total_steps * self._share(rates, tasks.takers))
        is_gpu = self.device is not None and self.device.shape == "gpu"
        results: list[T] = []
        while not self._cancelled.is_set():
            allowed = self._steps.get(kind, FIRST_STEPS)
            taken = tasks.take(min(allowed, fair), self.launch_bytes, even=is_gpu)
            if not taken:
                break
            start = time.perf_counter()
            results += in_halves(launch, taken.start, taken.stop)
            seconds = time.perf_counter() - start
            steps = tasks.steps(taken)
            total = int(steps.sum())
            if self.device is not None:
                self._workspace.launches.append(
                    Launch(len(taken), int(steps.max()) / total, seconds)
                )
                self._workspace.devices_used.add(self.device)
            rates[self] = total / max(seconds, 1e-6)
            if is_gpu:  # or launches that are cut for being uneven would never grow
                as_if = len(taken) * int(steps.max()) // _MOST_UNEVEN
                total = min(max(total, as_if), _MOST_UNEVEN // 2 * total)
            if 2 * total > allowed or seconds > LAUNCH_SECONDS:  # a remnant shows only overhead
                self._steps[kind] = paced(total, seconds)
        return results

    def _share(self, rates: dict[Worker, float], takers: int) -> float:
        """Of some work, what lets it end with the others. A newcomer is tried on a little."""
        if takers == 1 or not rates:
            return 1 / takers
        return rates[self] / sum(list(rates.values())) if self in rates else _TRIAL_SHARE


class WorkerPool:
    """The workers of a run."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._cancelled = threading.Event()
        devices: list[Device | None] = [*workspace.devices] or [None]
        self._worker = partial(Worker, workspace=workspace, cancelled=self._cancelled, rates={})
        self.workers = [self._worker(device) for device in devices]
        self._spares = Spares(workspace.spare_devices, "verify", kernels_on)
        self._threads = ThreadPoolExecutor(len(devices) + len(workspace.spare_devices))

    def dismiss_spares(self) -> None:
        self._spares = Spares((), "verify", kernels_on)

    def quickest(self, trial: Callable[[Worker], object]) -> list[Worker]:
        """Those that do the trial about as fast as any, for work that cannot be dealt again."""
        if len(self.workers) == 1:
            return self.workers

        def timed(worker: Worker) -> float:
            trial(worker)  # the first time it loads kernels and copies data
            return min(timeit.repeat(partial(trial, worker), number=1, repeat=2))

        seconds = dict(zip(self.workers, self.each(timed), strict=True))
        return [each for each, own in seconds.items() if own <= _SLOW * min(seconds.values())]

    def each(self, job: Callable[[Worker], T]) -> list[T]:
        """Run the job for every worker at the same time. An error or Ctrl-C stops them all."""
        with self.workspace.phase("verify"):
            results = self._together(job) if self.workers[1:] else [job(self.workers[0])]
        self.workers = [*self.workers, *map(self._worker, self._spares.newly_open())]
        return results

    def _together(self, job: Callable[[Worker], T]) -> list[T]:
        futures = [self._threads.submit(job, worker) for worker in self.workers]
        try:
            wait(futures, return_when=FIRST_EXCEPTION)
        finally:
            self._cancelled.set()
            wait(futures)
            self._cancelled.clear()
        return [future.result() for future in futures]
