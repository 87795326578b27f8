"""The count suite with random weights from 1 to 1,000, each case at its usual support."""

from functools import partial

import numpy as np

import gpufpm
from benchmarks.counting import SUITE
from benchmarks.harness import Bench, best_of, require_equal
from benchmarks.pyfim import Pyfim

_NOTE = (
    "Weights widen pyfim's table of sizes and counts, so it also runs without one, "
    "and the shorter time is shown."
)


def run(bench: Bench) -> None:
    rows = []
    for name, plain, plain_count in bench.public_cases(SUITE):
        case = f"{name}, {plain_count}"
        data = gpufpm.read(plain, weights=np.random.default_rng(1).integers(1, 1001, len(plain)))
        min_count = -(-plain_count * data.total_weight // len(plain))
        # A first run may compile, and would then be the only one that is timed.
        gpufpm.count(plain, min_count=plain_count)
        gpufpm.count(data, min_count=min_count)
        unweighted, plain_sizes = best_of(partial(gpufpm.count, plain, min_count=plain_count))
        ours, sizes = best_of(partial(gpufpm.count, data, min_count=min_count))
        peer = Pyfim(data)
        theirs, their_sizes = peer.sizes(min_count, "frequent")
        require_equal(case, sizes, their_sizes)
        theirs = min(theirs, peer.search_seconds(min_count, "frequent", max(sizes)))
        rows.append(
            {
                "Data, count": case,
                "Itemsets, plain": sum(plain_sizes.values()),
                "Itemsets": sum(sizes.values()),
                "Plain": unweighted,
                "Weighted": ours,
                "Times plain": ours / unweighted,
                "pyfim": theirs,
                "Ratio": theirs / ours,
            }
        )
    bench.table("Counting with weights", rows, _NOTE)
