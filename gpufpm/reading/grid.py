"""What every format with rows and columns provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Self

from gpufpm.errors import InputError
from gpufpm.reading.entries import Entries
from gpufpm.reading.pieces import Piece
from gpufpm.reading.plan import Head, Plan, Row, show, trim_row

if TYPE_CHECKING:
    from gpufpm.reading.layouts import Batch

_BYTES_PER_CELL = 8  # Python strings cost far more than their text


class Grid(ABC):
    @property
    @abstractmethod
    def size(self) -> int:
        """About how many bytes it holds once decompressed."""

    @abstractmethod
    def head(self) -> Head: ...

    @abstractmethod
    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        """The columns that the plan needs, some rows at a time, and never none."""

    def pieces(self, plan: Plan, piece_bytes: int) -> Iterator[Piece]:
        if plan.names:
            from gpufpm.reading.layouts import piece_of

            yield from (piece_of(batch, plan) for batch in self.batches(plan, piece_bytes))

    def split(self, part_bytes: int) -> Sequence[Self]:
        """Parts of about this size that can be read apart, where the format allows it."""
        return [self]


class RowGrid(Grid):
    """A grid that comes as rows of text."""

    @abstractmethod
    def rows(self, start: int, piece_bytes: int) -> Iterator[tuple[int, Row]]:
        """Each row from line `start` on, with the number of its line."""

    def batches(self, plan: Plan, piece_bytes: int) -> Iterator[Batch]:
        return row_batches(self.rows(plan.start, piece_bytes), plan, piece_bytes)

    def pieces(self, plan: Plan, piece_bytes: int) -> Iterator[Piece]:
        if plan.layout != "baskets" or plan.items:
            return super().pieces(plan, piece_bytes)
        return self.basket_pieces(plan, piece_bytes)

    def basket_pieces(self, plan: Plan, piece_bytes: int) -> Iterator[Piece]:
        return row_pieces(self.rows(plan.start, piece_bytes), plan, piece_bytes)


def row_pieces(rows: Iterable[tuple[int, Row]], plan: Plan, piece_bytes: int) -> Iterator[Piece]:
    """A basket for each row."""
    for group in _groups(rows, plan, piece_bytes):
        yield basket_piece(Entries.from_lists([row for _, row in group]), plan)


def basket_piece(cells: Entries, plan: Plan) -> Piece:
    return Piece(cells.without_columns(plan.dropped).cleaned(plan.missing))


def row_batches(rows: Iterable[tuple[int, Row]], plan: Plan, piece_bytes: int) -> Iterator[Batch]:
    from gpufpm.model.arrow import from_strings

    needed, width = plan.needed, len(plan.names)
    for group in _groups(rows, plan, piece_bytes):
        for line, row in group:
            if len(row) <= needed[-1] or (len(row) > width and len(trim_row(row)) > width):
                raise InputError(
                    f"line {line} ({show(row)}) has {len(row)} cells where the table has {width}; "
                    "remove it if it is no data, and quote any cell that holds the separator"
                )
        yield {at: from_strings([row[at] for _, row in group]) for at in needed}


def _groups(
    rows: Iterable[tuple[int, Row]], plan: Plan, piece_bytes: int
) -> Iterator[list[tuple[int, Row]]]:
    """The rows with data, in groups of bounded size. Joined files repeat their header."""
    group, size, header = [], 0, plan.header
    for line, row in rows:
        text = "".join(row)
        if (
            not text
            or text.isspace()
            or (header and header[-1] in text and trim_row(row) == header)
        ):
            continue
        group.append((line, row))
        size += len(text) + _BYTES_PER_CELL * len(row)
        if size >= piece_bytes:
            yield group
            group, size = [], 0
    if group:
        yield group
