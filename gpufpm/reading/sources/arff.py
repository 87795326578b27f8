"""Weka's ARFF, dense and sparse. SciPy's reader takes no sparse rows and holds the whole file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.reading.batches import Batch
from gpufpm.reading.patterns import Row
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.files import File
from gpufpm.reading.sources.grid import SAMPLE_BYTES, Grid, Line, first_rows, row_batches

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+(\d++\s++(?:{_QUOTED})|{_QUOTED}|[^,%]*+)\s*+(,|%.*|$)")
_WORD = re.compile(rf"%.*|{_QUOTED}|[^\s,%]+")
_SPARSE = re.compile(r"\{(.*)\}\s*(%.*)?")
_WEIGHT = re.compile(r"[,\s]\{\s*([\d.eE+-]+)\s*\}\s*(%[^'\"]*)?$")


@frozen
class Arff(Grid):
    file: File
    names: tuple[str, ...]
    defaults: tuple[str, ...]  # what a sparse row means by leaving an attribute out
    numeric: tuple[int, ...]
    data_line: int

    @property
    def size(self) -> int:
        return self.file.size

    def sample(self) -> Sample:
        return Sample(*first_rows(self._rows(SAMPLE_BYTES)), self.names, holds="records")

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        return row_batches(self._rows(piece_bytes), piece_bytes)

    def _rows(self, size: int) -> Iterator[Line]:
        spellings: dict[tuple[int, float], str] = {}  # a number keeps the first that it had
        for number, line in _lines(self.file, self.data_line, size):
            if "{" in line and (weight := _WEIGHT.search(line)):
                if not re.fullmatch(r"1(\.0*)?", weight[1]):
                    raise InputError(f"line {number} has the weight {weight[1]}; remove weights")
                line = line[: weight.start()].rstrip(", \t")
            sparse = _SPARSE.fullmatch(line)
            row = self._expand(sparse[1], number) if sparse else self._dense(line)
            for at in self.numeric:
                with suppress(ValueError, IndexError):
                    if len(row[at]) < 16:  # or two numbers could round to one float
                        row[at] = spellings.setdefault((at, float(row[at])), row[at])
            yield number, row

    def _dense(self, line: str) -> Row:
        """Values stand between commas or, as Weka also allows, blanks."""
        row = list(map(_unquote, _cells(line))) if re.search("['\"%]", line) else line.split(",")
        if len(row) < len(self.names):
            return [_unquote(word) for word in _WORD.findall(line) if word[0] != "%"]
        return row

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
    names, defaults, numeric = list[str](), [], []
    for number, line in _lines(file, 1, SAMPLE_BYTES):
        if attribute := _ATTRIBUTE.fullmatch(line):
            if attribute[2].lower().startswith(("numeric", "real", "integer")):
                numeric.append(len(names))
            names.append(_unquote(attribute[1]))
            first = re.match(rf"\{{\s*({_QUOTED}|[^,}}]*)", attribute[2])
            defaults.append(_unquote(first[1]) if first else "0")
        elif line.lower().startswith("@data") and names:
            return Arff(file, tuple(names), tuple(defaults), tuple(numeric), number + 1)
        elif not line.lower().startswith("@relation"):
            raise InputError(f"line {number} should be an @attribute or @data line of an ARFF file")
    raise InputError("this ARFF file has no @data line")


def _lines(file: File, start: int, size: int) -> Iterator[tuple[int, str]]:
    for block in file.blocks(size, start):
        for number, line in enumerate(map(str.strip, block.lines()), block.line):
            if line and not line.startswith("%"):
                yield number, line


def _cells(line: str) -> Row:
    cells = []
    for match in _CELL.finditer(line):
        cells.append(match[1].strip())
        if match[2] != ",":
            break
    return cells


def _unquote(cell: str) -> str:
    cell = cell.strip()
    quoted = re.fullmatch(_QUOTED, cell) if cell.startswith(("'", '"')) else None
    return re.sub(r"\\(.)", _unescaped, cell[1:-1]) if quoted else cell


def _unescaped(escape: re.Match[str]) -> str:
    return {"t": "\t", "n": "\n", "r": "\r"}.get(escape[1], escape[1])
