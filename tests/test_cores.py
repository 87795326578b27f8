"""The workers follow the cores that the process is allowed, and not those of the machine."""

import os
import subprocess
import sys

import pytest

from gpufpm import cores

WORKERS = """
import os, gpufpm
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
baskets = [[item, item + 1, item + 2] for item in range(500)] * 20
run = gpufpm.mine(baskets, min_count=2, device="cpu").run
print({launch.largest_share for launch in run.launches})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
def test_one_allowed_core_gets_one_worker():
    variables = os.environ | {"POCL_MAX_PTHREAD_COUNT": "8", "GPUFPM_SHAPE": ""}
    done = subprocess.run([sys.executable, "-c", WORKERS], env=variables, capture_output=True)
    assert done.stdout.split() == [b"{1.0}"], done.stderr


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "max 100000"}, 4),
        ("4:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": "50000"}, 1),
        ("4:cpu,cpuacct:/\n3:memory:/", {"cpu/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_a_containers_quota(monkeypatch, tmp_path, groups, files, limit):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    files |= {"proc/self/cgroup": groups, "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "_ROOT", tmp_path)
    monkeypatch.setattr(cores, "_quotas", cores._quotas.__wrapped__)
    monkeypatch.setattr(cores, "_allowed_cores", lambda: [64])
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    assert cores.usable_cores() == limit
