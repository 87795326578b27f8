import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from gpufpm.opencl.choice import choose_one

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.slow
def test_the_report_needs_no_data_and_shows_what_failed(tmp_path):
    device = choose_one(None)
    tests = tmp_path / "test_two.py"
    tests.write_text(
        f"import os\ndef test_device(): assert os.environ['GPUFPM_DEVICE'] == '{device.index}'\n"
        "def test_failure(): assert False"
    )
    options = "--only", "listed", "--tests", tests, "--data", tmp_path / "absent"
    command = [sys.executable, SCRIPTS / "report.py", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    table = dict(line[2:-2].split(" | ") for line in done.stdout.splitlines() if line)
    assert table["Device"].startswith(device.name), done.stderr
    assert table["Self-test"] == f"device {device.index} passed its self-test"
    assert table["Dense, listed"].endswith("equal to the host")
    assert table["Tests"].startswith("FAILED: 1 failed, 1 passed") and done.returncode == 1
    assert table["Benchmark"].startswith("not run")


@pytest.fixture
def report(monkeypatch):
    monkeypatch.setattr(sys, "path", [os.fspath(SCRIPTS), *sys.path])
    return import_module("report")


def test_a_hang_spoils_one_row(report):
    hang = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'while 1: pass'])"
    assert report.outcome("-c", hang, seconds=1) == "FAILED: no answer in 1 seconds"


def test_an_answer_that_differs_from_the_hosts_fails(report, monkeypatch):
    def outcome(_script, _name, _min_count, where, seconds):
        return f'{{"seconds": {seconds}, "itemsets": 1, "summary": "{where}"}}'

    monkeypatch.setattr(report, "outcome", outcome)
    with pytest.raises(report.TrialError, match=r"FAILED.* not that of device host"):
        report.tried("dense, counted", choose_one(None), float("inf"))
