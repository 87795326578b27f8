"""No input gives one lane, or one launch, work that could last until a driver resets the GPU."""

import io
import random
from functools import partial
from math import comb

import numpy as np
import oracle
import pytest
from portability import workload

import gpufpm
from gpufpm.counting import gpu_limits, pacing, tiles, verify
from gpufpm.engines.eclat.sweep import layout, scheduler, stages
from gpufpm.files import lines
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.choice import choose
from gpufpm.scale import routing
from gpufpm.workspace import Workspace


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


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("job", "kernel"),
    [
        (workload.recount, "count_sets"),
        (partial(workload.mine, algorithm="gnvdf", verify="tidlists"), "extend_lists"),
        (workload.values, "sum_values"),
        (workload.groups, "count_groups"),
        (workload.customers, "count_customers"),
    ],
)
def test_a_task_reads_only_a_part_of_many_rows(launches, monkeypatch, job, kernel):
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    job()
    whole = launches.count(kernel)
    monkeypatch.setattr(gpu_limits, "_ENTRIES_A_LANE", 4)
    monkeypatch.setattr(tiles, "_ENTRIES_A_GPU_LANE", 4)
    launches.clear()
    job()
    assert launches.count(kernel) > whole > 0
    monkeypatch.setattr(gpu_limits, "MOST_IN_A_BASKET", 3)
    with pytest.raises(gpufpm.DeviceError, match="takes at most 3 in one"):
        job()


def test_long_sets_are_counted_by_the_host(launches, monkeypatch):
    monkeypatch.setattr(verify, "_LONGEST_GPU_SET", 2)
    found = gpufpm.count_itemsets([(1, 2, 3)], [[1, 2, 3], [1, 2], [1, 2, 3, 4]])
    assert dict(found) == {(1, 2, 3): 2} and not launches


def test_a_few_long_tasks_do_not_hide_among_many_short_ones():
    steps = np.array([1] * 1000 + [500] * 2)
    tasks = pacing.Tasks(steps, np.ones(len(steps), int))
    assert [len(tasks.take(2000, 2000, even=True)) for _ in range(3)] == [1000, 2, 0]


@pytest.mark.parametrize(
    "find", [partial(gpufpm.mine, min_len=2), partial(gpufpm.find_rules, min_confidence=0)]
)
@pytest.mark.parametrize(("length", "on_device"), [(100, True), (9000, False)])
def test_long_lines_are_written_by_the_host(launches, monkeypatch, find, length, on_device):
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", "32")
    monkeypatch.setattr(lines, "_HOST_VALUES", 0)
    found, text = find([["a" * length, "b" * length]] * 2, min_count=2), io.BytesIO()
    launches.clear()
    gpufpm.write(found, text)
    assert text.getvalue().count(b"a" * length) == len(found) > 0 and bool(launches) == on_device
