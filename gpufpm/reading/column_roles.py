"""Signs that the position of a cell means something, which in a basket it does not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from operator import eq

from gpufpm.reading.layouts.onehot import is_flag, presence
from gpufpm.reading.numbers import number_in
from gpufpm.reading.patterns import (
    FEW_ROWS,
    MANY_ROWS,
    Row,
    column_of,
    counts_rows,
    has_digit,
    in_blocks,
    is_even,
    is_number,
    stands_out,
    whole_numbers,
)

SIZES = "the number of items in each row"
_ID = re.compile(r"[^\d=]{0,12}\d[\d\-/.:T ]*")
_UNLIKELY = 1e-6


def are_flags(rows: Sequence[Row], strictly: bool) -> bool:
    """Whether rows keep repeating two values or, unless `strictly`, a few, as categories do."""
    repeating = sum(len(set(row)) < len(row) for row in rows)
    if rows and set(chain(*rows[:MANY_ROWS])) <= {"True", "False"}:
        return True
    if len(rows) < 2 or 3 * repeating < len(rows):
        return False
    cells = Counter(filter(None, chain(*rows)))
    if strictly:
        two = sum(count for _, count in cells.most_common(2))
        return is_even(rows) and len(rows[0]) > 2 and len(cells) > 1 and two > 0.7 * cells.total()
    flags = sum(count for cell, count in cells.items() if is_flag(cell))
    return 2 * flags > cells.total() or (is_even(rows) and 2 * repeating > len(rows))


def are_keyed(rows: Sequence[Row]) -> bool:
    """Whether short rows of one length open with a key: it runs in blocks, or is never an item."""
    if not is_even(rows) or len(rows[-1]) > 4 or "=" in rows[-1][0]:
        return False
    distinct = list(map(list, dict.fromkeys(map(tuple, rows))))
    keys, others = column_of(distinct, 0), {cell for row in distinct for cell in row[1:]}
    repeated = {key for key, count in Counter(keys).items() if count > 1}
    if 2 * len(distinct) <= len(rows):
        return False
    if not in_blocks(keys):
        shared = len(repeated & others)
        return len(repeated) >= max(6, len(keys) / 20) and 10 * shared <= len(repeated)
    if {row[-1] for row in distinct}.isdisjoint(keys):
        return len(repeated) > 1 and len(keys) > 4
    ordered = all(row in (sorted(row), sorted(row, key=number_in)) for row in distinct)
    return len(keys) >= 12 and not ordered and bool(whole_numbers(keys[1:]))


def are_plainly_keyed(rows: Sequence[Row]) -> bool:
    """Whether there are many such keys, all numbered, and none of them ever an item."""
    if len(rows) < MANY_ROWS or not are_keyed(rows):
        return False
    cells = column_of(rows, 0)
    keys, lasts = set(cells[1:]), {row[-1] for row in rows[1:]}  # the first may be a header
    if len(keys) < FEW_ROWS or not all(map(has_digit, keys)):
        return False
    if in_blocks(cells):
        return keys.isdisjoint(lasts) or not all(map(has_digit, lasts))
    return bool(whole_numbers(keys)) and not any(map(is_number, lasts))


def are_records(rows: Sequence[Row]) -> bool:
    """Whether many rows have gaps, or rows of one length have a column like no other."""
    indent = min((next(at for at, cell in enumerate(row) if cell) for row in rows), default=0)
    if len(rows) > 1 and 5 * sum("" in row[indent:] for row in rows) > len(rows):
        return True
    if not is_even(rows):
        return False
    distinct = [list(filter(None, row)) for row in dict.fromkeys(map(tuple, rows))]
    if not any(map(has_digit, rows[0])) and all(map(has_digit, chain(*distinct[1:] or [[""]]))):
        return True
    counts = Counter(chain(*distinct))
    for at in range(min(len(distinct[-1]), MANY_ROWS) if len(distinct) > 7 else 1):
        top, *cells = column = column_of(distinct, at)
        own = Counter(column)
        if len(cells) > 7 and (counts_rows(cells) or (counts[top] == 1 and stands_out(top, cells))):
            return True
        if len(own) > 1 and all(counts[cell] == count for cell, count in own.items()):
            repeats = min(
                len(column) - len(own), counts.total() - len(column) - len(counts) + len(own)
            )
            numbered = {cell for cell in counts if has_digit(cell)} - {top} == {*cells} - {top}
            if 4 * repeats > len(column) or (at == 0 and (numbered or counts_rows(cells))):
                return True
    return False


def places_of_no_items(rows: Sequence[Row], counts: Counter[str]) -> dict[int, str]:
    """Places in baskets that hold something else, and what. -1 is the last of each row."""
    shortest, found = min(map(len, rows)), dict[int, str]()
    for place in sorted({*range(min(shortest, 4)), shortest - 1}):
        cells = column_of(rows, place)
        if spare := _spare_cells(cells, rows):
            found |= dict.fromkeys(range(max(place + 1 - spare, 0), place + 1), SIZES)
        elif _are_ids(cells, counts, place == 0):
            found[place] = "row numbers" if counts_rows(cells) else "ids or dates"
    # The last of 0, 1, 2 is its row's length less one.
    ascending = all(0 <= number_in(row[-2]) < number_in(row[-1]) for row in rows if row[1:])
    ascending &= all(map(has_digit, counts))
    sized = not found and not ascending and _spare_cells([row[-1] for row in rows], rows)
    return {-1: SIZES} if sized else found


def _spare_cells(cells: Sequence[str], rows: Sequence[Row]) -> int:
    """If these numbers count the items of their rows, how many cells of each row are no items."""
    numbers = whole_numbers(cells)
    if len(set(numbers)) < 2 or len(rows) < 4:
        return 0
    spare = {len(row) - row.count("") - size for size, row in zip(numbers, rows, strict=True)}
    return spare.pop() if len(spare) == 1 and spare <= {1, 2, 3, 4} else 0


def _are_ids(cells: Sequence[str], counts: Counter[str], first: bool) -> bool:
    own = Counter(cells)
    apart = all(counts[cell] <= count for cell, count in own.items())
    if counts_rows(cells) and len(cells) >= (4 if apart else 8):
        return True
    if len(own) < 2 or not apart:
        return False
    others = {cell: count for cell, count in counts.items() if cell not in own}
    varied = 2 * len(own) > len(cells) or (len(own) > 3 and in_blocks(cells))
    if all(map(_ID.fullmatch, own)) and not any(map(_ID.fullmatch, others)):
        return varied or len(cells) < 8
    # Items are new in about as many of their cells as there are items that occur once.
    new = (list(others.values()).count(1) + 2) / (sum(others.values()) + 2)
    return first and varied and len(own) > 8 and new ** len(own) < _UNLIKELY


def other_than_quantities(cells: Sequence[str], others: Sequence[Row]) -> str | None:
    """What a column of a one-hot table holds, if not flags or quantities."""
    numbers = whole_numbers(cells)
    if len(numbers) < 3 or max(numbers) < 2 or not others[0]:
        return None
    amounts = [list(map(number_in, row)) for row in others]
    sizes = (sum(bool(presence(cell, True)) for cell in row) for row in others)
    totals = all(map(eq, numbers, sizes)) or all(map(eq, numbers, map(sum, amounts)))
    if totals and len(numbers) > 3 and len(others[0]) > 1:
        return "the total of each row"
    large = min(numbers) > 10 * max(1, *chain(*amounts[:-1]))
    unique = len(set(numbers)) == len(numbers) >= MANY_ROWS
    return "ids" if large or unique or (counts_rows(cells) and len(cells) > 4) else None
