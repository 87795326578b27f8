"""`Rules.recommend` against brute force."""

import tracemalloc
from itertools import pairwise

import numpy as np
import oracle
import pytest
import rule_oracle
from oracle import letters

import gpufpm
from gpufpm.model import collection
from gpufpm.rules import offers as matching

D = letters("abc", "abc", "ab", "ac", "bd", "d")


@pytest.fixture(scope="module")
def rules():
    return gpufpm.find_rules(D, min_count=2, min_confidence=0.7)


def test_each_item_comes_once_with_its_best_rule(rules):
    found = rules.recommend(letters("bc", "a", "abc", "", "az"), top=5)
    offers = [[(item, score, rule.antecedent) for item, score, rule in one] for one in found]
    after_a = [("c", 0.75, ("a",)), ("b", 0.75, ("a",))]
    assert offers == [[("a", 1.0, ("c",))], after_a, [], [], after_a]
    assert (len(found), found[-1], found[1:3]) == (5, found[1], [found[1], []])
    assert (found[::-2], found[3:1]) == (list(found)[::-2], [])
    assert repr(found) == "<Recommendations: 5 items for 5 baskets>"
    assert [line.split() for line in str(found).splitlines()[1:]] == [
        ["basket", "item", "confidence", "antecedent"],
        ["0", "a", "1.0000", "c"],
        *([basket, item, "0.7500", "a"] for basket in "14" for item in "cb"),
    ]
    assert str(rules.recommend(letters(*"a" * 6))).endswith("\n... and 2 more")
    assert len(str(rules.recommend(letters(""))).splitlines()) == 2


def test_tables_have_a_row_for_each_item(rules):
    found = rules.recommend(letters("abc", "a", "bc"))
    leading = ["basket", "rank", "item", "score"]
    expected = [(1, 1, "c", 0.75), (1, 2, "b", 0.75), (2, 1, "a", 1.0)]
    table = found.to_arrow()
    assert table.column_names == leading + rules.to_arrow().column_names
    assert table["antecedent"].to_pylist() == [["a"], ["a"], ["c"]]
    assert found.to_polars().select(leading).rows() == expected
    assert list(found.to_pandas()[leading].itertuples(index=False, name=None)) == expected


def test_no_rules_or_no_baskets_give_nothing(rules):
    assert list(rules.head(0).recommend(letters("a", "b"))) == [[], []]
    assert rules.recommend([]).to_arrow().num_rows == 0


def test_a_number_and_its_text_are_one_item():
    rules = gpufpm.find_rules([[7, 8], [7, 8]], min_count=2, min_confidence=1, device="host")
    carts = [["7"], [7, "7"], [7, "8"], [], [" 7", ""], {np.int64(8)}]
    for given in carts, carts * 9, gpufpm.read(carts):
        found = rules.recommend(given)[:6]
        assert [[offer.item for offer in one] for one in found] == [[8], [8], [], [], [8], [7]]


@pytest.mark.filterwarnings("error")
def test_an_odd_cart_is_no_title_or_total(rules):
    found = rules.recommend([["Carts of today"], *[["a", "b"], ["b", "c"]] * 30, ["Total"]])
    assert (len(found), found[0], found[2][0].item) == (62, [], "a")


def test_wrong_arguments_say_why(rules):
    with pytest.raises(gpufpm.InputError, match=r"list of baskets.*\[\['a', 'b'\]\]"):
        rules.recommend(["a", "b"])
    with pytest.raises(gpufpm.OptionError, match="`top` is a whole number"):
        rules.recommend([["a"]], top=0)
    with pytest.raises(gpufpm.OptionError, match="`by` is one of"):
        rules.recommend([["a"]], by="luck")


@pytest.mark.parametrize("small_pieces", [False, True])
@pytest.mark.parametrize(("seed", "by"), list(enumerate(rule_oracle.MEASURES)))
def test_random_baskets(monkeypatch, seed, by, small_pieces):
    if small_pieces:
        monkeypatch.setattr(matching, "_MOST_CARTS_AT_ONCE", 70)
        monkeypatch.setattr(matching, "_TILE_WORDS", 9)
        monkeypatch.setattr(collection, "_VALUES_AT_ONCE", 10)
    baskets = oracle.random_baskets(seed, 60, 10, longest=5)
    carts = oracle.random_baskets(seed + 50, 150, 13, longest=6)
    top = [1, 3, 10**20][seed % 3]
    rules = gpufpm.find_rules(baskets, min_count=3, min_confidence=0.2, device="host")
    known = rule_oracle.rules(baskets, {"min_count": 3}, min_confidence=0.2)
    found = [
        [(item, score, rule_oracle.sides(rule)) for item, score, rule in offers]
        for offers in rules.recommend(carts, top=top, by=by)
    ]
    assert found == [rule_oracle.recommend(known, cart, top, by) for cart in carts]
    assert any(found)


@pytest.mark.parametrize(("items", "top"), [(10, 2), (150, 10**20)])  # 63 items have a bit
def test_carts_one_by_one(items, top):
    rng = np.random.default_rng(items)
    baskets = [rng.choice(items, 4, replace=False).tolist() for _ in range(120)]
    carts = [[*one[1:], *other[:2], -1] for one, other in pairwise(baskets[:40])] + [[]]
    rules = gpufpm.find_rules(baskets, min_count=1, min_confidence=0.3, device="host")
    known = rule_oracle.rules(baskets, {"min_count": 1}, min_confidence=0.3)
    for cart in carts:
        (offers,) = rules.recommend([cart], top=top, by="lift")
        found = [(item, score, rule_oracle.sides(rule)) for item, score, rule in offers]
        assert found == rule_oracle.recommend(known, cart, top, "lift")
        assert found or items == 10 or not cart


def test_memory_is_far_below_a_bit_for_each_basket_and_rule():
    rng = np.random.default_rng(0)
    baskets = [np.flatnonzero(row).tolist() for row in rng.random((30_000, 14)) < 0.6]
    carts = gpufpm.read(baskets)
    rules = gpufpm.find_rules(baskets[:300], min_count=4, min_confidence=0, max_consequent_len=1)
    tracemalloc.start()
    found = rules.recommend(carts, top=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rules) > 40_000
    assert len(found[0]) == 2
    assert peak < len(carts) * len(rules) / 8 / 3
