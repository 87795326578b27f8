"""GPU-FPM's verification: the set counter, and how candidates are dealt to threads."""

import random

import numpy as np
import oracle
import pytest

import gpufpm
from gpufpm.counting import verify, vertical
from gpufpm.counting.vertical import Vertical
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.choice import choose_one
from gpufpm.opencl.shaped import ShapedProgram
from gpufpm.workspace import Workspace

ITEMS = 200


def check_counter(devices, rows=1100):
    """Sets of any length and order, of items with a bitmap, without one, or in no basket."""
    rng = random.Random(rows)
    baskets = oracle.random_baskets(rows, rows, ITEMS - 1)
    sets = [rng.sample(basket, rng.randint(0, len(basket))) for basket in baskets[:150]]
    sets += [rng.sample(range(ITEMS), rng.randint(1, 3)) for _ in range(100)]
    sets += [[], [ITEMS - 1], [0, ITEMS - 1], list(range(ITEMS))]
    workspace = Workspace(devices=devices, memory=10**9)
    count_sets = verify.set_counter(Jagged.from_lists(baskets), ITEMS, workspace)
    rows = list(map(set, baskets))
    expected = [sum(row.issuperset(items) for row in rows) for items in sets]
    assert count_sets(Jagged.from_lists(sets)).tolist() == expected
    assert count_sets(Jagged.empty()).tolist() == []
    assert not workspace.launches


def test_any_sets_are_counted_on_a_device(every_shape):
    check_counter([choose_one(None)])


@pytest.mark.parametrize("rows", [0, 1, 64, 1100])
@pytest.mark.parametrize("on_device", [False, True])
def test_any_sets_are_counted_in_pieces(on_device, rows, monkeypatch):
    monkeypatch.setattr(vertical, "PART_BYTES", 9000)
    monkeypatch.setattr(verify, "_ITEMS_AT_ONCE", 150)
    check_counter([choose_one(None)] * on_device, rows)


def test_tid_value_and_tid_index():
    part = Vertical(Jagged.from_lists([[], [0, 1], [1, 2], [0], [], [1]]), 3, 3, 0)
    assert part.tid_value.tolist() == [1, 3, 1, 2, 5, 2]
    assert part.tid_index.tolist() == [0, 2, 5, 6]


@pytest.mark.parametrize("form", ["tidlists", "bitmaps"])
@pytest.mark.parametrize(
    ("threads", "block_size"), [(1, 7), (8, 1), (2, 65), (3, None), (None, 2), (10**30, 10**30)]
)
def test_threads_and_blocks_set_the_launches(shape, form, threads, block_size, monkeypatch):
    groups, launch = [], ShapedProgram.launch_groups

    def record(program, name, number, *arguments):
        groups.append(number)
        launch(program, name, number, *arguments)

    monkeypatch.setattr(ShapedProgram, "launch_groups", record)
    baskets = oracle.random_baskets(0, 120, 20, longest=5)
    options = {"threads": threads, "block_size": block_size, "verify": form}
    found = gpufpm.mine(baskets, min_count=3, algorithm="apriori", **options)
    assert oracle.as_dict(found) == oracle.itemsets(baskets, 3)
    candidates = np.array([each.tasks for each in found.run.launches])
    if threads:
        assert max(groups) == (threads if threads < 100 else 1)
    if block_size:
        assert groups == [-(-number // block_size) for number in candidates.tolist()]


@pytest.mark.parametrize("algorithm", ["apriori", "gnvdf"])
def test_thirty_items_give_thousands_of_even_tasks(algorithm, shape):
    baskets = np.random.default_rng(0).random((200, 30)) < 0.5
    launches = gpufpm.mine(baskets, min_count=10, algorithm=algorithm).run.launches
    widest = max(launches, key=lambda launch: launch.tasks)
    assert widest.tasks > 2000
    assert 1 / widest.tasks <= widest.largest_share < 0.01
