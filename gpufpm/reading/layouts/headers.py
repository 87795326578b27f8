"""Where the header and the data begin, below any titles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gpufpm.errors import InputError
from gpufpm.options.reading import Settings
from gpufpm.reading.layouts.baskets import holds_baskets
from gpufpm.reading.layouts.onehot import is_flag
from gpufpm.reading.messages import show
from gpufpm.reading.patterns import (
    Row,
    column_of,
    has_digit,
    is_number,
    is_numbered_header,
    stands_out,
)
from gpufpm.reading.plan import Plan, fold, wanted_names
from gpufpm.reading.sample import Sample

_MOST_TITLE_ROWS = 30
_NO_LINE = 2**31 - 1


def find_header(sample: Sample, settings: Settings, layout: str | None) -> Plan:
    """A plan with its names, its start and the columns that may hold items.

    `layout` is "baskets" only for a basket a row, and None for a table of any kind.
    """
    if sample.names is not None:
        plan = Plan(names=sample.names, named=not isinstance(sample.names, range))
    elif settings.header is False or not sample.rows:
        plan = _split(sample, None)
    elif layout == "baskets" and not wanted_names(settings):
        plan = _split(sample, _basket_header(sample, settings), ragged=True)
    else:
        plan = _split(sample, _table_header(sample, settings, layout), layout == "baskets")
    dropped = {plan.find(each, "drop_columns") for each in settings.drop_columns}
    dropped |= {0} if plan.has_index else set()
    plan = _with_carried(plan, settings)
    unwanted = dropped.union(sample.aside, plan.carried)
    items = tuple(column for column in range(len(plan.names)) if column not in unwanted)
    return replace(
        plan, items=items, dropped=tuple(sorted(dropped)), missing=settings.missing or ()
    )


def _with_carried(plan: Plan, settings: Settings) -> Plan:
    carries = {
        name: tuple(plan.find(each, f"{name}_column") for each in columns)
        for name, columns in settings.basket_columns.items()
    }
    values = tuple(plan.find(each, "value_column") for each in settings.value_column)
    return replace(plan, carries=carries, values=values)


def _basket_header(sample: Sample, settings: Settings) -> int | None:
    """A basket a row seldom has a header."""
    rows = list(sample.rows.values())
    if sample.holds == "baskets":
        return 0 if settings.header else None
    for top, row in enumerate(rows[: _MOST_TITLE_ROWS if settings.checks else 1]):
        if is_numbered_header(row, rows[top + 1 :]) or _is_header_of_pandas(row, rows[top + 1 :]):
            return top
        if len(row) > 1:
            break
    return 0 if settings.header else None


def _is_header_of_pandas(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row numbers the columns from 0, after a blank above the index."""
    numbers = list(map(str, range(len(row) - 1)))
    return len(row) > 2 and row == ["", *numbers] and all(other[0] for other in below)


def _table_header(sample: Sample, settings: Settings, layout: str | None) -> int | None:
    """All rows of a table are as long as its header. A much shorter top row is a title."""
    lines, rows = list(sample.rows), list(sample.rows.values())
    wanted = wanted_names(settings)
    most = _MOST_TITLE_ROWS if settings.checks else 0
    for top, row in enumerate(rows[: most + 1]):
        if wanted and wanted <= set(map(fold, row)):
            return top
    ((usual, _),) = Counter(map(len, rows)).most_common(1)
    top = next(at for at, row in enumerate(rows) if 2 * len(row) > usual)
    top = top if top <= most else 0
    vote = settings.header or bool(wanted) or header_vote(rows[top], rows[top + 1 :], layout)
    if vote is None:
        raise InputError(
            f"{sample.unit} {lines[top]} ({show(rows[top])}) could be a header or data; give "
            "`header=True` or `header=False`"
        )
    if top and not vote:
        raise InputError(
            f"{sample.unit} {lines[0]} is short; give `skip_rows={lines[top] - 1}` if it is a "
            "title, or `header=False` if it is data"
        )
    return top if vote else None


def header_vote(first: Row, below: Sequence[Row], layout: str | None = None) -> bool | None:
    """Whether the first row of a table names its columns; None if nothing tells."""
    if layout == "onehot":
        return None if all(map(is_flag, first[1:] or first)) else True
    below = [row for row in below if row != first] or below
    columns = [column_of(below, at) for at in range(len(first))]
    pairs = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell]
    data = sum(cell in column or is_number(cell) for cell, column in pairs)
    if layout == "table":
        return None if 2 * data > len(first) else True
    if any(names_column(cell, column) for cell, column in pairs):
        return None if data else True
    if is_numbered_header(first, [row[1:] for row in below]) and not is_number(first[0]):
        return True
    return not (data or all(map(has_digit, first)))


def names_column(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell is a word above numbers, or above lists that lack it."""
    above_lists = cell.isalpha() and holds_baskets(column) and cell not in "".join(column)
    return above_lists or stands_out(cell, column)


def _split(sample: Sample, top: int | None, ragged: bool = False) -> Plan:
    lines, rows = list(sample.rows), list(sample.rows.values())
    width = max(map(len, rows), default=0)
    if top is None:
        return Plan(names=range(1, width + 1), start=min(sample.lines, default=1))
    header = rows[top]
    # A header of bare flags or numbers cannot be told from a row that equals it.
    repeatable = not all(is_flag(cell) or is_number(cell) for cell in header)
    names = [*header, *range(len(header) + 1, width + 1 if ragged else 0)]
    start = lines[top + 1] if lines[top + 1 :] else _NO_LINE
    return Plan(names=names, named=True, header=header if repeatable else [], start=start)
