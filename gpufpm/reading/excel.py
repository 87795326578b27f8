"""Excel workbooks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpufpm.errors import InputError, optional_module
from gpufpm.reading.entries import cell_text
from gpufpm.reading.files import File
from gpufpm.reading.grid import RowGrid
from gpufpm.reading.plan import Head, Row, fold, is_position, show

_USUAL_COMPRESSION_RATIO = 3


@dataclass(frozen=True)
class Excel(RowGrid):
    """One sheet, which is held in memory: Excel itself limits its size."""

    file: File
    sheet: str | int | None
    start: int

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cells"}

    @property
    def size(self) -> int:
        return _USUAL_COMPRESSION_RATIO * self.file.size

    def head(self) -> Head:
        return Head.of(self.rows(self.start, 0))

    def rows(self, start: int, piece_bytes: int) -> Iterator[tuple[int, Row]]:
        if self._cells.start is None:
            return
        for line, row in enumerate(self._cells.iter_rows(), 1):
            if line >= start:
                yield line, list(map(cell_text, row))

    @cached_property
    def _cells(self) -> Any:
        calamine = optional_module("python_calamine", "gpufpm[excel]")
        try:
            with self.file.path.open("rb") as stream:
                book = calamine.CalamineWorkbook.from_filelike(stream)
            return self._choose_sheet(book)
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
