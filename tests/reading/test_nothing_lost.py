"""What baskets carry, or were meant to carry, is never dropped without a word."""

import gzip
import io
import subprocess
import sys
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufpm

LONG = {"transaction_column": "bill", "item_column": "food"}
LINES = pd.DataFrame(
    {
        "bill": ["b7", "b7", "b2", "b9", "b9"],
        "till": [1, 1, 2, 1, 1],
        "food": ["tea", "jam", None, "tea", "rye"],
        "times": [40, 40, 3, 1, 1],
        "price": [1.5, 2, 0, 1.25, -3],
        "shop": ["north", "north", "south", "south", "south"],
    }
)
CARRIED = {"weight_column": "times", "value_column": "price", "group_column": "shop"}
frames = pytest.mark.parametrize("frame", ["to_arrow", "to_pandas", "to_polars"])


@pytest.mark.parametrize(
    "options",
    [LONG, {"item_column": 2, "header": False}, {"weight_column": "n"}, {"bins": {"age": [18]}}],
)
def test_an_empty_source_lacks_the_named_columns(options, save, refusal, tmp_path):
    texts = {"a.csv": "", "b.csv": "\ufeff\r\n \n", "c.csv": ",,\n", "d.dat": "", "e": ""}
    sources = [save(text, name) for name, text in texts.items()]
    sources += [save(gzip.compress(b""), "f.csv.gz"), io.StringIO(), tmp_path / "g.xlsx"]
    openpyxl.Workbook().save(sources[-1])
    sources += [[], iter([])]
    if "header" not in options:
        sources += [pd.DataFrame(), pa.table({}), pl.DataFrame(), iter([pd.DataFrame()])]
        sources += [LINES[:0][["shop"]], iter([LINES[:0][["shop"]]]), tmp_path / "h.parquet"]
        pq.write_table(pa.table(LINES[:0][["shop"]]), sources[-1])
    for source in sources:
        assert "no column" in refusal(source, **options)


def test_one_empty_file_among_several_is_named(save, refusal):
    files = [save("bill,food\n1,tea\n", "may.csv"), save("", "june.csv")]
    assert "june.csv: the input is empty" in refusal(files, **LONG)


def test_columns_without_rows_are_no_baskets(save, sets, tmp_path):
    LINES[:0].to_parquet(tmp_path / "a.parquet")
    for source in save("bill,food\n"), LINES[:0], iter([LINES[:0]] * 2), tmp_path / "a.parquet":
        assert sets(source, **LONG) == []


def test_a_query_that_failed_leaves_the_earlier_result(save):
    earlier = save("last night's rules")
    line = "rules - --transaction-column bill --item-column food --min-count 2 --min-confidence 0.5"
    command = [sys.executable, "-m", "gpufpm", *line.split(), "--device", "host", "-o", earlier]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode
    assert "no column 'bill'" in done.stderr
    assert earlier.read_text() == "last night's rules"


@frames
@pytest.mark.parametrize("keys", ["bill", ["till", "bill"]])
@pytest.mark.parametrize("carried", [CARRIED, {"group_column": "till"}, {}])
def test_a_frame_gives_its_baskets_back(frame, keys, carried):
    baskets = gpufpm.read(LINES, transaction_column=keys, item_column="food", **carried)
    for part in baskets, baskets[1:2], baskets[::-1]:
        again = gpufpm.read(getattr(part, frame)())
        assert again.equals(part)
        assert again.ids.tolist() == part.ids.tolist()
    assert not gpufpm.read(getattr(baskets[:0], frame)())


@frames
def test_a_frame_is_mined_with_its_weights(frame):
    table = getattr(gpufpm.read([["tea", "jam"], ["tea"]], weights=[40, 2]), frame)()
    assert dict(gpufpm.mine(table, min_count=41, device="host")) == {("tea",): 42}


def test_a_frame_that_was_edited_keeps_what_is_left(tmp_path, refusal):
    baskets = gpufpm.read(LINES, **LONG, **CARRIED)
    frame = baskets.to_pandas()
    pq.write_table(baskets.to_arrow(), tmp_path / "a.parquet")
    same = frame.assign(note="x"), frame.set_index("id"), frame.drop(columns="id")
    for source in *same, frame.iloc[:, ::-1], tmp_path / "a.parquet", iter([frame[:1], frame[1:]]):
        assert gpufpm.read(source).equals(baskets)
    regrouped = gpufpm.read(frame.assign(week=[1, 2, 2]), group_column="week", missing="jam")
    assert (regrouped.group_sizes().tolist(), regrouped.values[0]) == ([40, 4], (1.5,))
    for options in {"drop_columns": "weight"}, {"item_column": "items"}:
        assert gpufpm.read(frame, **options).weights is None
    assert "`weight_column='weight'`" in refusal(frame.reset_index())


@pytest.mark.parametrize(
    "weights",
    [
        {0: 5, 1: 7},
        Counter({0: 5, 1: 7}),
        {5, 7},
        {5: "a", 7: "b"}.keys(),
        "57",
        b"57",
        pd.Series({1: 7, 0: 5}),
        np.ma.array([5, 7], mask=[False, True]),
    ],
)
def test_weights_that_are_not_in_the_order_of_the_baskets_are_refused(weights, refusal):
    baskets = [["tea"], ["jam"]]
    for source in baskets, gpufpm.read(baskets), pd.Series(baskets):
        assert "`weights`" in refusal(source, weights=weights)


def test_a_series_of_weights_may_follow_the_index_or_the_ids(refusal):
    frame = pd.DataFrame({"foods": [["tea"], ["jam"]], "times": [5, 7]}).iloc[::-1]
    assert gpufpm.read(frame, weights=frame["times"]).weights.tolist() == [7, 5]
    gapped = frame["times"].set_axis([0, 4])  # as a filter leaves it; only position can be meant
    assert gpufpm.read(frame["foods"].tolist(), weights=gapped).weights.tolist() == [7, 5]
    assert "a set has none" in refusal({("tea",), ("jam",)}, weights=[5, 7])
    baskets, times = gpufpm.read(LINES, **LONG), LINES.groupby("bill")["times"].first()
    assert "`reindex`" in refusal(baskets, weights=times)
    assert gpufpm.read(baskets, weights=times.reindex(baskets.ids)).weights.tolist() == [40, 3, 1]


def test_batches_of_baskets_are_one_database():
    baskets = gpufpm.read(LINES, **LONG, **CARRIED)
    for batches in [baskets[:1], baskets[1:]], iter([baskets]):
        assert gpufpm.read(batches).equals(baskets)


def test_itemsets_are_not_mined_as_baskets(tmp_path, refusal):
    found = gpufpm.mine([["tea", "jam"], ["tea"]], min_count=1, device="host")
    gpufpm.write(found, tmp_path / "a.parquet")
    counted = found.to_pandas()[["items", "count"]]
    for source in found, found.to_polars(), counted, tmp_path / "a.parquet":
        assert ("not a result" if source is found else "`read_itemsets`") in refusal(source)
        assert len(gpufpm.read(source, item_column="items")) == 3
        assert gpufpm.read(source, weight_column="count").total_weight == 4


def test_an_iterator_that_was_scanned_serves_one_run():
    for rows in iter([["tea"]]), iter([pd.DataFrame({"foods": [["tea"]]})]):
        data = gpufpm.scan(rows)
        assert gpufpm.count(data, min_count=1, device="host") == {1: 1}
        with pytest.raises(gpufpm.InputError, match="used up this iterator"):
            gpufpm.count(data, min_count=1, device="host")


@pytest.mark.parametrize("option", ["missing", "drop_columns"])
def test_a_mapping_is_not_taken_for_its_keys(option, refusal):
    assert "not a mapping" in refusal(LINES, **LONG, **{option: {"food": "tea"}})


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        (["-5", "3", "0"], int),
        ([str(-(2**63)), str(2**63 - 1)], int),
        *((["1", odd], str) for odd in ["-0", "-05", "-", "1-2", "--1", "1.5", "1/2", str(2**63)]),
    ],
)
def test_keys_are_integers_if_all_are_written_so(keys, kind, save):
    path = save("bill,food\n" + "".join(f"{key},tea\n{key},jam\n" for key in keys))
    for source in path, pd.read_csv(path, dtype=str):
        assert gpufpm.read(source, **LONG).ids.tolist() == list(map(kind, keys))
