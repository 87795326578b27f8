"""Users' text stays text in every format, and comes back as it was."""

import csv
import io
import random
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gpufpm

pytestmark = pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")

TEXTS = [
    *["=1+1", "+1", "-1", "@A1", "\uff1d1", "\t=1", " =1", "\r=1", "'=1", "'", "7", "007", "true"],
    *["two\nlines", "\x1b[31m", "\0", "\x9b", "\u2028", "\u202e", "\ufeffx", "end ", "end\u00a0"],
    *['"', 'a","=1', "a;b|c", "\\n", "=\\n", "\\", "<r>&</r>", "</script>", "绿茶 🍵", "a.b"],
]
CONTROLS = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028\u202e]")
stored_formats = pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])


def compared(groups, **options):
    data = {
        group: [["tea"]] * (at == 0) + [[f"{at}!"]] * (at + 1) for at, group in enumerate(groups)
    }
    return gpufpm.compare(data, min_count=1, device="host", **options)


def with_texts(texts):
    found = gpufpm.mine([[at] for at in range(len(texts))], min_count=1, device="host")
    names = pd.DataFrame(dict.fromkeys(texts, 1), range(len(texts)))
    return pd.concat([found.to_pandas().assign(note=texts), names], axis=1)


def assert_harmless(path):
    text = path.read_bytes().decode()
    assert not CONTROLS.search(text)
    if path.suffix == ".csv":
        rows = list(csv.reader(io.StringIO(text)))
        assert len(rows) == text.count("\n")
        assert not [cell for row in rows for cell in row if re.match(r"\s*[=+\-@\uff1d]", cell)]


@stored_formats
def test_group_names_come_back_with_their_sizes(format, tmp_path):
    path = tmp_path / f"a.{format}"
    for found in compared(TEXTS), compared(TEXTS, top=1, ties=False):
        gpufpm.write(found, path)
        loaded = gpufpm.read_comparison(path)
        assert list(loaded.groups.items()) == list(found.groups.items())
        assert list(loaded) == list(found)
        if format != "parquet":
            assert_harmless(path)


@stored_formats
@pytest.mark.parametrize(
    "groups", [["2024", "2025", "9"], [*np.arange(3)], [True, False], [1.5, "a", -2]]
)
def test_groups_without_a_count_keep_their_sizes_and_types(groups, format, tmp_path):
    found = compared(groups).filter(include="tea")
    for given in found, found.to_pandas().assign(note=1), found.to_arrow():
        gpufpm.write(given, path := tmp_path / f"a.{format}")
        assert gpufpm.read_comparison(path).groups == found.groups


def test_sizes_that_have_no_row_to_stand_in(tmp_path):
    found = compared(["=a", "b\n", "c"])
    for name in "a.csv", "a.parquet":
        gpufpm.write(found[:0], tmp_path / name)
        loaded = gpufpm.read_comparison(tmp_path / name)
        assert (loaded.groups, loaded.run.transactions, len(loaded)) == (found.groups, 7, 0)
    assert pd.read_csv(tmp_path / "a.csv").empty
    gpufpm.write(found[:0], tmp_path / "a.jsonl")
    with pytest.raises(gpufpm.InputError, match="keeps its groups in csv and parquet"):
        gpufpm.read_comparison(tmp_path / "a.jsonl")
    with pytest.raises(gpufpm.InputError, match="its size is unknown"):
        gpufpm.write(found.filter(include="tea").to_polars(), tmp_path / "a.csv")


def test_a_file_of_version_2_with_a_line_feed_and_without_sizes_opens(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        'items,count_a,"count_b\n2",count_c,support_a,"support_b\n2",support_c,leader,difference,'
        "ratio,p_value,adjusted_p_value,transactions,version\n"
        '"[1]",5,0,0,1.0,0.0,0.0,a,1.0,inf,0.1,0.2,19,2\n',
        newline="",
    )
    with pytest.warns(gpufpm.GpufpmWarning, match="were not saved"):
        assert gpufpm.read_comparison(path).groups == {"a": 5, "b\n2": 0, "c": 0}


@stored_formats
@pytest.mark.parametrize("seed", range(4))
def test_added_columns_and_their_names_come_back(format, seed, tmp_path):
    rng = random.Random(seed)
    mixtures = {"".join(rng.choices(TEXTS, k=rng.randint(1, 3))) for _ in range(80)}
    texts = sorted(mixtures) if seed else TEXTS
    gpufpm.write(with_texts(texts), path := tmp_path / f"a.{format}")
    loaded = gpufpm.read_itemsets(path)
    assert loaded["note"].tolist() == texts
    assert list(loaded.to_pandas())[4:] == texts
    if format != "parquet":
        assert_harmless(path)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_labels_ids_and_groups_of_baskets_come_back(format, tmp_path):
    lines = pd.DataFrame([(f"{text}.",) * 2 for text in TEXTS], columns=["bill", "food"])
    columns = {"transaction_column": "bill", "item_column": "food", "group_column": "bill"}
    gpufpm.write(baskets := gpufpm.read(lines, **columns), path := tmp_path / f"a.{format}")
    assert gpufpm.read(path).equals(baskets)
    if format == "csv":
        assert_harmless(path)


def test_parquet_names_the_text_that_it_cannot_hold(tmp_path):
    found = compared(["a\ud800", "b"])
    with pytest.raises(gpufpm.OutputError, match="lone surrogate"):
        gpufpm.write(found, tmp_path / "a.parquet")
    for name in "a.csv", "a.jsonl":
        gpufpm.write(found, tmp_path / name)
        assert gpufpm.read_comparison(tmp_path / name).groups == found.groups


@pytest.mark.parametrize(
    "text", ["<r>&</r>", "<r><t>a</t></r></is><f>1+1</f><is><r></r>", "=1+1", "{=A1}", "mailto:a"]
)
def test_every_text_of_a_workbook_is_text(text):
    itemsets = gpufpm.mine([[text, "a"]], min_count=1, max_len=1, include=text, device="host")
    others = gpufpm.mine([[text, "a"]], min_count=1, exclude=text, device="host")
    sheets = []
    for result in itemsets, others, with_texts([text]), compared([text, "\n"]):
        gpufpm.write(result, file := io.BytesIO(), "xlsx")
        with zipfile.ZipFile(file) as archive:
            for name in "sheet1", "sheet2":
                tree = ElementTree.fromstring(archive.read(f"xl/worksheets/{name}.xml"))
                assert tree.find(".//{*}f") is tree.find(".//{*}hyperlink") is None
        sheets.append([list(sheet.values) for sheet in openpyxl.load_workbook(file)])
    (labels, required), (_, excluded), (added, _), (groups, sizes) = sheets
    assert labels[1][0] == text
    assert all(text in dict(facts)["Itemsets searched"] for facts in (required, excluded))
    assert added[0][-1] == added[1][-2] == text
    assert {f"count_{text}", r"count_\n", text} <= {cell for row in groups for cell in row}
    assert dict(sizes)[f"Baskets in {text}"] == 2
