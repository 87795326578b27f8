"""Advice names only what exists on the system that it is given on."""

import re
from types import SimpleNamespace

import pytest

from gpufpm.errors import Error, for_shell, optional_module
from gpufpm.opencl import advice

WAYS = r"""apt|dnf|pacman|distribution|conda-forge|'gpufpm\[intel\]'|"gpufpm\[intel\]"|GPU's"""


@pytest.fixture
def on(monkeypatch, tmp_path):
    def pretend(system, machine="x86_64", manager=None, has_cache=True):
        monkeypatch.setattr(advice, "_ROOT", tmp_path)
        monkeypatch.setattr(advice, "_cache_is_usable", lambda: has_cache)
        monkeypatch.setattr("platform.machine", lambda: machine)
        monkeypatch.setattr("shutil.which", lambda name: name == manager)
        monkeypatch.setattr("sys.platform", system)

    return pretend


@pytest.mark.parametrize(
    ("system", "ways"),
    [
        (("linux", "x86_64", "apt"), "GPU's 'gpufpm[intel]' apt conda-forge"),
        (("linux", "x86_64", "dnf"), "GPU's 'gpufpm[intel]' dnf conda-forge"),
        (("linux", "aarch64", "apt"), "GPU's apt conda-forge"),
        (("linux", "aarch64", None), "GPU's distribution conda-forge"),
        (("win32", "AMD64"), 'GPU\'s "gpufpm[intel]"'),
        (("win32", "ARM64"), "GPU's"),
        (("darwin", "arm64"), "conda-forge"),
        (("darwin", "x86_64"), "conda-forge"),
    ],
)
def test_without_a_device(on, system, ways):
    on(*system)
    (line,) = advice.missing_drivers([])
    assert re.findall(WAYS, line) == ways.split()


@pytest.mark.parametrize(
    ("system", "driver", "output", "fix"),
    [
        (("linux", "aarch64", "dnf"), "PoCL", "ld: cannot find crti.o", "dnf install gcc"),
        (("darwin", "arm64"), "PoCL", "ld: library not found", "xcode-select"),
        (("darwin", "arm64"), "Apple", "wrong itemsets", "update macOS"),
        (("win32", "AMD64"), "NVIDIA CUDA", "wrong itemsets", "update its driver"),
        (("linux", "x86_64", "apt"), "PoCL", "ld: No space left on device", "disk space"),
    ],
)
def test_after_a_failed_self_test(on, system, driver, output, fix):
    on(*system)
    device = SimpleNamespace(platform=driver, is_pocl=driver == "PoCL", is_embedded=False)
    assert fix in advice.fix_for(device, output)


@pytest.mark.parametrize("system", ["linux", "win32", "darwin"])
def test_only_linux_is_told_of_xdg(on, system):
    on(system, has_cache=False)
    (line,) = advice.missing_drivers([])
    assert "writable" in line and ("XDG_CACHE_HOME" in line) == (system == "linux")


def test_commands_are_quoted_for_the_shells_of_windows(on):
    on("win32")
    words = ["Item", "Order ID", "a&b", "", "it's", "$(date)", "it's `$"]
    typed = ["Item", '"Order ID"', '"a&b"', '""', '"it\'s"', "'$(date)'", "'it''s `$'"]
    assert list(map(for_shell, words)) == typed
    with pytest.raises(Error, match=r'pip install "gpufpm\[excel\]"$'):
        optional_module("a_module_that_is_absent", "gpufpm[excel]")
