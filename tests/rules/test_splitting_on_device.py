"""The kernel that splits itemsets, against brute force."""

import math
import multiprocessing
import os

import oracle
import pytest
import rule_oracle
from portability.workload import watching
from rule_oracle import MEASURES, as_dict
from rules.test_rule_search import check, further_case, random_case

import gpufpm
from gpufpm.opencl import choice
from gpufpm.rules import device_splits, search, selection, subset_walk

BASKETS = oracle.random_baskets(4, 60, 8, longest=7)
MINING = {"min_count": 2}


@pytest.fixture
def launches(monkeypatch):
    """Even a small search uses the kernel, on any device. Gives a list of its launches."""
    monkeypatch.setattr(device_splits, "_WORTH_A_KERNEL", 0)
    monkeypatch.setattr(device_splits, "_SPLITS_A_CEILING", 0)
    monkeypatch.setattr(device_splits, "_DEVICE_KINDS", ("cpu", "gpu", "accelerator"))
    seen = []
    with watching(lambda _program, name, size: seen.extend([size] * (name == "split_itemsets"))):
        yield seen


@pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
@pytest.mark.parametrize("case", [random_case, further_case])
@pytest.mark.parametrize("first", range(500, 580, 20))
def test_random_options(launches, monkeypatch, case, first):
    monkeypatch.setattr(search, "_NEIGHBOURS", 3)
    for seed in range(first, first + 20):
        monkeypatch.setattr(search, "LONGEST", [16, 3][seed % 2])  # the host takes the longer ones
        monkeypatch.setattr(device_splits, "_STEPS_A_LAUNCH", [200, 1 << 22][seed % 3 > 0])
        monkeypatch.setattr(selection, "_MOST_TIED", seed % 3 * 5)
        check(seed, case)
    assert launches


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("wait", [0, 1])
def test_floors_keep_their_ties_and_rise_for_top(launches, monkeypatch, name, wait):
    monkeypatch.setattr(subset_walk, "_STEP_SETS", range(16, 16))
    monkeypatch.setattr(device_splits, "_SPLITS_A_CEILING", wait)
    itemsets, every = gpufpm.mine(BASKETS, **MINING), rule_oracle.rules(BASKETS, MINING)
    values = sorted((row[name] for row in every.values()), reverse=True)
    for place in 1, len(values) // 3, len(values) - 5:
        floor = values[place - 1]
        expected = {rule: row for rule, row in every.items() if row[name] >= floor}
        kept = gpufpm.find_rules(itemsets, **{"min_confidence": 0, f"min_{name}": floor})
        best = gpufpm.find_rules(itemsets, min_confidence=0, top=place, by=name)
        assert as_dict(kept) == as_dict(best) == expected
    assert len(launches) > 6


def test_itemsets_of_the_longest_length_and_beyond(launches):
    items = 17
    rules = gpufpm.find_rules([range(items)], min_count=1, min_confidence=1, max_consequent_len=1)
    sizes = rules.antecedents.lengths
    for size in range(1, items):
        assert (sizes == size).sum() == math.comb(items, size) * (items - size)
    assert launches


def test_heavy_weights_stay_exact(launches):
    weights = [2**24 + row for row in range(len(BASKETS))]
    data, options = gpufpm.read(BASKETS, weights=weights), {"min_count": 2**25, "min_lift": 1}
    on_host = gpufpm.find_rules(data, min_confidence=0.5, **options, device="host")
    assert len(on_host) and not launches
    assert gpufpm.find_rules(data, min_confidence=0.5, **options).equals(on_host) and launches


def test_a_filter_that_searches_again_uses_no_device(launches):
    part = gpufpm.find_rules(BASKETS, **MINING, min_confidence=0)[:50]
    assert launches
    launches.clear()
    assert len(part.filter(correction="bh")) == 50 and not launches


def test_the_host_takes_over_if_the_self_test_fails(launches, monkeypatch):
    itemsets = gpufpm.mine(BASKETS, **MINING)
    monkeypatch.setattr(choice, "fault_of", lambda *_: "it failed")
    with pytest.warns(gpufpm.GpufpmWarning, match="the host does the work of its split"):
        rules = gpufpm.find_rules(itemsets, min_confidence=0)
    assert as_dict(rules) == rule_oracle.rules(BASKETS, MINING) and not launches


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_host_takes_over_in_a_forked_process(launches):
    itemsets = gpufpm.mine(BASKETS, **MINING)
    rules = gpufpm.find_rules(itemsets, min_confidence=0)

    def find_again():
        assert gpufpm.find_rules(itemsets, min_confidence=0).equals(rules)

    child = multiprocessing.get_context("fork").Process(target=find_again, daemon=True)
    child.start()
    child.join(60)
    assert launches and child.exitcode == 0
