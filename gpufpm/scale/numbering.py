"""One numbering of the labels for pieces that each have their own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import weighted
from gpufpm.reading.label_rules import check_number_of_items

if TYPE_CHECKING:
    from gpufpm.reading.batches import Coded
    from gpufpm.reading.keys import Keys
    from gpufpm.reading.pieces import Piece


class Numbered(NamedTuple):
    """A piece without its labels."""

    rows: Jagged
    keys: Keys | None
    """In the long layout, the basket to which each row belongs."""
    values: Jagged | None = None
    """Floats as they were read, and whole units once each row is a basket."""
    groups: Coded | None = None
    notes: tuple[str, ...] = ()
    """Warnings from joining its rows into baskets."""

    def take(self, rows: Array) -> Numbered:
        taken: list[Any] = [None if cells is None else cells.take(rows) for cells in self[:-1]]
        return Numbered(*taken)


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
        return Numbered(rows, piece.row_keys, piece.values, piece.groups)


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
