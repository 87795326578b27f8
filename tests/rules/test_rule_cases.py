"""Small inputs whose rules are known, and the public files."""

import math
import pickle

import numpy as np
import pytest
from oracle import letters
from rule_oracle import MEASURES, arrows

import gpufpm

D = letters("abc", "abc", "ab", "ac", "bd", "d")
COLUMNS = ["antecedent", "consequent", "count", "antecedent_count", "consequent_count", *MEASURES]


def rules_of(baskets, min_count=2, **options):
    return gpufpm.find_rules(baskets, min_count=min_count, **{"min_confidence": 0, **options})


def test_a_rule_on_the_threshold_holds():
    baskets = letters(*["ab"] * 4, "a", "z")
    assert arrows(rules_of(baskets, min_confidence=0.8)) == {"a>b", "b>a"}


@pytest.mark.parametrize(
    ("consequent", "values"),
    [
        ("b", [0.4, 2 / 3, 10 / 9, 0.04, 1.2, 0.25, 0.5, 1 / 6, 2 / 3]),
        ("c", [0.2, 1 / 3, 5 / 9, -0.16, 0.6, -2 / 3, 0.2, -2 / 3, 1 / 3]),
        ("u", [0.6, 1, 1, 0, math.inf, 0, 0.6, 0, 0.8]),
    ],
)
def test_measures_are_exact_and_meet_their_own_value(consequent, values):
    baskets = letters("abu", "abu", "acu", "cu", "bcu")
    floors = {f"min_{name}": value for name, value in zip(MEASURES[1:], values[1:], strict=True)}
    (rule,) = rules_of(baskets, 1, antecedent="a", consequent=consequent, **floors)
    assert [getattr(rule, name) for name in MEASURES] == values


def test_maximal_itemsets_give_rules():
    (rule,) = rules_of(D, target="maximal", min_confidence=0.7)
    assert (rule.antecedent, rule.consequent, rule.lift) == (("b", "c"), ("a",), 1.5)


def test_sides_limit_the_items():
    assert arrows(rules_of(D, min_confidence=0.7, consequent="a")) == {"b>a", "c>a", "bc>a"}
    assert arrows(rules_of(D, antecedent=["a", "b"], consequent=["a", "b"])) == {"a>b", "b>a"}


def test_pruning_drops_rules_no_better_than_a_shorter_one():
    nine = arrows(rules_of(D, max_consequent_len=1))
    assert len(nine) == 9
    weak = {"ab>c", "ac>b", "bc>a", "b>c", "c>b"}  # the last two only match the base rate
    assert nine - arrows(rules_of(D, max_consequent_len=1, prune=True)) == weak


def test_no_itemsets_give_no_rules_with_their_columns():
    with pytest.warns(gpufpm.GpufpmWarning, match="4 of 6"):
        itemsets = gpufpm.mine(D, min_support=0.9)
    rules = gpufpm.find_rules(itemsets, min_confidence=0.5)
    assert (len(rules), list(rules), len(rules.sorted())) == (0, [], 0)
    assert rules.to_arrow().column_names == list(rules.to_pandas()) == COLUMNS
    (batch,) = gpufpm.stream_rules(itemsets, min_confidence=0.5, correction="bh", prune=True)
    assert batch.to_arrow().column_names == [*COLUMNS, "p_value", "adjusted_p_value"]


def test_every_form_of_the_table_holds_the_same_rules():
    rules = rules_of(D).sorted()
    rows = [tuple(rule)[: len(COLUMNS)] for rule in rules]
    listed = [(list(left), list(right), *rest) for left, right, *rest in rows]
    assert list(rules.to_pandas().itertuples(index=False, name=None)) == rows
    assert [tuple(row.values()) for row in rules.to_arrow().to_pylist()] == listed
    assert rules.to_polars().rows() == listed
    assert list(pickle.loads(pickle.dumps(rules))) == list(rules)
    assert repr(rules) == "<Rules: 12 from 6 transactions>"


def test_sorted_is_one_order_whatever_the_order_before():
    rules = rules_of(D)
    expected = ["c>a", "bc>a", "a>c", "a>b", "b>a", "c>ab", "ab>c", "c>b", "ac>b"]
    for start in (rules, rules.take(np.arange(len(rules))[::-1])):
        best = start.sorted().head(9)
        assert [arrows([rule]).pop() for rule in best] == expected
    lifts = [rule.lift for rule in rules.sorted("lift")]
    assert lifts == sorted(lifts, reverse=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 80}, "`min_confidence` is a fraction from 0 to 1"),
        ({"min_confidence": None}, "give `min_confidence`"),
        ({"min_confidence": math.nan}, "`min_confidence` is a fraction"),
        ({"min_lift": "2"}, "`min_lift` is a number"),
        ({"min_lift": math.nan}, "`min_lift` is a number"),
        ({"min_jaccard": 30}, "`min_jaccard` is a number up to 1"),
        ({"min_lyft": 1}, "did you mean `min_lift`"),
        ({"top": 0}, "`top` is a whole number"),
        ({"by": "lift"}, "give `top` too"),
        ({"top": 1, "by": "luck"}, "`by` is one of support, confidence"),
        ({"correction": "sidak"}, "'holm' or 'bh'"),
        ({"max_p_value": 5}, "`max_p_value` is a fraction"),
        ({"prune": "no"}, "True or False"),
        ({"consequent": []}, "`consequent` names no item"),
        ({"consequent": "A"}, "no item is named 'A'; the nearest is 'a'"),
        ({"antecedent": "a", "consequent": "a"}, "cannot be on both sides"),
        ({"consequent": "a", "exclude": "a"}, "`exclude` removes every item of `consequent`"),
        ({"antecedent": "a", "consequent": "b", "include": "c"}, "neither side allows"),
        ({"max_len": 1}, "a rule has two items"),
        ({"data": D}, "`data` goes with itemsets"),
    ],
)
def test_wrong_options_say_why(options, message):
    for finder in (gpufpm.find_rules, gpufpm.stream_rules):
        with pytest.raises(gpufpm.OptionError, match=message):
            finder(D, min_count=2, **{"min_confidence": 0.5, **options})


def test_mined_itemsets_take_a_threshold_but_no_other_mining_option():
    itemsets = gpufpm.mine(D, min_count=2)
    common = gpufpm.find_rules(itemsets, min_confidence=0, min_support=0.5)
    assert arrows(common) == {"a>b", "b>a", "a>c", "c>a"}
    for name, value in [("target", "closed"), ("device", "host")]:
        with pytest.raises(gpufpm.OptionError, match=f"`{name}` is for mining"):
            gpufpm.find_rules(itemsets, min_confidence=0, **{name: value})
    assert len(gpufpm.find_rules(itemsets, min_confidence=0, data=D, device="host")) == 12


RETAIL = {"transaction_column": "InvoiceNo", "item_column": "Description"}
BAKERY = {"transaction_column": "Transaction", "item_column": "Item"}
MEMBERS = {"transaction_column": ["Member_number", "Date"], "item_column": "itemDescription"}


@pytest.mark.parametrize(
    ("file", "reading", "mining", "rules"),
    [
        ("groceries.csv", {}, {"min_support": 0.01}, 15),
        ("grocery_basket_int.csv", {}, {"min_support": 0.01}, 15),
        ("store_data.csv", {}, {"min_support": 0.01}, 2),
        ("Market_Basket_Optimisation.csv", {"drop_columns": 1}, {"min_support": 0.01}, 2),
        ("store_data_tid_quoted.csv", {"item_column": "items"}, {"min_support": 0.01}, 1),
        ("Groceries_dataset.csv", MEMBERS, {"min_support": 0.001}, 0),
        ("BreadBasket_DMS.csv", BAKERY, {"min_support": 0.01}, 12),
        ("BreadBasket_DMS.csv", BAKERY, {"min_support": 0.01, "exclude": "NONE"}, 11),
        ("OnlineRetail_latin1.csv", RETAIL | {"encoding": "latin-1"}, {"min_support": 0.02}, 42),
        ("OnlineRetail_semicolon_bom.csv", RETAIL, {"min_support": 0.04}, 27),
        ("basket_analysis.csv", {}, {"min_support": 0.1}, 97),
        ("supermarket.arff", {}, {"min_support": 0.15}, 8_489),
        ("mushrooms.csv", {"layout": "table"}, {"min_support": 0.3}, 79_436),
    ],
)
def test_public_files(data_folder, file, reading, mining, rules):
    baskets = gpufpm.read(data_folder / "wild" / file, **reading)
    assert len(gpufpm.find_rules(baskets, min_confidence=0.5, **mining)) == rules
