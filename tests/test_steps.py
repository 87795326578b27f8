"""A result records the calls that made it."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import gpufpm

TILL = Path(__file__).parents[1] / "examples" / "till.csv"
COLUMNS = {"transaction_column": "Receipt", "item_column": "Product"}
READ = "read", {**COLUMNS, "source": "till.csv"}
MINE = "mine", {"exclude": "paper bag", "min_support": 0.05}
FIND = "find_rules", {"antecedent": ["tea", "jam"], "min_confidence": 0.5}


@pytest.fixture(scope="module")
def baskets():
    return gpufpm.read(TILL, **COLUMNS)


@pytest.fixture(scope="module")
def rules(baskets):
    itemsets = gpufpm.mine(baskets, min_support=0.05, exclude=["paper bag"], device="host")
    return gpufpm.find_rules(itemsets, min_confidence=0.5, antecedent=iter(["tea", "jam"]))


def test_one_call_two_calls_and_a_stream_have_the_same_steps(rules):
    options = {**MINE[1], **FIND[1], "device": "host", "memory": "1GB", "top": None}
    scan = gpufpm.scan(TILL, **COLUMNS)
    for found in rules, gpufpm.find_rules(scan, **options), *gpufpm.stream_rules(scan, **options):
        assert found.run.steps == (READ, MINE, FIND)


def test_later_calls_add_their_steps(baskets, rules):
    chosen = rules.filter(min_lift=np.float64(2)).filter().cover(baskets, top=3)
    assert chosen.run.steps[3:] == (("filter", {"min_lift": 2}), ("cover", {"top": 3}))
    measured = gpufpm.measure_rules(rules, baskets[:150], device="host")
    assert measured.run.steps[3:] == (READ, ("take", {}), ("measure_rules", {}))
    joined = gpufpm.Rules.concatenate([rules.filter(min_lift=2), rules.filter(max_lift=1)])
    assert joined.run.steps == (READ, MINE, FIND, ("concatenate", {}))


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_steps_are_saved_without_the_folder_of_the_data(rules, tmp_path, format):
    gpufpm.write(rules, path := tmp_path / f"rules.{format}")
    assert gpufpm.read_rules(path).run.steps == rules.run.steps
    assert b"examples" not in path.read_bytes()
    assert pickle.loads(pickle.dumps(rules)).run.steps == rules.run.steps
