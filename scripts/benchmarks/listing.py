"""The list suite: every frequent itemset in an Arrow table, against rusket and pyfim."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import rusket
from scipy.sparse import csr_matrix

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal
from benchmarks.pyfim import Pyfim

SUITE = (
    *(("chess", 1598), ("mushrooms", 421), ("connect", 54046)),
    *(("T10I4D100K", 200), ("T10I4D100K", 5), ("t25i10d10k", 20)),
    *(("retail", 10), ("BMS-WebView-2", 40)),
)


def run(bench: Bench) -> None:
    bench.table("Listing", [_row(*case) for case in bench.public_cases(SUITE)])


def _row(name: str, data: gpufpm.Transactions, min_count: int) -> dict[str, Any]:
    case, baskets = f"{name}, {min_count}", data.baskets
    ours, table = best_of(lambda: gpufpm.mine(data, min_count=min_count).to_arrow())
    totals = len(table), int(table["count"].to_numpy().sum())

    matrix = csr_matrix((np.ones(len(baskets.values), bool), baskets.values, baskets.offsets))
    support = (min_count - 0.5) / len(data)  # rusket rounds the count up
    rust, frame = best_of(partial(rusket.fpgrowth, matrix.sorted_indices(), min_support=support))
    require_equal(case, totals, (len(frame), np.rint(frame["support"] * len(data)).sum()))

    borgelt, pairs = Pyfim(data).best(min_count, "frequent", "a")
    require_equal(case, totals, (len(pairs), sum(count for _, count in pairs)))
    row = {"Data, count": case, "Itemsets": len(table), "gpufpm": ours}
    return row | {"rusket": rust, "pyfim": borgelt, "Ratio": min(rust, borgelt) / ours}
