"""Results as an Excel workbook for people to read."""

from __future__ import annotations

import math
import re
import shutil
from collections.abc import Hashable, Iterable, Mapping
from contextlib import ExitStack, suppress
from decimal import Decimal
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from gpufpm.columns import column_named
from gpufpm.errors import OptionError, OutputError
from gpufpm.files.across import with_categories
from gpufpm.files.cells import json_text, shown
from gpufpm.files.files import in_temporary_folder
from gpufpm.files.people import Table, require_columns
from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import Result
from gpufpm.options.reporting import Report

MOST_ROWS = 1_048_576 - 1  # the header takes one
_MOST_CHARACTERS = 32_767
_MOST_COLUMNS = 16_384
_LARGEST_EXACT = 10**15 - 1  # Excel keeps 15 digits
_ROWS_AT_ONCE = 1 << 12
_WIDEST_COLUMN = 60
_FILTER_BUTTON = 4  # characters of a heading that it would hide
_TEXT: dict[str, Any] = {"quote_prefix": True}  # a cell stays text even when someone edits it
_HEADING = {**_TEXT, "bold": True, "bottom": 1, "bg_color": "#E8EDF2"}
_TITLE = {**_TEXT, "bold": True, "font_size": 14}
_FAINT = {**_TEXT, "font_color": "#566272"}
_FACT = {"align": "left", "valign": "top", "num_format": "#,##0", "text_wrap": True}
_FACTS_SHEET = "Run"
_SHEET_NAME = re.compile(r"(?!')[^][:*?/\\]{1,31}(?<!')")


def write_excel(sheets: Mapping[str, Iterable[Result]], file: BinaryIO, report: Report) -> None:
    """`sheets` has the batches of each, by its name."""
    _check_sheet_names(sheets)
    most = MOST_ROWS - _title_rows(report)
    tables = {name: Table.gather(each, most, "an Excel sheet") for name, each in sheets.items()}
    tables = {name: with_categories(table) for name, table in tables.items()}
    require_columns(report.columns, list(tables.values()))
    with ExitStack() as cleanup:
        with in_temporary_folder():
            temporary = TemporaryDirectory(prefix="gpufpm-", ignore_cleanup_errors=True)
            folder = cleanup.enter_context(temporary)
            draft = Path(folder, "draft.xlsx")  # a zip file needs to seek, which `file` may not
            book = Workbook(draft, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
            cleanup.callback(_close_row_files, book)
            for name, table in tables.items():
                _add_rows(book, name, table, report)
            _add_facts(book, tables, report)
            try:
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None
        with draft.open("rb") as whole:
            shutil.copyfileobj(whole, file)


def _close_row_files(book: Workbook) -> None:
    """An unfinished workbook holds them open, and Windows removes no open file."""
    for sheet in book.worksheets():
        with suppress(OSError):  # closing flushes, which fails again on a full disk
            sheet.row_data_fh.close()


def _check_sheet_names(names: Iterable[object]) -> None:
    taken = {_FACTS_SHEET.lower(), "history"}  # Excel keeps the second for itself
    for name in names:
        if not isinstance(name, str) or not _SHEET_NAME.fullmatch(name) or shown(name) != name:
            raise OptionError(
                "the name of a sheet is text of 1 to 31 characters, without []:*?/\\ or an "
                f"apostrophe at either end, not {name!r}"
            )
        if name.lower() in taken:
            raise OptionError(f"the workbook cannot have a further sheet named {name!r}: rename it")
        taken.add(name.lower())


def _add_rows(book: Workbook, name: str, table: Table, report: Report) -> None:
    sheet = book.add_worksheet(name)
    labels = np.array([_in_a_list(label) for label in table.labels], object)
    columns = {name: table.columns[name] for name in table.chosen(report.columns)}
    if len(columns) > _MOST_COLUMNS:
        raise OutputError(f"an Excel sheet holds up to {_MOST_COLUMNS:,} columns: write csv")
    top = _add_title(book, sheet, table, report)
    heading, styles = book.add_format(_HEADING), []
    for place, (name, column) in enumerate(columns.items()):
        _put(sheet, top, place, name, heading)
        width = max(len(name) + _FILTER_BUTTON, _width(column, labels))
        sheet.set_column(place, place, min(width, _WIDEST_COLUMN))
        styles.append(book.add_format(_style(name, column, table.is_users(name))))
    sheet.freeze_panes(top + 1, 0)
    sheet.autofilter(top, 0, top + len(table), len(columns) - 1)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, len(table))
        cells = (_cells(column, start, stop, labels) for column in columns.values())
        for row, line in enumerate(zip(*cells, strict=True), top + 1 + start):
            for place, cell in enumerate(line):
                _put(sheet, row, place, cell, styles[place])


def _title_rows(report: Report) -> int:
    """With a title or a note come the summary of the run and an empty row."""
    given = bool(report.title) + len(report.note.splitlines())
    return given + 2 if given else 0


def _add_title(book: Workbook, sheet: Any, table: Table, report: Report) -> int:
    """Returns the row of the header. Without a title or a note that is the first."""
    lines = [(report.title, _TITLE)] if report.title else []
    lines += [(line, _TEXT) for line in report.note.splitlines()]
    if lines:
        for row, (line, style) in enumerate([*lines, (table.summary(), _FAINT)]):
            _put(sheet, row, 0, line, book.add_format(style))
    return _title_rows(report)


def _add_facts(book: Workbook, tables: Mapping[str, Table], report: Report) -> None:
    sheet = book.add_worksheet(_FACTS_SHEET)
    sheet.set_column(0, 0, 24)
    sheet.set_column(1, 1, 100)
    heading = book.add_format(_HEADING)
    plain = book.add_format({**_TEXT, **_FACT})
    row = 0
    for name, table in tables.items():
        meanings = [(each, table.meaning(each)) for each in table.chosen(report.columns)]
        facts = ("Sheet", name) if len(tables) > 1 else ("Fact", "Value")
        for names, entries in (facts, table.facts()), (("Column", "Meaning"), meanings):
            for cells in (names, *(entry for entry in entries if entry[1] != "")):
                for place, cell in enumerate(cells):
                    _put(sheet, row, place, cell, heading if cells is names else plain)
                row += 1
            row += 1


def _put(sheet: Any, row: int, place: int, cell: Any, style: Any) -> None:
    """Never `sheet.write`, which would make formulas and links of text."""
    if type(cell) is str:
        _put_text(sheet, row, place, cell, style)
    elif isinstance(cell, bool):
        sheet.write_boolean(row, place, cell, style)
    elif _is_exact_number(cell):
        sheet.write_number(row, place, cell, style)
    elif cell is not None and cell == cell:  # Excel lacks infinity, and sorts text above numbers
        nested = isinstance(cell, list | tuple | dict)
        _put_text(sheet, row, place, json_text(cell) if nested else cell, style)


def _is_exact_number(cell: Any) -> bool:
    if type(cell) is float:  # the commonest kind is spared the slower checks
        return math.isfinite(cell)
    if isinstance(cell, int):
        return abs(cell) <= _LARGEST_EXACT
    return isinstance(cell, Real | Decimal) and math.isfinite(cell)


def _put_text(sheet: Any, row: int, place: int, cell: object, style: Any) -> None:
    """All text goes into the workbook here."""
    text = shown(cell)
    if len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
        raise OutputError(
            f"an Excel cell holds up to {_MOST_CHARACTERS:,} characters, too few for "
            f"{text[:40]!r}...: write csv or parquet"
        )
    if text.startswith("<r>"):  # XlsxWriter takes it for XML, but escapes the runs of rich text
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, place, text, style)


def _cells(column: Jagged | Array, start: int, stop: int, labels: Array) -> list[Any]:
    if isinstance(column, Events):
        patterns = column.slice(start, stop).map(labels).tuples()
        return [" → ".join(map(", ".join, events)) for events in patterns]
    if isinstance(column, Jagged):
        return [", ".join(items) for items in column.slice(start, stop).map(labels).tuples()]
    cells: list[Any] = column[start:stop].tolist()
    return cells


def _in_a_list(label: Hashable) -> str:
    """Quotes keep a label with a comma or an arrow whole."""
    text = str(label)
    return f'"{text}"' if ", " in text or " → " in text else text


def _style(name: str, column: Jagged | Array, is_users: bool) -> dict[str, Any]:
    if isinstance(column, Jagged):
        return _TEXT
    if is_users or column.dtype == object:
        return _TEXT if str in map(type, column) else {}
    sizes = np.abs(column[np.isfinite(column) & (column != 0)])
    if column.dtype.kind in "iu":
        pattern = "#,##0"
    elif column_named(name).low_is_best:  # a p-value of 0 is one too small for a float
        pattern = '[=0]"<1E-300";[<0.0001]0.0E+00;0.0000'
    elif (sizes < 1e-4).any():
        pattern = "[>=0.0001]0.0000;[<=-0.0001]-0.0000;0.0E+00"
    else:
        pattern = "#,##0.00" if (sizes > 1).any() else "0.0000"
    return {"num_format": pattern, "align": "right"}


def _width(column: Jagged | Array, labels: Array) -> int:
    """In characters, of the widest cell."""
    if isinstance(column, Jagged):
        widths = np.array([len(label) + 3 for label in labels], np.int64)
        return int(column.row_sums(widths[column.values]).max(initial=0))
    if column.dtype.kind not in "iuf":
        return max((len(str(cell)) + 2 for cell in column.tolist()), default=0)
    return len(f"{np.abs(column[np.isfinite(column)]).max(initial=0):,.4f}") + 2
