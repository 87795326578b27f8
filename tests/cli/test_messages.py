import re
from pathlib import Path

import pytest

from gpufpm import mining
from gpufpm.cli.commands import program

MINE = "mine shop.csv --min-count 2"


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("mine shop.csv", 2, "give --min-support, --min-count or --top-k"),
        ("mine shop.csv --min-support 5", 2, "--min-support is a fraction"),
        ("mine shop.csv --min-support 5%", 2, "--min-support"),
        ("mine --min-count 2", 2, "FILE"),
        ("minee", 2, "minee"),
        (f"{MINE} --min-suport 1", 2, "--min-support"),
        (f"{MINE} --min-support 0.5", 2, "not both"),
        (f"{MINE} --target close", 2, "--target is one of"),
        (f"{MINE} --device radeon9", 2, "no device 'radeon9'"),
        (f"{MINE} --memory lots", 2, "--memory"),
        (f"{MINE} --include A", 2, "the nearest is 'a'"),
        (f"{MINE} --verify bitmaps", 2, "--verify needs --algorithm apriori"),
        (f"{MINE} --bins age", 2, "age=4"),
        (f"{MINE} -o out.docx", 2, "--format"),
        (f"{MINE} -o ./shop.csv", 2, "is an input"),
        (f"{MINE} --count --format spmf", 2, "--count writes csv or jsonl"),
        (f"{MINE} -o absent/out.csv", 1, "cannot write absent/out.csv"),
        ("mine absent.csv --min-count 2", 1, "absent.csv"),
        ("mine picture.png --min-count 2", 1, "picture.png"),
        ("mine latin.csv --min-count 2", 1, "--encoding"),
        ("rules shop.csv --min-count 2", 2, "give --min-confidence"),
        ("rules shop.csv --min-count 2 --min-confidence 1 --by lift", 2, "give --top too"),
        ("info shop.csv --plot out.docx", 2, "docx"),
        (f"{MINE} --group-column b", 2, "gpufpm compare"),
        ("rules shop.csv --min-count 2 --min-confidence 1 --group-column b", 2, "gpufpm compare"),
        (f"{MINE} --count --value-column b", 2, "--value-column would have no effect"),
        ("compare shop.csv --min-count 2 --group-column a --value-column b", 2, "has no values"),
        ("info shop.csv --group-column a --group-column=b", 2, "--group-column takes one name"),
        ("generate big", 2, "T10I4D100K"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(cli, folder, line, status, cause):
    Path("picture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    Path("latin.csv").write_bytes(b"th\xe9,lait\nth\xe9\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = cli(line, status)
    assert re.fullmatch(r"gpufpm: error: [^`\n]+\n", done.stderr) and cause in done.stderr
    assert done.stdout == ""
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("message", "respelled"),
    [
        ("set `max_len`", "set --max-len"),
        ("`layout='long'` `header=False`", "--layout long --no-header"),
        ("`header=True` `prune=True` `drop_columns=1`", "--header --prune --drop-columns 1"),
        ("`drop_columns=['a b', 'c']`", "--drop-columns 'a b' --drop-columns c"),
        ("`bins={'age': 4, 'pay': [1, 2.5]}`", "--bins age=4 --bins pay=1,2.5"),
        ("`separator=';'` `separator='\\t'`", "--separator ';' --separator tab"),
        ("`item_column='$(date)'`", "--item-column '$(date)'"),
        ("`item_column='a`b'`", "--item-column 'a`b'"),
        ("`item_column=NAME`", "--item-column NAME"),
        ("`client`", "--scheduler"),
        ("an item named '`tea`'", "an item named '`tea`'"),
    ],
)
def test_options_are_respelled_ready_to_paste(message, respelled, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")  # for its quotes
    assert program.respell(message) == respelled


def test_an_unclear_layout_shows_the_columns_and_the_flags(cli):
    Path("till.csv").write_text("Order ID,Item\n1,tea\n1,milk\n2,tea\n3,jam\n3,tea\n")
    refusal = cli("mine till.csv --min-count 3", status=1).stderr
    shown = "'Order ID'", "--transaction-column ... --item-column ...", "--no-check"
    assert all(words in refusal for words in shown)
    flags = "--transaction-column 'Order ID' --item-column Item"
    assert cli(f"mine till.csv --min-count 3 --format fimi {flags}").stdout == "tea (3)\n"


def test_a_result_too_large_to_plot_names_the_ways_out(cli):
    basket = " ".join(map(str, range(40))) + "\n"
    done = cli("rules - --min-count 2 --min-confidence 1 --plot a.png", status=1, stdin=basket * 2)
    assert all(flag in done.stderr for flag in ("--max-len", "no --plot"))


def test_a_label_cannot_command_the_terminal(cli):
    done = cli("mine - --min-count 9", stdin="red\x1b[31m,b\nred\x1b[31m\n")
    assert "red\\x1b[31m" in done.stderr and "\x1b" not in done.stderr


def test_running_out_of_memory_is_one_line(cli, monkeypatch):
    monkeypatch.setattr(mining, "sizes_of", lambda _: bytearray(2**62))
    assert "error: out of memory: set --memory" in cli(f"{MINE} --count", status=1).stderr
