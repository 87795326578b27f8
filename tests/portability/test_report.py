import subprocess
import sys
from pathlib import Path

from gpufpm.opencl.choice import choose_one

SCRIPT = Path(__file__).parents[2] / "scripts" / "report.py"


def test_the_report_shows_what_passed_and_what_failed(tmp_path):
    device = choose_one(None)
    tests = tmp_path / "test_one.py"
    tests.write_text(
        f"import os\ndef test_device(): assert os.environ['GPUFPM_DEVICE'] == '{device.index}'"
    )
    command = [sys.executable, SCRIPT, "counting", "--tests", tests, "--data", tmp_path / "absent"]
    done = subprocess.run(command, capture_output=True, text=True)
    table = dict(line[2:-2].split(" | ") for line in done.stdout.splitlines())
    assert table["Device"].startswith(device.name), done.stderr
    assert table["Self-test"] == f"device {device.index} passed its self-test"
    assert table["Tests"].startswith("1 passed")
    assert table["Benchmark: counting"].startswith("FAILED") and done.returncode == 1
