"""Every engine skips the pairs of items whose intervals overlap, against brute force."""

import random
from contextlib import closing
from itertools import combinations
from math import comb

import numpy as np
import oracle
import pytest

import gpufpm
from gpufpm.engines.job import Batch, Intervals, Query
from gpufpm.placement import open_database
from gpufpm.workspace import Method, Workspace

GB = 10**9


def miner(baskets, intervals, weights=None, memory=GB, device=None, algorithm="eclat", **query):
    """Each item is a whole number, which is its place in `intervals`."""
    data = gpufpm.read(baskets, weights=weights)
    apart = Intervals(*np.array([intervals[label] for label in data.labels]).T)
    query["include"] = tuple(data.labels.require(query.get("include", ()), "include").tolist())
    method, workspace = Method(algorithm=algorithm), Workspace(devices=[], memory=memory)
    database = open_database(data, device, None, method, workspace, memory)
    return database, lambda: database.miner(Query(apart=apart, **query), method, workspace)


def check(baskets, intervals, way, weights=None, top_k=None, **query):
    def is_allowed(items):
        spans = [set(range(*intervals[item])) for item in items]
        return not any(left & right for left, right in combinations(spans, 2))

    every = oracle.itemsets(baskets, weights=weights, **query)
    wanted = {items: count for items, count in every.items() if is_allowed(items)}
    if top_k and len(wanted) > top_k:
        least = sorted(wanted.values())[-top_k]
        wanted = {items: count for items, count in wanted.items() if count >= least}
    database, new_miner = miner(baskets, intervals, weights, top_k=top_k, **way, **query)
    with closing(database):
        found = new_miner().collect(GB)
        sets = ([database.labels[code] for code in codes] for codes in found.sets.tuples())
        assert oracle.as_dict(zip(sets, found.counts.tolist(), strict=True)) == wanted
        assert new_miner().count() == oracle.sizes(wanted)


def random_case(seed):
    """Dense or sparse baskets. Some items imply others, as products imply their ancestors."""
    rng = random.Random(seed)
    if seed % 3:
        shares = [rng.choice([0.3, 0.6, 0.9, 1]) for _ in range(9)]
        rows = rng.choice([5, 70, 700])
        baskets = [[at for at in range(9) if rng.random() < shares[at]] for _ in range(rows)]
    else:
        baskets = oracle.random_baskets(seed, 300, 200, 6)
    baskets = [sorted({*row, 2} if 0 in row or 1 in row else row) for row in [*baskets, [0, 3]]]
    starts = [rng.randrange(rng.choice([4, 30])) for _ in range(200)]
    intervals = [(start, start + rng.choice([1, 1, 1, 3])) for start in starts]
    choices = {
        "min_len": rng.randint(1, 3),
        "max_len": rng.randint(3, 5),
        "top_k": rng.choice([1, 7, 60]),
        "include": rng.sample([0, 2, 3], rng.randint(1, 2)),
        "weights": [rng.randint(1, 9) for _ in baskets],
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.3}
    return baskets, intervals, options | {"min_count": rng.choice([1, 2, 5])}


def test_eclat(shape):
    for seed in range(45):
        baskets, intervals, options = random_case(seed)
        check(baskets, intervals, {}, **options)


@pytest.mark.parametrize("device", [None, "host"])
@pytest.mark.parametrize("algorithm", ["apriori", "gnvdf"])
def test_the_papers_algorithms(algorithm, device):
    for seed in range(24):
        baskets, intervals, options = random_case(seed)
        check(baskets, intervals, {"algorithm": algorithm, "device": device}, **options)


@pytest.mark.parametrize("options", [{}, {"top_k": 40}, {"include": [1]}])
def test_data_past_the_budget(options):
    rng = random.Random(0)
    intervals = [(item % 5, item % 5 + 1) for item in range(60)]
    in_groups = oracle.random_baskets(3, 3000, 60, longest=6)
    summed = [[item for item in range(8) if rng.random() < 0.9] for _ in range(1500)]
    for baskets in in_groups, summed:
        check(baskets, intervals, {"memory": 100_000}, min_count=20, **options)


@pytest.mark.parametrize("algorithm", ["apriori", "gnvdf"])
def test_levels_that_do_not_fit(algorithm):
    intervals = [(item % 12, item % 12 + 1) for item in range(14)]
    way = {"memory": 100_000, "algorithm": algorithm, "device": "host"}
    _, new_miner = miner([list(range(14))] * 2, intervals, min_count=2, **way)
    with pytest.raises(gpufpm.TooLargeError):
        list(new_miner().stream())
    assert sum(new_miner().count().values()) == 3**2 * 2**10 - 1


def test_the_first_of_countless_ties():
    intervals = [(item // 2, item // 2 + 1) for item in range(60)]
    query = {"min_count": 1, "min_len": 6, "max_len": 6, "top_k": 5, "ties": False}
    _, new_miner = miner([list(range(60))] * 3, intervals, **query)
    found = Batch.concatenate(list(new_miner().stream())).sets.tuples()
    assert sorted(found)[:5] == [(0, 2, 4, 6, 8, last) for last in range(10, 15)]


def test_items_that_are_all_apart_are_counted_without_a_visit_to_each_set(shape):
    _, new_miner = miner([list(range(80))], [(at, at + 1) for at in range(80)], min_count=1)
    assert new_miner().count() == {size: comb(80, size) for size in range(1, 81)}


def test_a_long_basket_is_refused_only_if_its_allowed_sets_are_too_many():
    def listed(departments):
        intervals = [(item % departments, item % departments + 1) for item in range(1000)]
        return miner([list(range(1000))], intervals, min_count=1)[1]().collect(GB)

    assert len(listed(2).counts) == 501**2 - 1
    with pytest.raises(gpufpm.TooLargeError):
        listed(5)
