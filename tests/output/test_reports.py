"""What a workbook or a page says of its run, and which columns and sheets it has."""

import io
import pkgutil
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import gpufpm
from gpufpm.files.phrases import FULL, phrases
from gpufpm.model.steps import step
from gpufpm.options.declaring import ON_OFF, SWITCH, Heading, Option

TILL = Path(__file__).parents[2] / "examples" / "till.csv"
USUAL = ("antecedent", "consequent", "count", "support", "confidence", "lift")


def workbook(result, **options):
    gpufpm.write(result, file := io.BytesIO(), "xlsx", **options)
    return openpyxl.load_workbook(file)


def facts(result):
    return [row for row in workbook(result)["Run"].values if row[0]]


def header(result, **options):
    return next(workbook(result, **options).worksheets[0].values)


def summary(result):
    return workbook(result, title="T").worksheets[0]["A2"].value


@pytest.fixture(scope="module")
def baskets():
    return gpufpm.read(TILL, transaction_column="Receipt", item_column="Product", max_basket_len=9)


@pytest.fixture(scope="module")
def itemsets(baskets):
    return gpufpm.mine(baskets, min_support=0.035, exclude="paper bag", device="host")


@pytest.fixture(scope="module")
def rules(itemsets):
    return gpufpm.find_rules(itemsets, min_confidence=0.57, max_consequent_len=1)


def test_every_option_is_put_into_words_also_after_saving(rules, tmp_path):
    chosen = rules.filter(top=5, by="lift", ties=False, antecedent=["tea", "jam", "scone"])
    gpufpm.write(chosen, path := tmp_path / "rules.csv")
    for result in chosen, gpufpm.read_rules(path):
        assert facts(result)[1:7] == [
            ("Rules", 5),
            ("Baskets", 200),
            (
                "Data",
                "till.csv; a basket for each Receipt; items from the column Product; "
                "only baskets of at most 9 items",
            ),
            ("Itemsets searched", "support at least 3.5%; without paper bag"),
            ("Rules kept", "confidence at least 57%; one item in the consequent"),
            (
                "Filter",
                "only the best 5; ranked by lift; without ties for the last place; "
                "antecedents made only of tea, jam and scone",
            ),
        ]


def declared_options():
    for module in pkgutil.iter_modules(import_module("gpufpm.options").__path__):
        for table in vars(import_module(f"gpufpm.options.{module.name}")).values():
            if isinstance(table, dict):
                yield from (each for each in table.items() if isinstance(each[1], Option))


def test_no_declared_option_lacks_words():
    """A new option needs a line in files/phrases.py."""
    options = [
        (name, each)
        for name, each in declared_options()
        if each.heading not in (Heading.OUTPUT, Heading.MODEL) and step("any", {name: 3})[1]
    ]
    assert {"catalog", "across", "min_lift", "bins"} <= dict(options).keys()
    lacking = set()
    for name, option in options:
        values = {SWITCH: [True], ON_OFF: [True, False]}.get(option.takes, [3])
        values = option.takes if isinstance(option.takes, tuple) else values
        texts = ["".join(phrases({name: value}, FULL)) for value in values]
        if len(set(texts)) < len(texts) or any(not text or ": " in text for text in texts):
            lacking.add(name)
    assert not lacking


def test_a_workbook_of_recommendations(baskets, rules, tmp_path):
    (item,) = rules.filter(max_len=2).sorted()[0].antecedent
    (path := tmp_path / "carts.csv").write_text(f"cart,product\n1001,{item}\n1002,unknown\n")
    carts = gpufpm.read(path, transaction_column="cart", item_column="product")
    offers = rules.recommend(carts, top=2, fill=baskets)
    book = workbook(offers)
    names, *rows = book["Recommendations"].values
    assert names == ("basket", "rank", "item", "score", *USUAL)
    assert [row[2] for row in rows] == [offer.item for cart in offers for offer in cart]
    assert [str(row[0]) for row in rows] == ["1001", "1001", "1002", "1002"]
    assert rows[0][3:5] == (pytest.approx(offers[0][0].score), item) and not any(rows[-1][3:])
    run = dict(book["Run"].values)
    assert run["Data"].startswith("till.csv") and run["Carts"].startswith("carts.csv")
    assert run["Offers"] == (
        "at most 2 offers for each cart; ranked by confidence; short lists filled with best sellers"
    )
    assert set(names) <= run.keys()
    assert summary(offers).startswith("From 200 baskets in till.csv.")
    assert header(offers, columns="lift") == ("basket", "item", "lift")


def test_a_workbook_of_an_evaluation(baskets):
    options = {"min_support": [0.02, 0.05], "min_confidence": 0.3, "device": "host"}
    tried = gpufpm.evaluate(list(baskets[:150]), baskets[150:], top=1, **options)
    book = workbook(tried)
    names, *rows = book["Evaluation"].values
    assert rows == [pytest.approx(tuple(row)) for row in tried]
    run = dict(book["Run"].values)
    assert set(names) <= run.keys() and "Data" not in run and "Test data" in run
    assert run["Rules tried"] == "confidence at least 30%; support at least 2% or 5%"
    assert "at most 1 offer for each cart" in run["Trials"]
    assert summary(tried).startswith("From 150 baskets. ")
    for page in (lambda: gpufpm.write(tried, io.BytesIO(), "html"), lambda: gpufpm.explore(tried)):
        with pytest.raises(gpufpm.OptionError, match="csv or xlsx"):
            page()


def test_an_option_that_a_later_release_saved_is_shown_by_its_name(rules, tmp_path):
    gpufpm.write(rules, path := tmp_path / "rules.jsonl")
    later = r"\"min_new_measure\":1500,\"fancy\":true,\"min_confidence\""
    path.write_text(path.read_text().replace(r"\"min_confidence\"", later))
    kept = dict(facts(gpufpm.read_rules(path)))["Rules kept"]
    assert "new measure at least 1,500" in kept and "fancy: yes" in kept


def test_the_summary_tells_a_part_from_the_whole(baskets, itemsets, rules):
    assert summary(itemsets) == (
        "From 200 baskets in till.csv. Only baskets of at most 9 items; support at least 3.5%; "
        "without paper bag."
    )
    assert summary(rules[:3]).startswith(f"3 of the {len(rules)} found in 200 baskets in till.csv.")
    some = gpufpm.mine(baskets[:50], min_count=5, device="host")
    assert "only some of the baskets that were read; count at least 5" in summary(some)
    assert summary(rules.to_pandas()).endswith("other options: not recorded.")
    elsewhere = gpufpm.measure_rules(rules, list(baskets[:50]), device="host")
    assert summary(elsewhere) == (
        "From 50 baskets. Given rules, measured on these baskets. First found with these options: "
        "only baskets of at most 9 items; support at least 3.5%; without paper bag; "
        "confidence at least 57%; one item in the consequent."
    )


def test_a_title_and_a_note_stand_above_the_header_as_text(rules):
    sheet = workbook(rules, title="=Café", note="For Friday.")["Rules"]
    assert [cell.value for cell in sheet["A"][:2]] == ["=Café", "For Friday."]
    assert sheet["A1"].data_type == "s"
    assert list(sheet.values)[4] == USUAL and sheet.max_row == 5 + len(rules)
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A6", f"A5:F{sheet.max_row}")


def test_the_usual_columns_are_joined_by_those_that_the_run_asked_for(rules):
    assert header(rules) == USUAL
    asked = rules.filter(min_jaccard=0.1, top=3, by="leverage", p_values=True)
    assert header(asked) == (*USUAL, "leverage", "jaccard", "p_value")
    assert header(rules.sorted("jaccard")) == (*USUAL, "jaccard")
    assert header(rules, columns=["lift", "conviction"]) == (*USUAL[:2], "lift", "conviction")
    assert header(rules, columns=["lift", "consequent"]) == ("antecedent", "lift", "consequent")
    assert list(header(rules, columns="all")) == rules.to_arrow().column_names


def test_each_result_gets_a_sheet_and_its_own_facts(itemsets, rules):
    sheets = {"Sets": itemsets, "If, then": iter([rules[:2], rules[2:]]), "Frame": rules.to_arrow()}
    rows = gpufpm.write(sheets, file := io.BytesIO(), "xlsx", columns=["count", "lift"])
    book = openpyxl.load_workbook(file)
    assert rows == len(itemsets) + 2 * len(rules) and book.sheetnames == [*sheets, "Run"]
    assert [next(book[name].values)[-1] for name in sheets] == ["count", "lift", "lift"]
    assert [value for name, value in book["Run"].values if name == "Sheet"] == list(sheets)


def test_a_tiny_p_value_is_not_formatted_as_zero(rules):
    sheet = workbook(rules[:2]._with(p_value=np.array([0.0, 0.5])))["Rules"]
    assert sheet["G2"].number_format.startswith('[=0]"<1E-300"')


def test_sequences_are_joined_by_arrows():
    data = gpufpm.read([[["tea", "milk"], ["jam"]]] * 2, layout="sequences")
    book = workbook(gpufpm.find_sequences(data, min_count=2, min_len=3, max_gap=1, device="host"))
    assert list(book["Sequences"].values)[1] == ("milk, tea → jam", 2, 1, 1, 1)
    run = dict(book["Run"].values)
    assert run["Customers"] == 2 and "a gap of at most 1 between" in run["Sequences searched"]


def test_the_catalog_customers_and_times_are_in_words():
    columns = {"item_column": "product_id", "customer_column": "household", "time_column": "date"}
    catalog = {"catalog": TILL.with_name("products.csv"), "levels": ["category", "department"]}
    data = gpufpm.read(TILL.with_name("orders.csv"), time_unit="week", **columns, **catalog)
    options = {"level": "category", "min_count": 40, "max_len": 2, "device": "host"}
    found = gpufpm.find_sequences(data, max_gap="2w", window=timedelta(days=21), **options)
    run = dict(facts(found))
    assert run["Data"] == (
        "orders.csv; items from the column product_id; customers from the column household; "
        "times from the column date; items described by products.csv; "
        "the catalog's levels category and department; times rounded down to the week"
    )
    assert run["Sequences searched"] == (
        "count at least 40; each item replaced by its category; at most 2 items; "
        "a gap of at most 2 weeks between events; "
        "a span of at most 21 days from the first event to the last"
    )


@pytest.mark.parametrize(
    ("names", "file", "options", "message"),
    [
        (None, "a.csv", {"title": "T"}, "`title` is for html and xlsx"),
        (None, "a.html", {"note": 3}, "`note` is text"),
        (None, "a.html", {"columns": ["lfit"]}, "names 'lfit', but there are antecedent, "),
        (None, "a.xlsx", {"transactions": 200}, "is for a frame from mlxtend"),
        (["A"], "a.html", {}, "only xlsx has several sheets"),
        ([], "a.xlsx", {}, "give a result for each sheet"),
        (["A", "a"], "a.xlsx", {}, "further sheet named 'a'"),
        (["Run"], "a.xlsx", {}, "further sheet named 'Run'"),
        (["2025/26"], "a.xlsx", {}, "1 to 31 characters"),
        (["x" * 32], "a.xlsx", {}, "1 to 31 characters"),
    ],
)
def test_what_cannot_be_followed_is_refused(rules, tmp_path, names, file, options, message):
    result = rules if names is None else dict.fromkeys(names, rules)
    with pytest.raises(gpufpm.OptionError, match=message):
        gpufpm.write(result, tmp_path / file, **options)
    assert not list(tmp_path.iterdir())
