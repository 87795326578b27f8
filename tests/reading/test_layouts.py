"""What each layout means, and what is refused."""

import openpyxl
import pytest

from gpufpm.reading.reader import open_source

pytestmark = pytest.mark.filterwarnings("error")
LONG = {"transaction_column": "id", "item_column": "item"}
PAIRS = {"transaction_column": 1, "item_column": 2}
NO_IDS, FLAGS = {"drop_columns": 1}, {"layout": "onehot"}


@pytest.mark.parametrize(
    "text",
    [
        "a",
        "a,b",
        "a\nb\n",
        "a,b\nb,c\na,c\n",
        "a,b\na,b\n",
        "a,b\nc\n",
        "a,b,c\na,b,c\na,b\na,c\nb,d\nd\n",
        "1,2,3\n2,3\n1\n",
        "1,2,3\n4,5\n",
        "item1,item2\nitem3\n",
        "milk\nbread,butter\n",
        "a,b\n" * 30 + "c,d\n" * 30,
        'tv 32",cable\ncable\n',
    ],
)
def test_plain_baskets_need_no_option(save, sets, text):
    assert sets(save(text)) == [set(line.split(",")) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1,tea,jam\n2,tea\n3\n", NO_IDS, ["tea jam", "tea", ""]),
        ("T10,tea,jam\nT20,tea\n", NO_IDS, ["tea jam", "tea"]),
        ("2,tea,jam\n1,tea\n1,jam\n", NO_IDS, ["tea jam", "tea", "jam"]),
        ("Item(s),Item 1,Item 2\n2,tea,jam\n1,tea,\n1,jam,\n", NO_IDS, ["tea jam", "tea", "jam"]),
        ("TID,Item1,Item2\nx,tea,jam\ny,tea,\n", NO_IDS, ["tea jam", "tea"]),
        ("2024-01-01,tea,jam\n2024-01-02,tea\n", NO_IDS, ["tea jam", "tea"]),
        ("Invoice,Item\n1,tea\n1,jam\n2,tea\n", PAIRS, ["tea jam", "tea"]),
        ("1,tea\n1,jam\n2,tea\n", PAIRS, ["tea jam", "tea"]),
        ("ann,tea\nann,jam\nbob,tea\n", PAIRS, ["tea jam", "tea"]),
        ("id,tea,jam\n7,1,1\n9,1,0\n", NO_IDS, ["tea jam", "tea"]),
        ("id,tea,jam\n0,1,1\n1,1,0\n2,0,1\n", NO_IDS, ["tea jam", "tea", "jam"]),
        ("tea,jam\nyes,yes\nyes,no\n", FLAGS, ["tea jam", "tea"]),
        ("tea,jam,ham\nx,x,\nx,,\n,,x\n", FLAGS, ["tea jam", "tea", "ham"]),
        ("tea,jam,ham\n3,1,0\n1,0,0\n0,0,2\n", FLAGS, ["tea jam", "tea", "ham"]),
        ("tea jam\ntea\n", {"separator": "space"}, ["tea jam", "tea"]),
    ],
)
def test_a_refusal_names_the_options_that_read_the_file(
    save, sets, refusal, text, options, expected
):
    message = refusal(path := save(text))
    assert all(f"`{name}=" in message for name in options)
    assert sets(path, **options) == [set(basket.split()) for basket in expected]


def test_quotes_hold_separators_and_line_ends_across_pieces(save):
    text = "id,item\n" + '1,"tea,\ngreen"\n1,5" nail\n2,"say ""hi"""\n' * 3
    for size in range(1, 40, 3):
        source = open_source(save(text), **LONG).split(size)
        assert list(source.join(source.pieces(size))) == [('5" nail', "tea,\ngreen"), ('say "hi"',)]


def test_long_keys_are_text_and_empty_baskets_count(save, sets):
    text = "id,item\n7,a\n007,b\n8,\n 7,a\n7,c\n,\né,a\ne\u0301,b\n"
    assert sets(save(text), **LONG) == [{"a", "c"}, {"b"}, set(), {"a", "b"}]


def test_key_columns_are_not_run_together(save, sets):
    path = save("a,b,item\n1,11,x\n11,1,y\n")
    assert sets(path, transaction_column=["a", "b"]) == [{"x"}, {"y"}]


@pytest.mark.parametrize(
    "cells",
    [
        ["a b;c", "c"],
        ["a b | c", "c"],
        ["\"['a b', 'c']\"", "['c']"],
        ['"[""a b"",""c""]"', '"[""c""]"'],
        ['"{a b,c}"', "{c}"],
    ],
)
def test_a_basket_in_a_cell(save, sets, cells):
    expected = [{"a b", "c"}, {"c"}]
    assert sets(save("id,item\n1,{}\n2,{}\n".format(*cells)), item_column="item") == expected
    assert sets(save("item\n{}\n{}\n".format(*cells)), item_column="item") == expected


def test_cells_of_baskets_with_keys(save, sets):
    path = save("id,item\n1,a+b\n2,a\n1,c\n")
    assert sets(path, item_separator="+", **LONG) == [{"a", "b", "c"}, {"a"}]


def test_onehot_spellings_and_quantities(save, sets):
    assert sets(save(",a,b\nx,True,\ny,false,1.0\nz,,\n")) == [{"a"}, {"b"}, set()]
    assert sets(save("a,b\n3,0\n0,0\n1,0.5\n"), layout="onehot") == [{"a"}, set(), {"a", "b"}]
    assert sets(save("1,0\n1,1\n"), layout="onehot", header=False) == [{1}, {1, 2}]


def test_table(save, sets):
    path = save("colour,size\nred,?\nNA,2\n,2\n")
    assert sets(path, layout="table") == [{"colour=red"}, {"colour=NA", "size=2"}, {"size=2"}]
    assert sets(path, layout="table", missing="NA")[:2] == [{"colour=red", "size=?"}, {"size=2"}]


def test_table_with_too_many_values(save, sets, refusal):
    rows = [f"{'fm'[age % 2]},{age}\n" for age in range(101)]
    paths = [save("sex,age\n" + "".join(rows[at : at + 40]), f"{at}.csv") for at in (0, 40, 80)]
    message = refusal(paths, layout="table")
    assert "`drop_columns='age'`" in message
    assert "`bins={'age': 5}`" in message
    assert sets(paths, layout="table", drop_columns="age")[:2] == [{"sex=f"}, {"sex=m"}]
    assert sets(paths, max_values=101)[100] == {"sex=f", "age=100"}
    quarters = sets(paths, bins={"AGE": 4}, drop_columns="sex")
    expected = ["[-inf, 25)"] * 25 + ["[25, 50)"] * 25 + ["[50, 75)"] * 25 + ["[75, inf)"] * 26
    assert quarters == [{f"age={name}"} for name in expected]
    assert sets(paths, bins={"age": [17.5]})[18] == {"sex=f", "age=[17.5, inf)"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("id,item\n1,a\n,b\n", LONG, "'b' has nothing in column 'id'"),
        ("id,item\n1,a\n2,b,c\n", LONG, "line 3"),
        ("id,item\n1,a\n2 rows\n", LONG, "line 3"),
        ('id,item\n1,"a\n2,b\n', LONG, "line 2 opens a quote"),
        ('a,b\n"a,b\nc,"d"\n', {}, "line 2 opens a quote"),
        ("id,what\n1,a\n", LONG, "no column 'item'; the columns are 'id', 'what'"),
        ("id,item,Item \n1,a,b\n", {**LONG, "item_column": "ITEM"}, "columns 2 and 3"),
        ("id,item\n1,a\n1,b\n", {"item_column": "item"}, "`transaction_column=...`"),
        ("id,item\n1,5\n1,6\n", {"item_column": "item"}, "`transaction_column=...`"),
        ('id,item\n1,"a,b"\n2,"b,c"\n3,"c,a"\n', LONG, "`item_separator=','`"),
        ("id,item\n1,a\n", {"layout": "long"}, "`item_column=...`"),
        ("id,item\n1,a\n", {**LONG, "item_column": 1}, "is both"),
        ("x,y\n1,y\n", {"transaction_column": 1, "item_column": 2}, "`header=True`"),
        ("a,b;c\nd;e,f\n", {}, "`separator=';'`"),
        ("a,b\n" + "1,0\n" * 3000 + "3,0\n", {}, "column 'a' holds '3'"),
        ("a,b\n1,-1\n", {"layout": "onehot"}, "column 'b' holds '-1'"),
        ("a,,b\n1,1,0\n", {}, "column 2 has no name"),
        ("a,a\nx,y\n", {"layout": "table"}, "2 columns are named 'a'"),
        ("x,y\nx,z\nw,y\n", {"layout": "table"}, "`header=True`"),
        ("a,b\nn/a,x\n", {"bins": {"a": 2}}, "`missing=['?', 'n/a']`"),
        ("a,b\n", {"layout": "wide"}, "`layout` is one of"),
        ("a,b\n", {"encoding": "utf-9"}, "no text encoding"),
        ("a,b\n", {"separator": ",,"}, "`separator` is one"),
        ("a,b\n", {"skip_rows": -1}, "`skip_rows`"),
        ("a,b\n", {"bins": {"a": [2, 1]}}, "ascending"),
        ("a,b\n", {"sheet": 1}, "`sheet` does not apply"),
        ("a,b\n", {**FLAGS, "item_separator": ";"}, "`item_separator` does not apply"),
        ("a,b\n", {"sep": ";"}, "`sep` is not an option"),
    ],
)
def test_refusal_names_the_cause(save, refusal, text, options, cause):
    assert cause in refusal(save(text), **options)


def test_arff(save, sets, refusal):
    top = "% note\n@RELATION r\n@attribute 'a b' {no, 'y, z'}\n@ATTRIBUTE n numeric\n@data\n"
    path = save(top + "'y, z', 2 % note\n\n?,3\n{1 4}\n{0 'y, z'}\n", "a.txt")
    assert sets(path) == [{"a b=y, z", "n=2"}, {"n=3"}, {"a b=no", "n=4"}, {"a b=y, z", "n=0"}]
    assert "line 6" in refusal(save(top + "no\n", "a.arff"))
    assert "line 6" in refusal(save(top + "{2 x}\n", "a.arff"))
    assert "no @data" in refusal(save("@relation r\n", "a.arff"))


def test_a_workbook_with_several_sheets(tmp_path, sets, refusal):
    book = openpyxl.Workbook()
    book.create_sheet("May")["C4"] = "tea"
    book.create_sheet("June").append([7, 1.5])
    book.save(path := tmp_path / "a.xlsx")
    assert "the sheets are 'May', 'June'" in refusal(path)
    assert sets(path, sheet="may") == sets(path, sheet=2, skip_rows=3) == [{"tea"}]
    assert sets(path, sheet="June") == [{"7", "1.5"}]
    assert "no sheet 'July'" in refusal(path, sheet="July")
