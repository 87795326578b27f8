"""A CPU with a stand-in GPU beside it. Each is held up by events, so nothing here is timed."""

import itertools
import random
import threading
from types import SimpleNamespace

import oracle
import pyopencl as cl
import pytest

import gpufpm
from gpufpm.engines.eclat import sharing
from gpufpm.engines.eclat.depth_first import workers
from gpufpm.opencl import choice, spares

TARGETS = ["frequent", "closed", "maximal", "generators"]
PATIENCE_SECONDS = 60
_rng = random.Random(1)
BASKETS = [[item for item in range(11) if _rng.random() < 0.6] for _ in range(300)]


@pytest.fixture(scope="module")
def pair():
    """Both are new, and share one real device."""
    real = choice.choose_one(None)
    cpu, gpu = gpufpm.Device(real.handle, 0), gpufpm.Device(real.handle, 1)
    cpu.name, cpu.kind, gpu.name, gpu.kind = "the CPU", "cpu", "the GPU", "gpu"
    return cpu, gpu


@pytest.fixture
def machine(monkeypatch, pair):
    """`before[device]` is called before each of its kernels. Every job looks long."""
    cpu, gpu = pair
    state = SimpleNamespace(cpu=cpu, gpu=gpu, before={}, over=threading.Event())
    enqueue = cl.enqueue_nd_range_kernel

    def watched(queue, kernel, *sizes):
        device = gpu if gpu.is_open and queue.context == gpu.context else cpu
        state.before.get(device, lambda _: None)(kernel.function_name)
        return enqueue(queue, kernel, *sizes)

    for name in ("GPUFPM_DEVICE", "GPUFPM_SHAPE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", watched)
    monkeypatch.setattr(choice, "devices", lambda: [cpu, gpu])
    for name in ("_LEAST_SECONDS", "_WORTH_OPENING_SECONDS", "_WORTH_TESTING_SECONDS"):
        monkeypatch.setattr(spares, name, 0)
    monkeypatch.setattr(sharing, "_TRIAL_TIME", 1)  # a resting device would wait for a held one
    monkeypatch.setattr(workers, "FIRST_BUDGET", 2000)
    monkeypatch.setattr(workers, "paced", lambda *_: 2000)
    state.before[cpu] = lambda _: spares.wait_for_openings()
    yield state
    state.over.set()


def searching(kernel):
    return kernel in ("search", "open_visits")


def stall(machine, device, after):
    """From its nth search launch on, the device hangs until the test is over."""
    launches, stalled = itertools.count(), threading.Event()

    def hang(kernel):
        if device is machine.cpu:
            spares.wait_for_openings()
        if searching(kernel) and next(launches) >= after:
            stalled.set()
            assert machine.over.wait(PATIENCE_SECONDS), "the run waited for a stalled device"

    machine.before[device] = hang
    return stalled


def check(baskets=BASKETS, min_count=12, device=None, algorithm="eclat", **options):
    wanted = oracle.itemsets(baskets, min_count, **options)
    options |= {"min_count": min_count, "device": device, "algorithm": algorithm}
    assert gpufpm.count(baskets, **options) == oracle.sizes(wanted)
    streamed = [row for batch in gpufpm.stream(baskets, **options) for row in batch]
    found = gpufpm.mine(baskets, **options)
    assert len(found) == len(streamed) == len(wanted)
    assert oracle.as_dict(found) == oracle.as_dict(streamed) == wanted
    return found.run.device


@pytest.mark.parametrize("algorithm", ["eclat", "apriori", "gnvdf"])
@pytest.mark.parametrize("device", [None, "all"])
def test_a_short_job_never_opens_the_gpu(monkeypatch, pair, algorithm, device):
    cpu, gpu = pair[0], gpufpm.Device(pair[1].handle, 1)
    gpu.kind = "gpu"
    monkeypatch.delenv("GPUFPM_DEVICE", raising=False)
    monkeypatch.setattr(choice, "devices", lambda: [cpu, gpu])
    monkeypatch.setattr(spares, "time", SimpleNamespace(perf_counter=lambda: 0))
    assert check(device=device, algorithm=algorithm) == "the CPU"
    assert not gpu.is_open


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_both_share_a_long_job(machine, monkeypatch, target):
    monkeypatch.setattr(sharing, "_FEW_VALUES", 50)  # so that pieces are handed on in parts too
    check(target=target)
    check(target=target, min_len=2, max_len=6, device="all")
    check(oracle.random_baskets(2, 600, 200), 2, target=target)
    check(target=target, top_k=200)
    check(target=target, include=[3])


@pytest.mark.parametrize("algorithm", ["apriori", "gnvdf"])
def test_the_papers_algorithms_give_the_same_beside_a_gpu(machine, algorithm):
    check(algorithm=algorithm)
    check(algorithm=algorithm, device=[machine.cpu, machine.gpu], target="closed")


@pytest.mark.slow
@pytest.mark.parametrize("target", ["frequent", "closed"])
def test_nobody_waits_for_a_stalled_gpu(machine, target):
    stalled = stall(machine, machine.gpu, after=0)
    assert check(target=target) == "the CPU"
    assert stalled.is_set()


def test_a_gpu_takes_over_a_count_from_a_stalled_cpu(machine):
    stalled = stall(machine, machine.cpu, after=2)
    assert gpufpm.count(BASKETS, min_count=12) == oracle.sizes(oracle.itemsets(BASKETS, 12))
    assert stalled.is_set()


def test_the_run_names_the_devices_that_did_the_work(machine):
    """The CPU cannot go on before the GPU has finished a piece and taken another."""
    pieces, second = itertools.count(), threading.Event()
    launches = itertools.count()
    begin = sharing._Worker.begin

    def begun(worker, piece):
        if worker.device is machine.gpu and next(pieces):
            second.set()
        begin(worker, piece)

    def hold(kernel):
        spares.wait_for_openings()
        if kernel == "search" and next(launches) > 1:
            assert second.wait(PATIENCE_SECONDS)

    machine.before[machine.cpu] = hold
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sharing._Worker, "begin", begun)
        assert gpufpm.mine(BASKETS, min_count=12).run.device == "the CPU, the GPU"


@pytest.mark.parametrize("target", ["frequent", "closed"])
@pytest.mark.parametrize("reason", ["_FAR_BEHIND", "_HELD_SHARE"])
def test_a_job_ends_even_if_each_device_would_wait(machine, monkeypatch, target, reason):
    monkeypatch.setattr(sharing, "_TRIAL_TIME", 0)
    monkeypatch.setattr(sharing, reason, 1e-9 if reason == "_FAR_BEHIND" else 2**60)
    check(target=target, min_count=30)


def test_a_gpu_that_is_named_works_alone(machine):
    machine.before[machine.cpu] = pytest.fail
    assert check(device="gpu") == "the GPU"


@pytest.mark.parametrize("failing", ["count_entries", "open_visits"])
def test_a_spare_that_fails_leaves_its_work_to_the_cpu(machine, failing):
    failed = threading.Event()

    def fail(kernel):
        if kernel == failing:
            failed.set()
            status = cl.status_code.DEVICE_NOT_AVAILABLE
            raise cl.RuntimeError(cl._cl._ErrorRecord(routine="test", code=status, msg="lost"))

    machine.before[machine.gpu] = fail
    with pytest.warns(gpufpm.GpufpmWarning, match="the GPU failed.*going on without it"):
        assert check() == "the CPU"
    assert failed.is_set()
