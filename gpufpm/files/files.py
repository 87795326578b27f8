"""Files that appear only once they are whole."""

from __future__ import annotations

import io
import os
import stat
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from gpufpm.errors import OutputError

FilePath = str | os.PathLike[str]
Text = bytes | memoryview

# These name a file that the shell has opened, perhaps to append to it.
_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/*", "/proc/*/fd/*")
_TEXTS_AHEAD = 6
_SHARING_VIOLATION = 32  # an error code of Windows


@contextmanager
def reporting(name: object) -> Iterator[None]:
    """Turn a failure to write into an `OutputError`. A closed pipe is the caller's business."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {name}: {error.strerror or error}") from error


def in_temporary_folder() -> AbstractContextManager[None]:
    """`reporting`, for files in the temporary folder."""
    from tempfile import gettempdir

    with reporting("temporary files"):
        return reporting(f"in the temporary folder {gettempdir()} (TMPDIR names another)")


def expanded(path: FilePath) -> Path:
    """With ~ as the home folder. Unlike `Path.expanduser`, it lets a name such as ~a.csv be."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: FilePath) -> None:
    """Raise now what `replacing` would raise on opening, and leave nothing behind."""
    with reporting(path):
        if target := _target(path):
            with _draft(target):
                pass
        elif not os.access(expanded(path), os.W_OK):
            raise PermissionError("permission denied")


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds.

    A symbolic link is followed. Pipes and devices are written as they are.
    """
    with reporting(path):
        if not (target := _target(path)):
            with expanded(path).open("ab") as file:
                yield file
            return
        with _draft(target) as file:
            yield file
            file.close()
            _require_closed(target)
            Path(file.name).replace(target)


def write_all(texts: Iterable[Text], file: BinaryIO) -> None:
    for text in texts:
        rest = memoryview(text)
        while rest:  # an unbuffered file may take only a part
            rest = rest[file.write(rest) :]


def write_behind(parts: Iterable[Iterable[Text]], file: BinaryIO) -> None:
    """`write_all` of each part. For a file on disk, three threads work at once.

    The caller's finds the next part, a second makes the texts of this one, and a third writes them.
    """
    if not isinstance(file, io.BufferedWriter) or not file.seekable():
        # A thread that waits on a pipe would not hear Ctrl-C.
        return write_all(chain.from_iterable(parts), file)
    stopped = threading.Event()
    with _Worker(_TEXTS_AHEAD) as writer, _Worker(1) as speller:

        def spell(texts: Iterable[Text]) -> None:
            for text in texts:
                if stopped.is_set():
                    return
                writer.do(file.write, text)

        try:
            for texts in parts:
                speller.do(spell, texts)
            speller.catch_up()
            return writer.catch_up()
        finally:
            stopped.set()


class _Worker(ThreadPoolExecutor):
    """One thread that works through calls in order, with a bounded number of them waiting."""

    def __init__(self, most_waiting: int) -> None:
        super().__init__(1)
        self._most_waiting = most_waiting
        self._calls: deque[Future[object]] = deque()

    def do(self, function: Callable[[Any], object], argument: object) -> None:
        self._calls.append(self.submit(function, argument))
        self.catch_up(self._most_waiting)

    def catch_up(self, but: int = 0) -> None:
        """Wait for the earlier calls, and raise what they raised."""
        while len(self._calls) > but:
            self._calls.popleft().result()


def _target(given: FilePath) -> Path | None:
    """The file that a draft will replace or become; None for a pipe or a device."""
    path = expanded(given)
    if os.fspath(given).endswith(("/", os.sep, "/.")) or path.is_dir():
        raise IsADirectoryError("it names a folder; add the name of a file")
    if any(map(path.match, _OPEN_FILES)):
        return None
    target = Path(os.path.realpath(path))
    try:
        earlier = path.stat()
    except FileNotFoundError:
        return target
    if not stat.S_ISREG(earlier.st_mode):
        return None
    if not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    folder = target.parent.stat()
    if folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, earlier.st_uid, folder.st_uid):
        raise PermissionError("in this folder, only its owner may replace it")
    _require_closed(target)
    return target


def _require_closed(target: Path) -> None:
    """Windows replaces no file that is open. Renaming it to itself needs the same right."""
    if sys.platform == "win32":
        try:
            target.rename(target)
        except OSError as error:
            if error.winerror == _SHARING_VIOLATION:
                raise PermissionError("it is open in another program, such as Excel") from None


@contextmanager
def _draft(target: Path) -> Iterator[BinaryIO]:
    """A new file beside `target`, with its permissions. It is removed unless it was renamed."""
    # Its name is no shorter, since Windows refuses a long path only when the file is made.
    ending = f"{os.urandom(8).hex()}.part"
    draft = target.with_name(".gpufpm-".ljust(len(target.name) - len(ending), "-") + ending)
    if not target.parent.exists():
        raise FileNotFoundError(f"there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"the folder {target.parent} is read-only")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_permissions(target.stat(), draft)
            yield file
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(earlier: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # anyone may pass a file to their group, only root to an owner
            os.chown(draft, -1, earlier.st_gid)
            os.chown(draft, earlier.st_uid, -1)
    with suppress(OSError):  # some file systems have no permissions
        draft.chmod(stat.S_IMODE(earlier.st_mode))
