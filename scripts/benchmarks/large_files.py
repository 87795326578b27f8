"""The large-file suite: the command on FIMI files of 100 MB and more, against release 1.1.0.

No file is a plain repetition. The sparse ones come from the Quest generator or are redrawn with
noise from real baskets, and the dense ones are redrawn likewise.
"""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import gpufpm
from benchmarks.files import JOBS, answer_in, itemsets_in
from benchmarks.harness import Bench
from benchmarks.real_files import JOURNEY, fimi_file
from benchmarks.release import against_release

# A name, the times its rows are redrawn (none for generated data), and each job's minimum count.
SUITE = (
    ("T10I4D3M", None, (300, 600, 600)),
    ("T40I10D700K", None, (3_500, 7_000, 7_000)),
    (JOURNEY, 10, (60, 100, 100)),
    ("connect", 12, (486_420, 486_420, 486_420)),
    ("covtype", 10, (1_000, 1_000, 10_000)),
    ("census-income", 10, (700_000, 950_000, 800_000)),
)
_ROUNDS = 2


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.cache) as folder:
        rows = [
            _row(bench, Path(folder), name, times, job, min_count)
            for name, times, counts in SUITE
            for job, min_count in zip(JOBS, counts, strict=True)
            if bench.wants(f"{name} {job}")
        ]
    bench.table("From files of 100 MB and more", rows, "Seconds; the ratio is to 1.1.0.")


def _row(
    bench: Bench, folder: Path, name: str, times: int | None, job: str, min_count: int
) -> dict[str, Any]:
    source = fimi_file(bench, name, times) if times else _generated(bench, name)
    case, output = f"{name}, {min_count}, {job}", answer_in(folder, job)
    arguments = "mine", source, "--min-count", str(min_count), *JOBS[job], "-o", output
    times_taken = against_release(bench, case, arguments, output, _ROUNDS)
    megabytes = source.stat().st_size // 10**6
    return {
        "Data, count, job": case,
        "MB": megabytes,
        "Itemsets": itemsets_in(output),
    } | times_taken


def _generated(bench: Bench, name: str) -> Path:
    path = bench.cache / f"{name}.dat"
    if not path.exists():
        gpufpm.write(gpufpm.generate(name, seed=1), path, format="fimi")
    return path
