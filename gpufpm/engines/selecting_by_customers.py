"""`min_customers`. A set has no more customers than baskets, so the search prunes by its count."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gpufpm.engines.dispatch import lazy_set_counter
from gpufpm.engines.job import NO_LIMIT, Batch, Miner, Query, gathered
from gpufpm.engines.top_k import Leaders, filtered
from gpufpm.memory import budget_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.options.targets import TARGETS
from gpufpm.workspace import Workspace


class ByCustomers(Miner):
    """The answer to a query if only the sets with `least` customers or more were frequent."""

    def __init__(
        self,
        query: Query,
        mine: Callable[[Query], Miner],
        customers_of: Callable[[Jagged], Array],
        least: int,
        workspace: Workspace,
    ) -> None:
        self._query = replace(query, min_count=max(query.min_count, least), ties=True)
        self._mine, self._workspace = mine, workspace
        self._is_wanted = lambda batch: customers_of(batch.sets) >= least

    def stream(self) -> Iterator[Batch]:
        # A set has the same baskets as its closure, so only maximal sets depend on the customers.
        if self._query.target.depends_on_threshold:
            return iter([self._maximal()])
        return self._filtered(self._query)

    def _filtered(self, query: Query) -> Iterator[Batch]:
        return filtered(query, self._mine, self._is_wanted, self._workspace)

    def _maximal(self) -> Batch:
        """The closed sets with enough customers that lie in no other such set."""
        query = self._query
        wider = replace(query, target=TARGETS["closed"], max_len=NO_LIMIT, top_k=None)
        closed = gathered(self._filtered(wider), budget_bytes(None))
        if not len(closed.counts):
            return closed
        codes = int(closed.sets.values.max()) + 1
        supersets = lazy_set_counter(closed.sets, codes, self._workspace)(closed.sets)
        maximal = closed.take((supersets == 1) & (closed.sets.lengths <= query.max_len))
        if query.top_k is None:
            return maximal
        leaders = Leaders(query.top_k)
        leaders.add(maximal.counts)
        self._workspace.kth_count = leaders.kth
        return maximal.take(np.flatnonzero(maximal.counts >= leaders.kth))
