"""`cover`, and the comparison with shorter rules where there are very many."""

import pickle

import numpy as np
import oracle
import pytest
import rule_oracle
from rule_oracle import arrows, as_dict, sides

import gpufpm
from gpufpm.rules import covering, shorter_rules

D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")
WIDE = [list(range(40))] * 20 + [[99]] * 200
EACH_LEFT_OUT = [[item for item in range(40) if item != gap] for gap in range(-2, 40)]


def rules_of(baskets, **options):
    return gpufpm.find_rules(baskets, **{"min_confidence": 0.5, **options})


@pytest.mark.parametrize("seed", range(12))
def test_a_cover_is_the_greedy_one(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(covering, "_TILE_WORDS", 7)
        monkeypatch.setattr(covering, "_COVERED_WORDS", 5)
    baskets = oracle.random_baskets(seed, 70, 7, longest=5)
    data = baskets if seed % 3 else oracle.random_baskets(seed + 100, 90, 7, longest=5)
    options = {"min_confidence": 0.3, "max_consequent_len": 1 + seed % 2}
    rules = gpufpm.find_rules(baskets, min_count=4, device="host", **options)
    expected = rule_oracle.cover(rule_oracle.rules(baskets, {"min_count": 4}, **options), data)
    assert len(expected) > 1
    assert [(sides(rule), rule.newly_covered) for rule in rules.cover(data)] == expected
    assert list(rules[::-1].cover(gpufpm.scan(data), top=3)) == list(rules.cover(data)[:3])


def test_a_cover_of_nothing_is_empty():
    rules = gpufpm.find_rules(D, min_count=2, min_confidence=0.5)
    assert len(rules[:0].cover(D)["newly_covered"]) == 0
    for data in [], [["x"]]:
        with pytest.warns(gpufpm.GpufpmWarning, match="lacks the item 'a' and 2 more"):
            assert len(rules.cover(data)) == 0


def test_seven_rules_explain_every_poisonous_mushroom(data_folder):
    table = gpufpm.read(data_folder / "wild" / "mushrooms.csv", layout="table")
    rules = gpufpm.find_rules(table, consequent="type=p", min_confidence=1, min_count=4, max_len=4)
    short = rules.cover(table)
    assert (len(rules), len(short), short["newly_covered"].sum()) == (14_407, 7, 3_916)


def test_improvement_and_prune_count_the_base_rate():
    baskets = oracle.letters(*["ab"] * 3, *["a"] * 2, *["b"] * 5)
    rules = gpufpm.find_rules(baskets, min_count=1, min_confidence=0.5)
    assert arrows(rules) == {"a>b"}
    assert not len(rules.filter(prune=True))
    assert rules.filter(min_improvement=-1)["improvement"].tolist() == [-0.2]
    assert not len(rules.filter(min_improvement=0))


@pytest.mark.parametrize("seed", range(5))
def test_prune_is_an_improvement_above_zero(seed):
    baskets = oracle.random_baskets(seed, 24, 6, longest=5)
    every = rules_of([[*basket, 9] for basket in baskets], min_count=2, min_confidence=0)
    measured = every.filter(min_improvement=-1)
    assert {-1, 0, 1} == set(np.sign(measured["improvement"]))
    wanted = measured["improvement"] > 0
    assert every.filter(prune=True).equals(every[wanted])
    assert measured.filter(prune=True).equals(measured[wanted])
    assert every.filter(prune=True, min_improvement=-1).equals(measured[wanted])
    assert (every[wanted]["lift"] > 1).all()


@pytest.mark.parametrize(
    "options",
    [{"prune": True}, {"min_improvement": 0.01}, {"significant": 0.05}, {"max_antecedent_len": 1}],
)
def test_one_long_itemset_gives_its_few_rules(options):
    rules = rules_of(WIDE, min_count=2, target="closed", **options)
    assert sorted(rules["antecedent"]) == [(item,) for item in range(40)]


def test_items_that_imply_earlier_ones_end_the_search_too():
    nested = [list(range(length)) for length in range(1, 41)] + [[99]]
    rules = rules_of(gpufpm.count_itemsets([range(40)], nested), prune=True, min_confidence=0)
    assert sorted(rules["antecedent"]) == [(item,) for item in range(40)]


def test_subrules_that_cannot_catch_up_are_not_visited():
    baskets = [[*basket, *[99] * (len(basket) == 40)] for basket in EACH_LEFT_OUT]
    (rule,) = gpufpm.measure_rules([(range(40), 99)], baskets).filter(
        min_improvement=0, prune=True, data=baskets
    )
    assert rule.improvement == 1 / 3


def test_a_rule_with_too_many_subrules_is_refused(monkeypatch):
    monkeypatch.setattr(shorter_rules, "_MOST_SUBRULES", 10_000)
    baskets = (
        [[*basket, *[99] * (len(basket) == 40)] for basket in EACH_LEFT_OUT]
        + [[99]] * 80
        + [range(40)]
        + [[]] * 99
    )
    with pytest.raises(gpufpm.TooLargeError, match="set `max_antecedent_len`"):
        gpufpm.measure_rules([(range(40), 99)], baskets).filter(prune=True, data=baskets)


@pytest.mark.parametrize(
    ("baskets", "options"),
    [
        (WIDE, {"max_confidence": 0.9}),
        (WIDE, {"top": 3, "ties": False}),
        (WIDE, {"max_p_value": 0, "correction": "holm"}),
        (EACH_LEFT_OUT, {"significant": 0.05, "min_confidence": 0}),
    ],
)
def test_a_search_without_an_end_is_refused(baskets, options, monkeypatch):
    monkeypatch.setattr("gpufpm.rules.selection._SECONDS_BEFORE_A_CHECK", 0)
    itemsets = gpufpm.count_itemsets([range(40)], baskets)
    with pytest.raises(gpufpm.TooLargeError, match=r"for hours: set `max_consequent_len`"):
        rules_of(itemsets, **options, memory="10MB")


def test_a_stream_without_rules_or_an_end_is_refused():
    batches = gpufpm.stream_rules(WIDE, min_count=2, min_confidence=0, min_lift=50, memory="4MB")
    with pytest.raises(gpufpm.TooLargeError, match="for hours: set `max_len`"):
        list(batches)


@pytest.mark.parametrize("options", [{"prune": True}, {"min_improvement": 0}, {"significant": 0.5}])
def test_loaded_rules_need_their_data_for_the_counts_that_they_lack(options):
    baskets = oracle.random_baskets(3, 300, 7, longest=6)
    found = {"min_count": 5, "min_confidence": 0.1, "consequent": 1}
    rules = gpufpm.find_rules(baskets, **found).filter(min_len=3)
    loaded = pickle.loads(pickle.dumps(rules))
    with pytest.raises(gpufpm.InputError, match="as `data`"):
        loaded.filter(**options)
    assert as_dict(loaded.filter(**options, data=baskets)) == as_dict(
        rules_of(baskets, **found, **options).filter(min_len=3)
    )
    with pytest.raises(gpufpm.InputError, match="did not come from `data`"):
        loaded.filter(**options, data=baskets[1:])


def test_a_length_that_no_closed_set_has_warns():
    with pytest.warns(gpufpm.GpufpmWarning, match="does not shorten a closed itemset"):
        gpufpm.mine([["a", "b"]], min_count=1, target="closed", max_len=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"prune": True}, {"target": "closed", "consequent": "a"}])
def test_usual_options_do_not_warn(options):
    assert len(gpufpm.find_rules(D, min_count=2, min_confidence=0.5, **options))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({}, ["max_len", "stream_rules"]),
        ({"top": 5}, ["max_len"]),
        ({"correction": "bh"}, ["max_len"]),
    ],
)
def test_advice_names_only_what_the_call_can_use(options, named):
    with pytest.raises(gpufpm.TooLargeError, match="the itemsets do not fit") as caught:
        gpufpm.find_rules(WIDE, min_count=2, min_confidence=0.5, **options)
    mentioned = str(caught.value).split("`")[1::2]
    assert sorted(mentioned) == sorted([*named, "target='closed'"])
