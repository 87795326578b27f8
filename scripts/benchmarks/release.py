"""Release 1.1.0 in an environment of its own, made from this checkout's history."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

from benchmarks.harness import Bench, Usage, require_equal, whole_process

COMMIT = "311cb0a"
_CHECKOUT = Path(__file__).parents[2]


def against_release(
    bench: Bench, case: str, arguments: Sequence[str | Path], output: Path, rounds: int
) -> dict[str, Any]:
    """The columns for a command, as a whole process of each. Both must write the same lines."""
    pythons = {"gpufpm": sys.executable, "1.1.0": python_of_release(bench.cache)}
    usages: dict[str, list[Usage]] = {who: [] for who in pythons}
    answers = set()
    # In turns, so that both meet the same noise. The first round may have to compile kernels.
    for round_ in range(rounds):
        for who, python in pythons.items():
            output.unlink(missing_ok=True)
            command = python, "-P", "-m", "gpufpm", *arguments
            usages[who].append(whole_process(*command, env=user_environment()))
            if not round_:
                answers.add(_digest(output))
    require_equal(case, len(answers), 1)
    ours, release = min(usages["gpufpm"]), min(usages["1.1.0"])
    return {
        "gpufpm": ours.seconds,
        "1.1.0": release.seconds,
        "Ratio": release.seconds / ours.seconds,
        "Peak MiB": ours.peak_bytes >> 20,
        "1.1.0's": release.peak_bytes >> 20,
    }


def python_of_release(cache: Path) -> Path:
    folder = cache / f"release-{COMMIT}"
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not (folder / "ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        source = folder / "source.tar.gz"
        subprocess.run(["git", "-C", _CHECKOUT, "archive", "-o", source, COMMIT], check=True)
        pip(python, source)
        (folder / "ready").touch()
    return python


def pip(python: Path, *arguments: str | Path) -> None:
    command = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *arguments]
    subprocess.run(command, check=True, env=user_environment())


def user_environment(**variables: str) -> dict[str, str]:
    """As a user has it: with the self-test, and with the bytecode that pip compiles."""
    unset = ("GPUFPM_SKIP_SELFTEST", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "POCL_CACHE_DIR")
    return {name: value for name, value in os.environ.items() if name not in unset} | variables


def _digest(path: Path) -> int:
    """Of the lines, in any order."""
    with path.open("rb") as file:
        return sum(map(crc32, file))
