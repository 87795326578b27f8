"""A program written against an earlier release, and the files that it made, work today."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("saved").glob("*/program.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.parent.name)
def test_it_prints_what_it_printed_then(program, tmp_path):
    command = [sys.executable, program, program.parent]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == program.with_name("printed.txt").read_text().splitlines()
