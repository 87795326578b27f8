"""`filter`, `ties`, and what every call does with an option that it does not know."""

import random
from collections import Counter

import numpy as np
import oracle
import pytest
from rule_oracle import arrows

import gpufpm
from gpufpm.model import filtering
from gpufpm.options.mining import Keywords
from gpufpm.options.selecting import RuleKeywords

BASKETS = oracle.random_baskets(6, 70, 10, longest=7)
SHOP = [["Crème", "tea"], ["Crème", "tea", "jam"], ["STRASSE", "jam"], ["tea", "jam"], [17, "tea"]]
WAYS = [{"device": "host"}, {}, {"algorithm": "gnvdf"}]


def mine(baskets=BASKETS, **options):
    return gpufpm.mine(baskets, **{"min_count": 2, "device": "host", **options})


@pytest.mark.parametrize("seed", range(60))
def test_a_filter_of_itemsets_selects_as_mine_does(seed, monkeypatch):
    monkeypatch.setattr(filtering, "_ROWS_AT_ONCE", 50)
    rng = random.Random(seed)
    baskets = [[*basket, *[99] * (seed % 2)] for basket in BASKETS]
    choices = {
        "min_count": rng.randint(2, 12),
        "min_len": rng.randint(2, 3),
        "max_len": rng.randint(3, 4),
        "include": rng.sample(range(10), rng.randint(1, 2)),
        "top_k": rng.randint(1, 30),
        "target": rng.choice(["frequent", "closed", "maximal", "generators"]),
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.45}
    every = mine(baskets)[::-1]
    kept = every.filter(**options)
    wanted = oracle.itemsets(baskets, **{"min_count": 2, **options})
    assert list(kept) == [row for row in every if frozenset(row[0]) in wanted]
    assert kept.run.target == options.get("target", "frequent")


@pytest.mark.parametrize("kind", ["itemsets", "rules"])
@pytest.mark.parametrize(
    ("options", "keeps"),
    [
        ({"exclude": [1, 4]}, lambda items, count: not {1, 4} & items),
        ({"exclude": range(2, 10)}, lambda items, count: items <= {0, 1}),
        ({"include": [1, 4]}, lambda items, count: {1, 4} <= items),
        ({"include": "3", "max_len": 3}, lambda items, count: 3 in items and len(items) <= 3),
        ({"min_support": 0.1, "max_count": 9}, lambda items, count: 7 <= count <= 9),
        ({"max_support": 3 / 70, "min_len": 4}, lambda items, count: count <= 3 < len(items)),
        ({}, lambda items, count: True),
    ],
)
def test_conditions_look_at_all_the_items_of_a_row(kind, options, keeps):
    result = mine() if kind == "itemsets" else gpufpm.find_rules(mine(), min_confidence=0.3)
    items = [set().union(*row[: 1 if kind == "itemsets" else 2]) for row in result]
    wanted = list(map(keeps, items, result["count"]))
    assert any(wanted)
    assert list(result.filter(**options)) == list(result[wanted])


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("RÈM", {"Crème"}),
        ("re\u0300m", {"Crème"}),
        ("straß", {"STRASSE"}),
        ("7", {17}),
        ("A", {"tea", "jam", "STRASSE"}),
        (".", set()),
    ],
)
def test_search_finds_text_in_any_letter_case(text, labels):
    itemsets = mine(SHOP, min_count=1)
    assert list(itemsets.filter(search=text)) == [row for row in itemsets if labels & {*row[0]}]
    rules = gpufpm.find_rules(itemsets, min_confidence=0)
    wanted = [rule for rule in rules if labels & {*rule.antecedent, *rule.consequent}]
    assert list(rules.filter(search=text)) == wanted


def test_an_unknown_label_is_an_error_to_include_and_a_warning_to_exclude():
    itemsets = mine(SHOP)
    with pytest.raises(gpufpm.OptionError, match="no item is named 'ham'; the nearest is 'jam'"):
        itemsets.filter(include="ham")
    with pytest.warns(gpufpm.GpufpmWarning, match="no item is named 'ham'") as caught:
        assert itemsets.filter(exclude=["ham", "tea"]).equals(itemsets.filter(exclude="tea"))
    assert caught[0].filename == __file__


def test_further_columns_are_bounded_and_ranked_too():
    rules = gpufpm.find_rules(mine(), min_confidence=0.3, min_improvement=-1, p_values=True)
    kept = rules.filter(min_improvement=0.05, max_improvement=0.2)
    assert list(kept) == [rule for rule in rules if 0.05 <= rule.improvement <= 0.2] != []
    for options in {}, {"ties": False}:
        best = rules.filter(top=5, by="p_value", **options)
        assert best.equals(rules.sorted("p_value")[: len(best)])
        found = gpufpm.find_rules(mine(), min_confidence=0.3, top=5, by="p_value", **options)
        assert found["p_value"].tolist() == sorted(best["p_value"])


def test_undefined_measures_meet_no_bound_and_come_last():
    with pytest.warns(gpufpm.GpufpmWarning, match="lacks the item"):
        rules = gpufpm.measure_rules(
            [("x", "b"), ("a", "b"), ("y", "b")], oracle.letters("ab", "a")
        )
    assert arrows(rules.filter(max_confidence=1)) == arrows(rules.filter(top=1)) == {"a>b"}
    assert arrows(rules.filter(top=2, ties=False)) == {"a>b", "x>b"}
    assert arrows(rules.filter(min_improvement=0, data=None)) == {"a>b"}
    assert np.isnan(rules.sorted(ascending=True)["confidence"]).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("itemsets", {"min_lift": 1}, "`min_lift` is not an option for a filter of itemsets"),
        ("itemsets", {"min_count": 5, "max_count": 4}, r"`min_count` \(5\) exceeds `max_count`"),
        ("itemsets", {"include": 1, "exclude": 1}, "in both"),
        ("itemsets", {"ties": False}, "give one of them too"),
        ("itemsets", {"top": 2, "top_k": 3}, "not both"),
        ("itemsets", {"search": 7}, "is text"),
        ("closed", {"target": "maximal"}, "give `target` to `mine`"),
        ("part", {"target": "closed"}, "give `target` to `mine`"),
        ("rules", {"device": "cpu"}, "`device` is not an option"),
        ("rules", {"max_lyft": 2}, "did you mean `max_lift`"),
        ("rules", {"max_confidence": 80}, "a fraction from 0 to 1"),
        ("rules", {"significant": True}, "a level between 0 and 1"),
        ("rules", {"top": 1, "by": "adjusted_p_value"}, "without a `correction`"),
        ("rules", {"antecedent_includes": 1, "consequent_includes": 1}, "on both sides"),
        ("rules", {"antecedent_includes": 1, "antecedent": [2]}, "does not allow"),
        ("rules", {"consequent_includes": [1, 2], "max_consequent_len": 1}, "more items than"),
    ],
)
def test_wrong_options_say_why(kind, options, message):
    results = {"itemsets": mine(), "closed": mine(target="closed"), "part": mine()[1:]}
    results["rules"] = gpufpm.find_rules(mine(), min_confidence=0.5)
    with pytest.raises(gpufpm.OptionError, match=message):
        results[kind].filter(**options)


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("target", ["frequent", "closed", "maximal", "generators"])
@pytest.mark.parametrize("limits", [{}, {"min_len": 3}, {"include": [2]}])
def test_without_ties_the_top_k_are_the_first_of_the_canonical_order(way, target, limits):
    baskets = BASKETS + [range(2, 8)] * 40
    options = {"min_count": 2, "target": target, **limits}
    every = mine(baskets, **options).sorted()
    for k in (1, 7, 31, 10_000):
        first = {**options, "top_k": k, "ties": False, **way}
        assert list(gpufpm.mine(baskets, **first)) == list(every[:k])
    assert every[::-1].filter(top_k=7, ties=False).equals(every[:7])
    first["top_k"] = 9
    assert [list(batch) for batch in gpufpm.stream(baskets, **first)] == [list(every[:9])]
    assert gpufpm.count(baskets, **first) == Counter(len(items) for items, _ in every[:9])


def test_ties_too_many_to_list_are_not_listed():
    first = gpufpm.mine([range(40)] * 2, top_k=41, ties=False)
    assert [items for items, _ in first] == [*((item,) for item in range(40)), (0, 1)]
    with pytest.raises(gpufpm.TooLargeError, match="lower `top_k`, set `ties=False`"):
        gpufpm.mine([range(40)] * 2, top_k=41)


@pytest.mark.parametrize(
    "call", ["read", "scan", "mine", "stream", "count", "find_rules", "stream_rules"]
)
def test_an_unknown_keyword_is_refused_at_once(call):
    needed = {"min_confidence": 0} if "rules" in call else {}
    with pytest.raises(gpufpm.OptionError, match="`colour` is not an option"):
        getattr(gpufpm, call)("no such file.csv", colour=None, **needed)


def test_help_lists_every_option():
    assert all(name in gpufpm.mine.__doc__ for name in Keywords.__annotations__)
    documented = gpufpm.mine.__doc__ + gpufpm.find_rules.__doc__
    assert all(name in documented for name in RuleKeywords.__annotations__)


def test_an_item_is_found_at_any_place_of_a_row_of_any_length():
    rows = [list(range(length, 2 * length)) for length in range(1, 75)]
    listed = gpufpm.count_itemsets(rows, [range(150)], device="host")
    for item in range(1, 148):
        expected = [tuple(row) for row in rows if item in row]
        assert [items for items, _ in listed.filter(include=item)] == expected
