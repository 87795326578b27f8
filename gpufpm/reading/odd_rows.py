"""Rows that are no data: titles, repeated headers and totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile

import numpy as np

from gpufpm.errors import InputError
from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.doubts import show
from gpufpm.reading.layouts.baskets import basket_entries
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
    return top if top and _are_odd(rows[:top], rows[top:], first=True) else 0


def _are_odd(rows: Sequence[Row], others: Sequence[Row], first: bool) -> bool:
    """Whether rows are new in a way that the other rows make unlikely."""
    counts = Counter(filter(None, chain.from_iterable(others)))
    words = {cell for row in rows for cell in row if cell and not is_number(cell)}
    if not words or not counts or not words.isdisjoint(counts):
        return False
    kinds = set(map(kind_of, counts))
    if kinds == {"number"}:
        return len(others) > 1
    # Items are new in about as many of their cells as there are items that occur once.
    singles = list(counts.values()).count(1)
    chance = ((singles + 1) / (counts.total() + 1)) ** len(words)
    lonely = sum(all(counts[cell] <= 1 for cell in row) for row in others)
    longest = max(map(len, counts))
    if any(
        kind_of(cell) not in kinds or len(cell) > 2 * longest for cell in filter(None, chain(*rows))
    ):
        return len(others) >= 5 and (chance < 0.06 or (len(kinds) == 1 and len(counts) >= 5))
    return first and not lonely and (chance < 1e-3 or (chance < 0.025 and not singles))


def is_odd_record(row: Row, others: Sequence[Row], plan: Plan) -> bool:
    """Whether a row of a table has a word among numbers, and no value that another row has."""
    missing = {"", *map(str, plan.missing)}
    cells = {at: cell for at, cell in enumerate(row) if cell not in missing}
    columns = {at: set(column_of(others, at)) - missing for at in cells}
    unlike = any(stands_out(cell, columns[at]) for at, cell in cells.items())
    known = any(cell in columns[at] and not is_number(cell) for at, cell in cells.items())
    return len(others) >= 8 and unlike and not known and plan.layout != "onehot"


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
        at = (
            min(plan.items[-1], len(plan.header) - 1)
            if plan.in_one_column
            else len(plan.header) - 1
        )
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
    if codes := [code for code, cell in enumerate(coded.value_texts()) if cell == text]:
        rows = np.flatnonzero(np.isin(coded.codes, codes))
        yield from zip(rows.tolist(), batch.take(rows).texts(), strict=True)


def odd_last_row(seen: Preview, batch: Batch, total: int) -> tuple[int | None, str] | None:
    """What is odd about the end of the last batch, and which row to leave out, if one."""
    plan, whole = seen.plan, seen.sample.whole
    indices = np.arange(max(len(batch) - _LAST_ROWS, 0), len(batch))
    tail = batch.take(indices) if seen.rows else None
    if isinstance(tail, Rows) and tail.final and is_number(seen.rows[-1][0]):
        sizes = set(seen.rows[0]) - set(chain(*seen.rows[1:]))
        if len(seen.rows[0]) <= 3 and total > MANY_ROWS and str(total - 1) in sizes:
            cure = f"give `skip_rows={seen.lines[0]}` if it is no basket"
            return None, f"{seen.quote(0)} holds the number of lines below it; {cure}"
        return None
    filled = {at: row for at, row in enumerate(map(trim_row, tail.texts() if tail else [])) if row}
    if not filled or not tail:
        return None
    at, row = filled.popitem()
    others = seen.rows[:-1] if whole else seen.rows
    if whole and all(cell in ("", known) for cell, known in zip(row, seen.rows[-1], strict=False)):
        row = seen.rows[-1]  # with the columns that are not fetched
    last = f"the last row ({show(row)})"
    if _is_total(row, others, plan, whole):
        return int(indices[at]), f"{last} holds the totals of the rows above: left out"
    if plan.ragged:
        items = [each for each in basket_entries(tail, plan).texts() if each]
        baskets = seen.baskets[:-1] if whole else seen.baskets
        odd = _are_odd(items[-1:], baskets, False) or (
            len(items) > 1 and _are_odd(items[-2:], baskets[:-1], False)
        )
    else:
        odd = is_odd_record(row, others, plan)
    return (
        (None, f"{last} is unlike the rows above; remove it if it is a total or a note")
        if odd
        else None
    )


def _is_total(row: Row, others: Sequence[Row], plan: Plan, whole: bool) -> bool:
    """The sample may be only part of what a row sums."""

    def sums(at: int) -> bool:
        excess = number_in(column_of([row], at)[0]) - sum(map(number_in, column_of(others, at)))
        return excess > -0.005 and (excess < 0.005 or not whole)

    if len(others) < 2:
        return False
    if plan.keys:
        lacks_item = not column_of([row], plan.items[0])[0] and not any(
            map(has_digit, row[plan.keys[0] :][:1])
        )
        amounts = [at for at, cell in enumerate(row) if number_in(cell) > 1]
        return lacks_item and any(map(sums, amounts))
    if plan.layout != "onehot" or not plan.quantities:
        return False
    amounts = [at for at in plan.items if at < len(row) and number_in(row[at]) > 0]
    if labelled := 0 not in plan.items:
        held = [at for at in plan.items if any(map(number_in, column_of(others, at)))]
        if (
            stands_out(row[0], column_of(others, 0))
            and len(others) > 2
            and set(held) <= set(amounts)
        ):
            return True  # a margin of sums, means or counts
    return (
        len(others) >= (3 if labelled else 6)
        and any(number_in(row[at]) > 1 for at in amounts)
        and all(map(sums, plan.items))
    )
