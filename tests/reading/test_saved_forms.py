"""The same baskets in every layout, saved in the ways that people and programs save them."""

import csv
import gzip
import io
import pickle
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm.reading.reader import open_source
from gpufpm.reading.sources import delimited

pytestmark = pytest.mark.filterwarnings("error")


def ragged(baskets):
    return baskets, {}


def padded(baskets):
    return [basket + [""] * (5 - len(basket)) for basket in baskets], {}


def numbered(baskets):
    return [[f"Item {n}" for n in range(1, 6)], *padded(baskets)[0]], {}


def joined(baskets):
    rows = [[str(n), ",".join(basket)] for n, basket in enumerate(baskets)]
    return [["tid", "items"], *rows], {"item_column": "items"}


def long(baskets):
    rows = [
        [str(n + 1), "2,50", basket[place]]
        for place in range(5)
        for n, basket in enumerate(baskets)
        if place < len(basket)
    ]
    options = {"transaction_column": "order", "item_column": "product"}
    return [["order", "price", "product"], *rows], options


def two_keys(baskets):
    rows = [
        [f"c{n // 7}", f"0{n % 7}", item] for n, basket in enumerate(baskets) for item in basket
    ]
    options = {"transaction_column": ["who", "day"], "item_column": "product"}
    return [["who", "day", "product"], *rows], options


def onehot(baskets):
    items = sorted({item for basket in baskets for item in basket})
    return [items, *([str(int(item in basket)) for item in items] for basket in baskets)], {}


def as_csv(rows, separator=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    return text.getvalue()


def with_gaps(rows, gap):
    return [gap, *rows[:1], gap, *rows[1:9], gap, gap, *rows[9:], gap]


def as_xlsx(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(
            [int(cell) if cell.isdigit() and cell[0] != "0" else cell for cell in row]
        )
    for row in book.active.iter_rows():
        for cell in row:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(content)
    return content.getvalue()


LAYOUTS = [ragged, padded, numbered, joined, long, two_keys, onehot]
WITH_HEADER = LAYOUTS[2:]
FORMS = {
    "plain": as_csv,
    "semicolons": lambda rows: as_csv(rows, ";"),
    "tabs": lambda rows: as_csv(rows, "\t"),
    "bars": lambda rows: as_csv(rows, "|"),
    "declared separator": lambda rows: "sep=;\n" + as_csv(rows, ";"),
    "CRLF": lambda rows: as_csv(rows, end="\r\n"),
    "CR": lambda rows: as_csv(rows, end="\r"),
    "no last line end": lambda rows: as_csv(rows).rstrip("\n"),
    "BOM": lambda rows: "\ufeff" + as_csv(rows),
    "all quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "spaces around quotes": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL).replace(
        '","', '" , "'
    ),
    "padded cells": lambda rows: as_csv([[f" {cell}\xa0" for cell in row] for row in rows]),
    "decomposed": lambda rows: unicodedata.normalize("NFD", as_csv(rows)),
    "blank lines": lambda rows: as_csv(with_gaps(rows, [])),
    "lines of spaces": lambda rows: as_csv(with_gaps(rows, ["  "])),
    "bare separators": lambda rows: as_csv(with_gaps(rows, [""] * len(rows[0]))),
    "trailing separators": lambda rows: as_csv([[*row, ""] for row in rows]),
    "empty first column": lambda rows: as_csv([["", *row] for row in rows]),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
    "xlsx": lambda rows: as_xlsx(with_gaps(rows, [])),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", FORMS)
def test_same_baskets(save, sets, shop, layout, form):
    rows, options = layout(shop)
    assert sets(save(FORMS[form](rows)), **options) == list(map(set, shop))


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", ["plain", "CRLF", "all quoted", "blank lines", "bare separators"])
@pytest.mark.parametrize("size", [7, 100])
def test_pickled_parts_and_small_pieces(save, shop, monkeypatch, layout, form, size):
    monkeypatch.setattr(delimited, "_WORTH_IMPORTING_ARROW", 0)
    rows, options = layout(shop)
    source = open_source(save(FORMS[form](rows)), **options).split(3 * size)
    assert len(source.parts) > 1
    pieces = [
        piece for part in source.parts for piece in pickle.loads(pickle.dumps(part)).pieces(size)
    ]
    data = source.join(pickle.loads(pickle.dumps(pieces)))
    assert list(map(set, data)) == list(map(set, shop))


@pytest.mark.parametrize("layout", WITH_HEADER)
@pytest.mark.parametrize("form", ["plain", "semicolons", "xlsx"])
def test_titles_above_a_header_are_skipped(save, sets, shop, layout, form):
    rows, options = layout(shop)
    path = save(FORMS[form]([["Till export"], ["Printed: May 2024"], [], *rows]))
    with pytest.warns(gpufpm.GpufpmWarning, match=r"left out \w+ \d \('Till export'\) and 1 more"):
        assert sets(path, **options) == list(map(set, shop))
    assert sets(path, skip_rows=2 + 2 * (form == "xlsx"), **options) == list(map(set, shop))


@pytest.mark.parametrize("layout", [ragged, padded])
@pytest.mark.parametrize("size", [30, 60])
@pytest.mark.parametrize(
    "top",
    [
        [["Sales report"]],
        [["Shop"], []],
        [["# from the till"]],
        [["items"]],
        [["May 2024", "Leeds"]],
    ],
)
def test_titles_above_baskets_are_named(save, sets, advice, shop, layout, size, top):
    path = save(as_csv(top + layout(shop[:size])[0]))
    assert sets(path, **advice(path)) == list(map(set, shop[:size]))


@pytest.mark.parametrize("layout", WITH_HEADER)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_joined_files_repeat_their_header(save, sets, shop, layout, mark):
    rows, options = layout(shop)
    text = mark + as_csv(rows[:20]) + mark + as_csv(rows[:1] + rows[20:])
    with pytest.warns(gpufpm.GpufpmWarning, match="repeats the header"):
        assert sets(save(text), **options) == list(map(set, shop))


@pytest.mark.parametrize("layout", [joined, long, two_keys])
def test_column_names_match_in_any_case(save, sets, shop, layout):
    rows, options = layout(shop)
    rows[0] = [f"  {name.upper()} " for name in rows[0]]
    assert sets(save(as_csv(rows)), **options) == list(map(set, shop))


@pytest.mark.parametrize("layout", [joined, long, two_keys])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("size", [6, 60])
def test_tables_never_pass_as_baskets(save, refusal, shop, layout, header, size):
    rows, _ = layout(shop[:size])
    assert "item_column" in refusal(save(as_csv(rows[not header :])))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_option(save, sets, refusal, shop, layout, encoding):
    rows, options = layout(shop)
    path = save(as_csv(rows).encode(encoding))
    assert "`encoding=" in refusal(path, **options)
    assert sets(path, encoding=encoding, **options) == list(map(set, shop))


@pytest.mark.parametrize("layout", WITH_HEADER)
def test_parquet_folder(tmp_path, sets, shop, layout):
    (names, *rows), options = layout(shop)
    table = pa.table(dict(zip(names, zip(*rows, strict=True), strict=True)))
    pq.write_table(table[:25], tmp_path / "a.parquet", row_group_size=10)
    pq.write_table(table[25:], tmp_path / "b.parquet")
    pq.write_table(table[:0], tmp_path / "c.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert sets(tmp_path, **options) == list(map(set, shop))
    source = open_source(tmp_path, **options).split(1)
    assert len(source.parts) >= 4
    assert list(map(set, source.join(source.pieces(50)))) == list(map(set, shop))


def test_a_key_hashes_alike_as_number_and_as_text(save):
    options = {"transaction_column": "id", "item_column": "item"}
    paths = [save("id,item\n12,a\n21,b\n", "a.csv"), save("id,item\nx,a\n 12 ,c\n", "b.csv")]
    first, second = open_source(paths, **options).pieces()
    hashes = [*first.further["keys"].hashes(), *second.further["keys"].hashes()]
    assert hashes[0] == hashes[3]
    assert len(set(hashes)) == 3
    assert list(gpufpm.read(paths, **options)) == [("a", "c"), ("b",), ("a",)]


def test_a_late_fault_gets_its_line_in_any_part(save):
    path = save("id,item\r\n" + "1,a\r\n" * 5000 + "2,b,c\r\n")
    source = open_source(path, transaction_column="id", item_column="item")
    for each in source, source.split(1000):
        with pytest.raises(gpufpm.InputError, match=r"data\.csv: line 5002 "):
            list(each.pieces(300))
