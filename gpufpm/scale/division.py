"""The search at one threshold, divided into groups of subtrees that are mined apart."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from gpufpm.counting.ranking import Ranking
from gpufpm.engines.budget import memory_for
from gpufpm.engines.dispatch import miner_for
from gpufpm.engines.job import Batch, Miner, Query, Share
from gpufpm.errors import LevelTooLargeError
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import MOST_WEIGHT
from gpufpm.model.weighted import baskets_in, weighted, weights_of
from gpufpm.scale import routing
from gpufpm.scale.backend import Answer, Backend, Job
from gpufpm.scale.first_pass import Counted
from gpufpm.scale.summing import later_roots
from gpufpm.workspace import Method, Workspace

Search = Callable[[Query, Workspace], Miner]
"""Makes a miner of one share of the itemsets."""
Ask = Callable[[Search, Workspace], Answer]


class Division:
    """Shuffles the rows when it is entered, and then answers in ranks.

    It serves queries of `query`'s target, at its `min_count` or above.
    """

    def __init__(
        self, data: Counted, backend: Backend, query: Query, method: Method, workspace: Workspace
    ) -> None:
        self._data = data
        self._backend = backend
        self._query = query
        self._method = method
        self._workspace = workspace
        self._ranking = Ranking.of(data.item_counts, query.min_count)
        self.codes = self._ranking.codes
        """The code of each rank."""

    def __enter__(self) -> Self:
        data, backend, items = self._data, self._backend, len(self.codes)
        whole = self._query.target.condensed
        ranks = self._ranking.ranks.astype(np.min_scalar_type(-items - 1))
        counts = self._ranking.counts
        with ExitStack() as cleanup, self._workspace.phase("shuffle"):
            parts = data.parts.map(partial(routing.ranked, ranks)).stored()
            cleanup.callback(parts.discard)
            self._ranked = replace(data, parts=parts, item_counts=counts)
            measure = partial(routing.entries_needed, items, whole)
            needed = parts.total(measure, np.zeros(items, np.int64))
            rows = data.transactions
            if data.has_weights:
                held = parts.total(partial(routing.rows_held, items), np.zeros(items + 1, np.int64))
                counts, rows = held[:-1], int(held[-1])
            self._bounds, self._heaviest = routing.plan(
                counts, needed, rows, whole, backend.capacity, backend.least_groups
            )
            if (
                self._bounds[-1] < items
                and self._query.top_k
                and self._query.target.gives_every_count
            ):
                self._bounds = [0]  # the k best closed sets cannot be told from later ranks alone
            deal = partial(routing.route, self._bounds, items, whole)
            groups = len(self._bounds) - 1
            self._groups = parts.shuffle(deal, groups, routing.joined) if groups else None
            if self._groups:
                cleanup.callback(self._groups.discard)
            if self._bounds[-1] == items:
                parts.discard()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def answers(self, ask: Ask[Answer]) -> Iterator[Answer]:
        """What `ask` makes of each share."""
        if self._bounds[-1] < len(self.codes):  # first, since it may be refused
            with self._naming_the_least():
                yield ask(self._summed, replace(self._workspace, kth_count=0))
        if self._groups:
            yield from self._groups.answers(self._jobs(ask))

    def batches(self, ask: Ask[Iterator[Batch]]) -> Iterator[Batch]:
        if self._bounds[-1] < len(self.codes):
            with self._naming_the_least():
                yield from ask(self._summed, replace(self._workspace, kth_count=0))
        if self._groups:
            yield from self._groups.batches(self._jobs(ask))

    def _summed(self, query: Query, workspace: Workspace) -> Miner:
        return later_roots(self._ranked, self._bounds[-1], query.renumbered(self.codes), workspace)

    def _jobs(self, ask: Ask[Answer]) -> list[Job[Answer]]:
        minimal = self._query.target.minimal
        return [
            partial(_ask_group, ask, range(*roots), self.codes, minimal, self._method)
            for roots in pairwise(self._bounds)
        ]

    @contextmanager
    def _naming_the_least(self) -> Iterator[None]:
        """Summing holds a whole level of itemsets; a group of one root would not have to."""
        try:
            yield
        except LevelTooLargeError as error:
            backend = self._backend
            if self._heaviest > backend.device_capacity:
                raise
            least = format_bytes(memory_for(self._heaviest) * backend.tasks_a_budget)
            raise LevelTooLargeError(
                "neither the baskets of one item nor the itemsets of one size fit in `memory`, "
                f"and `memory='{least}'` is the least that holds the baskets"
            ) from error


def _ask_group(
    ask: Ask[Answer],
    roots: range,
    codes: Array,
    minimal: bool,
    method: Method,
    rows: Jagged,
    workspace: Workspace,
) -> Answer:
    items = len(codes)
    if minimal and baskets_in(rows) < MOST_WEIGHT:  # or else the group lacks no row
        # A subset without any root is also in rows that this group lacks. One more row, with
        # every later rank, stands for those, so that no generator is ruled out here.
        weights = weights_of(rows)
        rows = Jagged.concatenate([rows, Jagged.from_lists([range(roots.stop, items)])])
        rows = weighted(rows, None if weights is None else np.append(weights, 1))
    order = np.arange(items)
    share = Share(order, (order >= roots.start) & (order < roots.stop))
    workspace = replace(workspace, memory=max(workspace.memory - rows.nbytes, 1))
    return ask(partial(_group_miner, rows, codes, share, method), workspace)


def _group_miner(
    rows: Jagged, codes: Array, share: Share, method: Method, query: Query, workspace: Workspace
) -> Miner:
    query = replace(query.renumbered(codes), share=share)
    return miner_for(rows, len(codes), query, method, workspace)
