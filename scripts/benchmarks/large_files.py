"""The file suite on FIMI files of 100 MB and more.

No file is a plain repetition. The sparse ones come from the Quest generator or are redrawn with
noise from real baskets, and the dense ones are redrawn likewise.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

import gpufpm
from benchmarks.files import run_suite
from benchmarks.harness import Bench
from benchmarks.real_files import JOURNEY, fimi_file

# A name, the times its rows are redrawn (none for generated data), and each job's minimum count.
_SUITE = (
    ("T10I4D3M", None, (300, 600, 600)),
    ("T40I10D700K", None, (3_500, 7_000, 7_000)),
    (JOURNEY, 10, (60, 100, 100)),
    ("connect", 12, (486_420, 486_420, 486_420)),
    ("covtype", 10, (1_000, 1_000, 10_000)),
    ("census-income", 10, (700_000, 950_000, 800_000)),
)


def run(bench: Bench) -> None:
    suite = [(name, partial(_file, name, times), counts) for name, times, counts in _SUITE]
    run_suite(bench, "From files of 100 MB and more", suite, rounds=3)


def _file(name: str, times: int | None, bench: Bench) -> Path:
    if times:
        return fimi_file(bench, name, times)
    path = bench.cache / f"{name}.dat"
    if not path.exists():
        gpufpm.write(gpufpm.generate(name, seed=1), path, format="fimi")
    return path
