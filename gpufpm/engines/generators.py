"""Generators: itemsets whose count rises when any one item is dropped.

A search skips every extension that leaves a count unchanged, which rules out most other sets.
The counts of the subsets settle the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from gpufpm.engines.job import Batch, Miner, Query
from gpufpm.engines.top_k import filtered
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.workspace import Workspace


class Generators(Miner):
    """The generators among the sets that `candidates` finds."""

    def __init__(
        self,
        query: Query,
        candidates: Callable[[Query], Miner],
        count_sets: CountSets,
        workspace: Workspace,
    ) -> None:
        self._query = query
        self._candidates = candidates
        self._count_sets = count_sets
        self._workspace = workspace

    def stream(self) -> Iterator[Batch]:
        return filtered(self._query, self._candidates, self._are_generators, self._workspace)

    def _are_generators(self, batch: Batch) -> Array:
        kept = np.zeros(len(batch.counts), bool)
        for rows, sets in batch.sets.by_length():
            for dropped in range(sets.shape[1]):
                subsets = Jagged.from_matrix(np.delete(sets, dropped, axis=1))
                rises = self._count_sets(subsets) > batch.counts[rows]
                rows, sets = rows[rises], sets[rises]
            kept[rows] = True
        return kept
