"""Ids, weights, values and groups, on their way from the rows of pieces to baskets."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.errors import InputError, OptionError
from gpufpm.model.amounts import Amounts, decimals_for, in_units
from gpufpm.model.column_types import joined
from gpufpm.model.ids import Ids, joined_ids
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import MOST_WEIGHT, Transactions
from gpufpm.reading.entries import cell_text, indices_in, new_index
from gpufpm.reading.spellings import Folding

if TYPE_CHECKING:
    from gpufpm.reading.pieces import Piece

_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_UNSTATED = -1  # a row may leave its group to another row of its basket


class CarriedColumns:
    """Takes the pieces one by one, and then gives their columns to the baskets made of them."""

    def __init__(self) -> None:
        self._weights: list[Array] = []
        self._groups: list[Array] = []
        self._values: list[Jagged] = []
        self._items: list[Array] = []
        self._ids: list[Ids] = []
        self._further: dict[str, list[Any]] = {}
        self._group_index = new_index()
        self._group_index[None] = _UNSTATED
        self._spellings: Mapping[Hashable, Hashable] = {}

    def add(self, piece: Piece, indices: Array) -> None:
        """`indices` has a number for each of its labels, which is the same in all pieces."""
        if piece.weights is not None:
            self._weights.append(piece.weights)
        if piece.values is not None:
            self._values.append(piece.values)
            self._items.append(indices.take(piece.entries.rows.values))
        if groups := piece.groups:
            used, places = np.unique(groups.codes, return_inverse=True)
            labels = map(groups.values.__getitem__, used.tolist())
            self._groups.append(indices_in(self._group_index, labels, len(used)).take(places))
        if piece.ids:
            self._ids.append(piece.ids)
        for name, cells in piece.further.items():
            self._further.setdefault(name, []).append(cells)

    def fold_groups(self, folding: Folding, warn: Callable[[str], None]) -> None:
        def count() -> Callable[[Hashable], int]:
            rows = np.bincount(np.concatenate(self._groups) - _UNSTATED)
            return dict(zip(self._group_index, rows.tolist(), strict=True)).__getitem__

        self._spellings = folding.spellings(self._group_index, count, "groups", warn)

    def attach(
        self, found: Transactions, codes: Array, owners: Array | None, decimals: int | None = None
    ) -> Transactions:
        """`codes` has the code of each number, and `owners` the basket of each row, if several.

        `decimals` sets the unit of the values, which otherwise follows from them.
        """
        if self._ids:
            found = replace(found, origins=joined_ids(self._ids))
        found = found._with(**{name: joined(parts) for name, parts in self._further.items()})
        if self._weights:
            found = replace(found, weights=_agreed(self._weights, owners, found, "weights", int))
        if self._groups:
            given = [self._spellings.get(label, label) for label in self._group_index][1:]
            # Saved groups have their types. Others may be text that stands for numbers.
            labels, table = Labels.sort(given) if self._ids else settled_groups(given)
            table = np.append(table, np.int32(_UNSTATED))
            of_rows = [table.take(part) for part in self._groups]
            groups = _agreed(of_rows, owners, found, "groups", labels.__getitem__)
            if (groups == _UNSTATED).any():
                raise InputError(
                    f"basket {_key_of(found, int(groups.argmin()))!r} has no group in any of its "
                    "rows; fill in or remove such baskets"
                )
            found = replace(found, group_codes=groups, group_labels=labels)
        if self._values:
            found = replace(found, amounts=self._amounts(found, codes, owners, decimals))
        return found

    def _amounts(
        self, found: Transactions, codes: Array, owners: Array | None, decimals: int | None
    ) -> Amounts:
        """The lines of one item in one basket add up, in whole units."""
        lines, baskets = Jagged.concatenate(self._values), found.baskets
        holders = lines.row_ids() if owners is None else np.repeat(owners, lines.lengths)
        if decimals is None:
            repeats = None if found.weights is None else found.weights[holders]
            decimals = decimals_for(lines.values, repeats)
        pairs = holders.astype(np.int64) << 32 | codes.take(np.concatenate(self._items))
        places = (baskets.row_ids() << 32 | baskets.values).searchsorted(pairs)
        units = np.zeros(len(baskets.values), np.int64)
        np.add.at(units, places, in_units(lines.values, decimals))
        return Amounts(Jagged(units, baskets.offsets), decimals)


def settled_groups(given: Sequence[Hashable]) -> tuple[Labels, Array]:
    """The groups in order, and the code of each. Whole numbers are numbers, so 9 precedes 10."""
    texts = list(map(cell_text, given))
    named: Sequence[Hashable] = texts if len(set(map(type, given))) > 1 else given
    if all(map(_INTEGER.fullmatch, texts)):
        named = list(map(int, texts))
    labels, _ = Labels.sort(list(set(named)))
    return labels, labels.find(named)


def _agreed(
    parts: Sequence[Array],
    owners: Array | None,
    found: Transactions,
    what: str,
    shown: Callable[[int], object],
) -> Array:
    """For each basket, the number that all its rows have, but for those that state none."""
    of_rows = np.concatenate(parts)
    if owners is None:
        return of_rows
    stated = of_rows != _UNSTATED
    if not stated.all():
        owners, of_rows = owners[stated], of_rows[stated]
    agreed = np.full(len(found), _UNSTATED, of_rows.dtype)
    agreed[owners[::-1]] = of_rows[::-1]
    if (differs := agreed[owners] != of_rows).any():
        row = int(differs.argmax())
        key = _key_of(found, owners[row])
        one, other = shown(int(agreed[owners[row]])), shown(int(of_rows[row]))
        raise InputError(
            f"the rows of basket {key!r} have two {what}, {one!r} and {other!r}; if they are two "
            "baskets, add that column to `transaction_column`"
        )
    return agreed


def _key_of(found: Transactions, basket: int) -> object:
    return found[basket : basket + 1].ids.tolist()[0]


def require_aligned(weights: Any, source: Any) -> None:
    """Weights go by position. A pandas Series must not say otherwise through its index."""
    if weights is not None and isinstance(source, set | frozenset):
        raise OptionError("`weights` follow the order of the baskets, and a set has none")
    if not hasattr(weights, "iloc"):
        return
    index, positions = weights.index.tolist(), list(range(len(weights)))
    if hasattr(source, "iloc"):
        misleads = index != source.index.tolist()
    elif isinstance(source, Transactions) and index != positions:
        ids = source.ids.tolist()
        misleads = index != ids and not set(ids).isdisjoint(index)
    else:
        misleads = index != positions and set(index) == set(positions)
    if misleads:
        raise OptionError(
            "`weights` is a Series whose index does not match the baskets: put it in their order "
            "with `reindex`, or give its `to_numpy()` to go by position"
        )


def with_weights(found: Transactions, weights: Any) -> Transactions:
    """With the option `weights`, which has one for each basket."""
    try:
        if hasattr(weights, "filled"):  # a masked weight is missing
            weights = weights.astype(float).filled(np.nan)
        numbers = np.asarray(weights if hasattr(weights, "__array__") else list(weights), float)
    except (TypeError, ValueError, OverflowError) as error:
        raise OptionError(f"`weights` is a list of whole numbers: {error}") from None
    if numbers.ndim != 1:
        raise OptionError(f"`weights` is one list of numbers, not of shape {numbers.shape}")
    if len(numbers) != len(found):
        raise OptionError(f"`weights` has {numbers.size:,} numbers for {len(found):,} baskets")
    sound = (numbers >= 0) & (numbers <= MOST_WEIGHT) & (numbers == np.floor(numbers))
    if not sound.all():
        row = int(sound.argmin())
        raise InputError(
            f"`weights` has {numbers[row]:.15g} for row {row + 1:,}; a weight is a whole number "
            f"from 0 to {MOST_WEIGHT:,}"
        )
    whole = numbers.astype(np.int64)
    amounts = found.amounts and Amounts.of(found.amounts.floats(), whole)
    return replace(found, weights=whole, amounts=amounts)


def without_long(
    found: Transactions, most: int | None, warn: Callable[[str], None]
) -> Transactions:
    """With the option `max_basket_len`."""
    if most is None or (short := found.baskets.lengths <= most).all():
        return found
    kept = found.take(short)
    message = too_long(found.total_weight - kept.total_weight, found.total_weight, most)
    warn(message)
    return replace(kept, doubts=(*kept.doubts, message))


def too_long(left_out: int, baskets: int, most: int) -> str:
    return f"left out {left_out:,} of {baskets:,} baskets, which have more than {most:,} items"
