"""Sequential patterns against rusket and seq2pat, and with ten times the sequences.

`--only rusket`, `--only seq2pat` or `--only growth` runs one part. seq2pat is installed with
`pip install cython wheel` and then `pip install --no-build-isolation --no-deps seq2pat`.
"""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal

PLAIN = [
    *(("SIGN", 146), ("SIGN", 73)),
    *(("MSNBC", 636), ("MSNBC", 318)),
    *(("LEVIATHAN", 117), ("LEVIATHAN", 59)),
]
TIMED = [
    ("SIGN", 15, {"max_gap": 3}),
    ("SIGN", 15, {"min_gap": 2, "max_gap": 4}),
    ("MSNBC", 159, {"max_gap": 1}),
    ("LEVIATHAN", 30, {"max_gap": 3}),
    ("SIGN", 37, {"window": 9}),
]
GROWN = [
    *(("SIGN", 73, {}), ("MSNBC", 636, {}), ("LEVIATHAN", 117, {}), ("retail", 87, {})),
    *(("MSNBC", 159, {"max_gap": 1}), ("retail", 44, {"max_gap": "30d"})),
]
_NOTE = "gpufpm starts from `Transactions`, and in the column From lists from the peer's own input."


def run(bench: Bench) -> None:
    if bench.wants("rusket"):
        rows = [_against(bench, "rusket", _rusket, name, count, {}) for name, count in PLAIN]
        bench.table("Sequences without gaps", rows, _NOTE)
    if bench.wants("seq2pat"):
        rows = [_against(bench, "seq2pat", _seq2pat, *case) for case in TIMED]
        bench.table("Sequences with gaps or a window", rows, _NOTE)
    if bench.wants("growth"):
        rows = [_growth(bench, *case) for case in GROWN]
        bench.table("Ten times the sequences", rows, "Memory is the peak of the run's arrays.")


def to_table(data: Any, min_count: int, **timing: Any) -> pa.Table:
    return gpufpm.find_sequences(data, min_count=min_count, **timing).to_arrow()


def retail(bench: Bench, copies: int = 1) -> gpufpm.Transactions:
    """Online Retail's purchases by known customers, with a calendar day as an event."""
    bought = (pc.field("Quantity") > 0) & pc.field("CustomerID").is_valid()
    lines = pq.read_table(bench.data / "sequences" / "online_retail.parquet", filters=bought)
    customers = lines["CustomerID"].to_numpy() * copies
    lines = lines.select(["InvoiceDate", "StockCode"])
    whole = pa.concat_tables(lines.append_column("id", [customers + n]) for n in range(copies))
    columns = {"customer_column": "id", "time_column": "InvoiceDate", "item_column": "StockCode"}
    return gpufpm.read(whole, **columns, time_unit="day")


def _lists(bench: Bench, name: str) -> list[list[int]]:
    lines = (bench.data / "sequences" / f"{name}.txt").read_text().splitlines()
    return [list(map(int, line.split())) for line in lines]


def _case(name: str, count: int, timing: dict[str, Any]) -> str:
    return ", ".join([name, str(count), *(f"{option}={span}" for option, span in timing.items())])


def _against(
    bench: Bench, title: str, peer: Callable[..., Any], name: str, count: int, timing: Any
) -> dict[str, Any]:
    case, lists = _case(name, count, timing), _lists(bench, name)
    data = gpufpm.read(lists, layout="sequences")
    to_table(data, count, max_len=3, **timing)  # builds the kernels
    ours, table = best_of(partial(to_table, data, count, **timing))
    from_lists, _ = best_of(partial(to_table, lists, count, **timing), most=3)
    theirs, expected = peer(lists, count, **timing)
    rows = zip(table["events"].to_pylist(), table["count"].to_pylist(), strict=True)
    found = {tuple(item for (item,) in events): count for events, count in rows}
    if peer is _seq2pat:  # it leaves out patterns of one item
        found = {items: count for items, count in found.items() if len(items) > 1}
    require_equal(case, found == expected, True)
    times = {"gpufpm": ours, "From lists": from_lists, title: theirs, "Ratio": theirs / ours}
    return {"Data, count": case, "Patterns": len(table)} | times


def _rusket(lists: list[list[int]], count: int) -> tuple[float, dict[Any, int]]:
    from rusket import PrefixSpan

    PrefixSpan([[1]], 1).mine()  # imports pandas
    seconds, frame = best_of(lambda: PrefixSpan(lists, count).mine())
    return seconds, dict(zip(map(tuple, frame["sequence"]), frame["support"], strict=True))


def _seq2pat(
    lists: list[list[int]], count: int, min_gap: int = 1, max_gap: int = 0, window: int = 0
) -> tuple[float, dict[Any, int]]:
    from sequential.seq2pat import Attribute, Seq2Pat

    miner = Seq2Pat(lists, max_span=None)
    times = Attribute([list(range(len(each))) for each in lists])
    miner.add_constraint(
        1 <= times.span() <= window if window else min_gap <= times.gap() <= max_gap
    )
    seconds, rows = best_of(partial(miner.get_patterns, count), most=3)
    return seconds, {tuple(row[:-1]): row[-1] for row in rows}


def _growth(bench: Bench, name: str, count: int, timing: dict[str, Any]) -> dict[str, Any]:
    """Copies of each sequence, at the same support, so that the patterns are the same."""
    seconds, peaks, counts = [], [], []
    for copies in 1, 10:
        if name == "retail":
            data = retail(bench, copies)
        else:
            data = gpufpm.read(_lists(bench, name) * copies, layout="sequences")
        job = partial(to_table, data, count * copies, **timing)
        tracemalloc.start()
        counts.append(np.sort(job()["count"].to_numpy()) / copies)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        seconds.append(best_of(job)[0])
    case = _case(name, count, timing)
    require_equal(case, np.array_equal(*counts), True)
    return {
        "Data, count": case,
        "Seconds": seconds[0],
        "MB": peaks[0] / 1e6,
        "Times the time": seconds[1] / seconds[0],
        "Times the memory": peaks[1] / peaks[0],
    }
