"""Signs, in the first rows, that something is not a basket or not an item."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain, groupby, pairwise

from gpufpm.reading.flags import is_flag
from gpufpm.reading.plan import Row, column_of, fold

# From this many rows on, a regularity is no accident.
MANY_ROWS = 20
_FEW_ROWS = 4
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")
_SIZES = "the number of items in each row"

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?", re.ASCII)
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(\.0)?", re.ASCII)
_ID_OR_DATE = re.compile(r"\D{0,12}\d[\d\-/.:T ]*")
_FILLER = re.compile(r"#?n/?a|nan|none|null|[-?.]|-1", re.IGNORECASE)
_NUMBERED = re.compile(r"(\D*)(\d{1,9})", re.ASCII)
_ID_NAME = re.compile(
    r"(trans(action)?|txn?|invoice|order|basket|receipt|ticket|bill|cart|session|row|t)"
    r"[ _.-]?(id|no|nr|num|number|#)\.?|transaction|invoice|id|index|(.*[ _.])id"
)
_HEADING = re.compile(r"(item|product|article|basket|transaction)(s|\(s\))?([ _]?(name|list))?")
_TITLE = re.compile(
    r"^(#|%|//)|:( |$)|\b(19|20)\d\d\b"
    r"|\b(report|export(ed)?|generated|sales|baskets|transactions|data( ?set)?|title)\b",
    re.IGNORECASE,
)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_id_name(name: Hashable) -> bool:
    return bool(_ID_NAME.fullmatch(fold(name)))


def is_heading(name: Hashable) -> bool:
    return is_id_name(name) or bool(_HEADING.fullmatch(fold(name)))


def is_total(name: Hashable) -> bool:
    return str(name).casefold().strip(": ") in _TOTALS


def is_index_name(name: Hashable) -> bool:
    """Whether pandas or R would call a column of row labels so."""
    return fold(name) in ("", "unnamed: 0")


def whole_numbers(cells: Sequence[str]) -> list[int]:
    """The cells as integers; none unless all are."""
    matches = [_WHOLE_NUMBER.fullmatch(cell) for cell in cells]
    return [int(match[1]) for match in matches if match] if all(matches) else []


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column goes up by one in each row, or at least goes up in each of many."""
    steps = {high - low for low, high in pairwise(whole_numbers(cells))}
    return steps == {1} or (len(cells) >= MANY_ROWS and min(steps, default=0) > 0)


def numbered_stem(names: Sequence[Hashable]) -> str | None:
    """The `item` of a header such as `id, Item 1, Item 2`; empty for `0, 1, 2`."""
    matches = [match for name in names if (match := _NUMBERED.fullmatch(fold(name)))]
    if len(matches) < 2 or 2 * len(matches) < len(names):
        return None
    stems = {match[1] for match in matches}
    numbers = [match[2] for match in matches]
    return stems.pop() if len(stems) == 1 and int(numbers[0]) < 3 and counts_rows(numbers) else None


def is_numbered_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row numbers the columns in a form that no item below it has."""
    stem = numbered_stem(row)
    if stem is None or not below or max(map(len, below)) > len(row):
        return False
    cells = {cell for other in below if other != row for cell in other[stem == "" and not row[0] :]}
    matches = (_NUMBERED.fullmatch(fold(cell)) for cell in cells)
    unlike = not any(match and match[1] == stem for match in matches)
    return bool(cells) and unlike and cells.isdisjoint(filter(None, row))


def foreign_column(rows: Sequence[Row]) -> tuple[int, str] | None:
    """A column of these baskets that holds no items, and what it holds instead. -1 is the last."""
    if len(rows) < 2 or max(map(len, rows)) < 2:
        return None
    shortest = min(map(len, rows))
    for column in sorted({*range(min(shortest, 3)), max(shortest - 1, 0)}):
        if held := _held_instead(column_of(rows, column), rows):
            return column, held
    if shortest and _counts_items([row[-1] for row in rows], rows):
        return -1, _SIZES
    return None


def _held_instead(cells: Sequence[str], rows: Sequence[Row]) -> str | None:
    if _counts_items(cells, rows):
        return _SIZES
    if not all(map(_ID_OR_DATE.fullmatch, cells)):
        return None
    others = set(Counter(filter(None, chain.from_iterable(rows))) - Counter(cells))
    apart = others.isdisjoint(cells)
    unlike = apart and 2 * sum(bool(_ID_OR_DATE.fullmatch(cell)) for cell in others) < len(others)
    if (unlike or len(rows) >= (_FEW_ROWS if apart else 2 * _FEW_ROWS)) and counts_rows(cells):
        return "row numbers"
    unique = apart and len(set(cells)) == len(rows) >= MANY_ROWS
    return "ids or dates" if unique or (unlike and len(set(cells)) > 1) else None


def _counts_items(cells: Sequence[str], rows: Sequence[Row]) -> bool:
    numbers = whole_numbers(cells)
    if len(set(numbers)) < 2 or len(rows) < _FEW_ROWS:
        return False
    spare = {sum(map(bool, row)) - number for number, row in zip(numbers, rows, strict=True)}
    return len(spare) == 1 and spare <= {1, 2, 3}


def filler(rows: Sequence[Row]) -> str | None:
    """The text, such as NA, that fills up short baskets: it repeats, and only at the end."""
    doubled = Counter(row[-1] for row in rows if len(row) > 2 and row[-1] == row[-2])
    for text, count in doubled.most_common(1):
        trailing = all(set(row[row.index(text) :]) == {text} for row in rows if text in row)
        if trailing and 3 * count > len(rows) > 1 and _FILLER.fullmatch(text):
            return text
    return None


def looks_long(rows: Sequence[Row]) -> bool:
    """Whether the rows may be a key and an item each, perhaps with a quantity."""
    widths = set(map(len, rows))
    if widths not in ({2}, {3}) or len(rows) < _FEW_ROWS:
        return False
    keys, distinct_rows = column_of(rows, 0), len(set(map(tuple, rows)))
    if not 1 < len(set(keys)) < len(rows):
        return False
    if len(rows) >= MANY_ROWS:
        return 2 * distinct_rows > len(rows)
    grouped = len(list(groupby(keys))) == len(set(keys))
    return widths == {2} and grouped and distinct_rows == len(rows)


def looks_like_matrix(rows: Sequence[Row]) -> bool:
    """Whether rows of one length keep repeating a few values, as flags and categories do."""
    repeating = sum(len(set(row)) < len(row) for row in rows)
    return len(rows) > 1 and len(set(map(len, rows))) == 1 and 2 * repeating > len(rows)


def looks_like_table(rows: Sequence[Row]) -> bool:
    """Whether the position of a cell seems to mean something, which in a basket it does not."""
    width = max(map(len, rows), default=0)
    if len(rows) < 2 or width < 2:
        return False
    indent = min(next((at for at, cell in enumerate(row) if cell), width) for row in rows)
    rows = [row[indent:] for row in rows]
    if 5 * sum("" in row for row in rows) > len(rows) or looks_like_matrix(rows):
        return True
    firsts = set(column_of(rows, 0))
    apart = len(firsts) > 1 and firsts.isdisjoint(cell for row in rows for cell in row[1:])
    if len(rows) >= MANY_ROWS:
        ((usual, count),) = Counter(map(len, rows)).most_common(1)
        varied = len(set(map(tuple, rows))) >= MANY_ROWS // 2
        even = usual > 1 and count > 0.95 * len(rows)
        return varied and (even or apart)
    return len(set(map(len, rows))) == 1 and (apart or (looks_long(rows) and is_number(rows[0][0])))


def stray_top_rows(rows: Sequence[Row], lines: Sequence[int]) -> int:
    """How many rows at the top look like a title or a header, and share no item with the rest."""
    if len(rows) < 2:
        return 0
    width = max(map(len, rows))
    if width > 3 and len(rows) > _FEW_ROWS and rows[0] == list(map(str, range(width))):
        return 1  # as pandas names columns
    seen = Counter(cell for row in rows for cell in set(row))
    lonely = [all(seen[cell] == 1 for cell in row if cell) for row in rows]
    top = [*lonely[:MANY_ROWS], False].index(False)
    if len(rows) >= MANY_ROWS > top and 50 * sum(lonely[top:]) < len(rows):
        return top
    gaps = [high - low > 1 for low, high in pairwise(lines)]
    for at in reversed(range(min(top, len(rows) - 1))):
        set_apart = gaps[at] and len(rows) > at + 2 and not any(gaps[at + 1 :])
        if set_apart or any(_is_title(cell, rows[at + 1 :]) for cell in rows[at]):
            return at + 1
    return 0


def _is_title(cell: str, below: Sequence[Row]) -> bool:
    """Whether a cell has a mark of a title or a heading that the cells further down lack."""

    def marked(text: str) -> bool:
        return is_heading(text) or bool(_TITLE.search(text)) or len(text.split()) > 3

    return marked(cell) and not any(
        marked(other) for row in below[len(below) // 2 :] for other in row
    )


def all_numbers(cells: Sequence[str]) -> bool:
    """Whether the cells hold nothing but whole numbers and what may separate them."""
    return all(re.fullmatch(r"[\d ,;|]*", cell) for cell in cells)


def mostly_flags(rows: Sequence[Row]) -> bool:
    """Whether most cells are flags, and rows repeat them."""
    cells = Counter(cell for row in rows for cell in row if cell)
    flags = sum(count for cell, count in cells.items() if is_flag(cell))
    repeating = sum(len(set(row)) < len(row) for row in rows)
    return 2 * flags > cells.total() and 3 * repeating >= len(rows) > 1


def header_vote(first: Row, below: Sequence[Row]) -> bool | None:
    """Whether the first row of a table names its columns; None if nothing tells."""
    below = [row for row in below if row != first] or below
    naming = data = 0
    for column, cell in enumerate(first):
        cells = set(column_of(below, column)) - {""}
        if cell in cells or is_number(cell):
            data += 1
        elif is_heading(cell) or (cells and all(map(is_number, cells))):
            naming += 1
    if below and is_numbered_header(first, [row[1:] for row in below]) and not is_number(first[0]):
        return True
    return None if bool(naming) == bool(data) else bool(naming)
