"""Making baskets of pieces: in memory, in spill files and on a cluster alike.

1. `survey` tells of each piece what must be decided for all together. Surveys add up.
2. `Source.joiner` decides it: the codes of items, groups and customers, the unit of values, and the
   reading of times.
3. `Joiner.conformed` applies that to a piece.
4. `Joiner.joined` makes one basket of the rows of each key. In memory it gets all the pieces, and
   otherwise the rows that were dealt to one bucket by their keys.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model import amounts
from gpufpm.model.ids import Ids, joined_ids
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.merging import merge_items, merge_rows
from gpufpm.model.transactions import Transactions
from gpufpm.reading.basket_columns import BasketColumn
from gpufpm.reading.entries import indices_in, new_index
from gpufpm.reading.pieces import KEYS, NO_LABELS, is_identity, recode, with_keys
from gpufpm.reading.spellings import KeyRules, Spellings


@frozen
class Survey:
    tallies: Mapping[str, Counter[Any]] = field(default_factory=dict)
    """Of each of the baskets' columns."""
    values: Array | None = None
    """What decides their unit."""

    def __add__(self, other: Survey | int) -> Survey:
        if not isinstance(other, Survey):  # the zero with which `sum` starts
            return self
        tallies = {name: tally.copy() for name, tally in self.tallies.items()}
        for name, tally in other.tallies.items():
            tallies.setdefault(name, Counter()).update(tally)
        values = [each for each in (self.values, other.values) if each is not None]
        return Survey(tallies, np.sum(values, axis=0) if values else None)

    __radd__ = __add__


def survey(columns: Sequence[BasketColumn], piece: Transactions) -> Survey:
    tallies = {column.name: column.tally(piece) for column in columns}
    if not piece.amounts:
        return Survey(tallies)
    weights, values = piece.further.get("weight_column"), piece.amounts.units
    repeats = None if weights is None else weights.repeat(values.lengths)
    return Survey(tallies, amounts.survey(values.values, repeats))


@frozen
class Joiner:
    codes: Array
    """The code of each item's number."""
    reorders: bool
    """Whether the codes lack the order that the pieces' own had."""
    columns: Sequence[BasketColumn]
    decimals: int | None
    """Of the values, if there are any."""
    keys: KeyRules | None
    """Unless each row is a basket."""

    def conformed(self, piece: Transactions) -> Transactions:
        """A numbered piece with the final codes, units and numbers for its columns."""
        rows, units = piece.baskets, None
        if piece.amounts:
            assert self.decimals is not None
            units = amounts.in_units(piece.amounts.units.values, self.decimals)
        if self.reorders and units is None:
            rows, _ = merge_items(rows, self.codes, None)
        elif rows.values.dtype != np.int32 or not is_identity(self.codes):
            rows = recode(self.codes, rows)
        numbers = {each.option: each.numbers(piece.further[each.option]) for each in self.columns}
        if self.keys and self.keys.implied:
            from gpufpm.reading.keys import keys_of_numbers

            key = [numbers[f"{name}_column"] for name in self.keys.implied]
            piece = with_keys(piece, keys_of_numbers(key, piece.further[KEYS].origins))
        values = None if units is None else self._amounts(Jagged(units, rows.offsets))
        return replace(piece, baskets=rows, amounts=values)._with(**numbers)

    def joined(self, pieces: Iterable[Transactions]) -> Transactions:
        """Conformed pieces as baskets, in the order in which they first appear, without labels.

        Any warning about merged keys is in their `doubts`.
        """
        pieces, notes = list(filter(len, pieces)), list[str]()
        rows = Jagged.concatenate([piece.baskets for piece in pieces])
        units = None
        if self.decimals is not None:
            parts = [piece.amounts.units for piece in pieces if piece.amounts]
            units = Jagged.concatenate(parts or [Jagged.empty(np.int64)])
        numbers = [each.concatenated(pieces) for each in self.columns]
        owners, ids = self._owners(pieces, rows, notes.append)
        del pieces  # they are as large as the baskets
        baskets = int(owners.max(initial=-1)) + 1
        if baskets < len(rows) or units is not None:
            rows, units = merge_rows(rows, owners, baskets, units)
        values = None if units is None else self._amounts(units)
        found = Transactions(rows, NO_LABELS, tuple(notes), origins=ids, amounts=values)

        def name_of(basket: int) -> object:
            if not self.keys or not self.keys.implied:
                return found[basket : basket + 1].ids.tolist()[0]
            row, pairs = np.argmax(owners == basket), zip(self.columns, numbers, strict=True)
            return tuple(
                each.shown(own[row]) for each, own in pairs if each.name in self.keys.implied
            )

        for column, of_rows in zip(self.columns, numbers, strict=True):
            found = column.given_to(found, _agreed(column, of_rows, owners, baskets, name_of))
        return found

    def _owners(
        self, pieces: Sequence[Transactions], rows: Jagged, warn: Callable[[str], None]
    ) -> tuple[Array, Ids | None]:
        """The basket of each row, and the id of each basket."""
        if self.keys and pieces:
            from gpufpm.reading.key_joining import join_keys

            owners, keys = join_keys([each.further[KEYS] for each in pieces], rows, self.keys, warn)
            return owners, None if self.keys.implied else keys
        saved = [piece.origins for piece in pieces if piece.origins]
        return np.arange(len(rows), dtype=np.int32), joined_ids(saved) if saved else None

    def _amounts(self, units: Jagged) -> amounts.Amounts:
        assert self.decimals is not None
        return amounts.Amounts(units, self.decimals)


def _agreed(
    column: BasketColumn,
    of_rows: Array,
    owners: Array,
    baskets: int,
    name_of: Callable[[int], object],
) -> Array:
    """For each basket, the number that all its rows have, but for those that state none."""
    agreed = of_rows
    if baskets < len(of_rows):
        agreed = np.empty(baskets, of_rows.dtype)
        agreed[owners] = of_rows  # for the baskets in which no row states one
        stated = column.is_stated(of_rows)
        owners, of_rows = owners[stated], of_rows[stated]
        agreed[owners[::-1]] = of_rows[::-1]
        others = np.flatnonzero(agreed[owners] != of_rows)
        if column.leeway is not None:
            stamped = agreed.copy()
            np.minimum.at(agreed, owners[others], of_rows[others])
            np.maximum.at(stamped, owners[others], of_rows[others])
            owners, of_rows = np.arange(baskets), stamped
            others = np.flatnonzero(stamped - agreed >= column.leeway)
        if len(others):
            basket = owners[others[0]]
            raise InputError(
                f"the rows of basket {name_of(basket)!r} have two {column.name}s, "
                f"{column.shown(agreed[basket])!r} and {column.shown(of_rows[others[0]])!r}; if "
                "they are two baskets, add that column to `transaction_column`"
            )
    if column.required and not (stated := column.is_stated(agreed)).all():
        raise InputError(
            f"basket {name_of(int(stated.argmin()))!r} has no {column.name} in any of its rows; "
            "fill in or remove such baskets"
        )
    return agreed


def merged_labels(labels: Sequence[Hashable], spellings: Spellings) -> tuple[Labels, Array]:
    """The labels that remain, and the code among them of each of the old."""
    index = new_index()
    places = indices_in(index, (spellings.get(label, label) for label in labels), len(labels))
    ordered, codes = Labels.sort(list(index))
    return ordered, codes[places]


def respelled(table: Array, found: Transactions) -> Transactions:
    """Recoded by a table that sends several items to one."""
    rows, units = merge_items(found.baskets, table, found.amounts.units if found.amounts else None)
    return replace(found, baskets=rows, amounts=found._in_units(units))
