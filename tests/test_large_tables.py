"""Tables with enough rows for threads to share them, against NumPy, Arrow and Polars alone."""

import io

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm.model.ordering import order_by

ODD_FLOATS = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1.0, np.nextafter(1, 2), -1.0]
KEYS = {
    "constant": lambda rng, size: np.full(size, 7),
    "flags": lambda rng, size: rng.random(size) < 0.9,
    "small": lambda rng, size: rng.integers(-3, 3, size, dtype=np.int8),
    "odd": lambda rng, size: rng.choice(ODD_FLOATS, size),
    "ratios": lambda rng, size: rng.integers(1, 300, size) / rng.integers(1, 300, size),
    "far ends": lambda rng, size: (
        rng.choice([-(2**63), 2**63 - 9], size) + rng.integers(9, size=size)
    ),
    "unsigned": lambda rng, size: rng.integers(2**64, size=size, dtype=np.uint64),
}


@pytest.mark.parametrize("size", [0, 513, 5_000, 300_000])
@pytest.mark.parametrize(
    "kinds",
    [
        ["constant"],
        ["flags", "constant", "odd", "small"],
        ["far ends", "flags", "ratios"],
        ["odd", "far ends", "unsigned"],
    ],
)
def test_rows_are_ordered_as_by_lexsort(kinds, size):
    rng = np.random.default_rng(size)
    keys = [KEYS[kind](rng, size) for kind in kinds]
    before = [key.tobytes() for key in keys]
    assert np.array_equal(order_by(keys), np.lexsort(keys[::-1]))
    assert [key.tobytes() for key in keys] == before


@pytest.fixture(scope="module")
def rules():
    rng = np.random.default_rng(0)
    baskets = [np.flatnonzero(row).tolist() for row in rng.random((60, 12)) < 0.8]
    rules = gpufpm.find_rules([*baskets, list(range(13))], min_count=1, min_confidence=0.4)
    assert len(rules) > 600_000
    return rules


def test_many_rules_are_sorted_as_polars_sorts_them(rules):
    sides = [(pl.col(side).list.len(), pl.col(side)) for side in ("antecedent", "consequent")]
    numbers = [-pl.col(name) for name in ("conviction", "confidence", "lift", "count")]
    expected = rules[::3].to_polars().sort(*numbers, *sides[0], *sides[1])
    assert rules[::3].sorted("conviction").to_polars().equals(expected)


def test_a_frame_of_many_rules_is_the_users_own(rules):
    frame, counts = rules.to_pandas(), rules["count"]
    expected = [rule[: frame.shape[1]] for rule in rules[::5000]]
    assert list(frame[::5000].itertuples(index=False, name=None)) == expected
    frame.loc[:, "count"] = 0
    assert np.array_equal(rules["count"], counts) and counts.min() > 0


def test_row_groups_of_several_threads_make_one_parquet_file(rules):
    parts = [rules[:200_000], *(rules[start : start + 3] for start in range(20)), rules[:0]]
    gpufpm.write(iter(parts), file := io.BytesIO(), "parquet")
    expected = gpufpm.Rules.concatenate(parts).to_polars()
    assert pq.read_metadata(file).num_row_groups > 20
    assert pl.from_arrow(pq.read_table(file)).equals(expected)
    assert pl.read_parquet(file.getvalue()).equals(expected)
