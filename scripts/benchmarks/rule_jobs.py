"""What users do with millions of rules, against release 1.1.0 and pyfim."""

from __future__ import annotations

import json
import statistics
import sys
from collections import Counter
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gpufpm
from benchmarks.harness import Bench, best_of, require_equal, whole_process
from benchmarks.pyfim import Pyfim
from benchmarks.release import pip, python_of_release, user_environment
from benchmarks.rule_job import OPTIONS
from gpufpm.cores import usable_cores

_CASES = ("chess", 2238, 0.9), ("retail", 9, 0.5), ("T10I4D100K", 20, 0.5)
_JOBS = (*OPTIONS, "sorted", "to_pandas", "Parquet")
_ONE_CONSEQUENT = ("chess", 1900, 0.9), ("retail", 9, 0.5), ("T10I4D100K", 20, 0.5)
ALONE = (
    '"Alone" is the share of processor time that ran on one thread while the other cores were '
    "idle, from the time and the processor time by Amdahl's law."
)


class Report(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_bytes: int
    rows: int
    digest: int

    @property
    def alone(self) -> float:
        cores, used = usable_cores(), self.processor_seconds
        return (cores * self.seconds - used) / ((cores - 1) * used) if cores > 1 else 1.0


def run(bench: Bench) -> None:
    pip(python_of_release(bench.cache), f"pandas=={version('pandas')}")  # for its `to_pandas`
    rows = [
        _against_release(bench, job, *case)
        for job in _JOBS
        for case in _CASES
        if bench.wants(f"{case[0]} {job}")
    ]
    shares = statistics.mean([row["Alone"] for row in rows] or [0])
    note = f"Seconds, from the itemsets or the rules. {ALONE} Its mean is {shares:.2f}."
    bench.table("Jobs on rules", rows, note)
    bench.table(
        "Rules with one consequent",
        [_against_pyfim(bench, *case) for case in _ONE_CONSEQUENT if bench.wants(f"{case[0]} one")],
        "Seconds from the baskets. pyfim finds no other rules, and its loading is left out.",
    )


def _against_release(
    bench: Bench, job: str, name: str, count: int, confidence: float
) -> dict[str, Any]:
    case = f"{name}, {count}, {confidence}"
    ours, release = (
        report_of(bench, python, job, name, count, confidence)
        for python in (sys.executable, python_of_release(bench.cache))
    )
    if job == "significant":  # 1.1.0 allowed for too few tests, and so keeps rules of chance
        rules = gpufpm.find_rules(
            bench.public(name), min_count=count, min_confidence=confidence, min_lift=1
        )
        require_equal(f"{case}, {job}", ours.rows, len(rules.filter(**OPTIONS[job])))
    else:
        require_equal(f"{case}, {job}", (ours.rows, ours.digest), (release.rows, release.digest))
    return {
        "Job": job,
        "Data, count, confidence": case,
        "Rules": ours.rows,
        "gpufpm": ours.seconds,
        "1.1.0": release.seconds,
        "Ratio": release.seconds / ours.seconds,
        "Alone": ours.alone,
        "Peak MiB": ours.peak_bytes >> 20,
        "1.1.0's": release.peak_bytes >> 20,
    }


def _against_pyfim(bench: Bench, name: str, count: int, confidence: float) -> dict[str, Any]:
    case, data = f"{name}, {count}, {confidence}", bench.public(name)
    options = {"min_count": count, "min_confidence": confidence, "max_consequent_len": 1}
    ours, rules = best_of(partial(gpufpm.find_rules, data, **options))
    # Its threshold is a percentage, whose rounding would lose the rules that lie on it.
    theirs, listed = Pyfim(data).best(
        count, "r", "ba", conf=100 * confidence - 1e-9, mode="o", zmin=2
    )
    found = zip(rules["antecedent_count"].tolist(), rules["count"].tolist(), strict=True)
    require_equal(case, Counter(found) == Counter(rule[2:] for rule in listed), True)
    row = {"Data, count, confidence": case, "Rules": len(rules)}
    return row | {"gpufpm": ours, "pyfim": theirs, "Ratio": theirs / ours}


def report_of(bench: Bench, python: str | Path, job: str, name: str, *thresholds: float) -> Report:
    """From a process of its own, so that the peak is this job's."""
    script = Path(__file__).with_name("rule_job.py")
    with TemporaryDirectory(dir=bench.cache) as folder:
        arguments = job, bench.public_path(name), *map(str, thresholds), folder
        whole_process(python, "-P", script, *arguments, env=user_environment())
        return Report(*json.loads(Path(folder, "report.json").read_text()))
