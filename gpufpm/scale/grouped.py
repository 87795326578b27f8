"""A miner of data in parts, which puts together what the shares of a division find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.engines.job import Batch, Miner, Query, too_many_itemsets
from gpufpm.engines.top_k import Cut, Leaders, descend, steep_steps
from gpufpm.model.jagged import spans
from gpufpm.scale.backend import Backend
from gpufpm.scale.division import Division, Search
from gpufpm.scale.first_pass import Counted
from gpufpm.workspace import Method, Workspace


class Grouped(Miner):
    """For generators, this may find more than them."""

    def __init__(
        self, data: Counted, backend: Backend, method: Method, workspace: Workspace, query: Query
    ) -> None:
        self._item_counts = data.item_counts
        self._divide = partial(Division, data, backend, method=method, workspace=workspace)
        self._workspace = workspace
        self._query = query

    def stream(self) -> Iterator[Batch]:
        with self._divided() as (division, cut):
            for batch in division.batches(partial(_stream, cut)):
                yield from self._coded(division, batch)

    def count(self) -> dict[int, int]:
        if self._query.top_k and self._query.target.depends_on_threshold:
            return super().count()
        with self._divided() as (division, (query, _)):
            sizes = sum(map(Counter, division.answers(partial(_count, query))), Counter[int]())
        return dict(sorted(sizes.items()))

    def collect(self, limit: int) -> Batch:
        if self._query.top_k and self._query.target.depends_on_threshold:
            return super().collect(limit)
        found: list[Batch] = []
        nbytes = 0
        with self._divided() as (division, (query, _)):
            for batch in division.answers(partial(_collect, query, limit)):
                nbytes += batch.nbytes
                if 2 * nbytes > limit:  # joining the batches copies them
                    raise too_many_itemsets(limit)
                found += self._coded(division, batch)
        return Batch.concatenate(found)

    def _coded(self, division: Division, batch: Batch) -> Iterator[Batch]:
        codes = division.codes.astype(np.min_scalar_type(-max(len(self._item_counts), 1)))
        for start, stop in spans(batch.sets.offsets, part_entries(self._workspace.memory)):
            sets = batch.sets.slice(start, stop).map(codes).sort_rows()
            yield Batch(sets, batch.counts[start:stop].copy())

    @contextmanager
    def _divided(self) -> Iterator[tuple[Division, Cut]]:
        """The cut of the query, and a division that serves it."""
        query, counts = self._query, self._item_counts[self._item_counts >= self._query.min_count]
        with ExitStack() as held:
            if query.top_k is None:
                yield held.enter_context(self._divide(query)), Cut(query, query.min_count)
                return
            divisions: list[Division] = []

            def kth_count(trial: Query, k: int) -> int:
                held.close()
                divisions[:] = [held.enter_context(self._divide(replace(trial, top_k=k)))]
                leaders = Leaders(k)
                for theirs in divisions[0].answers(partial(_leaders, trial, k)):
                    leaders.add(theirs.counts, theirs.numbers)
                return leaders.kth

            # High thresholds come first, since they leave few items to shuffle.
            first = int(np.sort(counts)[-query.top_k]) if query.top_k < len(counts) else 0
            thresholds = steep_steps(first, lowest=int(counts.min(initial=first)))
            cut = descend(query, thresholds, kth_count, self._workspace)
            yield divisions[0], cut


def _stream(cut: Cut, search: Search, workspace: Workspace) -> Iterator[Batch]:
    for batch in search(cut.query, workspace).stream():
        yield batch.take(batch.counts >= cut.least) if cut.least > cut.query.min_count else batch


def _count(query: Query, search: Search, workspace: Workspace) -> dict[int, int]:
    return search(query, workspace).count()


def _collect(query: Query, limit: int, search: Search, workspace: Workspace) -> Batch:
    return search(query, workspace).collect(limit)


def _leaders(trial: Query, k: int, search: Search, workspace: Workspace) -> Leaders:
    """The k highest counts of one share, without listing all the ties at the last."""
    leaders = Leaders(k)
    best = trial if trial.target.depends_on_threshold else replace(trial, top_k=k)
    for batch in search(best, workspace).stream():
        if best.top_k and (kth := workspace.kth_count):
            leaders.add(np.array([kth]), np.array([k]))
            for above in search(replace(trial, min_count=kth + 1), workspace).stream():
                leaders.add(above.counts)
            break
        leaders.add(batch.counts)
    return leaders
