"""The choice of devices, on a machine that has a stand-in for a GPU beside its CPU.

The stand-in is PoCL's one-thread device, made to look like a GPU, so it runs the GPU shape. The
CPU device has the other cores. A device is slowed by sleeping after each of its kernels.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import pyopencl as cl

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal
from benchmarks.heavy import Job
from gpufpm.cores import usable_cores

SLOWER, FASTER = 20, 10
SHORT = (Job("retail", None, 4, "counted"), Job("chess", None, 1279, "listed"))
# Each long job, with a higher count at which the two devices are compared in little time.
LONG_FOR_THE_CPU = (
    (Job("chess", None, 200, "closed, counted"), 900),
    (Job("chess", None, 700, "closed, listed"), 1300),
    (Job("T40I10D100K", None, 100, "listed"), 600),
)
LONG_FOR_THE_GPU = (
    Job("chess", None, 100, "counted"),
    Job("chess", None, 1100, "closed, listed"),
    Job("T40I10D100K", None, 400, "listed"),
)


def run(bench: Bench) -> None:
    """In a process of its own, since PoCL reads its variables once."""
    threads = str(max(usable_cores() - 1, 1))
    variables = {
        "POCL_DEVICES": "pthread basic",
        "POCL_MAX_PTHREAD_COUNT": threads,
        "GPUFPM_DEVICE": "",
        "GPUFPM_SKIP_SELFTEST": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-m", __name__, bench.data, bench.cache, bench.only]
    printed = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, check=True
    )
    for title, rows in json.loads(printed.stdout).items():
        bench.table(title, rows)


class Machine:
    def __init__(self) -> None:
        first = gpufpm.devices()[0].handle.platform
        ours = [each for each in gpufpm.devices() if each.handle.platform == first]
        self.cpu, self.gpu = sorted(ours, key=lambda each: each.name.startswith("basic"))
        self.gpu.kind = "gpu"
        for other in set(gpufpm.devices()) - set(ours):
            other.name += " (llvmpipe)"  # as a simulator it is never chosen
        self.slowed: dict[gpufpm.Device, float] = {}
        # By the driver's clock, since a wait for the interpreter must not be multiplied too.
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        cl.CommandQueue = partial(cl.CommandQueue, properties=profiling)
        self._enqueue = cl.enqueue_nd_range_kernel
        cl.enqueue_nd_range_kernel = self._slowly

    def _slowly(self, queue: Any, *arguments: Any) -> Any:
        factor = self.slowed.get(self.gpu if queue.device == self.gpu.handle else self.cpu, 1)
        event = self._enqueue(queue, *arguments)
        if factor > 1:
            event.wait()
            time.sleep((factor - 1) * (event.profile.end - event.profile.start) / 1e9)
        return event

    def time(self, job: Job, data: gpufpm.Transactions, *devices: Any) -> list[float]:
        """The job's seconds with each value of `device`."""
        runs = [best_of(partial(job.run, data, device=device)) for device in devices]
        for _, sizes in runs:
            require_equal(str(job), sizes, runs[0][1])
        return [seconds for seconds, _ in runs]


def _short(machine: Machine, job: Job, data: gpufpm.Transactions) -> dict[str, Any]:
    alone, default = machine.time(job, data, machine.cpu, None)
    opened = "yes" if machine.gpu.is_open else "no"
    return {"CPU": alone, "Default": default, "Over the CPU": default / alone, "Opened": opened}


def _slow_gpu(machine: Machine, job: Job, data: gpufpm.Transactions, trial: int) -> dict[str, Any]:
    machine.slowed = {}
    cpu, gpu = machine.time(job._replace(min_count=trial), data, machine.cpu, machine.gpu)
    machine.slowed = {machine.gpu: SLOWER * cpu / gpu}
    alone, default, every = machine.time(job, data, machine.cpu, None, "all")
    row = {"GPU slower by": max(float(SLOWER), gpu / cpu), "CPU": alone, "Default": default}
    return row | {"All": every, "Worse over the CPU": max(default, every) / alone}


def _fast_gpu(machine: Machine, job: Job, data: gpufpm.Transactions) -> dict[str, Any]:
    machine.slowed = {}
    cpu, alone = machine.time(job, data, machine.cpu, machine.gpu)
    machine.slowed = {machine.cpu: FASTER * alone / cpu}
    (default,) = machine.time(job, data, None)
    return {"GPU": alone, "Default": default, "Over the GPU": default / alone}


def _tables(bench: Bench) -> dict[str, list[dict[str, Any]]]:
    machine = Machine()

    def rows(measure: Any, cases: Any) -> list[dict[str, Any]]:
        wanted = (case for case in cases if bench.wants(str(case[0])))
        return [
            {"Job": str(job)} | measure(machine, job, job.load(bench), *more)
            for job, *more in wanted
        ]

    return {
        "Short jobs": rows(_short, zip(SHORT)),
        f"Long jobs, GPU {SLOWER} times slower": rows(_slow_gpu, LONG_FOR_THE_CPU),
        f"Long jobs, GPU {FASTER} times faster": rows(_fast_gpu, zip(LONG_FOR_THE_GPU)),
    }


if __name__ == "__main__":
    data_folder, cache, only = sys.argv[1:]
    print(json.dumps(_tables(Bench(Path(data_folder), Path(cache), only))))
