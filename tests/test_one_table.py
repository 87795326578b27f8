"""Every kind of table has the same verbs, and a new column needs no code in any of them."""

import copy
import csv
import json
import pickle
from dataclasses import replace

import numpy as np
import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufpm
from gpufpm import Transactions
from gpufpm.model.categories import Categories

BASKETS = [sorted(basket) for basket in oracle.random_baskets(4, 60, 8, longest=6)]
ON_HOST = {"min_count": 3, "device": "host"}
CUSTOMERS = [f"c{row * row % 7}" for row in range(60)]
ROWS = [
    {"id": row, "items": basket, "customer": CUSTOMERS[row], "hour": row % 24}
    for row, basket in enumerate(BASKETS)
]


def rules(**options):
    return gpufpm.find_rules(BASKETS, min_confidence=0.3, **ON_HOST, **options)


KINDS = {
    "baskets": lambda: gpufpm.read(BASKETS),
    "itemsets": lambda: gpufpm.mine(BASKETS, **ON_HOST),
    "rules": rules,
    "rules of closed sets": lambda: rules(target="closed"),
    "comparison": lambda: gpufpm.compare({"a": BASKETS[:30], "b": BASKETS[30:]}, **ON_HOST),
    "recommendations": lambda: rules().recommend([basket[:2] for basket in BASKETS], top=3),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_the_same_verbs(kind):
    table = KINDS[kind]()
    rows, every = list(table), np.arange(len(table))
    assert list(table.take([7, -1, 7])) == [rows[7], rows[-1], rows[7]]
    assert list(table[every % 3 == 0]) == rows[::3]
    assert list(table.head(4)) == rows[:4]
    assert (table[5], table[np.int64(-2)]) == (rows[5], rows[-2])
    halves = [table.take(every < 9), pickle.loads(pickle.dumps(table.take(every >= 9)))]
    for again in type(table).concatenate(halves), copy.deepcopy(table):
        assert list(again) == rows
        assert again.equals(table)
        assert pa.table(again).to_pylist() == table.to_arrow().to_pylist()
    assert not table.equals(table.take(every.clip(1)))
    frame = table.to_pandas()
    assert list(frame) == table.to_arrow().column_names == table.to_polars().columns
    assert all(table[name].tolist() == frame[name].tolist() for name in frame)
    assert str(table).startswith(repr(table)[1:-1])
    assert table._repr_html_().startswith("<table>")


def with_new_columns(rows=slice(None)):
    """As reading would give some rows, whose labels are then their own."""
    further = {"customer": Categories.of(CUSTOMERS[rows]), "hour": np.arange(60)[rows] % 24}
    return replace(gpufpm.read(BASKETS[rows]), further=further)


def test_a_new_column_of_baskets_follows_its_rows():
    baskets = with_new_columns()
    for rows in slice(5, 17), slice(None, None, -3), [7, -1, 7], slice(3, 3):
        part = pickle.loads(pickle.dumps(baskets[rows]))
        assert part.to_arrow().to_pylist() == np.array(ROWS)[rows].tolist()
    for part in *baskets.split(0.3), baskets.containing(2):
        assert part["customer"].tolist() == [CUSTOMERS[row] for row in part.ids]
    assert baskets.to_pandas()["customer"].tolist() == CUSTOMERS
    assert baskets.to_polars().to_dicts() == ROWS
    assert "customer" in str(baskets)


def test_a_new_column_of_baskets_is_joined_and_compared():
    parts = [with_new_columns(rows) for rows in (slice(1), slice(1, 3), slice(3, None))]
    whole = Transactions.concatenate(parts)
    assert whole.to_arrow().to_pylist() == ROWS
    assert whole.equals(with_new_columns())
    assert not whole.equals(whole._with(customer=Categories.of(reversed(CUSTOMERS))))
    with pytest.raises(gpufpm.InputError, match=r"only some .* have customers"):
        Transactions.concatenate([whole, gpufpm.read(BASKETS)])


def test_a_new_column_of_baskets_is_saved(tmp_path):
    batches = [with_new_columns()[:20], with_new_columns()[20:]]
    saved = [row | {"gpufpm_baskets": 2} for row in ROWS]
    gpufpm.write(batches, path := tmp_path / "baskets.parquet")
    assert pq.read_table(path).to_pylist() == saved
    gpufpm.write(batches, path := tmp_path / "baskets.csv")
    lines = csv.DictReader(path.read_text().splitlines())
    assert [{name: json.loads(cell) for name, cell in line.items()} for line in lines] == saved


def test_a_rule_is_two_indices_and_a_count():
    found = rules()
    assert found.nbytes == 16 * len(found) > 0
    antecedents = found["antecedent"]
    assert len(set(map(id, antecedents))) == len(set(antecedents)) < len(found)


def test_rules_with_different_tables_of_sides_are_joined_in_their_order():
    plain, closed = rules(), rules(target="closed")
    loaded = gpufpm.read_rules(plain.to_pandas())
    parts = [plain[100:], closed, plain[:3], loaded[:90], closed[:0], plain[3:100], loaded[5:6]]
    whole = gpufpm.Rules.concatenate(parts)
    rows = [rule for part in parts for rule in part]
    assert list(whole) == rows

    def canonical(rule):
        sides = [(len(side), side) for side in rule[:2]]
        return -rule.confidence, -rule.lift, -rule.count, sides

    assert list(whole.sorted()) == sorted(rows, key=canonical)
    kept = [rule for rule in rows if 2 in rule.antecedent and len(rule.consequent) == 1]
    assert list(whole.filter(antecedent_includes=2, max_consequent_len=1)) == kept != []
