"""What the top of a table shows, and the resolved way to read all of it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from gpufpm.errors import InputError
from gpufpm.reading.entries import clean_label

HEAD_ROWS = 2000
HEAD_BYTES = 1 << 18
_NAMES_SHOWN = 12

Row = list[str]


@dataclass(frozen=True)
class Head:
    """The first rows that are not blank, as trimmed text without trailing blank cells."""

    rows: list[Row]
    lines: Sequence[int] = ()  # where each row starts in its file
    names: Sequence[Hashable] | None = None  # where the format itself names its columns
    list_columns: Sequence[int] = ()

    @classmethod
    def of(cls, numbered_rows: Iterable[tuple[int, Row]]) -> Head:
        trimmed = ((line, trim_row(row)) for line, row in numbered_rows)
        kept = list(islice(((line, row) for line, row in trimmed if row), HEAD_ROWS))
        return cls([row for _, row in kept], [line for line, _ in kept])


@dataclass(frozen=True)
class Plan:
    """Columns are indices into `names`. Baskets with no `items` span whole rows."""

    layout: str
    names: Sequence[Hashable] = ()
    header: Row | None = None  # as found in the file, which may repeat it
    start: int = 1  # the first line that may hold data
    keys: tuple[int, ...] = ()
    items: tuple[int, ...] = ()
    dropped: tuple[int, ...] = ()
    item_separator: str | None = None
    missing: tuple[Hashable, ...] = ()
    quantities: bool = False  # whether a one-hot cell may hold a number above 1
    edges: Mapping[int, tuple[float, ...]] = field(default_factory=dict)

    @property
    def needed(self) -> tuple[int, ...]:
        """The columns to fetch. Without keys, any column may be what makes a row count."""
        return tuple(sorted({*self.keys, *self.items}) if self.keys else range(len(self.names)))


def trim_row(cells: Iterable[str]) -> Row:
    row = list(map(str.strip, cells))
    while row and not row[-1]:
        row.pop()
    return row


def column_of(rows: Iterable[Row], column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def fold(name: Hashable) -> str:
    """A column name without its case and padding."""
    return " ".join(str(clean_label(str(name)) or "").split()).casefold()


def is_position(wanted: Hashable) -> bool:
    return str(wanted).isascii() and str(wanted).isdigit()


def find_column(wanted: Hashable, names: Sequence[Hashable], option: str) -> int:
    """The column with this name, or else with this number, counted from 1."""
    found = [index for index, name in enumerate(names) if name == wanted]
    if not found and (isinstance(wanted, str) or not is_position(wanted)):
        found = [index for index, name in enumerate(names) if fold(name) == fold(wanted)]
    if len(found) > 1:
        numbers = " and ".join(str(index + 1) for index in found)
        raise InputError(f"`{option}`: columns {numbers} are named {wanted!r}; give a number")
    if found:
        return found[0]
    if is_position(wanted) and 1 <= int(str(wanted)) <= len(names):
        return int(str(wanted)) - 1
    raise InputError(f"`{option}`: there is no column {wanted!r}; the columns are {show(names)}")


def show(cells: Sequence[Hashable]) -> str:
    """A row or its start, for a message."""
    shown = [repr(cell[:40] if isinstance(cell, str) else cell) for cell in cells[:_NAMES_SHOWN]]
    more = len(cells) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def head_rows(width: int) -> int:
    """How many rows of a table this wide to look at."""
    return max(3, min(HEAD_ROWS, HEAD_BYTES // 8 // max(width, 1)))
