"""Files in a temporary folder that hold what memory cannot."""

from __future__ import annotations

import pickle
import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from gpufpm.errors import OutputError

_HEADER = struct.Struct("<QQ")  # a record's length and checksum


class SpillFolder:
    """A folder that only this user can enter. It exists from the first file until `remove`."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._serial = count()

    def file(self, kind: str) -> SpillFile:
        if self._folder is None:
            with _writing("a temporary folder"):
                self._folder = tempfile.TemporaryDirectory(prefix="gpufpm-spill-")
        return SpillFile(Path(self._folder.name) / f"{kind}-{next(self._serial)}")

    def remove(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
            self._folder = None


class SpillFile:
    """A sequence of objects on disk. It keeps no file open, since there may be thousands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.nbytes = 0
        self._lock = threading.Lock()

    def append(self, thing: Any) -> None:
        record = pickle.dumps(thing, pickle.HIGHEST_PROTOCOL)
        header = _HEADER.pack(len(record), _checksum(record))
        with self._lock, _writing(self.path), self.path.open("ab") as file:
            file.writelines((header, record))
            self.nbytes += len(header) + len(record)

    def __iter__(self) -> Iterator[Any]:
        start, end = 0, self.nbytes
        while start < end:
            record = self._record(start, end)
            start += _HEADER.size + len(record)
            yield pickle.loads(record)

    def _record(self, start: int, end: int) -> bytes:
        """The file is closed between records, since Windows removes no open file."""
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                length, checksum = _HEADER.unpack(file.read(_HEADER.size))
                record = file.read(length) if start + _HEADER.size + length <= end else b""
        except struct.error as error:
            raise self._damaged("it was cut short") from error
        except OSError as error:
            raise self._damaged(error.strerror) from error
        if not record or len(record) != length or _checksum(record) != checksum:
            raise self._damaged("it is not as it was written")
        return record

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def _damaged(self, cause: str | None) -> OutputError:
        return OutputError(f"cannot read back the spill file {self.path}: {cause}")


def _checksum(record: bytes) -> int:
    """A sum of words, which runs at the speed of memory; a CRC takes longer than the disk."""
    words = np.frombuffer(record, np.uint64, len(record) // 8)
    return int(words.sum()) ^ int.from_bytes(record[words.nbytes :], "little")


@contextmanager
def _writing(target: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot spill to {target}: {error.strerror or error}; free some space, "
            "set TMPDIR to a folder on a larger disk, or raise `memory`"
        ) from error
