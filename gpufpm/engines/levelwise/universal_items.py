"""Items that are in every basket change no count, so they are added only on output."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np

from gpufpm.counting.ranking import Ranking
from gpufpm.engines.job import Batch, Intervals, Share
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged

_MOST_COLUMNS_TO_EXCHANGE = 16


@frozen(eq=False)
class TreeItems(Ranking):
    """The frequent items, less those that every occupied basket holds, which are peeled off."""

    peeled: Array
    occupied: int
    """A number of baskets outside which no frequent item occurs."""
    min_count: int
    apart: Intervals | None
    """By rank."""

    @classmethod
    def choose(
        cls, item_counts: Array, min_count: int, occupied: int, apart: Intervals | None
    ) -> TreeItems:
        frequent = Ranking.of(item_counts, min_count)
        # An item that cannot join every itemset must stay in the tree.
        kept = len(frequent) if apart else np.searchsorted(frequent.counts, occupied)
        codes, peeled = np.split(frequent.codes, [kept])
        return cls(item_counts, codes, peeled, occupied, min_count, apart and apart.take(codes))


class Cores(NamedTuple):
    """Itemsets of one size, each of which stands for its unions with some of the peeled items."""

    sets: Array
    """A matrix of ranks."""
    counts: Array
    ranking: TreeItems
    added: range
    """How many of the peeled items a union may have."""

    def take(self, rows: Array) -> Cores:
        return self._replace(sets=self.sets[rows], counts=self.counts[rows])

    def batches(self, share: Share | None, most_items: int) -> Iterator[Batch]:
        """The unions that lie in the share."""
        if not len(self.sets):
            return
        for added in self.added:
            most = max(most_items // (self.sets.shape[1] + added), 1)
            choices = combinations(self.ranking.peeled.tolist(), added)
            while chosen := list(islice(choices, most)):
                extras = np.fromiter(chain.from_iterable(chosen), np.int32)
                step = most // len(chosen)
                for start in range(0, len(self.sets), step):
                    rows = slice(start, start + step)
                    sets = self._unions(rows, extras.reshape(len(chosen), added))
                    counts = np.repeat(self.counts[rows], len(chosen))
                    if share is not None:
                        inside = share.roots[_earliest(sets, share)].astype(bool)
                        sets, counts = sets[inside], counts[inside]
                    if len(sets):
                        yield Batch(Jagged.from_matrix(sets), counts)

    def sizes(self, share: Share | None) -> Counter[int]:
        """How many unions in the share have each size. Lists none of them."""
        sizes: Counter[int] = Counter()
        for counts, ways in self._kinds(share):
            for added, unions in zip(self.added, ways, strict=True):
                sizes[self.sets.shape[1] + added] += len(counts) * unions
        return +sizes

    def tally(self, share: Share | None) -> Counter[int]:
        """How many unions in the share have each count."""
        tally: Counter[int] = Counter()
        for counts, ways in self._kinds(share):
            distinct, cores = np.unique(counts, return_counts=True)
            for count, number in zip(distinct.tolist(), cores.tolist(), strict=True):
                tally[count] += number * sum(ways)
        return +tally

    def _unions(self, rows: slice, extras: Array) -> Array:
        """Each of these cores with each row of `extras`, as rows of ascending codes."""
        cores, codes = self.sets[rows], self.ranking.codes
        narrow = np.min_scalar_type(max(codes.max(initial=0), extras.max(initial=0)))
        columns = np.empty((cores.shape[1] + extras.shape[1], len(cores), len(extras)), narrow)
        columns[: cores.shape[1], :, :] = codes.astype(narrow).take(cores.T)[:, :, None]
        columns[cores.shape[1] :, :, :] = extras.T[:, None, :]
        return _sorted_rows(columns.reshape(len(columns), -1))

    def _kinds(self, share: Share | None) -> Iterator[tuple[Array, list[int]]]:
        """Counts of cores that have equally many unions in the share, and how many by size."""
        peeled = self.ranking.peeled
        total = len(peeled)
        if share is None:
            yield self.counts, [comb(total, added) for added in self.added]
            return
        peeled = peeled[np.argsort(share.order[peeled])]
        kinds = np.full(len(self.sets), 2 * total)  # all peeled items precede the empty core
        if self.sets.shape[1]:
            earliest = _earliest(self.ranking.codes[self.sets], share)
            kinds = 2 * np.searchsorted(share.order[peeled], share.order[earliest])
            kinds += share.roots[earliest]
        for kind in np.unique(kinds).tolist():
            before, core_is_root = divmod(kind, 2)
            roots = np.flatnonzero(share.roots[peeled[:before]]).tolist()
            # A union starts with its core, or with one of the peeled items before that.
            ways = [
                core_is_root * comb(total - before, added)
                + sum(comb(total - 1 - root, added - 1) for root in roots if added)
                for added in self.added
            ]
            yield self.counts[kinds == kind], ways


def _sorted_rows(columns: Array) -> Array:
    """The int32 matrix with these columns, each row sorted."""
    if len(columns) > _MOST_COLUMNS_TO_EXCHANGE:
        return np.sort(columns.T.astype(np.int32, order="C"))
    for placed in range(1, len(columns)):  # insertion sort of all rows at once: NumPy's is per row
        for left in reversed(range(placed)):
            least = np.minimum(columns[left], columns[left + 1])
            np.maximum(columns[left], columns[left + 1], out=columns[left + 1])
            columns[left] = least
    return columns.T.astype(np.int32, order="C")


def _earliest(sets: Array, share: Share) -> Array:
    earliest: Array = sets[np.arange(len(sets)), share.order[sets].argmin(axis=1)]
    return earliest
