"""The scripts use inner names of the package, so a change there can break one unnoticed."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[1] / "scripts"
MODULES = sorted(
    ".".join(path.relative_to(SCRIPTS).with_suffix("").parts) for path in SCRIPTS.rglob("[!_]*.py")
)
PEERS = ("fim", "pyspark", "rusket")
"""Only the extra `benchmark` installs them."""

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the benchmarks measure with `resource`")


@pytest.fixture(autouse=True)
def scripts_on_the_path(monkeypatch):
    """A peer's script runs alone, and finds its neighbours in its own folder."""
    monkeypatch.setattr(sys, "path", [os.fspath(SCRIPTS), *sys.path, str(SCRIPTS / "benchmarks")])


@pytest.mark.parametrize("name", MODULES)
def test_a_script_can_be_imported(name):
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in PEERS:
            raise
        pytest.skip(f"needs {error.name}")
    is_a_suite = name.startswith("benchmarks.") and hasattr(module, "run")
    assert is_a_suite == (name.removeprefix("benchmarks.") in import_module("benchmark").GROUPS)
