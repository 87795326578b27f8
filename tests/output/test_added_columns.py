"""What a user does to a frame is kept by `write`, or refused."""

import datetime
import decimal
import io
import json

import numpy as np
import openpyxl
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpufpm

D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d", "abd")
ITEMSETS = gpufpm.mine(D, min_count=2, device="host").sorted()[:4]
RESULTS = {
    "itemsets": ITEMSETS,
    "rules": gpufpm.find_rules(D, min_count=2, min_confidence=0.6, device="host").sorted()[:4],
    "comparison": gpufpm.compare({"x": D[:3], "y": D[3:]}, min_count=1, device="host")[:4],
}
ADDED = {
    "owner": ["bakery", "crème, fraîche", None, 'the "deli"'],
    "margin": [0.25, -1.5, None, 1e-300],
    "aisle": [7, -2, 2**62, 0],
    "stock": [3, None, 5, 8],
    "agreed": [True, False, False, True],
    "postcode": ["10115", "80331", "20095", "1e3"],
    "limit": [np.inf, -np.inf, 0.5, 2.0],
}
kinds = pytest.mark.parametrize("kind", RESULTS)
stored_formats = pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])


def reloaded(frame, kind, path):
    gpufpm.write(frame, path)
    return getattr(gpufpm, f"read_{kind}")(path)


def values(result, name):
    return [None if cell != cell else cell for cell in result[name].tolist()]


def frames_of(result, added):
    table = result.to_arrow()
    for name, cells in added.items():
        table = table.append_column(name, pa.array(cells))
    objects = {name: pd.Series(cells, dtype=object) for name, cells in added.items()}
    return table, pl.from_arrow(table), result.to_pandas().assign(**objects)


@kinds
@stored_formats
def test_added_columns_load_again_with_their_types(kind, format, tmp_path):
    wanted = ADDED | ({"limit": ["inf", "-inf", 0.5, 2.0]} if format == "jsonl" else {})
    for frame in frames_of(RESULTS[kind], ADDED):
        loaded = reloaded(frame, kind, tmp_path / f"a.{format}")
        assert list(loaded) == list(RESULTS[kind])
        assert repr({name: values(loaded, name) for name in ADDED}) == repr(wanted)
    again = reloaded(loaded[::-1], kind, tmp_path / f"b.{format}")
    assert values(again, "owner") == ADDED["owner"][::-1]
    assert list(again.to_pandas())[-len(ADDED) :] == list(ADDED)


def test_other_programs_find_them(tmp_path):
    frame = RESULTS["rules"].to_pandas().assign(owner=ADDED["owner"], margin=ADDED["margin"])
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
    readers["jsonl"] = lambda path: pd.read_json(
        io.BytesIO(path.read_bytes()), lines=True, precise_float=True
    )
    for format, reader in readers.items():
        gpufpm.write(frame, path := tmp_path / f"a.{format}")
        pd.testing.assert_frame_equal(reader(path)[["owner", "margin"]], frame[["owner", "margin"]])


@stored_formats
@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("rules", ["items", "leader", "difference", "target", "count_shops", "Lift", "Value"]),
        ("itemsets", ["lift", "correction", "groups", "antecedent_count", "Count", "Target", "0"]),
        ("comparison", ["count", "support", "support_team", "target", "value", "found"]),
    ],
)
def test_a_name_that_means_something_in_other_results_is_free(kind, names, format, tmp_path):
    frame = RESULTS[kind].to_pandas().assign(**dict.fromkeys(names, "mine"))
    loaded = reloaded(frame, kind, tmp_path / f"a.{format}")
    assert list(loaded) == list(RESULTS[kind])
    assert {name: set(loaded[name]) for name in names} == {name: {"mine"} for name in names}


def test_a_named_index_and_cells_of_any_type_are_kept(tmp_path):
    day, price = datetime.date(2026, 3, 2), decimal.Decimal("-1.50")
    frame = ITEMSETS.to_pandas().assign(
        day=day, price=price, tags=[["a", "b"]] * 4, band=pd.cut([1] * 4, [0, 2]), key=10**17
    )
    frame = frame.assign(share=np.float32(0.1), mixed=[1, "a", None, 2.5]).rename_axis("row")
    texts = ["2026-03-02", -1.5, '["a","b"]', "(0, 2]", 10**17, 0.1, "1"]
    wanted = {
        "parquet": [day, price, ["a", "b"], *texts[3:]],
        "jsonl": [texts[0], "-1.50", ["a", "b"], *texts[3:-1], 1],
        "csv": texts,
    }
    for format, cells in wanted.items():
        loaded = reloaded(frame, "itemsets", tmp_path / f"a.{format}")
        assert [loaded[name][0] for name in frame.columns[3:]] == cells
        assert loaded["row"].tolist() == [0, 1, 2, 3]
    gpufpm.write(frame, file := io.BytesIO(), "xlsx")
    _, first, *_ = openpyxl.load_workbook(file)["Itemsets"].values
    assert list(first[3:]) == [0, *texts[:4], str(10**17), 0.1, 1]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "xlsx", "html", "spmf"])
@pytest.mark.parametrize(
    ("kind", "name", "change"),
    [
        ("rules", "lift", lambda cells: cells * 100),
        ("rules", "confidence", lambda cells: cells.round(2) + 1e-9),
        ("rules", "conviction", lambda cells: cells.replace(np.inf, 999)),
        ("rules", "jaccard", lambda cells: cells.map("{:.0%}".format)),
        ("rules", "antecedent_count", lambda cells: cells + 1),
        ("rules", "support", lambda cells: cells * 100),
        ("itemsets", "support", lambda cells: cells.round(2)),
        ("itemsets", "count", lambda cells: cells - 1),
        ("comparison", "support_x", lambda cells: cells / 2),
        ("comparison", "leader", lambda cells: cells.str.upper()),
    ],
)
def test_a_number_that_would_be_put_back_is_refused(kind, name, change, format, tmp_path):
    frame = RESULTS[kind].to_pandas()
    (path := tmp_path / f"a.{format}").write_text("earlier")
    with pytest.raises(gpufpm.Error, match=r"where its counts give|unrounded supports"):
        gpufpm.write(frame.assign(**{name: change(frame[name])}), path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("kind", "name"),
    [("itemsets", "target"), ("rules", "version"), ("rules", "tests"), ("comparison", "groups")],
)
def test_a_column_that_a_fact_would_overwrite_is_refused(kind, name):
    with pytest.raises(gpufpm.OutputError, match=f"a column {name} of its own"):
        gpufpm.write(RESULTS[kind].to_pandas().assign(**{name: 2}), io.BytesIO())


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"value": "high"}, "rename it"),
        ({"value": -np.inf}, "rename it"),
        ({"n": [{}] * 4}, "as text"),
    ],
)
def test_a_column_that_cannot_be_kept_is_refused(column, cause):
    with pytest.raises(gpufpm.Error, match=cause):
        gpufpm.write(ITEMSETS.to_pandas().assign(**column), io.BytesIO(), "parquet")


def test_a_chart_does_not_put_numbers_back_either():
    frame = RESULTS["rules"].to_pandas().set_index(["antecedent", "consequent"])
    assert gpufpm.read_rules(frame).equals(RESULTS["rules"])
    with pytest.raises(gpufpm.OutputError, match="has the lift 9"):
        gpufpm.plots.rule_scatter(frame.assign(lift=9))


def test_a_stored_number_may_change_and_a_file_may_pass_through_pandas(tmp_path):
    rules = gpufpm.find_rules(D, min_count=1, min_confidence=0, correction="holm", device="host")
    gpufpm.write(rules, path := tmp_path / "a.csv")
    frame = pd.read_csv(path, converters=dict.fromkeys(["antecedent", "consequent"], json.loads))
    loaded = reloaded(frame.assign(p_value=0.5, note="seen"), "rules", path)
    assert (set(loaded["p_value"]), set(loaded["note"])) == ({0.5}, {"seen"})
    assert loaded["lift"].tolist() == rules["lift"].tolist()


def test_columns_that_were_added_to_a_file_are_kept_even_under_the_name_of_a_later_fact(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "antecedent,consequent,count,antecedent_count,consequent_count,transactions,version,"
        'tests,score\n"[1]","[2]",1,1,1,4,1,"\'tis fine",9\n"[2]","[1]",1,1,1,4,1\n'
    )
    rules = gpufpm.read_rules(path)
    assert (values(rules, "tests"), values(rules, "score")) == (["'tis fine", None], [9, None])
    assert rules.recommend([[1]]).to_pandas()["score"].tolist() == [1.0]


def test_tables_of_several_pieces_and_empty_ones(tmp_path):
    other = gpufpm.mine([["z"]] * 2 + [[]] * 5, min_count=1, device="host")
    table = pa.concat_tables([ITEMSETS.to_arrow(), other.to_arrow()])
    table = table.append_column("n", pa.array(range(5)))
    for format in "csv", "jsonl", "parquet":
        assert list(reloaded(table, "itemsets", tmp_path / f"a.{format}")) == [*ITEMSETS, *other]
        assert not reloaded(table[:0], "itemsets", tmp_path / f"a.{format}")
