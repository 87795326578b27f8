import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from gpufpm.cli.commands import program


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, which holds shop.csv."""
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text("a,b,c\na,b,c\na,b\na,c\nb,d\nd\n")
    return tmp_path


@pytest.fixture
def cli():
    """Runs a command line in this process, and checks its exit status."""

    def run(line, status=0, stdin=None):
        done = CliRunner().invoke(program, shlex.split(line), stdin, catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done

    return run
