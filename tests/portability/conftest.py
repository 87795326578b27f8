import os
import shutil

import pytest


@pytest.fixture(scope="session")
def tool():
    """Finds a program. A test that needs an absent one is skipped, except in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        assert not os.environ.get("GPUFPM_REQUIRE_TOOLS"), f"{name} is not installed"
        return pytest.skip(f"needs {name}")

    return find
