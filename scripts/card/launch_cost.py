"""What a launch of the sweep really costs the host, with this machine's driver for the CPU."""

from __future__ import annotations

import os
import time
from unittest.mock import patch

import numpy as np
import pyopencl as cl

import gpufpm
from gpufpm.engines.eclat.sweep import scheduler

_RUNS = 4  # the first also builds the kernels


def seconds_a_launch() -> float:
    """The calling thread's processor time in a search of many small rounds, over its launches."""
    data = gpufpm.read(np.random.default_rng(0).random((200, 30)) < 0.5)
    enqueue, launches, costs = cl.enqueue_nd_range_kernel, [], []

    def counted(*arguments: object) -> object:
        launches.append(True)
        return enqueue(*arguments)

    with (
        patch.dict(os.environ, GPUFPM_SHAPE="gpu"),
        patch.multiple(scheduler, FIRST_PACE=2, HIGHEST_PACE=2),
        patch.object(cl, "enqueue_nd_range_kernel", counted),
    ):
        for _ in range(_RUNS):
            launches.clear()
            start = time.thread_time()
            gpufpm.count(data, min_count=10, target="maximal", device="cpu")
            costs.append((time.thread_time() - start) / len(launches))
    return min(costs)
