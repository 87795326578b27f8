"""Eclat: counts, streams or collects what the search finds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpufpm.engines.eclat.baskets import Baskets, Children
from gpufpm.engines.eclat.layout import Report
from gpufpm.engines.eclat.records import Found, expand
from gpufpm.engines.eclat.search import Search
from gpufpm.engines.eclat.searcher import Root
from gpufpm.engines.eclat.shares import work_under
from gpufpm.engines.eclat.sizes import sizes_of
from gpufpm.engines.eclat.top import first_floor, kth_count
from gpufpm.engines.job import Batch, Miner, Query, too_many_itemsets
from gpufpm.engines.top_k import descend, steep_steps
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import baskets_in, weights_of
from gpufpm.opencl.device import Device
from gpufpm.workspace import Workspace

if TYPE_CHECKING:
    from gpufpm.engines.eclat.sharing import SharedSearch

_BYTES_PER_SET = 16
_LARGE_RESULT = 1 << 28
_SIZES_TO_TELL = 64
_VALUES_WITHOUT_TIES = 1 << 19


class _Tree(NamedTuple):
    """The top of the prefix tree at a threshold. It also serves any higher one."""

    min_count: int
    children: Children
    root_on: Callable[[Device], Root]


class Eclat(Miner):
    """Mining on the devices of `workspace`. Generators come among other sets."""

    def __init__(self, baskets: Jagged, codes: int, query: Query, workspace: Workspace) -> None:
        weights = weights_of(baskets)
        if weights is not None and not weights.all():  # equal counts must mean equal rows
            baskets = baskets.take(weights > 0)
        self._host = baskets
        self._baskets_on = cache(partial(_upload, baskets, codes))
        self._asked = query
        self._workspace = workspace
        self._code_dtype = np.min_scalar_type(-max(codes, 1))
        self._least = 0
        self._prepared: _Tree | None = None

    def stream(self) -> Iterator[Batch]:
        for found in self._search(Report.RECORDS).rounds():
            if found:
                yield self._expand([found])

    def count(self) -> dict[int, int]:
        search = self._search(Report.TALLY)
        for _ in search.rounds():
            pass
        return sizes_of(search.tally(), self._query)

    def collect(self, limit: int) -> Batch:
        batches: list[Batch] = []
        held: list[Found] = []  # expanding them together saves joining the batches
        devices = *self._workspace.devices, *self._workspace.spare_devices
        most_held = min(self._workspace.memory, *(each.memory for each in devices))
        size, weighed = 0, not self._query.target.keeps_all
        for found in filter(None, self._search(Report.RECORDS).rounds()):
            held.append(found)
            size += self._bytes(found.sets, found.values)
            if size > _LARGE_RESULT and not weighed:
                self._refuse_if_over(limit)
                weighed = True
            if 2 * size > limit:
                raise too_many_itemsets(limit)
            if 4 * sum(part.nbytes for part in held) > most_held:
                batches.append(self._expand(held))
                held = []
        last = self._expand(held)
        return Batch.concatenate([*batches, last]) if batches else last

    def _bytes(self, sets: int, values: int) -> int:
        return sets * _BYTES_PER_SET + values * self._code_dtype.itemsize

    def _refuse_if_over(self, limit: int) -> None:
        """Counting is far quicker than listing, so it tells in time that a result is too big."""
        search = self._search(Report.TALLY)
        query = self._query  # a few sizes are enough to tell, and far cheaper than thousands
        query = replace(query, max_len=min(query.max_len, query.min_len + _SIZES_TO_TELL))
        for _ in search.rounds():
            sizes = sizes_of(search.tally(), query)
            if 2 * sum(self._bytes(sets, sets * size) for size, sets in sizes.items()) > limit:
                raise too_many_itemsets(limit)

    def _expand(self, found: list[Found]) -> Batch:
        with self._workspace.phase("expand"):
            return expand(found, self._code_dtype)

    @cached_property
    def _item_counts(self) -> Array:
        with self._workspace.phase("prepare"):
            return self._baskets_on(self._workspace.devices[0]).counts

    @cached_property
    def _query(self) -> Query:
        """The query with `top_k` turned into a threshold."""
        query = self._asked
        if query.top_k is None:
            return query
        thresholds = steep_steps(first_floor(self._item_counts, query.top_k))
        query, self._least = descend(query, thresholds, self._kth_count, self._workspace)
        return query

    def _kth_count(self, trial: Query, k: int) -> int:
        """On one device, since each launch raises the threshold of the next."""
        tree, device = self._tree(trial.min_count), self._workspace.devices[0]
        shares = self._shares(trial) if self._workspace.progress.enabled else None
        search = self._search_on(device, trial, Report.HEADERS, shares)
        search.take(tree.children.tasks[::-1])  # the commonest items raise it soonest
        return kth_count(search, k)

    def _search(self, report: Report) -> Search | SharedSearch:
        query, workspace = self._query, self._workspace
        tree, (device, *others) = self._tree(query.min_count), workspace.devices
        is_shared = bool(others or workspace.spare_devices)
        shares = self._shares(query) if is_shared or workspace.progress.enabled else None
        search_on = partial(self._search_on, query=query, report=report, shares=shares)
        if shares is None or not is_shared:
            search = search_on(device)
            search.take(tree.children.tasks)  # the rarest items have the largest subtrees
            return search
        from gpufpm.engines.eclat.sharing import SharedSearch
        from gpufpm.opencl.spares import Spares

        spares = Spares(workspace.spare_devices, "search", tree.root_on)
        tasks = tree.children.tasks
        return SharedSearch(search_on, tasks, shares, spares, self._code_dtype, workspace)

    def _search_on(
        self, device: Device, query: Query, report: Report, shares: Array | None
    ) -> Search:
        root = partial(self._tree(query.min_count).root_on, device)
        search = Search(root, query, report, shares, self._workspace)
        search.least_wanted = max(query.min_count, self._least)
        if not query.ties:  # the caller may stop after the first batch
            search.most_values = _VALUES_WITHOUT_TIES
        return search

    def _shares(self, query: Query) -> Array | None:
        children = self._tree(query.min_count).children
        if not len(children.tasks):
            return None
        counts = self._item_counts[children.codes]
        work = work_under(counts, baskets_in(self._host), query.min_count)
        shares: Array = work / work[children.tasks].sum()
        return shares

    def _tree(self, min_count: int) -> _Tree:
        if self._prepared is None or self._prepared.min_count > min_count:
            self._prepared, counts = None, self._item_counts
            with self._workspace.phase("prepare"):
                children = Children.choose(counts, min_count, self._asked.share)
                whole_rows = self._asked.target.condensed
                root_on = cache(partial(_root, self._baskets_on, children, whole_rows))
                if len(children.tasks):
                    root_on(self._workspace.devices[0])
            self._prepared = _Tree(min_count, children, root_on)
        return self._prepared


def _root(
    baskets_on: Callable[[Device], Baskets], children: Children, whole_rows: bool, device: Device
) -> Root:
    return baskets_on(device).root(children, whole_rows)


def _upload(baskets: Jagged, codes: int, device: Device) -> Baskets:
    """The device's shape chooses the search, and only that one is loaded."""
    if device.shape == "gpu":
        from gpufpm.engines.eclat.sweep.root import SweptBaskets

        return SweptBaskets(baskets, codes, device)
    from gpufpm.engines.eclat.depth_first.root import BasketsInParts

    return BasketsInParts(baskets, codes, device)
