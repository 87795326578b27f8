"""The whole command, from a real file to the 100 rules of the highest lift, against scripts."""

from __future__ import annotations

import csv
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import Bench, require_equal, whole_process
from benchmarks.real_files import JOURNEY, fimi_file
from benchmarks.release import user_environment

# Data, count, confidence, the items of a consequent, and peers. pyfim has only consequents of one
# item, and there rusket is the slower. mlxtend takes most of a minute on retail, even at 88.
_CASES = (
    ("mushrooms", 2104, 0.9, "any", ("rusket", "mlxtend")),
    ("retail", 88, 0.5, "any", ("rusket",)),
    ("retail", 88, 0.5, "one", ("pyfim", "rusket")),
    ("retail", 9, 0.5, "any", ("rusket",)),
    ("retail", 9, 0.5, "one", ("pyfim",)),
    (JOURNEY, 10, 0.5, "one", ("pyfim",)),
    ("chess", 2238, 0.9, "any", ("rusket",)),
    ("chess", 1900, 0.9, "one", ("pyfim",)),
)
_ROUNDS = 3
_SLOW_SECONDS = 2.0  # a command that takes longer runs once
_PEER_RULES = Path(__file__).with_name("peer_rules.py")


def run(bench: Bench) -> None:
    with TemporaryDirectory(dir=bench.cache) as folder:
        output = Path(folder, "rules.csv")
        rows = [
            _row(bench, output, *case) for case in _CASES if bench.wants(f"{case[0]} {case[1]}")
        ]
    note = "Seconds of whole processes; the ratio is to the quicker of pyfim and rusket."
    bench.table("From a file to the top 100 rules by lift", rows, note)


def _row(
    bench: Bench,
    output: Path,
    name: str,
    count: int,
    confidence: float,
    consequents: str,
    peers: tuple[str, ...],
) -> dict[str, Any]:
    case, source = f"{name}, {count}, {confidence}, {consequents}", fimi_file(bench, name)
    flags = f"--min-count {count} --min-confidence {confidence} --top 100 --by lift --no-ties"
    flags += " --max-consequent-len 1" if consequents == "one" else ""
    command = "-P", "-m", "gpufpm", "rules", source, *flags.split(), "-o", output
    _seconds(*command, rounds=1)  # it may have to compile kernels
    ours, lifts = _seconds(*command), _lifts(output)
    theirs = {}
    for peer in peers:
        output.unlink()
        theirs[peer] = _seconds(_PEER_RULES, peer, source, count, confidence, consequents, output)
        pairs = zip(lifts, _lifts(output), strict=True)
        require_equal(f"{case}, {peer}", all(math.isclose(*pair) for pair in pairs), True)
    row = {"Data, count, confidence, consequent": case, "gpufpm": ours}
    row |= {peer: theirs.get(peer, "") for peer in ("pyfim", "rusket", "mlxtend")}
    return row | {"Ratio": min(theirs.values()) / ours}


def _seconds(*arguments: object, rounds: int = _ROUNDS) -> float:
    times: list[float] = []
    while len(times) < rounds and max(times, default=0) < _SLOW_SECONDS:
        command = map(str, [sys.executable, *arguments])
        times.append(whole_process(*command, env=user_environment()).seconds)
    return min(times)


def _lifts(path: Path) -> list[float]:
    """Many rules tie in lift, and each program breaks the ties in its own way."""
    with path.open(newline="") as file:
        return [float(row["lift"]) for row in csv.DictReader(file)]
