"""The model of a card runs the real search, and its counts show how that scales."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

import gpufpm

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.slow
def test_a_large_card_does_little_more_work_than_a_small_one(tool, monkeypatch):
    monkeypatch.setattr(sys, "path", [os.fspath(SCRIPTS), *sys.path])
    model = import_module("card_model")
    tool(import_module("card.compiling").CLANG)
    job = model.Job("T10I4D100K", None, 50, "counted")  # in a tiny job, idle lanes take most steps
    data = gpufpm.generate(job.data, seed=1)
    sizes = job.run(data)  # each measurement must give these
    least = model.measure(job, data, model.THIRTY_TWO_GROUPS, 0, sizes)
    large = model.measure(job, data, model.CARDS["large"], 128, sizes)
    small = model.measure(job, data, model.CARDS["built-in"], 128, sizes)

    assert 0.9 < large.total("steps") / least.total("steps") <= 1.5
    large, small = model.summary(large), model.summary(small)
    assert 0 < large["Fill %"] < small["Fill %"] <= 100
    assert 50 < large["Lanes fed %"] <= 100
    assert large["Copies"] <= 2 * large["Launches"] and large["Copied MB"] < 2
    assert large["Kernels ms"] < small["Kernels ms"]
