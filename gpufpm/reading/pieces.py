"""Pieces: what layouts give, and joining.py makes one database of.

A piece is `Transactions` with labels of its own, and with three things left to the join:

- In the long layout, `further[KEYS]` says which rows, of any piece, are one basket.
- A column such as the customer is in `further` under the name of its option, as it was read.
- The units of its values are floats, yet to be rounded and added up. So a row with values may
  repeat an item.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.amounts import Amounts
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.reading.entries import Entries, Event, indices_in, new_index
from gpufpm.reading.label_rules import check_number_of_items
from gpufpm.reading.plan import Plan

if TYPE_CHECKING:
    from gpufpm.reading.keys import Keys

PIECE_BYTES = 8 << 20
KEYS = "keys"
FIRST_ROW, LAST_ROW, ORIGIN_SHIFT = 1, 2, 2
"""A row's mark is the number of its origin, shifted, with these flags for the origin's edges."""
NO_LABELS = Labels(())
"""Of pieces and parts whose codes refer to labels that are kept elsewhere."""


def piece_from(entries: Entries, plan: Plan, values: Array | None = None) -> Transactions:
    """`values` has a float for each entry."""
    if Event in map(type, entries.labels):
        raise InputError(
            "values that are not hashable cannot be items; give `layout='sequences'` if these "
            "lists are the events of a sequence"
        )
    rows, (labels, codes) = entries.rows, Labels.sort(entries.labels)
    if values is not None:
        amounts = Amounts(Jagged(values, rows.offsets), 0)
        return Transactions(recode(codes, rows), labels, amounts=amounts)
    if entries.ascending and is_identity(codes):
        return Transactions(rows, labels)
    if plan.device:
        from gpufpm.reading.device_text import ordered_rows

        return Transactions(ordered_rows(rows, codes, plan.device), labels)
    return Transactions.from_indices(rows, labels, codes)


def with_keys(piece: Transactions, keys: Keys) -> Transactions:
    return replace(piece, further={**piece.further, KEYS: keys})


def with_origin(
    pieces: Iterator[Transactions], number: int | None, opens: bool = True, ends: bool = True
) -> Iterator[Transactions]:
    """Marks the keys of a file or partition, or of a stretch of it, unless it has no `number`."""
    if number is None:
        yield from pieces
        return
    filled = (piece for piece in pieces if len(piece))
    for piece, following in pairwise(chain(filled, [None])):
        assert piece
        marks = np.full(len(piece), number << ORIGIN_SHIFT, np.int32)
        if opens:
            marks[0] |= FIRST_ROW
        if ends and not following:
            marks[-1] |= LAST_ROW
        yield with_keys(piece, replace(piece.further[KEYS], origins=marks))
        opens = False


class Numbering:
    """One numbering for the labels of many pieces, in the order of their first appearance."""

    def __init__(self) -> None:
        self._first: Sequence[Hashable] = ()  # they are often the only ones, and need no index
        self._index = new_index()

    @property
    def labels(self) -> list[Hashable]:
        return list(self._index or self._first)

    def numbers(self, labels: Sequence[Hashable]) -> Array:
        """The number of each of these distinct labels, in the narrowest type."""
        if not self._first:
            self._first, numbers = labels, np.arange(len(labels))
        else:
            if not self._index:
                indices_in(self._index, self._first, len(self._first))
            numbers = indices_in(self._index, labels, len(labels))
        known = len(self._index or self._first)
        check_number_of_items(known)  # now, since the rest of the data may never end
        return numbers.astype(np.min_scalar_type(known))

    def number(self, piece: Transactions) -> Transactions:
        """With numbers for its codes, and without its labels."""
        return renumbered(self.numbers(piece.labels), piece)


def renumbered(numbers: Array, piece: Transactions) -> Transactions:
    rows = piece.baskets if is_identity(numbers) else recode(numbers, piece.baskets)
    return replace(piece, baskets=rows, labels=NO_LABELS)


def recode(table: Array, rows: Jagged) -> Jagged:
    """`rows.map(table)`; `take` is the faster for narrow indices."""
    return replace(rows, values=table.take(rows.values))


def is_identity(table: Array) -> bool:
    return np.array_equal(table, np.arange(len(table)))
