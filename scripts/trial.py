"""One job of the report, on generated data: `trial.py NAME MIN_COUNT DEVICE`.

It prints, as JSON, the best seconds and a summary of the answer that any device must match.
"""

from __future__ import annotations

import json
import os
import sys
from functools import partial
from typing import Any, NamedTuple

from benchmarks.harness import best_of

import gpufpm

_DENSE = partial(gpufpm.generate, "T25I12D50K", seed=1, items=60, patterns=100)
_LONG = partial(gpufpm.generate, "T40I10D100K", seed=1)
_SPARSE = partial(gpufpm.generate, "T10I4D1M", seed=1)


class Trial(NamedTuple):
    data: Any
    light: int
    """A count at which the host path answers within seconds."""
    heavy: int
    options: dict[str, str]
    listed: bool = False


TRIALS = {
    "dense, counted": Trial(_DENSE, 6000, 100, {}),
    "dense, listed": Trial(_DENSE, 6000, 1000, {}, listed=True),
    "dense, closed": Trial(_DENSE, 6000, 500, {"target": "closed"}),
    "long baskets, counted": Trial(_LONG, 2000, 30, {}),
    "sparse, counted": Trial(_SPARSE, 10_000, 10, {}),
    "sparse, closed": Trial(_SPARSE, 10_000, 30, {"target": "closed"}),
    "dense, apriori": Trial(_DENSE, 6000, 3000, {"algorithm": "apriori"}),
    "dense, gnvdf": Trial(_DENSE, 6000, 2000, {"algorithm": "gnvdf"}),
}


def run(trial: Trial, min_count: int, device: str) -> dict[str, Any]:
    data, options = trial.data(), {**trial.options, "device": device}
    call = partial(gpufpm.mine if trial.listed else gpufpm.count, data, **options)
    seconds, found = best_of(partial(call, min_count=min_count), 1 if device == "host" else 3)
    if trial.listed:
        sums = [int(column.sum()) for column in (found.counts, found.sets.values)]
        return {"seconds": seconds, "itemsets": len(found), "summary": sums}
    return {"seconds": seconds, "itemsets": sum(found.values()), "summary": sorted(found.items())}


if __name__ == "__main__":
    os.environ["GPUFPM_SKIP_SELFTEST"] = "1"  # a device that has failed it may still tell more
    print(json.dumps(run(TRIALS[sys.argv[1]], int(sys.argv[2]), sys.argv[3])))
