"""Input files: finding them, opening them and cutting their text into blocks of lines."""

from __future__ import annotations

import atexit
import codecs
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from gpufpm.errors import InputError

MAX_LINE_BYTES = 32 << 20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_USUAL_COMPRESSION_RATIO = 6
_COPY_BYTES = 1 << 20


@dataclass(frozen=True)
class Block:
    """Whole lines in UTF-8, each ending in a line feed. The first has the number `line`."""

    text: bytes
    line: int

    def lines(self) -> list[str]:
        return self.text.decode().split("\n")[:-1]

    def from_line(self, line: int) -> Block:
        skipped = line - self.line
        if skipped <= 0:
            return self
        return Block(b"".join(self.text.split(b"\n", skipped)[skipped:]), line)


@dataclass(frozen=True)
class File:
    """A regular file, which can be read many times. `name` is what messages call it."""

    path: Path
    name: str
    encoding: str | None = None
    span: range | None = None  # the bytes to read, if not all
    first_line: int = 1

    @property
    def suffix(self) -> str:
        name = Path(self.name.lower())
        return (name.with_suffix("") if name.suffix in _COMPRESSED_SUFFIXES else name).suffix

    @property
    def size(self) -> int:
        """About how many bytes it holds once decompressed."""
        if self.span is not None:
            return len(self.span)
        return self.path.stat().st_size * (_USUAL_COMPRESSION_RATIO if self._compression() else 1)

    def magic(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(8)

    def _compression(self) -> str | None:
        magic = self.magic()
        return next((name for mark, name in _COMPRESSIONS.items() if magic.startswith(mark)), None)

    def split(self, size: int, ends_row: Callable[[bytes], bool]) -> list[File]:
        """Parts of about `size` bytes. Cutting stops once `ends_row` rejects some whole lines."""
        if (
            self._compression()
            or self.span
            or self.encoding not in (None, "utf-8")
            or self.size <= size
        ):
            return [self]
        cuts = [(0, 1)]
        line = 1
        with self.path.open("rb") as stream:
            while text := stream.read(min(size, _COPY_BYTES)) + stream.readline(MAX_LINE_BYTES):
                if not text.endswith(b"\n") or not ends_row(text.removeprefix(codecs.BOM_UTF8)):
                    break
                line += _count_lines(text) + (
                    b"\r" in text and text.count(b"\r") - text.count(b"\r\n")
                )
                if stream.tell() - cuts[-1][0] >= size:
                    cuts.append((stream.tell(), line))
        return [
            replace(self, span=range(start, stop), first_line=line)
            for (start, line), (stop, _) in pairwise([*cuts, (self.size, 0)])
            if start < stop
        ]

    def blocks(self, size: int, start: int = 1) -> Iterator[Block]:
        """The text from line `start` on, about `size` bytes at a time."""
        for block in self._all_blocks(min(size, MAX_LINE_BYTES)):
            if (rest := block.from_line(start)).text:
                yield rest

    def _all_blocks(self, size: int) -> Iterator[Block]:
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(self.encoding or "utf-8")(), True
        )
        line, rest, ended = self.first_line, b"", False
        span = self.span or range(sys.maxsize)
        with import_module(self._compression() or "io").open(self.path, "rb") as stream:
            stream.seek(span.start)
            while not ended:
                raw = _read(stream, min(max(size, len(rest)), span.stop - stream.tell()))
                ended = not raw
                text = self._as_utf8(raw, decoder, line)
                if b"\0" in text:
                    raise _binary()
                room = MAX_LINE_BYTES - len(rest)
                if len(text) > room and text.find(b"\n", 0, room + 1) < 0:
                    raise InputError(
                        f"line {line} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
                    )
                if ended and (rest or text):
                    text += b"\n"
                if end := text.rfind(b"\n") + 1:
                    yield Block(rest + memoryview(text)[:end], line)
                    line, rest = line + _count_lines(text), b""
                rest += text[end:]

    def _as_utf8(self, raw: bytes, decoder: io.IncrementalNewlineDecoder, line: int) -> bytes:
        """With line feeds for line ends. No bytes mark the end of the file."""
        if not self.encoding and raw.isascii() and b"\r" not in raw and not any(decoder.getstate()):
            return raw
        try:
            # Where files were joined, a BOM also stands in the middle.
            return decoder.decode(raw, not raw).replace("\ufeff", "").encode()
        except UnicodeError as error:
            raise self._undecodable(raw, line, error) from None

    def _undecodable(self, raw: bytes, line: int, error: UnicodeError) -> InputError:
        if b"\0" in raw and self.encoding is None:
            return _binary()
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        return InputError(
            f"line {line} is not {(self.encoding or 'utf-8').upper()} text; give the file's "
            "encoding, such as `encoding='cp1252'` or `encoding='latin-1'`"
        )


def _count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _binary() -> InputError:
    return InputError(
        "this is a binary file in no known format; if it is UTF-16 text, give `encoding='utf-16'`"
    )


def _read(stream: IO[bytes], size: int) -> bytes:
    from lzma import LZMAError

    try:
        return stream.read(size)
    except (EOFError, zlib.error, LZMAError) as error:
        raise InputError(f"the compressed data is damaged or cut short ({error})") from None


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of the input in front of every error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        reason = " ".join((error.strerror or str(error)).split())
        raise InputError(f"{name}: {reason[:1].lower()}{reason[1:]}") from None


def is_file_like(source: Any) -> bool:
    """Whether this is a path or an open file."""
    return isinstance(source, str | os.PathLike | io.IOBase)


def find_files(source: Any, encoding: str | None) -> list[File]:
    """The files that a path, `-`, a folder of Parquet files or an open file stands for."""
    if isinstance(source, io.IOBase):
        return [_spool(source, str(getattr(source, "name", "the open file")), encoding)]
    name = os.fspath(source)
    if source == "-":
        return [_spool(getattr(sys.stdin, "buffer", sys.stdin), "standard input", encoding)]
    with naming(name if name.isprintable() and name else repr(name[:60])):
        if not name or "\0" in name:
            raise InputError("no such file or directory")
        path = Path(name).expanduser().absolute()
        if path.is_dir():
            return [File(part, str(name / part.relative_to(path))) for part in _parquet_files(path)]
        if path.is_file():
            return [File(path, name, encoding)]
        with path.open("rb") as pipe:
            return [_spool(pipe, name, encoding)]


def _parquet_files(folder: Path) -> list[Path]:
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    others = [path.name for path in found if File(path, "").magic()[:4] != b"PAR1"]
    if others or not found:
        problem = f"{others[0]} is none" if others else "this one is empty"
        raise InputError(f"a folder must hold only Parquet files, and {problem}; name the files")
    return found


def _spool(stream: Any, name: str, encoding: str | None) -> File:
    """Copy a stream to a temporary file, since input is read more than once."""
    from tempfile import NamedTemporaryFile

    with NamedTemporaryFile(prefix="gpufpm-", delete=False) as copy:
        path = Path(copy.name)
        atexit.register(path.unlink, missing_ok=True)
        try:
            while chunk := stream.read(_COPY_BYTES):
                if isinstance(chunk, str):
                    chunk, encoding = chunk.encode(), None
                copy.write(chunk)
        except (OSError, ValueError) as error:
            raise InputError(f"{name}: {error}") from None
    return File(path, name, encoding)
