"""Excel workbooks."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, reduce
from typing import Any

from gpufpm.errors import InputError, optional_module
from gpufpm.frozen import frozen
from gpufpm.reading.batches import Batch
from gpufpm.reading.entries import cell_text
from gpufpm.reading.messages import show
from gpufpm.reading.plan import Plan, fold, is_position
from gpufpm.reading.sample import Sample
from gpufpm.reading.sources.files import File
from gpufpm.reading.sources.grid import Grid, Line, first_rows, row_batches

_USUAL_COMPRESSION_RATIO = 3
_ERROR_CELL = rb'<c(?=[^>]* t="e")[^>]* r="([A-Z]+)(\d+)"'


def _converted(cells: Any) -> Iterator[list[Any]]:
    try:
        yield from cells.iter_rows()
    except OverflowError:
        raise InputError(
            "a cell is formatted as a duration of over a billion days; format it as a number"
        ) from None


def _unambiguous(number: float) -> str:
    """2.125 as 2125e-3, which reads alike under either decimal mark."""
    digits, _, power = repr(number).partition("e")
    whole, _, fraction = digits.removesuffix(".0").partition(".")
    power = str(int(power or 0) - len(fraction))
    return whole + fraction + ("" if power == "0" else f"e{power}")


@frozen
class Excel(Grid):
    """One sheet, which is held in memory: Excel itself limits its size."""

    file: File
    sheet: str | int | None
    start: int
    typed = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    @property
    def size(self) -> int:
        return _USUAL_COMPRESSION_RATIO * self.file.size

    def sample(self) -> Sample:
        return Sample(
            *first_rows(self._rows(self.start)), unit="row", error_cells=self._error_cells
        )

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        rows = self._rows(plan.start, plan.decimals.keys())
        return row_batches(rows, piece_bytes, plan.counts_blank_rows)

    def _rows(self, start: int, numbers: Collection[int] = ()) -> Iterator[Line]:
        """In the columns of `numbers`, those that the sheet holds as such need no decimal mark."""
        cells, _ = self._loaded
        if cells.start is None:
            return
        last = cells.end[0] + 1 - self.file.footer
        for line, row in enumerate(_converted(cells), 1):
            if start <= line <= last:
                texts = list(map(cell_text, row))
                for at in numbers:
                    if isinstance(row[at], float):
                        texts[at] = _unambiguous(row[at])
                yield line, texts

    @cached_property
    def _error_cells(self) -> dict[int, str]:
        """The first in each column. Calamine gives a cell such as #REF! as an empty one."""
        (cells, position), found = self._loaded, dict[int, str]()
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(self.file.path) as book:
            sheet = book.read(f"xl/worksheets/sheet{position + 1}.xml")
            if b' t="e"' in sheet:
                for letters, line in re.findall(_ERROR_CELL, sheet):
                    column = reduce(lambda so_far, letter: 26 * so_far + letter - 64, letters, 0)
                    found.setdefault(column - 1 - cells.start[1], (letters + line).decode())
        return found

    @cached_property
    def _loaded(self) -> tuple[Any, int]:
        """The cells of the sheet, and its position."""
        calamine = optional_module("python_calamine", "gpufpm[excel]")
        try:
            with self.file.path.open("rb") as stream:
                book = calamine.CalamineWorkbook.from_filelike(stream)
            # It warns that it will stop loading merged ranges, which are not used here. The keyword
            # that says so is missing before its release 0.12.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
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
