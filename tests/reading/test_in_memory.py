import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import gpufpm
from gpufpm.reading.reader import chunk_pieces, open_chunks

pytestmark = pytest.mark.filterwarnings("error")
LONG = {"transaction_column": "id", "item_column": "item"}
FRAMES = [
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    pa.record_batch,
    lambda data: pa.table(data).to_reader(),
]
MATRIX = np.array([[1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 1, 1]])


def test_labels_keep_their_type(sets):
    baskets = [[7, "8", (1, 2), 7], (), iter([np.int64(3), " cre\u0300me"]), np.array([1.5])]
    found = sets(iter(baskets))
    assert found == [{7, "8", (1, 2)}, set(), {3, "crème"}, {1.5}]
    assert set(map(type, found[2])) == {int, str}


@pytest.mark.parametrize("gap", [float("nan"), None, pd.NA, ""])
@pytest.mark.parametrize("wrap", [list, pd.DataFrame, lambda rows: np.array(rows, object)])
def test_padding_is_no_item(sets, gap, wrap):
    rows = [["tea", "milk", gap], ["tea", gap, gap], [gap] * 3]
    assert sets(wrap(rows)) == [{"tea", "milk"}, {"tea"}, set()]


@pytest.mark.parametrize(
    "empty", [[], (), iter([]), pd.DataFrame(), pa.table({}), np.empty((0, 3))]
)
def test_empty_data(sets, empty):
    assert sets(empty) == []


def test_transactions_pass_through(refusal):
    data = gpufpm.read([["a"]])
    assert gpufpm.read(data) is data
    assert "`layout` does not apply" in refusal(data, layout="long")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([["a"], "bc"], "never a basket"),
        (iter(["ab"]), "never a basket"),
        (pd.Series(["a,b", "c"]), "never a basket"),
        (pl.Series(["a,b", "c"]), "never a basket"),
        (pd.DataFrame({"items": ["a,b", "c"]}), "`item_column=...`"),
        ([1, 2], "collection of items"),
        ([[["a"]]], "hashable"),
        ([{"id": 1, "item": "a"}], "mapping"),
        ({"t1": ["a"]}, "mapping"),
        (None, "NoneType"),
        (pl.LazyFrame({"a": [True]}), "collect"),
        ([[True, False], [True, True]], "`layout='onehot'`"),
        (np.array([[3, 4]]), "`layout='baskets'`"),
        (sparse.csr_array([[0, -1]]), "column 1 holds -1"),
        (pd.DataFrame({"a": [3, 0, 1], "b": [1, 0, 1]}), "`layout='onehot'`"),
        (pd.DataFrame({"id": [1, 1], "item": ["a", "b"]}), "`transaction_column=...`"),
        (pd.DataFrame([[1, "a"], [1, "b"], [2, "a"]]), "`transaction_column=...`"),
        (pa.table({"a": [[1]], "b": [[2]]}), "`item_column"),
        (pa.table({"a": [[[1]]]}), "cannot be items"),
    ],
)
def test_refusal_names_the_cause(refusal, source, cause):
    assert cause in refusal(source)


@pytest.mark.parametrize("frame", FRAMES)
def test_every_layout_of_a_frame(sets, frame):
    assert sets(frame({"a": [True, False], "b": [1, None]})) == [{"a", "b"}, set()]
    assert sets(frame({"a": [3, 0, 1]}), layout="onehot") == [{"a"}, set(), {"a"}]
    assert sets(frame({"id": [4, 2, 4], "item": [7, 8, 9]}), **LONG) == [{7, 9}, {8}]
    assert sets(frame({"id": ["x", "y", None], "item": ["a ", None, None]}), **LONG) == [
        {"a"},
        set(),
    ]
    assert sets(frame({"n": [1, 2, 3], "l": [["a", None, "a"], None, []]})) == [{"a"}, set(), set()]
    assert sets(frame({"id": [1, 1], "item": [[1], [2]]}), **LONG) == [{1, 2}]
    assert sets(frame({"item": ["a;b", None]}), item_column="item") == [{"a", "b"}, set()]
    assert sets(frame({"x": ["u", None], "y": [1, None]}), layout="table") == [
        {"x=u", "y=1"},
        set(),
    ]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([["a", "b"], {"b"}]),
        pl.Series([["a", "b"], ["b"]]),
        pl.Series([["a", "b"], ["b"]], dtype=pl.List(pl.Categorical)),
        pa.array([["z"], ["a", "b"], ["b"]])[1:],
        pa.array([["a", "b"], ["b", "b"]], pa.list_(pa.string(), 2)),
        pa.chunked_array([[["a", "b"]], [["b"]]]),
    ],
)
def test_list_columns(sets, column):
    assert sets(column) == [{"a", "b"}, {"b"}]


def test_pandas_types_that_arrow_lacks(sets):
    frame = pd.DataFrame({"id": [1, "C1", 1.0], "item": [85123, "85123A", "x"]})
    expected = [{85123, "x"}, {"85123A"}]
    assert sets(frame, **LONG) == sets(frame.set_index("id"), **LONG) == expected
    assert sets(frame.astype("category"), **LONG) == expected


def test_dates_and_categories_as_keys_and_items(sets):
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-01"])
    frame = pd.DataFrame({"id": days, "item": pd.Categorical(["a", "b", "c"], list("abcd"))})
    assert sets(frame, **LONG) == sets(pl.from_pandas(frame), **LONG) == [{"a", "c"}, {"b"}]
    assert list(gpufpm.read(frame, **LONG).labels) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda matrix: np.asfortranarray(matrix, bool),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        pd.DataFrame,
        lambda matrix: pd.DataFrame(matrix).astype("boolean"),
        lambda matrix: pd.DataFrame(matrix).astype(pd.SparseDtype(int, 0)),
        lambda matrix: pd.DataFrame(matrix).astype(pd.SparseDtype(int, 1)),
    ],
)
def test_onehot_matrices(sets, form):
    assert sets(form(MATRIX)) == [{0, 2}, set(), {2, 3}]


def test_arrays_in_other_layouts(sets):
    pairs = np.array([[1, 5], [2, 6], [1, 7]])
    assert sets(pairs, layout="baskets") == [{1, 5}, {2, 6}, {1, 7}]
    assert sets(pairs, transaction_column=1, item_column=2) == [{5, 7}, {6}]


def test_a_stored_zero_is_absent(sets):
    assert sets(sparse.csr_array(([0, 2], [0, 1], [0, 2]))) == [{1}]


def test_memory_follows_the_entries():
    size = 100_000
    diagonal = sparse.eye_array(size, dtype=np.int8, format="csc")
    frame = pd.DataFrame.sparse.from_spmatrix(diagonal[:, :1000])
    long = pd.DataFrame({"id": range(size), "item": range(size)})
    for source, options, items in (diagonal, {}, size), (frame, {}, 1000), (long, LONG, size):
        tracemalloc.start()
        data = gpufpm.read(source, **options)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert (len(data), len(data.labels)) == (size, items)
        assert peak < 500 * size


def test_partitions_share_one_plan():
    frame = pd.DataFrame({"id": [1, 2, 1, 3], "item": list("abcd")})
    source = pickle.loads(pickle.dumps(open_chunks(frame[:2], **LONG)))
    chunks = (frame[:2], frame[:0], frame[2:])
    pieces = [each for chunk in chunks for each in chunk_pieces(source.parts[0], chunk, 0, True)]
    assert list(source.join(pieces)) == [("a", "c"), ("b",), ("d",)]
