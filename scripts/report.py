"""Try one device, and print Markdown tables for a report.

The first table needs only gpufpm's own requirements, makes its data, and takes at most five
minutes. The tests and the benchmark follow where their packages and data are at hand.
Nothing is downloaded or sent. The details go to standard error, and the tables to standard output.
"""

from __future__ import annotations

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from threading import TIMEOUT_MAX, Timer
from typing import Any

import click
import psutil
import pyopencl

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(1, str(ROOT))  # the checkout need not be installed

from benchmark import GROUPS  # noqa: E402
from benchmarks.harness import data_option  # noqa: E402
from trial import TRIALS  # noqa: E402

import gpufpm  # noqa: E402
from gpufpm.memory import format_bytes  # noqa: E402
from gpufpm.opencl.choice import choose, choose_one  # noqa: E402

DEVICE_GROUPS = ("counting", "large", "listing", "condensed", "levelwise")
FAILED = "FAILED: "
FIRST_TABLE_SECONDS = 290
TRIAL_SECONDS = 60

Row = tuple[str, str]


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option("--device", help="As in `gpufpm mine`.")
@data_option
@click.option("--tests", type=Path, default=ROOT / "tests", help="Run only these tests.")
@click.option("--only", default="", help="Run only the first table's jobs with this in their name.")
@click.option("--quick", is_flag=True, help="Stop after the first table.")
def main(
    groups: tuple[str, ...], device: str | None, data: Path, tests: Path, only: str, quick: bool
) -> None:
    deadline = time.monotonic() + FIRST_TABLE_SECONDS
    try:
        chosen = choose_one(device)
    except gpufpm.Error as error:
        raise click.ClickException(str(error)) from error
    os.environ["GPUFPM_DEVICE"] = str(chosen.index)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))
    names = [name for name in TRIALS if only in name]
    failed = table(chain(facts(chosen), first_rows(chosen, names, deadline)))
    if not quick:
        print()
        failed |= table(later_rows(tests, data, groups))
    sys.exit(failed)


def table(rows: Iterable[Row]) -> bool:
    """Prints each row as soon as it is known, and tells whether any failed."""
    failed = False
    for what, result in chain([("What", "Result"), ("---", "---")], rows):
        print("|", what, "|", result.replace("|", r"\|"), "|", flush=True)
        failed |= result.startswith(FAILED)
    return failed


def first_rows(device: gpufpm.Device, names: list[str], deadline: float) -> Iterator[Row]:
    """Each step has a process of its own, so that a crash or a hang spoils one row."""
    check = "-m", "gpufpm", "devices", "--check", "--device", device.index
    yield "Self-test", outcome(*check, seconds=(deadline - time.monotonic()) / 2)
    for name in names:
        try:
            yield name.capitalize(), tried(name, device, deadline)
        except TrialError as error:
            yield name.capitalize(), str(error)


class TrialError(Exception):
    pass


def tried(name: str, device: gpufpm.Device, deadline: float) -> str:
    """A light job must agree with the host, and a heavy one with the CPU's driver if it has one."""

    def run(min_count: int, where: object) -> dict[str, Any]:
        seconds = min(deadline - time.monotonic(), TRIAL_SECONDS)
        if seconds < 1:
            raise TrialError("not run: the five minutes are over")
        printed = outcome(ROOT / "scripts" / "trial.py", name, min_count, where, seconds=seconds)
        if printed.startswith(FAILED):
            raise TrialError(f"{printed} (at {min_count:,} on device {where})")
        return dict(json.loads(printed))

    def compared(min_count: int, other: object) -> tuple[dict[str, Any], dict[str, Any]]:
        ours, theirs = run(min_count, device.index), run(min_count, other)
        if ours["summary"] != theirs["summary"]:
            raise TrialError(f"{FAILED}at {min_count:,} the answer is not that of device {other}")
        return ours, theirs

    light, heavy = TRIALS[name].light, TRIALS[name].heavy
    compared(light, "host")
    cpu = other_cpu(device)
    ours, theirs = compared(heavy, cpu.index) if cpu else (run(heavy, device.index), None)
    text = f"{ours['itemsets']:,} itemsets at {heavy:,} in {ours['seconds']:.3g} s"
    if theirs:
        text += f", {theirs['seconds'] / ours['seconds']:.3g}x the CPU, with equal results"
    return f"{text}; at {light:,} equal to the host"


@cache
def other_cpu(device: gpufpm.Device) -> gpufpm.Device | None:
    """A working CPU device to compare with."""
    with suppress(gpufpm.Error):
        return None if device.kind == "cpu" else choose("cpu", "search")[0]
    return None


def later_rows(tests: Path, data: Path, groups: tuple[str, ...]) -> Iterator[Row]:
    if data.is_dir():
        os.environ["GPUFPM_DATA"] = str(data.resolve())
    else:
        os.environ.pop("GPUFPM_DATA", None)
    has_pytest = find_spec("pytest")
    yield "Tests", outcome("-m", "pytest", "-q", tests) if has_pytest else "not run: needs .[test]"
    if not data.is_dir():
        yield "Benchmark", "not run: needs the public data sets in --data"
    elif not find_spec("fim"):
        yield "Benchmark", "not run: needs .[benchmark]"
    else:
        yield from chain.from_iterable(map(benchmark, groups or DEVICE_GROUPS))


def facts(device: gpufpm.Device) -> list[Row]:
    sizes = f"{device.compute_units} units, {format_bytes(device.memory)}"
    versions = f"Python {platform.python_version()}, pyopencl {pyopencl.__version__}"
    return [
        ("Device", f"{device.name} ({device.kind}, {sizes}), in the {device.shape} shape"),
        ("Driver", f"{device.platform} {device.driver}"),
        ("System", f"{platform.platform()}, {os.cpu_count()} cores"),
        ("Software", f"gpufpm {gpufpm.__version__}, {versions}"),
    ]


def outcome(*arguments: object, seconds: float | None = None) -> str:
    """Run Python with these arguments. Returns the last line that it printed."""
    command = [sys.executable, "-u", *map(str, arguments)]
    last = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as child:
        start, timer = time.monotonic(), Timer(seconds or TIMEOUT_MAX, end, [child.pid])
        timer.daemon = True
        timer.start()
        for line in child.stdout or ():
            sys.stderr.write(line)
            last = line.strip() or last
    timer.cancel()
    if seconds and time.monotonic() - start >= seconds:
        return f"{FAILED}no answer in {seconds:.0f} seconds"
    return f"{FAILED}{last} (status {child.returncode})" if child.returncode else last


def end(pid: int) -> None:
    """Ends a process with its children, which hold its output open."""
    with suppress(psutil.Error):
        for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
            process.kill()


def benchmark(group: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "tables.json"
        result = outcome(ROOT / "scripts" / "benchmark.py", group, "--json", saved)
        if result.startswith(FAILED):
            yield f"Benchmark: {group}", result
            return
        for table in json.loads(saved.read_text()):
            yield table["title"], summary(table["rows"])


def summary(rows: list[dict[str, object]]) -> str:
    ratios = [ratio for row in rows if isinstance(ratio := row.get("Ratio"), float)]
    if not ratios:
        return "; ".join(", ".join(f"{name} {cell}" for name, cell in row.items()) for row in rows)
    each = ", ".join(f"{ratio:.3g}" for ratio in ratios)
    return f"geometric mean {statistics.geometric_mean(ratios):.3g}x ({each})"


if __name__ == "__main__":
    main()
