"""Sequences that are written load again."""

import io
import pickle

import pytest

import gpufpm

ODD = ["tea", "=1+1", "007", "crème", 'figs, "dried"', "a → b", "[x]", "-1"]
DATA = [[set(ODD[:2]), *ODD[2:]], [ODD[0], set(ODD[2:5]), ODD[7]], ODD[::-1]]


@pytest.fixture(scope="module")
def found():
    return gpufpm.find_sequences(DATA, min_count=1, max_len=3, max_gap=3)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_a_file_loads_again(found, tmp_path, format):
    path = tmp_path / f"patterns.{format}"
    batches = gpufpm.stream_sequences(DATA, min_count=1, max_len=3, max_gap=3)
    assert gpufpm.write(batches, path) == len(found)
    loaded = gpufpm.read_sequences(path)
    assert loaded.equals(found) and loaded.run.steps == found.run.steps
    assert loaded.run.steps[-1] == ("find_sequences", {"max_gap": 3, "max_len": 3, "min_count": 1})
    with pytest.raises(gpufpm.InputError, match="read_sequences"):
        gpufpm.read_itemsets(path)


def test_frames_and_pickles_load_again(found):
    assert pickle.loads(pickle.dumps(found)).equals(found)
    for frame in found.to_pandas(), found.to_arrow():
        assert gpufpm.read_sequences(frame).equals(found)


def test_spmf_text_in_and_out(tmp_path):
    (path := tmp_path / "in.txt").write_text("1 2 -1 3 -1 -2\n1 2 -1 4 -1 3 -1 -2\n")
    text = io.BytesIO()
    gpufpm.write(gpufpm.find_sequences(path, min_count=2, min_len=2).sorted(), text, "spmf")
    lines = ["1 2 -1", "1 -1 3 -1", "2 -1 3 -1", "1 2 -1 3 -1"]
    assert sorted(text.getvalue().decode().splitlines()) == sorted(f"{x} #SUP: 2" for x in lines)


def test_spmf_refuses_a_label_that_ends_an_event():
    with pytest.raises(gpufpm.OutputError, match="-1"):
        gpufpm.write(gpufpm.find_sequences([[-1, 2]], min_count=1), io.BytesIO(), "spmf")
