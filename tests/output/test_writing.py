import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import oracle
import pandas as pd
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm.files import device_lines, device_rows, lines, texts
from gpufpm.files.numerals import Numerals
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.shared_sets import SharedSets
from gpufpm.opencl.choice import choose_one

D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")


def mine(baskets=D, **options):
    return gpufpm.mine(baskets, **{"min_count": 2, "device": "host", **options}).sorted()


def written(result, format):
    file = io.BytesIO()
    gpufpm.write(result, file, format)
    return file.getvalue().decode()


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("fimi", "4 9 17 (2)\n"),
        ("spmf", "4 9 17 #SUP: 2\n"),
        (
            "csv",
            "items,count,support,transactions,target,gpufpm_run,version\n"
            '"[4,9,17]",2,0.5,4,maximal,"{""min_count"":2,""tests"":""sets 7 6 2 3"",'
            '""steps"":[[""mine"",{""min_count"":2,""target"":""maximal""}]]}",3\n',
        ),
        (
            "jsonl",
            '{"items":[4,9,17],"count":2,"support":0.5,"transactions":4,"target":"maximal",'
            r'"gpufpm_run":"{\"min_count\":2,\"tests\":\"sets 7 6 2 3\",'
            r'\"steps\":[[\"mine\",{\"min_count\":2,\"target\":\"maximal\"}]]}","version":3}'
            + "\n",
        ),
    ],
)
def test_each_text_format_has_its_form(format, text):
    assert written(mine([[17, 4, 9], [4, 9, 17], [1], []], target="maximal"), format) == text


def test_rules_in_spmf():
    rules = gpufpm.find_rules(mine(target="maximal"), min_confidence=0.7)
    assert written(rules, "spmf") == "b c ==> a #SUP: 2 #CONF: 1.0 #LIFT: 1.5\n"


def test_fimi_has_no_rules():
    with pytest.raises(gpufpm.OptionError, match="no form for rules"):
        written(gpufpm.find_rules(mine(), min_confidence=0.7), "fimi")


def test_other_programs_read_every_measure(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_ENDINGS_AT_ONCE", 5)
    rules = gpufpm.find_rules(mine(), min_confidence=0.1, p_values=True)
    expected = rules.to_pandas()
    assert np.isinf(expected["conviction"]).any()
    for name in ("r.csv", "r.jsonl", "r.parquet"):
        assert gpufpm.write(rules, tmp_path / name) == len(rules)
    sides = dict.fromkeys(["antecedent", "consequent"], json.loads)
    rows = (tmp_path / "r.jsonl").read_text().splitlines()
    frames = [
        pd.read_csv(tmp_path / "r.csv", converters=sides),
        pd.DataFrame([json.loads(row, parse_constant=pytest.fail) for row in rows]).fillna(np.inf),
        pd.read_parquet(tmp_path / "r.parquet"),
    ]
    for frame in frames:
        frame = frame.assign(**{side: frame[side].map(tuple) for side in sides})
        pd.testing.assert_frame_equal(frame[expected.columns], expected, rtol=1e-14, atol=0)


def test_no_cell_is_a_formula():
    labels = ["=1+1", "+2", "-3", "@SUM(A1)", "\t=4", 'a","=5', "b\n=6", "c\r=7"]
    itemsets = mine(max_len=2, baskets=[range(8)] * 2)
    itemsets = replace(itemsets, labels=Labels(sorted(labels)))
    for result in (itemsets, gpufpm.find_rules(itemsets, min_confidence=1)):
        text = written(result, "csv")
        rows = list(csv.reader(io.StringIO(text)))
        assert len(rows) == len(text.splitlines()) == len(result) + 1
        assert not [cell for row in rows for cell in row if cell[0] in "=+-@\t\r"]


@pytest.mark.parametrize(
    ("format", "label"),
    [
        ("fimi", "whole milk"),
        ("fimi", "bell\a"),
        ("spmf", "#SUP:"),
        ("spmf", "==>"),
        ("csv", ("a", 1)),
        ("jsonl", b"bytes"),
        ("jsonl", float("inf")),
        ("parquet", (1, 2)),
    ],
)
def test_a_format_names_the_label_that_it_cannot_hold(format, label, tmp_path):
    with pytest.raises(gpufpm.OutputError, match=f"{format} cannot hold the label") as caught:
        gpufpm.write(mine([[label]] * 2), tmp_path / "out", format)
    assert repr(label) in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_a_label_outside_the_result_does_not_matter():
    assert written(mine([["tea", "whole milk"], ["tea"]]), "fimi") == "tea (2)\n"


@pytest.mark.parametrize("format", ["csv", "jsonl", "fimi", "spmf"])
def test_batches_give_the_same_text_as_the_whole(format, monkeypatch):
    itemsets = mine(oracle.random_baskets(1, 200, 20))
    whole = written(itemsets, format)
    monkeypatch.setattr(texts, "_BYTES_AT_ONCE", 300)
    parts = np.split(np.arange(len(itemsets)), [0, 7, 7, 100])
    assert written(map(itemsets.take, parts), format) == whole


@pytest.mark.parametrize(("items", "longest"), [(20, 1), (200, 6), (200, 50), (40_000, 9)])
@pytest.mark.parametrize("rows", [1, 16, 1025])
def test_the_kernel_writes_what_python_would(items, longest, rows, shape, monkeypatch):
    rng = np.random.default_rng(rows)
    labels = Labels("é" * rng.integers(longest) + str(code) for code in range(items))
    sets = [np.sort(rng.choice(items, rng.integers(1, 9), replace=False)) for _ in range(rows)]
    itemsets = replace(
        gpufpm.mine(D, min_count=2),
        sets=Jagged.from_lists(sets, labels.code_dtype),
        counts=rng.integers(1, 10 ** min(longest, 9), rows),
        labels=labels,
    )
    monkeypatch.setattr(device_lines, "_BYTES_AT_ONCE", 100_000)
    monkeypatch.setattr(lines, "_HOST_VALUES", 2**62)
    on_host = written(itemsets, "csv")
    monkeypatch.setattr(lines, "_HOST_VALUES", 0)
    monkeypatch.delattr(lines, "join_lines")
    assert written(itemsets, "fimi") == "".join(f"{' '.join(s)} ({n})\n" for s, n in itemsets)
    assert written(itemsets, "csv") == on_host


@pytest.mark.parametrize("format", ["csv", "jsonl", "spmf"])
@pytest.mark.parametrize("rows", [1, 3, 700])
def test_the_kernel_writes_rules_as_the_host_does(format, rows, shape, monkeypatch):
    baskets = [[f"é{'x' * 9 * i}{i}" for i in one] for one in oracle.random_baskets(2, 90, 9)]
    rules = gpufpm.find_rules(baskets, min_count=1, min_confidence=0, p_values=True)
    seen = rules.counts != 2  # the others get undefined measures
    antecedents = SharedSets.of(rules.antecedents.expanded(), rules["antecedent_count"] * seen)
    rules = replace(rules, counts=rules.counts * seen, antecedents=antecedents)
    rules = rules[np.random.default_rng(0).integers(len(rules), size=rows)]
    monkeypatch.setattr(lines, "_HOST_VALUES", 2**62)
    on_host = written(rules, format)
    monkeypatch.setattr(lines, "_HOST_VALUES", 0)
    monkeypatch.setattr(lines, "_DEVICE_ROWS_AT_ONCE", 300)
    monkeypatch.setattr(device_rows, "_BYTES_AT_ONCE", 50_000)
    monkeypatch.delattr(lines, "join_lines")
    assert written(rules, format) == on_host
    assert rows < 700 or (np.isnan(rules["lift"]).any() and np.isinf(rules["conviction"]).any())


def test_the_kernel_spells_every_kind_of_number(shape):
    """Powers of two have a lopsided interval, and those of ten change the notation."""
    rng = np.random.default_rng(0)
    edges = np.array(
        [*2.0 ** np.arange(-1074, 1024), *map(float, map("1e{}".format, range(-323, 309)))]
    )
    reals = np.concatenate(
        [
            *(edges, -edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), [-0.0, -np.inf]),
            rng.integers(2**64, size=50_000, dtype=np.uint64).view(np.float64),
            rng.integers(2**53, size=20_000) / 2.0 ** rng.integers(12, size=20_000),  # ties
            rng.integers(10**4, size=20_000) / 10.0 ** rng.integers(12, size=20_000),
        ]
    )
    wholes = [0, -(2**63), 2**63 - 1, *(10**n + step for n in range(19) for step in (-1, 0))]
    labels = texts.LabelTexts([b"a"], b"", b",")

    def spelled(numbers):
        sets = Jagged.from_matrix(np.zeros((len(numbers), 1), np.int8))
        parts = sets, Numerals(np.array(numbers)), b"\n"
        found = b"".join(device_rows.spell_rows_on(choose_one(None), labels, parts))
        return [line[1:] for line in found.splitlines()]

    assert spelled(wholes) == [b"%d" % number for number in wholes]
    assert spelled(reals) == Numerals(reals).texts().tolist()
    finite = reals[np.isfinite(reals)].tolist()
    assert [Decimal(text.decode()) for text in spelled(finite)] == [
        *map(Decimal, map(repr, finite))
    ]


def test_transactions_are_written_as_fimi():
    assert written(gpufpm.read([[3, 10], [3]]), "fimi") == "3 10\n3\n"
    with pytest.raises(gpufpm.OptionError, match="as csv, parquet or fimi"):
        written(gpufpm.read(D), "jsonl")


@pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
@pytest.mark.parametrize(
    ("baskets", "cause"),
    [
        ([[4], [], [4, 5]], "empty basket"),
        ([["4", "5"], ["#6", "4"]], "opens with '#6' is a comment"),
        ([[4], ["4", 5]], "no two alike"),
    ],
)
def test_fimi_refuses_baskets_that_would_not_come_back(baskets, cause, tmp_path):
    with pytest.raises(gpufpm.OutputError, match=cause):
        gpufpm.write([gpufpm.read([[9]]), gpufpm.read(baskets)], tmp_path / "a.dat")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "xlsx", "html"])
def test_batches_with_other_columns_are_refused(format):
    plain = gpufpm.find_rules(mine(), min_confidence=0.7)
    with pytest.raises(gpufpm.OutputError, match="same columns"):
        written([plain, plain.filter(p_values=True)], format)


@pytest.mark.parametrize("format", ["parquet", "xlsx", "html"])
def test_a_file_with_one_number_of_baskets_refuses_batches_of_other_data(format):
    with pytest.raises(gpufpm.OutputError, match="different data, with transactions of 6 and 12"):
        written([mine(), mine(D * 2)], format)


def test_the_extension_picks_the_format_unless_one_is_given(tmp_path):
    gpufpm.write(mine(), tmp_path / "a.PARQUET")
    assert pq.read_table(tmp_path / "a.PARQUET").column_names == ["items", "count", "support"]
    gpufpm.write(mine(), tmp_path / "a.csv", "FIMI")
    assert (tmp_path / "a.csv").read_text().startswith("a (4)\n")


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("a.docx", None, "names no format"),
        ("a.csv", "xml", "'xml'"),
        ("no/a.csv", None, "no folder"),
    ],
)
def test_a_wrong_destination_is_refused_before_mining(name, format, cause, tmp_path):
    with pytest.raises(gpufpm.Error, match=cause):
        gpufpm.write(iter(pytest.fail, None), tmp_path / name, format)


def test_wrong_arguments_are_named():
    for result in (iter(()), {1: 4}, None, mine().to_pandas()[["count"]]):
        with pytest.raises(gpufpm.OptionError, match="`result` is Itemsets"):
            written(result, "csv")
    with pytest.raises(gpufpm.OptionError, match="both Itemsets and Rules"):
        written([mine(), gpufpm.find_rules(mine(), min_confidence=1)], "csv")
    with pytest.raises(gpufpm.OptionError, match="binary file"):
        gpufpm.write(mine(), io.StringIO())


def test_small_text_output_loads_neither_pandas_nor_arrow():
    script = """
import io, sys, gpufpm
itemsets = gpufpm.mine([["a", "b"]], min_count=1, device="host")
for format in ("csv", "jsonl", "fimi"):
    gpufpm.write(itemsets, io.BytesIO(), format)
gpufpm.write(gpufpm.find_rules(itemsets, min_confidence=1), io.BytesIO())
assert not {"pandas", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_lone_surrogate_is_kept_or_named(tmp_path):
    itemsets = gpufpm.mine([["a\ud800", "b"]], min_count=1, device="host")
    for name in "a.csv", "a.jsonl":
        gpufpm.write(itemsets, tmp_path / name)
        assert gpufpm.read_itemsets(tmp_path / name).equals(itemsets)
    for format in "parquet", "fimi", "spmf":
        with pytest.raises(gpufpm.OutputError, match=r"cannot hold the label 'a\\ud800'"):
            written(itemsets, format)
    offers = gpufpm.find_rules(itemsets, min_confidence=1).recommend([["b"]])
    for convert in itemsets.to_arrow, itemsets.to_polars, offers.to_arrow:
        with pytest.raises(gpufpm.OutputError, match="lone surrogate"):
            convert()
    assert ("a\ud800",) in list(itemsets.to_pandas()["items"])
    for text in str(itemsets), itemsets._repr_html_(), gpufpm.explore(itemsets).html:
        assert rb"\ud800" in text.encode()
