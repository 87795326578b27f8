"""Items for baskets, from the rules whose antecedents they hold.

An *offer* is a rule with one item of its consequent. Offers are numbered from the best down. For
some thousands of baskets at a time, they are matched in that order against bitmaps of the baskets,
and a basket takes each item that it lacks until its list is full. A few baskets are looked up one
by one in an index instead.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from gpufpm.errors import InputError, optional_module
from gpufpm.memory import require_memory
from gpufpm.model.arrow import from_numpy, from_objects
from gpufpm.model.display import fitted, number_texts
from gpufpm.model.ids import Ids, KeyColumns, Positions
from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges, spans
from gpufpm.model.result import Result
from gpufpm.pickles import stable_pickle
from gpufpm.reading.entries import Entries, clean_label
from gpufpm.reading.reader import read
from gpufpm.rules.bitmaps import ItemBitmaps, add_bits, bitmap_of, bits_of
from gpufpm.rules.cart_index import CartIndex
from gpufpm.rules.rule import Rule, rules_from

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

_MOST_BASKETS_AT_ONCE = 1 << 15
_FEW_BASKETS = 32
_PLAIN = (str, int, np.integer)
_MOST_BITS = 1 << 28  # in the bitmaps of the items
_TILE_WORDS = 1 << 15
_PRINTED_ITEMS = 10
_LISTS_AT_ONCE = 1 << 14


@stable_pickle
class Recommendation(NamedTuple):
    item: Hashable
    score: float
    rule: Rule


@stable_pickle
@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(Sequence[list[Recommendation]]):
    """For each basket, a list of `(item, score, rule)`, the best first."""

    _items: Jagged
    _reasons: Array
    """For each item, its row in `_rules`."""
    _rules: Result[Rule]
    _by: str
    _origins: Ids | None = None
    """What `ids` gives, unless that is 0, 1, 2 and so on."""

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"<Recommendations: {len(self._reasons):,} items for {len(self):,} baskets>"

    def __str__(self) -> str:
        shown = np.arange(min(len(self._reasons), _PRINTED_ITEMS))
        rules = self._rules.take(self._reasons[shown])
        baskets = self._ids.take(self._items.offsets.searchsorted(shown, side="right") - 1)
        columns = {
            "basket": [*map(str, baskets.to_numpy())],
            "item": [str(rules.labels[code]) for code in self._items.values[shown]],
            self._by: number_texts(rules[self._by]),
            "antecedent": [", ".join(map(str, rule.antecedent)) for rule in rules],
        }
        texts = "item", "antecedent"
        more = [f"... and {left:,} more"] if (left := len(self._reasons) - len(shown)) else []
        return "\n".join([repr(self)[1:-1], *fitted(columns, texts, *texts), *more])

    def __iter__(self) -> Iterator[list[Recommendation]]:
        for start, stop in spans(self._items.offsets, _LISTS_AT_ONCE):
            yield from self._lists(start, stop)

    @overload
    def __getitem__(self, index: int) -> list[Recommendation]: ...
    @overload
    def __getitem__(self, index: slice) -> list[list[Recommendation]]: ...
    def __getitem__(self, index: int | slice) -> Any:
        baskets = range(len(self))[index]
        if not isinstance(baskets, range):
            return self._lists(baskets, baskets + 1)[0]
        if baskets.step == 1 and baskets:
            return self._lists(baskets.start, baskets.stop)
        return [self[basket] for basket in baskets]

    @property
    def ids(self) -> Array:
        """Of the baskets: what `Transactions.ids` gives, or the index of a pandas frame."""
        return self._ids.to_numpy()

    def to_arrow(self) -> pa.Table:
        """A row for each item: the `basket`'s id, `rank` from 1, `item`, `score`, and the rule."""
        import pyarrow as pa

        rules, items = self._rules.take(self._reasons), self._items
        labels = pa.DictionaryArray.from_arrays(from_numpy(items.values), rules.labels.array)
        table = rules.to_arrow()
        for place, (name, column) in enumerate(self._leading(rules).items()):
            table = table.add_column(place, name, labels if name == "item" else from_numpy(column))
        return table.add_column(0, "basket", self._ids.take(items.row_ids()).to_arrow())

    def to_pandas(self) -> pd.DataFrame:
        """The same table, in which the sides of a rule are tuples of labels."""
        rules = self._rules.take(self._reasons)
        pandas, frame = optional_module("pandas", "gpufpm[pandas]"), rules.to_pandas()
        for place, (name, column) in enumerate(self._leading(rules).items()):
            cells = rules.labels.objects[column] if name == "item" else column
            try:
                frame.insert(place, name, cells)
            except UnicodeError:  # pandas keeps text in Arrow, which has no lone surrogates
                frame.insert(place, name, pandas.Series(cells, dtype=object))
        frame.insert(0, "basket", self._ids.take(self._items.row_ids()).to_numpy())
        return frame

    def to_polars(self) -> pl.DataFrame:
        """The same table, in which the sides of a rule are lists of labels."""
        frame: pl.DataFrame = optional_module("polars", "polars").from_arrow(self.to_arrow())
        return frame

    @property
    def _ids(self) -> Ids:
        return self._origins or Positions(range(len(self)))

    def _leading(self, rules: Result[Rule]) -> dict[str, Array]:
        baskets = self._items.row_ids()
        return {
            "rank": np.arange(len(baskets)) - self._items.offsets[baskets] + 1,
            "item": self._items.values,
            "score": rules[self._by],
        }

    def _lists(self, start: int, stop: int) -> list[list[Recommendation]]:
        offsets = self._items.offsets[start : stop + 1].tolist()
        places = slice(offsets[0], offsets[-1])
        items = self._rules.labels.objects[self._items.values[places]]
        reasons, columns = self._reasons[places], self._rules._remembered_columns
        taken = {name: cells.take(reasons) for name, cells in columns.items()}
        rules = rules_from(taken, self._rules.labels)
        flat = (
            Recommendation(item, getattr(rule, self._by), rule)
            for item, rule in zip(items, rules, strict=True)
        )
        return [[*islice(flat, end - first)] for first, end in pairwise(offsets)]


class Offers:
    """The offers of some rules, ranked by the measure `by`."""

    def __init__(self, rules: Result[Rule], by: str) -> None:
        self._by = by
        antecedents, consequents = rules._sets()
        offers = len(consequents.values)
        needed = (176 + 2 * antecedents.nbytes // max(len(rules), 1)) * offers
        require_memory(needed, "ranking the rules", "keep fewer first, with `filter`")
        order = rules._order(by)
        order = order[(~np.isnan(rules[by]) & (rules["count"] > 0))[order]]
        consequents = consequents.take(order)
        self._reasons = order[consequents.row_ids()]
        self._items = consequents.values.astype(np.int32)
        self._antecedents = antecedents.take(self._reasons)
        self._in_rules = np.zeros(len(rules.labels), bool)
        self._in_rules[self._items] = self._in_rules[self._antecedents.values] = True

    def recommend(self, rules: Result[Rule], data: Any, top: int) -> Recommendations:
        origins = None
        if _are_plain_carts(data) and len(data) <= _FEW_BASKETS:
            carts = [rules.labels.find(set(map(clean_label, cart)) - {None}) for cart in data]
            lists = [self._index.best(codes[codes >= 0], top) for codes in carts]
            best = Jagged.from_lengths(np.concatenate(lists), [*map(len, lists)])
        else:
            rows, labels, origins = _carts(data)
            best = self._best_of_many(self._coded(rules, rows, labels), top)
        if rules.added:  # their names may be those of an offer's own columns
            rules = replace(rules, added={})
        reasons = self._reasons[best.values]
        return Recommendations(best.map(self._items), reasons, rules, self._by, origins)

    @cached_property
    def _index(self) -> CartIndex:
        needed = 100 * len(self._items) + 32 * len(self._antecedents.values)
        require_memory(needed, "the index of the rules", "keep fewer first, with `filter`")
        return CartIndex(self._antecedents, self._items, len(self._in_rules))

    def _best_of_many(self, baskets: Jagged, top: int) -> Jagged:
        items = max(int(self._in_rules.sum()), 1)
        step = min(max(_MOST_BITS // items, 64), _MOST_BASKETS_AT_ONCE)
        starts = range(0, len(baskets), step)
        return Jagged.concatenate([self._best(baskets.slice(at, at + step), top) for at in starts])

    def _coded(self, rules: Result[Rule], rows: Jagged, labels: Sequence[Hashable]) -> Jagged:
        """The baskets in the rules' codes, without the items that no rule holds."""
        baskets = rows.map(rules.labels.find(labels))
        return baskets.keep(np.append(self._in_rules, False)[baskets.values])

    def _best(self, baskets: Jagged, top: int) -> Jagged:
        """For each basket, the best offer of each of its `top` items."""
        bitmaps = ItemBitmaps(baskets, len(self._in_rules))
        absent = self._antecedents.row_sums(~bitmaps.occurs[self._antecedents.values])
        offers = np.flatnonzero(absent == 0)
        antecedents = self._antecedents.take(offers)
        items, lines = np.unique(self._items[offers], return_inverse=True)
        served = bitmaps.of_items(items)  # the baskets that hold an item, or have it in their list
        top = min(top, len(items))
        listed = np.zeros(64 * bitmaps.words, np.int64)
        with_room = bitmap_of(listed < top)

        found = [np.empty(0, np.int64)]
        tile = max(_TILE_WORDS // bitmaps.words, 1)
        for start in range(0, len(offers), tile):
            fits = bitmaps.holding(antecedents.slice(start, start + tile))
            fits &= ~served.take(lines[start : start + tile], axis=0)
            fits &= with_room
            if not fits.any():
                continue
            places, takers = bits_of(fits)
            places += start
            # Several offers of a tile may bring one item to one basket.
            bits, first = np.unique(lines[places] * len(listed) + takers, return_index=True)
            add_bits(served, bits)
            found.append(takers[first] << 32 | offers[places[first]])
            np.add.at(listed, takers[first], 1)
            with_room = bitmap_of(listed < top)
        return _lowest(np.concatenate(found), len(baskets), top)


def _are_plain_carts(data: Any) -> bool:
    """These need no `read`, whose search for titles and totals is slow and beside the point."""
    return (
        isinstance(data, list | tuple)
        and len(data) > 0
        and all(isinstance(cart, list | tuple | set | frozenset) for cart in data)
        and all(issubclass(kind, _PLAIN) for kind in set(map(type, chain.from_iterable(data))))
    )


def _carts(data: Any) -> tuple[Jagged, Sequence[Hashable], Ids | None]:
    """Their rows of codes, the labels of those, and their ids."""
    if _are_plain_carts(data):
        entries = Entries.from_lists(data)
        entries = entries.relabel(map(clean_label, entries.labels))
        return entries.rows, entries.labels, None
    is_list = isinstance(data, list | tuple | set | frozenset)
    if is_list and data and all(isinstance(one, str) for one in data):  # `read` would see files
        raise InputError(f"`recommend` takes a list of baskets; for one, give {[list(data)]}")
    given = read(data)
    is_indexed = hasattr(data, "iloc") and not given.origins and len(data) == len(given)
    return given.baskets, given.labels, _keys_of(data.index) if is_indexed else given.origins


def _keys_of(index: pd.Index) -> KeyColumns:
    """In pandas, a row for each basket has its id in the index, as `crosstab` leaves it."""
    import pyarrow as pa

    levels = [from_objects(index.get_level_values(at).tolist()) for at in range(index.nlevels)]
    names = [str(name or at) for at, name in enumerate(index.names)]
    return KeyColumns(pa.StructArray.from_arrays(levels, names) if levels[1:] else levels[0])


def _lowest(keys: Array, baskets: int, top: int) -> Jagged:
    """From keys of a basket and an offer, the `top` lowest offers of each basket."""
    keys.sort()
    lengths = np.bincount(keys >> 32, minlength=baskets)
    kept = np.minimum(lengths, top)
    return Jagged.from_lengths(keys[ranges(offsets_of(lengths)[:-1], kept)] & 0xFFFFFFFF, kept)
