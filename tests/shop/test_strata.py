"""`control_for`: the adjusted lift, and tests within strata."""

import numpy as np
import pytest
from scipy import stats
from shoppers import Shoppers, exact_p_value, margins, tail

import gpufpm

SHOP = Shoppers()
PLAIN = SHOP.read(without=["customer_column"])
RULES = {"min_count": 12, "min_confidence": 0}
controls = pytest.mark.parametrize("control", ["size", "group"])


def assert_adjusted(rules, control):
    for rule in rules[::5]:
        tables = margins(SHOP.observations(*rule[:2], control)).values()
        expected = sum(a * c / n for _, a, c, n in tables)
        assert rule.adjusted_lift == pytest.approx(rule.count / expected, rel=1e-12)
    assert len(rules)


@controls
def test_the_adjusted_lift_is_the_count_over_its_expectation_in_the_strata(control, shape):
    rules = gpufpm.find_rules(PLAIN, control_for=control, **RULES)
    assert_adjusted(rules, control)
    for place in {"device": "host"}, {"memory": "100kB"}:
        assert gpufpm.find_rules(PLAIN, control_for=control, **RULES, **place).equals(rules)
    assert gpufpm.measure_rules(rules, PLAIN, control_for=control).equals(rules)


def test_a_basket_keeps_its_size_when_items_are_left_out_of_the_search():
    for options in {"exclude": "f"}, {"antecedent": ["a", "c"], "consequent": ["b", "d"]}:
        assert_adjusted(gpufpm.find_rules(PLAIN, control_for="size", **RULES, **options), "size")


def test_rules_are_selected_and_ranked_by_it():
    every = gpufpm.find_rules(PLAIN, control_for="size", **RULES)
    for options in {"min_adjusted_lift": 1.1}, {"top": 4, "by": "adjusted_lift"}:
        found = gpufpm.find_rules(PLAIN, control_for="size", **RULES, **options)
        assert found.equals(every.filter(**options)) and 0 < len(found) < len(every)
        with pytest.raises(gpufpm.OptionError, match="without `control_for`"):
            gpufpm.find_rules(PLAIN, **RULES, **options)
        with pytest.raises(gpufpm.OptionError, match="without `control_for`"):
            gpufpm.find_rules(PLAIN, **RULES).filter(**options)


def test_a_filter_replaces_the_tests_when_the_control_changes():
    by_group = gpufpm.find_rules(PLAIN, control_for="group", correction="holm", **RULES)
    by_size = gpufpm.find_rules(PLAIN, control_for="size", correction="holm", **RULES)
    assert by_group.filter(control_for="size", correction="holm").equals(by_size)
    assert "p_value" not in by_group.filter(control_for="size").to_pandas()


def test_what_cannot_be_controlled_for_is_refused():
    with pytest.raises(gpufpm.OptionError, match="group_column"):
        gpufpm.find_rules([["a", "b"]], min_count=1, min_confidence=0, control_for="group")
    with pytest.raises(gpufpm.OptionError, match="size"):
        gpufpm.compare(PLAIN, min_count=9, control_for="group")
    frame = gpufpm.find_rules(PLAIN, control_for="size", **RULES).to_pandas()
    with pytest.raises(gpufpm.OptionError, match="`data`"):
        gpufpm.read_rules(frame).filter(p_values=True)


@controls
def test_p_values_are_close_to_the_exact_ones_and_not_below_them(control):
    rules = gpufpm.find_rules(PLAIN, control_for=control, p_values=True, **RULES).sorted("p_value")
    for rule in [*rules[:20:2], *rules[20::20]]:
        observations = SHOP.observations(*rule[:2], control)
        exact = exact_p_value(observations)
        assert rule.p_value == pytest.approx(tail(observations), rel=0.03)
        assert 0.9 * exact <= rule.p_value <= 1.1 * exact**0.7


def test_with_many_baskets_the_test_is_that_of_cochran_mantel_and_haenszel():
    cells = [["a", "b"], ["a"], ["b"], ["c"]]
    tables = np.array([[30_500, 70_000, 90_000, 210_000], [8_100, 32_000, 12_000, 48_000]])
    lines = [(n, item, w, n // 4) for n, w in enumerate(tables.ravel()) for item in cells[n % 4]]
    table = np.array(lines, [("bill", int), ("item", "U1"), ("n", int), ("shop", int)])
    columns = {"transaction_column": "bill", "item_column": "item", "weight_column": "n"}
    data = gpufpm.read(table, group_column="shop", **columns)
    x, a, c, n = tables[:, 0], tables[:, :2].sum(1), tables[:, ::2].sum(1), tables.sum(1) * 1.0
    variance = (a / n * c / n * (n - a) * (n - c) / (n - 1)).sum()
    expected = stats.norm.sf(((x - a * c / n).sum() - 0.5) / variance**0.5)
    (rule,) = gpufpm.measure_rules([("a", "b")], data, control_for="group", p_values=True)
    assert rule.p_value == pytest.approx(expected, rel=0.03) and expected < 0.02


def test_one_stratum_gives_the_lift_and_the_test_of_fisher():
    data = PLAIN[PLAIN.groups == "x"]
    options = {"min_count": 5, "min_confidence": 0, "p_values": True}
    rules = gpufpm.find_rules(data, control_for="group", **options).sorted()
    assert rules["adjusted_lift"] == pytest.approx(rules["lift"])
    assert (
        rules["p_value"].tolist() == gpufpm.find_rules(data, **options).sorted()["p_value"].tolist()
    )


def test_significant_tests_each_item_within_the_strata():
    listed = [("a", "b"), (("a", "c"), "b"), (("a", "f"), "b")]
    rules = gpufpm.measure_rules(listed, PLAIN, control_for="group")
    levels = []
    for place, (left, right, *_) in enumerate(rules):
        tests = (SHOP.observations([item], right, "group", set(left) - {item}) for item in left)
        levels.append(level := max(map(tail, tests)) * len(listed))
        assert not rules[place : place + 1].filter(significant=min(level * 0.9, 0.99))
        assert level > 0.9 or rules[place : place + 1].filter(significant=level * 1.1)
    assert min(levels) < 0.05


@pytest.mark.parametrize("shops", ["xy", "xyz"])
def test_compare_tests_the_outstanding_group_within_sizes(shops):
    shop = Shoppers(5, shops=shops)
    data = shop.read(without=["customer_column"])
    found = gpufpm.compare(data, min_support=0.25, control_for="size")
    sides = [lambda b, s=s, t=t: (b.shop == s) == t for s in shops for t in (True, False)]
    for row in found:
        lowest = min(tail(shop.observations(row.items, side, "size")) for side in sides)
        choices = 2 if len(shops) == 2 else 2 * len(shops)
        assert min(row.p_value, 0.9) == pytest.approx(min(lowest * choices, 0.9), rel=0.03)
    assert found.run.control_for == "size" and len(found)


def test_the_pairs_of_real_baskets_are_mostly_due_to_size(data_folder):
    options = {"min_count": 50, "min_confidence": 0, "max_len": 2, "control_for": "size"}
    rules = gpufpm.find_rules(data_folder / "wild" / "groceries.csv", **options)
    assert [round(np.median(rules[name]), 2) for name in ("lift", "adjusted_lift")] == [1.52, 0.91]
    (best,) = rules.sorted("adjusted_lift")[:1]
    assert {*best.antecedent, *best.consequent} == {"ham", "white bread"}
    assert round(best.adjusted_lift, 2) == 2.07
