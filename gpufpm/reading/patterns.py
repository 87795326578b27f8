"""Regularities in rows and columns of text, and the few words that are known by name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import groupby, pairwise, takewhile

from gpufpm.errors import InputError

Row = list[str]

SEPARATORS = (",", ";", "\t", "|")
FEW_ROWS = 8  # fewer rows show no regularity
MANY_ROWS = 20  # from here on, a regularity is no accident
WORDS_FOR_NOTHING = frozenset(
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "nan", "NaN", "NaT", "None", "\\N"]
)
WORDS_FOR_NO_KEY = WORDS_FOR_NOTHING | {"none", "NONE", "Null", "NAN", "(null)", "(blank)"}
"""Some of these could be items."""
WORDS_FOR_TOTAL = frozenset(["total", "totals", "grand total", "subtotal", "sum", "summe"])
SPMF_MARKS = (-1, -2)
"""They end an event and a sequence."""
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?", re.ASCII)
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(\.0)?", re.ASCII)
_NUMBERED = re.compile(r"(\D*)(\d{1,9})", re.ASCII)
_DIGIT = re.compile(r"\d")


def trim_row(cells: Iterable[str]) -> Row:
    row = list(map(str.strip, cells))
    while row and not row[-1]:
        row.pop()
    return row


def column_of(rows: Iterable[Row], column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def has_digit(cell: str) -> bool:
    return bool(_DIGIT.search(cell))


def kind_of(cell: str) -> str:
    """What a reader sees of a cell without knowing its language."""
    if has_digit(cell):
        return "number" if is_number(cell) else "code"
    if not cell[:1].isalpha() or cell.endswith(":"):
        return "marked"
    return "capitals" if cell.isupper() else "name" if cell[0].isupper() else "word"


def key_shape(key: str) -> tuple[bool, int]:
    """Whether a key has a digit, and how many of its words have none."""
    return has_digit(key), sum(not has_digit(word) for word in key.split())


def stands_out(cell: str, column: Collection[str]) -> bool:
    """Whether a cell is a word in a column of numbers, codes or dates."""
    return bool(cell) and not has_digit(cell) and all(map(has_digit, {*column} - {""} or {""}))


def whole_numbers(cells: Collection[str]) -> list[int]:
    """The cells as integers; none unless all are."""
    matches = list(takewhile(bool, map(_WHOLE_NUMBER.fullmatch, cells)))
    return [int(match[1]) for match in matches if match] if len(matches) == len(cells) else []


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column goes up by one in each row, or at least goes up in each of many."""
    if len(set(cells)) < len(cells):
        return False
    steps = {high - low for low, high in pairwise(whole_numbers(cells))}
    return steps == {1} or (len(cells) >= MANY_ROWS and min(steps, default=0) > 0)


def in_blocks(cells: Sequence[Hashable]) -> bool:
    """Whether a column repeats its values, nearly always in one run each."""
    runs, distinct = sum(1 for _ in groupby(cells)), len(set(cells))
    return distinct > 1 and runs <= 1.05 * distinct and runs < 0.9 * len(cells)


def is_even(rows: Collection[Row]) -> bool:
    """Whether nearly all rows have one length, above 1."""
    usual = Counter(map(len, rows)).most_common(1)
    return len(rows) > 1 and usual[0][0] > 1 and usual[0][1] > 0.95 * len(rows)


def numbered_columns(names: Sequence[Hashable]) -> dict[int, str]:
    """In a header such as `id, Item 1, Item 2` or `0, 1, 2`, the stem of each numbered name."""
    found = {at: hit for at, name in enumerate(names) if (hit := _NUMBERED.fullmatch(str(name)))}
    stems = {at: match[1].casefold().strip() for at, match in found.items()}
    numbers = [match[2] for match in found.values()]
    if len(found) < 2 or 2 * len(found) < len(names) or len(set(stems.values())) > 1:
        return {}
    return stems if int(numbers[0]) < 3 and counts_rows(numbers) else {}


def is_numbered_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row numbers the columns in a form that no item below it has."""
    stems = set(numbered_columns(row).values())
    if not stems or not below or max(map(len, below)) > len(row):
        return False
    first = min(numbered_columns(row))
    cells = {cell for other in below if other != row for cell in other[first:]}
    matches = filter(None, map(_NUMBERED.fullmatch, cells))
    return bool(cells) and stems.isdisjoint(match[1].casefold().strip() for match in matches)


def dominant_separator(texts: Sequence[str], option: str) -> str | None:
    """The usual separator that splits these texts, or None if none occurs."""
    split = Counter({mark: sum(mark in text for text in texts) for mark in SEPARATORS})
    (best, most), (rival, fewer) = split.most_common(2)
    if 2 * fewer > most:
        raise InputError(
            f"both {best!r} and {rival!r} could separate items; give `{option}={best!r}` or "
            f"`{option}={rival!r}`"
        )
    return best if most else None
