"""Run the self-test, the tests and the benchmark on one device, and print a table for a report.

Nothing is downloaded or sent. The details go to standard error, and the table to standard output.
"""

from __future__ import annotations

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import pyopencl
from benchmark import GROUPS

import gpufpm
from gpufpm.memory import format_bytes
from gpufpm.opencl.choice import choose_one

ROOT = Path(__file__).resolve().parents[1]
DEVICE_GROUPS = ("counting", "large", "listing", "condensed", "levelwise")
FAILED = "FAILED: "

Row = tuple[str, str]


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option("--device", help="As in `gpufpm mine`.")
@click.option("--data", type=Path, help="The folder of the public data sets, with fimi/ inside.")
@click.option("--tests", type=Path, default=ROOT / "tests", help="Run only these tests.")
def main(groups: tuple[str, ...], device: str | None, data: Path | None, tests: Path) -> None:
    try:
        chosen = choose_one(device)
    except gpufpm.Error as error:
        raise click.ClickException(str(error)) from error
    os.environ["GPUFPM_DEVICE"] = str(chosen.index)
    if data:
        os.environ["GPUFPM_DATA"] = str(data.resolve())
    rows = [
        *facts(chosen),
        ("Self-test", outcome("-m", "gpufpm", "devices", "--check", "--device", chosen.index)),
        ("Tests", outcome("-m", "pytest", "-q", tests)),
        *(row for group in groups or DEVICE_GROUPS for row in benchmark(group)),
    ]
    for cells in [("What", "Result"), ("---", "---"), *rows]:
        print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|")
    sys.exit(any(result.startswith(FAILED) for _, result in rows))


def facts(device: gpufpm.Device) -> list[Row]:
    sizes = f"{device.compute_units} units, {format_bytes(device.memory)}"
    versions = f"Python {platform.python_version()}, pyopencl {pyopencl.__version__}"
    return [
        ("Device", f"{device.name} ({device.kind}, {sizes}), in the {device.shape} shape"),
        ("Driver", f"{device.platform} {device.driver}"),
        ("System", f"{platform.platform()}, {os.cpu_count()} cores"),
        ("Software", f"gpufpm {gpufpm.__version__}, {versions}"),
    ]


def outcome(*arguments: object) -> str:
    """Run Python with these arguments. Returns the last line that it printed."""
    command = [sys.executable, "-u", *map(str, arguments)]
    last = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as child:
        for line in child.stdout or ():
            sys.stderr.write(line)
            last = line.strip() or last
    return FAILED + last if child.returncode else last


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
