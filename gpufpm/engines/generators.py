"""Generators: itemsets whose count rises when any one item is dropped.

A search skips every extension that leaves a count unchanged, which rules out most other sets.
The counts of the subsets settle the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gpufpm.engines.job import Batch, Miner, Query, Workspace
from gpufpm.engines.top_k import Leaders, descend
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Jagged

_GROWTH = 4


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
        if self._query.top_k is None:
            yield from map(self._sifted, self._candidates(self._query).stream())
        else:
            yield self._top(self._query.top_k)

    def _top(self, k: int) -> Batch:
        best = Batch.concatenate([])

        def thresholds() -> Iterator[int]:
            """The cuts of ever more candidates. At each, `best` holds every generator above it."""
            nonlocal best
            asked = k
            while True:
                miner = self._candidates(replace(self._query, top_k=asked))
                found = miner.collect(self._workspace.memory)
                best = self._sifted(found)
                if len(found.counts) < asked:
                    return
                yield int(found.counts.min())
                asked = _GROWTH * len(found.counts)

        def kth_count(_: Query, k: int) -> int:
            leaders = Leaders(k)
            leaders.add(best.counts)
            return leaders.kth

        cut = descend(self._query, thresholds(), kth_count, self._workspace)
        return best.take(best.counts >= cut.least)

    def _sifted(self, batch: Batch) -> Batch:
        kept = np.zeros(len(batch.counts), bool)
        for rows, sets in batch.sets.by_length():
            for dropped in range(sets.shape[1]):
                subsets = Jagged.from_matrix(np.delete(sets, dropped, axis=1))
                rises = self._count_sets(subsets) > batch.counts[rows]
                rows, sets = rows[rises], sets[rises]
            kept[rows] = True
        return batch.take(kept)
