"""No input gives one lane, or one launch, work that could last until a driver resets the GPU."""

import random
from math import comb

import numpy as np
import oracle
import pytest
from portability import workload

import gpufpm
from gpufpm.engines.eclat.sweep import layout, scheduler, stages
from gpufpm.engines.job import Workspace
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.choice import choose
from gpufpm.scale import routing


@pytest.fixture
def launches(monkeypatch):
    """The GPU shape with few lanes. Gives the names of the kernels launched, in order."""
    monkeypatch.setenv("GPUFPM_SHAPE", "gpu")
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "1")
    names = []
    with workload.watching(lambda _, name, __: names.append(name)):
        yield names


def repeated(launches):
    return {name for name, before in zip(launches[1:], launches, strict=False) if name == before}


@pytest.mark.parametrize("target", ["frequent", "closed"])
def test_a_visit_past_the_limits_takes_several_launches(launches, monkeypatch, target):
    monkeypatch.setattr(scheduler.Scheduler, "_parts", 4)
    monkeypatch.setattr(stages, "_VALUES_A_LANE", 1)
    monkeypatch.setattr("gpufpm.opencl.shaped._RESIDENT_GROUPS_PER_UNIT", 1)
    monkeypatch.setattr(choose(None, "search")[0], "compute_units", 2)
    rng = random.Random(0)
    dense = [[item for item in range(5) if rng.random() < 0.7] for _ in range(1100)]
    sparse = [[0, 1, 2, 3][row % 3 :] for row in range(30)] + [[9 + n // 2] for n in range(160)]
    for baskets, min_count in (dense, 300), (sparse, 2):
        wanted, data = oracle.itemsets(baskets, min_count, target=target), gpufpm.read(baskets)
        assert oracle.as_dict(gpufpm.mine(data, min_count=min_count, target=target)) == wanted
        assert gpufpm.count(data, min_count=min_count, target=target) == oracle.sizes(wanted)
    sliced = {"count_words", "survey_words", "fill_words", "count_rows", "expand_sets"}
    assert repeated(launches) >= sliced


def test_too_many_columns_for_bitmaps_become_lists(launches, monkeypatch):
    monkeypatch.setattr(layout, "most_bitmaps", lambda _: 9)
    workload.mine("dense")
    assert "list_entries" in launches and "pack_entries" not in launches


def test_a_basket_with_too_many_frequent_items_is_refused(launches):
    long = np.arange(layout.MOST_IN_A_BASKET + 1)
    data = gpufpm.Transactions.from_entries(
        Jagged.from_lengths(np.append(long, long[:300]), [len(long), 300]), long.tolist()
    )
    with pytest.raises(gpufpm.DeviceError, match=r"131,073 frequent items.*device='cpu'"):
        gpufpm.count(data, min_count=1)
    assert "open_visits" not in launches
    assert gpufpm.count(data, min_count=2) == {size: comb(300, size) for size in range(1, 301)}


@pytest.mark.parametrize(("length", "on_device"), [(20, True), (2000, False)])
def test_a_row_that_goes_to_many_groups_is_dealt_by_the_host(launches, length, on_device):
    row = Jagged.from_lengths(np.arange(length, dtype=np.int16), [length])
    workspace = Workspace(devices=choose(None, "search"), memory=1 << 20)
    blocks = routing.route([*range(length + 1)], length, False, row, workspace)
    assert [block.values.tolist() for _, block in blocks] == [
        [*range(first, length)] for first in range(length)
    ]
    assert bool(launches) == on_device
