"""A round of the sweep queues its kernels, and still notices each one that fails."""

import weakref
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest
from portability import workload

import gpufpm
from gpufpm.engines.eclat.sweep import layout
from gpufpm.engines.eclat.sweep.spreading import Spreader
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.queueing import without_waiting
from gpufpm.opencl.shaped import upload


@pytest.fixture(autouse=True)
def gpu_shape(monkeypatch):
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu")
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")


class Events:
    """Stands in for the launch call. The launch numbered `skipped` ends with `status` instead."""

    def __init__(self, monkeypatch, status=None):
        self.enqueue, self.status = cl.enqueue_nd_range_kernel, status
        self.launches, self.skipped, self.log = 0, None, []
        monkeypatch.setattr(cl, "enqueue_nd_range_kernel", self)

    def __call__(self, *arguments):
        self.launches += 1
        self.log.append("launch")
        if self.launches == self.skipped:
            return SimpleNamespace(wait=lambda: None, command_execution_status=self.status)
        event = self.enqueue(*arguments)

        def wait():
            self.log.append("wait")
            event.wait()
            watched.command_execution_status = event.command_execution_status

        watched = SimpleNamespace(wait=wait)
        return watched


def test_most_launches_are_not_waited_for(monkeypatch):
    events = Events(monkeypatch)
    workload.count(query={"target": "maximal"})
    stops = "".join(entry[0] for entry in events.log).count("lw")
    assert events.log.count("wait") == events.launches > 3 * stops


@pytest.mark.parametrize(
    "status", [cl.status_code.OUT_OF_RESOURCES, cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE]
)
def test_a_skipped_kernel_never_gives_a_wrong_count(monkeypatch, status):
    """Each buffer starts as zeros, so that the kernels after a skipped one stay within bounds."""
    monkeypatch.setattr(np, "empty", np.zeros)
    events = Events(monkeypatch, status)
    names = []
    with workload.watching(lambda _, name, __: names.append(name)):
        workload.count()
    harmless = ("count_words", "survey_words", "fill_words", "tally_frequent", "sum_tallies")
    failures = 0
    for position in (at for at, name in enumerate(names, 1) if name in harmless):
        events.launches, events.skipped = 0, position
        try:
            workload.count()  # it checks its answer
        except gpufpm.DeviceError as error:
            assert names[position - 1] in str(error)
            failures += 1
    assert failures


def test_a_signal_frees_no_array_before_its_kernel_ends():
    device = choose_one(None)
    spreader, seen = Spreader(layout.program_for(device)), []

    def queue_and_forget():
        array = np.ones(1 << 22, np.uint64)
        weakref.finalize(array, lambda: seen.append(marker.command_execution_status))
        pack = upload(array, device)
        spreader.clear(pack, 0, 1)  # the first use of a buffer is waited for
        for _ in range(20):
            spreader.clear(pack, 0, len(pack))

    with pytest.raises(KeyboardInterrupt), without_waiting(device):
        queue_and_forget()
        marker = cl.enqueue_marker(device.queue)
        raise KeyboardInterrupt
    assert seen == [cl.command_execution_status.COMPLETE]


@pytest.mark.parametrize("built_in", [True, False])
def test_only_a_built_in_gpu_shares_buffers(monkeypatch, built_in):
    gpu = gpufpm.Device(choose_one(None).handle, 0)
    gpu.kind = "gpu"
    monkeypatch.setattr(gpufpm.Device, "shares_memory", built_in)
    pack = gpufpm.MemPack.empty((3, 5), np.uint32, gpu, share=True)
    assert bool(pack.buffer.flags & cl.mem_flags.USE_HOST_PTR) == built_in
    assert not built_in or pack.host.ctypes.data % 4096 == 0
    for kind in workload.mine, workload.count:
        kind(device=gpu)
