"""What every source yields and every layout takes: some rows, held row by row or in columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged
from gpufpm.reading.entries import Entries, cell_texts, side_by_side
from gpufpm.reading.plan import Plan


class Column(ABC):
    holds_lists = False

    @abstractmethod
    def take(self, rows: Array) -> Column: ...

    @abstractmethod
    def coded(self) -> Coded:
        """The cells, if each holds one value."""

    def entries(self) -> Entries:
        """A row for each cell: its value, or the values of its list."""
        coded = self.coded()
        rows = Jagged(coded.codes, np.arange(len(coded.codes) + 1))
        return Entries(rows, coded.values, all_used=coded.all_used)

    def marked(self) -> tuple[Array | None, Coded]:
        """Rows that take in every cell but zeros, or None for all rows; and their cells."""
        return None, self.coded()

    def floats(self) -> Array | None:
        """The cells, with NaN for an empty one, if the source holds them as numbers."""
        return None

    def texts(self) -> list[str]:
        coded = self.coded()
        return list(map(coded.value_texts.__getitem__, coded.codes.tolist()))


@frozen(eq=False)
class Coded(Column):
    """Cell i is `values[codes[i]]`. An empty cell is None."""

    codes: Array
    values: Sequence[Any]
    all_used: bool = False  # whether every value is known to be in some cell

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Coded:
        entries = Entries.from_lists([cells])
        return cls(entries.rows.values, entries.labels)

    def take(self, rows: Array) -> Coded:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Coded(codes.astype(np.int32), [self.values[code] for code in used.tolist()])

    def coded(self) -> Coded:
        return self

    @cached_property
    def value_texts(self) -> list[str]:
        return cell_texts(self.values)


@frozen(eq=False)
class Lists(Column):
    """A column whose cells are whole baskets."""

    cells: Entries
    holds_lists = True

    def take(self, rows: Array) -> Lists:
        return Lists(self.cells.take(rows))

    def coded(self) -> Coded:
        raise InputError("lists cannot be keys")

    def entries(self) -> Entries:
        return self.cells

    def texts(self) -> list[str]:
        return [",".join(row) for row in self.cells.texts()]


@frozen(eq=False)
class Columns:
    """The columns that a plan needs, by their position."""

    columns: Mapping[int, Column]
    size: int

    def __len__(self) -> int:
        return self.size

    def take(self, rows: Array) -> Columns:
        return Columns({at: column.take(rows) for at, column in self.columns.items()}, len(rows))

    def column(self, at: int) -> Column:
        return self.columns[at]

    def cells(self, plan: Plan) -> Entries:
        """The items of each row, if every cell is one."""
        columns = [self.columns[at].entries().cleaned(plan.missing) for at in plan.items]
        return side_by_side(columns, self.size)

    def texts(self) -> list[list[str]]:
        """A column that was not fetched is blank."""
        if not self.size:
            return []
        texts = [[""] * self.size] * (max(self.columns, default=0) + 1)
        for at, column in self.columns.items():
            texts[at] = column.texts()
        return list(map(list, zip(*texts, strict=True)))


@frozen(eq=False)
class Rows:
    """Rows of any length."""

    entries: Entries
    lines: Array | None = None  # where each row starts in its source
    final: bool = False  # whether the source has already made items of the cells

    def __len__(self) -> int:
        return len(self.entries.rows)

    def take(self, rows: Array) -> Rows:
        lines = None if self.lines is None else self.lines[rows]
        return Rows(self.entries.take(rows), lines, self.final)

    def column(self, at: int) -> Column:
        rows, labels = self.entries.rows, self.entries.labels
        codes = np.full(len(rows), len(labels))
        reaching = rows.lengths > at
        codes[reaching] = rows.values[rows.offsets[:-1][reaching] + at]
        used, codes = np.unique(codes, return_inverse=True)
        values = [labels[code] if code < len(labels) else None for code in used.tolist()]
        return Coded(codes.astype(np.int32), values)

    def cells(self, plan: Plan) -> Entries:
        if self.final:
            return self.entries
        return self.entries.without_columns(plan.dropped + plan.carried).cleaned(plan.missing)

    def texts(self) -> list[list[str]]:
        return self.entries.texts()


Batch = Columns | Rows
