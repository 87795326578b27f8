"""`top_k` without ties, where those that tie for the last place are far too many to list.

The first of them are the shortest, and among those the first by their items. So the ties are cut
into parts in that order, until a part is small enough to list, and listing stops at k.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import Batch, Miner, Query
from gpufpm.options.targets import FREQUENT
from gpufpm.workspace import Workspace

_FEW = 1 << 16
"""So many itemsets beyond k take less time to list than to cut into parts."""


class _Part(NamedTuple):
    """The itemsets of a query that hold, up to the code `last`, only the items that it includes."""

    query: Query
    last: int = -1


class FirstTies(Miner):
    """Finds the first k itemsets, and some of those that tie with the last."""

    def __init__(self, query: Query, mine: Callable[[Query], Miner], workspace: Workspace) -> None:
        assert query.top_k is not None
        self._query, self._k = query, query.top_k
        self._mine, self._workspace = mine, workspace

    def stream(self) -> Iterator[Batch]:
        found, is_whole = self._few(self._query)
        if is_whole:
            yield found
            return
        cut = self._workspace.kth_count
        tied = replace(self._query, top_k=None, min_count=cut)
        ahead, _ = self._few(replace(tied, min_count=cut + 1))
        yield ahead
        missing = self._k - len(ahead.counts)
        for batch in self._in_order(_Part(tied), found):
            batch = batch.take(batch.counts == cut)
            yield batch
            if (missing := missing - len(batch.counts)) <= 0:
                return

    def _few(self, query: Query) -> tuple[Batch, bool]:
        """The query's itemsets or, if they are many, some of them; and whether they are all."""
        batches, sets = [], 0
        for batch in self._mine(query).stream():
            batches.append(batch)
            if (sets := sets + len(batch.counts)) > self._k + _FEW:
                return batch, False
        return Batch.concatenate(batches), True

    def _in_order(self, whole: _Part, sample: Batch) -> Iterator[Batch]:
        """Each batch comes wholly before the next."""
        stack = [self._parts_of(whole, sample)]
        while stack:
            if (part := next(stack[-1], None)) is None:
                stack.pop()
                continue
            found, is_whole = self._few(part.query)
            if is_whole:
                early = found.sets.row_sums(found.sets.values <= part.last)
                yield found.take(early == sum(code <= part.last for code in part.query.include))
            else:
                stack.append(self._parts_of(part, found))

    def _parts_of(self, part: _Part, sample: Batch) -> Iterator[_Part]:
        query, length = part.query, int(sample.sets.lengths.min())
        if query.min_len < query.max_len:
            shorter, longer = (query.min_len, length - 1), (length + 1, query.max_len)
            for least, most in shorter, (length, length), longer:
                if least <= most:
                    yield _Part(replace(query, min_len=least, max_len=most))
            return
        size = len(query.include) + 1
        extensions = replace(query, target=FREQUENT, min_len=size, max_len=size)
        items = self._mine(extensions).collect(self._workspace.memory).sets.values
        for item in np.setdiff1d(items[items > part.last], query.include).tolist():
            yield _Part(replace(query, include=tuple(sorted([*query.include, item]))), item)
