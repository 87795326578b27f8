"""Weka's ARFF, dense and sparse. SciPy's reader takes no sparse rows and holds the whole file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gpufpm.errors import InputError
from gpufpm.reading.files import File
from gpufpm.reading.grid import RowGrid
from gpufpm.reading.plan import HEAD_BYTES, Head, Row, head_rows, trim_row

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_FIRST_VALUE = re.compile(rf"\{{\s*({_QUOTED}|[^,}}]*)")
_CELL = re.compile(rf"\s*(\d+\s+(?:{_QUOTED})|{_QUOTED}|[^,%]*)\s*(,|%.*|$)")
_SPARSE = re.compile(r"\{(.*)\}\s*(%.*)?")


@dataclass(frozen=True)
class Arff(RowGrid):
    file: File
    names: tuple[str, ...]
    defaults: tuple[str, ...]  # what a sparse row means by leaving an attribute out
    data_line: int

    @property
    def size(self) -> int:
        return self.file.size

    def head(self) -> Head:
        rows = islice(self.rows(1, HEAD_BYTES), head_rows(len(self.names)))
        return Head([trim_row(row) for _, row in rows], names=self.names)

    def rows(self, start: int, piece_bytes: int) -> Iterator[tuple[int, Row]]:
        for number, line in _lines(self.file, self.data_line, piece_bytes):
            sparse = _SPARSE.fullmatch(line)
            yield (
                number,
                self._expand(sparse[1], number) if sparse else _dense(line),
            )

    def _expand(self, pairs: str, number: int) -> Row:
        row = list(self.defaults)
        for pair in filter(None, _cells(pairs)):
            try:
                index, value = pair.split(None, 1)
                row[range(len(row)).index(int(index))] = _unquote(value)
            except ValueError:
                raise InputError(
                    f"line {number}: {pair[:40]!r} is no attribute number and value"
                ) from None
        return row


def open_arff(file: File) -> Arff:
    names, defaults = [], []
    for number, line in _lines(file, 1, HEAD_BYTES):
        if attribute := _ATTRIBUTE.fullmatch(line):
            names.append(_unquote(attribute[1]))
            first = _FIRST_VALUE.match(attribute[2])
            defaults.append(_unquote(first[1]) if first else "0")
        elif line.lower().startswith("@data") and names:
            return Arff(file, tuple(names), tuple(defaults), number + 1)
        elif not line.lower().startswith("@relation"):
            raise InputError(f"line {number} should be an @attribute or @data line of an ARFF file")
    raise InputError("this ARFF file has no @data line")


def _lines(file: File, start: int, size: int) -> Iterator[tuple[int, str]]:
    for block in file.blocks(size, start):
        for number, line in enumerate(map(str.strip, block.lines()), block.line):
            if line and not line.startswith("%"):
                yield number, line


def _dense(line: str) -> Row:
    return list(map(_unquote, _cells(line))) if re.search("['\"%]", line) else line.split(",")


def _cells(line: str) -> Row:
    cells = []
    for match in _CELL.finditer(line):
        cells.append(match[1].strip())
        if match[2] != ",":
            break
    return cells


def _unquote(cell: str) -> str:
    cell = cell.strip()
    quoted = len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\""
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if quoted else cell
