import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tool():
    """Finds a program, or a file by its path. Without it a test is skipped, except in CI."""

    def find(name):
        if path := shutil.which(name) or (
            Path(name).is_absolute() and Path(name).exists() and name
        ):
            return path
        assert not os.environ.get("GPUFPM_REQUIRE_TOOLS"), f"{name} is not installed"
        return pytest.skip(f"needs {name}")

    return find
