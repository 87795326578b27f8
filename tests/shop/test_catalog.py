"""Reading a catalog, as programs make it and as people save it."""

import pickle
from collections import Counter
from pathlib import Path

import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufpm

HOST = {"device": "host"}
BASKETS = [[8, 9], [8, 10], [9, 10, 11], [8, 9, 11]]
HEADER = ["sku", "name", "category", "department"]
ROWS = [
    [8, "brie", "Cheese", "Dairy"],
    [9, "crème", "Cream", "Dairy"],
    [10, "rye", "Bread", "Bakery"],
    [11, "bun", "Bread", "Bakery"],
    [12, "unsold", "Soap", "Home"],
]
COLUMNS = {"catalog_key": "sku", "name_column": "name", "levels": HEADER[2:]}
NAMED = [["brie", "crème"], ["brie", "rye"], ["bun", "crème", "rye"], ["brie", "bun", "crème"]]
CATEGORIES = {"category=Bread": 3, "category=Cheese": 3, "category=Cream": 3}


def table(rows=ROWS):
    return pa.table(dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True)))


def text(rows=ROWS, separator=",", header=HEADER):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def read(catalog, baskets=BASKETS, **options):
    return gpufpm.read(baskets, catalog=catalog, **COLUMNS | options)


def lists(baskets):
    return [list(basket) for basket in baskets]


def counts(baskets, level="category"):
    found = gpufpm.mine(baskets, min_count=1, max_len=1, level=level, **HOST)
    return {item: count for (item,), count in found}


def is_right(baskets):
    return lists(baskets) == NAMED and counts(baskets) == CATEGORIES


SAVED = {
    "plain": text().encode(),
    "semicolons": text(separator=";").replace("\n", "\r\n").encode("utf-8-sig"),
    "title": ("Products,,,\n,,,\n" + text()).encode(),
    "padded": text(separator=" , ").encode(),
    "header case": text(header=["SKU", "Name", "CATEGORY", " Department"]).encode(),
    "float keys": text([[f"{key}.0", *facts] for key, *facts in ROWS]).encode(),
    "repeated row": text([*ROWS, ROWS[0]]).encode(),
    "blank rows": text([*ROWS[:2], [""] * 4, *ROWS[2:], ["", "5 products", "", ""]]).encode(),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_as_people_save_it(kind, tmp_path):
    (tmp_path / "products.csv").write_bytes(SAVED[kind])
    assert is_right(read(tmp_path / "products.csv"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_it_has_its_own_encoding(encoding, tmp_path):
    (tmp_path / "products.txt").write_bytes(text(separator="\t").encode(encoding))
    with pytest.raises(gpufpm.InputError, match=f"the catalog: .*`catalog_encoding='{encoding}'`"):
        read(tmp_path / "products.txt")
    assert is_right(read(tmp_path / "products.txt", catalog_encoding=encoding))


def test_orders_and_catalog_in_one_workbook(tmp_path):
    book, path = pytest.importorskip("openpyxl").Workbook(), tmp_path / "shop.xlsx"
    lines = [[at, item] for at, basket in enumerate(BASKETS) for item in basket]
    for name, rows in ("Orders", [["receipt", "sku"], *lines]), ("Products", [HEADER, *ROWS]):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    orders = {"sheet": "Orders", "transaction_column": "receipt", "item_column": "sku"}
    with pytest.raises(gpufpm.InputError, match=r"the catalog: the sheets are .*`catalog_sheet"):
        read(path, path, **orders)
    assert is_right(read(path, path, catalog_sheet="products", **orders))


def test_levels_that_cross_are_not_taken_for_the_wrong_way_round():
    rows = [[key, "tea", ["own", "other"][key % 2], "XYZ"[key // 2 % 3]] for key in range(8, 14)]
    assert len(counts(read(table(rows)))) == 4
    swapped = read(table(), levels=["department", "category"], check=False)
    assert counts(swapped) == CATEGORIES


def test_frames_parquet_and_workbooks(tmp_path):
    pq.write_table(table(), tmp_path / "products.parquet")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Our products"], [], HEADER, *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "products.xlsx")
    frame = table().to_pandas()
    frames = [frame, frame.set_index("sku"), frame.astype("category"), frame.astype({"sku": float})]
    chunked = pa.concat_tables([table(ROWS[:3]), table(ROWS[2:])])
    for catalog in [*tmp_path.iterdir(), *frames, chunked]:
        assert is_right(read(catalog))


@pytest.mark.parametrize("in_catalog", [int, str, float])
@pytest.mark.parametrize("in_baskets", [int, str, float])
def test_keys_match_as_numbers_or_as_text(in_catalog, in_baskets):
    catalog = table([[in_catalog(key), *facts] for key, *facts in ROWS])
    assert is_right(read(catalog, [list(map(in_baskets, basket)) for basket in BASKETS]))


@pytest.mark.filterwarnings("ignore:the catalog lacks")
@pytest.mark.parametrize("base", [-5000, 2**63 - 5000])
def test_many_numeric_keys(base):
    keys = [base + 7 * number % 9001 for number in range(6000)]
    catalog = pa.table({"sku": pa.array(keys, "int64" if base < 0 else "uint64")})
    catalog = catalog.append_column("category", pa.array([key % 3 for key in keys]))
    sold = range(base - 2, base + 9010)
    baskets = gpufpm.read(
        [[item] for item in sold], catalog=catalog, catalog_key="sku", levels="category"
    )
    listed = set(keys)
    expected = Counter(f"category={item % 3}" if item in listed else str(item) for item in sold)
    assert counts(baskets) == expected


def test_two_levels_with_many_categories():
    keys = range(200)
    catalog = pa.table(
        {"sku": keys, "a": [key % 70 for key in keys], "b": [key % 60 for key in keys]}
    )
    options = {"catalog": catalog, "catalog_key": "sku", "levels": ["a", "b"]}
    baskets = gpufpm.read([[key] for key in keys], **options)
    assert counts(baskets, "a") == {f"a={key % 70} ({key % 60})": 1 for key in keys}


def test_what_people_type_matches_in_any_case(tmp_path):
    rows = [["ab-8", *ROWS[0][1:]], ["AB-9", *ROWS[1][1:]], ["Ab-10", *ROWS[2][1:]]]
    rows += [["ab-11", "bun", "BREAD", "Bakery"], ["ab-12", "loaf", "Bread", "Bakery"]]
    (tmp_path / "products.csv").write_text(text(rows), encoding="utf-8")
    with pytest.warns(gpufpm.GpufpmWarning, match="'BREAD' into 'Bread'"):
        baskets = read(tmp_path / "products.csv", [[f"AB-{n}" for n in each] for each in BASKETS])
    assert is_right(baskets)


def test_the_key_is_named_as_the_item_column():
    lines = [{"receipt": at, "sku": item} for at, basket in enumerate(BASKETS) for item in basket]
    columns = {"transaction_column": "receipt", "item_column": "sku", "catalog_key": None}
    assert is_right(read(table(), pa.Table.from_pylist(lines), **columns))


def test_two_items_with_one_name_stay_two():
    rows = [[8, "tea", "a", "X"], [9, "tea", "a", "X"], [10, None, "a", "X"], [11, "10", "a", "X"]]
    assert counts(read(table(rows)), None) == {"tea (8)": 3, "tea (9)": 3, "10": 2, "10 (11)": 2}


def test_an_item_that_the_catalog_lacks_keeps_its_key():
    with pytest.warns(gpufpm.GpufpmWarning, match="lacks 2 of the 4 items, such as 8") as caught:
        baskets = read(table(ROWS[2:]))
        assert counts(baskets) == {"8": 3, "9": 3, "category=Bread": 3}
    assert len(caught) == 1


def test_an_item_is_named_by_its_key_or_its_name():
    baskets = read(table())
    for brie in 8, "8", "brie":
        assert len(baskets.containing([brie])) == 3
        found = gpufpm.mine(baskets, min_count=2, include=brie, **HOST)
        assert oracle.as_dict(found) == {frozenset(["brie"]): 3, frozenset(["brie", "crème"]): 2}


def test_baskets_keep_their_catalog(tmp_path):
    baskets = read(table())
    assert is_right(pickle.loads(pickle.dumps(baskets)))
    assert is_right(gpufpm.Transactions.concatenate([baskets[:1], baskets[1:]]))
    for format in "csv", "parquet":
        gpufpm.write(baskets, tmp_path / f"baskets.{format}")
        assert is_right(read(table(), tmp_path / f"baskets.{format}"))
    loaded = gpufpm.read(tmp_path / "baskets.parquet")
    assert is_right(loaded) and len(loaded.containing([8])) == 3
    gpufpm.write(gpufpm.read(baskets[[0, 1, 2, 3] * 1000]), tmp_path / "many.parquet")
    options = {"min_count": 3000, "level": "category", "memory": "100kB", **HOST}
    found = gpufpm.mine(tmp_path / "many.parquet", **options)
    assert {item for (item,), _ in found} == set(CATEGORIES) and "shuffle" in found.run.seconds


def test_the_sample_of_saved_baskets_has_its_catalog():
    assert is_right(gpufpm.read(Path(__file__).parents[1] / "saved/baskets-catalog.parquet"))


def test_a_saved_catalog_is_one_and_whole(tmp_path):
    path = tmp_path / "baskets.parquet"
    with pytest.raises(gpufpm.OutputError, match="must have one catalog"):
        gpufpm.write([read(table()), read(table(ROWS[:4]))], path)
    gpufpm.write([read(table()), read(table())], path)
    pq.write_table(pq.read_table(path).replace_schema_metadata({"gpufpm_catalog": "{}"}), path)
    with pytest.raises(gpufpm.InputError, match="is not as it was saved"):
        gpufpm.read(path)


def test_a_name_of_several_columns():
    rows = [[8, "soft", "Cheese", "X"], [9, None, "Cream", "X"], *ROWS[2:]]
    baskets = read(table(rows), name_column=["category", "name"])
    assert list(baskets.labels) == ["Bread bun", "Bread rye", "Cheese soft", "Cream"]


@pytest.mark.filterwarnings("ignore:the catalog lacks")
def test_a_workbook_says_what_a_rule_lies_across(tmp_path):
    options = {"min_count": 2, "min_confidence": 1, "across": "department", **HOST}
    baskets = read(table(ROWS[1:]), [[8, 9, 11], [8, 9, 11], [8], [9], [8, 9], [8, 11], [11]])
    gpufpm.write(gpufpm.find_rules(baskets, **options), tmp_path / "rules.xlsx")
    header, row = (
        pytest.importorskip("openpyxl").load_workbook(tmp_path / "rules.xlsx").active.values
    )
    assert row[:2] == ("bun, crème", "8")
    assert list(zip(header, row, strict=True))[-2:] == [
        ("antecedent_department", "Bakery, Dairy"),
        ("consequent_department", "(none)"),
    ]


def test_saved_rules_refuse_keys_without_the_catalog(tmp_path):
    rules = gpufpm.find_rules(read(table()), min_count=2, min_confidence=0.6, **HOST)
    gpufpm.write(rules, tmp_path / "rules.csv")
    loaded = gpufpm.read_rules(tmp_path / "rules.csv")
    offers = rules.recommend([[8]]), loaded.recommend([["brie"]])
    for found in (*offers, loaded.recommend(read(table(), [[8]]))):
        assert [offer.item for offer in found[0]] == ["crème"]
    assert loaded.recommend([["unsold"]])[0] == []
    with pytest.raises(gpufpm.InputError, match="read the carts with `catalog` and `name_column`"):
        loaded.recommend([[8]])
    with pytest.raises(gpufpm.InputError, match="read the baskets of `fill` with `catalog`"):
        loaded.recommend([["brie"]], fill=BASKETS)


@pytest.mark.parametrize(
    ("catalog", "options", "message"),
    [
        (table(), {"catalog_key": "name", "name_column": None}, "matches no item.*'brie'.* 8"),
        (table(), {"catalog_key": None}, "give `catalog_key`"),
        (table(), {"catalog_key": "id"}, "the catalog.*`catalog_key`.*'id'"),
        (table(), {"name_column": "title"}, "the catalog.*`name_column`.*'title'"),
        (table(), {"levels": ["aisle"]}, "the catalog.*`levels`.*'aisle'"),
        (table(), {"levels": ["category", "Category"]}, "`levels` names a column twice"),
        (table(), {"levels": ["department", "category"]}, "narrowest first"),
        (table([*ROWS, [8, "brie", "Soft", "Dairy"]]), {}, "8 is listed twice.*'Cheese'.*'Soft'"),
        (table([[8, "brie", "", "Dairy"]]), {}, "column 'category' is empty in every row"),
        (table()[:0], {}, "no row has a key"),
        ({8: "brie"}, {}, "`catalog` is a file or a dataframe, not a dict"),
        (table(), {"catalog_sheet": 1}, "`catalog_sheet` does not apply"),
        (table(), {"catalog_encoding": "klingon"}, "`catalog_encoding`"),
        ("nowhere.csv", {}, "nowhere.csv"),
        (None, {}, "is about `catalog`: give that too"),
    ],
)
def test_a_wrong_catalog_is_named(catalog, options, message):
    with pytest.raises(gpufpm.Error, match=message):
        read(catalog, **options)
