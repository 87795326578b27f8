"""How much of streaming itemsets to a file runs on one thread alone."""

from __future__ import annotations

import sys
from typing import Any

import gpufpm
from benchmarks.harness import Bench, require_equal
from benchmarks.rule_jobs import ALONE, report_of

_CASES = ("chess", 1279), ("T10I4D100K", 5)


def run(bench: Bench) -> None:
    rows = [
        _stream(bench, name, count, format)
        for name, count in _CASES
        for format in ("fimi", "csv", "parquet")
        if bench.wants(f"{name} {format}")
    ]
    bench.table("Itemsets streamed to a file", rows, ALONE)


def _stream(bench: Bench, name: str, count: int, format: str) -> dict[str, Any]:
    case = f"{name}, {count}, {format}"
    ours = report_of(bench, sys.executable, f"stream {format}", name, count, 0)
    require_equal(case, ours.rows, sum(gpufpm.count(bench.public(name), min_count=count).values()))
    row = {"Data, count, format": case, "Itemsets": ours.rows, "Seconds": ours.seconds}
    return row | {"Alone": ours.alone, "Peak MiB": ours.peak_bytes >> 20}
