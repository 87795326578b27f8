"""Large FIMI and long CSV files go through kernels, and read just as they do on the host."""

import gzip
import random
import subprocess
import sys
import warnings
from collections import Counter

import pytest
from portability import workload
from reading.test_fuzzing import FILES, ROUNDS, mutated

import gpufpm
from gpufpm import read_ahead
from gpufpm.opencl.device import KernelFaultError
from gpufpm.reading import device_text, label_rules, part
from gpufpm.reading.sources import delimited, fimi

KEYS = {"transaction_column": "key", "item_column": "item"}


@pytest.fixture
def launches(monkeypatch):
    """Small files go to the device too, in stretches of a few lines. Counts the launches."""
    gpufpm.devices()
    monkeypatch.setattr(part, "_LEAST_DEVICE_BYTES", 0)
    monkeypatch.setattr(delimited, "_WORTH_IMPORTING_ARROW", 0)
    monkeypatch.setattr(device_text, "SPANS", {"cpu": 100, "gpu": 100})
    monkeypatch.setattr(device_text, "_TABLE_BITS", (3, 6, 14))
    counted = Counter()
    with workload.watching(lambda _, name, __: counted.update([name])):
        yield counted


def told(path, **options):
    """All that a user could see of a reading."""
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")
        try:
            found = gpufpm.read(path, **options)
        except gpufpm.Error as error:
            return str(error)
    return list(found), list(found.labels), found.ids.tolist(), found.doubts, found.total_weight


def on_both(monkeypatch, path, **options):
    found = told(path, **options)
    with monkeypatch.context() as patched:
        patched.setattr(part, "_LEAST_DEVICE_BYTES", 1 << 40)
        assert found == told(path, **options)
    return found


def test_too_many_items_are_refused_before_they_are_parsed(save, launches, monkeypatch, refusal):
    monkeypatch.setattr(label_rules, "MAX_ITEMS", 3)
    monkeypatch.setattr(device_text, "ordered_rows", None)
    assert "more than 3 distinct items" in refusal(save("1 2\n3 4\n2 3\n", "a.dat"))
    assert launches


def words(rng, numeric):
    """Of every length, and many the start of another."""
    stems = ["".join(rng.choices("12" if numeric else "ab\u00e9", k=45)) for _ in range(12)]
    return [stem[:length] for stem in stems for length in range(1, 19 if numeric else 45)]


@pytest.mark.parametrize("numeric", [True, False])
@pytest.mark.parametrize("window", [700, 1 << 20])
def test_words(shape, save, launches, monkeypatch, numeric, window):
    monkeypatch.setattr(fimi, "_WINDOW_BYTES", window)
    rng = random.Random(window)
    known = words(rng, numeric)
    rows = [
        rng.choices(known, k=rng.choice([1, 2, 3, 9] + [70] * (window > 700))) for _ in range(200)
    ]
    lines = (rng.choice([" ", "\t", "  "]).join(row) for row in rows)
    text = "".join(line + rng.choice(["\n", " \n", "\r\n", "\n \n "]) for line in lines).rstrip()
    for content in f"\ufeff{text}".encode(), gzip.compress(text.encode()):
        launches.clear()
        baskets = on_both(monkeypatch, save(content, "a.dat"), input_format="fimi")[0]
        assert baskets == [tuple(sorted({int(x) if numeric else x for x in row})) for row in rows]
        assert launches["order_rows"] >= len(text.encode()) // window + 1


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("window", [2000, 1 << 20])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_columns(shape, save, launches, monkeypatch, shuffled, window, order):
    monkeypatch.setattr(delimited, "_WINDOW_BYTES", window)
    rng = random.Random(window)
    known = [*words(rng, False), 'a"b', "a;b", '";"']
    pairs = [(f"K{key}", rng.choice(known)) for key in range(80) for _ in range(rng.randint(1, 7))]
    pairs = rng.sample(pairs, len(pairs)) if shuffled else pairs
    expected = {}
    lines = [";".join(("key", "item", "note")[at] for at in order) + "\n"]
    for key, item in pairs:
        expected.setdefault(key, set()).add(item)
        cells = [(key, item, rng.choice(["", *known]))[at] for at in order]
        for at, cell in enumerate(cells):
            if {'"', ";"} & set(cell) or rng.random() < 0.1:
                cells[at] = '"' + cell.replace('"', '""') + '"'
        lines.append(";".join(cells) + rng.choice(["\n"] * 20 + ["\r\n", "\n\n", "\n;;\r\n\r\n"]))
    baskets, _, ids, *_ = on_both(monkeypatch, save("".join(lines)), separator=";", **KEYS)
    assert list(zip(ids, map(set, baskets), strict=True)) == list(expected.items())
    assert launches["recode"] >= launches["find_cells"] > len("".join(lines)) // window


@pytest.mark.parametrize(
    "line", [b"# 1 2", b"1 x", b"007", b"-1", b"1\r2", b"1\x0b2", b"1\0", b"\xe9", b"1\xc2\xa02"]
)
def test_an_irregular_line_among_numbers_is_left_to_the_host(save, launches, monkeypatch, line):
    monkeypatch.setattr(fimi, "_WINDOW_BYTES", 20_000)
    rows = b"1 2\n2 3 4\n4\n" * 3000
    on_both(monkeypatch, save(rows + line + b"\n" + rows, "a.dat"))
    assert launches["order_rows"]


@pytest.mark.parametrize(
    "line",
    [
        *(b'7,"a\nb",1', b'7,5" a,1', b'7,"a"b,1', b'7, "a,b",1', b'7,"a,1', b"7,a", b"7,a,1,"),
        *(b"7,a,1,2", b" ", b",a,1", b"7,a,\xe9", b"key,item,n", b"Sum,,9", b"7,a,1\r8,b,1"),
        *(b" 7 , a ,1", b"07,a,1", b"\xef\xbb\xbf7,a,1", b"7,e\xcc\x81,1"),
    ],
)
def test_an_odd_order_line_reads_as_on_the_host(save, launches, monkeypatch, line):
    monkeypatch.setattr(delimited, "_WINDOW_BYTES", 20_000)
    rows = b"".join(b"%d,i%d,1\n" % (n // 3, n % 7) for n in range(4000))
    on_both(monkeypatch, save(b"key,item,n\n" + rows + line + b"\n1,a,1\n"), **KEYS)
    assert launches["recode"]


@pytest.mark.parametrize("name", ["fimi.dat", "words.txt", "long.csv"])
def test_mutated_files_read_as_on_the_host(save, launches, monkeypatch, name):
    text, options = FILES[name]
    good = (text + text.partition("\n")[2] * 12).replace("# note\n", "").encode()
    for seed in range(ROUNDS):
        on_both(monkeypatch, save(mutated(good, random.Random(seed)), name), **options)
    assert launches["copy_cells"] > ROUNDS // 5


def test_several_keys_and_what_rows_carry(save, launches, monkeypatch):
    rows = [f"{n // 6},{n // 3 % 2},i{n % 7},{n // 6 % 4}\n" for n in range(300)]
    path = save("Sales\nkey,till,item,n\n" + "".join(rows))
    options = {"item_column": "item", "weight_column": "n", "skip_rows": 1}
    assert on_both(monkeypatch, path, transaction_column=["key", "till"], **options)[-1] == 146
    assert launches["recode"] and launches["mark_runs"]


def test_a_very_long_line_is_left_to_the_host(save, launches, monkeypatch):
    monkeypatch.setattr(device_text, "SPANS", {"cpu": 1 << 17, "gpu": 1 << 17})
    assert on_both(monkeypatch, save("1 2\n" * 300 + "3 " * 700_000, "a.dat"))[0][-1] == (3,)
    assert list(launches) == ["survey_lines", "order_rows"]  # which skips that row


def test_a_gpu_leaves_long_rows_to_the_host(shape, save, launches, monkeypatch):
    rng = random.Random(0)
    rows = [rng.choices(range(3000), k=size) for size in (3, 4000, 1024, 1, 1025, 2500, 7)]
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    baskets = on_both(monkeypatch, save(text, "a.dat"))[0]
    assert baskets == [tuple(sorted(set(row))) for row in rows]
    assert launches["order_rows"]


@pytest.mark.parametrize("kernel", [None, "survey_lines", "code_words", "order_rows"])
def test_the_search_outlives_a_failure_of_reading(shape, save, launches, monkeypatch, kernel):
    """With no `kernel` to fault, the program cannot be built."""

    def fault(_program, name, _size):
        if name == kernel:
            raise KernelFaultError(f"did not run {name}")

    def broken(_file, device):
        return gpufpm.CLProgram(save("not a program", "broken.cl"), device)

    if not kernel:
        monkeypatch.setattr(device_text, "shaped_program", broken)
    path = save("2 1 2\n3 2\n" * 50, "a.dat")
    with workload.watching(fault), pytest.warns(gpufpm.GpufpmWarning, match="the host does"):
        found = gpufpm.mine(path, min_count=50)
    assert dict(found) == {(1,): 50, (2,): 100, (3,): 50, (1, 2): 50, (2, 3): 50}
    assert found.run.device != "host"


def test_mining_on_the_host_launches_nothing(save, launches):
    path = save("1 2\n2\n", "a.dat")
    assert gpufpm.count(path, min_count=1, device="host") == {1: 2, 2: 1}
    assert not launches
    assert gpufpm.count(path, min_count=1) == {1: 2, 2: 1}
    assert launches["code_words"]


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_file_that_the_command_reads_ahead(save, launches, monkeypatch, end):
    monkeypatch.setattr(read_ahead, "_LEAST_BYTES", 0)
    path = save("1 2\n" * 1023 + f"3 45{end}", "a.dat")
    read_ahead.begin(str(path))
    assert list(gpufpm.read(path)) == [(1, 2)] * 1023 + [(3, 45)]
    assert read_ahead.take(path) is None  # the reader has taken it
    read_ahead.begin(str(path))
    save("6 7\n", "a.dat")
    assert list(gpufpm.read(path)) == [(6, 7)]


def test_a_program_may_read_and_then_fork(save):
    script = """
import multiprocessing, sys, gpufpm
data = gpufpm.read(sys.argv[1])
worker = multiprocessing.get_context("fork").Process(target=gpufpm.devices)
worker.start(), worker.join()
sys.exit(worker.exitcode)
"""
    path = save("100001 200002 300003\n200002\n" * 320_000, "a.dat")
    subprocess.run([sys.executable, "-c", script, path], check=True)


@pytest.mark.parametrize(("last", "is_refused"), [("r1", False), ("r2", True)])
def test_a_basket_runs_on_from_the_last_row_of_shuffled_lines(
    save, launches, monkeypatch, last, is_refused
):
    lines = [f"r{key},tea" for key in range(1, 30)] + [f"{last},jam"]
    first = save("\n".join(["key,item", *lines, ""]), "a.csv")
    second = save("key,item\nr1,milk\nr1,ham\nr40,tea\nr40,jam\n", "b.csv")
    found = on_both(monkeypatch, [first, second], **KEYS)
    assert launches and isinstance(found, str) == is_refused
