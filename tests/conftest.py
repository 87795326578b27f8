import os
from pathlib import Path

import pytest

import gpufpm
from gpufpm.opencl.choice import choose, choose_one

DATA = Path(os.environ.get("GPUFPM_DATA") or Path(__file__).parents[2] / "shared" / "data")


def pytest_sessionstart():
    """Without a working device most tests would fail, and the rest would pass on the host."""
    try:
        choose(choose_one(None), "search")
    except gpufpm.Error as error:
        raise pytest.UsageError(f"the tests need a working OpenCL device: {error}") from None
    os.environ["GPUFPM_SKIP_SELFTEST"] = "1"  # the tests of the self-test unset it


def pytest_itemcollected(item):
    if "data_folder" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, in fimi/ and wild/. CI must have them."""
    if not DATA.is_dir():
        assert not os.environ.get("GPUFPM_DATA"), f"GPUFPM_DATA names no folder: {DATA}"
        pytest.skip("needs the public data sets; set GPUFPM_DATA")
    return DATA


def _force_shape(name, monkeypatch):
    shape, _, group_size = name.partition("-")
    monkeypatch.setenv("GPUFPM_SHAPE", shape)
    monkeypatch.setenv("GPUFPM_GROUP_SIZE", group_size)
    return shape


@pytest.fixture(params=["cpu", "gpu-32"])
def shape(request, monkeypatch):
    """Runs a test in both kernel shapes."""
    return _force_shape(request.param, monkeypatch)


# Each group size is another build of the kernels.
_OTHER_SIZES = [pytest.param(f"gpu-{size}", marks=pytest.mark.slow) for size in (1, 64, 256)]


@pytest.fixture(params=["cpu", "gpu-32", *_OTHER_SIZES])
def every_shape(request, monkeypatch):
    """Runs a test in both kernel shapes and at every group size."""
    return _force_shape(request.param, monkeypatch)
