"""Within a budget of memory, and on a cluster."""

import tempfile
from functools import cache

import pyarrow.csv
import pytest
import sequence_oracle as oracle

import gpufpm
from gpufpm.sequences import placing

pytestmark = pytest.mark.filterwarnings("ignore:no item reaches")
SEQUENCES = [
    [(time, list(map(str, items))) for time, items in each]
    for each in oracle.random_sequences(0, customers=500, items=4, events=3, event_len=2)
]
QUERIES = [
    {"min_count": 8, "max_gap": 3, "window": 5, "exclude": ["0"]},
    {"min_count": 12, "target": "closed"},
    {"min_count": 12, "target": "maximal", "include": ["1"]},
    {"top_k": 3, "min_lift": 0.5, "ends_with": ["2"]},
]


@cache
def expected(query):
    return oracle.patterns(SEQUENCES, **QUERIES[query])


@pytest.fixture
def scan(tmp_path):
    pyarrow.csv.write_csv(oracle.order_lines(SEQUENCES), tmp_path / "lines.csv")
    return gpufpm.scan(tmp_path / "lines.csv", **oracle.COLUMNS)


@pytest.fixture
def spill(tmp_path, monkeypatch):
    (folder := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    local["local_directory"] = str(tmp_path_factory.mktemp("dask"))
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("query", range(len(QUERIES)))
def test_sequences_that_do_not_fit_are_counted_in_parts(scan, spill, monkeypatch, query):
    passes, extend = [], placing._Summed.extend
    monkeypatch.setattr(placing._Summed, "extend", lambda *a: passes.append(1) or extend(*a))
    data = gpufpm.read(scan) if query % 2 else scan
    found = gpufpm.find_sequences(data, memory="100kB", **QUERIES[query])
    assert oracle.as_dict(found) == expected(query) != {}
    assert passes and not list(spill.iterdir())


def test_a_file_too_large_to_read_whole_may_still_be_searched_whole(scan):
    found = gpufpm.find_sequences(scan, memory="200kB", **QUERIES[0])
    assert oracle.as_dict(found) == expected(0) and "shuffle" in found.run.seconds


def test_an_interrupt_leaves_no_spill_file(scan, spill, monkeypatch):
    def interrupt(*_):
        assert list(spill.iterdir())
        raise KeyboardInterrupt

    monkeypatch.setattr(placing._Summed, "extend", interrupt)
    with pytest.raises(KeyboardInterrupt):
        list(gpufpm.stream_sequences(scan, min_count=5, memory="100kB"))
    assert not list(spill.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "memory"), [*((query, None) for query in range(len(QUERIES))), (0, "100kB")]
)
def test_on_a_cluster(scan, client, query, memory):
    found = gpufpm.find_sequences(scan, client=client, memory=memory, **QUERIES[query])
    assert oracle.as_dict(found) == expected(query) and found.run.device.startswith("2 x")
