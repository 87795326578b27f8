"""The column `customers`, `min_customers`, and p-values that take the customer as the unit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from shoppers import COLUMNS, Shoppers, p_value_by_customers, surplus, with_customers

import gpufpm
from gpufpm.cli.commands import program
from gpufpm.counting import tiles

SHOP = Shoppers()
RULES = {"min_count": 12, "min_confidence": 0}
PLACES = [{"device": "host"}, {"memory": "100kB"}]
SUFFIXES = ["csv", "jsonl", "parquet"]


def assert_counted(rules, shop=SHOP):
    assert [rule.customers for rule in rules] == [
        shop.customers(rule.antecedent + rule.consequent) for rule in rules
    ]
    assert len(rules)


def test_itemsets_have_their_customers(shape):
    assert with_customers(gpufpm.mine(SHOP.data, min_count=1)) == SHOP.itemsets(1)


@pytest.mark.slow
def test_so_they_have_at_every_group_size(every_shape):
    shop = Shoppers(6, bills=700)
    assert with_customers(gpufpm.mine(shop.data, min_count=1)) == shop.itemsets(1)


@pytest.mark.parametrize("device", [None, "host"])
def test_a_customer_whose_baskets_fill_several_tiles_and_parts_counts_once(monkeypatch, device):
    shop = Shoppers(1, bills=1500, customers=3, items="abc")
    assert with_customers(gpufpm.mine(shop.data, min_count=1, device=device)) == shop.itemsets(1)
    monkeypatch.setattr(tiles, "PART_BYTES", 4000)
    assert with_customers(gpufpm.mine(shop.data, min_count=1, device=device)) == shop.itemsets(1)


def test_baskets_without_customers_give_no_column():
    plain = SHOP.read(without=["customer_column"])
    assert "customers" not in gpufpm.find_rules(plain, **RULES).to_pandas()
    with pytest.raises(gpufpm.OptionError, match="customer_column"):
        gpufpm.mine(plain, min_customers=3)
    with pytest.raises(gpufpm.OptionError, match="customer_column"):
        gpufpm.find_rules(gpufpm.mine(plain, min_count=9), min_confidence=0, min_customers=3)


def of_target(found, target):
    def is_absorbed(items, other):
        if target == "maximal":
            return items < other
        related = items < other if target == "closed" else other < items
        return related and found[items][0] == found[other][0]

    if target == "frequent":
        return found
    return {k: v for k, v in found.items() if not any(is_absorbed(k, other) for other in found)}


@pytest.mark.parametrize("place", [{}, *PLACES], ids=str)
@pytest.mark.parametrize("target", ["frequent", "closed", "maximal", "generators"])
def test_min_customers_is_a_threshold(target, place):
    options = {"min_customers": 14, "min_count": 20, "target": target, **place}
    expected = of_target(SHOP.itemsets(14, 20), target)
    assert expected != of_target(SHOP.itemsets(1, 20), target)
    assert with_customers(gpufpm.mine(SHOP.data, **options)) == expected
    assert sum(gpufpm.count(SHOP.data, **options).values()) == len(expected)
    batches = list(gpufpm.stream(SHOP.data, **options))
    assert with_customers(gpufpm.Itemsets.concatenate(batches)) == expected


@pytest.mark.parametrize("target", ["frequent", "maximal"])
@pytest.mark.parametrize("k", [1, 4, 13, 99])
def test_top_k_ranks_only_the_sets_with_enough_customers(k, target):
    found = of_target(SHOP.itemsets(16), target)
    found = {items: facts for items, facts in found.items() if 2 <= len(items) <= 3}
    least = sorted((count for count, _ in found.values()), reverse=True)[:k][-1]
    options = {"min_customers": 16, "top_k": k, "min_len": 2, "max_len": 3, "target": target}
    best = gpufpm.mine(SHOP.data, **options)
    assert with_customers(best) == {key: v for key, v in found.items() if v[0] >= least}
    assert gpufpm.mine(SHOP.data, ties=False, **options).equals(best.sorted()[:k])


@pytest.mark.parametrize("sides", [{}, {"consequent": ["b", "c"]}], ids=str)
def test_rules_have_their_customers_and_are_selected_by_them(sides):
    every = gpufpm.find_rules(SHOP.data, **RULES, **sides)
    assert_counted(every)
    expected = every.filter(min_customers=15)
    assert 0 < len(expected) < len(every)
    options = {**RULES, **sides, "min_customers": 15}
    assert gpufpm.find_rules(SHOP.data, **options).equals(expected)
    assert gpufpm.find_rules(gpufpm.mine(SHOP.data, min_count=5), **options).equals(expected)
    assert gpufpm.Rules.concatenate([*gpufpm.stream_rules(SHOP.data, **options)]).equals(expected)
    best = gpufpm.find_rules(SHOP.data, top=3, by="customers", **RULES, **sides)
    assert best.equals(every.filter(top=3, by="customers"))


@pytest.mark.parametrize("control", [None, "size"])
@pytest.mark.parametrize(
    "options",
    [
        {"top": 3, "ties": False, "by": "lift"},
        {"top": 3, "ties": False, "by": "p_value", "prune": True},
        {"top": 2, "by": "adjusted_p_value", "correction": "holm", "max_customers": 25},
        {"significant": 0.9, "min_improvement": 0.01},
        {"min_lift": 99, "correction": "bh", "significant": 0.05},
    ],
    ids="-".join,
)
def test_a_search_selects_as_a_filter_does(options, control):
    every = gpufpm.find_rules(SHOP.data, control_for=control, **RULES)
    found = gpufpm.find_rules(SHOP.data, control_for=control, **RULES, **options)
    assert found.equals(every.filter(**options)) and (len(found) or "min_lift" in options)


def test_min_customers_is_threshold_enough_to_evaluate():
    options = {"min_customers": 15, "min_confidence": 0.3}
    (row,) = gpufpm.evaluate(SHOP.data, Shoppers(2).data, **options)
    assert row.rules == len(gpufpm.find_rules(SHOP.data, **options)) > 0


def test_itemsets_do_not_give_rules_with_fewer_customers_than_they_were_mined_at():
    with pytest.raises(gpufpm.OptionError, match="mined down to 9 customers"):
        gpufpm.find_rules(
            gpufpm.mine(SHOP.data, min_customers=9), min_confidence=0, min_customers=5
        )


def test_given_sets_and_rules_get_the_customers_of_other_data():
    other = Shoppers(2, items="abcde")
    with pytest.warns(gpufpm.GpufpmWarning, match="lacks the item 'f'"):
        measured = gpufpm.measure_rules(
            gpufpm.find_rules(SHOP.data, **RULES), other.data, p_values=True
        )
    assert_counted(measured, other)
    assert (measured.filter(include="f")["p_value"] == 1).all()
    counted = gpufpm.count_itemsets([["a", "c"], ["b"]], other.data)
    assert counted["customers"].tolist() == [other.customers("ac"), other.customers("b")]


def test_compare_applies_min_customers_within_each_group():
    expected = set().union(*(SHOP.itemsets(8, shop=shop) for shop in "xyz"))
    for place in PLACES:
        found = gpufpm.compare(SHOP.data, min_customers=8, **place)
        assert set(map(frozenset, found["items"])) == expected != set(SHOP.itemsets(8))


def test_a_comparison_has_the_customers_of_all_groups_together():
    found = gpufpm.compare(SHOP.data, min_count=12)
    assert [row.customers for row in found] == [SHOP.customers(row.items) for row in found] != []
    assert pickle.loads(pickle.dumps(rows := list(found))) == rows
    apart = {shop: SHOP.data[SHOP.data.groups == shop] for shop in "xyz"}
    assert gpufpm.compare(apart, min_count=12).equals(found)
    best = gpufpm.compare(SHOP.data, min_count=12, top=2, by="customers")
    assert best.equals(found.filter(min_customers=int(best["customers"].min())))

    plain = SHOP.read(without=["customer_column"])
    assert "customers" not in next(iter(gpufpm.compare(plain, min_count=12)))._fields
    with pytest.raises(gpufpm.OptionError, match="customer_column"):
        gpufpm.compare(plain, min_count=12, top=2, by="customers")


def rarer_first(rule):
    sides = (rule.antecedent_count, rule.antecedent), (rule.consequent_count, rule.consequent)
    return [side for _, side in sorted(sides, key=lambda each: (each[0], len(each[1]), each[1]))]


@pytest.mark.parametrize("control", [None, "size", "group"])
def test_the_p_values_of_rules_equal_those_of_leaving_out_each_customer(control):
    rules = gpufpm.find_rules(SHOP.data, p_values=True, control_for=control, **RULES)
    rules = rules.sorted("p_value")
    for rule in [*rules[:12:2], *rules[12 : len(rules) // 2 : 25]]:
        expected = p_value_by_customers(SHOP.observations(*rarer_first(rule), control))
        assert rule.p_value == pytest.approx(expected, rel=0.05)
    by_sides = {rule[:2]: rule.p_value for rule in rules}
    assert all(by_sides[right, left] == p for (left, right), p in by_sides.items())


@pytest.mark.parametrize("control", [None, pytest.param("size", marks=pytest.mark.slow)])
def test_so_do_those_of_two_groups(control):
    shop = Shoppers(3, shops="xxy")
    for row in gpufpm.compare(shop.data, min_support=0.4, control_for=control):
        tails = (
            p_value_by_customers(shop.observations(row.items, lambda b, s=s: b.shop == s, control))
            for s in "xy"
        )
        assert min(row.p_value, 0.9) == pytest.approx(min(2 * min(tails), 0.9), rel=0.05)


def test_significant_tests_each_item_by_customers():
    def weakest(rule):
        """At its best, since either event may be the first."""
        p_values = []
        for item in rule.antecedent:
            rest = set(rule.antecedent) - {item}
            orders = ([item], rule.consequent), (rule.consequent, [item])
            p_values.append(
                [p_value_by_customers(SHOP.observations(*o, None, rest)) for o in orders]
            )
        return np.min(p_values, axis=1).max(), np.max(p_values, axis=1).max()

    listed = [("a", "b"), (("a", "c"), "b"), (("a", "f"), "b"), ("c", "d")]
    rules = gpufpm.measure_rules(listed, SHOP.data)
    for place, rule in enumerate(rules):
        low, high = (bound * len(listed) for bound in weakest(rule))
        if low < 1:
            assert not rules[place : place + 1].filter(significant=low * 0.9)
        if high < 0.9:
            assert rules[place : place + 1].filter(significant=high * 1.1)
    assert rules.filter(significant=0.05)


def test_customers_who_come_once_change_no_p_value():
    frame = SHOP.frame.assign(who=SHOP.frame["bill"], n=1)
    once = gpufpm.read(frame, **COLUMNS)
    plain = gpufpm.read(frame, **(COLUMNS | {"customer_column": None}))
    for job, options in (
        (gpufpm.find_rules, RULES | {"p_values": True}),
        (gpufpm.compare, {"top_k": 9}),
    ):
        found, expected = (job(data, **options).sorted()["p_value"] for data in (once, plain))
        assert found.tolist() == expected.tolist()


def of_lists(baskets, customers):
    lines = [(n, item, customers[n]) for n, basket in enumerate(baskets) for item in basket]
    frame = pd.DataFrame(lines, columns=["bill", "item", "who"])
    return gpufpm.read(frame, transaction_column="bill", item_column="item", customer_column="who")


def test_a_basket_that_its_customer_repeats_is_no_more_evidence():
    baskets = ["ab"] * 12 + ["a"] * 9 + ["b"] * 20 + ["c"] * 200
    once = gpufpm.measure_rules([("a", "b")], list(map(list, baskets)), p_values=True)
    often = of_lists(baskets * 7, [*range(len(baskets))] * 7)
    (rule,) = gpufpm.measure_rules([("a", "b")], often, p_values=True)
    assert once["p_value"][0] <= rule.p_value < 3 * once["p_value"][0]


def test_one_habit_is_no_evidence_and_does_not_hide_that_of_others():
    others, habit = ["a"] * 40 + ["b"] * 40 + ["c"] * 5000, ["ab"] * 100

    def p_value(buyers):
        baskets = habit + ["ab"] * buyers + others
        data = of_lists(baskets, [-1] * len(habit) + [*range(buyers + len(others))])
        return gpufpm.measure_rules([("a", "b")], data, p_values=True)["p_value"][0]

    assert p_value(0) > 0.01
    assert p_value(30) < 1e-10


TESTED = RULES | {"correction": "bh", "control_for": "size"}


@pytest.mark.parametrize(
    "where", ["host", *(pytest.param(w, marks=pytest.mark.slow) for w in ("memory", "client"))]
)
def test_the_answer_does_not_depend_on_the_place(where, tmp_path, request):
    place = {"device": "host"} if where == "host" else {"memory": "300kB"}
    if where == "client":
        place["client"] = request.getfixturevalue("client")
    shop = Shoppers(4, bills=1500, customers=150, items="abcd")
    shop.frame.to_parquet(path := tmp_path / "lines.parquet")
    for data in shop.data, gpufpm.scan(path, **COLUMNS):
        rules = gpufpm.find_rules(data, **TESTED, **place)
        assert rules.equals(gpufpm.find_rules(shop.data, **TESTED))
        options = {"min_customers": 20, "control_for": "size"}
        assert gpufpm.compare(data, **options, **place).equals(gpufpm.compare(shop.data, **options))
    assert_counted(rules, shop)


@pytest.mark.parametrize("correction", ["holm", "bh"])
def test_a_filter_a_stream_and_measuring_give_the_same_corrected_values(correction):
    options = TESTED | {"correction": correction}
    expected = gpufpm.find_rules(SHOP.data, **options)
    later = gpufpm.find_rules(SHOP.data, control_for="size", **RULES)
    assert later.filter(correction=correction).equals(expected)
    part = later.filter(min_lift=1.2).filter(correction=correction)
    assert part.equals(expected.filter(min_lift=1.2))
    assert gpufpm.Rules.concatenate([*gpufpm.stream_rules(SHOP.data, **options)]).equals(expected)
    measured = gpufpm.measure_rules(later, SHOP.data, control_for="size", correction=correction)
    assert measured.equals(expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_saved_rules_keep_their_tests(suffix, tmp_path):
    path = tmp_path / f"rules.{suffix}"
    expected = gpufpm.find_rules(SHOP.data, **TESTED)
    gpufpm.write(gpufpm.find_rules(SHOP.data, p_values=True, control_for="size", **RULES), path)
    loaded = gpufpm.read_rules(path)
    assert loaded.run.control_for == "size"
    assert loaded.filter(correction="bh").equals(expected)

    gpufpm.write(gpufpm.find_rules(SHOP.data, control_for="size", **RULES), path)
    untested = gpufpm.read_rules(path)
    with pytest.raises(gpufpm.OptionError, match="`data`"):
        untested.filter(p_values=True)
    with pytest.raises(gpufpm.OptionError, match="customer_column"):
        untested.filter(p_values=True, data=SHOP.read(without=["customer_column"]))
    assert untested.filter(correction="bh", data=SHOP.data).equals(expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_saved_itemsets_give_their_customers_to_rules(suffix, tmp_path):
    mined = gpufpm.mine(SHOP.data, min_count=12, min_customers=6)
    gpufpm.write(mined, path := tmp_path / f"itemsets.{suffix}")
    loaded = gpufpm.read_itemsets(path)
    assert loaded.equals(mined) and loaded.run.min_customers == 6
    assert_counted(gpufpm.find_rules(loaded, min_confidence=0.5, min_customers=10))
    with pytest.raises(gpufpm.OptionError, match="`data`"):
        gpufpm.find_rules(loaded, min_confidence=0.5, p_values=True)
    tested = gpufpm.find_rules(loaded, data=SHOP.data, **TESTED)
    assert tested.equals(gpufpm.find_rules(mined, **TESTED))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_saved_comparison_keeps_its_customers(suffix, tmp_path):
    found = gpufpm.compare(SHOP.data, min_count=12, control_for="size")
    gpufpm.write(found, path := tmp_path / f"groups.{suffix}")
    loaded = gpufpm.read_comparison(path)
    assert loaded.equals(found) and loaded.run.control_for == "size"
    assert loaded["customers"].dtype.kind == "i"
    assert gpufpm.read_comparison(found.to_pandas()).equals(found)


CATALOG = pd.DataFrame({"item": [*"abcdef"], "kind": [*"PPQQRR"], "aisle": [*"SSSSTT"]})


@pytest.mark.parametrize("place", [{}, {"memory": "300kB"}], ids=str)
def test_a_level_gives_what_its_categories_would_as_items(place):
    data = gpufpm.read(SHOP.frame, catalog=CATALOG, levels=["kind", "aisle"], **COLUMNS)
    kinds = SHOP.frame["item"].map(
        dict(zip(CATALOG["item"], "kind=" + CATALOG["kind"], strict=True))
    )
    replaced = gpufpm.read(SHOP.frame.assign(item=kinds), **COLUMNS)
    expected = gpufpm.find_rules(replaced, min_customers=9, **TESTED)
    assert gpufpm.find_rules(data, level="kind", min_customers=9, **TESTED, **place).equals(
        expected
    )
    options = {"min_customers": 5, "control_for": "size"}
    found = gpufpm.compare(data, level="kind", **options, **place)
    assert found.equals(gpufpm.compare(replaced, **options)) and len(found) and len(expected)


@pytest.mark.parametrize("place", [{}, {"memory": "300kB"}], ids=str)
def test_at_all_levels_a_basket_has_the_size_of_its_items_alone(place):
    data = gpufpm.read(SHOP.frame, catalog=CATALOG, levels=["kind", "aisle"], **COLUMNS)
    options = RULES | {"max_len": 2, "control_for": "size", "p_values": True}
    found = gpufpm.find_rules(data, level="all", **options, **place)
    categories = [label for label in found.labels if "=" in label]
    assert found.filter(exclude=categories).equals(gpufpm.find_rules(SHOP.data, **options))
    (rule,) = found.filter(antecedent="c", consequent="kind=P")
    either = SHOP.observations("c", lambda basket: bool(basket.items & {"a", "b"}), "size")
    assert rule.adjusted_lift == pytest.approx(rule.count / (rule.count - surplus(either)))
    assert rule.customers == len({who for who, _, one, other in either if one and other})


def test_the_flags_give_what_the_options_do(tmp_path):
    SHOP.frame.to_csv(lines := tmp_path / "lines.csv", index=False)
    given = [lines, "--min-customers=9", "-o", out := tmp_path / "out.csv"]
    given += [f"--{name.replace('_', '-')}={column}" for name, column in COLUMNS.items()]
    given.remove("--value-column=paid")
    data = SHOP.read(without=["value_column"])

    def run(line):
        words = [*line.split(), *map(str, given)]
        done = CliRunner().invoke(program, words, catch_exceptions=False)
        assert done.exit_code == 0, done.stderr

    run("rules --min-confidence 0 --control-for group --min-adjusted-lift 1 --correction holm")
    options = {"control_for": "group", "min_adjusted_lift": 1, "correction": "holm"}
    expected = gpufpm.find_rules(data, min_customers=9, min_confidence=0, **options)
    assert gpufpm.read_rules(out).equals(expected) and len(expected)
    run("compare --control-for size")
    expected = gpufpm.compare(data, min_customers=9, control_for="size")
    assert gpufpm.read_comparison(out).equals(expected)
