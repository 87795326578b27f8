"""The Quest generator."""

import os
import tracemalloc
from itertools import islice

import numpy as np
import pytest

import gpufpm
from gpufpm import quest
from gpufpm.errors import OptionError, TooLargeError
from gpufpm.quest import generate_batches


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(quest, "_ENTRIES_A_BATCH", 10_000)


@pytest.mark.parametrize(
    ("name", "baskets", "length"),
    [("T10I4D3K", 3000, 10), (" t40.i10.d2.5k ", 2500, 40), ("T5.5I2D4001", 4001, 5.5)],
)
def test_a_name_gives_the_number_and_length_of_the_baskets(small_batches, name, baskets, length):
    rows = list(gpufpm.generate(name))
    assert len(rows) == baskets
    assert np.mean([len(row) for row in rows]) == pytest.approx(length, rel=0.06)
    assert all(row and list(row) == sorted(set(row)) and row[-1] < 1000 for row in rows)


@pytest.mark.parametrize(
    ("name", "items", "patterns"),
    [("T1I1D1", 2, 1), ("T1I20D50", 40, 3), ("T20I1D50", 40, 1), ("T500I500D3", 1000, 5)],
)
def test_the_ends_of_the_ranges(small_batches, name, items, patterns):
    rows = list(gpufpm.generate(name, items=items, patterns=patterns))
    assert len(rows) == int(name.partition("D")[2])
    assert all(row and set(row) <= set(range(items)) for row in rows)


def test_the_seed_alone_decides(small_batches, monkeypatch):
    rows = list(gpufpm.generate("T10I4D3500", seed=7))
    assert rows[:1000] != rows[1000:2000]
    assert list(gpufpm.generate("T10I4D3500", seed=8)) != rows
    assert list(gpufpm.generate("T10I4D1200", seed=7)) == rows[:1200]
    monkeypatch.setattr(os, "cpu_count", lambda: 5)
    assert [row for batch in generate_batches("T10I4D3500", seed=7) for row in batch] == rows


def test_batches_stream_in_bounded_memory(small_batches):
    tracemalloc.start()
    try:
        assert sum(map(len, islice(generate_batches("T10I4D1000B", patterns=100), 50))) == 50_000
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
    with pytest.raises(TooLargeError, match="generate_batches"):
        gpufpm.generate("T10I4D1000B")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("T10I4", {}, "such as T10I4D100K"),
        (None, {}, "such as T10I4D100K"),
        ("T10I4D0", {}, "D is a whole number"),
        ("T10I4D1.5", {}, "D is a whole number"),
        ("T0I4D10", {}, "between 1 and 500"),
        ("T10I4D10", {"items": 12}, "between 1 and 6"),
        ("T10I4D10", {"items": 10**7}, "`items`"),
        ("T10I4D10", {"patterns": 0}, "`patterns`"),
        ("T10I4D10", {"seed": -1}, "`seed`"),
        ("T10I4D10", {"seed": 0.5}, "`seed`"),
    ],
)
def test_a_wrong_request_is_refused_before_the_first_batch(name, options, message):
    with pytest.raises(OptionError, match=message):
        generate_batches(name, **options)


def test_t10i4d100k_resembles_the_public_file(data_folder):
    ours, public = gpufpm.generate("T10I4D100K"), gpufpm.read(data_folder / "fimi/T10I4D100K.dat")

    def facts(data):
        lengths = data.baskets.lengths
        counts = gpufpm.mine(data, min_count=20).counts
        itemsets = [np.count_nonzero(counts >= least) for least in (2000, 1000, 500, 200, 100, 20)]
        return [lengths.mean(), lengths.std(), np.count_nonzero(data.item_counts())], itemsets

    (our_rows, our_itemsets), (public_rows, public_itemsets) = facts(ours), facts(public)
    assert our_rows == pytest.approx(public_rows, rel=0.05)
    assert our_itemsets == pytest.approx(public_itemsets, rel=0.25)
