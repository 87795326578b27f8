"""Files as analysts have them, each in one call."""

import shlex

import pytest

RETAIL = "--transaction-column InvoiceNo --item-column Description"
BAKERY = "--transaction-column Transaction --item-column Item"
MEMBERS = "--transaction-column Member_number --transaction-column Date"
FILES = [  # name, flags, baskets, support, itemsets, rules at confidence 0.5
    ("groceries.csv", "", 9835, 0.01, 333, 15),
    ("grocery_basket_int.csv", "", 9835, 0.01, 333, 15),
    ("store_data.csv", "", 7501, 0.01, 257, 2),
    ("Market_Basket_Optimisation.csv", "--drop-columns 1", 7501, 0.01, 257, 2),
    ("store_data_tid_quoted.csv", "--item-column items", 7501, 0.01, 260, 1),
    ("Groceries_dataset.csv", f"{MEMBERS} --item-column itemDescription", 14963, 0.001, 750, 0),
    ("BreadBasket_DMS.csv", BAKERY, 9531, 0.01, 63, 12),
    ("BreadBasket_DMS.csv", f"{BAKERY} --exclude NONE", 9531, 0.01, 59, 11),
    ("OnlineRetail_latin1.csv", f"{RETAIL} --encoding latin-1", 2342, 0.02, 323, 42),
    ("OnlineRetail_semicolon_bom.csv", RETAIL, 512, 0.04, 62, 27),
    ("Online Retail.xlsx", RETAIL, 303, 0.06, 23, None),
    ("basket_analysis.csv", "", 999, 0.1, 169, 97),
    ("supermarket.arff", "", 4627, 0.15, 2066, 8489),
    ("mushrooms.csv", "--layout table", 8124, 0.3, 2733, 79436),
    ("contextPasquierWithNames.txt", "", 5, 0.4, 15, None),
]


@pytest.mark.parametrize(("name", "flags", "baskets", "support", "itemsets", "rules"), FILES)
def test_a_wild_file(cli, data_folder, name, flags, baskets, support, itemsets, rules):
    path = shlex.quote(str(data_folder / "wild" / name))
    arguments = f"{path} {flags} --min-support {support} --format jsonl"
    done = cli(f"mine {arguments}")
    assert done.stdout.count("\n") == itemsets
    assert f"{itemsets:,} frequent itemsets from {baskets:,} transactions" in done.stderr
    if rules is not None:
        assert cli(f"rules {arguments} --min-confidence 0.5").stdout.count("\n") == rules
