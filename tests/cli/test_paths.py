"""Output paths: the input is never lost, and a bad path is found before the data is read."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import gpufpm

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs links, or the errors of POSIX")
COMMANDS = [
    "mine absent.csv --min-count 1 -o",
    "mine absent.csv --min-count 1 --count -o",
    "rules absent.csv --min-count 1 --min-confidence 1 --plot",
    "info absent.csv --plot",
    "generate T10I4D1000B -o",
]


@pytest.mark.parametrize(
    "line",
    [
        "- -o shop.csv <shop.csv",
        pytest.param("/dev/stdin -o shop.csv <shop.csv", marks=POSIX),
        "shop.csv -o hard.csv",
        pytest.param("soft.csv -o shop.csv", marks=POSIX),
        "shop.csv >>shop.csv",
        pytest.param("shop.csv -o /dev/stdout >>shop.csv", marks=POSIX),
        ". -o shop.csv",
    ],
)
def test_the_input_is_kept_under_any_name(line):
    data = Path("shop.csv").read_bytes()
    Path("hard.csv").hardlink_to("shop.csv")
    if "soft" in line:
        Path("soft.csv").symlink_to("shop.csv")
    command = f'"{sys.executable}" -m gpufpm mine --min-count 1 {line}'
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 2 and "is an input" in done.stderr
    assert Path("shop.csv").read_bytes() == data


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing/x", "there is no folder"),
        ("new/", "names a folder"),
        (".", "names a folder"),
        pytest.param("loop", "levels of symbolic links", marks=POSIX),
        pytest.param("shop.csv/x", "Not a directory", marks=POSIX),
        pytest.param("x" * 300, "too long", marks=POSIX),
    ],
)
def test_a_bad_path_is_named_first(cli, folder, command, path, cause):
    if path == "loop":
        Path("loop").symlink_to("loop")
    before = set(folder.iterdir())
    assert cause in cli(f"{command} {path}", status=1).stderr
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("-o r.fimi", "no form for rules"), ("-o r.png --format csv --plot ./r.png", "both name")],
)
def test_rules_that_would_be_lost_are_not_sought(cli, flags, cause):
    line = f"rules absent.csv --min-count 1 --min-confidence 1 {flags}"
    assert cause in cli(line, status=2).stderr


@POSIX
def test_an_input_that_cannot_be_opened_is_one_cause(cli):
    Path("loop").symlink_to("loop")
    assert cli("info loop", status=1).stderr.endswith("loop: too many levels of symbolic links\n")


def test_a_tilde_is_the_home_folder_or_part_of_a_name(cli, folder, monkeypatch):
    (folder / "home").mkdir()
    monkeypatch.setenv("HOME" if os.name == "posix" else "USERPROFILE", str(folder / "home"))
    for path in "~results.csv", "~/results.csv":
        cli(f"mine shop.csv --min-count 4 -o {path}")
    assert len(gpufpm.read_itemsets("~results.csv")) == 2
    assert Path("home/results.csv").read_bytes() == Path("~results.csv").read_bytes()


AS_ROOT = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can be another")


@contextmanager
def another_user():
    os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


@AS_ROOT
@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "cause"),
    [
        (0o777, 0o644, "it is read-only"),
        (0o777, 0o000, "it is read-only"),
        (0o755, 0o666, "the folder .* is read-only"),
        (0o755, None, "the folder .* is read-only"),
        (0o700, 0o666, "Permission denied"),
        (0o1777, 0o666, "only its owner"),
        (0o777, 0o622, None),
        (0o733, None, None),
    ],
)
def test_paths_of_another_user(folder_mode, file_mode, cause):
    itemsets = gpufpm.mine([[1]], min_count=1, device="host")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to others
        path = Path(folder, "out.fimi")
        gpufpm.write(itemsets, path)  # it also imports what the other user may not read
        path.write_text("earlier")
        path.unlink() if file_mode is None else path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        before = list(path.parent.iterdir())
        with another_user():
            if cause:
                with pytest.raises(gpufpm.OutputError, match=cause):
                    gpufpm.write(iter(pytest.fail, None), path)
            else:
                gpufpm.write(itemsets, path)
        assert list(path.parent.iterdir()) == (before if cause else [path])
        assert not path.exists() or path.read_text() == ("earlier" if cause else "1 (1)\n")


@AS_ROOT
@pytest.mark.parametrize("closed", ["data/part/a.parquet", "data/part", "data"])
def test_inputs_of_another_user(closed):
    """A part that cannot be read must not be left out of its folder's data."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data/part/a.parquet")
        file.parent.mkdir(parents=True)
        for path in file, Path(folder, "data/b.parquet"):
            gpufpm.write(gpufpm.mine([["a"]], min_count=1, device="host"), path)
        calls = [
            lambda: gpufpm.read(file, item_column="items"),
            lambda: gpufpm.read(file.parents[1], item_column="items"),
            lambda: gpufpm.read_itemsets(file),
        ]
        assert [len(call()) for call in calls] == [1, 2, 1]
        Path(folder).chmod(0o755)
        Path(folder, closed).chmod(0o700)
        for call in calls:
            with another_user(), pytest.raises(gpufpm.InputError, match=r"(?i)permission denied"):
                call()


def test_the_catalog_is_an_input_too(cli):
    Path("names.csv").write_text(catalog := "key,name\na,tea\nb,jam\nc,rye\nd,egg\n")
    flags = "--catalog names.csv --catalog-key key --name-column name --min-count 1"
    assert "is an input" in cli(f"mine shop.csv {flags} -o names.csv", status=2).stderr
    assert Path("names.csv").read_text() == catalog
