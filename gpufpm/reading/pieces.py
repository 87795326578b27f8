"""Parts of a database, and joining them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.errors import warn
from gpufpm.model.amounts import Amounts
from gpufpm.model.ids import Ids
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.merging import merge_items
from gpufpm.model.transactions import Transactions
from gpufpm.reading.batches import Coded
from gpufpm.reading.carrying import CarriedColumns
from gpufpm.reading.entries import Entries, indices_in, new_index
from gpufpm.reading.spellings import Folding, Spellings

if TYPE_CHECKING:
    from gpufpm.opencl.device import Device
    from gpufpm.reading.keys import Keys

PIECE_BYTES = 8 << 20
FIRST_ROW, LAST_ROW, ORIGIN_SHIFT = 1, 2, 2
"""A row's mark is the number of its origin, shifted, with these flags for the origin's edges."""

Settle = Callable[[Sequence[Hashable]], Sequence[Hashable]]


@dataclass(frozen=True)
class KeyRules:
    """When rows are one basket."""

    names: Sequence[str] = ()  # of the columns
    folding: Folding = field(default_factory=Folding)  # for groups too
    origins: Sequence[str] = ()  # the names of the files or partitions that rows are marked with
    apart: bool = False  # whether equal keys in two of those are two baskets, and not an error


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
    further: Mapping[str, Any] = field(default_factory=dict)
    """Of saved baskets too, as `Transactions.further` has them."""
    blank_values: int = 0
    """How many of the values were missing."""
    missing_keys: int = 0
    """How many rows were left out, since their key is `missing`."""

    def take(self, rows: Array) -> Piece:
        """The rows at these indices, with the same labels."""
        carried: dict[str, Any] = {
            name: cells.take(rows)
            for name in ("row_keys", "weights", "values", "groups", "ids")
            if (cells := getattr(self, name)) is not None
        }
        entries = Entries(self.entries.rows.take(rows), self.entries.labels)
        further = {name: cells.take(rows) for name, cells in self.further.items()}
        return replace(self, entries=entries, further=further, **carried)

    @cached_property
    def transactions(self) -> Transactions:
        """A basket for each row, whatever its key."""
        labels, codes = Labels.sort(self.entries.labels)
        if self.entries.ascending and np.array_equal(codes, np.arange(len(codes))):
            return Transactions(self.entries.rows, labels)
        return Transactions.from_indices(self.entries.rows, labels, codes)


def with_origin(
    pieces: Iterator[Piece], number: int | None, opens: bool = True, ends: bool = True
) -> Iterator[Piece]:
    """Marks the keys of a file or partition, or of a stretch of it, unless it has no `number`."""
    if number is None:
        yield from pieces
        return
    filled = (piece for piece in pieces if len(piece.entries.rows))
    for piece, following in pairwise(chain(filled, [None])):
        assert piece
        assert piece.row_keys
        marks = np.full(len(piece.entries.rows), number << ORIGIN_SHIFT, np.int32)
        if opens:
            marks[0] |= FIRST_ROW
        if ends and not following:
            marks[-1] |= LAST_ROW
        yield replace(piece, row_keys=replace(piece.row_keys, origins=marks))
        opens = False


def gather(
    pieces: Iterable[Piece],
    settle: Settle = list,
    rules: KeyRules = KeyRules(),
    decimals: int | None = None,
    device: Device | None = None,
    warn: Callable[[str], None] = warn,
) -> Transactions:
    """One database, with baskets in the order in which they first appear.

    `decimals` sets the unit of the values, which otherwise follows from them. With a `device`, the
    pieces are used up. `warn` hears of merged keys and groups.
    """
    index, carried = new_index(), CarriedColumns()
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
        carried.add(piece, codes)
    ordered, codes = Labels.sort(settle(list(index or first.labels)))
    ascending = first.ascending and len(parts) == 1
    owners = ids = None
    if keys:
        from gpufpm.reading.key_joining import join_keys

        owners, ids = join_keys(keys, parts, rules, warn)
        keys.clear()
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
    carried.fold_groups(rules.folding, warn)
    return carried.attach(replace(found, origins=ids), codes, owners, decimals)


def respelled(found: Transactions, spellings: Spellings) -> Transactions:
    labels, table = merged_labels(found.labels, spellings)
    rows, units = merge_items(found.baskets, table, found.amounts.units if found.amounts else None)
    amounts = (
        Amounts(units, found.amounts.decimals) if found.amounts and units is not None else None
    )
    return replace(found, baskets=rows, labels=labels, amounts=amounts)


def merged_labels(labels: Sequence[Hashable], spellings: Spellings) -> tuple[Labels, Array]:
    """The labels that remain, and the code among them of each of the old."""
    index = new_index()
    places = indices_in(index, (spellings.get(label, label) for label in labels), len(labels))
    ordered, codes = Labels.sort(list(index))
    return ordered, codes[places]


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
