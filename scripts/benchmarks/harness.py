"""What every benchmark group shares: data, timing and tables."""

from __future__ import annotations

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click
import psutil

import gpufpm

Answer = TypeVar("Answer")
FOLDER = click.Path(file_okay=False, path_type=Path)
data_option = click.option(
    "--data",
    type=FOLDER,
    envvar="GPUFPM_DATA",
    default=Path(__file__).parents[3] / "shared" / "data",
    help="The folder of the public data sets, with fimi/ inside.",
)
_ENOUGH_SECONDS = 2.0
_MEASURE_CHILD = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_WATCH_SECONDS = 0.2


class OverLimitError(Exception):
    """A peer was stopped."""


class Over(float):
    """A lower bound: the time of a peer that was stopped, or a ratio that follows from it."""

    def __truediv__(self, divisor: float) -> Over:
        return Over(float(self) / divisor)


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


@dataclass
class Bench:
    """One benchmark run. The device is in GPUFPM_DEVICE, so child processes use it too."""

    data: Path
    """The public data sets, in fimi/, hard/ and wild/."""
    cache: Path
    """For generated files, kept between runs."""
    only: str = ""
    peers: bool = True
    """Whether the file suites and the heavy one also time the peers, which take long."""
    tables: list[dict[str, Any]] = field(default_factory=list)

    def wants(self, case: str) -> bool:
        return self.only.lower() in case.lower()

    def public_path(self, name: str) -> Path:
        return self.data / "fimi" / f"{name}.dat"

    def public(self, name: str) -> gpufpm.Transactions:
        return gpufpm.read(self.public_path(name))

    def public_cases(
        self, suite: Iterable[tuple[str, int]]
    ) -> Iterator[tuple[str, gpufpm.Transactions, int]]:
        """The name, the freshly read data and the count of each wanted case."""
        return ((name, self.public(name), count) for name, count in suite if self.wants(name))

    def table(self, title: str, rows: Sequence[dict[str, Any]], note: str = "") -> None:
        """Print rows as Markdown. A column named "Ratio" is summed up under the table."""
        if not rows:
            return
        self.tables.append({"title": title, "rows": list(rows)})
        names = list(rows[0])
        lines = [names, ["---"] * len(names)]
        lines += [[_text(row[name]) for name in names] for row in rows]
        print(f"\n### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines))
        if "Ratio" in names and len(rows) > 1:
            ratios = [row["Ratio"] for row in rows]
            mean = statistics.geometric_mean(ratios)
            over = "over " if any(isinstance(ratio, Over) for ratio in ratios) else ""
            note = f"Geometric mean {over}{mean:.1f}, lowest {min(ratios):.1f}. {note}"
        print(f"\n{note}".rstrip(), flush=True)


def best_of(job: Callable[[], Answer], most: int = 7) -> tuple[float, Answer]:
    """The shortest time of several runs, fewer if they are slow, and the last answer."""
    times: list[float] = []
    while True:
        gc.collect()
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
        if len(times) == most or sum(times) > _ENOUGH_SECONDS * (1 + (len(times) < 2)):
            return min(times), answer
        del answer


def whole_process(
    *command: str | Path, env: dict[str, str] | None = None, limit: float | None = None
) -> Usage:
    """Time and peak memory of a command. A small go-between starts it: a child inherits a peak.

    With a `limit` it is stopped after so many seconds, or once it has half of the free memory.
    """
    starter = [sys.executable, "-S", "-c", _MEASURE_CHILD, *map(str, command)]
    with tempfile.TemporaryFile("w+") as errors:
        with psutil.Popen(starter, stdout=subprocess.PIPE, stderr=errors, env=env) as child:
            if limit:
                _watch(child, limit)
            printed = child.communicate()[0]
        if child.returncode:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()}")
    seconds, peak = printed.split()
    return Usage(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))


def _watch(starter: psutil.Popen, seconds: float) -> None:
    deadline, most = time.monotonic() + seconds, psutil.virtual_memory().available // 2
    while starter.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for process in starter.children():
                late = time.monotonic() > deadline
                if late or process.memory_info().rss > most:
                    process.kill()
                    raise OverLimitError(f"over {seconds}" if late else f"over {most >> 30} GiB")
        time.sleep(_WATCH_SECONDS)


def describe(devices: Iterable[gpufpm.Device]) -> str:
    return "; ".join(
        f"{each.name}, {each.compute_units} units, {each.platform} {each.driver}"
        for each in devices
    )


def require_equal(case: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"{case}: the results differ: {ours} against {theirs}")


def _text(cell: Any) -> str:
    if isinstance(cell, Over):
        return f"over {int(cell):,}"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
