"""A large file, read on an idle core while the command still imports its modules."""

from __future__ import annotations

import mmap
import os
import threading
from contextlib import suppress
from pathlib import Path

from gpufpm.memory import available_bytes

_LEAST_BYTES = 8 << 20
_MOST_BYTES = 1 << 28  # the kernels take so much text at once
_SHARE_OF_MEMORY = 1 / 40  # a larger file may have to be read in parts
_SPARE_BYTES = 4096  # for a last line feed and the padding

Version = tuple[int, int, int, int]
_begun: dict[Version, tuple[threading.Thread, list[mmap.mmap]]] = {}


def begin(name: str) -> None:
    """Any error is left for the reader to meet."""
    with suppress(OSError, ValueError):
        facts = Path(name).stat()
        size = facts.st_size
        if _LEAST_BYTES <= size < _MOST_BYTES and size < _SHARE_OF_MEMORY * available_bytes():
            done: list[mmap.mmap] = []
            thread = threading.Thread(target=_read, args=(Path(name), size, done), daemon=True)
            thread.start()
            _begun[_version(facts)] = thread, done


def take(path: Path) -> mmap.mmap | None:
    """The bytes of a file with spare room after them, if it was read ahead and has not changed."""
    if not _begun or not (begun := _begun.pop(_version(path.stat()), None)):
        return None
    thread, done = begun
    thread.join()
    return done.pop() if done else None


def _read(path: Path, size: int, done: list[mmap.mmap]) -> None:
    with suppress(OSError), path.open("rb") as stream:
        room = mmap.mmap(-1, size + _SPARE_BYTES, access=mmap.ACCESS_COPY)
        if hasattr(mmap, "MADV_HUGEPAGE"):  # as NumPy does for its large arrays
            room.madvise(mmap.MADV_HUGEPAGE)
        if stream.readinto(room) == size:
            done.append(room)


def _version(facts: os.stat_result) -> Version:
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns
