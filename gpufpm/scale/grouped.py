"""A miner of data in parts, which puts together what the shares of a division find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.engines.job import Batch, Method, Miner, Query, Workspace, too_many_itemsets
from gpufpm.model.jagged import Array, spans
from gpufpm.scale.backend import Backend
from gpufpm.scale.division import Division, Search
from gpufpm.scale.first_pass import Counted

_DESCENT = 4
"""A threshold that gives too few itemsets for `top_k` is divided by this."""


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
        with self._settled() as (division, query, least):
            for batch in division.batches(partial(_stream, query, least)):
                yield from self._coded(division, batch)

    def count(self) -> dict[int, int]:
        if self._query.top_k and self._query.target == "maximal":
            return super().count()
        with self._settled() as (division, query, _):
            sizes = sum(map(Counter, division.answers(partial(_count, query))), Counter[int]())
        return dict(sorted(sizes.items()))

    def collect(self, limit: int) -> Batch:
        if self._query.top_k and self._query.target == "maximal":
            return super().collect(limit)
        found: list[Batch] = []
        nbytes = 0
        with self._settled() as (division, query, _):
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
    def _settled(self) -> Iterator[tuple[Division, Query, int]]:
        """A division, a query for it without `top_k`, and the least count that is wanted."""
        query, k = self._query, self._query.top_k
        for threshold in self._thresholds():
            trial = replace(query, min_count=threshold)
            with self._divide(trial) as division:
                if k is None:
                    yield division, query, threshold
                    return
                best = np.empty(0, np.int64)
                for counts in division.answers(partial(_best_counts, trial, k)):
                    best = _greatest(k, best, counts)
                if len(best) == k or threshold == query.min_count:
                    self._workspace.kth_count = int(best[0]) if len(best) == k else 0
                    least = max(self._workspace.kth_count, threshold)
                    # Which sets are maximal depends on the threshold, so that one cannot rise.
                    min_count = threshold if query.target == "maximal" else least
                    yield division, replace(query, top_k=None, min_count=min_count), least
                    return

    def _thresholds(self) -> Iterator[int]:
        """For `top_k`, high thresholds come first, since they leave few items to shuffle."""
        query = self._query
        counts = np.sort(self._item_counts[self._item_counts >= query.min_count])
        if query.top_k and query.top_k < len(counts) and query.target != "maximal":
            threshold = int(counts[-query.top_k])
            while threshold > counts[0]:
                yield threshold
                threshold //= _DESCENT
        yield query.min_count


def _stream(query: Query, least: int, search: Search, workspace: Workspace) -> Iterator[Batch]:
    for batch in search(query, workspace).stream():
        yield batch.take(batch.counts >= least) if least > query.min_count else batch


def _count(query: Query, search: Search, workspace: Workspace) -> dict[int, int]:
    return search(query, workspace).count()


def _collect(query: Query, limit: int, search: Search, workspace: Workspace) -> Batch:
    return search(query, workspace).collect(limit)


def _best_counts(query: Query, k: int, search: Search, workspace: Workspace) -> Array:
    """The k highest counts of one share, without listing all the ties at the last."""
    best = np.empty(0, np.int64)
    if query.target == "maximal":
        query = replace(query, top_k=None)
    for batch in search(query, workspace).stream():
        best = _greatest(k, best, batch.counts)
        if len(best) == k and best[0] == (kth := workspace.kth_count):
            above = search(replace(query, top_k=None, min_count=kth + 1), workspace).stream()
            return _greatest(k, np.full(k, kth), *(batch.counts for batch in above))
    return best


def _greatest(k: int, *counts: Array) -> Array:
    """The k greatest, ascending."""
    return np.sort(np.concatenate(counts))[-k:]
