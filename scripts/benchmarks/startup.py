"""Whole processes of the command line: the shortest run, the first run, and large outputs."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import rusket
from scipy.sparse import csr_matrix

import gpufpm
from benchmarks.harness import Bench, Usage, best_of, require_equal, whole_process
from benchmarks.release import python_of_release, user_environment

_LIST_PLATFORMS = "import pyopencl; pyopencl.get_platforms()"
_ROUNDS = 15


def run(bench: Bench) -> None:
    rows = []
    with tempfile.TemporaryDirectory(dir=bench.cache) as folder:
        for case, measure in _CASES.items():
            if bench.wants(case):
                rows.append({"Whole process": case, **measure(bench, Path(folder))})
    bench.table("Start-up and output", rows)


def _mine(
    path: Path, min_count: int, output: Path, python: str | Path = sys.executable, **variables: str
) -> Usage:
    arguments = "mine", path, "--min-count", str(min_count), "-o", output
    command = python, "-P", "-m", "gpufpm", *arguments
    return whole_process(*command, env=user_environment(**variables))


def _mine_three_lines(folder: Path, python: str | Path = sys.executable, **variables: str) -> Usage:
    (folder / "tiny.dat").write_text("1 2 3\n1 2\n1 4\n")
    usage = _mine(folder / "tiny.dat", 2, folder / "tiny.fimi", python, **variables)
    require_equal("three lines", _lines(folder / "tiny.fimi"), 3)
    return usage


def _lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 24), b""))


def _row(usage: Usage, against: str = "") -> dict[str, object]:
    return {"Seconds": usage.seconds, "Peak MiB": usage.peak_bytes >> 20, "Against": against}


def _warm(bench: Bench, folder: Path) -> dict[str, object]:
    ours, releases, floors = [], [], []
    for _round in range(_ROUNDS):  # in turns, so that all meet the same noise
        ours.append(_mine_three_lines(folder))
        releases.append(_mine_three_lines(folder, python_of_release(bench.cache)))
        floors.append(whole_process(sys.executable, "-c", _LIST_PLATFORMS, env=user_environment()))
    floor = f"importing pyopencl and listing platforms {min(floors).seconds:.3g} s"
    return _row(min(ours), f"1.1.0 takes {min(releases).seconds:.3g} s, and {floor}")


def _first(bench: Bench, folder: Path) -> dict[str, object]:
    def first_run(python: str | Path) -> Usage:
        return _mine_three_lines(folder, python, XDG_CACHE_HOME=tempfile.mkdtemp(dir=folder))

    pythons = sys.executable, python_of_release(bench.cache)
    pairs = [[first_run(python) for python in pythons] for _ in range(3)]
    ours, release = map(min, zip(*pairs, strict=True))
    return _row(ours, f"1.1.0 takes {release.seconds:.3g} s")


def _against_rusket(bench: Bench, folder: Path) -> dict[str, object]:
    chess, output = bench.public_path("chess"), folder / "chess.fimi"
    best = min(_mine(chess, 1279, output) for _ in range(3))
    rows = gpufpm.read(chess).baskets
    matrix = csr_matrix((np.ones(len(rows.values), bool), rows.values, rows.offsets))
    support = (1279 - 0.5) / len(rows)  # rusket rounds the product up
    # Its first call also pays for touching fresh memory, so it is timed again.
    require_equal("chess at 1279", _lines(output), len(rusket.fpgrowth(matrix, support)))
    seconds, _ = best_of(lambda: rusket.fpgrowth(matrix, support))
    times = best.seconds / seconds
    return _row(best, f"{times:.2f} times rusket's call that lists in memory ({seconds:.3g} s)")


def _large_output(bench: Bench, folder: Path) -> dict[str, object]:
    chess, output = bench.public_path("chess"), folder / "chess.fimi"
    usage = _mine(chess, 959, output)
    require_equal("chess at 959", _lines(output), sum(gpufpm.count(chess, min_count=959).values()))
    return _row(usage, f"a file of {output.stat().st_size >> 20:,} MiB")


_CASES = {
    "three lines, warm": _warm,
    "three lines, first run ever": _first,
    "chess at 1279 to a fimi file": _against_rusket,
    "chess at 959 to a fimi file": _large_output,
}
