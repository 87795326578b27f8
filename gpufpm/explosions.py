"""Why there are so many itemsets: a few long baskets, or items that are in nearly every basket.

A cause is named only after a trial without it, so the count that goes with a suggestion is exact.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gpufpm.database import Database
from gpufpm.engines.job import Batch
from gpufpm.errors import TooLargeError
from gpufpm.model.jagged import Array
from gpufpm.pickles import stable_pickle
from gpufpm.progress import OutOfTime

PLENTY = 10_000_000
"""Itemsets. Nobody who is choosing options wants more."""
FACTOR = 10
"""A cause makes the itemsets at least so many times as many."""
_FEW_SHARE = 20  # one basket in so many is few, and so are a handful
_HANDFUL = 10
_NONE = np.empty(0, np.int64)
_NEARLY_ALL = (0.9, 0.95, 0.99, 1.0)
_ROUND_LENGTHS = [digit * 10**power for power in range(1, 7) for digit in (1, 2, 3, 5)]


@stable_pickle
class Cause(NamedTuple):
    """What makes the itemsets many, and how many they are without it."""

    max_basket_len: int | None
    long_baskets: int
    """How many baskets are longer."""
    common_items: tuple[Hashable, ...]
    exclude: tuple[Hashable, ...]
    """Those, and the labels that were excluded already."""
    itemsets: int

    @property
    def description(self) -> str:
        baskets = f"{_some(self.long_baskets, 'basket')} of over {self.max_basket_len} items"
        items = f"{_some(len(self.common_items), 'item')} in nearly every basket"
        return self._joined(baskets, items)

    @property
    def suggestion(self) -> str:
        reading = f"read the data with `max_basket_len={self.max_basket_len}`"
        mining = f"mine with `exclude={list(self.exclude)!r}`"
        return f"{self._joined(reading, mining)}, which gives {_some(self.itemsets, 'itemset')}"

    def _joined(self, of_baskets: str, of_items: str) -> str:
        parts = (of_baskets, self.long_baskets), (of_items, self.common_items)
        return " and ".join(text for text, applies in parts if applies)


class Trials:
    """Mines `database` without one possible cause after another.

    `stream` gives the itemsets of a narrowed database. The items `excluded` are left out of each,
    and those `included` out of none.
    """

    def __init__(
        self,
        database: Database,
        stream: Callable[[Database], Iterable[Batch]],
        included: Array,
        excluded: Array,
    ) -> None:
        self._database, self._stream = database, stream
        self._included, self._excluded = included, excluded

    def cause(self, most: int, proven: bool) -> Cause | None:
        """The mildest suggestion that leaves `most` itemsets or fewer, if one is found in time.

        `proven` says that there are `FACTOR` times as many without a suggestion.
        """
        found = None
        with suppress(OutOfTime):
            for cause in self._causes(most):
                if not (proven or found or self._count(None, _NONE, FACTOR * most) is None):
                    break
                found = cause
        return found

    def _causes(self, most: int) -> Iterator[Cause]:
        """Ever milder suggestions of the first kind that works."""
        by_length = self._database.length_counts()
        lengths, tiers = _cuts(by_length), self._tiers()
        labels = self._database.labels
        kinds: list[list[tuple[int | None, Array]]] = [
            [(longest, _NONE) for longest in lengths],
            [(None, codes) for codes in tiers],
            [(longest, codes) for longest in lengths for codes in tiers[:1]],
        ]
        for suggestions in kinds:
            worked = False
            for longest, codes in suggestions:
                if (itemsets := self._count(longest, codes, most)) is None:
                    break
                most, worked = min(most, FACTOR * itemsets or most), True
                yield Cause(
                    max_basket_len=longest,
                    long_baskets=int(by_length[longest + 1 :].sum()) if longest else 0,
                    common_items=tuple(labels[code] for code in codes),
                    exclude=tuple(labels[code] for code in np.union1d(codes, self._excluded)),
                    itemsets=itemsets,
                )
            if worked:
                return

    def _tiers(self) -> list[Array]:
        """The items that are in nearly every basket, in ever stricter senses. Never all of them."""
        shares = self._database.item_counts() / max(len(self._database), 1)
        shares[self._included] = shares[self._excluded] = 0
        items = np.count_nonzero(shares)
        tiers = (np.flatnonzero(shares >= share) for share in _NEARLY_ALL)
        return list({len(codes): codes for codes in tiers if 0 < len(codes) < items}.values())

    def _count(self, longest: int | None, codes: Array, most: int) -> int | None:
        """None past `most`. A stream, unlike a count, can be left there."""
        database = self._database.up_to(longest) if longest else self._database
        itemsets = 0
        with suppress(TooLargeError):
            for batch in self._stream(database.without(np.union1d(codes, self._excluded))):
                if (itemsets := itemsets + len(batch.counts)) > most:
                    return None
            return itemsets
        return None


def _cuts(by_length: Array) -> list[int]:
    """Ascending values of `max_basket_len` that each leave out fewer baskets, and only few."""
    baskets = int(by_length.sum())
    longer = baskets - by_length.cumsum()
    few = max(baskets // _FEW_SHARE, min(baskets // 3, _HANDFUL))
    lowest = max(int((longer <= few).argmax()), 1)
    lengths = [lowest, *(length for length in _ROUND_LENGTHS if length > lowest)]
    cuts = {int(longer[length]): length for length in lengths if length < len(longer)}
    return [length for left_out, length in cuts.items() if left_out]


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
