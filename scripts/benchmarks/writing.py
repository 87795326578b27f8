"""The whole command, from a FIMI file to a file of its itemsets."""

from __future__ import annotations

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rusket
from scipy.sparse import csr_matrix

import gpufpm
from benchmarks.harness import Bench, Usage, best_of, require_equal, whole_process


def run(bench: Bench) -> None:
    if not bench.wants("chess"):
        return
    source = bench.data / "fimi" / "chess.dat"
    baskets = gpufpm.read(source).baskets
    matrix = csr_matrix((np.ones(len(baskets.values), bool), baskets.values, baskets.offsets))
    support = (1279 - 0.5) / len(baskets)  # rusket rounds the count up
    theirs, listed = best_of(lambda: len(rusket.fpgrowth(matrix, min_support=support)))
    runs = [_write(source, 1279, listed, bench.cache) for _ in range(5)]
    ours = min(usage.seconds for usage in runs)
    bench.table(
        "From a file to a fimi file, whole process, against rusket listing in memory",
        [
            {
                "Case": "chess 1279",
                "Itemsets": listed,
                "gpufpm, s": ours,
                "rusket, s": theirs,
                "Ratio": theirs / ours,
            }
        ],
    )
    counted = sum(gpufpm.count(source, min_count=959).values())
    seconds, peak = _write(source, 959, counted, bench.cache)
    bench.table(
        "Peak memory of the same command",
        [{"Case": "chess 959", "Itemsets": counted, "Seconds": seconds, "MiB": peak >> 20}],
    )


def _write(source: Path, min_count: int, expected: int, cache: Path) -> Usage:
    with TemporaryDirectory(dir=cache) as folder:
        path = Path(folder) / "itemsets.fimi"
        command = "mine", source, f"--min-count={min_count}", "-o", path
        usage = whole_process(sys.executable, "-m", "gpufpm", *command)
        with path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
    require_equal(f"chess {min_count}", lines, expected)
    return usage
