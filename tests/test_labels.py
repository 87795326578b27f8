"""Labels of two data sets meet in one way, whichever call brings them together."""

import oracle
import pandas as pd
import pytest
from rule_oracle import as_dict

import gpufpm

NUMBERS = [basket for basket in oracle.random_baskets(3, 60, 12, longest=5) if basket]
TEXTS = [[str(item) for item in basket] for basket in NUMBERS]
FLOATS = [[float(item) for item in basket] for basket in NUMBERS]
spellings = pytest.mark.parametrize(
    ("first", "second"), [(NUMBERS, TEXTS), (TEXTS, NUMBERS), (FLOATS, TEXTS), (TEXTS, FLOATS)]
)


def mine(data, **options):
    return gpufpm.mine(data, **{"min_count": 1, "device": "host", **options})


@spellings
def test_a_comparison_matches_numbers_with_their_text(first, second):
    found = gpufpm.compare({"old": first, "new": second}, min_count=4, device="host")
    assert len(found) == len(mine(NUMBERS, min_count=4))
    assert not found["difference"].any()
    assert found.to_arrow().num_rows == len(found)


@spellings
def test_so_does_every_other_call(first, second):
    itemsets = mine(first, min_count=4)
    rules = gpufpm.find_rules(itemsets, min_confidence=0.3)
    assert gpufpm.count_itemsets(itemsets, second).equals(itemsets)
    assert as_dict(gpufpm.measure_rules(rules, second)) == as_dict(rules)
    assert rules.cover(second).equals(rules.cover(first))
    for carts in slice(5), slice(None):
        assert list(rules.recommend(second[carts])) == list(rules.recommend(first[carts]))
    assert rules.filter(include=second[0][0]).equals(rules.filter(include=first[0][0]))
    assert second[0][:1] in itemsets
    both = gpufpm.Transactions.concatenate([gpufpm.read(first), gpufpm.read(second)])
    assert mine(both, min_count=8).equals(mine(TEXTS * 2, min_count=8))


def test_matched_labels_have_one_type_and_other_spellings_stay_apart():
    def items(*groups):
        return list(gpufpm.compare(dict(enumerate(groups)), min_count=1, device="host").labels)

    assert items([[1], [7]], [["1"], ["007"], ["A"]]) == ["007", "1", "7", "A"]
    assert items([[1]], [["tea"]]) == [1, "tea"]
    assert items([[1], ["1"]], [["1"]]) == [1, "1"]


def test_results_of_two_runs_keep_their_items_when_joined():
    data = [oracle.letters("ab", "ab", "b"), oracle.letters("yz", "by", "yz"), [[1, 2]] * 3]
    itemsets = list(map(mine, data))
    rules = [gpufpm.find_rules(each, min_confidence=0) for each in itemsets]
    compared = [gpufpm.compare({"p": each, "q": each[:2]}, min_count=1) for each in data]
    for parts in itemsets, rules, compared:
        assert list(parts[0].concatenate(parts)) == [row for part in parts for row in part]
    joined = gpufpm.Itemsets.concatenate([mine(NUMBERS, max_len=1), mine(TEXTS, min_len=2)])
    assert joined.equals(mine(TEXTS))
    assert len(gpufpm.find_rules(joined, min_confidence=1))


def test_a_joined_result_counts_nothing_in_the_baskets_of_one_part():
    data = gpufpm.read(oracle.letters("ab", "a", "cd", "cd"))
    joined = gpufpm.Itemsets.concatenate([mine(half, min_len=2) for half in (data[:2], data[2:])])
    with pytest.raises(gpufpm.InputError, match="does not give"):
        gpufpm.find_rules(joined, min_confidence=0)


def test_results_that_no_one_table_can_hold_are_not_joined():
    rules = gpufpm.find_rules(NUMBERS, min_count=4, min_confidence=0.5)
    compared = [gpufpm.compare({"p": TEXTS, name: TEXTS}, min_count=9) for name in "qr"]
    for parts, cause in (
        ([mine(NUMBERS), mine(NUMBERS[1:])], "supports are shares of"),
        ([rules, rules.filter(p_values=True)], "only some have the column p_value"),
        ([mine(NUMBERS), rules], "Itemsets"),
        (compared, "groups differ"),
    ):
        with pytest.raises(gpufpm.InputError, match=cause):
            parts[0].concatenate(parts)


@pytest.mark.parametrize(
    ("key", "ids"),
    [
        ("number", [1007, 1003]),
        ("code", ["B7", "B3"]),
        (["code", "number"], [("B7", 1007), ("B3", 1003)]),
    ],
)
def test_recommendations_keep_the_ids_of_their_carts(key, ids):
    rules = gpufpm.find_rules(oracle.letters("ab", "ab", "cd"), min_count=1, min_confidence=1)
    lines = pd.DataFrame({"number": [1007, 1003], "code": ["B7", "B3"], "item": ["a", "c"]})
    carts = gpufpm.read(lines, transaction_column=key, item_column="item")
    offers = rules.recommend(carts)
    assert dict(offers.to_pandas()[["basket", "item"]].values) == dict(zip(ids, "bd", strict=True))
    assert offers.ids.tolist() == carts.ids.tolist()
    assert offers.to_arrow()["basket"].to_pylist() == carts.to_arrow()["id"].to_pylist()
    assert str(ids[0]) in str(offers)
    onehot = pd.get_dummies(lines.set_index(key)["item"])
    for rows in onehot, lines.groupby(key, sort=False)["item"].agg(list):
        assert rules.recommend(rows).to_pandas().equals(offers.to_pandas())
    assert rules.recommend(gpufpm.read([["x"], ["a"]])[1:]).to_pandas()["basket"].tolist() == [1]
