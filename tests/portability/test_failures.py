"""A driver call fails, at each position in turn: the answer is right or the error is clear."""

from functools import partial

import pyopencl as cl
import pytest
from portability import workload

import gpufpm

NO_ROOM = cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
FAULTS = {
    "allocation": ("Buffer", NO_ROOM),
    "allocation reported at launch": ("enqueue_nd_range_kernel", NO_ROOM),
    "allocation reported at copy": ("enqueue_copy", NO_ROOM),
    "launch": ("enqueue_nd_range_kernel", cl.status_code.INVALID_COMMAND_QUEUE),
}


class Saboteur:
    """Stands in for a pyopencl call, and fails at the calls whose number is in `failing`."""

    def __init__(self, monkeypatch, name, status):
        self.real, self.status = getattr(cl, name), status
        self.calls, self.failing = 0, ()
        monkeypatch.setattr(cl, name, self)

    def __call__(self, *arguments, **options):
        self.calls += 1
        if self.calls in self.failing:
            raise cl.RuntimeError(
                cl._cl._ErrorRecord(routine="test", code=self.status, msg="fault")
            )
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
        if fault in ("allocation", "allocation reported at launch"):
            assert any(survived), "no failed allocation was retried"
        assert saboteur.survives(job, ()), "a failure left the device unusable"


@pytest.mark.parametrize("times", [0, 2])
def test_a_driver_that_skips_or_repeats_the_search_is_caught(monkeypatch, times):
    enqueue = cl.enqueue_nd_range_kernel

    def miscounting(queue, kernel, *sizes):
        for _ in range(times if kernel.function_name == "search" else 1):
            enqueue(queue, kernel, *sizes)
        return cl.enqueue_marker(queue)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", miscounting)
    with pytest.raises(gpufpm.DeviceError, match=r"work-groups of .* its driver is at fault"):
        workload.count(algorithm="eclat")
