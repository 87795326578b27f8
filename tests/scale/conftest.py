import tempfile

import pytest


@pytest.fixture
def spill(tmp_path, monkeypatch):
    """The folder in which spill folders are made. It must be empty after the test."""
    folder = tmp_path / "spill"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("gpufpm-spill-*"))
