"""What only a real process shows: terminals, pipes and signals."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and terminals")
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def started(line, **streams):
    def heed_signals():  # a shell's background jobs ignore Ctrl-C, and their children inherit that
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_DFL)

    usual = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": heed_signals}
    with subprocess.Popen(
        [sys.executable, "-m", "gpufpm", *line.split()],
        env={name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"},
        **usual | streams,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def on_terminal(line, width=100):
    """The process, and a function that reads its terminal up to a pattern or to the end."""
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, width))

    def read(until=None):
        text = b""
        with suppress(OSError):  # how Linux reports the end
            while not (until and re.search(until, text)) and (more := os.read(ours, 4096)):
                text += more
        return text.decode(errors="replace")

    with started(line, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        yield process, read
    os.close(ours)


@pytest.fixture
def endless():
    """Arguments for far more itemsets than any machine could count."""
    rows = np.random.default_rng(0).random((2000, 90)) < 0.8
    text = "".join(" ".join(map(str, np.flatnonzero(row))) + "\n" for row in rows)
    Path("endless.dat").write_text(text)
    return "endless.dat --min-count 20"


def test_a_terminal_gets_a_table():
    with on_terminal("mine shop.csv --min-count 3") as (_, read):
        assert re.search(r"items +count +support\r\na +4 +0.6667\r\n", read())
    with on_terminal("mine shop.csv --min-count 3 --format parquet") as (process, read):
        assert "give --output" in read() and process.wait() == 2


def test_a_table_has_the_rows_asked_for_and_fits_the_terminal(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    labels = [f"{letter} is a product with a name of very many words indeed" for letter in "abcd"]
    Path("long.csv").write_text(f"{','.join(labels)}\n" * 3)
    data = "long.csv --layout baskets --device host"
    tables = {}
    for line in (
        f"rules {data} --min-count 1 --min-confidence 1 --top 3 -q",
        f"info {data}",
        "devices",
    ):
        with on_terminal(line, width=64) as (_, read):
            tables[line.split()[0]] = read()
    assert tables["rules"].count("1.0000") == 3 * len(
        re.findall("support|conf|lift", tables["rules"])
    )
    for text in tables.values():
        assert max(len(row) for row in text.splitlines() if "  " in row) <= 64, text


@pytest.mark.parametrize("flags", ["", "--algorithm apriori --max-len 5 --verify tidlists"])
def test_ctrl_c_ends_a_run_that_shows_progress(endless, flags):
    with on_terminal(f"mine {endless} --count {flags}") as (process, read):
        assert "%|" in read(until=rb"%\|")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == 130
        assert "Traceback" not in read()


@pytest.mark.parametrize("sign", STOP_SIGNALS)
def test_a_stopped_run_leaves_the_earlier_file(endless, folder, sign):
    Path("out.fimi").write_text("earlier")
    before = set(folder.iterdir())
    with started(f"mine {endless} -o out.fimi") as process:
        while not any(path.stat().st_size for path in set(folder.iterdir()) - before):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.send_signal(sign)
        assert process.wait(timeout=10) == 128 + sign
        assert b"Traceback" not in process.stderr.read()
    assert (set(folder.iterdir()), Path("out.fimi").read_text()) == (before, "earlier")


def test_a_closed_terminal_leaves_no_spill_or_part_file(endless, folder, monkeypatch):
    import fcntl
    import termios

    (folder / "spill").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder / "spill"))
    filler = np.random.default_rng(0).integers(100, 400, (200_000, 4))
    np.savetxt("filler.dat", filler, "%d")  # so that the data does not fit in the budget
    before = set(folder.rglob("*"))
    ours, theirs = os.openpty()

    def own_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY)

    line = f"mine filler.dat {endless} --memory 16MB -o out.fimi"
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with started(line, **streams, start_new_session=True, preexec_fn=own_the_terminal) as process:
        os.close(theirs)
        while not any(path.stat().st_size for path in folder.glob(".*.part")):
            assert process.poll() is None
            time.sleep(0.01)
        assert any((folder / "spill").iterdir())
        os.close(ours)
        assert process.wait(timeout=20) == 128 + signal.SIGHUP
    assert set(folder.rglob("*")) == before


def test_a_closed_pipe_ends_the_run_in_silence(endless):
    with started(f"mine {endless}") as process:
        assert process.stdout.readline().startswith(b"items,")
        process.stdout.close()
        assert process.wait(timeout=60) == 0
        assert not re.search(rb"(?i)error|traceback|pipe", process.stderr.read())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("flags", ["", "--count"])
def test_a_full_disk_is_one_line(flags):
    line = f"mine shop.csv --min-count 2 --device host {flags}"
    with Path("/dev/full").open("wb") as full, started(line, stdout=full) as process:
        assert re.fullmatch(rb"gpufpm: error: .*No space left on device\n", process.stderr.read())
        assert process.wait() == 1


def test_closed_standard_streams_are_no_error():
    line = '"$0" -m gpufpm mine shop.csv --min-count 4 --sort -o out.fimi <&- >&- 2>&-'
    subprocess.run(["sh", "-c", line, sys.executable], check=True)
    assert Path("out.fimi").read_text() == "a (4)\nb (4)\n"


def test_a_small_run_imports_nothing_heavy():
    Path("tiny.dat").write_text("1 2\n1\n2 3\n")
    command = [sys.executable, "-X", "importtime", "-m", "gpufpm", "mine", "tiny.dat", "--top-k=3"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "pyopencl" in imported
    assert not imported & {"pandas", "pyarrow", "scipy", "matplotlib", "dask", "tqdm", "psutil"}
