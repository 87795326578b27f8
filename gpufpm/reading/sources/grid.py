"""What every source provides: its first rows as a sample, and then all rows in batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.entries import Entries
from gpufpm.reading.patterns import Row, trim_row

if TYPE_CHECKING:
    from gpufpm.options.reading import Settings
    from gpufpm.reading.layouts.plan import Plan

SAMPLE_BYTES = 1 << 15
_SAMPLE_CELLS = 1 << 14
_MOST_SAMPLE_ROWS, _LEAST_SAMPLE_ROWS = 1000, 8
_BYTES_PER_CELL = 8  # Python strings cost far more than their text

Numbered = tuple[int, Row]


@dataclass(frozen=True, eq=False)
class Sample:
    batch: Batch
    whole: bool  # whether no rows follow
    names: Sequence[Hashable] | None = None  # where the format itself names its columns
    aside: tuple[int, ...] = ()  # columns that describe rows, as an index does, and are no items
    # What the format says of a row. Numbers in an array may be flags, items or records.
    holds: Literal["anything", "baskets", "records", "numbers"] = "anything"
    unit: str = "line"
    fault: str = ""  # what the source itself has found to be wrong, and what to do
    error_cells: Mapping[int, str] = field(default_factory=dict)  # the first in each column
    skipped: int = 0  # rows above the first, where the batch does not number its own
    unfilled: Sequence[Hashable] = ()  # the columns of a file that has no rows, and needs no plan
    marks_events: bool = False  # whether its rows are sequences as SPMF writes them

    @cached_property
    def lines(self) -> Sequence[int]:
        lines = getattr(self.batch, "lines", None)
        first = self.skipped + 1
        return range(first, first + len(self.batch)) if lines is None else lines.tolist()

    @cached_property
    def rows(self) -> dict[int, Row]:
        """By line, the rows that are not blank, as text without trailing blank cells."""
        rows = zip(self.lines, map(trim_row, self.batch.texts()), strict=True)
        return {line: row for line, row in rows if row}

    def below(self, plan: Plan) -> dict[int, Row]:
        """The rows that a plan takes for data."""
        rows = self.rows.items()
        return {line: row for line, row in rows if line >= plan.start and row != plan.header}

    @cached_property
    def list_columns(self) -> list[int]:
        return [at for at in range(len(self.names or ())) if self.batch.column(at).holds_lists]


class Grid(ABC):
    typed: ClassVar[bool] = False  # whether people type such data, and so may spell it loosely

    @property
    def size(self) -> int:
        """About how many bytes a file holds once decompressed."""
        return 0

    @abstractmethod
    def sample(self) -> Sample: ...

    def sample_for(self, settings: Settings) -> Sample:
        """A sample in which the columns that these options do not use may be blank."""
        return self.sample()

    @abstractmethod
    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        """The rows from the plan's start on, with at least the columns that it needs."""

    def under(self, settings: Settings) -> Grid:
        """Data in memory, if these options apply to it."""
        settings.forbid("data in memory", "separator", "encoding", "sheet", "input_format")
        return self

    def split(self, part_bytes: int) -> Sequence[Self]:
        """Parts of about this size that can be read apart, where the format allows it."""
        return [self]


def sample_rows(width: int) -> int:
    """How many rows of a table this wide to look at."""
    return max(_LEAST_SAMPLE_ROWS, min(_MOST_SAMPLE_ROWS, _SAMPLE_CELLS // max(width, 1)))


def first_rows(rows: Iterable[Numbered], most: int = _MOST_SAMPLE_ROWS) -> tuple[Rows, bool]:
    """A sample of rows of text, and whether that is all of them."""
    kept: list[Numbered] = []
    cells = 0
    for line, row in rows:
        if "".join(row).strip():
            if len(kept) == most or (cells > _SAMPLE_CELLS and len(kept) > 5 * _LEAST_SAMPLE_ROWS):
                return _batch(kept), False
            kept.append((line, row))
            cells += len(row)
    return _batch(kept), True


def row_batches(rows: Iterable[Numbered], piece_bytes: int, bare: bool = False) -> Iterator[Rows]:
    """The rows that are not blank, and perhaps those of `bare` separators, in bounded batches."""
    group, size = [], 0
    for line, row in rows:
        text = "".join(row).strip()
        if text or (bare and len(row) > 1):
            group.append((line, row))
            size += len(text) + _BYTES_PER_CELL * len(row)
        if size >= piece_bytes:
            yield _batch(group)
            group, size = [], 0
    yield _batch(group)


def _batch(rows: Sequence[Numbered]) -> Rows:
    lines = np.array([line for line, _ in rows], np.int64)
    return Rows(Entries.from_lists([row for _, row in rows]), lines)
