"""Seeded mutations of good files: each gives a result or one of our errors, and soon.

GPUFPM_FUZZ_ROUNDS sets the number of mutations of each file, for a longer search.
"""

import multiprocessing
import os
import random
from pathlib import Path

import apart
import pytest

SECONDS = 30
ROUNDS = int(os.environ.get("GPUFPM_FUZZ_ROUNDS", 60))
SAVED = Path(__file__).parents[1] / "saved"
SAVED_NAMES = sorted(
    path.relative_to(SAVED).as_posix()
    for kind in ("csv", "jsonl", "parquet")
    for path in [*SAVED.glob(f"*-[0-9].{kind}"), *SAVED.glob(f"format-3/*-*.{kind}")]
    if "empty" not in path.name
)
LONG = {"transaction_column": "id", "item_column": "item"}
ARFF = "% r\n@relation r\n@attribute 'a b' {x,'y, z'}\n@attribute n real\n@data\n"
FILES = {
    "fimi.dat": ("# note\n1 2 3\n2 30\n\n1 30 400 5000000000\n2\n" * 3, {}),
    "words.txt": ("tea milk\nmilk jam tea\ntea\n" * 3, {}),
    "spmf.txt": ("@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n1\n@ITEM=2=a=b\n1 2\n2\n", {}),
    "dense.arff": (ARFF + "x,1\n'y, z',2.0 % note\n?\t3\nx,4,{1}\n", {}),
    "sparse.arff": (ARFF + "{0 x}\n{0 'y, z', 1 2}\n{}\n", {}),
    "baskets.csv": ('tea,"a, b"\ntea\njam,tea,rye\n' * 4, {}),
    "unclear.csv": ("id,item,n\n" + "".join(f"{n // 2},i{n % 3},1\n" for n in range(12)), {}),
    "long.csv": ('id,item,n\n1,tea,2\n1,"a, b",1\n2,tea,1\n', LONG),
    "flags.csv": (",a,b\n0,1,0\n1,2,1\n2,0,1\nAll,3,2\n", {"layout": "onehot", "skip_footer": 1}),
    "cells.csv": ("id,item\n1,\"['a', 'b']\"\n2,{a}\n3,[1 2]\n", {"item_column": "item"}),
    "carried.csv": (
        "id,item,n,price,shop\n1,tea,2,1.5,x\n1,jam,2,3,x\n2,tea,1,0.25,y\n",
        {**LONG, "weight_column": "n", "value_column": "price", "group_column": "shop"},
    ),
    "dates.csv": (
        "id,item,who,when\n1,tea,7,1/2/2020 8:26 PM +01:00\n2,jam,,13/2/2020 9:00 AM Z\n",
        {**LONG, "customer_column": "who", "time_column": "when"},
    ),
    "log.csv": (
        "who,when,item\na,2020-01-31,tea\nb,2020-02-01T10:00,jam\n",
        {"customer_column": "who", "time_column": "when", "time_unit": "week"},
    ),
    "events.txt": ("1 2 -1 3 -1 -2\n2 -1 -2\n" * 3, {}),
    "clicks.csv": ("a,b+c,,a\nb\n" * 3, {"layout": "sequences", "item_separator": "+"}),
    "table.csv": ("a,b\nx,1.5\ny,2\nx,?\n", {"bins": {"b": 2}}),
}
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;'\"\\{}[]()@%#=?-.0179e\0\xff\x1c"),
    *(
        b"9" * 25,
        b"9" * 5000,
        b"1e999",
        b"1e308",
        b"-1",
        b"nan",
        b"null",
        b"true",
        b"[[",
        b"\\ud800",
    ),
    *(b"@data\n", b"@ITEM=", b"@attribute ", "\ufeff\u0663\u00b2\u2028".encode()),
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 20, len(content)])
        other = rng.randrange(len(content) + 1)
        piece = rng.choice(PIECES)
        new = [b"", piece, piece, piece * 300, content[other : other + 12], rng.randbytes(1)]
        content = content[:start] + rng.choice(new) + content[stop:]
    return content


@pytest.fixture(scope="module")
def load():
    with multiprocessing.get_context("spawn").Pool(1) as child:
        yield lambda *arguments: child.apply_async(apart.rows_loaded, arguments).get(SECONDS)


def survive(load, loader, path, content, options):
    for seed in range(ROUNDS):
        path.write_bytes(mutated(content, random.Random(seed)))
        load(loader, path, options)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_data(load, tmp_path, name):
    (text, options), path = FILES[name], tmp_path / name
    path.write_bytes(text.encode())
    assert load("read", path, LONG if name == "unclear.csv" else options)
    survive(load, "read", path, text.encode(), options)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVED_NAMES)
def test_saved_files(load, tmp_path, name):
    sample = SAVED / name
    loader = f"read_{sample.name.partition('-')[0]}".removesuffix("_baskets")
    assert load(loader, sample, {})
    survive(load, loader, tmp_path / sample.name, sample.read_bytes(), {})
