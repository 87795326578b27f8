"""The top 1,000 itemsets of two items or more, against a run that is told their threshold."""

from functools import partial

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal


def run(bench: Bench) -> None:
    rows = []
    for name in filter(bench.wants, ("retail", "chess")):
        mine = partial(gpufpm.mine, bench.public(name), min_len=2)
        searching, top = best_of(partial(mine, top_k=1000))
        told, plain = best_of(partial(mine, min_count=top.run.min_count))
        require_equal(name, dict(top), dict(plain))
        row = {"Data": name, "Count found": top.run.min_count, "`top_k`": searching}
        rows.append(row | {"`min_count`": told, "Times as long": searching / told})
    bench.table("Top 1,000", rows)
