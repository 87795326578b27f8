"""The file suite: whole processes from a FIMI file to the answer, against scripts and 1.1.0."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import Bench, Over, OverLimitError, require_equal, whole_process
from benchmarks.real_files import JOURNEY, fimi_file
from benchmarks.release import against_release, user_environment

Case = tuple[str, Callable[[Bench], Path], tuple[int, int, int]]
"""A name, what gives its file, and the minimum count of each job."""

_JOBS = {"counted": ["--count"], "written": [], "closed": ["--target", "closed"]}
_COUNTS = {
    "connect": (27_023, 54_046, 27_023),
    "covtype": (100, 100, 100),
    "census-income": (20_000, 95_000, 1_000),
    JOURNEY: (6, 10, 10),
}
_PEER_SECONDS = 60
_MOST_TO_LIST = 50_000_000
_PEER_COMMAND = Path(__file__).with_name("peer_command.py")


def run(bench: Bench) -> None:
    suite = [(name, partial(fimi_file, name=name), counts) for name, counts in _COUNTS.items()]
    run_suite(bench, "From the file", suite, rounds=5)


def run_suite(bench: Bench, title: str, suite: Iterable[Case], rounds: int) -> None:
    with TemporaryDirectory(dir=bench.cache) as folder:
        rows = [
            _row(bench, Path(folder), name, file_of(bench), job, min_count, rounds)
            for name, file_of, counts in suite
            for job, min_count in zip(_JOBS, counts, strict=True)
            if bench.wants(f"{name} {job}")
        ]
    bench.table(title, rows, "Seconds; the ratio is to 1.1.0.")


def _row(
    bench: Bench, folder: Path, name: str, source: Path, job: str, min_count: int, rounds: int
) -> dict[str, Any]:
    case = f"{name}, {min_count}, {job}"
    output = folder / ("answer.csv" if job == "counted" else "answer.fimi")
    arguments = "mine", source, "--min-count", str(min_count), *_JOBS[job], "-o", output
    times_taken = against_release(bench, case, arguments, output, rounds)
    itemsets, megabytes = _itemsets_in(output), round(source.stat().st_size / 10**6)
    row = {"Data, count, job": case, "MB": megabytes, "Itemsets": itemsets, **times_taken}
    if not bench.peers:
        return row
    finished = []
    for peer in "pyfim", "rusket":
        if peer == "rusket" and itemsets > _MOST_TO_LIST:
            row[peer] = "must list"
            continue
        command = sys.executable, "-P", _PEER_COMMAND, peer, source, str(min_count), job, output
        try:
            row[peer] = whole_process(*command, env=user_environment(), limit=_PEER_SECONDS).seconds
        except OverLimitError as limit:
            row[peer] = str(limit)
        else:
            require_equal(f"{case}, {peer}", itemsets, _itemsets_in(output))
            finished.append(row[peer])
    return row | {"To the peer": min(finished, default=Over(_PEER_SECONDS)) / row["gpufpm"]}


def _itemsets_in(path: Path) -> int:
    content = path.read_bytes()
    return int(content.rpartition(b"total,")[2]) if path.suffix == ".csv" else content.count(b"\n")
