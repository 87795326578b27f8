"""What baskets carry stays with them: ids, weights, values and groups."""

import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import oracle
import pyarrow as pa
import pytest

import gpufpm
from gpufpm import Transactions
from gpufpm.model.amounts import Amounts, decimals_for
from gpufpm.model.ids import KeyColumns
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels

BASKETS = [tuple(sorted(row)) for row in oracle.random_baskets(3, 40, 6, longest=5)]
WEIGHTS = [row % 4 for row in range(40)]
ROWS = [
    {
        "id": f"r{row}",
        "items": list(basket),
        "weight": WEIGHTS[row],
        "values": [(row - 3 * item) / 4 for item in basket],
        "group": "abc"[row % 3],
    }
    for row, basket in enumerate(BASKETS)
]


def with_every_column():
    plain, weights = gpufpm.read(BASKETS), np.array(WEIGHTS)
    values = Jagged.from_lists([row["values"] for row in ROWS], float)
    return replace(
        plain,
        weights=weights,
        amounts=Amounts.of(values, weights),
        group_codes=np.arange(40, dtype=np.int32) % 3,
        group_labels=Labels("abc"),
        origins=KeyColumns(pa.array([row["id"] for row in ROWS])),
    )


def test_plain_baskets_carry_nothing_and_are_known_by_position():
    plain = gpufpm.read(BASKETS)
    assert plain.nbytes == plain.baskets.nbytes
    assert (plain.weights, plain.values, plain.groups, plain.bins) == (None, None, None, {})
    assert plain.ids.tolist() == list(range(40))
    assert plain[10:20][2:][[0, -1]].ids.tolist() == [12, 19]
    assert plain.to_arrow().column_names == list(plain.to_pandas()) == ["id", "items"]
    assert Transactions.concatenate([plain[38:], plain]).ids.tolist() == [38, 39, *range(2, 42)]
    assert plain[3:9].equals(gpufpm.read(BASKETS[3:9]))


@pytest.mark.parametrize("rows", [slice(5, 17), slice(None, None, -3), [7, -1, 7], slice(3, 3)])
def test_rows_keep_what_they_carry(rows):
    part = pickle.loads(pickle.dumps(with_every_column()[rows]))
    expected = np.array(ROWS)[rows].tolist()
    assert part.to_arrow().to_pylist() == expected
    listed = {"items": list, "values": list}
    records = part.to_pandas().to_dict("records")
    assert [{k: listed.get(k, lambda v: v)(v) for k, v in r.items()} for r in records] == expected


def test_joined_parts_equal_the_whole_and_nothing_that_differs():
    data = with_every_column()
    assert Transactions.concatenate([data[:1], data[1:30], data[30:]]).equals(data)
    changes = {
        "weights": data.weights + 1,
        "amounts": replace(data.amounts, decimals=3),
        "group_labels": Labels("abd"),
        "origins": data[::-1].origins,
    }
    assert not any(data.equals(replace(data, **{name: new})) for name, new in changes.items())
    with pytest.raises(gpufpm.InputError, match=r"only some .* have values"):
        Transactions.concatenate([data, gpufpm.read(BASKETS)])


def test_containing_takes_a_rule():
    baskets = gpufpm.read([["a", "b"], ["a"], ["b", "c"], ["a", "b", "c"]])
    rules = gpufpm.find_rules(baskets, min_count=1, min_confidence=0.1, device="host")
    assert [len(baskets.containing(rule)) for rule in rules] == rules["count"].tolist() != []


def test_containing_gives_the_baskets_with_all_the_items():
    found = with_every_column().containing([4, 1])
    assert found.to_arrow().to_pylist() == [row for row in ROWS if {1, 4} <= set(row["items"])]
    assert len(found) > 0
    assert with_every_column().containing([]).equals(with_every_column())
    with pytest.raises(gpufpm.OptionError, match="no item is named 'tea'"):
        with_every_column().containing("tea")


def test_split_deals_every_basket_once_and_by_the_seed():
    data = gpufpm.read(BASKETS)
    first, second = data.split(0.25)
    assert (len(first), first.labels, second.labels) == (10, data.labels, data.labels)
    assert sorted([*first.ids, *second.ids]) == list(range(40))
    assert list(first) == [BASKETS[at] for at in first.ids]
    assert first.equals(data.split(0.25, seed=0)[0])
    assert not first.equals(data.split(0.25, seed=1)[0])
    with pytest.raises(gpufpm.OptionError, match="`fraction`"):
        data.split(80)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", [1, 30_000_000])
def test_split_draws_the_baskets_that_weights_stand_for(seed, scale):
    data = replace(with_every_column(), weights=np.array(WEIGHTS) * scale)
    first, second = data.split(0.3, seed)
    assert first.total_weight == 18 * scale
    joined = sum(
        (Counter(dict(zip(p.ids, p.weights, strict=True))) for p in (first, second)), Counter()
    )
    assert joined == {row["id"]: row["weight"] * scale for row in ROWS if row["weight"]}


def test_items_count_by_weight_up_to_the_limit():
    repeated = Counter(item for row in ROWS for item in row["items"] * row["weight"])
    assert (
        dict(zip(with_every_column().labels, with_every_column().item_counts(), strict=True))
        == repeated
    )
    heavy = replace(gpufpm.read([["a"], ["a"]]), weights=np.array([2**31 - 2, 1]))
    assert heavy.item_counts().tolist() == [2**31 - 1]
    with pytest.raises(gpufpm.InputError, match="limit is 2,147,483,647"):
        heavy[[0, 1, 1]]


@pytest.mark.parametrize(
    ("values", "decimals"),
    [([3, 0], 0), ([2.55 * 6, -0.1], 1), ([1e-9, 12], 9), ([1 / 3], 15), ([1e12, 1 / 3], 3)],
)
def test_the_unit_is_the_largest_that_states_every_value(values, decimals):
    assert decimals_for(np.array(values, float), None) == decimals
