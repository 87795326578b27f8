"""Our programs in PoCL's cache. PoCL trusts what it finds there, and a cut file aborts the process.

A self-test compiles into an empty folder, which shows which of PoCL's files are ours.
"""

from __future__ import annotations

import os
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

_ELF_END = struct.Struct("<40xQ10xHH")  # where the section headers start, their size and number
_BLOCK = struct.Struct("<II")  # a block of bitcode: its kind, and the words that follow


def pocl_folder() -> Path:
    if given := os.environ.get("POCL_CACHE_DIR"):
        return Path(given)
    if sys.platform == "win32":
        return platformdirs.user_cache_path("pocl", appauthor=False, opinion=False)
    home = os.environ.get("HOME")
    caches = os.environ.get("XDG_CACHE_HOME") or (f"{home}/.cache" if home else "/tmp")
    return Path(caches, "pocl", "kcache")


@contextmanager
def compiling_afresh(environment: dict[str, str]) -> Iterator[list[str]]:
    """A process with this environment has an empty cache. After the block, what it compiled
    replaces the same files in the real one, and the list names the folders of those programs."""
    from tempfile import TemporaryDirectory

    programs: list[str] = []
    # Inside the real one, so that a mount that forbids code fails the test too.
    pocl_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(
        prefix="gpufpm-", dir=pocl_folder(), ignore_cleanup_errors=True
    ) as fresh:
        environment["POCL_CACHE_DIR"] = fresh
        yield programs
        for bitcode in list(Path(fresh).glob("*/*/program.bc")):
            programs.append(str(bitcode.parent.relative_to(fresh)))
            for file in _files_of(bitcode.parent):
                kept = pocl_folder() / file.relative_to(fresh)
                with suppress(OSError):
                    kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    file.replace(kept)


def remove_damaged(programs: Sequence[str]) -> None:
    """PoCL compiles again whatever is missing."""
    for program in programs:
        for file in _files_of(pocl_folder() / program):
            with suppress(OSError):
                if not _is_whole(file.read_bytes()):
                    file.unlink()


def _files_of(program: Path) -> list[Path]:
    return [program / "program.bc", *program.glob("*/*/*.so")]


def _is_whole(content: bytes) -> bool:
    """Both formats say where they end. A crash leaves a file short, or its end as zeros."""
    with suppress(struct.error):
        if content.startswith(b"\x7fELF"):
            start, size, number = _ELF_END.unpack_from(content)
            return len(content) >= start + size * number and any(content[-size:])
        if content.startswith(b"BC\xc0\xde"):
            end, kind = 4, 1
            while kind and end < len(content):
                kind, words = _BLOCK.unpack_from(content, end)
                end += _BLOCK.size + 4 * words
            return bool(kind) and end == len(content) > 4
        return len(content) > 4 and any(content[:4])  # another system's format
    return False
