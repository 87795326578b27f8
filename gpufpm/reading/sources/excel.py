"""Excel workbooks."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpufpm.errors import InputError, optional_module
from gpufpm.reading.batches import Batch
from gpufpm.reading.doubts import show
from gpufpm.reading.entries import cell_text
from gpufpm.reading.layouts.plan import Plan, fold, is_position
from gpufpm.reading.sources.files import File
from gpufpm.reading.sources.grid import Grid, Numbered, Sample, first_rows, row_batches

_USUAL_COMPRESSION_RATIO = 3


@dataclass(frozen=True)
class Excel(Grid):
    """One sheet, which is held in memory: Excel itself limits its size."""

    file: File
    sheet: str | int | None
    start: int

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    @property
    def size(self) -> int:
        return _USUAL_COMPRESSION_RATIO * self.file.size

    def sample(self) -> Sample:
        return Sample(*first_rows(self._rows(self.start)), unit="row", remark=self._error_cells)

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        return row_batches(self._rows(plan.start), piece_bytes)

    def _rows(self, start: int) -> Iterator[Numbered]:
        cells, _ = self._loaded
        for line, row in enumerate(() if cells.start is None else cells.iter_rows(), 1):
            if line >= start:
                yield line, list(map(cell_text, row))

    @cached_property
    def _error_cells(self) -> str:
        """Calamine gives a cell such as #REF! as an empty one."""
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(self.file.path) as book:
            sheet = book.read(f"xl/worksheets/sheet{self._loaded[1] + 1}.xml")
            if (at := sheet.find(b' t="e"')) > 0:
                place = re.findall(rb' r="(\w+)"', sheet[sheet.rfind(b"<", 0, at) : at + 20])
                first = f", first {place[0].decode()}," if place else ""
                return f"cells with an error such as #N/A{first} are read as empty"
        return ""

    @cached_property
    def _loaded(self) -> tuple[Any, int]:
        """The cells of the sheet, and its position."""
        calamine = optional_module("python_calamine", "gpufpm[excel]")
        try:
            with self.file.path.open("rb") as stream:
                book = calamine.CalamineWorkbook.from_filelike(stream)
            sheet = self._choose_sheet(book)
            return sheet, book.sheet_names.index(sheet.name)
        except calamine.CalamineError as error:
            raise InputError(
                f"this is no readable Excel workbook ({error}); unpack a zip archive first"
            ) from None

    def _choose_sheet(self, book: Any) -> Any:
        names = book.sheet_names
        if self.sheet is None:
            sheets = [book.get_sheet_by_name(name) for name in names]
            filled = [sheet for sheet in sheets if sheet.start is not None]
            if len(filled) > 1:
                found = [sheet.name for sheet in filled]
                longest = max(filled, key=lambda sheet: sheet.height).name
                raise InputError(f"the sheets are {show(found)}; give one, as `sheet={longest!r}`")
            return (filled or sheets)[0]
        for name in names:
            if isinstance(self.sheet, str) and fold(name) == fold(self.sheet):
                return book.get_sheet_by_name(name)
        if is_position(self.sheet) and 1 <= int(self.sheet) <= len(names):
            return book.get_sheet_by_index(int(self.sheet) - 1)
        raise InputError(f"`sheet`: there is no sheet {self.sheet!r}; the sheets are {show(names)}")
