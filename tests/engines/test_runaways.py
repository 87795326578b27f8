"""Jobs whose answer is small or plainly too large, and whose search could take very long."""

import os
import random
import subprocess
import sys
from itertools import combinations, islice
from math import comb

import oracle
import pytest

import gpufpm
from gpufpm.engines import dispatch, first_ties, long_baskets

TARGETS = ["frequent", "closed", "maximal", "generators"]
WAYS = [{}, {"algorithm": "gnvdf"}, {"device": "host"}]
SECONDS = 120  # each takes about two; a runaway takes minutes or never ends
PROGRAM = """
import gpufpm
def long(items):
    return [list(range(items)), [1, 2], [2, 3]]
try:
    print({})
except gpufpm.TooLargeError as error:
    print("refused:", error)
"""


def apart(call):
    """In a child process, which can be stopped where a call in this one could not."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", PROGRAM.format(call)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=SECONDS)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("options", ["min_count=1", "min_count=1, max_len=4", "top_k=10"])
def test_the_subsets_of_a_long_basket_are_refused(options):
    said = apart(f"gpufpm.mine(long(20_000), {options})")
    assert said.startswith("refused:") and "max_basket_len" in said


def test_the_subsets_of_a_long_basket_are_counted():
    assert apart("gpufpm.count(long(20_000), min_count=1)[3]") == str(comb(20_000, 3))


@pytest.mark.slow
@pytest.mark.parametrize("device", [None, "host"])
def test_the_closed_sets_of_a_long_basket(shape, device):
    found = f"gpufpm.mine(long(200_000), min_count=1, target='closed', device={device!r})"
    rows = apart(f"[(len(items), count) for items, count in {found}.sorted()]")
    assert rows == "[(1, 3), (2, 2), (2, 2), (200000, 1)]"


@pytest.mark.parametrize("size", [3, 12])
def test_the_first_of_countless_ties(size):
    found = f"gpufpm.mine([list(range(60))] * 3000, top_k=100, ties=False, min_len={size})"
    first = list(islice(combinations(range(60), size), 100))
    assert apart(f"[items for items, _ in {found}]") == str(first)


def with_twins(rng):
    kinds = [[kind for kind in range(6) if rng.random() < 0.6] for _ in range(rng.randint(3, 25))]
    items = rng.sample(range(10), 10)
    owners = {item: rng.randrange(6) for item in items}
    return [[item for item in items if owners[item] in row] for row in kinds] + [items]


def some_options(rng, **choices):
    choices |= {"min_len": rng.randint(1, 4), "max_len": rng.randint(4, 7), "include": [3]}
    return {name: value for name, value in choices.items() if rng.random() < 0.4}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("target", TARGETS[:3])
def test_twins_change_no_answer(monkeypatch, target, way):
    monkeypatch.setattr(dispatch, "_LONG_BASKET", 0)
    monkeypatch.setattr(long_baskets, "_STEPS_AN_ENTRY", 0)
    rng = random.Random(target)
    for _ in range(40):
        baskets, count = with_twins(rng), rng.randint(1, 3)
        options = some_options(rng, top_k=rng.choice([1, 3, 9])) | {"target": target}
        wanted = oracle.itemsets(baskets, count, **options)
        assert oracle.as_dict(gpufpm.mine(baskets, min_count=count, **options, **way)) == wanted
        assert gpufpm.count(baskets, min_count=count, **options, **way) == oracle.sizes(wanted)


@pytest.mark.parametrize("target", TARGETS[1:3])
def test_twins_in_groups_of_subtrees(monkeypatch, target):
    monkeypatch.setattr(dispatch, "_LONG_BASKET", 0)
    monkeypatch.setattr(long_baskets, "_STEPS_AN_ENTRY", 0)
    plain = oracle.random_baskets(3, rows=1200, items=200, longest=4)
    baskets = [[twin for item in row for twin in (item, 999 - item)] for row in plain]
    found = gpufpm.mine(baskets, min_count=3, target=target, memory="150kB")
    assert "shuffle" in found.run.seconds
    assert oracle.as_dict(found) == oracle.itemsets(baskets, 3, target=target)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("target", TARGETS)
def test_ties_that_are_cut_into_parts_give_the_first(monkeypatch, target, way):
    monkeypatch.setattr(first_ties, "_FEW", 1)
    rng = random.Random(target)
    lacking_one = [[item for item in range(8) if item != lacking] for lacking in range(8)]
    for _ in range(25):
        baskets, k = rng.choice([with_twins(rng), lacking_one]), rng.choice([1, 2, 5, 12, 40])
        options = some_options(rng) | {"target": target}
        every = oracle.itemsets(baskets, 1, **options).items()
        rows = [(tuple(sorted(items)), count) for items, count in every]
        wanted = sorted(rows, key=lambda row: (-row[1], len(row[0]), row[0]))[:k]
        found = gpufpm.mine(baskets, min_count=1, top_k=k, ties=False, **options, **way)
        assert list(found) == wanted


@pytest.mark.slow
@pytest.mark.parametrize("way", [{"algorithm": "apriori"}, *WAYS[1:]])
@pytest.mark.parametrize("target", TARGETS[1:3])
def test_an_answer_by_subtree_may_be_larger_than_the_working_memory(target, way):
    rng = random.Random(2)
    baskets = [[item for item in range(14) if rng.random() < 0.75] for _ in range(150)]
    wanted = oracle.itemsets(baskets, 8, target=target)
    options = {"min_count": 8, "target": target, "memory": "200kB", **way}
    assert oracle.as_dict(gpufpm.mine(baskets, **options)) == wanted
    assert gpufpm.count(baskets, **options) == oracle.sizes(wanted)
    streamed = [row for batch in gpufpm.stream(baskets, **options) for row in batch]
    assert len(streamed) == len(wanted) and oracle.as_dict(streamed) == wanted
