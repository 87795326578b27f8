"""A driver call fails, at each position in turn: the answer is right or the error is clear."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import pyopencl as cl
import pytest
from portability import workload

import gpufpm
from gpufpm.engines.eclat.depth_first import workers
from gpufpm.errors import AllocationError
from gpufpm.opencl.choice import choose_one

NO_ROOM = cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
FAULTS = {
    "allocation": ("Buffer", NO_ROOM),
    "allocation reported at launch": ("enqueue_nd_range_kernel", NO_ROOM),
    "allocation reported at copy": ("enqueue_copy", NO_ROOM),
    "launch": ("enqueue_nd_range_kernel", cl.status_code.INVALID_COMMAND_QUEUE),
}


def driver_error(status):
    return cl.RuntimeError(cl._cl._ErrorRecord(routine="test", code=status, msg="fault"))


class Saboteur:
    """Stands in for a pyopencl call, and fails at the calls whose number is in `failing`."""

    def __init__(self, monkeypatch, name, status):
        self.real, self.status = getattr(cl, name), status
        self.calls, self.failing = 0, ()
        monkeypatch.setattr(cl, name, self)

    def __call__(self, *arguments, **options):
        self.calls += 1
        if self.calls in self.failing:
            raise driver_error(self.status)
        return self.real(*arguments, **options)

    def survives(self, job, failing):
        """Whether the job, which checks its own answer, gave one."""
        self.calls, self.failing = 0, failing
        try:
            job()
        except gpufpm.DeviceError as error:
            assert "fault" in str(error) and "\n" not in str(error)
            return False
        return True


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("algorithm", workload.ALGORITHMS)
def test_a_failure_at_any_position(monkeypatch, shape, algorithm, fault):
    saboteur = Saboteur(monkeypatch, *FAULTS[fault])
    for kind in (workload.mine, workload.count):
        job = partial(kind, algorithm=algorithm)
        assert saboteur.survives(job, ())
        positions = range(1, saboteur.calls + 1)
        survived = [saboteur.survives(job, [position]) for position in positions]
        assert positions and not saboteur.survives(job, range(1, 2**62))
        assert not saboteur.survives(job, range(len(positions) // 2 + 1, 2**62))
        assert any(survived) or fault != "allocation", "no failed allocation was retried"
        assert all(survived) or fault != "allocation reported at launch"
        assert saboteur.survives(job, ()), "a failure left the device unusable"


@pytest.mark.parametrize(
    ("job", "kernel"),
    [
        (partial(workload.mine, algorithm="apriori", verify="bitmaps"), "count_sets"),
        (partial(workload.mine, algorithm="gnvdf", verify="bitmaps"), "intersect_bitmaps"),
        (partial(workload.write_text, 10), "measure_blocks"),
        (partial(workload.write_text, 10), "write_blocks"),
        (partial(workload.write_rules, 10), "spell_rows"),
        (partial(workload.write_rules, 10), "close_gaps"),
        (partial(workload.route, 10), "measure_stretches"),
        (partial(workload.route, 10), "copy_stretches"),
    ],
)
def test_a_launch_that_finds_no_room_is_done_in_halves(shape, job, kernel):
    if kernel not in workload.all_kernels(shape):
        pytest.skip("this shape has no such kernel")
    launches = []
    # A file's first row carries the facts of the run, so it is written alone and has no halves.
    refused = 2 if job.func in (workload.write_text, workload.write_rules) else 1

    def refuse_one(_program, name, _size):
        launches.append(name)
        if name == kernel and launches.count(kernel) == refused:
            raise AllocationError("no room")

    with workload.watching(refuse_one):
        job()
    assert launches.count(kernel) >= refused + 2


@pytest.mark.parametrize("algorithm", workload.ALGORITHMS)
@pytest.mark.parametrize(
    ("status", "retried"), [(NO_ROOM, True), (cl.status_code.OUT_OF_RESOURCES, False)]
)
def test_a_kernel_that_began_is_never_run_again(monkeypatch, algorithm, status, retried):
    """Only the event of a launch tells whether it found no room or faulted."""
    enqueue, failed = cl.enqueue_nd_range_kernel, []

    def failing_once(*arguments):
        failed.append(True)
        if len(failed) > 1:
            return enqueue(*arguments)
        return SimpleNamespace(wait=lambda: None, command_execution_status=status)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", failing_once)
    with nullcontext() if retried else pytest.raises(gpufpm.DeviceError, match="kernel faulted"):
        workload.mine(algorithm=algorithm)
    assert (len(failed) > 1) == retried


@pytest.mark.parametrize("answers", [True, False])
def test_a_lack_of_resources_is_a_fault_if_the_device_stops_answering(answers):
    device = gpufpm.Device(choose_one(None).handle, 0)

    def finish():
        if not answers:
            raise driver_error(cl.status_code.INVALID_COMMAND_QUEUE)

    device._per_thread.queue = SimpleNamespace(finish=finish)
    with pytest.raises(gpufpm.DeviceError) as caught, device.reporting("return a buffer"):
        raise driver_error(cl.status_code.OUT_OF_RESOURCES)
    assert isinstance(caught.value, AllocationError) == answers
    assert ("a kernel faulted" in str(caught.value)) != answers


@pytest.mark.parametrize("kind", [workload.mine, workload.count])
@pytest.mark.parametrize("algorithm", workload.ALGORITHMS)
def test_one_of_two_devices_fails_at_any_launch(monkeypatch, algorithm, kind):
    """The error names it, no partial answer comes, and the other device goes on working."""
    sound = choose_one(None)
    failing = gpufpm.Device(sound.handle, sound.index)
    failing.name = "the second card"
    enqueue, left = cl.enqueue_nd_range_kernel, 0

    def enqueue_until_lost(queue, *arguments):
        nonlocal left
        if queue.context == failing.context and (left := left - 1) < 0:
            raise driver_error(cl.status_code.DEVICE_NOT_AVAILABLE)
        return enqueue(queue, *arguments)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", enqueue_until_lost)
    launches = 0
    for _attempt in range(1000):
        left = launches
        try:
            kind(algorithm=algorithm, device=[sound, failing])
        except gpufpm.DeviceError as error:
            assert str(error).startswith("the second card failed")
            kind(algorithm=algorithm, device=sound)
            launches += 1
        else:
            assert left >= 0
            if launches:  # or the first device took all the work, and the job is tried again
                return
    pytest.fail("the second device never got work, or never enough launches")


@pytest.mark.slow
def test_any_launch_of_the_search_goes_on_in_less_memory(monkeypatch, shape):
    """The launch fails twice, since a single failure is simply tried again."""
    saboteur = Saboteur(monkeypatch, *FAULTS["allocation reported at launch"])
    monkeypatch.setattr(workers, "FIRST_BUDGET", 500)
    monkeypatch.setattr(workers, "paced", lambda *_: 500)
    job = partial(workload.count, query={"target": "maximal"})
    names = []
    with workload.watching(lambda _program, name, _size: names.append(name)):
        assert saboteur.survives(job, ())
    first = names.index("search" if shape == "cpu" else "open_visits")
    searching = range(first + 1, len(names))
    assert len(searching) > 3
    assert all(saboteur.survives(job, [position, position + 1]) for position in searching)


@pytest.mark.parametrize("times", [0, 2])
def test_a_driver_that_skips_or_repeats_the_search_is_caught(monkeypatch, times):
    monkeypatch.setenv("GPUFPM_SHAPE", "cpu")
    enqueue = cl.enqueue_nd_range_kernel

    def miscounting(queue, kernel, *sizes):
        for _ in range(times if kernel.function_name == "search" else 1):
            enqueue(queue, kernel, *sizes)
        return cl.enqueue_marker(queue)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", miscounting)
    with pytest.raises(gpufpm.DeviceError, match=r"work-groups of .* its driver is at fault"):
        workload.count(algorithm="eclat")
