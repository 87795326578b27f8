"""Reading what baskets carry, and writing it so that it reads back."""

import random
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpufpm
from gpufpm import GpufpmWarning, InputError, OptionError

LONG = {"transaction_column": "bill", "item_column": "item"}
ALL = {**LONG, "weight_column": "n", "value_column": ["amount", "price"], "group_column": "shop"}
SAVED = Path(__file__).parents[1] / "saved"


def order_lines(baskets, seed=0):
    """Shuffled, with items that a basket has twice, and returns."""
    draw = random.Random(seed)
    lines = [
        (f"B{bill}", f"item {draw.randrange(9)}", bill % 4, draw.randint(-2, 9), cents / 100, shop)
        for bill in range(baskets)
        for shop in [draw.choice([2, 10, 11])]
        for cents in draw.sample(range(1, 900), draw.randint(1, 6))
    ]
    draw.shuffle(lines)
    return pd.DataFrame(lines, columns=["bill", "item", "n", "amount", "price", "shop"])


def expected_of(frame):
    worth, facts = defaultdict(Counter), {}
    for bill, item, weight, amount, price, shop in frame.itertuples(index=False):
        worth[bill][item] += amount * Fraction(str(price))
        facts[bill] = weight, shop
    return [
        {
            "id": bill,
            "items": sorted(items),
            "weight": facts[bill][0],
            "values": [float(items[item]) for item in sorted(items)],
            "group": facts[bill][1],
        }
        for bill, items in worth.items()
    ]


def text_file(folder, text, name="data.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("baskets", [12, 900])
@pytest.mark.parametrize("form", ["frame", "arrow", "chunks", "csv", "german", "parquet"])
def test_every_source_gives_what_the_lines_say(tmp_path, form, baskets):
    source = frame = order_lines(baskets)
    options = {}
    if form == "arrow":
        source = pa.table(frame.astype({"price": "float32"}))
    elif form == "chunks":
        source = (frame[at : at + 31] for at in range(0, len(frame), 31))
    elif form == "parquet":
        frame.to_parquet(source := tmp_path / "lines.parquet")
    elif form != "frame":
        options = {"decimal": ","} if form == "german" else {}
        source = tmp_path / "lines.csv"
        frame.to_csv(source, index=False, sep=";" if options else ",", **options)
    assert gpufpm.read(source, **ALL, **options).to_arrow().to_pylist() == expected_of(frame)


def test_ids_are_the_keys_in_order_of_appearance(tmp_path):
    path = text_file(tmp_path, "day,till,item\nmo,7,a\nmo,7,b\ntu,7,a\nmo,5,c\nmo,7,c\n")
    several = gpufpm.read(path, transaction_column=["day", "till"], item_column="item")
    assert several.ids.tolist() == [("mo", 7), ("tu", 7), ("mo", 5)]
    assert several.to_arrow()["id"][0].as_py() == {"day": "mo", "till": 7}
    one = gpufpm.read(path, transaction_column="till", item_column="item")
    assert (one.ids.tolist(), one.containing(["a", "c"]).ids.tolist()) == ([7, 5], [7])


@pytest.mark.parametrize(
    ("text", "options", "baskets"),
    [
        ("3,x,a,b\n1,y,b\n", {"weight_column": 1, "group_column": 2}, [("a", "b"), ("b",)]),
        ("n,a,b,g\n3,1,1,x\n1,0,1,y\n", {}, [("a", "b"), ("b",)]),
        ('g,items,n\nx,"a,b",3\ny,b,1\n', {"item_column": "items"}, [("a", "b"), ("b",)]),
        ("g,k,n\nx,a,3\ny,b,1\n", {"layout": "table"}, [("k=a",), ("k=b",)]),
    ],
)
def test_weights_and_groups_are_no_items_in_any_layout(tmp_path, text, options, baskets):
    options = {"weight_column": "n", "group_column": "g"} | options
    found = gpufpm.read(text_file(tmp_path, text), **options)
    assert (list(found), found.weights.tolist(), list(found.groups)) == (
        baskets,
        [3, 1],
        ["x", "y"],
    )


def test_a_fimi_file_may_open_its_lines_with_weights(tmp_path):
    found = gpufpm.read(text_file(tmp_path, "30 1 2\n1 2\n", "data.dat"), weight_column=1)
    assert (list(found), found.weights.tolist(), list(found.labels)) == (
        [(1, 2), (2,)],
        [30, 1],
        [1, 2],
    )


@pytest.mark.parametrize("padding", [0, 3000])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("B,b,-1,1,1,x", r"'B', 'b', '-1'.* has the weight -1 in column 'n'"),
        ("B,b,1.5,1,1,x", "has the weight 1.5"),
        ("B,b,,1,1,x", "has no weight"),
        ("B,b,3000000000,1,1,x", "has the weight 3000000000"),
        ("B,b,1,1,free,x", "has 'free' in column 'price'.*`missing='free'`"),
        ('B,b,1,1,"2,550",x', "has '2,550' in column 'price'.*`decimal=','`"),
        ("B,b,1,1,inf,x", "has 'inf' in column 'price'"),
    ],
)
def test_a_bad_cell_is_an_error_that_names_its_row(tmp_path, line, message, padding):
    lines = ["bill,item,n,amount,price,shop", *["A,a,1,1,1,x", "A,b,1,1,1,x"] * (1 + padding)]
    path = text_file(tmp_path, "\n".join([*lines, line, "C,a,1,1,1,x\n"]))
    name = f"row {len(lines):,} of the data" if padding else "line 4"
    with pytest.raises(InputError, match=f"{name} .*{message}"):
        gpufpm.read(path, **ALL)


@pytest.mark.parametrize("memory", [None, "200KB"])
@pytest.mark.parametrize(("column", "what"), [("n", "weights"), ("shop", "groups")])
def test_the_rows_of_a_basket_must_agree(tmp_path, column, what, memory):
    frame = order_lines(300)
    frame.loc[len(frame)] = frame[frame.bill == "B7"].iloc[0]
    frame.loc[len(frame) - 1, column] = 77
    frame.to_csv(path := tmp_path / "lines.csv", index=False)
    with pytest.raises(InputError, match=rf"basket 'B7' have two {what}, \d+ and 77"):
        gpufpm.count(gpufpm.scan(path, **ALL), min_count=9, device="host", memory=memory)


def test_a_row_without_a_group_is_named(tmp_path):
    with pytest.raises(InputError, match=r"line 3 .* has no group in column 'g'"):
        gpufpm.read(text_file(tmp_path, "g,a,b\nx,1,0\n,1,1\n"), group_column="g")


def test_a_missing_value_counts_as_nothing_with_a_warning(tmp_path):
    path = text_file(tmp_path, 'bill,item,price\n1,a,\n1,b,"1,234.5"\n2,a,NA\n2,a,2\n2,,\n')
    with pytest.warns(GpufpmWarning, match="2 rows have no value, and count as 0"):
        found = gpufpm.read(path, **LONG, value_column="price", missing="NA")
    assert (list(found.values), len(found.doubts)) == ([(0, 1234.5), (2,)], 1)


def test_weights_in_memory():
    baskets = [["a"], [], ["a", "b"]]
    for source in baskets, gpufpm.read(baskets), np.array([[1, 0], [0, 0], [1, 1]], bool):
        found = gpufpm.read(source, weights=np.array([2, 5, 1]))
        assert (len(found), found.total_weight, found.item_counts().tolist()) == (3, 8, [3, 1])
    with pytest.raises(OptionError, match="2 numbers for 3 baskets"):
        gpufpm.read(baskets, weights=[1, 2])
    with pytest.raises(InputError, match=r"has 0\.5 for row 2"):
        gpufpm.read(baskets, weights=[1, 0.5, 1])
    with pytest.raises(InputError, match="limit is 2,147,483,647"):
        gpufpm.read(baskets, weights=[2**30] * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value_column": "price", "layout": "table"}, "`value_column` does not apply"),
        ({**LONG, "weights": [1]}, "give `weight_column`"),
        ({**LONG, "decimal": ","}, "`decimal` does not apply"),
        ({**LONG, "quantiles": {"price": 2}}, "`quantiles` does not apply"),
        ({"bins": {"n": 2}, "quantiles": {"n": 2}}, "in both"),
        ({**LONG, "group_column": "item"}, "holds the items"),
        ({**LONG, "group_column": "store"}, "`group_column`: there is no column"),
        ({**LONG, "value_column": "price", "item_separator": "e"}, "has several items"),
    ],
)
def test_options_without_a_meaning_are_refused(options, message):
    with pytest.raises(gpufpm.Error, match=message):
        gpufpm.read(order_lines(5), **options)


@pytest.mark.parametrize("memory", [None, "200KB"])
def test_long_baskets_are_left_out_with_a_warning(tmp_path, memory):
    frame = order_lines(400)
    frame.to_csv(path := tmp_path / "lines.csv", index=False)
    rows = expected_of(frame)
    short = [row for row in rows if len(row["items"]) <= 3]
    weight, kept = (sum(row["weight"] for row in each) for each in (rows, short))
    message = f"left out {weight - kept} of {weight} baskets, which have more than 3 items"
    with pytest.warns(GpufpmWarning, match=message):
        found = gpufpm.read(path, **ALL, max_basket_len=3)
    assert found.to_arrow().to_pylist() == short
    options = {"min_count": 3, "device": "host"}
    with pytest.warns(GpufpmWarning, match=message):
        mined = gpufpm.mine(gpufpm.scan(path, **ALL, max_basket_len=3), memory=memory, **options)
    assert mined.equals(gpufpm.mine(found, **options))
    assert mined.run.transactions == kept


def test_quantiles_hold_equal_counts_and_their_edges_cut_new_data():
    frame = pd.DataFrame({"age": [age**2 for age in range(100)], "same": 5})
    found = gpufpm.read(frame, quantiles={"age": 4, "same": 3})
    assert found.bins == {"age": [625, 2500, 5625], "same": []}
    assert sorted(found.item_counts()) == [25, 25, 25, 25, 100]
    assert list(gpufpm.read(frame[60:], bins=found.bins)) == list(found[60:])
    assert gpufpm.read(frame, bins={"age": 3}).bins == {"age": [3270, 6530]}


@pytest.mark.parametrize("option", ["bins", "quantiles"])
def test_bins_of_weighted_rows_are_those_of_the_repeated_rows(option):
    frame = pd.DataFrame({"age": [1, 2, 3, 5, 8, 13, 21, 99], "n": [9, 1, 1, 1, 4, 1, 7, 0]})
    repeated = frame.loc[frame.index.repeat(frame.n), ["age"]]
    cuts = {option: {"age": 3}}
    assert gpufpm.read(frame, weight_column="n", **cuts).bins == gpufpm.read(repeated, **cuts).bins


def odd_baskets():
    keys = ["12", "=1+1", 'a "b", c', "007"]
    frame = pd.DataFrame({"bill": keys, "item": ["7", "=é", 'x "y", z', None], "day": 3})
    return {
        "all": gpufpm.read(order_lines(900), **ALL),
        "numbers": gpufpm.read([[1, 2], [], [2]], weights=[1, 0, 7])[[2, 2, 1]],
        "text": gpufpm.read(frame, **LONG, group_column="bill"),
        "digits": gpufpm.read(frame, **LONG, group_column="bill")[:1],
        "pairs": gpufpm.read(frame, transaction_column=["bill", "day"], item_column="item"),
        "none": gpufpm.read([]),
    }


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_written_baskets_read_back_equal(tmp_path, suffix):
    for name, baskets in odd_baskets().items():
        path = tmp_path / f"{name}.{suffix}"
        assert gpufpm.write(baskets, path) == len(baskets)
        again = gpufpm.read(path)
        assert again.equals(baskets), name
        assert again.ids.tolist() == baskets.ids.tolist()


def test_saved_text_holds_no_formula_and_a_later_version_is_refused(tmp_path):
    gpufpm.write(odd_baskets()["text"], path := tmp_path / "baskets.csv")
    cells = pd.read_csv(path, dtype=str).to_numpy().ravel()
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    path.write_bytes(path.read_bytes().replace(b",2\n", b",4\n"))
    with pytest.raises(InputError, match="format version 4"):
        gpufpm.read(path)
    with pytest.raises(OptionError, match="no form for weights"):
        gpufpm.write(odd_baskets()["numbers"], tmp_path / "baskets.dat")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_saved_samples_still_load(suffix):
    found = gpufpm.read(SAVED / f"baskets-2.{suffix}")
    assert found.to_arrow().to_pylist() == expected_of(order_lines(5))
