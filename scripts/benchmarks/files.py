"""The file suite: whole processes from a FIMI file to the answer, against release 1.1.0."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, OverLimitError, require_equal, whole_process
from benchmarks.real_files import JOURNEY, fimi_file
from benchmarks.release import against_release, user_environment

JOBS = {"counted": ["--count"], "written": [], "closed": ["--target", "closed"]}
# For each size, the minimum count of each job. Ten times over, the support stays where a search
# takes a few seconds, and else rises: the noise breaks the ties of dense data.
SUITE = {
    1: {
        "connect": (27_023, 54_046, 27_023),
        "covtype": (100, 100, 100),
        "census-income": (20_000, 95_000, 1_000),
        JOURNEY: (6, 10, 10),
    },
    10: {
        "connect": (405_350, 405_350, 405_350),
        "covtype": (1_000, 1_000, 10_000),
        "census-income": (700_000, 950_000, 800_000),
        JOURNEY: (60, 100, 100),
    },
}
_ROUNDS = {1: 5, 10: 2}
_PEER_SECONDS = 60
_MOST_TO_LIST = 50_000_000
_PEER_COMMAND = Path(__file__).with_name("peer_command.py")


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.cache) as folder:
        for times, title in (1, "From the file"), (10, "From the file, ten times over"):
            rows = [_row(bench, Path(folder), times, *case) for case in _cases(bench, times)]
            bench.table(title, rows, "Seconds; the ratio is to 1.1.0.")


def _cases(bench: Bench, times: int) -> Iterator[tuple[str, str, int]]:
    for name, counts in SUITE[times].items():
        for job, min_count in zip(JOBS, counts, strict=True):
            if bench.wants(f"x{times} {name} {job}"):
                yield name, job, min_count


def _row(
    bench: Bench, folder: Path, times: int, name: str, job: str, min_count: int
) -> dict[str, Any]:
    case, source = f"{name}, {min_count}, {job}", fimi_file(bench, name, times)
    output = answer_in(folder, job)
    arguments = "mine", source, "--min-count", str(min_count), *JOBS[job], "-o", output
    times_taken = against_release(bench, case, arguments, output, _ROUNDS[times])
    itemsets = itemsets_in(output)
    row = {"Data, count, job": case, "Itemsets": itemsets, **times_taken}
    if not bench.peers:
        return row
    for peer in "pyfim", "rusket":
        if peer == "rusket" and itemsets > _MOST_TO_LIST:
            row[peer] = "must list"
            continue
        command = sys.executable, "-P", _PEER_COMMAND, peer, source, str(min_count), job, output
        try:
            row[peer] = whole_process(*command, env=user_environment(), limit=_PEER_SECONDS).seconds
            require_equal(f"{case}, {peer}", itemsets, itemsets_in(output))
        except OverLimitError as limit:
            row[peer] = str(limit)
    return row


def answer_in(folder: Path, job: str) -> Path:
    return folder / ("answer.csv" if job == "counted" else "answer.fimi")


def itemsets_in(path: Path) -> int:
    content = path.read_bytes()
    return int(content.rpartition(b"total,")[2]) if path.suffix == ".csv" else content.count(b"\n")
