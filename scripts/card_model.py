"""Run the search on a model of a graphics card, and print what it does as Markdown tables.

Counts come from the real host code and kernel text. Every time is modelled: scripts/card/cards.py
holds the assumptions. It needs clang-19 and an OpenCL driver for the CPU.
"""

from __future__ import annotations

import statistics
from pathlib import Path
from typing import Any

import click
from benchmarks import counting, heavy
from benchmarks.harness import Bench, data_option, require_equal
from benchmarks.heavy import Job
from card.cards import CARDS, THIRTY_TWO_GROUPS, Card
from card.meter import Meter

import gpufpm

SUITES = {
    "count": [Job(name, None, min_count, "counted") for name, min_count in counting.SUITE],
    "heavy": heavy.SUITE,
    "retail": [Job("retail", 1_000_000, 100, "counted")],
}


def measure(job: Job, data: gpufpm.Transactions, card: Card, every: int, sizes: object) -> Meter:
    meter = Meter(card, every)
    with meter.installed():
        require_equal(str(job), job.run(data, device=meter.device), sizes)
    return meter


def shares(sums: Any, idle: float = 0) -> dict[str, float]:
    return {
        "Fill %": 100 * (sums("busy") - idle) / sums("seconds"),
        "Lanes fed %": 100 * sums("steps") / sums("lane_places"),
    }


def summary(meter: Meter) -> dict[str, Any]:
    return {
        "Steps, millions": meter.total("steps") / 1e6,
        **shares(meter.total, meter.idle_busy),
        "Launches": meter.total("launches"),
        "Copies": meter.copies,
        "Copied MB": meter.copied_bytes / 1e6,
        "Memory MiB": meter.peak_bytes / 2**20,
        "Longest launch ms": meter.longest_launch * 1e3,
        "Kernels ms": meter.total("seconds") * 1e3,
        "Whole ms": meter.clock * 1e3,
    }


def by_kernel(meter: Meter) -> list[dict[str, Any]]:
    return [
        {
            "Kernel": name,
            "Launches": sums["launches"],
            "Steps, millions": sums["steps"] / 1e6,
            **shares(sums.get),
            "Traffic MB": sums["bytes"] / 1e6,
            "Atomics, millions": sums["atomics"] / 1e6,
            "ms": sums["seconds"] * 1e3,
        }
        for name, sums in sorted(meter.kernels.items(), key=lambda pair: -pair[1]["seconds"])
    ]


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@data_option
@click.option(
    "--card", "names", type=click.Choice(list(CARDS)), multiple=True, help="Default: all."
)
@click.option("--only", default="", help="Run only the jobs whose name holds this text.")
@click.option("--work", is_flag=True, help="Also compare the steps with those of 32 groups.")
@click.option("--kernels", is_flag=True, help="Also print a row for each kernel.")
@click.option("--every", default=128, type=click.IntRange(1), help="Trace one group in so many.")
def main(
    suites: tuple[str, ...],
    data: Path,
    names: tuple[str, ...],
    only: str,
    work: bool,
    kernels: bool,
    every: int,
) -> None:
    bench = Bench(data, Path(), only)
    for suite in suites or SUITES:
        tables: dict[str, list[dict[str, Any]]] = {name: [] for name in names or CARDS}
        for job in (job for job in SUITES[suite] if bench.wants(str(job))):
            baskets = job.load(bench)
            sizes = job.run(baskets)
            least = measure(job, baskets, THIRTY_TWO_GROUPS, 0, sizes) if work else None
            for name, rows in tables.items():
                meter = measure(job, baskets, CARDS[name], every, sizes)
                rows.append({"Job": str(job), **summary(meter)})
                if least:
                    rows[-1]["Work against 32 groups"] = meter.total("steps") / least.total("steps")
                if kernels:
                    bench.table(f"{job}, on the modelled {name} card", by_kernel(meter))
        for name, rows in tables.items():
            means = (
                f"{column} {statistics.geometric_mean(row[column] for row in rows):.0f}"
                for column in ("Fill %", "Lanes fed %")
                if rows
            )
            title = f"The {suite} suite on the modelled {name} card"
            bench.table(title, rows, f"Geometric means: {', '.join(means)}.")


if __name__ == "__main__":
    main()
