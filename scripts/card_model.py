"""Run the search on a model of a graphics card, and print what it does as Markdown tables.

Counts come from the real host code and kernel text. Every time of a card is modelled:
scripts/card/cards.py holds the assumptions. It needs clang-19 and an OpenCL driver for the CPU.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click
from benchmarks import counting, heavy
from benchmarks.harness import Bench, best_of, data_option, require_equal
from benchmarks.heavy import Job
from card.cards import CARDS, THIRTY_TWO_GROUPS, Card
from card.launch_cost import seconds_a_launch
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
        "Longest launch ms": meter.timeline.longest_launch * 1e3,
        "Kernels ms": meter.total("seconds") * 1e3,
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


def modelled(meter: Meter, cpu_seconds: float) -> dict[str, Any]:
    seconds = {name: meter.on(card).host for name, card in CARDS.items()}
    return {
        **{f"{name} ms": each * 1e3 for name, each in seconds.items()},
        "CPU over mid-range": cpu_seconds / seconds["mid-range"],
    }


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@data_option
@click.option(
    "--card",
    type=click.Choice(list(CARDS)),
    default="mid-range",
    help="The card whose rounds are run. The times of the others are scaled from them.",
)
@click.option("--only", default="", help="Run only the jobs whose name holds this text.")
@click.option("--measured", is_flag=True, help="Model nothing: time only the CPU and a launch.")
@click.option("--work", is_flag=True, help="Also compare the steps with those of 32 groups.")
@click.option("--kernels", is_flag=True, help="Also print a row for each kernel.")
@click.option("--every", default=128, type=click.IntRange(1), help="Trace one group in so many.")
def main(
    suites: tuple[str, ...],
    data: Path,
    card: str,
    only: str,
    measured: bool,
    work: bool,
    kernels: bool,
    every: int,
) -> None:
    bench = Bench(data, Path(), only)
    for suite in suites or SUITES:
        times, counts = [], []
        for job in (job for job in SUITES[suite] if bench.wants(str(job))):
            baskets = job.load(bench)
            seconds, sizes = best_of(partial(job.run, baskets, device="cpu"))
            times.append({"Job": str(job), "CPU ms, measured": seconds * 1e3})
            if measured:
                continue
            meter = measure(job, baskets, CARDS[card], every, sizes)
            times[-1] |= modelled(meter, seconds)
            counts.append({"Job": str(job), **summary(meter)})
            if work:
                least = measure(job, baskets, THIRTY_TWO_GROUPS, 0, sizes)
                counts[-1]["Work against 32 groups"] = meter.total("steps") / least.total("steps")
            if kernels:
                bench.table(f"{job}, on the modelled {card} card", by_kernel(meter))
        bench.table(f"The {suite} suite", times)
        bench.table(f"The {suite} suite on the modelled {card} card", counts)
    print(f"\nA launch costs the host {seconds_a_launch() * 1e6:.0f} microseconds, measured.")


if __name__ == "__main__":
    main()
