import os
import stat
import subprocess
import sys
from itertools import chain, repeat

import pytest

import gpufpm
from gpufpm.files.files import replacing, write_behind

POSIX = pytest.mark.skipif(os.name != "posix", reason="uses links, pipes and rlimits")


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out"
    path.write_text("earlier")
    return path


def put(path):
    with replacing(path) as file:
        file.write(b"new")


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_interrupt_leaves_the_earlier_file(format, earlier):
    def batches():
        yield gpufpm.mine([[1, 2]], min_count=1, device="host")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gpufpm.write(batches(), earlier, format)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize("format", ["fimi", "parquet"])
@pytest.mark.parametrize("items", [4, 12])  # the failure comes on closing, or on writing
@POSIX
def test_a_full_disk_leaves_the_earlier_file(format, items, earlier):
    import resource

    itemsets = gpufpm.mine([range(items)], min_count=1, device="host")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        with pytest.raises(gpufpm.OutputError, match=r"cannot write .*out: File too large"):
            gpufpm.write(itemsets, earlier, format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


@POSIX
def test_a_link_is_followed_and_permissions_are_kept(earlier, tmp_path):
    earlier.chmod(0o640)
    (tmp_path / "link").symlink_to(earlier)
    put(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert earlier.read_text() == "new"
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_permissions(earlier, tmp_path):
    put(tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == earlier.stat().st_mode


def test_a_read_only_file_is_kept(earlier, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write any file
    with pytest.raises(gpufpm.OutputError, match="read-only"):
        put(earlier)
    assert earlier.read_text() == "earlier"


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(gpufpm.OutputError, match="names a folder"):
        put(tmp_path)


@POSIX
def test_a_named_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        put(pipe)
        assert reader.read() == "new"
    assert pipe.is_fifo()


@POSIX
def test_redirected_standard_output_is_appended_to(earlier):
    script = "from gpufpm.files.files import *\nwith replacing('/dev/stdout') as f: f.write(b'!')"
    with earlier.open("ab") as file:
        subprocess.run([sys.executable, "-c", script], stdout=file, check=True)
    assert earlier.read_text() == "earlier!"


@pytest.mark.parametrize("format", ["csv", "parquet"])
@POSIX
def test_a_closed_pipe_is_left_to_the_caller(format):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb", buffering=0) as file, pytest.raises(BrokenPipeError):
        gpufpm.write(gpufpm.mine([[1]], min_count=1, device="host"), file, format)


def test_a_failure_on_any_thread_is_raised_and_stops_the_others(earlier):
    def failing():
        yield b"text"
        raise gpufpm.OutputError("unfit")

    with pytest.raises(gpufpm.OutputError, match="unfit"), replacing(earlier) as file:
        write_behind(chain([failing()], repeat([b"more"])), file)

    def interrupted():
        yield repeat(b"endless")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), replacing(earlier) as file:
        write_behind(interrupted(), file)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_parts_are_written_in_order(earlier):
    with replacing(earlier) as file:
        write_behind(([b"%d " % (50 * part + at) for at in range(50)] for part in range(40)), file)
    assert earlier.read_text().split() == list(map(str, range(2000)))
