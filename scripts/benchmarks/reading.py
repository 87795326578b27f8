"""Reading a long CSV against pyarrow, and going from it to rules against pandas with mlxtend."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal

ROWS = 10_000_000
COLUMNS = {"transaction_column": "order", "item_column": "product"}
# The rows that mlxtend gets. The thresholds fall between counts, where mlxtend loses nothing.
RULE_CASES = [("T10I4D100K", 1_000_000, 0.004505), ("retail", 200_000, 0.005005)]
MIN_CONFIDENCE = 0.500001


def run(bench: Bench) -> None:
    rows = []
    for keys in ("numbers", "text"):
        for order in ("grouped", "shuffled"):
            case = f"keys are {keys}, rows {order}"
            if bench.wants(case):
                path = _long_file(bench, "retail", ROWS, keys, order)
                rows.append(_compare_reading(case, path))
    note = "The target is at most 2 times pyarrow's `read_csv` and two `dictionary_encode` calls."
    bench.table(f"A long CSV of {ROWS:,} rows, in seconds", rows, note)

    rows = [
        _compare_rules(name, _long_file(bench, name, size, "numbers", "grouped"), size, support)
        for name, size, support in RULE_CASES
        if bench.wants(f"rules {name}")
    ]
    bench.table("From a long CSV to rules, in seconds", rows, "The target is 20.")


def _long_file(bench: Bench, name: str, rows: int, keys: str, order: str) -> Path:
    """Baskets drawn from a public data set, with one item a row."""
    path = bench.cache / f"long-{name}-{rows}-{keys}-{order}.csv"
    if path.exists():
        return path
    random = np.random.default_rng(0)
    baskets = bench.public(name).baskets
    drawn = baskets.take(random.integers(len(baskets), size=rows // 5))
    positions = random.permutation(rows) if order == "shuffled" else np.arange(rows)
    orders = pa.array(drawn.row_ids()[positions] + 500_000)
    products = pa.array(drawn.values[positions])
    table = pa.table(
        {
            "order": _prefixed("INV-", orders) if keys == "text" else orders,
            "product": _prefixed("product ", products),
        }
    )
    unfinished = path.with_suffix(".part")
    csv.write_csv(table, unfinished, csv.WriteOptions(quoting_style="none"))
    return unfinished.rename(path)


def _prefixed(prefix: str, numbers: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(prefix, numbers.cast(pa.string()), "")


def _compare_reading(case: str, path: Path) -> dict[str, Any]:
    def with_pyarrow() -> list[pa.ChunkedArray]:
        return [column.dictionary_encode() for column in csv.read_csv(path).columns]

    theirs, (orders, products) = best_of(with_pyarrow)
    ours, data = best_of(partial(gpufpm.read, path, **COLUMNS))
    products = products.combine_chunks()
    counts = np.bincount(products.indices.to_numpy()).tolist()
    require_equal(case, len(data), len(orders.chunks[-1].dictionary))
    require_equal(
        case,
        dict(zip(data.labels, data.item_counts().tolist(), strict=True)),
        dict(zip(products.dictionary.to_pylist(), counts, strict=True)),
    )
    return {"File": case, "gpufpm": ours, "pyarrow": theirs, "Times as long": ours / theirs}


def _compare_rules(name: str, path: Path, size: int, support: float) -> dict[str, Any]:
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    def with_mlxtend() -> Any:
        baskets = pd.read_csv(path).groupby("order")["product"].apply(list).tolist()
        encoder = TransactionEncoder().fit(baskets)
        onehot = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
        itemsets = fpgrowth(onehot, min_support=support, use_colnames=True)
        return association_rules(itemsets, metric="confidence", min_threshold=MIN_CONFIDENCE)

    def with_gpufpm() -> Any:
        itemsets = gpufpm.mine(gpufpm.read(path, **COLUMNS), min_support=support)
        return gpufpm.find_rules(itemsets, min_confidence=MIN_CONFIDENCE).to_pandas()

    def sides(rules: Any, left: str, right: str) -> set[tuple[frozenset[str], ...]]:
        return set(zip(map(frozenset, rules[left]), map(frozenset, rules[right]), strict=True))

    with_gpufpm()  # builds the kernels
    ours, found = best_of(with_gpufpm)
    theirs, expected = best_of(with_mlxtend, most=1)
    require_equal(
        name,
        sides(found, "antecedent", "consequent"),
        sides(expected, "antecedents", "consequents"),
    )
    return {
        "Baskets from": name,
        "Rows": size,
        "Support": support,
        "Rules": len(found),
        "gpufpm": ours,
        "pandas and mlxtend": theirs,
        "Ratio": theirs / ours,
    }
