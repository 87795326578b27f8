"""The first rows of a source, from which its plan is made."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Literal

from gpufpm.frozen import frozen
from gpufpm.reading.batches import Batch
from gpufpm.reading.patterns import Row, trim_row
from gpufpm.reading.plan import Plan


@frozen(eq=False)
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
