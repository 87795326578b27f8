"""The best items for carts, from the rules whose antecedents they hold.

An *offer* is a rule with one item of its consequent. Offers are numbered from the best down. For
some thousands of carts at a time, they are matched in that order against bitmaps of the carts,
and a cart takes each item that it lacks until its list is full. A few carts are looked up one
by one in an index instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged, offsets_of, ranges
from gpufpm.model.result import Result
from gpufpm.model.shared_sets import SharedSets, expanded, item_total
from gpufpm.rules.bitmaps import ItemBitmaps, add_bits, bitmap_of, bits_of
from gpufpm.rules.cart_index import CartIndex

_MOST_CARTS_AT_ONCE = 1 << 15
_MOST_BITS = 1 << 28  # in the bitmaps of the items
_TILE_WORDS = 1 << 15
_LOW_HALF = 0xFFFFFFFF


class Offers:
    """The offers of some rules, ranked by the measure `by`. Carts are rows of the rules' codes."""

    def __init__(self, rules: Result, by: str) -> None:
        antecedents, consequents = rules._sets()
        assert isinstance(antecedents, SharedSets)
        offers = item_total(consequents)
        codes = item_total(antecedents) * rules.labels.code_dtype.itemsize // max(len(rules), 1)
        needed = (192 + 2 * codes) * offers
        require_memory(needed, "ranking the rules", "keep fewer first, with `filter`")
        order = rules._order(by)
        order = order[(~np.isnan(rules[by]) & (rules["count"] > 0))[order]]
        offered = expanded(consequents.take(order))
        reasons = order[offered.row_ids()]
        # Of the rules in which one antecedent offers one item, only the best can ever be taken.
        pairs = antecedents.indices[reasons].astype(np.int64) * len(rules.labels) + offered.values
        firsts = np.sort(np.unique(pairs, return_index=True)[1])
        self.reasons = reasons[firsts]
        """For each offer, the index of its rule."""
        self.items = offered.values[firsts].astype(np.int32)
        self._antecedents = expanded(antecedents.take(self.reasons))
        self.in_rules = np.zeros(len(rules.labels), bool)
        """Flags for the items that matter in a cart."""
        self.in_rules[self.items] = self.in_rules[self._antecedents.values] = True

    def __len__(self) -> int:
        return len(self.items)

    def best_of_few(self, carts: Jagged, top: int) -> Jagged:
        """As `best`, and quicker once the first call has built the index."""
        lists = [self._index.best(carts[row], top) for row in range(len(carts))]
        return Jagged.from_lengths(np.concatenate(lists), [*map(len, lists)])

    def best(self, carts: Jagged, top: int, stop: int | None = None) -> Jagged:
        """For each cart, the best offer of each of its `top` items, among those before `stop`."""
        lists = (
            _lowest(self._taken(some, top, stop), len(some), top) for _, some in self._runs(carts)
        )
        return Jagged.concatenate(list(lists))

    def of_held_items(self, baskets: Jagged, rows: Array, items: Array) -> Array:
        """For items of these rows, the best offer of each to the rest of its basket, or `len`."""
        found = [np.empty(0, np.int64)]
        for first, some in self._runs(baskets):
            found.append(self._taken(some, len(self.in_rules), held=True) + (first << 32))
        pairs = np.concatenate(found)
        offers = pairs & _LOW_HALF
        pairs += self.items[offers] - offers
        order = pairs.argsort()
        pairs, offers = np.append(pairs[order], -1), np.append(offers[order], len(self))
        wanted = rows << 32 | items.astype(np.uint32)
        places = pairs[:-1].searchsorted(wanted)
        return np.where(pairs[places] == wanted, offers[places], len(self))

    @cached_property
    def _index(self) -> CartIndex:
        needed = 100 * len(self.items) + 32 * len(self._antecedents.values)
        require_memory(needed, "the index of the rules", "keep fewer first, with `filter`")
        return CartIndex(self._antecedents, self.items, len(self.in_rules))

    def _runs(self, carts: Jagged) -> Iterator[tuple[int, Jagged]]:
        """As many carts at a time as fit in bitmaps, without the items that no rule holds."""
        items = max(int(self.in_rules.sum()), 1)
        step = min(max(_MOST_BITS // items, 64), _MOST_CARTS_AT_ONCE)
        for first in range(0, len(carts), step):
            some = carts.slice(first, first + step)
            matter = self.in_rules.take(some.values)
            yield first, some if matter.all() else some.keep(matter)

    def _taken(self, carts: Jagged, top: int, stop: int | None = None, held: bool = False) -> Array:
        """Keys of a cart and the best offer of an item, for at least the `top` items of each.

        The items are those that the cart lacks or, with `held`, those that it holds.
        """
        bitmaps = ItemBitmaps(carts, len(self.in_rules))
        antecedents = self._antecedents.slice(0, len(self) if stop is None else stop)
        offers = np.flatnonzero(antecedents.row_sums(~bitmaps.occurs[antecedents.values]) == 0)
        antecedents = antecedents.take(offers)
        items, lines = np.unique(self.items[offers], return_inverse=True)
        # For each item, the carts that have no use for it, or have it in their list.
        served = ~bitmaps.of_items(items) if held else bitmaps.of_items(items)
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
            # Several offers of a tile may bring one item to one cart.
            bits, first = np.unique(lines[places] * len(listed) + takers, return_index=True)
            add_bits(served, bits)
            found.append(takers[first] << 32 | offers[places[first]])
            np.add.at(listed, takers[first], 1)
            with_room = bitmap_of(listed < top)
        return np.concatenate(found)


def _lowest(keys: Array, carts: int, top: int) -> Jagged:
    """From keys of a cart and an offer, the `top` lowest offers of each cart."""
    keys.sort()
    lengths = np.bincount(keys >> 32, minlength=carts)
    kept = np.minimum(lengths, min(top, len(keys)))
    return Jagged.from_lengths(keys[ranges(offsets_of(lengths)[:-1], kept)] & _LOW_HALF, kept)
