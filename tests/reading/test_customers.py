"""Customers, and any other declared column, from every layout to every place that baskets go."""

import random
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpufpm
from gpufpm.columns import FURTHER_OF_BASKETS
from gpufpm.frozen import frozen
from gpufpm.options import reading as options

ITEMS = ["tea", "milk", "jam", "eggs", "bread", "rice"]
WHO_WHEN = {"customer_column": "who", "time_column": "when"}
LONG = {"transaction_column": "receipt", "item_column": "item"}


def invent(receipts):
    """For each receipt its items, its customer if any, and its day."""
    rng = random.Random(1)
    return [
        (
            sorted(rng.sample(ITEMS, rng.randint(1, 4))),
            None if rng.random() < 0.1 else f"c{rng.randrange(40)}",
            datetime(2024, rng.randint(1, 12), rng.randint(1, 28)),
        )
        for _ in range(receipts)
    ]


def lines_of(shop):
    rows = [
        (receipt, item, who, when, len(item) / 4, 1 + receipt % 3, f"store {receipt % 2}")
        for receipt, (items, who, when) in enumerate(shop)
        for item in items
    ]
    return pd.DataFrame(rows, columns=["receipt", "item", "who", "when", "price", "times", "store"])


def rows(baskets):
    return list(zip(map(list, baskets), baskets.customers, baskets.times.tolist(), strict=True))


SHOP = invent(60)
LINES = lines_of(SHOP)


def layouts():
    items, who, when = zip(*SHOP, strict=True)
    both = pd.DataFrame({"who": who, "when": when}).astype({"when": "datetime64[ns]"})
    flags = pd.DataFrame([{item: int(item in basket) for item in ITEMS} for basket in items])
    return {
        "long": (LINES, LONG),
        "cells": (both.join(pd.DataFrame(map(pd.Series, items)).add_prefix("item ")), {}),
        "one cell": (
            both.assign(items=list(map("|".join, items))),
            {"item_column": "items", "item_separator": "|"},
        ),
        "onehot": (both.join(flags), {}),
        "table": (flags.join(both), {"layout": "table", "missing": 0}),
    }


@pytest.mark.parametrize("layout", layouts())
@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "xlsx"])
def test_every_layout_has_customers_and_times(tmp_path, layout, form):
    source, given = layouts()[layout]
    if form != "frame":
        path = tmp_path / f"shop.{form}"
        getattr(source, "to_excel" if form == "xlsx" else f"to_{form}")(path, index=False)
        source = path
    found = rows(gpufpm.read(source, **given, **WHO_WHEN))
    assert [([item.removesuffix("=1") for item in items], *rest) for items, *rest in found] == SHOP


def test_they_may_stand_on_one_row_of_a_basket(save):
    lines = LINES.copy()
    lines.loc[lines.duplicated("receipt", keep="last"), ["who", "when"]] = None
    for source in lines, save(lines.to_csv(index=False)):
        assert rows(gpufpm.read(source, **LONG, **WHO_WHEN)) == SHOP


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("7,a,ann,1\n8,a,bob,1\n7,b,bob,1", "basket 7 have two customers, 'ann' and 'bob'"),
        ("7,a,ann,1\n7,b,ann,2", "basket 7 have two times, 1 and 2"),
        ("7,a,ann,2024-03-01\n7,b,ann,2024-03-02", "two times, '2024-03-01' and '2024-03-02'"),
        ("7,a,ann,1\n8,b,ann,", "basket 8 has no time"),
        ("7,a,ann,1\n8,b,NULL,1", "has 'NULL' in column 'who'; give `missing='NULL'`"),
        ("7,a,7.3E+14,1\n8,b,7.3E+14,1", "rounded by a spreadsheet"),
        ("7,a,,1\n8,b,,1", "column 'who' is empty in every row"),
    ],
)
def test_refusals(save, refusal, text, words):
    assert words in refusal(save(f"receipt,item,who,when\n{text}\n"), **LONG, **WHO_WHEN)


def test_a_receipt_whose_lines_are_stamped_apart_has_the_earliest_time(save):
    text = "receipt,item,when\n1,a,2024-03-01 09:01\n1,b,2024-03-01 09:00\n1,c,2024-03-01 09:02\n"
    baskets = gpufpm.read(save(text), **LONG, time_column="when")
    assert baskets.times.tolist() == [datetime(2024, 3, 1, 9)]


def test_ids_are_numbers_however_they_were_exported(save):
    frame = pd.DataFrame({"receipt": [1, 2, 3], "item": "tea", "who": [17850, None, 9]})
    for source in frame, save(frame.to_csv(index=False)):
        baskets = gpufpm.read(source, **LONG, customer_column="who")
        assert list(map(repr, baskets.customers)) == ["17850", "None", "9"]
        assert baskets.customer_codes.tolist() == [1, 2, 0]


def test_spellings_of_a_customer_are_merged(save):
    text = "receipt,item,who\n1,a,ann@x.org\n1,b,Ann@x.org\n2,a,ann@x.org\n"
    with pytest.warns(gpufpm.GpufpmWarning, match="merged customers"):
        baskets = gpufpm.read(save(text), **LONG, customer_column="who")
    assert baskets.customers.tolist() == ["ann@x.org"] * 2


@pytest.mark.parametrize("unit", [None, "month"])
def test_a_customer_and_a_time_identify_a_basket(refusal, unit):
    lines = LINES[["who", "when", "item"]].sample(frac=1, random_state=0)
    assert "`missing=''`" in refusal(lines, **WHO_WHEN)
    expected = defaultdict(set)
    for who, when, item in lines.dropna().itertuples(index=False):
        expected[who, when.replace(day=1) if unit else when].add(item)
    with pytest.warns(gpufpm.GpufpmWarning, match="left out"):
        baskets = gpufpm.read(lines, **WHO_WHEN, time_unit=unit, missing="")
    assert rows(baskets) == [(sorted(items), *key) for key, items in expected.items()]


@pytest.mark.parametrize("weighted", [False, True])
def test_by_customer(weighted):
    more = {"value_column": "price", "weight_column": "times" if weighted else None}
    baskets = gpufpm.read(LINES, **LONG, **WHO_WHEN, **more, group_column="store")
    bought = defaultdict(Counter)
    for line in LINES.itertuples():
        times = line.times if weighted else 1
        if isinstance(line.who, str):
            bought[line.who, 0][line.item] += times * line.price
        else:  # each of its baskets is a customer
            for copy in range(times):
                bought[None, (line.receipt, copy)][line.item] += line.price
    found = baskets.by_customer()
    weights = [1] * len(found) if found.weights is None else found.weights
    assert Counter(
        (who, *zip(items, values, strict=True))
        for who, items, values, weight in zip(found.ids, found, found.values, weights, strict=True)
        for _ in range(weight)
    ) == Counter((who, *sorted(items.items())) for (who, _), items in bought.items())
    assert found.times is found.groups is None
    in_one_store = baskets[baskets.groups == "store 1"].by_customer()
    assert set(in_one_store.groups) == {"store 1"}
    with pytest.raises(gpufpm.OptionError, match="`customer_column`"):
        gpufpm.read(LINES, **LONG).by_customer()


def test_info_tells_how_they_were_read():
    found = gpufpm.info(gpufpm.read(LINES, **LONG, **WHO_WHEN), device="host")
    _, who, when = zip(*SHOP, strict=True)
    assert found.customers == len(set(who) - {None}) + who.count(None)
    assert found.times == (min(when), max(when))
    assert f"times from {min(when):%Y-%m-%d} to {max(when):%Y-%m-%d}\n" in repr(found)


def test_baskets_are_split_by_date():
    baskets = gpufpm.read(LINES, **LONG, **WHO_WHEN)
    early = baskets[baskets.times < np.datetime64("2024-07-01")]
    assert rows(early) == [row for row in SHOP if row[2].month < 7]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_saved_samples_still_load(suffix):
    sample = Path(__file__).parents[1] / "saved" / f"baskets-customers-2.{suffix}"
    assert rows(gpufpm.read(sample)) == SHOP[:12]


@frozen
class WithClerks(options.Settings):
    clerk_column: str | None = None


@pytest.fixture
def everything(monkeypatch):
    """The options for all columns, and for a new one: its declaration and its option suffice."""
    monkeypatch.setitem(FURTHER_OF_BASKETS, "clerk", "ids")
    monkeypatch.setattr(options, "Settings", WithClerks)
    monkeypatch.setitem(options.READING, "clerk_column", options.READING["customer_column"])
    carried = {"value_column": "price", "weight_column": "times", "group_column": "store"}
    return {**LONG, **WHO_WHEN, **carried, "clerk_column": "store"}


@pytest.mark.parametrize("form", ["csv", "parquet", "to_arrow", "to_pandas", "to_polars"])
def test_every_column_is_saved_and_read_back(everything, tmp_path, form):
    baskets = gpufpm.read(LINES, **everything)[5:]
    assert baskets["clerk"].tolist() == [f"store {receipt % 2}" for receipt in range(5, 60)]
    if form.startswith("to_"):
        source = getattr(baskets, form)()
    else:
        gpufpm.write(baskets, source := tmp_path / f"baskets.{form}")
    again = gpufpm.read(source)
    assert rows(again) == SHOP[5:]
    assert again.equals(baskets)


@pytest.mark.parametrize("way", ["spill files", "saved", "cluster", "partitions"])
@pytest.mark.parametrize("keys", ["named", "implied"])
def test_every_column_goes_through_parts(everything, save, same_in_parts, request, way, keys):
    lines = lines_of(invent(1500)).sample(frac=1, random_state=0)
    if keys == "implied":
        lines = lines.dropna().assign(times=2, store="town")
        everything["transaction_column"] = None
    expected = gpufpm.read(lines, **everything)
    source, where = save(lines.to_csv(index=False, date_format="%d.%m.%Y")), {}
    if way == "saved":
        gpufpm.write(expected, source := source.with_name("saved.csv"))
        everything = {}
    elif way != "spill files":
        where["client"] = request.getfixturevalue("client")
    if way == "partitions":
        source = pytest.importorskip("dask.dataframe").from_pandas(lines, 3, sort=False)
    same_in_parts(expected, source, everything, **where)
