"""What every source provides: its first rows as a sample, and then all rows in batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from gpufpm.options.reading import Settings
from gpufpm.reading.batches import Batch, Rows
from gpufpm.reading.entries import Entries
from gpufpm.reading.patterns import Row
from gpufpm.reading.plan import Plan
from gpufpm.reading.sample import Sample

SAMPLE_BYTES = 1 << 15
_SAMPLE_CELLS = 1 << 14
_MOST_SAMPLE_ROWS, _LEAST_SAMPLE_ROWS = 1000, 8
_BYTES_PER_CELL = 8  # Python strings cost far more than their text

Line = tuple[int, Row]
"""Its number and its cells."""


class Grid(ABC):
    typed: ClassVar[bool] = False  # whether people type such data, and so may spell it loosely

    @property
    def size(self) -> int:
        """About how many bytes a file holds once decompressed."""
        return 0

    def saved_catalog(self) -> bytes | None:
        """As `write` stored it with these baskets."""
        return None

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


def first_rows(rows: Iterable[Line], most: int = _MOST_SAMPLE_ROWS) -> tuple[Rows, bool]:
    """A sample of rows of text, and whether that is all of them."""
    kept: list[Line] = []
    cells = 0
    for line, row in rows:
        if "".join(row).strip():
            if len(kept) == most or (cells > _SAMPLE_CELLS and len(kept) > 5 * _LEAST_SAMPLE_ROWS):
                return _batch(kept), False
            kept.append((line, row))
            cells += len(row)
    return _batch(kept), True


def row_batches(rows: Iterable[Line], piece_bytes: int, bare: bool = False) -> Iterator[Rows]:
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


def _batch(rows: Sequence[Line]) -> Rows:
    lines = np.array([line for line, _ in rows], np.int64)
    return Rows(Entries.from_lists([row for _, row in rows]), lines)
