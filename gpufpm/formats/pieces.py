"""Parts of a database, and joining them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.formats.entries import Entries, indices_in, new_index
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions

if TYPE_CHECKING:
    import pyarrow as pa

    from gpufpm.formats.keys import Keys

PIECE_BYTES = 8 << 20

Settle = Callable[[Sequence[Hashable]], Sequence[Hashable]]


@dataclass(frozen=True, eq=False)
class Piece:
    """Rows of items. With keys, all rows of one key, in any piece, are one basket."""

    entries: Entries
    row_keys: Keys | None = None

    @cached_property
    def transactions(self) -> Transactions:
        """A basket for each row, whatever its key."""
        return Transactions.from_entries(self.entries.rows, self.entries.labels)

    @property
    def keys(self) -> pa.Array | None:
        """The key of each row, as text."""
        return self.row_keys.text() if self.row_keys else None

    def key_hashes(self) -> Array:
        """A uint64 for each row that depends on its key alone, in every process."""
        assert self.row_keys
        return self.row_keys.hashes()

    def take(self, rows: Array) -> Piece:
        """The rows at these indices, or where this mask is true."""
        entries = Entries(self.entries.rows.take(rows), self.entries.labels)
        return Piece(entries.relabel(entries.labels), self.row_keys and self.row_keys.take(rows))


def gather(pieces: Iterable[Piece], settle: Settle = list) -> Transactions:
    """One database, with baskets in the order in which they first appear."""
    index = new_index()
    parts, keys = [], []
    for piece in pieces:
        labels = piece.entries.labels
        fresh = not index
        codes = indices_in(index, labels, len(labels))
        parts.append(piece.entries.rows if fresh else piece.entries.rows.map(codes))
        if piece.row_keys:
            keys.append(piece.row_keys)
    distinct = settle(list(index))
    rows = Jagged.concatenate(parts)
    parts.clear()
    if not keys or not len(rows):
        return Transactions.from_entries(rows, distinct)

    from gpufpm.formats.keys import number_keys

    baskets = number_keys(keys)
    keys.clear()
    ordered, codes = Labels.sort(distinct)
    return Transactions(_merge_rows(rows, baskets, codes), ordered)


def _merge_rows(rows: Jagged, baskets: Array, codes: Array) -> Jagged:
    """For each basket, the distinct codes of all its rows, by one sort of packed pairs."""
    count = int(baskets.max()) + 1
    bits = len(codes).bit_length()
    packed = np.uint32 if count << bits < 2**32 else np.uint64
    pairs = baskets.astype(packed)
    pairs <<= bits
    lengths = rows.lengths
    if len(rows.values) != len(rows) or not lengths.all():
        pairs = np.repeat(pairs, lengths)
    pairs |= codes.astype(packed).take(rows.values)
    pairs.sort()
    fresh = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=fresh[1:])
    pairs = pairs[fresh]
    offsets = np.searchsorted(pairs, np.arange(count + 1, dtype=packed) << bits)
    pairs &= (1 << bits) - 1
    return Jagged(pairs.astype(np.int32), offsets)
