"""One numbering of the labels for pieces that each have their own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import unweighted, weighted, weights_of
from gpufpm.reading.entries import Entries
from gpufpm.reading.label_rules import check_number_of_items
from gpufpm.reading.pieces import Piece

if TYPE_CHECKING:
    from gpufpm.reading.batches import Coded
    from gpufpm.reading.keys import Keys


class Numbered(NamedTuple):
    """A piece without its labels."""

    rows: Jagged
    keys: Keys | None
    """In the long layout, the basket to which each row belongs."""
    values: Jagged | None = None
    """Floats as they were read, and whole units once each row is a basket."""
    groups: Coded | None = None
    further: Mapping[str, Any] = {}
    """As `Transactions.further` has them, with labels of the part's own."""
    notes: tuple[str, ...] = ()
    """Warnings from joining its rows into baskets."""

    def take(self, rows: Array) -> Numbered:
        return Numbered(
            self.rows.take(rows),
            self.keys and self.keys.take(rows),
            None if self.values is None else self.values.take(rows),
            self.groups and self.groups.take(rows),
            {name: cells.take(rows) for name, cells in self.further.items()},
        )

    def as_piece(self, numbers: int) -> Piece:
        """With the numbers below this for its labels."""
        entries, weights = Entries(unweighted(self.rows), range(numbers)), weights_of(self.rows)
        return Piece(entries, self.keys, weights, self.values, self.groups, further=self.further)


class Numbering:
    """Numbers labels in the order of their first appearance."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    @property
    def labels(self) -> list[Hashable]:
        return list(self._numbers)

    def numbers(self, labels: Iterable[Hashable]) -> Array:
        """The number of each label, in the narrowest type."""
        known = self._numbers
        numbers = [known.setdefault(label, len(known)) for label in labels]
        check_number_of_items(len(known))  # now, since the rest of the data may never end
        return np.array(numbers, np.min_scalar_type(len(known)))

    def number(self, piece: Piece) -> Numbered:
        """Its rows repeat no item, unless it has values, which are yet to be added up."""
        rows, labels = piece.entries.rows, piece.entries.labels
        if piece.values is None:
            rows, labels = piece.transactions.baskets, piece.transactions.labels
        rows = recode(self.numbers(labels), weighted(rows, piece.weights))
        return Numbered(rows, piece.row_keys, piece.values, piece.groups, piece.further)


def recode(table: Array, rows: Jagged) -> Jagged:
    """`rows.map(table)`; `take` is the faster for narrow indices."""
    return replace(rows, values=table.take(rows.values))


def recode_kept(table: Array, rows: Jagged) -> Jagged:
    """Recode, and drop the values that the table sends to -1."""
    rows = recode(table, rows)
    dropped = np.flatnonzero(rows.values < 0)
    if len(dropped) > len(rows):
        return rows.keep(rows.values >= 0)
    offsets = rows.offsets - dropped.searchsorted(rows.offsets)
    return replace(rows, values=rows.values[rows.values >= 0], offsets=offsets)
