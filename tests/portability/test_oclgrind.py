"""Every kernel in a simulator that reports races, divergent barriers and stray accesses."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from portability import workload

HERE = Path(__file__).parent
LAUNCH_PLANTED = """
import sys, gpufpm
values = gpufpm.MemPack([0] * 4).host2device()
gpufpm.CLProgram(sys.argv[1]).launch(sys.argv[2], 8, values, group_size=8)
"""


@pytest.fixture
def simulate(tool, tmp_path):
    """Runs Python under Oclgrind, which exits with 0 after a fault: its log tells."""
    log = tmp_path / "oclgrind.log"
    simulator = [
        *(tool("oclgrind"), "--data-races", "--log", log, "--max-errors", "5"),
        *("--local-mem-size", "32768", "--max-wgsize", "256", "--compute-units", "2"),
        # Optimising and inlining both make intrinsics that Oclgrind does not know.
        *("--build-options", "-cl-opt-disable -Dalways_inline="),
    ]

    def run(*arguments):
        variables = {
            "GPUFPM_DEVICE": "oclgrind",
            "GPUFPM_SKIP_SELFTEST": "1",
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        command = [*simulator, sys.executable, *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        return done, log.read_text() if log.exists() else ""

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "group_size"), [("cpu", ""), ("gpu", "5"), ("gpu", "32")])
def test_every_kernel_runs_clean(simulate, monkeypatch, shape, group_size):
    monkeypatch.setenv("GPUFPM_SHAPE", shape)
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", group_size)
    done, log = simulate(HERE / "workload.py")
    assert not log, log
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.split()) == workload.all_kernels(shape)


@pytest.mark.parametrize(
    ("kernel", "report"),
    [
        ("missing_barrier", "data race"),
        ("past_the_end", "Invalid write"),
        ("too_much_local_memory", "OUT_OF_RESOURCES"),
    ],
)
def test_a_planted_bug_is_found(simulate, kernel, report):
    done, log = simulate("-c", LAUNCH_PLANTED, HERE / "planted.cl", kernel)
    assert report in log + done.stderr


def test_the_simulator_is_never_chosen_unasked(simulate):
    script = (
        "import os, gpufpm; del os.environ['GPUFPM_DEVICE']; "
        "print(gpufpm.devices()[0].kind, gpufpm.mine([[1]], min_count=1).run.device)"
    )
    done, _ = simulate("-c", script)
    assert done.stdout == "gpu host\n", done.stderr
