"""Where a command's result goes, and in what form."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

import click

from gpufpm.cli.messages import say
from gpufpm.errors import OptionError
from gpufpm.files import terminal
from gpufpm.files.files import FilePath, check_writable, expanded, replacing, reporting
from gpufpm.files.writing import (
    check_comparison_format,
    check_record_format,
    check_rule_format,
    format_of,
    write,
)
from gpufpm.model.display import aligned
from gpufpm.model.result import Run
from gpufpm.options.reporting import REPORTING, check_report

_TABLE_ROWS = 20


class Printer:
    """Takes the output flags out of a command's flags, and follows them."""

    def __init__(
        self, flags: dict[str, Any], inputs: Sequence[str] = (), whose: str = "transaction"
    ) -> None:
        """`whose` is what a support is a share of."""
        self._whose = whose
        path = flags.pop("output")
        self._path: str | None = None if path == "-" else path
        self._format: str | None = flags.pop("format", None)
        self._quiet = flags.pop("quiet")
        self._report = {name: flags.pop(name, None) for name in REPORTING}
        self._start = time.perf_counter()
        to_terminal = self._path is None and sys.stdout.isatty()
        self._as_table = to_terminal and path is None and self._format is None
        if to_terminal and (format := format_of(None, self._format)) in ("parquet", "xlsx", "html"):
            raise OptionError(f"{format} is not for a terminal: give `output`, or use a pipe")
        if any(given is not None for given in self._report.values()):
            check_report(self._report, format_of(self._path, self._format))
        catalog = flags.get("catalog")
        check_output(self._path, [*inputs, catalog] if catalog else inputs)

    def ranking(self, flags: dict[str, Any], top: str, sort: bool) -> str | None:
        """The column of --by. Without the flag `top` it only orders rows, and leaves `flags`."""
        by: str | None = flags["by"]
        if by is not None and flags[top] is None:
            if not (sort or self._as_table):
                raise OptionError(f"`by` names the column to rank by: give `{top}` too, or `sort`")
            del flags["by"]
        return by

    def in_order(self, batches: Iterable[Any], by: str | None, memory: str | None) -> Iterable[Any]:
        """The batches as --sort wants them. A table picks its best rows from any order."""
        from gpufpm.files.sorting import in_order

        return batches if self._as_table else in_order(batches, by, memory)

    def results(
        self, batches: Generator[Any], noun: str, top: int | None, by: str | None = None
    ) -> None:
        """Write batches as they come."""
        rows, last = 0, None

        def counted() -> Iterator[Any]:
            nonlocal rows, last
            for batch in batches:
                rows, last = rows + len(batch), batch.head(0)
                yield batch

        with closing(batches):
            if self._as_table:
                show(terminal.table(counted(), top or _TABLE_ROWS, by))
            else:
                write(counted(), self._path or sys.stdout.buffer, self._format, **self._report)
        assert last is not None, "there is at least one batch"
        self.sum_up(plural(rows, noun), last.run, len(last.labels))

    def records(self, result: Any, summary: str) -> None:
        """Write recommendations or an evaluation, whose rows keep their order."""
        if self._as_table:
            show(str(result))
        else:
            write(result, self._path or sys.stdout.buffer, self._format, **self._report)
        self._say_with_time(summary)

    def baskets(self, batches: Any) -> None:
        rows = write(batches, self._path or sys.stdout.buffer, "fimi")
        self._say_with_time(plural(rows, "transaction"))

    def check_for_rules(self, plot: str | None) -> None:
        """Refuse now what would otherwise show only once the rules are found."""
        check_rule_format(format_of(self._path, self._format))
        if plot and self._path and expanded(plot).resolve() == expanded(self._path).resolve():
            raise OptionError(f"`output` and `plot` both name {plot}")

    def check_for_sequences(self) -> None:
        check_rule_format(format_of(self._path, self._format), "sequences")

    def check_for_comparison(self) -> None:
        check_comparison_format(format_of(self._path, self._format))

    def check_for_records(self) -> None:
        check_record_format(format_of(self._path, self._format))

    def check_for_sizes(self) -> None:
        """Settle the format of `sizes`, before the run that finds them."""
        is_text = self._format is None and Path(self._path or "").suffix.lower() == ".txt"
        self._format = "csv" if is_text else format_of(self._path, self._format)
        if self._format not in ("csv", "jsonl"):
            raise OptionError(f"`count` writes csv or jsonl, not {self._format}")

    def sizes(self, sizes: dict[int, int], of: str = "itemsets") -> None:
        """Write the number of itemsets, or of other things, of each size."""
        text = _sizes_text(sizes, of, None if self._as_table else self._format)
        if self._path is None:
            show(text)
        else:
            with replacing(self._path) as file:
                file.write(text.encode())

    def sum_up(self, found: str, run: Run, items: int) -> None:
        data = f"{plural(run.transactions, self._whose)} and {plural(items, 'item')}"
        self._say_with_time(f"{found} from {data}, count >= {run.min_count:,}, on {run.device}")

    def _say_with_time(self, summary: str) -> None:
        if not self._quiet:
            say(f"{summary}, in {time.perf_counter() - self._start:.2f} s")


def show(text: str) -> None:
    """Print whole lines on standard output."""
    with reporting("standard output"):
        click.echo(text, nl=bool(text) and not text.endswith("\n"))


def check_output(path: str | None, inputs: Sequence[str]) -> None:
    """Before the run, refuse a path that cannot be written or is an input. None is standard output.

    Files are compared, not names: a link or a redirection gives one file another name.
    """
    if (written := _identity(path or "-", sys.stdout)) is not None:
        for name in inputs:
            files: list[FilePath] = [name]
            if os.path.isdir(expanded(name)):  # noqa: PTH112 (Path.is_dir may raise)
                files += expanded(name).rglob("*")
            if any(_identity(each, sys.stdin) == written for each in files):
                output = path or "standard output"
                raise OptionError(f"{output} is an input: write the result to another file")
    if path is not None:
        check_writable(path)


def _identity(name: FilePath, standard: TextIO) -> tuple[int, int] | None:
    """Of a regular file; "-" is the `standard` stream."""
    try:
        status = os.fstat(standard.fileno()) if name == "-" else expanded(name).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _sizes_text(sizes: dict[int, int], of: str, format: str | None) -> str:
    if format == "jsonl":
        return "".join(f'{{"size":{size},"{of}":{found}}}\n' for size, found in sizes.items())
    rows = {**{str(size): found for size, found in sizes.items()}, "total": sum(sizes.values())}
    if format == "csv":
        return f"size,{of}\n" + "".join(f"{size},{found}\n" for size, found in rows.items())
    columns = {"size": list(rows), of: [f"{found:,}" for found in rows.values()]}
    return "\n".join(aligned(columns))
