import pytest


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Its worker is a thread, which starts quickly. Tasks are still pickled on their way."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    local |= {"local_directory": str(tmp_path_factory.mktemp("dask")), "silence_logs": 50}
    with (
        distributed.LocalCluster(processes=False, n_workers=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
