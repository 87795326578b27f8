"""Reading FIMI against release 1.1.0 and a long CSV against pyarrow, and from the CSV to rules."""

from __future__ import annotations

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal
from benchmarks.real_files import JOURNEY, fimi_file, journey_order_lines
from benchmarks.release import python_of_release, user_environment

ROWS = 10_000_000
COLUMNS = {"transaction_column": "order", "item_column": "product"}
# The rows that mlxtend gets. The thresholds fall between counts, where mlxtend loses nothing.
RULE_CASES = [("T10I4D100K", 1_000_000, 0.004505), ("retail", 200_000, 0.005005)]
MIN_CONFIDENCE = 0.500001
FIMI_FILES = ("connect", "covtype", "census-income", JOURNEY)
_READ_THRICE = """
import gpufpm, json, sys, time, zlib
seconds = []
for _ in range(3):
    data, start = None, time.perf_counter()
    data = gpufpm.read(sys.argv[1])
    seconds.append(time.perf_counter() - start)
parts = data.baskets.values, data.baskets.offsets, repr(list(data.labels)).encode()
print(json.dumps([seconds, list(map(zlib.crc32, parts))]))
"""


def run(bench: Bench) -> None:
    cases = [(name, times) for times in (1, 10) for name in FIMI_FILES]
    rows = [
        _compare_fimi(bench, *case) for case in cases if bench.wants("FIMI x{1} {0}".format(*case))
    ]
    note = "The best of three calls in a process. The first also imports, and opens the device."
    bench.table("Reading a FIMI file, in seconds", rows, note)

    rows = []
    for keys in ("numbers", "text"):
        for order in ("grouped", "shuffled"):
            case = f"{ROWS:,} rows, {order}, keys are {keys}"
            if bench.wants(f"CSV {case}"):
                path = _long_file(bench, "retail", ROWS, keys, order)
                rows.append(_compare_reading(case, path, "order", "product"))
    if bench.wants(f"CSV {JOURNEY}"):
        rows.append(_compare_reading(JOURNEY, _journey_file(bench), "basket_id", "product_id"))
    note = "The target is at most 1.2 times pyarrow's `read_csv` of the two columns."
    bench.table("A long CSV into baskets, in seconds", rows, note)

    rows = [
        _compare_rules(name, _long_file(bench, name, size, "numbers", "grouped"), size, support)
        for name, size, support in RULE_CASES
        if bench.wants(f"rules {name}")
    ]
    bench.table("From a long CSV to rules, in seconds", rows, "The target is 20.")


def _compare_fimi(bench: Bench, name: str, times: int) -> dict[str, Any]:
    path = fimi_file(bench, name, times)

    def read_with(python: str | Path) -> Any:
        command = [python, "-P", "-c", _READ_THRICE, path]
        return json.loads(subprocess.check_output(command, env=user_environment()))

    ours, digests = read_with(sys.executable)
    theirs, expected = read_with(python_of_release(bench.cache))
    require_equal(path.name, digests, expected)
    row = {"Data": name, "Times over": times, "MB": path.stat().st_size // 10**6}
    row |= {"gpufpm": min(ours), "1.1.0": min(theirs), "Ratio": min(theirs) / min(ours)}
    return row | {"First call": ours[0], "1.1.0's": theirs[0]}


def _journey_file(bench: Bench) -> Path:
    """With all eleven columns."""
    path = bench.cache / "long-journey.csv"
    if not path.exists():
        table = parquet.read_table(journey_order_lines(bench))
        csv.write_csv(table, path.with_suffix(".part"), csv.WriteOptions(quoting_style="none"))
        path.with_suffix(".part").rename(path)
    return path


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


def _compare_reading(case: str, path: Path, key: str, item: str) -> dict[str, Any]:
    wanted = csv.ConvertOptions(include_columns=[key, item])
    theirs, table = best_of(partial(csv.read_csv, path, convert_options=wanted))
    ours, data = best_of(partial(gpufpm.read, path, transaction_column=key, item_column=item))
    counts = pc.value_counts(table.group_by([key, item]).aggregate([])[item].cast(pa.string()))
    require_equal(case, len(data), len(table[key].unique()))
    require_equal(
        case,
        dict(zip(data.labels, data.item_counts().tolist(), strict=True)),
        dict(zip(*(field.to_pylist() for field in counts.flatten()), strict=True)),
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
