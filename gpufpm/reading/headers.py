"""Where the header and the data begin, below any titles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from gpufpm.errors import InputError
from gpufpm.reading import clues
from gpufpm.reading.entries import clean_label
from gpufpm.reading.flags import is_flag
from gpufpm.reading.plan import Head, Row, column_of, fold, is_position, show
from gpufpm.reading.settings import Settings

_MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Table:
    """A head, divided into column names and rows of data."""

    names: Sequence[Hashable]  # numbers from 1 unless `named`
    named: bool
    rows: list[Row]
    lines: Sequence[int] = ()
    header: Row | None = None
    start: int = 1


def column_table(head: Head, settings: Settings, layout: str | None) -> Table:
    """For layouts whose rows are all as long as the header. A much shorter top row is a title."""
    if head.names is not None:
        return Table(head.names, True, head.rows)
    if settings.header is False:
        return _split(head, 0, named=False)
    top = _row_with_names(head, settings)
    if top is not None:
        return _split(head, top, named=True)
    ((usual, _),) = Counter(map(len, head.rows)).most_common(1)
    top = next(at for at, row in enumerate(head.rows) if 2 * len(row) > usual)
    top = top if top <= _MOST_TITLE_ROWS else 0
    named = bool(settings.header or _wanted_names(settings)) or _is_header(head, top, layout)
    if top and not named:
        raise InputError(
            f"line {head.lines[0]} is short; give `skip_rows={head.lines[top] - 1}` "
            "if it is a title, or `header=False` if it is data"
        )
    return _split(head, top, named)


def basket_table(head: Head, settings: Settings) -> Table:
    """For a basket a row, which seldom has a header."""
    if head.names is not None or _wanted_names(settings):
        return column_table(head, settings, "baskets")
    if settings.header is not False:
        for top, row in enumerate(head.rows[:_MOST_TITLE_ROWS]):
            if clues.is_numbered_header(row, head.rows[top + 1 :]):
                return _split(head, top, named=True, ragged=True)
            if len(row) > 1:
                break
    return _split(head, 0, named=bool(settings.header), ragged=True)


def _wanted_names(settings: Settings) -> set[str]:
    columns = (*settings.transaction_column, *settings.drop_columns, *settings.bins)
    given = (column for column in (*columns, settings.item_column) if column is not None)
    return {fold(column) for column in given if not is_position(column)}


def _row_with_names(head: Head, settings: Settings) -> int | None:
    wanted = _wanted_names(settings)
    tops = enumerate(head.rows[:_MOST_TITLE_ROWS] if wanted else ())
    return next((top for top, row in tops if wanted <= set(map(fold, row))), None)


def _is_header(head: Head, top: int, layout: str | None) -> bool:
    first, below = head.rows[top], head.rows[top + 1 :]
    vote: bool | None
    if layout == "onehot":
        vote = None if all(map(is_flag, first[1:] or first)) else True
    elif layout == "table":
        others = [row for row in below if row != first]
        as_data = sum(
            cell in column_of(others, column) or clues.is_number(cell)
            for column, cell in enumerate(first)
        )
        vote = None if 2 * as_data > len(first) else True
    else:
        vote = clues.header_vote(first, below)
    if vote is None:
        raise InputError(
            f"line {head.lines[top]} ({show(first)}) could be a header or data; give "
            "`header=True` or `header=False`"
        )
    return vote


def _split(head: Head, top: int, named: bool, ragged: bool = False) -> Table:
    if not named:
        width = max(map(len, head.rows))
        return Table(range(1, width + 1), False, head.rows, head.lines, start=head.lines[0])
    header = head.rows[top]
    # A header of bare flags or numbers cannot be told from a row that equals it.
    repeatable = not all(is_flag(cell) or clues.is_number(cell) for cell in header)
    below = [
        at for at in range(top + 1, len(head.rows)) if not repeatable or head.rows[at] != header
    ]
    rows = [head.rows[at] for at in below]
    names: list[Hashable] = [clean_label(cell) or "" for cell in header]
    if ragged:
        names += range(len(names) + 1, max(map(len, rows), default=0) + 1)
    start = head.lines[top + 1] if rows else head.lines[-1] + 1 + "".join(header).count("\n")
    return Table(
        names, True, rows, [head.lines[at] for at in below], header if repeatable else [], start
    )
