"""What each kind of source may hold beyond the plain case."""

import bz2
import io
import os
import pickle
import sys
import tempfile
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm.reading.reader import open_source
from gpufpm.reading.sources import delimited

pytestmark = pytest.mark.filterwarnings("error")
LONG = {"transaction_column": "id", "item_column": "item"}
LINES = pd.DataFrame({"id": [1, 1, 2, 3, 3, 3], "item": list("abacba")})
BASKETS = [{"a", "b"}, {"a"}, {"a", "b", "c"}]


@pytest.fixture(params=["csv module", "Arrow"])
def parser(request, monkeypatch):
    if request.param == "Arrow":
        monkeypatch.setattr(delimited, "_WORTH_IMPORTING_ARROW", 0)


@pytest.mark.parametrize("name", ["a.csv.z", "a"])
@pytest.mark.parametrize("codec", ["bz2 at level 1", "zstd", "lz4", "gzip"])
def test_compression_in_two_members(save, sets, refusal, name, codec):
    def pack(text):
        return bz2.compress(text, 1) if " " in codec else pa.compress(text, codec, asbytes=True)

    content = pack(b"a,b\na\n") + pack(b"c,b,a\n")
    assert sets(save(content, name)) == BASKETS
    assert "cut short" in refusal(save(content[:-6], name))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_in_quoted_cells_stay(save, sets, parser, end):
    cells = ["a\rb", "a\r\nb c", "a\nb c d"]
    path = save(end.join(["id,item", *(f'1,"{cell}"' for cell in cells), ""]))
    assert sets(path, **LONG) == [set(cells)]


@pytest.mark.parametrize("rest", ["\n", "\n\n\r\n", "\n,\n"])
def test_a_header_and_blank_lines(save, sets, parser, rest):
    paths = [save(LINES.to_csv(index=False), "a.csv"), save("id,item" + rest, "b.csv")]
    assert sets(paths, **LONG) == BASKETS
    source = open_source(save(LINES.to_csv(index=False) + "\n" * 99), **LONG)
    assert sum(len(piece.baskets.values) for piece in source.pieces(20)) == len(LINES)


@pytest.mark.parametrize(
    "show",
    [
        repr,
        lambda row: repr(tuple(row)),
        lambda row: repr(set(row)),
        lambda row: repr(frozenset(row)),
        lambda row: repr(np.array(row)),
        lambda row: str(np.array(row)),
        lambda row: repr(list(np.array(row))),
        lambda row: repr([None, *row]),
    ],
)
@pytest.mark.parametrize("items", [[3, 14, 159], ["it's", 'a, "b"', "(c)\\"]])
def test_printed_collections(save, sets, show, items):
    rows = [items, items[:1], [], items[1:]]
    path = save(pd.DataFrame({"id": range(4), "cell": map(show, rows)}).to_csv(index=False))
    assert sets(path, item_column="cell") == [set(map(str, row)) for row in rows]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ('{a,"b, c","d\\"e",NULL}', {"a", "b, c", 'd"e'}),
        ("{n=[1,5),m=(2,3],a b}", {"n=[1,5)", "m=(2,3]", "a b"}),
        ('c("a", "b c")', {"a", "b c"}),
        ("[a b, c's]", {"a b", "c's"}),
        ('["\\u00e9", null]', {"é"}),
    ],
)
def test_collections_as_other_programs_print_them(sets, cell, items):
    assert sets(pd.DataFrame({"cell": [cell]}), item_column="cell") == [items]


@pytest.mark.parametrize("cell", [str(np.arange(2000)), "{'a': 1}", "['a', 'b]"])
def test_a_printed_collection_that_is_not_whole(refusal, cell):
    assert "no whole printed list" in refusal(pd.DataFrame({"cell": [cell]}), item_column="cell")


@pytest.mark.parametrize("comma", [False, True])
def test_bins_of_decimal_numbers(save, sets, refusal, comma):
    text = "x;y\n1.5;a\n2.25;b\n0.125;a\n".replace(".", ",."[not comma])
    found = sets(save(text), bins={"x": [2]}, drop_columns="y")
    assert found == [{"x=[-inf, 2)"}, {"x=[2, inf)"}, {"x=[-inf, 2)"}]
    assert "1234 or 1.234" in refusal(save("x;y\n1,234;a\n2;b\n"), bins={"x": 2})


def test_spmf_names_between_baskets(save, sets, refusal):
    text = "@CONVERTED_FROM_ARFF\n@RELATION_NAME=r=\n@ITEM=1=a\n" + "1\n" * 20_000
    path = save(text + "@ITEM=2=b\n1 2\n", "a.txt")
    assert sets(path)[-2:] == [{"a"}, {"a", "b"}]
    assert "named both 'a' and 'b'" in refusal(save(text + "@ITEM=1=b\n", "a.txt"))


def test_arff_blanks_numbers_and_weights(save, sets, refusal):
    top = "@relation r\n@attribute a {x,'y z'}\n@attribute n real\n@data\n"
    path = save(top + "x\t1.0\n'y z' 1 % note\nx,1e0,{1}\n{1 01}, {1.0}\n", "a.arff")
    assert sets(path) == [{f"a={value}", "n=1.0"} for value in ("x", "y z", "x", "x")]
    for row in "x,1,{3}", "{1 2}, {0.5}":
        assert "line 5 has the weight" in refusal(save(top + row, "a.arff"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda values: pa.array([uuid.UUID(int=hash(v) % 99991).bytes for v in values], pa.uuid()),
        lambda values: pc.run_end_encode(pa.array(values)),
        lambda values: pa.array(values).dictionary_encode(),
        lambda values: pa.array([str(value).encode() for value in values]),
    ],
)
def test_other_arrow_types(sets, convert):
    keys, items = convert(list(LINES.id)), convert(list(map(ord, LINES["item"])))
    assert sets(pa.table({"id": keys, "item": LINES["item"]}), **LONG) == BASKETS
    assert list(map(len, sets(pa.table({"id": LINES.id, "item": items}), **LONG))) == [2, 1, 3]


def test_intervals_and_periods(sets):
    ages, months = pd.cut([1, 7], [0, 5, 9]), pd.period_range("2031-01", periods=2, freq="M")
    for column in ages, pd.arrays.IntervalArray(ages):
        assert sets(pd.DataFrame({"age": column, "month": months}), layout="table") == [
            {"age=(0, 5]", "month=2031-01"},
            {"age=(5, 9]", "month=2031-02"},
        ]


def test_an_index_is_no_item_but_may_be_the_key(tmp_path, sets):
    frame = LINES.set_index("id")
    frame.to_parquet(path := tmp_path / "a.parquet")
    for source in frame, path, pa.table(frame):
        assert sets(source, layout="table") == [{f"item={item}"} for item in frame["item"]]
        assert sets(source, **LONG) == BASKETS


def test_hive_partitions_are_columns(tmp_path, sets):
    pd.concat([LINES.assign(shop=shop) for shop in ("a/1", "b")]).to_parquet(
        tmp_path, partition_cols=["shop"], index=False
    )
    assert sets(tmp_path, transaction_column=["id", "shop"], item_column="item") == 2 * BASKETS
    assert sets(tmp_path, shared_keys=False, **LONG) == 2 * BASKETS
    assert sets(tmp_path, layout="table", drop_columns="id")[0] == {"item=a", "shop=a/1"}


def test_a_partition_is_no_flag(tmp_path, sets):
    frame = pd.DataFrame({"a": [True, False], "b": [True, True], "year": [2030, 2031]})
    frame.to_parquet(tmp_path, partition_cols=["year"], index=False)
    assert sets(tmp_path) == [{"a", "b"}, {"b"}]


@pytest.mark.parametrize(
    ("log", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_tables_with_a_log_are_refused_by_name(tmp_path, refusal, log, name):
    pq.write_table(pa.table(LINES), tmp_path / "part.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    assert name in refusal(tmp_path, **LONG)


def test_frames_in_chunks(save, sets, refusal):
    path = save(LINES.to_csv(index=False))
    with pd.read_csv(path, chunksize=4) as chunks:
        assert sets(chunks, **LONG) == BASKETS
    assert sets([LINES[:0], pl.from_pandas(LINES[:1]), LINES[1:]], **LONG) == BASKETS
    assert sets(pa.table(LINES).to_batches(2), **LONG) == BASKETS
    assert "different columns" in refusal([LINES, LINES.assign(more=1)], **LONG)


def test_lists_take_every_layout(sets):
    assert sets(LINES.values.tolist(), transaction_column=1, item_column=2) == BASKETS
    assert sets([["id", "item"], *LINES.values.tolist()], **LONG) == BASKETS
    assert sets([["a", "b"], [2, 0], [0, 0]], layout="onehot") == [{"a"}, set()]
    assert sets([["title"], [7, "a"]], skip_rows=1, drop_columns=1) == [{"a"}]


def test_masked_cells_are_absent(sets):
    flags = np.ma.array(np.ones((2, 3), int), mask=np.eye(2, 3))
    assert sets(flags) == [{1, 2}, {0, 2}]
    assert sets(flags * np.array([5, 6, 7]), layout="baskets") == [{6, 7}, {5, 7}]
    assert sets(np.ma.array([["a", "b"]], object, mask=[[0, 1]])) == [{"a"}]


@pytest.mark.parametrize("opener", [tempfile.NamedTemporaryFile, tempfile.SpooledTemporaryFile])
def test_wrapped_files(sets, opener):
    with opener(mode="w+") as file:
        file.write("a,b\na\nc,b,a\n")
        file.seek(0)
        assert sets(file) == BASKETS


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_temporary_folder_is_named(monkeypatch, refusal):
    def on_a_full_disk(create=tempfile.NamedTemporaryFile, **options):
        file = create(**options)
        with open("/dev/full", "wb") as full:  # noqa: PTH123
            os.dup2(full.fileno(), file.fileno())
        return file

    monkeypatch.setattr(tempfile, "NamedTemporaryFile", on_a_full_disk)
    monkeypatch.setattr(sys, "stdin", io.StringIO("1 2\n"))
    message = refusal("-")
    assert f"standard input to the temporary folder {tempfile.gettempdir()}: No space" in message


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def rewrite(path):
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(1, 1))


def swap(path):
    path.with_suffix(".new").write_bytes(path.read_bytes())
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize("change", [cut, rewrite, swap])
@pytest.mark.parametrize("name", ["a.dat", "a.csv", "a.parquet"])
def test_a_file_that_changes_while_it_is_read(tmp_path, change, name):
    if change is swap and sys.platform == "win32":
        pytest.skip("Windows does not replace a file that is open")
    path, rows = tmp_path / name, [[1, 2], [2], [1, 2, 3]] * 9000
    if name == "a.parquet":
        pq.write_table(pa.table({"items": rows}), path, row_group_size=500)
    else:
        separator = " ,"[name == "a.csv"]
        path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    pieces = open_source(path).pieces(1000)
    next(pieces)
    change(path)
    with pytest.raises(gpufpm.InputError, match=f"{name}: it changed while it was read"):
        list(pieces)


def test_a_file_that_is_cut_after_its_sample(save):
    source = pickle.loads(pickle.dumps(open_source(path := save("1 2\n2\n" * 99, "a.dat"))))
    cut(path)
    with pytest.raises(gpufpm.InputError, match="changed while it was read"):
        source.read()
