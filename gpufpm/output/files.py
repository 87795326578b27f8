"""Files that appear only once they are whole."""

from __future__ import annotations

import io
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gpufpm.errors import OutputError

FilePath = str | os.PathLike[str]

# These name a file that the shell has opened, perhaps to append to it.
_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/*", "/proc/*/fd/*")
_TEXTS_AHEAD = 3


@contextmanager
def reporting(name: object) -> Iterator[None]:
    """Turn a failure to write into an `OutputError`. A closed pipe is the caller's business."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {name}: {error.strerror or error}") from error


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds.

    A symbolic link is followed. Pipes and devices are written as they are.
    """
    path = Path(path).expanduser()
    with reporting(path):
        if any(map(path.match, _OPEN_FILES)) or (path.exists() and not path.is_file()):
            with path.open("ab") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"cannot write {path}: it is read-only")
        draft = target.with_name(f".gpufpm-{os.urandom(8).hex()}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    _copy_permissions(target.stat(), draft)
                yield file
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


def write_all(texts: Iterable[bytes | memoryview], file: BinaryIO) -> None:
    """A file on disk takes each text on a second thread, while the next is being made."""
    if not isinstance(file, io.BufferedWriter) or not file.seekable():
        for text in texts:  # a thread that waits on a pipe would not hear Ctrl-C
            rest = memoryview(text)
            while rest:  # an unbuffered file may take only a part
                rest = rest[file.write(rest) :]
        return
    with ThreadPoolExecutor(1) as thread:
        pending: deque[Future[int]] = deque()
        for text in texts:
            pending.append(thread.submit(file.write, text))
            if len(pending) > _TEXTS_AHEAD:
                pending.popleft().result()
        for write in pending:
            write.result()


def _copy_permissions(earlier: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # anyone may pass a file to their group, only root to an owner
            os.chown(draft, -1, earlier.st_gid)
            os.chown(draft, earlier.st_uid, -1)
    with suppress(OSError):  # some file systems have no permissions
        draft.chmod(stat.S_IMODE(earlier.st_mode))
