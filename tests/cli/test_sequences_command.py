"""`gpufpm sequences`."""

import csv
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import gpufpm

ORDERS = """who,day,what
ann,2024-03-20,jam
ann,2024-03-01,tea
ann,2024-03-01,milk
bob,2024-03-02,tea
bob,2024-03-09,jam
cy,2024-03-05,rye
"""
COLUMNS = "--customer-column who --time-column day --item-column what"


def test_each_line_is_a_sequence(cli):
    done = cli("sequences shop.csv --min-count 2 --min-len 2 --max-gap 1 --format spmf --sort")
    assert done.stdout == "a -1 b -1 #SUP: 3\nb -1 c -1 #SUP: 2\na -1 b -1 c -1 #SUP: 2\n"
    assert "3 patterns from 6 customers and 4 items" in done.stderr


def test_order_lines_with_a_gap_in_days(cli):
    Path("orders.csv").write_text(ORDERS)
    cli(f"sequences orders.csv {COLUMNS} --min-count 1 --max-gap 14d --min-lift 0 -o next.csv")
    found = gpufpm.read_sequences("next.csv")
    assert list(found) == [((("tea",), ("jam",)), 1, 1 / 3, 0.5, 0.75)]


def test_by_sorts_the_rows(cli):
    cli("sequences shop.csv --min-count 1 --min-len 2 --by lift -o best.jsonl")
    lifts = gpufpm.read_sequences("best.jsonl")["lift"].tolist()
    assert lifts == sorted(lifts, reverse=True) and len(set(lifts)) > 2


def test_count(cli):
    printed = cli("sequences shop.csv --min-count 2 --count").stdout
    assert printed == "size,patterns\n1,4\n2,3\n3,1\ntotal,8\n"
    for options, total in ("--min-count 2 --min-confidence 0.7", 2), ("--top-k 2 --no-ties", 2):
        assert cli(f"sequences shop.csv {options} --count").stdout.endswith(f"total,{total}\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-gap 3d", "--max-gap is a number without a unit"),
        ("--format fimi", "fimi has no form for sequences"),
        ("--value-column 2", "--value-column would have no effect"),
    ],
)
def test_wrong_flags(cli, flags, message):
    assert message in cli(f"sequences shop.csv --min-count 1 {flags}", status=2).stderr


@pytest.mark.slow
def test_the_totals_of_the_public_data(cli, shape, data_folder):
    folder = data_folder / "sequences"
    bought = (pc.field("Quantity") > 0) & pc.field("CustomerID").is_valid()
    pq.write_table(pq.read_table(folder / "online_retail.parquet", filters=bought), "sold.parquet")
    retail = "sold.parquet --customer-column CustomerID --item-column StockCode"
    retail += " --time-column InvoiceDate --time-unit day"

    def totals(file, flags):
        data = retail if file.endswith(".parquet") else f"'{folder / file}'"
        cli(f"sequences {data} {flags} -o found.parquet")
        found = gpufpm.read_sequences("found.parquet")
        return len(found), found["count"].sum()

    for case in csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        given = (name for name in ("min_count", "min_gap", "max_gap", "window") if case[name])
        flags = " ".join(f"--{name.replace('_', '-')} {case[name]}" for name in given)
        assert totals(case["file"], flags) == (int(case["patterns"]), int(case["sum_of_counts"]))
    assert totals("SIGN.txt", "--min-count 146 --target closed")[0] == 9717
    assert totals("SIGN.txt", "--min-count 146 --target maximal")[0] == 3451
    assert totals("SIGN.txt", "--min-count 146 --min-confidence 0.3")[0] == 9450
    assert totals("online_retail.parquet", "--min-count 87 --min-confidence 0.3")[0] == 1897
