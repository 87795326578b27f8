"""A program written against an earlier release, and the files that it made, work today.

A line of printed.txt changes only with a change that the changelog gives an upgrade step for.
"""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SAVED = Path(__file__).with_name("saved")
PROGRAMS = sorted(SAVED.glob("*/program.py"))
OPENED = {
    record.with_name(name): then
    for record in SAVED.glob("*/opened.json")
    for name, then in json.loads(record.read_text()).items()
}


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.parent.name)
def test_it_prints_what_it_printed_then(program, tmp_path):
    command = [sys.executable, program, program.parent]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == program.with_name("printed.txt").read_text().splitlines()


@pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
@pytest.mark.parametrize("sample", OPENED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_sample_opens_whole(sample):
    now = runpy.run_path(sample.with_name("samples.py"))["opened"](sample)
    assert repr(known_then(now, OPENED[sample])) == repr(OPENED[sample])  # repr, for NaN


def known_then(now, then):
    """Without the columns and facts that later releases have added."""
    if not isinstance(then, dict):
        return now
    return {name: known_then(now[name], fact) for name, fact in then.items()}
