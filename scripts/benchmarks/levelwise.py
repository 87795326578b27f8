"""The two papers' algorithms against mlxtend's `fpgrowth`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal

_CASES = (("chess", 1598), ("T10I4D100K", 200))
_ALGORITHMS = ("apriori", "gnvdf")


def run(bench: Bench) -> None:
    bench.table(
        "The papers' algorithms",
        [row for case in _CASES if bench.wants(case[0]) for row in _against_mlxtend(bench, *case)],
        "Seconds from `Transactions` to an Arrow table, and from a one-hot frame to mlxtend's.",
    )


def _against_mlxtend(bench: Bench, name: str, count: int) -> Iterator[dict[str, Any]]:
    import pandas as pd
    from mlxtend.frequent_patterns import fpgrowth

    data = bench.public(name)
    cells = np.zeros((len(data), len(data.labels)), bool)
    cells[data.baskets.row_ids(), data.baskets.values] = True
    # mlxtend loses itemsets on the threshold, so it gets one between two counts.
    theirs, peer = best_of(partial(fpgrowth, pd.DataFrame(cells), (count - 0.5) / len(data)), 1)
    expected = dict(zip(peer["itemsets"], np.rint(peer["support"] * len(data)), strict=True))

    for algorithm in _ALGORITHMS:
        case = f"{name}, {count}, {algorithm}"
        seconds, found = best_of(partial(_mine, data, count, algorithm))
        rows = zip(found.sets.tuples(), found.counts.tolist(), strict=True)
        right = sum(expected.get(frozenset(items)) == number for items, number in rows)
        require_equal(case, (len(found), right), (len(peer), len(peer)))
        yield {
            "Data, count, algorithm": case,
            "Itemsets": len(found),
            "gpufpm": seconds,
            "mlxtend": theirs,
            "Ratio": theirs / seconds,
        }


def _mine(data: gpufpm.Transactions, count: int, algorithm: str) -> gpufpm.Itemsets:
    itemsets = gpufpm.mine(data, min_count=count, algorithm=algorithm)
    itemsets.to_arrow()
    return itemsets
