"""Rows that are no data: titles, repeated headers and totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, filterfalse, takewhile

import numpy as np

from gpufpm.errors import InputError
from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.doubts import show
from gpufpm.reading.layouts.baskets import basket_entries
from gpufpm.reading.layouts.onehot import is_flag
from gpufpm.reading.layouts.plan import Plan
from gpufpm.reading.patterns import (
    MANY_ROWS,
    Row,
    column_of,
    has_digit,
    is_number,
    kind_of,
    number_in,
    stands_out,
    trim_row,
)
from gpufpm.reading.preview import Preview

_LAST_ROWS = 8


def odd_top_baskets(seen: Preview) -> int:
    """How many rows at the top look like a title or a header."""
    rows, lines, width = seen.baskets, seen.lines, len(seen.plan.names)
    if len(rows) < 3:
        return 0
    numbered = width > 3 and rows[0] == list(map(str, range(width))) and seen.counts["0"] == 1
    if numbered and seen.sample.holds == "anything":
        return 1  # as pandas names columns
    words = ([cell for cell in row if cell and not is_number(cell)] for row in rows[:MANY_ROWS])
    lonely = (row and all(seen.counts[word] == 1 for word in row) for row in words)
    top = sum(1 for _ in takewhile(bool, lonely))
    gaps = [at for at in range(1, len(lines)) if lines[at] > lines[at - 1] + 1]
    if len(gaps) == 1 and gaps[0] <= top and gaps[0] + 1 < len(rows) and seen.undecided:
        return gaps[0]
    others = rows[top : -1 if rows[top + 8 :] else None]  # the last may be a total
    return top if _are_odd(rows[:top], others, first=True) else 0


def _are_odd(rows: Sequence[Row], others: Sequence[Row], first: bool) -> bool:
    """Whether rows are new in a way that the other rows make unlikely."""
    counts, cells = Counter(filter(None, chain(*others))), set(filter(None, chain(*rows)))
    words = set(filterfalse(is_number, cells)) or (() if any(map(has_digit, counts)) else cells)
    if not words or not counts or not counts.keys().isdisjoint(words):
        return False
    kinds = set(map(kind_of, counts))
    if kinds == {"number"}:
        return len(others) > 1
    # Items are new in about as many of their cells as there are items that occur once.
    singles = list(counts.values()).count(1)
    chance = ((singles + 1) / (counts.total() + 1)) ** len(words)
    lonely = sum(all(counts[cell] <= 1 for cell in row) for row in others)
    longest = max(map(len, counts))
    if any(kind_of(cell) not in kinds or len(cell) > 2 * longest for cell in cells):
        return len(others) >= 5 and (chance < 0.06 or (len(kinds) == 1 and len(counts) >= 5))
    return first and not lonely and (chance < 1e-3 or (chance < 0.025 and not singles))


def is_odd_record(row: Row, others: Sequence[Row], plan: Plan) -> bool:
    """Whether a row has amounts among flags, or only new cells and a word among numbers."""
    missing = {"", *map(str, plan.missing)}
    cells = {at: cell for at, cell in enumerate(row) if cell not in missing}
    if len(others) < 8:
        return False
    if plan.layout == "onehot":
        amounts = [at for at in plan.items if number_in(cells.get(at, "")) not in (0, 1)]
        rest = (cell for at in amounts for cell in set(column_of(others, at)) - missing)
        return 2 * len(amounts) > len(plan.items) > 2 and all(map(is_flag, rest))
    columns = {at: set(column_of(others, at)) - missing for at in cells}
    known = any(cell in columns[at] and not is_number(cell) for at, cell in cells.items())
    return not known and any(stands_out(cell, columns[at]) for at, cell in cells.items())


def require_width(batch: Batch, plan: Plan) -> None:
    """Refuse a row of a table that lacks a needed cell, or has one beyond the last column."""
    if plan.ragged or not isinstance(batch, Rows) or batch.lines is None:
        return
    lengths, width = batch.entries.rows.lengths, len(plan.names)
    suspects = batch.take(np.flatnonzero((lengths > width) | (lengths <= plan.needed[-1])))
    for line, row in zip(np.asarray(suspects.lines), suspects.texts(), strict=True):
        if any(row[width:]) or (any(row) and len(row) < width):
            raise InputError(
                f"line {line} ({show(row)}) has {len(row)} cells where the table has {width}; "
                "remove it if it is no data, and quote any cell that holds the separator"
            )


def strays(batch: Batch, plan: Plan) -> Iterator[tuple[int, Row, str]]:
    """Rows anywhere in a batch that are to be left out, each with what it is."""
    if plan.header:
        at = min(plan.items[-1] if plan.in_one_column else len(plan.header), len(plan.header) - 1)
        header = [cell if each in plan.needed else "" for each, cell in enumerate(plan.header)]
        for index, row in _rows_with(batch, at, plan.header[at]):
            if trim_row(row) in (plan.header, trim_row(header)):
                yield index, row, "repeats the header"
    if plan.numbered_keys and not batch.column(plan.items[0]).holds_lists:
        for index, row in _rows_with(batch, plan.items[0], ""):
            key = column_of([row], plan.keys[0])[0]
            if key and not has_digit(key):
                yield index, row, "has no item, and a word for its key"


def _rows_with(batch: Batch, column: int, text: str) -> Iterator[tuple[int, Row]]:
    coded = batch.column(column).coded()
    if text in coded.value_texts:
        rows = np.flatnonzero((np.array(coded.value_texts, object) == text)[coded.codes])
        yield from zip(rows.tolist(), batch.take(rows).texts(), strict=True)


def odd_last_row(seen: Preview, batch: Batch, total: int) -> tuple[list[int], str] | None:
    """The row of the last batch to leave out, if one, and what is odd about its end."""
    plan, whole = seen.plan, seen.sample.whole
    if not seen.rows or (plan.layout == "onehot" and not plan.quantities):  # only flags will pass
        return None
    if isinstance(batch, Rows) and batch.final and is_number(seen.rows[len(seen.rows) // 2][0]):
        first = seen.rows[0]  # some miners want the size of a FIMI file in its first line
        size = str(total - 1)
        sized = total > MANY_ROWS and not first[3:] and size in first and seen.counts[size] == 1
        cure = f"give `skip_rows={seen.lines[0]}` if it is no basket"
        return ([], f"{seen.quote(0)} counts the lines below it; {cure}") if sized else None
    start = max(len(batch) - _LAST_ROWS, 0)
    tail = batch.take(np.arange(start, len(batch)))
    filled = {at: row for at, row in enumerate(map(trim_row, tail.texts()), start) if row}
    if not filled:
        return None
    at, row = filled.popitem()
    if isinstance(batch, Rows) and batch.final:  # a kernel keeps neither its order nor its repeats
        row = sorted(set(row))
    others = seen.rows[: -1 if whole else None]
    if whole and all(cell in ("", known) for cell, known in zip(row, seen.rows[-1], strict=False)):
        row = seen.rows[-1]  # with the columns that are not fetched
    last = f"the last row ({show(row)})"
    if _is_margin(row, others, plan, whole):
        return [at], f"{last} holds the totals of the rows above: left out"
    if plan.ragged:
        items = list(filter(None, basket_entries(tail, plan).texts()))
        above = seen.baskets[1 : -1 if whole else None]  # the first may be a title
        odd = _are_odd(items[-1:], above, False) or _are_odd(items[-2:], above[:-1], False)
    else:
        summed = whole and others[7:] and plan.layout == "table" and _sums(row, others, whole)
        odd = bool(summed) or is_odd_record(row, others, plan)
    problem = f"{last} is unlike the rows above; remove it if it is a total or a note"
    return ([], problem) if odd else None


def _sums(row: Row, others: Sequence[Row], whole: bool) -> list[int]:
    """The columns in which a row holds the sum of others, or more if they are a part."""
    found = []
    for at, number in enumerate(map(number_in, row)):
        addends = list(map(number_in, column_of(others, at))) if number > 0 else [0]
        excess = number - sum(addends)
        if sum(addends) and excess > -0.005 and (excess < 0.005 or not whole):
            found.append(at)
    return found


def _is_margin(row: Row, others: Sequence[Row], plan: Plan, whole: bool) -> bool:
    if plan.keys:
        key, item = (column_of([row], at)[0] for at in (plan.keys[0], plan.items[0]))
        return len(others) > 1 and not (item or has_digit(key)) and bool(_sums(row, others, whole))
    if not plan.quantities or len(others) < (6 if 0 in plan.items else 3):
        return False
    amounts = {at for at in plan.items if at < len(row) and number_in(row[at]) > 0}
    named = 0 not in plan.items and stands_out(row[0], column_of(others, 0))
    if not named and all(number_in(row[at]) <= 1 for at in amounts):
        return False
    held = {at for at in plan.items if any(map(number_in, set(column_of(others, at))))}
    # With a name of its own, it may hold means or counts as well.
    return held <= amounts and (named or held <= {*_sums(row, others, whole)})
