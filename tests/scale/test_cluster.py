"""A real cluster: two worker processes on loopback."""

import os
import random
import socket
import time
import warnings
from contextlib import contextmanager, suppress

import numpy as np
import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sales_oracle

import gpufpm
from gpufpm.mining import itemsets_of
from gpufpm.query import open_query
from gpufpm.reading.scan import scan

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

BASKETS = sorted(basket for basket in oracle.random_baskets(5, 3000, 40, longest=6) if basket)
EXPECTED = oracle.itemsets(BASKETS, 10)
CUTS = [0, 0, 3, 3, 900, len(BASKETS)]
LONG = {"transaction_column": "order", "item_column": "product"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    local["local_directory"] = str(tmp_path_factory.mktemp("dask"))
    with (
        # On a busy machine a killed worker returns late, and would be given up after 15 s.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def folder(tmp_path):
    """A Parquet data set in sorted, empty and uneven files."""
    for part in range(len(CUTS) - 1):
        items = pa.array(BASKETS[CUTS[part] : CUTS[part + 1]], pa.list_(pa.int64()))
        pq.write_table(pa.table({"items": items}), tmp_path / f"part-{part}.parquet", 500)
    return tmp_path


@pytest.fixture
def pairs():
    """The long layout, with each basket spread over the frame."""
    rows = [(f"no. {key}", item) for key, basket in enumerate(BASKETS) for item in basket]
    random.Random(0).shuffle(rows)
    return pd.DataFrame(rows + rows[:99], columns=["order", "product"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"target": "closed", "top_k": 30, "min_len": 2},
        {"target": "maximal", "include": [1], "exclude": [2]},
        {"target": "generators", "max_len": 3},
    ],
    ids=lambda options: options.get("target", "frequent"),
)
def test_a_parquet_data_set(client, folder, options):
    with open_query(folder, {"min_count": 10, "client": client, **options}) as query:
        found = itemsets_of(query)
        assert len(query.database.backend.mined) > 2
    assert oracle.as_dict(found) == oracle.itemsets(BASKETS, 10, **options)
    assert found.run.transactions == len(BASKETS)
    assert found.run.device.startswith("2 x ")


def test_the_client_reads_no_rows_opens_no_device_and_keeps_nothing(client, folder, monkeypatch):
    monkeypatch.setattr("gpufpm.reading.part.piece_of", None)
    monkeypatch.setattr("gpufpm.opencl.device.Device.context", None)
    assert gpufpm.count(folder, min_count=10, client=client) == oracle.sizes(EXPECTED)
    deadline = time.monotonic() + 30
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_baskets_span_the_partitions_of_a_dataframe(client, pairs):
    cuts = [0, 0, 5, 4000, 4000, len(pairs)]
    frame = dd.from_map(lambda at: pairs[cuts[at] : cuts[at + 1]], range(5), meta=pairs[:0])
    found = gpufpm.mine(scan(frame, **LONG), min_count=10, client=client)
    assert oracle.as_dict(found) == EXPECTED
    assert found.run.transactions == len(BASKETS)


def test_baskets_span_files_under_a_budget(client, pairs, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    pairs[:2000].to_csv(paths[0], index=False)
    pairs[2000:].to_csv(paths[1], index=False)
    with open_query(
        scan(paths, **LONG), {"min_count": 10, "client": client, "memory": "200kB"}
    ) as query:
        assert query.database.backend.memory == 200_000
        found = oracle.as_dict(itemsets_of(query))
    assert found == {frozenset(map(str, items)): count for items, count in EXPECTED.items()}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["frame", "memory"])
def test_weights(client, pairs, source):
    weights = random.Random(0).choices([0, 1, 2, 700], k=len(BASKETS))
    data = gpufpm.read(BASKETS, weights=weights)
    if source == "frame":
        pairs["times"] = [weights[int(key[4:])] for key in pairs["order"]]
        data = scan(dd.from_pandas(pairs, npartitions=3), weight_column="times", **LONG)
    found = gpufpm.mine(data, min_count=2000, target="generators", client=client)
    expected = oracle.itemsets(BASKETS, 2000, target="generators", weights=weights)
    assert oracle.as_dict(found) == expected
    assert found.run.transactions == sum(weights)


def test_a_refusal_names_its_cause(client):
    baskets = [*BASKETS, *[list(range(50, 90))] * 10]
    suggestion = f"10 baskets of over 30 items: .* which gives {len(EXPECTED):,} itemsets"
    with pytest.raises(gpufpm.TooLargeError, match=suggestion):
        gpufpm.mine(baskets, min_count=10, client=client)


def test_dense_baskets_from_the_client_are_summed(client):
    rng = random.Random(0)
    baskets = [[item for item in range(5) if rng.random() < 0.9] for _ in range(2000)]
    with open_query(baskets, {"min_count": 10, "client": client, "memory": "100kB"}) as query:
        assert oracle.as_dict(itemsets_of(query)) == oracle.itemsets(baskets, 10)
        assert not query.database.backend.mined


def test_a_stream_too_large_for_a_worker(client):
    baskets = [list(range(14))] * 2 + [[20, 21]] * 3
    batches = list(gpufpm.stream(baskets, min_count=2, client=client, memory="200kB"))
    assert oracle.as_dict(pair for batch in batches for pair in batch) == oracle.itemsets(baskets)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bag", "arrays in cells", "array"])
def test_other_collections(client, kind):
    import dask.array
    import dask.bag

    if kind == "bag":
        data = scan(dask.bag.from_sequence(BASKETS, npartitions=3))
    elif kind == "array":
        flags = np.array([[item in basket for item in range(40)] for basket in BASKETS])
        data = scan(dask.array.from_array(flags, chunks=(1000, 15)))
    else:  # Dask turns these into text
        frame = pd.DataFrame({"items": list(map(np.array, BASKETS))})
        data = scan(dd.from_pandas(frame, npartitions=3), item_column="items")
    found = gpufpm.mine(data, min_count=10, client=client)
    assert {frozenset(map(int, items)): count for items, count in found} == {
        frozenset(items): count for items, count in EXPECTED.items()
    }


def test_a_worker_warns_the_client_of_a_row_left_out(client, tmp_path, monkeypatch):
    heard = []
    monkeypatch.setattr(warnings, "warn", lambda message, *_, **__: heard.append(str(message)))
    (tmp_path / "a.csv").write_text("order,product\n1,a\norder,product\n2,a\n")
    assert len(gpufpm.mine(scan(tmp_path / "a.csv", **LONG), min_count=1, client=client)) == 1
    deadline = time.monotonic() + 10
    while not any("repeats the header" in message for message in heard):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_nothing_to_mine(client, pairs):
    assert not len(gpufpm.mine(dd.from_pandas(pairs[:0]), min_count=1, client=client))
    with pytest.warns(gpufpm.GpufpmWarning, match="no item reaches"):
        assert gpufpm.count([[1], [2]], min_count=2, client=client) == {}


def test_rules_read_the_files_again(client, folder):
    def rules(data, **means):
        found = gpufpm.mine(data, min_count=60, target="maximal", max_len=3, **means)
        return gpufpm.find_rules(found, min_confidence=0.2).sorted().to_arrow().to_pylist()

    assert rules(folder, client=client) == rules(BASKETS) != []


def test_a_corrupt_partition_is_named(client, folder):
    path = folder / "part-4.parquet"
    content = bytearray(path.read_bytes())
    start = pq.read_metadata(path).row_group(3).column(0).dictionary_page_offset
    content[start : start + 200] = b"\xff" * 200
    path.write_bytes(content)
    with pytest.raises(gpufpm.InputError, match=r"part-4\.parquet"):
        gpufpm.mine(folder, min_count=10, client=client)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("-", {}, "cannot read standard input"),
        ([[1]], {"memory": 1000}, "the least that would do is 100kB"),
        ([[1]], {"device": object()}, "each worker finds `device`"),
        ([[1]], {"client": "tcp://127.0.0.1"}, "`client` is a"),
    ],
)
def test_wrong_options(client, data, options, message):
    with pytest.raises(gpufpm.OptionError, match=message):
        gpufpm.mine(data, **{"min_count": 1, "client": client, **options})


def test_a_dataframe_needs_a_client(pairs):
    with pytest.raises(gpufpm.OptionError, match="give `client`"):
        gpufpm.mine(dd.from_pandas(pairs), min_count=1)


def test_connecting(client):
    from gpufpm.scale.cluster import connect

    with connect(client.scheduler.address) as second:
        found = gpufpm.mine([[1, 2]], min_count=1, target="closed", client=second)
    with pytest.raises(gpufpm.Error, match="client is closed"):
        gpufpm.find_rules(found, min_confidence=0.5)
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(gpufpm.Error, match=f"scheduler at {address}"), connect(address):
            pass


@contextmanager
def killing(client, task, death):
    """One worker dies as it finishes a task of this kind, before it can tell anyone."""

    class Killer(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **_):
            name = key[0] if isinstance(key, tuple) else key
            if start == "executing" and str(name).lower().startswith(task):
                with suppress(FileExistsError):
                    death.touch(exist_ok=False)
                    os._exit(1)

    client.wait_for_workers(2, timeout=300)
    client.register_plugin(Killer(), name="killer")
    try:
        yield
    finally:
        client.unregister_worker_plugin("killer")
    assert death.exists()


@pytest.fixture
def death(tmp_path_factory):
    return tmp_path_factory.mktemp("death") / "once"


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", ["describe", "read", "renumber", "total", "apply", "deal", "shuffle", "answer"]
)
def test_a_killed_worker_loses_and_doubles_nothing(client, folder, death, task):
    with killing(client, task, death):
        batches = list(gpufpm.stream(folder, min_count=10, client=client))
    assert oracle.as_dict(pair for batch in batches for pair in batch) == EXPECTED


@pytest.mark.slow
def test_a_worker_killed_while_baskets_are_gathered_by_key(client, pairs, death):
    frame = dd.from_pandas(pairs, npartitions=4)
    with killing(client, "join", death):
        found = gpufpm.mine(scan(frame, **LONG), min_count=10, client=client)
    assert oracle.as_dict(found) == EXPECTED


@pytest.mark.slow
def test_a_stream_whose_worker_dies_ends_with_an_error(client):
    baskets = [list(range(16))] * 2 + [[20, 21]] * 3
    client.wait_for_workers(2, timeout=300)
    with pytest.raises(gpufpm.Error, match="the cluster failed"):
        for batch in gpufpm.stream(baskets, min_count=2, client=client, memory="200kB"):
            actors = client.run(lambda dask_worker: bool(dask_worker.state.actors))
            if len(batch):
                for address in filter(actors.get, actors):
                    client.restart_workers([address])


@pytest.mark.slow
def test_a_part_that_differs_when_it_is_read_again_is_an_error(client, death):
    def partition(_):
        items = [1, 2, 3, 4] if death.exists() else [1, 3, 2, 4]
        return pd.DataFrame({"order": [3, 3, 3, 3, 2, 2, 1, 1], "product": [1, 2, 3, 4, *items]})

    frame = dd.from_map(partition, range(4), meta=partition(0)[:0])
    with killing(client, "total", death), pytest.raises(gpufpm.InputError, match="data changed"):
        gpufpm.mine(scan(frame, **LONG), min_count=1, client=client)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["memory", "frame"])
def test_values_and_groups(client, form):
    sales = sales_oracle.Sales(rows=300)
    data = sales.data
    if form == "frame":
        data = scan(dd.from_pandas(sales.frame, npartitions=3), **sales_oracle.COLUMNS)
    found = gpufpm.mine(data, min_count=40, client=client)
    assert sales_oracle.with_values(found) == sales.itemsets(40)
    assert sales_oracle.by_group(gpufpm.compare(data, min_count=25, client=client)) == sales.counts(
        25
    )
