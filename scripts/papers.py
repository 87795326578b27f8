"""Rerun the experiments of GPU-FPM and GNVDF on any device: print tables and draw figures."""

from __future__ import annotations

import math
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import click
from benchmarks.harness import FOLDER, Bench, best_of, data_option, describe, require_equal
from matplotlib.figure import Figure

import gpufpm
from gpufpm.engines.job import Query
from gpufpm.engines.levelwise.gnvdf import Gnvdf
from gpufpm.errors import TooLargeError
from gpufpm.memory import budget_bytes
from gpufpm.model.threshold import count_for_support
from gpufpm.opencl.choice import choose
from gpufpm.workspace import Method, Workspace

RUNS = 3
THREADS = (64, 128, 256, 512, 1024)
THRESHOLDS = {"T10I4D100K": (1000, 600, 200), "T40I10D100K": (2300, 2100, 1900)}
BLOCK_SIZES = (2, 5, 10, "Var")
BLOCK_THRESHOLDS = (1000, 200)
GNVDF_DATA = ("chess", "mushrooms", "t25i10d10k", "c20d10k")
PERCENTS = (20, 30, 40, 50, 60, 70)
GNVDF_EXAMPLE = "cdeghikpm befghipm cem abcdefgip abcdep abcdfhp befhipm acdekpm acdefipm acdefhipm"
TID_BYTES, ITEM_BYTES = 2, 1


class Timing(NamedTuple):
    seconds: float
    in_kernels: float


Lines = Mapping[str, Sequence[Timing]]
"""For each line of a figure, a timing at each number of threads."""


@dataclass(frozen=True, eq=False)
class Lab:
    """Where the data comes from and the figures go."""

    bench: Bench
    figures: Path
    hardware: str
    memory: str

    def save(self, figure: Figure, name: str, title: str) -> None:
        figure.suptitle(title)
        figure.supxlabel(self.hardware, fontsize="small")
        self.figures.mkdir(parents=True, exist_ok=True)
        figure.savefig(self.figures / f"{name}.png", dpi=80)


@cache
def load(lab: Lab, name: str) -> gpufpm.Transactions:
    """The public file, or else what a Quest name describes."""
    path = lab.bench.public_path(name)
    if name in THRESHOLDS and not path.exists():
        print(f"\n{name} is generated, with seed 0.")
        return gpufpm.generate(name)
    return gpufpm.read(path)


def example() -> gpufpm.Transactions:
    return gpufpm.read([list(basket) for basket in GNVDF_EXAMPLE.split()])


@contextmanager
def kernel_seconds() -> Iterator[list[float]]:
    """The time of each kernel launch in the block."""
    launch, seconds = gpufpm.CLProgram.launch, []

    def timed(*arguments: Any, **options: Any) -> None:
        start = time.perf_counter()
        launch(*arguments, **options)
        seconds.append(time.perf_counter() - start)

    with patch.object(gpufpm.CLProgram, "launch", timed):
        yield seconds


@cache
def time_gpu_fpm(lab: Lab, name: str, count: int, threads: int, block_size: int | str) -> Timing:
    """The best run of the paper's method: every candidate is verified on TidValue and TidIndex."""
    data = load(lab, name)
    options: dict[str, Any] = {
        "algorithm": "apriori",
        "verify": "tidlists",
        "threads": threads,
        "block_size": 1024 // threads if block_size == "Var" else block_size,
    }
    gpufpm.count(example(), min_count=6, **options)  # builds the kernel
    timings = []
    for _ in range(RUNS):
        with kernel_seconds() as launches:
            start = time.perf_counter()
            sizes = gpufpm.count(data, min_count=count, **options)
            timings.append(Timing(time.perf_counter() - start, sum(launches)))
        require_equal(f"{name}, {count}", sizes, gpufpm.count(data, min_count=count))
    return min(timings)


def by_threshold(name: str, lab: Lab) -> None:
    """GPU-FPM's figures 3 to 6, 11 and 12."""
    lines = {
        f"count {count}": [time_gpu_fpm(lab, name, count, threads, 10) for threads in THREADS]
        for count in THRESHOLDS[name]
    }
    report(lab, f"thresholds-{name}", f"{name}, block size 10", lines)


def by_block_size(count: int, lab: Lab) -> None:
    """GPU-FPM's figures 7 to 10."""
    lines = {
        f"block {size}": [time_gpu_fpm(lab, "T10I4D100K", count, n, size) for n in THREADS]
        for size in BLOCK_SIZES
    }
    report(lab, f"blocks-{count}", f"T10I4D100K, count {count}", lines)


def report(lab: Lab, name: str, title: str, lines: Lines) -> None:
    """Time, speed-up and the device's share of the time, by threads."""
    figure = Figure((10, 3.4), layout="constrained")
    times, speedups, shares = figure.subplots(1, 3)
    rows = []
    for label, timings in lines.items():
        seconds = [timing.seconds for timing in timings]
        times.plot(seconds, marker="o", label=label)
        speedups.plot([seconds[0] / each for each in seconds], marker="o")
        shares.plot([100 * each.in_kernels / each.seconds for each in timings], marker="o")
        cells = [f"{total:.3g} ({in_kernels / total:.0%})" for total, in_kernels in timings]
        rows.append({"Threads": label} | dict(zip(map(str, THREADS), cells, strict=True)))
    captions = "seconds", f"speed-up over {THREADS[0]} threads", "% of the time in kernels"
    for ax, caption in zip(figure.axes, captions, strict=True):
        ax.set_xticks(range(len(THREADS)), list(map(str, THREADS)))
        ax.set(xlabel="threads", ylabel=caption, ylim=(0, 1.1 * ax.dataLim.ymax))
    shares.set_ylim(0, 100)
    times.legend()
    lab.save(figure, name, f"GPU-FPM: {title}")
    lab.bench.table(f"GPU-FPM: {title}", rows, "Seconds (share in kernels).")


def time_gnvdf(lab: Lab, name: str, percent: int, device: str | None) -> tuple[int, float]:
    """The number of itemsets, and the seconds to count them: NaN where a level is too large."""
    count = partial(gpufpm.count, load(lab, name), min_support=percent / 100)
    expected = count()
    try:
        seconds, sizes = best_of(
            partial(count, algorithm="gnvdf", device=device, memory=lab.memory)
        )
    except TooLargeError:
        return sum(expected.values()), math.nan
    require_equal(f"{name}, {percent}%", sizes, expected)
    return sum(sizes.values()), seconds


def with_and_without_opencl(lab: Lab) -> None:
    """GNVDF's tables 19 and 20, and its figure 5."""
    figure = Figure((10, 3.2), layout="constrained")
    rows = [{"Support": f"{percent}%"} for percent in PERCENTS]
    for name, ax in zip(GNVDF_DATA, figure.subplots(1, len(GNVDF_DATA), sharey=True), strict=True):
        lines = {}
        for label, device in ("NumPy", "host"), ("OpenCL", None):
            runs = [time_gnvdf(lab, name, percent, device) for percent in PERCENTS]
            lines[label] = [1000 * seconds for _, seconds in runs]
            ax.semilogy(PERCENTS, lines[label], marker="o", label=label)
        for row, (itemsets, _), *times in zip(rows, runs, *lines.values(), strict=True):
            cells = ["too large" if math.isnan(each) else f"{each:,.1f}" for each in times]
            row[name] = f"{' / '.join(cells)} ({itemsets:,})"
        ax.set(title=name, xlabel="support, %", xticks=PERCENTS, xlim=(15, 75))
    figure.axes[0].set_ylabel("milliseconds")
    figure.axes[-1].legend()
    lab.save(figure, "gnvdf", f"GNVDF; a run without a point is too large for {lab.memory}")
    note = f"Milliseconds with NumPy / with OpenCL (itemsets), in {lab.memory} of memory."
    lab.bench.table("GNVDF: time", rows, note)


def memory_equations(lab: Lab) -> None:
    """GNVDF's equations 1 to 7, on its example and on its data sets."""
    cases = {"example, 60%": (example(), 0.6)}
    cases |= {f"{name}, 70%": (load(lab, name), 0.7) for name in GNVDF_DATA}
    workspace = Workspace(devices=choose(None, "verify"), memory=budget_bytes(lab.memory))
    rows = []
    for case, (data, support) in cases.items():
        query = Query(min_count=count_for_support(support, len(data)))
        miner = Gnvdf(data.baskets, len(data.labels), query, Method(), workspace)
        footprint = miner.footprint(TID_BYTES, ITEM_BYTES)
        rows.append({"Data": case} | dict(zip(("TM", "MS", "TM final"), footprint, strict=True)))
    note = f"Bytes, with {TID_BYTES} for a transaction and {ITEM_BYTES} for an item."
    lab.bench.table("GNVDF: memory", rows, note)


EXPERIMENTS: dict[str, Callable[[Lab], None]] = {
    **{f"thresholds-{name}": partial(by_threshold, name) for name in THRESHOLDS},
    **{f"blocks-{count}": partial(by_block_size, count) for count in BLOCK_THRESHOLDS},
    "gnvdf": with_and_without_opencl,
    "memory": memory_equations,
}


@click.command(help=f"{__doc__}\n\nEXPERIMENTS are all, or some of: {', '.join(EXPERIMENTS)}.")
@click.argument(
    "experiments", nargs=-1, type=click.Choice(list(EXPERIMENTS)), metavar="[EXPERIMENTS]..."
)
@data_option
@click.option(
    "--figures",
    type=FOLDER,
    default=Path("figures"),
    show_default=True,
    help="Where the figures go.",
)
@click.option("--device", envvar="GPUFPM_DEVICE", help="As in `gpufpm mine`.")
@click.option("--memory", default="2GB", show_default=True, help="What a run of GNVDF may use.")
def main(
    experiments: tuple[str, ...], data: Path, figures: Path, device: str | None, memory: str
) -> None:
    if device:
        os.environ["GPUFPM_DEVICE"] = device
    warnings.filterwarnings("ignore", "no item reaches")  # true of t25i10d10k at every threshold
    try:
        hardware = describe(choose(None, "verify"))
        if not hardware:
            raise click.UsageError("the experiments need an OpenCL device")
        print(hardware)
        lab = Lab(Bench(data, figures), figures, hardware, memory)
        for name in experiments or EXPERIMENTS:
            EXPERIMENTS[name](lab)
    except gpufpm.Error as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
