"""Release 1.0.0 in an environment of its own, made from this checkout's history."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

COMMIT = "fe5fe07"
_CHECKOUT = Path(__file__).parents[2]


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
