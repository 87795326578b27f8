"""What Windows does otherwise than the rest, as a real process meets it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpufpm

WINDOWS = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")
GPUFPM = [sys.executable, "-m", "gpufpm"]


@pytest.fixture(autouse=True)
def temporary(folder, monkeypatch):
    """The temporary folder of child processes, which must leave nothing in it."""
    (temporary := folder / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    yield temporary
    assert not list(temporary.glob("gpufpm*"))


def run(line, status=0, **options):
    done = subprocess.run([*GPUFPM, *line.split()], capture_output=True, **options)
    assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr
    return done


def test_labels_are_taken_as_typed(monkeypatch):
    monkeypatch.setenv("SIZE", "$")
    labels = ["$$", "%SIZE%", "$SIZE", "*.csv", "~"]
    Path("signs.csv").write_text(f"$,{','.join(labels)}\n$,shop.csv\n")
    flags = " ".join(f"--include {label}" for label in labels)
    line = f"mine signs.csv --layout baskets --min-count 1 --max-len 5 --device host {flags}"
    run(f"{line} -o out.jsonl")
    ((items, _),) = gpufpm.read_itemsets("out.jsonl")
    assert set(items) == set(labels)


@WINDOWS
def test_wildcards_name_files(cli):
    Path("in [2024]").mkdir()
    for name in "a.dat", "b.dat", "a[1].dat", "%OS%.dat":
        Path("in [2024]", name).write_text("1 2\n")
    for name, baskets in ("*.dat", 4), ("?.dat", 2), ("a[1].dat", 1), ("%OS%.dat", 1):
        done = cli(f"mine 'in [2024]\\{name}' --min-count 1 --device host")
        assert f"from {baskets} transaction" in done.stderr
    assert "no file matches *.dat" in cli("info *.dat", status=1).stderr
    assert "is an input" in cli("mine *.csv --min-count 1 -o SHOP.csv", status=2).stderr


def test_redirected_text_is_utf8_under_any_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    Path("店.csv").write_text("緑茶,米,é\n緑茶\n", encoding="utf-8")
    data = "店.csv --layout baskets --device host"
    shown = run(f"info {data}").stdout.decode()
    assert "緑茶" in shown and "\r" not in shown
    assert "緑茶" in run(f"mine {data} --min-count 3").stderr.decode()
    assert run(f"mine {data} --min-count 2 --format fimi").stdout.decode() == "緑茶 (2)\n"


@pytest.mark.parametrize("line", ["info shop.csv --device host", "generate T5I2D9000"])
def test_a_pipe_that_is_closed_from_the_start_is_no_error(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*GPUFPM, *line.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_pipe_leaves_no_temporary_file(temporary):
    np.savetxt("wide.dat", np.random.default_rng(0).integers(0, 300, (60_000, 6)), "%d")
    line = [*GPUFPM, "mine", "-", "--min-count", "1", "--memory", "4MB", "-q"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Path("wide.dat").open() as data, subprocess.Popen(line, stdin=data, **streams) as process:
        assert len(process.stdout.read(1000)) == 1000 and list(temporary.glob("gpufpm-spill*"))
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    "text", [b"a,b\n" * 50_000 + b"\xff\n", b"1 2\n" * 50_000 + b"1 \0\n"], ids="ab"
)
def test_refused_input_leaves_no_temporary_file(text):
    done = run("mine - --layout baskets --min-count 1 --device host", status=1, input=text)
    assert done.stderr.count(b"\n") == 1 and b"line 50001" in done.stderr


def test_a_refused_workbook_gives_its_reason():
    Path("long.csv").write_text(",".join(letter * 9000 for letter in "abcd"))
    line = "mine long.csv --layout baskets --min-count 1 --device host -o out.xlsx"
    assert b"an Excel cell holds up to" in run(line, status=1).stderr
    assert not list(Path().glob("*.xlsx")) + list(Path().glob(".*.part"))


@WINDOWS
@pytest.mark.parametrize("flag", ["-o out.xlsx", "-o out.csv", "--plot out.png"])
def test_an_output_that_is_open_is_refused_before_the_run(cli, flag):
    with Path(flag.split()[1]).open("w"):
        done = cli(f"rules absent.csv --min-count 1 --min-confidence 1 {flag}", status=1)
    assert "it is open in another program" in done.stderr


@WINDOWS
def test_an_output_that_is_opened_meanwhile_is_named():
    opened = []

    def batches():
        opened.append(Path("shop.csv").open())  # noqa: SIM115
        yield gpufpm.mine([[1]], min_count=1, device="host")

    with pytest.raises(gpufpm.OutputError, match="open in another program"):
        gpufpm.write(batches(), "shop.csv")
    with opened[0] as file:
        assert file.readline() == "a,b,c\n"


@WINDOWS
@pytest.mark.parametrize(
    "name", ["a?.csv", "a|b.csv", "x" * 300, "shop.csv/x", "Q:/x.csv"], ids="abcde"
)
def test_an_impossible_output_is_refused_before_the_run(cli, name):
    assert "cannot write" in cli(f"mine absent.csv --min-count 1 -o {name}", status=1).stderr


def test_the_null_device_takes_a_result(cli):
    cli(f"mine shop.csv --min-count 2 --device host -o {os.devnull}")
