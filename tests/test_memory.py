import subprocess
import sys

import psutil
import pytest

import gpufpm
from gpufpm import memory


def test_the_guard_names_the_need_the_room_and_the_fix(monkeypatch):
    monkeypatch.setattr("gpufpm.memory._room_in_machine", lambda: 10**8)
    memory.require_memory(9 * 10**7, "sorting", "take fewer")
    with pytest.raises(gpufpm.TooLargeError) as refusal:
        memory.require_memory(10**8, "sorting", "take fewer")
    assert str(refusal.value) == "sorting would take 100MB of memory, and 90MB is free: take fewer"


def test_free_memory_is_what_psutil_reports():
    assert memory._room_in_machine() == pytest.approx(psutil.virtual_memory().available, rel=0.2)


def test_a_container_s_limit_counts_without_its_file_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    for name, text in {"max": "9000", "current": "5000", "stat": "inactive_file 300\n"}.items():
        (tmp_path / f"memory.{name}").write_text(text)
    assert memory.available_bytes() == 4300


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_what_is_granted_under_a_ulimit_can_be_taken(flag):
    script = "from gpufpm.memory import *; print(len(bytes(spare_bytes())))"
    command = ["sh", "-c", f'ulimit {flag} 300000 && "$0" -c "$1"', sys.executable, script]
    assert 150e6 < int(subprocess.run(command, capture_output=True, check=True).stdout) < 300e6
