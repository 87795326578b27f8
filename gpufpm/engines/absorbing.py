"""Closed and maximal sets of one part of the prefix tree, which cannot see the earlier items."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.engines.job import Batch, Miner, Query
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged

BYTES_A_CANDIDATE_ITEM = 96
"""Of the budget, for each item of the sets that one call counts."""


class Unabsorbed(Miner):
    """The sets of `later` that stay closed or maximal once the earlier ranks may join them.

    `earlier` has, for each of those ranks, a bound on its count together with any of the sets.
    """

    def __init__(
        self, later: Miner, earlier: Array, count_sets: CountSets, query: Query, memory: int
    ) -> None:
        self._later, self._earlier = later, earlier
        self._count_sets, self._query = count_sets, query
        self._most_items = memory // BYTES_A_CANDIDATE_ITEM

    def stream(self) -> Iterator[Batch]:
        return map(self._unabsorbed, self._later.stream())

    def _unabsorbed(self, batch: Batch) -> Batch:
        """The commonest ranks are tried first, since they absorb the most."""
        query = self._query
        untried = np.flatnonzero(self._earlier >= query.min_count)[::-1]
        while len(untried) and len(batch.counts):
            at_once = max(self._most_items // (len(batch.sets.values) + len(batch.counts)), 1)
            ranks, untried = untried[:at_once], untried[at_once:]
            absorbing = query.target.absorbing(batch.counts, query.min_count)
            owners, tried = np.nonzero(absorbing[:, None] <= self._earlier[ranks])
            supersets = Jagged.from_matrix(ranks[tried, None]).beside(batch.sets.take(owners))
            is_kept = np.ones(len(batch.counts), bool)
            is_kept[owners[self._count_sets(supersets) >= absorbing[owners]]] = False
            batch = batch.take(is_kept)
        return batch
