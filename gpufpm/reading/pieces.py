"""Parts of a database, and joining them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.model.ids import Ids
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.reading.batches import Coded
from gpufpm.reading.cargo import Cargo
from gpufpm.reading.entries import Entries, indices_in, new_index

if TYPE_CHECKING:
    from gpufpm.opencl.device import Device
    from gpufpm.reading.keys import Keys

PIECE_BYTES = 8 << 20

Settle = Callable[[Sequence[Hashable]], Sequence[Hashable]]


@dataclass(frozen=True, eq=False)
class Piece:
    """Rows of items. With keys, all rows of one key, in any piece, are one basket."""

    entries: Entries
    row_keys: Keys | None = None
    weights: Array | None = None
    """For each row, the int64 weight of its basket."""
    values: Jagged | None = None
    """For each item of each row, what it is worth, as a float."""
    groups: Coded | None = None
    ids: Ids | None = None
    """Of saved baskets. Unlike keys, equal ones do not join their rows."""
    blank_values: int = 0
    """How many of the values were missing."""

    def take(self, rows: Array) -> Piece:
        """The rows at these indices, with the same labels."""
        carried: dict[str, Any] = {
            name: cells.take(rows)
            for name in ("row_keys", "weights", "values", "groups", "ids")
            if (cells := getattr(self, name)) is not None
        }
        entries = Entries(self.entries.rows.take(rows), self.entries.labels)
        return replace(self, entries=entries, **carried)

    @cached_property
    def transactions(self) -> Transactions:
        """A basket for each row, whatever its key."""
        labels, codes = Labels.sort(self.entries.labels)
        if self.entries.ascending and np.array_equal(codes, np.arange(len(codes))):
            return Transactions(self.entries.rows, labels)
        return Transactions.from_indices(self.entries.rows, labels, codes)


def gather(
    pieces: Iterable[Piece],
    settle: Settle = list,
    key_names: Sequence[str] = (),
    decimals: int | None = None,
    device: Device | None = None,
    warn: Callable[[str], None] | None = None,
) -> Transactions:
    """One database, with baskets in the order in which they first appear.

    `decimals` sets the unit of the values, which otherwise follows from them. With a `device`, the
    pieces are used up. `warn` hears of doubtful keys.
    """
    index, cargo = new_index(), Cargo()
    parts, keys, first = list[Jagged](), [], Entries(Jagged.empty(), [])
    for piece in pieces:
        rows, labels = piece.entries.rows, piece.entries.labels
        if parts:
            indices_in(index, first.labels, 0 if index else len(first.labels))
            codes = indices_in(index, labels, len(labels)).astype(np.min_scalar_type(len(index)))
            rows = Jagged(codes.take(rows.values), rows.offsets)
        else:  # it is often the only one, and needs no index
            first, codes = piece.entries, np.arange(len(labels), dtype=np.int32)
        parts.append(rows)
        if piece.row_keys and len(rows):
            keys.append(piece.row_keys)
        cargo.add(piece, codes)
    ordered, codes = Labels.sort(settle(list(index or first.labels)))
    ascending = first.ascending and len(parts) == 1
    owners = ids = None
    if keys:
        from gpufpm.reading.keys import first_keys, number_keys, twin_keys

        owners = number_keys(keys)
        ids = first_keys(keys, owners, key_names)
        keys.clear()
        if warn and (twins := next(twin_keys(ids), None)):
            warn(twins)
    if owners is not None and owners[-1] < len(owners) - 1:
        found = Transactions(_merge_rows(parts, owners, codes), ordered)
    else:  # each row is a basket
        rows = Jagged.concatenate(parts)
        parts.clear()
        if ascending and np.array_equal(codes, np.arange(len(codes))):
            found = Transactions(rows, ordered)
        elif device:
            from gpufpm.reading.device_text import ordered_rows

            found = Transactions(ordered_rows(rows, codes, device), ordered)
        else:
            found = Transactions.from_indices(rows, ordered, codes)
    return cargo.load(replace(found, origins=ids), codes, owners, decimals)


def _merge_rows(parts: Sequence[Jagged], baskets: Array, codes: Array) -> Jagged:
    """For each basket, the distinct codes of all its rows, by one sort of packed pairs."""
    pairs = np.empty(sum(len(part.values) for part in parts), "<u8")
    items, owners = pairs.view("<i4").reshape(-1, 2).T
    row = entry = 0
    for part in parts:
        filled = slice(entry, entry + len(part.values))
        owners[filled] = np.repeat(baskets[row : row + len(part)], part.lengths)
        items[filled] = codes.take(part.values)
        row, entry = row + len(part), filled.stop
    pairs.sort()

    lasts = np.flatnonzero(np.append(owners[1:] != owners[:-1], len(pairs) > 0))
    offsets = np.zeros(int(baskets.max()) + 2, np.int64)
    offsets[owners[lasts] + 1] = lasts + 1
    np.maximum.accumulate(offsets, out=offsets)  # for the empty baskets
    return Jagged(items, offsets).without(np.flatnonzero(pairs[1:] == pairs[:-1]))
