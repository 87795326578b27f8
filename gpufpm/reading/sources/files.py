"""Input files: finding them, opening them and cutting their text into blocks of lines."""

from __future__ import annotations

import atexit
import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.threads import in_pieces

MAX_LINE_BYTES = 32 << 20
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&|\x17rE8)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|P\*M\x18",
    "lz4": rb"\x04\x22\x4d\x18",
}
_USUAL_COMPRESSION_RATIO = 6
_COPY_BYTES = 1 << 20
_BYTES_A_TASK = 1 << 23
_BLANK_BYTES = b" \t\r\n,;|"
# These keep the files of old versions, which only their logs tell from the current ones.
_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


class _Undecodable(InputError, UnicodeError):
    """A caller that has no `encoding` to offer can catch it as a `UnicodeError`."""


@frozen
class Block:
    """Whole lines in UTF-8, each with its line end. The first has the number `line`."""

    text: bytes
    line: int

    def lines(self) -> list[str]:
        return io.StringIO(self.text.decode(), newline="").readlines()

    def with_line_feeds(self) -> bytes:
        text = self.text
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


@frozen
class File:
    """A regular file, which can be read many times. `name` is what messages call it."""

    path: Path
    name: str
    encoding: str | None = None
    span: range | None = None  # the bytes to read, if not all
    first_line: int = 1
    partition: tuple[tuple[str, Any], ...] = ()  # the columns that its folders' names stand for
    found_size: int | None = None
    footer: int = 0  # lines to leave out at its end, not counting the blank ones that close it

    @property
    def suffix(self) -> str:
        return Path(re.sub(r"\.(gz|bz2|xz|zstd?|lz4)$", "", self.name.lower())).suffix

    @property
    def size(self) -> int:
        """About how many bytes it holds once decompressed."""
        if self.span is not None:
            return len(self.span)
        return self.path.stat().st_size * (_USUAL_COMPRESSION_RATIO if self.compression else 1)

    @cached_property
    def magic(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(8)

    @property
    def compression(self) -> str | None:
        return next(
            (way for way, mark in _COMPRESSIONS.items() if re.match(mark, self.magic)), None
        )

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Refuse a file that is written to, cut or replaced before the end of this block.

        Only its size is compared with what was found: a cluster's workers may each have a copy.
        """
        before = self.path.stat()
        try:
            yield
        except (InputError, OSError):
            self._require_same(before)
            raise
        self._require_same(before)

    def _require_same(self, before: os.stat_result) -> None:
        now = self.path.stat()
        marks = {(each.st_size, each.st_mtime_ns, each.st_ino) for each in (before, now)}
        if len(marks) > 1 or self.found_size not in (None, now.st_size):
            raise InputError("it changed while it was read; try again once it is complete")

    def split(self, size: int, ends_row: Callable[[bytes], bool]) -> list[File]:
        """Parts of about `size` bytes. Cutting stops once `ends_row` rejects some whole lines."""
        if self.compression or self.span or self.encoding not in (None, "utf-8"):
            return [self]
        cuts, line = [(0, 1)], 1
        with self.path.open("rb") as stream:
            while self.size > size and (text := stream.read(min(size, _COPY_BYTES))):
                text += stream.readline(MAX_LINE_BYTES)
                if not text.endswith(b"\n") or not ends_row(text.removeprefix(codecs.BOM_UTF8)):
                    break
                line += _count_lines(text)
                if stream.tell() - cuts[-1][0] >= size:
                    cuts.append((stream.tell(), line))
        if self.footer:  # the last part must hold all of it
            footer_start = sum(len(text) for text in self._before_footer(_COPY_BYTES))
            cuts = [cut for cut in cuts if cut[0] < footer_start] or cuts[:1]
        return [
            replace(
                self,
                span=range(start, stop),
                first_line=line,
                footer=self.footer if stop == self.size else 0,
            )
            for (start, line), (stop, _) in pairwise([*cuts, (self.size, 0)])
            if start < stop
        ]

    def blocks(self, size: int, start: int = 1) -> Iterator[Block]:
        """The text from line `start` on, about `size` bytes at a time."""
        line = self.first_line
        try:
            for text in self._before_footer(min(size, MAX_LINE_BYTES)):
                if (zero := text.find(b"\0")) >= 0:
                    raise InputError(
                        f"line {line + _count_lines(text[:zero])} holds a NUL, as binary files do; "
                        "unpack an archive, load Feather or the like as a dataframe, or for UTF-16 "
                        "text give `encoding='utf-16'`"
                    )
                if not text.isascii():  # where files were joined, a BOM also stands in the middle
                    text.decode()
                    text = re.sub(rb"\xef\xbb\xbf(?<![^\r\n]...)", b"", text)
                skipped = max(start - line, 0)
                if rest := _without_lines(text, skipped):
                    yield Block(rest, line + skipped)
                line += _count_lines(text)
        except OverflowError:
            limit = MAX_LINE_BYTES >> 20
            raise InputError(f"line {line} is longer than the limit of {limit} MiB") from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += _count_lines(error.object[: error.start])
            raise _Undecodable(
                f"line {line} is not {(self.encoding or 'utf-8').upper()} text; give the file's "
                "encoding, such as `encoding='cp1252'` or `encoding='latin-1'`"
            ) from None

    def _before_footer(self, size: int) -> Iterator[bytes]:
        if not self.footer:
            yield from self._whole_lines(size)
            return
        held = b""
        for text in self._whole_lines(size):
            held += text
            lines = held.rstrip(_BLANK_BYTES).splitlines(keepends=True)
            if cut := sum(map(len, lines[: -self.footer])):
                yield held[:cut]
                held = held[cut:]

    def _whole_lines(self, size: int) -> Iterator[bytes]:
        rest, left = b"", sys.maxsize if self.span is None else len(self.span)
        with self.open() as stream:
            while text := self._checked(stream.read, min(max(size, len(rest)), left)):
                text = text.encode() if isinstance(text, str) else text
                left -= len(text)
                room = MAX_LINE_BYTES - len(rest)
                if len(text) > room and not re.search(b"[\r\n]", text[: room + 1]):
                    raise OverflowError
                # A carriage return at the very end may be half of a line end.
                if end := text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1:
                    yield rest + memoryview(text)[:end]
                    rest = b""
                rest += text[end:]
        if rest:
            yield rest + b"\n"

    def open(self) -> Any:
        stream: Any
        if self.compression == "xz":  # which Arrow lacks
            import lzma

            stream = lzma.open(self.path)  # noqa: SIM115
        elif self.compression:
            import pyarrow as pa

            stream = pa.input_stream(self.path, self.compression)
        else:
            stream = self.path.open("rb")
            stream.seek(self.span.start if self.span else 0)
        if self.encoding not in (None, "utf-8"):
            stream = io.TextIOWrapper(stream, self.encoding, newline="")
        return stream

    def read_into(self, stream: Any, room: memoryview) -> int:
        """Copying a large file into fresh memory is work for every core."""
        if self.compression:
            return int(self._checked(stream.readinto, room))
        start = stream.tell()

        def read(part: slice) -> int:
            with self.path.open("rb") as own:
                own.seek(start + part.start)
                return own.readinto(room[part])

        count = sum(in_pieces(read, len(room), _BYTES_A_TASK))
        stream.seek(start + count)
        return count

    def _checked(self, read: Callable[[Any], Any], room: Any) -> Any:
        try:
            return read(room)
        except Exception as error:  # each codec has errors of its own
            if not self.compression or isinstance(error, UnicodeError | MemoryError):
                raise
            raise InputError(f"the compressed data is damaged or cut short ({error})") from None


def _count_lines(text: bytes) -> int:
    characters = np.frombuffer(text, np.uint8)
    ends = characters == ord("\n")
    if b"\r" in text:
        ends |= (characters == ord("\r")) & np.append(~ends[1:], True)
    return int(np.count_nonzero(ends))


def _without_lines(text: bytes, lines: int) -> bytes:
    return b"".join(re.split(rb"\r\n?|\n", text, maxsplit=lines)[lines:]) if lines else text


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of the input in front of every error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None
    except OSError as error:
        reason = " ".join((error.strerror or str(error)).split())
        raise InputError(f"{name}: {reason[:1].lower()}{reason[1:]}") from None


def is_file_like(source: Any) -> bool:
    """Whether this is a path or an open file."""
    return isinstance(source, str | os.PathLike) or (
        hasattr(type(source), "__enter__") and hasattr(source, "readline")
    )


def find_files(source: Any, encoding: str | None = None) -> list[File]:
    """The files that a path, `-`, a folder of Parquet files or an open file stands for."""
    if not isinstance(source, str | os.PathLike):
        return [_spool(source, str(getattr(source, "name", "the open file")), encoding)]
    name = os.fspath(source)
    if source == "-":
        return [_spool(getattr(sys.stdin, "buffer", sys.stdin), "standard input", encoding)]
    with naming(name if name.isprintable() and name else repr(name[:60])):
        if not name or "\0" in name:
            raise InputError("no such file or directory")
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (`~x.csv` is a name too)
        if path.is_dir():
            return _files_in(path, name)
        if path.is_file():
            return [File(path, name, encoding, found_size=path.stat().st_size)]
        pipe = path.open("rb")
    with pipe:
        return [_spool(pipe, name, encoding)]


def _files_in(folder: Path, name: str) -> list[File]:
    """The Parquet files below a folder, with the values that Hive's folder names give them."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    for pattern, kind in _LOGS.items():
        if any(folder.rglob(pattern)):
            raise InputError(
                f"this is {kind} table, whose old versions would be read too; load it with its "
                "own library and give the dataframe"
            )
    try:
        parts = list(ds.dataset(folder, format="parquet", partitioning="hive").get_fragments())
    except pa.ArrowException as error:
        reason = " ".join(str(error).split())
        raise InputError(f"a folder must hold only Parquet files ({reason})") from None
    if not parts:
        raise InputError("a folder must hold only Parquet files, and this one is empty")
    files = []
    for part in sorted(parts, key=lambda part: Path(part.path)):
        path, values = Path(part.path), ds.get_partition_keys(part.partition_expression)
        shown, size = str(name / path.relative_to(folder)), path.stat().st_size
        files.append(File(path, shown, partition=tuple(sorted(values.items())), found_size=size))
        if not files[-1].magic.startswith(b"PAR1"):
            raise InputError(f"a folder must hold only Parquet files, and {path.name} is none")
    return files


def _spool(stream: Any, name: str, encoding: str | None) -> File:
    """Copy a stream to a temporary file, since input is read more than once."""
    import tempfile

    try:
        with tempfile.NamedTemporaryFile(prefix="gpufpm-", delete=False) as copy:
            atexit.register(Path(copy.name).unlink, missing_ok=True)
            while chunk := _read_chunk(stream, name):
                if isinstance(chunk, str):
                    chunk, encoding = chunk.encode(errors="surrogatepass"), None
                copy.write(chunk)
    except OSError as error:
        raise InputError(
            f"cannot copy {name} to the temporary folder {tempfile.tempdir}: {error.strerror}; "
            "set TMPDIR to a folder with room, or give a path"
        ) from None
    return File(Path(copy.name), name, encoding)


def _read_chunk(stream: Any, name: str) -> Any:
    try:
        return stream.read(_COPY_BYTES)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{name}: {error}") from None
