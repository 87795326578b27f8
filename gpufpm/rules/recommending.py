"""Items for baskets, from the rules whose antecedents they hold.

An *offer* is a rule with one item of its consequent. Offers are numbered from the best down. For
some thousands of baskets at a time, they are matched in that order against bitmaps of the baskets,
and a basket takes each item that it lacks until its list is full. A few baskets are looked up one
by one in an index instead.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from gpufpm.errors import InputError
from gpufpm.memory import require_memory
from gpufpm.model.arrow import from_numpy, from_objects
from gpufpm.model.categories import Categories
from gpufpm.model.column_types import Cells
from gpufpm.model.display import fitted, number_texts
from gpufpm.model.ids import Ids, KeyColumns
from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges
from gpufpm.model.labels import Labels
from gpufpm.model.per_basket import PerBasket
from gpufpm.model.result import Result
from gpufpm.model.shared_sets import expanded, item_total
from gpufpm.pickles import stable_pickle
from gpufpm.reading.entries import Entries, clean_label
from gpufpm.reading.reader import read
from gpufpm.rules.bitmaps import ItemBitmaps, add_bits, bitmap_of, bits_of
from gpufpm.rules.cart_index import CartIndex
from gpufpm.rules.rule import Rule, rules_from

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_MOST_BASKETS_AT_ONCE = 1 << 15
_FEW_BASKETS = 32
_PLAIN = (str, int, np.integer)
_MOST_BITS = 1 << 28  # in the bitmaps of the items
_TILE_WORDS = 1 << 15
_PRINTED_ITEMS = 10
_LEADING = ("basket", "rank", "item", "score")


@stable_pickle
class Recommendation(NamedTuple):
    item: Hashable
    score: float
    rule: Rule


@stable_pickle
@dataclass(frozen=True, eq=False)
class Reasons:
    """A column that has, for each item of a list, the rule that offers it."""

    rows: Jagged
    """Indices into `rules`."""
    rules: Result[Rule]

    @classmethod
    def concatenate(cls, parts: Sequence[Reasons]) -> Reasons:
        rows, rules = Jagged.concatenate([part.rows for part in parts]), parts[0].rules
        if all(part.rules is rules for part in parts):
            return cls(rows, rules)
        used = rules.concatenate([part.rules.take(part.rows.values) for part in parts])
        return cls(Jagged(np.arange(len(used)), rows.offsets), used)

    def __getitem__(self, rows: slice) -> Reasons:
        return Reasons(self.rows.slice(rows.start, rows.stop), self.rules)

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def take(self, rows: Array) -> Reasons:
        return Reasons(self.rows.take(rows), self.rules)


class _Items(Categories):
    """In Arrow they are encoded as the items of a set are."""

    def to_arrow(self) -> pa.Array:
        import pyarrow as pa

        return pa.DictionaryArray.from_arrays(from_numpy(self.codes), self.labels.array)


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(PerBasket[list[Recommendation]], Sequence[list[Recommendation]]):
    """For each basket, a list of `(item, score, rule)`, the best first.

    Its frames and named columns have a row for each item: the `basket`'s id, `rank` from 1, `item`,
    `score`, and the columns of the rule.
    """

    items: Jagged
    reasons: Reasons
    labels: Labels
    by: str
    """The column of the rules that gives the score."""

    _stored: ClassVar[Mapping[str, str]] = {"items": "items", "id": "origins", "rules": "reasons"}

    @classmethod
    def concatenate(cls, parts: Sequence[Recommendations]) -> Recommendations:
        if len({part.by for part in parts}) != 1:
            raise InputError("only recommendations with one and the same `by` can be joined")
        return super().concatenate(parts)

    def __repr__(self) -> str:
        return f"<Recommendations: {len(self.items.values):,} items for {len(self):,} baskets>"

    def __str__(self) -> str:
        shown = self._printed(_PRINTED_ITEMS)
        columns = {name: number_texts(cells) for name, cells in shown.items()}
        left, texts = len(self.items.values) - _PRINTED_ITEMS, ("item", "antecedent")
        more = [f"... and {left:,} more"] if left > 0 else []
        return "\n".join([self._summary, *fitted(columns, texts, *texts), *more])

    def __getitem__(self, key: Any) -> Any:
        """As in any table, except that a slice gives a list of lists."""
        if isinstance(key, slice):
            return list(super().__getitem__(key))
        if isinstance(key, int):  # a service asks for one list after another, so slice nothing
            basket = range(len(self))[key]
            return self._lists(basket, basket + 1)[0]
        return super().__getitem__(key)

    def equals(self, other: object) -> bool:
        if not isinstance(other, Recommendations) or len(self) != len(other):
            return False
        return self._by_item().equals(other._by_item())

    def to_arrow(self) -> pa.Table:
        table = self._by_item().to_arrow()
        return table.select(list(dict.fromkeys([*_LEADING, *table.column_names])))

    def to_pandas(self) -> pd.DataFrame:
        frame = self._by_item().to_pandas()
        return frame[list(dict.fromkeys([*_LEADING, *frame.columns]))]

    def _array(self, name: str) -> Array:
        return self._by_item()[name]

    def _columns(self) -> dict[str, Cells]:
        return {**self._printed(len(self.items.values))}

    def _by_item(self, most: int | None = None) -> Result[Rule]:
        """The rule of each item, or of the first ones, with the `_LEADING` columns as further."""
        rules = self.reasons.rules.take(self.reasons.rows.values[:most])
        places = np.arange(len(rules))
        baskets = self.items.offsets.searchsorted(places, side="right") - 1
        return rules._with(
            basket=self._ids.take(baskets),
            rank=places - self.items.offsets[baskets] + 1,
            item=_Items(self.items.values[:most], self.labels),
            score=rules[self.by],
        )

    def _printed(self, most: int) -> dict[str, Array]:
        table = self._by_item(most)
        antecedents = [", ".join(map(str, side)) for side in table["antecedent"]]
        return {
            "basket": table["basket"].astype(object),
            "item": table["item"],
            self.by: table["score"],
            "antecedent": np.array(antecedents, object),
        }

    def _rows(self) -> Iterator[list[Recommendation]]:
        return iter(self._lists(0, len(self)))

    def _lists(self, start: int, stop: int) -> list[list[Recommendation]]:
        offsets = self.items.offsets[start : stop + 1].tolist()
        places = slice(offsets[0], offsets[-1])
        items = self.labels.objects[self.items.values[places]]
        reasons, source = self.reasons.rows.values[places], self.reasons.rules
        taken = {name: cells.take(reasons) for name, cells in source._remembered_columns.items()}
        flat = (
            Recommendation(item, getattr(rule, self.by), rule)
            for item, rule in zip(items, rules_from(taken, source.labels), strict=True)
        )
        return [[*islice(flat, end - first)] for first, end in pairwise(offsets)]


class Offers:
    """The offers of some rules, ranked by the measure `by`."""

    def __init__(self, rules: Result[Rule], by: str) -> None:
        self._by = by
        antecedents, consequents = rules._sets()
        offers = item_total(consequents)
        codes = item_total(antecedents) * rules.labels.code_dtype.itemsize // max(len(rules), 1)
        needed = (192 + 2 * codes) * offers
        require_memory(needed, "ranking the rules", "keep fewer first, with `filter`")
        order = rules._order(by)
        order = order[(~np.isnan(rules[by]) & (rules["count"] > 0))[order]]
        offered = expanded(consequents.take(order))
        self._reasons = order[offered.row_ids()]
        self._items = offered.values.astype(np.int32)
        self._antecedents = expanded(antecedents.take(self._reasons))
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
        items, reasons = best.map(self._items), Reasons(best.map(self._reasons), rules)
        return Recommendations(items, reasons, rules.labels, self._by, origins=origins)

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
