"""`evaluate` and `recommend(fill=)` against brute force."""

import csv
import json
import math
import pickle
import random
from itertools import product

import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rule_oracle
import shop_oracle
from oracle import letters

import gpufpm

HOST = {"device": "host"}
RATES = ["rules", "trials", "hit_rate", "filled_hit_rate", "best_seller_hit_rate"]


def neighbours(seed, rows):
    """Items go with those near them, so rules and best sellers offer different ones."""
    rng = random.Random(seed)
    starts = [rng.randrange(12) for _ in range(rows)]
    return [rng.sample(range(start, start + 5), rng.randint(0, 4)) for start in starts]


def repeated(baskets, weights):
    return [basket for basket, weight in zip(baskets, weights, strict=True) for _ in range(weight)]


def as_known(rules):
    return {rule_oracle.sides(rule): rule._asdict() for rule in rules}


@pytest.mark.parametrize(
    ("seed", "top", "by"),
    [(0, 1, "confidence"), (1, 3, "confidence"), (2, 2, "lift"), (3, 99, "count")],
)
def test_every_combination(seed, top, by):
    baskets = neighbours(seed, 110)
    train, test = baskets[:70], [*baskets[70:], [0, 1, 77]]
    counts, confidences = [5, 2, 70], [0.6, 0.2, 1]
    found = gpufpm.evaluate(
        train, test, top, by, min_count=counts, min_confidence=confidences, **HOST
    )
    assert found.to_arrow().column_names == ["min_count", "min_confidence", *RATES]
    expected = []
    for count, confidence in product(counts, confidences):
        rules = rule_oracle.rules(train, {"min_count": count}, min_confidence=confidence)
        expected.append((count, confidence, *shop_oracle.evaluation(rules, train, test, top, by)))
    assert list(found) == expected
    assert len(set(found["filled_hit_rate"])) > 2 or top == 99


@pytest.mark.parametrize(
    "options",
    [
        {"target": "maximal"},
        {"target": "closed"},
        {"top_k": 12},
        {"prune": True, "max_consequent_len": 1},
        {"correction": "bh", "max_p_value": 0.5},
        {"exclude": 7},
    ],
    ids=str,
)
def test_each_row_has_the_rules_of_find_rules(options):
    baskets = neighbours(4, 130)
    train, test = baskets[:100], baskets[100:]
    grid = {"min_support": [0.04, 0.1], "min_confidence": [0.3, 0.6]}
    found = gpufpm.evaluate(train, test, top=2, **grid, **options, **HOST)
    kept = [[item for item in basket if item != options.get("exclude")] for basket in baskets]
    for row in found:
        setting = {name: getattr(row, name) for name in grid}
        rules = as_known(gpufpm.find_rules(train, **setting, **options, **HOST))
        assert row[2:] == shop_oracle.evaluation(rules, kept[:100], kept[100:], 2, "confidence")
    assert len(found) == 4 and found["rules"].any()


@pytest.mark.parametrize(
    "place", ["memory", "parts", pytest.param("cluster", marks=pytest.mark.slow)]
)
def test_weights_count_as_copies(place, tmp_path, request):
    baskets = neighbours(5, 80)
    weights = [number % 4 for number in range(80)]
    train, test = repeated(baskets[:50], weights[:50]), repeated(baskets[50:], weights[50:])
    rules = rule_oracle.rules(train, {"min_count": 5}, min_confidence=0.4)
    count, trials, *rates = shop_oracle.evaluation(rules, train, test, 2, "confidence")
    copies = 50 if place == "parts" else 1
    files = tmp_path / "train.csv", tmp_path / "test.csv"
    for file, rows in zip(files, [slice(50), slice(50, 80)], strict=True):
        gpufpm.write(gpufpm.read(baskets[rows] * copies, weights=weights[rows] * copies), file)
    options = {"top": 2, "min_count": 5 * copies, "min_confidence": 0.4, **HOST}
    client = request.getfixturevalue("client") if place == "cluster" else None
    memory = "100kB" if place == "parts" else None
    (row,) = gpufpm.evaluate(*files, client=client, memory=memory, **options)
    assert row[2:] == (count, trials * copies, *rates)


@pytest.mark.filterwarnings("ignore:the catalog lacks")
@pytest.mark.parametrize(
    "view", [{"level": "category"}, {"level": "all"}, {"across": "department"}], ids=str
)
def test_levels(view):
    shop, level = shop_oracle.Shop(7, rows=90), view.get("level")
    catalog = {"catalog": pa.table(shop.table), "catalog_key": "key", "levels": shop_oracle.LEVELS}
    train, test = gpufpm.read(shop.baskets[30:], **catalog), shop.baskets[:30]
    options = {"min_count": 3, "min_confidence": 0.2, **view, **HOST}
    rules = gpufpm.find_rules(train, **options)
    bought = shop.at(None if level == "all" else level)
    extend = (lambda cart: shop.at("all", [cart])[0]) if level == "all" else list
    expected = shop_oracle.evaluation(
        as_known(rules), bought[30:], bought[:30], 4, "confidence", extend
    )
    assert gpufpm.evaluate(train, test, top=4, **options)[0][2:] == expected

    sellers, known = shop_oracle.best_sellers(bought[30:]), as_known(rules)
    for cart, offers in zip(bought, rules.recommend(test, top=4, fill=train), strict=False):
        offered = [
            offer[0] for offer in rule_oracle.recommend(known, extend(cart), 4, "confidence")
        ]
        assert [offer.item for offer in offers] == shop_oracle.filled(offered, cart, sellers, 4)


def test_data_that_can_be_read_only_once():
    baskets = oracle.random_baskets(6, 60, 8)
    options = {"min_count": [3, 9], "min_confidence": 0.5, "target": "maximal", **HOST}
    once = gpufpm.evaluate(gpufpm.scan(iter(baskets)), iter(baskets), **options)
    assert once.equals(gpufpm.evaluate(baskets, baskets, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": 1}, "give `min_confidence`"),
        ({"min_confidence": 0.5}, "give `min_support`, `min_count` or `top_k`"),
        ({"min_count": [], "min_confidence": 0.5}, "`min_count` is an empty list"),
        ({"min_count": 1, "min_confidence": [0.5, 50]}, "`min_confidence` is a fraction"),
        ({"min_count": 1, "min_confidence": 0, "min_lift": [1, 2]}, "`min_lift` is a number"),
        ({"min_count": 1, "min_confidence": 0, "top": 0}, "`top` is a whole number"),
        ({"min_count": 1, "min_confidence": 0}, "no basket of `test` has two items"),
    ],
)
def test_wrong_arguments_say_why(options, message):
    with pytest.raises(gpufpm.Error, match=message):
        gpufpm.evaluate(letters("ab", "ab"), letters("a", "b"), **options, **HOST)


def test_baskets_of_other_items_are_no_test():
    with pytest.raises(gpufpm.InputError, match="none of the items of `train`, such as 'a', but 1"):
        gpufpm.evaluate(letters("ab", "ab"), [[1, 2]], min_count=1, min_confidence=0, **HOST)


@pytest.fixture(scope="module")
def evaluation():
    baskets = oracle.random_baskets(1, 80, 10, longest=5)
    grid = {"min_count": [9, 3], "min_confidence": [0.9, 0.2]}
    return gpufpm.evaluate(baskets[:50], baskets[50:], top=2, **grid, **HOST)


def test_an_evaluation_is_a_table(evaluation):
    rows = list(evaluation)
    assert list(evaluation.sorted()) == sorted(rows, key=lambda row: -row.hit_rate) != rows
    assert list(evaluation.sorted("rules", ascending=True)) == sorted(rows, key=lambda row: row[2])
    assert list(evaluation.filter(min_rules=rows[3].rules)) == rows[3:]
    assert evaluation.filter(top=1, by="rules")[0] == evaluation[-1] == rows[3]
    assert evaluation.to_pandas()["trials"].tolist() == [row.trials for row in rows]
    assert pickle.loads(pickle.dumps(evaluation)).equals(evaluation)
    assert not evaluation[:2].equals(evaluation[2:])
    summary, header, first, *_ = str(evaluation).splitlines()
    assert summary == "Evaluation: 4 settings, lists of 2"
    assert header.split() == ["min_count", "min_confidence", *RATES]
    assert first.split()[:3] == ["9", "0.9000", str(rows[0].rules)]


@pytest.mark.parametrize("top", [1, 4, 10**20])
@pytest.mark.parametrize("carts", [20, 60])
def test_best_sellers_end_short_lists(top, carts, tmp_path):
    train, carts = oracle.random_baskets(8, 60, 14), oracle.random_baskets(9, carts, 16)
    rules = gpufpm.find_rules(train, min_count=8, min_confidence=0.8, max_len=3, **HOST)
    known, sellers = as_known(rules), shop_oracle.best_sellers(train)
    gpufpm.write(rules, tmp_path / "rules.csv")
    loaded = gpufpm.read_rules(tmp_path / "rules.csv")
    assert len(loaded.labels) < len(sellers)
    for some, fill in (rules, train), (loaded, gpufpm.read(train)):
        for cart, offers in zip(carts, some.recommend(carts, top=top, fill=fill), strict=True):
            offered = [offer[0] for offer in rule_oracle.recommend(known, cart, top, "confidence")]
            assert [each.item for each in offers] == shop_oracle.filled(offered, cart, sellers, top)
            assert all(each.rule for each in offers[: len(offered)])
            assert all(not e.rule and math.isnan(e.score) for e in offers[len(offered) :])


@pytest.fixture(scope="module")
def offers():
    train = [["=tea", "jam"]] * 3 + [["rye", "bag"]] * 4 + [["=tea"], ["rye"]]
    rules = gpufpm.find_rules(train, min_count=2, min_confidence=0.7, exclude="bag", **HOST)
    return rules.recommend([["rye"], ["=tea"], ["jam"]], top=2, fill=train)


def test_filled_lists_are_a_table(offers):
    assert str(offers).splitlines()[1:5] == [
        "basket  item  confidence  antecedent",
        "     0  =tea              (best seller)",
        "     0  jam               (best seller)",
        "     1  jam       0.7500  =tea",
    ]
    assert offers.sorted().ids.tolist() == [2, 1, 0]
    assert offers.sorted(ascending=True).ids.tolist() == [1, 2, 0]
    assert offers["count"].tolist() == [0, 0, 3, 0, 3, 0]
    copy = pickle.loads(pickle.dumps(offers))
    assert copy.equals(offers) and not copy.equals(offers.sorted())
    assert offers.concatenate([offers.head(1), copy.take([1, 2])]).equals(offers)


@pytest.mark.parametrize("kind", ["offers", "evaluation"])
def test_files_have_the_rows_of_the_frame(kind, request, tmp_path):
    result = request.getfixturevalue(kind)
    table = result.to_arrow()
    plain = [
        {name: None if cell != cell or cell == math.inf else cell for name, cell in row.items()}
        for row in table.to_pylist()
    ]
    for format in "csv", "jsonl", "parquet":
        assert gpufpm.write(result, tmp_path / f"rows.{format}") == len(table)
    assert str(pq.read_table(tmp_path / "rows.parquet").to_pylist()) == str(table.to_pylist())
    lines = (tmp_path / "rows.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == plain
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert [list(row) for row in rows] == [table.column_names] * len(table)
    if kind == "offers":
        assert [(row["item"], row["score"]) for row in rows[:3]] == [
            ("'=tea", ""),
            ("jam", ""),
            ("jam", "0.75"),
        ]
    with pytest.raises(gpufpm.OptionError, match="spmf holds only itemsets and rules"):
        gpufpm.write(result, tmp_path / "rows.spmf")
