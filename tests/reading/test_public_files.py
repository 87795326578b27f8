"""Public files as analysts have them, each read in one call."""

import random

import pytest

import gpufpm

RETAIL = {"transaction_column": "InvoiceNo", "item_column": "Description"}
BAKERY = {"transaction_column": "Transaction", "item_column": "Item"}
MEMBERS = {"transaction_column": ["Member_number", "Date"], "item_column": "itemDescription"}
# The file and its options; baskets and items; a support with its itemsets, and rules at 0.5.
WILD = [
    ("groceries.csv", {}, 9835, 169, 0.01, 333, 15),
    ("grocery_basket_int.csv", {}, 9835, 169, 0.01, 333, 15),
    ("store_data.csv", {}, 7501, 119, 0.01, 257, 2),
    ("Market_Basket_Optimisation.csv", {"drop_columns": 1}, 7501, 119, 0.01, 257, 2),
    ("store_data_tid_quoted.csv", {"item_column": "items"}, 7501, 118, 0.01, 260, 1),
    ("Groceries_dataset.csv", MEMBERS, 14963, 167, 0.001, 750, 0),
    ("BreadBasket_DMS.csv", BAKERY, 9531, 95, 0.01, 63, 12),
    ("BreadBasket_DMS.csv", {**BAKERY, "missing": "NONE"}, 9531, 94, 0.01, 59, 11),
    ("OnlineRetail_latin1.csv", {**RETAIL, "encoding": "latin-1"}, 2342, 2811, 0.02, 323, 42),
    ("OnlineRetail_semicolon_bom.csv", RETAIL, 512, 1979, 0.04, 62, 27),
    ("Online Retail.xlsx", RETAIL, 303, 1597, 0.06, 23, None),
    ("basket_analysis.csv", {}, 999, 16, 0.1, 169, 97),
    ("supermarket.arff", {}, 4627, 124, 0.15, 2066, 8489),
    ("mushrooms.csv", {"layout": "table"}, 8124, 118, 0.3, 2733, 79436),
    ("contextPasquierWithNames.txt", {}, 5, 5, 0.4, 15, None),
]


@pytest.mark.filterwarnings("error", "ignore:merged items")
@pytest.mark.parametrize(("name", "options", "baskets", "items", "support", "sets", "rules"), WILD)
def test_wild_file(data_folder, name, options, baskets, items, support, sets, rules):
    data = gpufpm.read(data_folder / "wild" / name, **options)
    assert (len(data), len(data.labels)) == (baskets, items)
    itemsets = gpufpm.mine(data, min_support=support, algorithm="apriori", device="host")
    assert len(itemsets) == sets
    if rules is not None:
        assert len(gpufpm.find_rules(itemsets, min_confidence=0.5)) == rules


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, options) for name, options, *_ in WILD if options and "missing" not in options],
)
def test_without_options_the_error_shows_the_columns(data_folder, name, options):
    options = dict(options)
    with pytest.raises(gpufpm.InputError) as caught:
        gpufpm.read(data_folder / "wild" / name, encoding=options.pop("encoding", None))
    for option, value in options.items():
        assert f"`{option}=" in str(caught.value)
        if option.endswith("_column"):
            names = value if isinstance(value, list) else [value]
            assert all(f"  {name!r}" in str(caught.value) for name in names)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "baskets", "items"),
    [
        ("chess", 3196, 75),
        ("mushrooms", 8416, 119),
        ("t25i10d10k", 9976, 929),
        ("c20d10k", 10000, 192),
        ("T10I4D100K", 100000, 870),
        ("retail", 88162, 16470),
        ("connect", 67557, 129),
        ("BMS-WebView-2", 77512, 3340),
    ],
)
def test_fimi_file(data_folder, name, baskets, items):
    data = gpufpm.read(data_folder / "fimi" / f"{name}.dat")
    assert (len(data), len(data.labels)) == (baskets, items)
    assert {type(label) for label in data.labels} == {int}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"wild/{name}", options) for name, options, *_ in WILD if name.endswith(".csv")),
        *((f"fimi/{name}.dat", {}) for name in ("chess", "retail", "BMS-WebView-2")),
    ],
)
def test_slices_pass_without_a_word(data_folder, save, outcome, name, options):
    lines = (data_folder / name).read_bytes().splitlines(keepends=True)
    headless = name.startswith(("fimi", "wild/Market")) or name.endswith(("ies.csv", "data.csv"))
    header, rng = [] if headless else lines[:1], random.Random(name)
    for size in [5, 10, 20, 50, 100, 300] * 3:
        start = rng.randrange(1, len(lines) - size)
        path = save(b"".join(header + lines[start : start + size]), f"slice{name[-4:]}")
        assert outcome(path, **options)[1] == [], (start, size)
