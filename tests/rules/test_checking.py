"""Given itemsets and rules on other data."""

import math

import oracle
import pytest
import rule_oracle
from oracle import letters

import gpufpm

BEFORE = oracle.random_baskets(6, 90, 10, longest=6)
# Item 3 is gone, and a new item shifts every code.
AFTER = [[-1, *(item for item in basket if item != 3)] for basket in BEFORE[20:]]
D = letters("abc", "abc", "ab", "ac", "bd", "d")


@pytest.mark.parametrize("device", [None, "host"])
def test_itemsets_are_counted_in_their_order(shape, device):
    itemsets = gpufpm.mine(BEFORE, min_count=3).sorted()
    counts = oracle.all_counts(AFTER)
    expected = [(items, counts[frozenset(items)]) for items, _ in itemsets]
    for given in (itemsets, [items[::-1] for items, _ in itemsets]):
        with pytest.warns(gpufpm.GpufpmWarning, match="lacks the item 3,"):
            counted = gpufpm.count_itemsets(given, AFTER, device=device)
        assert list(counted) == expected
        assert counted.run.transactions == len(AFTER)


def test_rules_are_measured_in_their_order(shape):
    rules = gpufpm.find_rules(BEFORE, min_count=3, min_confidence=0.4)
    counts = oracle.all_counts(AFTER)
    for given in (rules, list(rules), [rule_oracle.sides(rule) for rule in rules]):
        with pytest.warns(gpufpm.GpufpmWarning, match="lacks the item 3,"):
            measured = gpufpm.measure_rules(given, AFTER)
        assert [rule[:2] for rule in measured] == [rule[:2] for rule in rules]
        for (left, right), row in rule_oracle.as_dict(measured).items():
            three = counts[left | right], counts[left], counts[right]
            assert tuple(row.values())[:3] == three
            if three[1] and three[2]:
                assert row == rule_oracle.measures(*three, len(AFTER))


def test_a_rule_whose_antecedent_never_occurs_has_no_confidence():
    (rule,) = rules = gpufpm.measure_rules([(["c", "d"], "a")], D)
    assert rule[2:6] == (0, 0, 4, 0.0)
    assert all(map(math.isnan, (rule.confidence, rule.lift, rule.conviction, rule.certainty)))
    assert list(rules.recommend([["c", "d"]])) == [[]]


def test_counted_itemsets_give_the_rules_of_the_new_data():
    counted = gpufpm.count_itemsets([["a", "b", "c"], ["c", "d"]], D)
    assert rule_oracle.arrows(gpufpm.find_rules(counted, min_confidence=0.7)) == {"bc>a"}


def test_numbers_and_their_text_are_one_item():
    counted = gpufpm.count_itemsets([["7"], [7, "7", 8], [8, 8]], [[7, 8], [7], [7]])
    assert list(counted) == [(("7",), 3), ((7, 8, "7"), 1), ((8,), 1)]


def test_nothing_given_is_nothing_counted():
    assert len(gpufpm.count_itemsets([], D)) == 0
    assert gpufpm.measure_rules([], D, correction="bh").to_arrow().shape == (0, 16)


@pytest.mark.parametrize(
    ("call", "given", "message"),
    [
        ("count_itemsets", ["milk", "tea"], "a list of one or more labels, not 'milk'"),
        ("count_itemsets", [[]], "one or more labels"),
        ("count_itemsets", [[["a"], 2]], "a label is text"),
        ("count_itemsets", "saved.csv", "`read_itemsets` loads a file"),
        ("measure_rules", ["ab"], "a rule is a pair"),
        ("measure_rules", [{"a", "b"}], "a rule is a pair"),
        ("measure_rules", [("a", "b", "c")], "a rule is a pair"),
        ("measure_rules", [([], "b")], "labels on both sides"),
        ("measure_rules", [(["a", "b"], "b")], "an item on both sides"),
    ],
)
def test_malformed_input_says_why(call, given, message):
    with pytest.raises(gpufpm.InputError, match=message):
        getattr(gpufpm, call)(given, D)
