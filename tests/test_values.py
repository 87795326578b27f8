"""The values of itemsets and rules against brute force."""

import pickle
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest
from click.testing import CliRunner
from sales_oracle import COLUMNS, Sales, by_group, with_values

import gpufpm
from gpufpm import InputError, OptionError
from gpufpm.cli.commands import program
from gpufpm.counting import tiles

SALES = Sales()
SAVED = Path(__file__).parent / "saved"
TARGETS = ["frequent", "closed", "maximal", "generators"]


def assert_valued(rules, sales=SALES):
    assert len(rules) > 0
    for rule in rules:
        items = rule.antecedent + rule.consequent
        assert rule.value == sales.value(items)
        assert rule.consequent_value == sales.value(items, rule.consequent)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("algorithm", ["eclat", "apriori", "gnvdf"])
def test_every_target_and_algorithm(shape, algorithm, target):
    found = gpufpm.mine(SALES.data, min_count=12, target=target, algorithm=algorithm)
    assert with_values(found) == SALES.itemsets(12, target=target)


@pytest.mark.parametrize("query", [{}, {"include": ["i1"]}, {"exclude": ["i0"]}, {"top_k": 7}])
@pytest.mark.parametrize("device", [None, "host"])
def test_other_options_and_streams(query, device):
    options = {"min_count": 12, "device": device, **query}
    found = gpufpm.mine(SALES.data, **options)
    assert with_values(found) == SALES.itemsets(12, **query)
    assert gpufpm.Itemsets.concatenate(list(gpufpm.stream(SALES.data, **options))).equals(found)


def test_several_tiles_tasks_and_parts(every_shape, monkeypatch):
    sales = Sales(3, 330, 5)
    monkeypatch.setattr(tiles, "_ITEMS_A_TASK", {"cpu": 5, "gpu": 5})
    monkeypatch.setattr(tiles, "_MOST_PART_ROWS", 193)
    monkeypatch.setattr(tiles, "_MOST_CELLS_AT_ONCE", 70)
    assert with_values(gpufpm.mine(sales.data, min_count=3)) == sales.itemsets(3)
    assert by_group(gpufpm.compare(sales.data, min_count=3)) == sales.counts(3)


@pytest.mark.parametrize("device", [None, "host"])
def test_a_set_longer_than_a_task_and_sums_past_32_bits(device):
    frame = pd.DataFrame({"bill": np.arange(1400) % 2, "item": np.arange(1400) // 2})
    frame = frame.assign(n=10**9, paid=frame.item + 0.25, shop=1)
    found = gpufpm.mine(gpufpm.read(frame, **COLUMNS), min_count=1, target="closed", device=device)
    assert found["value"].tolist() == [frame.paid.sum() * 10**9]


def test_plain_data_has_no_values_and_says_so():
    plain = [["a", "b"]]
    rules = gpufpm.find_rules(plain, min_count=1, min_confidence=0)
    assert not gpufpm.mine(plain, min_count=1).further
    assert not rules.further
    for options in {"min_value": 1}, {"top_k": 1, "by": "value"}:
        with pytest.raises(OptionError, match="`value_column`"):
            gpufpm.mine(plain, min_count=1, **options)
    with pytest.raises(OptionError, match="`value_column`"):
        gpufpm.find_rules(plain, min_count=2, min_confidence=0, min_value=1)
    with pytest.raises(OptionError, match="needs a threshold"):
        gpufpm.mine(SALES.data, top_k=3, by="value")
    with pytest.raises(OptionError, match="give `top_k` too"):
        gpufpm.mine(SALES.data, min_count=3, by="value")


@pytest.mark.parametrize("target", ["frequent", "closed"])
def test_selecting_by_value(target):
    known = SALES.itemsets(12, target=target)
    values = sorted((value for _, value in known.values()), reverse=True)
    options = {"min_count": 12, "target": target}
    best = {items: row for items, row in known.items() if row[1] >= values[9]}
    for selecting in {"min_value": values[9]}, {"top_k": 10, "by": "value"}:
        found = gpufpm.mine(SALES.data, **options, **selecting)
        assert with_values(found) == best
        assert found.run.found is None  # or they would pass for all the closed sets
        assert gpufpm.count(SALES.data, **options, **selecting) == oracle.sizes(best)
    whole = gpufpm.mine(SALES.data, **options)
    for selecting in {"top_k": 3, "min_value": values[40]}, {"top_k": 4, "by": "value"}:
        for ties in True, False:
            found = gpufpm.mine(SALES.data, ties=ties, **options, **selecting)
            assert found.equals(whole.filter(ties=ties, **selecting))


def test_ties_in_value():
    frame = pd.DataFrame({"bill": 1, "item": list("abc"), "n": 1, "paid": [2, 1, 1], "shop": 1})
    options = {"min_count": 1, "max_len": 1, "top_k": 2, "by": "value"}
    data = gpufpm.read(frame, **COLUMNS)
    assert len(gpufpm.mine(data, **options)) == 3
    assert [items for items, _ in gpufpm.mine(data, ties=False, **options)] == [("a",), ("b",)]


@pytest.mark.parametrize("target", ["frequent", "closed"])
def test_rules_have_their_value_and_the_consequent_s(shape, target):
    options = {"min_count": 30, "target": target}
    rules = gpufpm.find_rules(SALES.data, min_confidence=0.6, **options)
    assert_valued(rules)
    assert gpufpm.find_rules(gpufpm.mine(SALES.data, **options), min_confidence=0.6).equals(rules)
    streamed = list(gpufpm.stream_rules(SALES.data, min_confidence=0.6, **options))
    assert gpufpm.Rules.concatenate(streamed).equals(rules)


@pytest.mark.parametrize(
    "selecting",
    [
        {"min_value": 500},
        {"min_consequent_value": 200, "correction": "holm"},
        {"max_value": 500, "prune": True},
        {"max_consequent_value": 200},
        {"top": 5, "by": "consequent_value"},
        {"top": 5, "by": "value", "ties": False},
    ],
)
def test_rules_are_selected_by_value_as_a_filter_would(selecting):
    options = {"min_count": 30, "min_confidence": 0.6}
    whole = gpufpm.find_rules(SALES.data, **options)
    found = gpufpm.find_rules(SALES.data, **options, **selecting)
    assert 0 < len(found) < len(whole)
    assert found.equals(whole.filter(**selecting))


def test_given_sets_and_rules_are_valued_in_other_data():
    other, sets = Sales(5), [["i0", "i1"], ["i2"], ["i1", "i77"]]
    with pytest.warns(gpufpm.GpufpmWarning, match="lacks the item"):
        found = gpufpm.count_itemsets(sets, other.data)
    assert found["value"].tolist() == list(map(other.value, sets))
    rules = gpufpm.find_rules(SALES.data, min_count=40, min_confidence=0.6)
    assert_valued(gpufpm.measure_rules(rules, other.data), other)
    assert not gpufpm.measure_rules(rules, list(other.data)).further


def test_under_a_memory_budget_also_once_the_run_is_over(tmp_path):
    sales = Sales(2, 2500)
    sales.frame["paid"] /= 3  # so that the unit must be agreed on
    sales.frame.to_csv(path := tmp_path / "lines.csv", index=False)
    data = gpufpm.read(path, **COLUMNS)
    gpufpm.write(data, saved := tmp_path / "baskets.parquet")
    options = {"min_support": 0.15, "exclude": "i2"}
    expected = gpufpm.mine(data, **options)
    rules = gpufpm.find_rules(expected, min_confidence=0.7)
    sources = {"100KB": data, "500KB": gpufpm.scan(saved), "600KB": gpufpm.scan(path, **COLUMNS)}
    for memory, source in sources.items():
        found = gpufpm.mine(source, memory=memory, **options)
        assert "shuffle" in found.run.seconds
        assert found.equals(expected)
        assert gpufpm.find_rules(found, min_confidence=0.7).equals(rules)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_saved_values_load_whole(tmp_path, suffix):
    itemsets = gpufpm.mine(SALES.data, min_count=30)
    rules = gpufpm.find_rules(itemsets, min_confidence=0.6, p_values=True)
    gpufpm.write(itemsets, one := tmp_path / f"itemsets.{suffix}")
    gpufpm.write(rules, other := tmp_path / f"rules.{suffix}")
    loaded = gpufpm.read_itemsets(one)
    assert loaded.equals(itemsets)
    assert gpufpm.read_rules(other).equals(rules)
    assert pickle.loads(pickle.dumps(itemsets)).equals(itemsets)
    assert gpufpm.find_rules(loaded, min_confidence=0.6, p_values=True, data=SALES.data).equals(
        rules
    )
    with pytest.raises(OptionError, match="`data`"):
        gpufpm.find_rules(loaded, min_confidence=0.6, min_value=1)
    with pytest.raises(InputError, match="read_rules"):
        gpufpm.read_itemsets(other)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_saved_samples_still_load(suffix):
    assert with_values(gpufpm.read_itemsets(SAVED / f"itemsets-2.{suffix}")) == SALES.itemsets(70)
    assert_valued(gpufpm.read_rules(SAVED / f"rules-2.{suffix}"))


def test_the_commands(tmp_path):
    SALES.frame.to_csv(path := tmp_path / "lines.csv", index=False)
    used = {name: column for name, column in COLUMNS.items() if name != "group_column"}
    flags = [f"--{name.replace('_', '-')}={column}" for name, column in used.items()]
    flags += [str(path), "--min-count=30", "--sort", f"--output={tmp_path / 'out.csv'}"]
    assert not CliRunner().invoke(program, ["mine", *flags, "--top-k=5", "--by=value"]).exit_code
    best = gpufpm.mine(SALES.data, min_count=30).sorted("value")[:5]
    assert list(gpufpm.read_itemsets(tmp_path / "out.csv")) == list(best)
    flags += ["--min-confidence=0.6", "--min-consequent-value=200"]
    assert not CliRunner().invoke(program, ["rules", *flags]).exit_code
    assert gpufpm.read_rules(tmp_path / "out.csv")["consequent_value"].min() >= 200
