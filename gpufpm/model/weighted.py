"""Rows that each stand for several baskets, as the engines take them.

Code that only selects rows or items need not know about weights, since these methods keep them.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import count_codes


@frozen(eq=False)
class Weighted(Jagged):
    weights: Array
    """For each row, an int64 from 0."""

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.weights.nbytes

    @property
    def copies(self) -> Array:
        """For each row, in how many of the `layers` it is held, and at least once."""
        copies: Array = np.maximum(np.bitwise_count(self.weights), 1).astype(np.int64)
        return copies

    def slice(self, start: int, stop: int) -> Jagged:
        return weighted(super().slice(start, stop), self.weights[start:stop])

    def take(self, rows: Array) -> Jagged:
        return weighted(super().take(rows), self.weights[rows])

    def keep(self, mask: Array) -> Jagged:
        return weighted(super().keep(mask), self.weights)

    def map(self, table: Array) -> Jagged:
        return weighted(super().map(table), self.weights)

    def sort_rows(self) -> Jagged:
        return weighted(super().sort_rows(), self.weights)


def weighted(rows: Jagged, weights: Array | None) -> Jagged:
    return rows if weights is None else Weighted(rows.values, rows.offsets, weights)


def weights_of(rows: Jagged) -> Array | None:
    return rows.weights if isinstance(rows, Weighted) else None


def unweighted(rows: Jagged) -> Jagged:
    return Jagged(rows.values, rows.offsets)


def baskets_in(rows: Jagged) -> int:
    """How many baskets the rows stand for."""
    return int(rows.weights.sum()) if isinstance(rows, Weighted) else len(rows)


def item_counts(rows: Jagged, codes: int) -> Array:
    """For each code below `codes`, the baskets that hold it."""
    return count_codes(rows, codes, weights_of(rows))


def length_counts(rows: Jagged, longest: int) -> Array:
    """For each length up to `longest`, the baskets that have it."""
    return np.bincount(rows.lengths, weights_of(rows), longest + 1).astype(np.int64)


def up_to(longest: int, rows: Jagged) -> Jagged:
    """Without the rows of more items."""
    return rows.take(rows.lengths <= longest)


def occupied(rows: Jagged) -> Jagged:
    """Without the empty rows. No value is copied."""
    filled = rows.lengths > 0
    if filled.all():
        return rows
    kept = Jagged(rows.values, rows.offsets[np.append(True, filled)])
    return weighted(kept, rows.weights[filled]) if isinstance(rows, Weighted) else kept


def layers(rows: Jagged) -> Iterator[tuple[Jagged, int]]:
    """For each bit of the weights, the rows that have it and what it is worth.

    A count is the sum of those in the layers, each times its worth. So whatever counts plain
    rows, as bits or in lists, counts weighted ones too.
    """
    if not isinstance(rows, Weighted):
        yield rows, 1
        return
    used = int(np.bitwise_or.reduce(rows.weights))
    for worth in (1 << bit for bit in range(used.bit_length()) if used >> bit & 1):
        yield unweighted(rows).take(rows.weights & worth > 0), worth
