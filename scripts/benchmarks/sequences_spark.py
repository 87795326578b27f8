"""Events of several items against Spark MLlib's PrefixSpan, warm and with its input cached."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from benchmarks.harness import Bench, best_of, require_equal
from benchmarks.scaling import WORKERS, spark_session
from benchmarks.sequences import retail, to_table

COUNTS = 87, 65
_WARM_UP_COUNT = 130
_LONGEST = 1000  # its default is 10


def run(bench: Bench) -> None:
    from pyspark.ml.fpm import PrefixSpan

    data, counts = retail(bench), [count for count in COUNTS if bench.wants(str(count))]
    to_table(data, _WARM_UP_COUNT)
    ours = [best_of(partial(to_table, data, count)) for count in counts]
    events = defaultdict(list)
    for customer, day, items in zip(data.customers, data.times, data, strict=True):
        events[customer].append((day, list(items)))
    sequences = [([items for _, items in sorted(own)],) for own in events.values()]
    rows = []
    with spark_session("2g") as spark:
        frame = spark.createDataFrame(sequences, "sequence array<array<string>>")
        frame = frame.repartition(WORKERS).cache()

        def mine(count: int) -> Any:
            miner = PrefixSpan(minSupport=(count - 0.5) / len(sequences), maxPatternLength=_LONGEST)
            return miner.findFrequentSequentialPatterns(frame).collect()

        mine(_WARM_UP_COUNT)
        for count, (seconds, table) in zip(counts, ours, strict=True):
            theirs, expected = best_of(partial(mine, count), most=1)
            found = zip(table["events"].to_pylist(), table["count"].to_pylist(), strict=True)
            require_equal(f"retail at {count}", _as_dict(found) == _as_dict(expected), True)
            times = {"gpufpm": seconds, "Spark": theirs, "Ratio": theirs / seconds}
            rows.append({"Count": count, "Patterns": len(table)} | times)
    bench.table("Sequences in Online Retail", rows)


def _as_dict(rows: Any) -> dict[Any, int]:
    return {tuple(map(frozenset, events)): count for events, count in rows}
