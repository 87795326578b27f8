"""`write`: results to a file."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from gpufpm.errors import OptionError, OutputError
from gpufpm.files.csv import Csv
from gpufpm.files.facts import schema_of
from gpufpm.files.files import FilePath, Text, replacing, reporting, write_all, write_behind
from gpufpm.files.fimi import Fimi, Spmf
from gpufpm.files.jsonl import JsonLines
from gpufpm.files.lines import Lines
from gpufpm.files.syntax import Syntax
from gpufpm.model.collection import Collection
from gpufpm.model.comparison import Comparison
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.records import Records
from gpufpm.model.result import Result
from gpufpm.model.transactions import Transactions
from gpufpm.options.checks import positive_integer
from gpufpm.options.declaring import documenting
from gpufpm.options.reporting import REPORTING, Report, check_report

if TYPE_CHECKING:
    from gpufpm.files.html import Explorer

FORMATS = ("csv", "jsonl", "parquet", "fimi", "spmf", "xlsx", "html")
_OTHER_EXTENSIONS = {
    "": "csv",
    "ndjson": "jsonl",
    "pq": "parquet",
    "dat": "fimi",
    "txt": "fimi",
    "htm": "html",
}
_SYNTAXES = {syntax.name: syntax for syntax in (Csv(), JsonLines(), Fimi(), Spmf())}
_OTHER_COLUMNS = "the batches of one file must have the same columns: write a file for each"

Batch = Result | Transactions


@documenting(REPORTING)
def write(
    result: Batch | Iterable[Batch] | Mapping[str, Any],
    path: FilePath | BinaryIO,
    format: str | None = None,
    *,
    title: str | None = None,
    note: str | None = None,
    columns: Iterable[str] | None = None,
    transactions: int | None = None,
) -> int:
    """Write a result or baskets, a frame of a result, or an iterator of batches. Returns the rows.

    `path` is a path, whose file is replaced only once the new one is whole, or a binary file.
    `format` is csv, jsonl, parquet, fimi, spmf, xlsx or html; by default it follows the extension.
    A mapping from names to results gives a workbook with a sheet for each.
    `transactions` is the number of baskets, which a frame from mlxtend does not tell.
    """
    format = format_of(path, format)
    report = check_report({"title": title, "note": note, "columns": columns}, format)

    def into(file: BinaryIO) -> int:
        if isinstance(result, Mapping):
            sheets = {name: _Batches(each, transactions) for name, each in result.items()}
            return _write_sheets(sheets, file, format, report)
        return _write(_Batches(result, transactions), file, format, report)

    if isinstance(path, str | os.PathLike):
        with replacing(path) as file:
            return into(file)
    if isinstance(path, io.TextIOBase) or not hasattr(path, "write"):
        raise OptionError(f"write needs a path or a binary file, not a {type(path).__name__}")
    with reporting(getattr(path, "name", "the result")):
        rows = into(path)
        path.flush()
    return rows


def explore(
    result: Result | Iterable[Result],
    *,
    height: int = 900,
    title: str | None = None,
    note: str | None = None,
    columns: Iterable[str] | None = None,
    transactions: int | None = None,
) -> Explorer:
    """The page that `write` saves as html, for a notebook to show inline, `height` pixels high.

    The other options are those of `write`.
    """
    from gpufpm.files.html import Explorer, html_of

    report = check_report({"title": title, "note": note, "columns": columns}, "html")
    batches = _Batches(result, transactions)
    if isinstance(batches.first, Transactions):
        raise OptionError("explore takes Itemsets or Rules; `gpufpm.info` describes baskets")
    if isinstance(batches.first, Records):
        check_record_format("html")
    return Explorer(html_of(batches, report), positive_integer("height", height))


def format_of(path: object, format: str | None = None) -> str:
    """The format that was asked for, or else the one that the extension names."""
    choices = f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}"
    if format is not None:
        if str(format).lower() not in FORMATS:
            raise OptionError(f"`format` is {choices}, not {format!r}")
        return format.lower()
    extension = Path(path).suffix[1:].lower() if isinstance(path, str | os.PathLike) else ""
    format = _OTHER_EXTENSIONS.get(extension, extension)
    if format not in FORMATS:
        raise OptionError(f"the extension of {path} names no format: set `format` to {choices}")
    return format


def check_rule_format(format: str, kind: str = "rules") -> None:
    if format == "fimi":
        raise OptionError(
            f"fimi has no form for {kind}: set `format` to csv, jsonl, parquet or spmf"
        )


def check_comparison_format(format: str) -> None:
    if format in ("fimi", "spmf"):
        raise OptionError(f"{format} has no form for groups: set `format` to csv, jsonl or parquet")


def check_record_format(format: str) -> None:
    if format == "html":
        raise OptionError("the explorer has no form for this result: write it as csv or xlsx")
    if format in ("fimi", "spmf"):
        raise OptionError(f"{format} holds only itemsets and rules: set `format` to csv or xlsx")


class _Batches:
    """Batches of one kind, counted as they pass."""

    def __init__(self, result: Any, transactions: int | None = None) -> None:
        is_frame = hasattr(result, "__arrow_c_stream__") and not isinstance(result, Collection)
        if is_frame or transactions is not None:
            from gpufpm.files.frames import as_result

            result = as_result(result, unchanged=True, transactions=transactions)
        whole = isinstance(result, Collection) or not isinstance(result, Iterable)
        self._rest = map(_as_saved, [result] if whole else result)
        self.first: Any = next(self._rest, None)
        if not isinstance(self.first, Batch):
            raise OptionError(
                "`result` is Itemsets, Rules, their frame or an unused iterator of them, "
                f"not this {type(result).__name__}"
            )
        if isinstance(self.first, Result):
            _require_free_names(self.first)
        self.rows = 0

    def __iter__(self) -> Iterator[Any]:
        for batch in chain([self.first], self._rest):
            if type(batch) is not type(self.first):
                kinds = f"{type(self.first).__name__} and {type(batch).__name__}"
                raise OptionError(f"one file cannot hold both {kinds}")
            if _column_names(batch) != _column_names(self.first):
                raise OutputError(_OTHER_COLUMNS)
            self.rows += len(batch)
            yield batch


def _as_saved(batch: Any) -> Any:
    """Recommendations are saved with a row for each item."""
    return batch._by_item() if hasattr(batch, "_by_item") else batch


def _require_free_names(result: Result) -> None:
    if taken := [name for name in result.added if name in schema_of(result).facts]:
        raise OutputError(
            f"a saved result has a column {taken[0]} of its own, which would take the place "
            "of yours: rename it"
        )


def _column_names(batch: Batch) -> list[str]:
    return [*batch._names(), *batch.added]


def _write_sheets(sheets: dict[str, _Batches], file: BinaryIO, format: str, report: Report) -> int:
    if format != "xlsx":
        raise OptionError(f"only xlsx has several sheets: write a file of {format} for each result")
    if not sheets or any(isinstance(each.first, Transactions) for each in sheets.values()):
        raise OptionError("give a result for each sheet; baskets are written as csv or parquet")
    from gpufpm.files.excel import write_excel

    write_excel(sheets, file, report)
    return sum(batches.rows for batches in sheets.values())


def _write(batches: _Batches, file: BinaryIO, format: str, report: Report) -> int:
    if isinstance(batches.first, Transactions):
        if format in ("csv", "parquet"):
            from gpufpm.files.baskets import write_baskets

            write_baskets(batches.first, batches, file, format)
            return batches.rows
        if format != "fimi":
            raise OptionError(f"transactions are written as csv, parquet or fimi, not as {format}")
        if batches.first.weights is not None:
            raise OptionError("fimi has no form for weights: set `format` to csv or parquet")
    elif isinstance(batches.first, Records):
        check_record_format(format)
        if format in ("csv", "jsonl", "parquet"):
            from gpufpm.files.records import write_records

            write_records(batches.first, batches, file, format)
            return batches.rows
    elif isinstance(batches.first, Comparison):
        check_comparison_format(format)
    elif not isinstance(batches.first, Itemsets):
        check_rule_format(format, type(batches.first).__name__.lower())
    if format == "parquet":
        from gpufpm.files.parquet import write_parquet

        write_parquet(batches.first, batches, file)
    elif format == "xlsx":
        from gpufpm.files.people import kind_of

        _write_sheets({kind_of(batches.first): batches}, file, format, report)
    elif format == "html":
        from gpufpm.files.html import html_of

        write_all([html_of(batches, report).encode()], file)
    else:
        write_behind(_texts(batches, _SYNTAXES[format]), file)
    return batches.rows


def _texts(batches: _Batches, syntax: Syntax) -> Iterator[Iterable[Text]]:
    """The texts of each batch, which are made only as they are asked for."""
    lines, written = Lines(syntax), None
    for batch in filter(len, batches):
        header = syntax.header(batch) if isinstance(batch, Result) else b""
        if written is None:
            yield [written := header]
        elif header != written:
            raise OutputError(_OTHER_COLUMNS)
        yield lines.of(batch)
    if written is None and isinstance(batches.first, Result):
        yield [syntax.header(batches.first)]
