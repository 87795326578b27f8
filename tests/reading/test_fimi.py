import bz2
import gzip
import io
import lzma
import random
import subprocess
import sys

import pytest

from gpufpm.reading import label_rules
from gpufpm.reading.sources import files


@pytest.mark.parametrize("seed", range(6))
def test_numbers_of_every_length_equal_plain_parsing(save, sets, seed):
    rng = random.Random(seed)
    digits = [3, 8, 9, 16, 17, 18][seed]
    baskets = [
        [rng.randrange(10 ** rng.randint(1, digits)) for _ in range(rng.randint(1, 9))]
        for _ in range(6000)
    ]
    lines = (rng.choice([" ", "\t", "  "]).join(map(str, basket)) for basket in baskets)
    text = "".join(line + rng.choice(["\n", " \n", "\r\n", "\n\n"]) for line in lines)
    assert sets(save(text, "a.dat")) == list(map(set, baskets))


@pytest.mark.parametrize(
    ("token", "label"),
    [
        ("0", 0),
        ("-4", -4),
        (str(2**63 - 1), 2**63 - 1),
        (str(2**63), str(2**63)),
        ("009", "009"),
    ],
)
def test_one_number_that_is_no_plain_int64_makes_all_text(save, sets, token, label):
    kind = type(label)
    found = sets(save(f"7 8\n8\n7 {token}", "a.dat"))
    assert found == [{kind(7), kind(8)}, {kind(8)}, {kind(7), label}]


def test_a_byte_order_mark_left_by_joining_files_is_no_item(save, sets):
    assert sets(save("1 2\n2\n\ufeff 1 3\n", "a.dat")) == [{1, 2}, {2}, {1, 3}]


@pytest.mark.parametrize("token", ["END", "+7", "1.5", "٣"])
@pytest.mark.filterwarnings("ignore:.*is unlike the rows above")
def test_a_stray_word_among_numbers_is_refused_with_its_line(save, sets, refusal, token):
    path = save(f"1 2\n2\n1 {token}\n", "a.dat")
    assert f"line 3: {token!r} is no item number" in refusal(path)
    assert sets(path, separator="space") == [{"1", "2"}, {"2"}, {"1", token}]


def test_words_and_hashtags_are_items(save, sets):
    assert sets(save("#a b\nb #a c\nc\n", "a.txt")) == [{"#a", "b"}, {"#a", "b", "c"}, {"c"}]


def test_spmf_names_and_comments(save, sets, refusal):
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1=tea, green\n@ITEM=2=a=b\n# note\n1 2\n% note\n2\n"
    assert sets(save(text, "a.txt")) == [{"tea, green", "a=b"}, {"a=b"}]
    assert "line 8: no @ITEM line names 3" in refusal(save(text + "1 3\n", "a.txt"))


@pytest.mark.parametrize("text", ["", "\n \n", "\ufeff"])
@pytest.mark.parametrize("name", ["a.dat", "a.csv"])
def test_empty_file(save, sets, text, name):
    assert sets(save(text, name)) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1 2\n\0\1\2", "line 2 holds a NUL"),
        (b"\x89PNG\r\n\x1a\n\0\0\n", "binary"),
        (b"1 2\n3\n\xe9\n", "line 3 is not UTF-8"),
        ("1 2\n".encode("utf-16"), "`encoding='utf-16'`"),
        (b"1 2\n3 4\n5\n1 2,3\n", "line 4: '2,3'"),
        (b"1 2:9:4 5\n2 3:8:5 3\n", "SPMF"),
        (b"1 (5)\n1 2 (3)\n", "itemsets"),
        (b"1 #SUP: 5\n1 2 #SUP: 3\n", "itemsets"),
        (b"1 0 1 0\n0 0 1 1\n1 1 1 0\n", "`layout='onehot'`"),
        (gzip.compress(b"1 2\n" * 100, mtime=0)[:-12], "cut short"),
        (b"PAR1 and then nothing", "Parquet"),
        (b"PK\3\4 and then nothing", "workbook"),
    ],
)
def test_bad_file_gets_its_name_and_the_cause(save, refusal, content, cause):
    message = refusal(save(content, "bad.dat"))
    assert "bad.dat: " in message
    assert cause in message


def test_missing_file_and_wrong_folder(tmp_path, save, refusal):
    assert "none.dat: no such file" in refusal(tmp_path / "none.dat")
    assert "is empty" in refusal(tmp_path)
    assert "only Parquet files" in refusal(save("1 2\n").parent)
    assert "never a basket" in refusal(["tea", "milk"])


@pytest.mark.parametrize(
    ("lines", "columns"),
    [
        ([f"{n} {{}}" for n in range(1, 11)], 1),
        (["{size} {}"] * 10, 1),
        ([f"{n} {n} {{size}} {{}}" for n in range(10)], [1, 2, 3]),
    ],
    ids=["row numbers", "sizes", "IBM"],
)
def test_leading_columns_are_refused_until_dropped(save, sets, refusal, lines, columns):
    baskets = [list(range(3 + n % 2, 6 + n % 3)) for n in range(10)]
    rows = (
        line.format(" ".join(map(str, b)), size=len(b))
        for line, b in zip(lines, baskets, strict=True)
    )
    path = save("\n".join(rows), "a.dat")
    assert "`drop_columns=...`" in refusal(path)
    assert "`drop_columns=...`" in refusal(path, layout="baskets")
    assert sets(path, drop_columns=columns) == list(map(set, baskets))


def test_pairs_of_key_and_item(save, sets, refusal):
    path = save("1 5\n1 7\n2 5\n3 7\n3 9\n", "a.dat")
    assert "`transaction_column=...`" in refusal(path)
    assert sets(path, transaction_column=1, item_column=2) == [{"5", "7"}, {"5"}, {"7", "9"}]


def test_title_above_numbers(save, sets, advice):
    path = save("Sales 2024\n\n1 2\n2 3 4\n4\n", "a.dat")
    assert sets(path, **advice(path)) == [{1, 2}, {2, 3, 4}, {4}]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compressed_files_and_standard_input(save, sets, monkeypatch, compress):
    content = compress(b"1 2\n2\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert sets("-") == sets(save(content, "a")) == sets(io.BytesIO(content)) == [{1, 2}, {2}]


def test_several_files_are_one_database(save, sets, refusal):
    paths = [save("1 2\n", "a.dat"), save("", "b.dat"), save("2 03\n", "c.dat")]
    assert sets(paths) == [{"1", "2"}, {"2", "03"}]
    assert "FIMI" in refusal([paths[0], save("a,b\nb\n")])


def test_limits(save, refusal, monkeypatch):
    assert "10,000 characters" in refusal(save("a " + "b" * 10_001, "a.dat"))
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 1 << 20)
    assert "line 2 is longer than the limit of 1 MiB" in refusal(
        save("1\n" + "1 " * 10**6, "a.dat")
    )
    monkeypatch.setattr(label_rules, "MAX_ITEMS", 3)
    assert "more than 3 distinct items" in refusal(save("1 2 3 4", "a.dat"))


def test_small_files_import_no_more_than_they_need(save):
    script = """
import sys, gpufpm
for path in sys.argv[1:3]:
    gpufpm.read(path)
assert not {"pyarrow", "pandas"} & set(sys.modules)
gpufpm.read(sys.argv[3], transaction_column="id", item_column="item")
gpufpm.read(sys.argv[4])
assert "pandas" not in sys.modules
"""
    texts = {
        "a.dat": "1 2\n2\n",
        "b.csv": "a,b\nb\n",
        "c.csv": "id,item\nx,a\n",
        "d.csv": "a,b\n1,0\n",
    }
    paths = [save(text, name) for name, text in texts.items()]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)
