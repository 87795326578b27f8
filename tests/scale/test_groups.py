"""Every query on data in parts, against brute force. Capacities far below any real budget make
a few rows into many groups, or into roots that must be summed."""

import random

import numpy as np
import oracle
import pytest

import gpufpm
from gpufpm.engines import budget
from gpufpm.mining import itemsets_of
from gpufpm.model.jagged import Jagged
from gpufpm.opencl.choice import choose
from gpufpm.query import open_query
from gpufpm.scale import routing
from gpufpm.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
TARGETS = ["frequent", "closed", "maximal", "generators"]


@pytest.fixture
def squeeze(monkeypatch, spill):
    """Lets only this share of the baskets be mined at once."""

    def apply(baskets, share):
        room = int(share * budget.weight(len(baskets), sum(map(len, baskets))))
        monkeypatch.setattr(budget, "capacity", lambda _: room)
        monkeypatch.setattr(budget, "piece_bytes", lambda _: 600)

    return apply


def random_options(rng, baskets, target):
    options = {"target": target, "min_count": rng.choice([1, 2, 5])}
    wanted, unwanted = rng.sample(sorted({item for basket in baskets for item in basket}), 2)
    extras = {
        "top_k": rng.choice([1, 3, 10, 50, 5000]),
        "min_len": 2,
        "max_len": 3,
        "include": [wanted],
        "exclude": [unwanted],
    }
    return options | {name: value for name, value in extras.items() if rng.random() < 0.3}


def check(baskets, options, **means):
    expected = oracle.itemsets(baskets, **options)
    assert oracle.as_dict(gpufpm.mine(baskets, **options, **means)) == expected
    assert gpufpm.count(baskets, **options, **means) == oracle.sizes(expected)
    streamed = [pair for batch in gpufpm.stream(baskets, **options, **means) for pair in batch]
    assert oracle.as_dict(streamed) == expected


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(12))
def test_random_queries(squeeze, target, seed):
    rng = random.Random(f"{target}{seed}")
    baskets = oracle.random_baskets(seed, rng.choice([30, 100]), rng.choice([6, 14]), longest=7)
    if seed % 5 == 0:
        baskets = [[*basket, 99] for basket in baskets]
    squeeze(baskets, [0.05, 0.35, 0.6, 0.95][seed % 4])
    means = [{}, {}, {"algorithm": "gnvdf"}, {}, {"device": "host"}, {"algorithm": "apriori"}]
    check(baskets, random_options(rng, baskets, target), **means[seed % 6])


@pytest.mark.parametrize("target", TARGETS)
def test_groups_and_summed_roots_together(squeeze, target):
    """Rare items fit in groups and the three hubs do not. Item 0 absorbs the hubs together."""
    rare = oracle.random_baskets(1, 120, 12, longest=3)
    baskets = [[item + 1 for item in basket] + [90 + row % 3] for row, basket in enumerate(rare)]
    baskets += [[0, 90, 91, 92]] * 3 + [[90, 91], [91, 92], [90, 92]] * 100
    squeeze(baskets, 0.25)
    with open_query(baskets, {"min_count": 2, "target": target}) as query:
        found = oracle.as_dict(itemsets_of(query))
        assert len(query.database.backend.mined) > 1
    assert found == oracle.itemsets(baskets, 2, target=target)


def test_top_k_reports_its_cut_and_skips_the_ties_of_rare_roots(squeeze):
    baskets = [list(range(100, 140))] + [[row % 7, 7 + row % 5] for row in range(400)]
    squeeze(baskets, 0.4)
    found = gpufpm.mine(baskets, top_k=20, min_len=2)
    expected = oracle.itemsets(baskets[1:], top_k=20, min_len=2)
    assert oracle.as_dict(found) == expected
    assert found.run.min_count == min(expected.values())


def test_a_huge_answer_is_counted_but_not_listed(squeeze):
    baskets = [list(range(40))] * 2 + [[100 + row] for row in range(400)]
    squeeze(baskets, 0.2)
    assert sum(gpufpm.count(baskets, min_count=2).values()) == 2**40 - 1
    with pytest.raises(gpufpm.TooLargeError, match="use `count` or `stream`"):
        gpufpm.mine(baskets, min_count=2)


@pytest.mark.parametrize("device", [None, "host"])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("items", "longest"), [(5, 5), (127, 127), (128, 5), (300, 60), (40_000, 5)]
)
def test_each_group_gets_exactly_its_rows_and_they_fit(shape, device, whole, items, longest):
    rng = random.Random(items)
    lists = [rng.sample(range(items), rng.randint(0, longest)) for _ in range(100)]
    ranks = np.arange(items, dtype=np.min_scalar_type(-items - 1))
    rows = routing.ranked(ranks, Jagged.from_lists(lists))
    counts = np.bincount(rows.values, minlength=items)
    needed = routing.entries_needed(items, whole, rows, None)
    room = 2 * int(budget.weight(counts, needed).max())
    bounds = routing.plan(counts, needed, len(rows), whole, room, 3).bounds
    assert bounds[-1] == items
    bounds = bounds[: max(len(bounds) - 1, 2)]  # the last roots go without a group
    workspace = Workspace(devices=choose(device, "search"), memory=room)
    blocks = dict(routing.route(bounds, items, whole, rows, workspace))
    assert len(blocks) < len(bounds)
    for group in range(len(bounds) - 1):
        first, stop = bounds[group : group + 2]
        got = routing.joined([blocks[group]] if group in blocks else [])
        assert budget.weight_of(got) <= room
        assert got.tuples() == [
            tuple(sorted(item for item in row if whole or item >= first))
            for row in lists
            if any(first <= item < stop for item in row)
        ]
