"""One Parquet file from several that were encoded in memory.

Arrow encodes a file on one thread. So each thread makes a file of its own, their pages are written
one after another, and the positions in their footers are moved to match. A footer is a struct in
Thrift's compact protocol, whose fields have the numbers of parquet.thrift.
"""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_LONG_LIST = 15

_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_COLUMNS, _GROUP_POSITION, _GROUP_ORDINAL = 1, 5, 7
_COLUMN_POSITION, _COLUMN_FACTS = 2, 3
_PAGE_POSITIONS = 9, 10, 11


class _Value(NamedTuple):
    kind: int
    content: Any
    """A number, bytes, a `_Struct` or its bytes, or the kind and the contents of a list."""


_Struct = dict[int, _Value]


class JoinedFile:
    """The files must have one schema, and neither a page index nor Bloom filters."""

    def __init__(self) -> None:
        self._groups: list[bytes] = []
        self._size = self._rows = 0

    def pages(self, file: memoryview) -> memoryview:
        """What to write for the next file."""
        footer, end = _footer(file)
        start = len(_MAGIC) if self._size else 0
        for group in footer[_FILE_GROUPS].content[1]:
            _move(group, self._size - start)
            self._groups.append(b"".join(_encoded(_STRUCT, group)))
        self._rows += footer[_FILE_ROWS].content
        self._size += end - start
        return file[start:end]

    def ending(self, empty: memoryview) -> bytes:
        """What to write last. The metadata is that of `empty`, a file without row groups."""
        footer, _ = _footer(empty)
        footer[_FILE_ROWS] = _Value(_I64, self._rows)
        footer[_FILE_GROUPS] = _Value(_LIST, (_STRUCT, self._groups))
        text = b"".join(_encoded(_STRUCT, footer))
        return (b"" if self._size else _MAGIC) + text + len(text).to_bytes(4, "little") + _MAGIC


def _footer(file: memoryview) -> tuple[_Struct, int]:
    """With where it starts."""
    start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    return _decoded(_STRUCT, BytesIO(file[start:])), start


def _move(group: _Struct, distance: int) -> None:
    group.pop(_GROUP_ORDINAL, None)  # only encryption needs it
    places = [(group, _GROUP_POSITION)]
    for column in group[_GROUP_COLUMNS].content[1]:
        places.append((column, _COLUMN_POSITION))
        places += [(column[_COLUMN_FACTS].content, field) for field in _PAGE_POSITIONS]
    for struct, field in places:
        if field in struct and struct[field].content:  # zero stands for none
            struct[field] = _Value(_I64, struct[field].content + distance)


def _decoded(kind: int, source: BytesIO) -> Any:
    """Of the kinds that Arrow's footers have. A field's kind tells a flag."""
    if kind in (_I16, _I32, _I64):
        number = _read_number(source)
        return number >> 1 ^ -(number & 1)
    if kind == _STRUCT:
        struct, field = {}, 0
        while head := source.read(1)[0]:
            field = field + (head >> 4) if head >> 4 else _decoded(_I16, source)
            struct[field] = _Value(head & 15, _decoded(head & 15, source))
        return struct
    if kind == _LIST:
        size, inner = divmod(source.read(1)[0], 16)
        size = _read_number(source) if size == _LONG_LIST else size
        return inner, [_decoded(inner, source) for _ in range(size)]
    if kind == _BINARY:
        return source.read(_read_number(source))
    return source.read({_TRUE: 0, _FALSE: 0, _BYTE: 1, _DOUBLE: 8}[kind])


def _encoded(kind: int, content: Any) -> Iterator[bytes]:
    if kind == _BINARY:
        yield _number(len(content)) + content
    elif isinstance(content, bytes):
        yield content
    elif kind == _STRUCT:
        last = 0
        for field, value in content.items():
            near = 0 < field - last < 16
            yield bytes([(field - last << 4 if near else 0) | value.kind])
            yield from () if near else _encoded(_I16, field)
            yield from _encoded(*value)
            last = field
        yield b"\0"
    elif kind == _LIST:
        inner, items = content
        yield bytes([min(len(items), _LONG_LIST) << 4 | inner])
        yield _number(len(items)) if len(items) >= _LONG_LIST else b""
        for item in items:
            yield from _encoded(inner, item)
    else:
        yield _number(content << 1 ^ content >> 63)


def _read_number(source: BytesIO) -> int:
    """Seven bits a byte, the lowest first."""
    number = shift = 0
    while (byte := source.read(1)[0]) > 127:
        number |= (byte & 127) << shift
        shift += 7
    return number | byte << shift


def _number(number: int) -> bytes:
    text = bytearray()
    while number > 127:
        text.append(number & 127 | 128)
        number >>= 7
    return bytes([*text, number])
