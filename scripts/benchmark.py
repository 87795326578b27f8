"""Time gpufpm beside its peers, check that the results are equal, and print Markdown tables."""

from __future__ import annotations

import json
import os
from importlib import import_module
from pathlib import Path

import click
from benchmarks.harness import FOLDER, Bench, data_option, describe
from platformdirs import user_cache_path

from gpufpm.opencl.choice import choose

GROUPS = (
    *("files", "large_files"),
    *("counting", "large", "heavy", "listing", "phases", "condensed", "top", "levelwise"),
    *("weights", "rules", "reading", "writing", "explorer", "startup", "scaling", "carrying"),
    *("shop", "customers"),
    *("sequences", "sequences_spark"),
    "stand_in",
    "rule_jobs",
    "streams",
    "short_list",
)


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@data_option
@click.option(
    "--cache",
    type=FOLDER,
    default=user_cache_path("gpufpm-benchmark"),
    help="Where generated data is kept.",
)
@click.option("--device", envvar="GPUFPM_DEVICE", help="As in `gpufpm mine`.")
@click.option("--cores", type=click.IntRange(1), help="Hold every miner to so many cores (Linux).")
@click.option("--only", default="", help="Run only the cases whose name holds this text.")
@click.option("--peers/--no-peers", default=True, help="Time peers in `*files` and `heavy`.")
@click.option("--json", "json_path", type=Path, help="Also save the tables here.")
@click.option("--chart", "chart_path", type=Path, help="Also draw the ratios to pyfim here.")
def main(
    groups: tuple[str, ...],
    data: Path,
    cache: Path,
    device: str | None,
    cores: int | None,
    only: str,
    peers: bool,
    json_path: Path | None,
    chart_path: Path | None,
) -> None:
    if device:
        os.environ["GPUFPM_DEVICE"] = device
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
        os.environ["POCL_MAX_PTHREAD_COUNT"] = os.environ["POCL_CPU_MAX_CU_COUNT"] = str(cores)
    cache.mkdir(parents=True, exist_ok=True)
    hardware = describe(choose(None, "search"))
    print(hardware)
    bench = Bench(data, cache, only, peers)
    for group in groups or GROUPS:
        import_module(f"benchmarks.{group}").run(bench)
    if json_path:
        json_path.write_text(json.dumps(bench.tables, indent=1))
    if chart_path:
        import_module("benchmarks.chart").draw(bench.tables, hardware, chart_path)


if __name__ == "__main__":
    main()
