"""The commands `recommend` and `evaluate`."""

import csv
import json
from pathlib import Path

import pytest

import gpufpm

LINES = "--transaction-column receipt --item-column sku"
CATALOG = "--catalog products.csv --name-column name --levels aisle"


def offers(done):
    return [(row["basket"], row["item"]) for row in csv.DictReader(done.stdout.splitlines())]


@pytest.fixture
def rules(cli):
    cli("rules shop.csv --min-count 2 --min-confidence 0.7 --device host -o rules.csv")
    Path("carts.csv").write_text("b,d\nd\nc,x\n")


def test_recommend(cli, rules):
    done = cli("recommend rules.csv carts.csv")
    assert offers(done) == [("0", "a"), ("2", "a")]
    assert "2 offers for 3 carts from 5 rules" in done.stderr
    filled = cli("recommend rules.csv - --top 2 --fill shop.csv", stdin="b,d\nd\n")
    assert offers(filled) == [("0", "a"), ("0", "c"), ("1", "a"), ("1", "b")]
    cli("recommend rules.csv carts.csv --by lift -o offers.jsonl")
    rows = map(json.loads, Path("offers.jsonl").read_text().splitlines())
    assert [row["score"] for row in rows] == [1.125, 1.5]


def test_carts_of_keys_need_the_catalog_of_named_rules(cli):
    Path("products.csv").write_text("sku,name,aisle\nP1,tea,Drinks\nP2,jam,Spreads\n")
    Path("lines.csv").write_text("receipt,sku\nR1,P1\nR1,P2\nR2,P1\nR2,P2\nR3,P1\n")
    mining = f"rules lines.csv {LINES} {CATALOG} --min-count 2 --min-confidence 0.5 --device host"
    for level, offer in ("", "jam"), ("--level aisle", "aisle=Spreads"):
        cli(f"{mining} {level} -o rules.parquet")
        assert "--catalog" in cli(f"recommend rules.parquet lines.csv {LINES}", 1).stderr
        done = cli(f"recommend rules.parquet lines.csv {LINES} {CATALOG} --fill lines.csv")
        assert offers(done) == [("R3", offer)]


def test_evaluate(cli):
    grid = "--min-count 2 --min-count 3 --min-confidence 0.5 --min-confidence 0.9"
    done = cli(f"evaluate shop.csv shop.csv {grid} --top 1 --device host --format jsonl")
    expected = gpufpm.evaluate(
        "shop.csv", "shop.csv", top=1, min_count=[2, 3], min_confidence=[0.5, 0.9], device="host"
    )
    assert list(map(json.loads, done.stdout.splitlines())) == [row._asdict() for row in expected]
    assert "4 settings, 12 trials" in done.stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("recommend rules.csv carts.csv -o rules.csv", 2, "rules.csv is an input"),
        ("recommend rules.csv carts.csv --fill shop.csv -o shop.csv", 2, "shop.csv is an input"),
        ("recommend rules.csv carts.csv -o offers.spmf", 2, "spmf holds only itemsets and rules"),
        ("recommend rules.csv carts.csv --top 0", 2, "--top"),
        ("recommend carts.csv rules.csv", 1, "carts.csv"),
        ("evaluate shop.csv carts.csv --min-count 2", 2, "--min-confidence"),
    ],
)
def test_wrong_lines_say_why(cli, rules, line, status, message):
    assert message in cli(line, status).stderr
