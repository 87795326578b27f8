"""Eclat: counts, streams or collects what the search finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from math import comb

import numpy as np

from gpufpm.engines.eclat.baskets import Baskets, Children
from gpufpm.engines.eclat.layout import Report, Tally
from gpufpm.engines.eclat.records import Records, expand
from gpufpm.engines.eclat.search import Search
from gpufpm.engines.eclat.searcher import Root
from gpufpm.engines.eclat.shares import work_under
from gpufpm.engines.eclat.top import first_floor, kth_count
from gpufpm.engines.job import Batch, Miner, Query, Workspace, too_many_itemsets
from gpufpm.engines.top_k import descend, steep_steps
from gpufpm.model.jagged import Jagged
from gpufpm.model.weighted import baskets_in, weights_of
from gpufpm.opencl.device import Device

_BYTES_PER_SET = 16
_LARGE_RESULT = 1 << 28


class Eclat(Miner):
    """Mining on the devices of `workspace`. Generators come among other sets."""

    def __init__(self, baskets: Jagged, codes: int, query: Query, workspace: Workspace) -> None:
        weights = weights_of(baskets)
        if weights is not None and not weights.all():  # equal counts must mean equal rows
            baskets = baskets.take(weights > 0)
        self._host, self._codes = baskets, codes
        self._asked = query
        self._workspace = workspace
        self._code_dtype = np.min_scalar_type(-max(codes, 1))
        self._least = 0
        self._prepared: tuple[int, Children, list[Root]] | None = None

    def stream(self) -> Iterator[Batch]:
        for records in self._search(self._query, Report.RECORDS).rounds():
            if records:
                yield self._expand(records)

    def count(self) -> dict[int, int]:
        search = self._search(self._query, Report.TALLY)
        nodes: Tally = Counter()
        for records in search.rounds():
            nodes += _long_nodes(records)
        return _sizes(nodes + search.tally(), self._query)

    def collect(self, limit: int) -> Batch:
        batches: list[Batch] = []
        held: list[Records] = []  # expanding them together saves joining the batches
        most_held = min(self._workspace.memory, *(each.memory for each in self._workspace.devices))
        size, weighed = 0, not self._query.target.keeps_all
        for records in self._search(self._query, Report.RECORDS).rounds():
            held += records
            size += sum(self._bytes(part.sets, part.values) for part in records)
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
        search = self._search(self._query, Report.TALLY)
        nodes: Tally = Counter()
        for records in search.rounds():
            nodes += _long_nodes(records)
            sizes = _sizes(nodes + search.tally(), self._query)
            if 2 * sum(self._bytes(sets, sets * size) for size, sets in sizes.items()) > limit:
                raise too_many_itemsets(limit)

    def _expand(self, records: list[Records]) -> Batch:
        with self._workspace.phase("expand"):
            return expand(records, self._code_dtype)

    @cached_property
    def _baskets(self) -> list[Baskets]:
        with self._workspace.phase("prepare"):
            return [_upload(self._host, self._codes, each) for each in self._workspace.devices]

    @cached_property
    def _query(self) -> Query:
        """The query with `top_k` turned into a threshold."""
        query = self._asked
        if query.top_k is None:
            return query
        thresholds = steep_steps(first_floor(self._baskets[0].counts, query.top_k))
        query, self._least = descend(query, thresholds, self._kth_count, self._workspace)
        return query

    def _kth_count(self, trial: Query, k: int) -> int:
        return kth_count(self._search(trial, Report.HEADERS), k)

    def _search(self, query: Query, report: Report) -> Search:
        children, roots = self._roots(query.min_count)
        # The rarest items have the largest subtrees, so they start first; but the commonest raise
        # the threshold of a top-k search soonest.
        tasks = children.tasks[::-1] if report == Report.HEADERS else children.tasks
        search = Search(roots, tasks, query, report, self._workspace)
        if self._workspace.progress.enabled and len(tasks):
            baskets = self._baskets[0]
            counts = baskets.counts[children.codes]
            search.show_progress(work_under(counts, baskets_in(baskets.host), query.min_count))
        search.least_wanted = max(query.min_count, self._least)
        return search

    def _roots(self, min_count: int) -> tuple[Children, list[Root]]:
        """A root also serves any higher threshold."""
        if self._prepared is None or self._prepared[0] > min_count:
            self._prepared = None
            baskets, whole_rows = self._baskets, self._asked.target.condensed
            with self._workspace.phase("prepare"):
                children = Children.choose(baskets[0].counts, min_count, self._asked.share)
                roots = [each.root(children, whole_rows) for each in baskets if len(children.tasks)]
            self._prepared = min_count, children, roots
        return self._prepared[1:]


def _upload(baskets: Jagged, codes: int, device: Device) -> Baskets:
    """The device's shape chooses the search, and only that one is loaded."""
    if device.shape == "gpu":
        from gpufpm.engines.eclat.sweep.root import SweptBaskets

        return SweptBaskets(baskets, codes, device)
    from gpufpm.engines.eclat.depth_first.root import BasketsInParts

    return BasketsInParts(baskets, codes, device)


def _long_nodes(records: list[Records]) -> Tally:
    """The nodes that were too long for the tally."""
    nodes: Tally = Counter()
    for part in records:
        headers = part.read_headers()
        keys = headers["required"].astype(np.int64) << 32 | headers["optional"]
        for key, number in zip(*np.unique(keys, return_counts=True), strict=True):
            nodes[divmod(int(key), 2**32)] += int(number)
    return nodes


def _sizes(nodes: Tally, query: Query) -> dict[int, int]:
    """Itemsets by size: a node has one for each choice among its optional members."""
    sizes: Counter[int] = Counter()
    for (required, optional), number in nodes.items():
        least = max(query.min_len - required, 0)
        ways = number * comb(optional, least)
        for taken in range(least, min(query.max_len - required, optional) + 1):
            sizes[required + taken] += ways
            ways = ways * (optional - taken) // (taken + 1)
    return dict(sorted(sizes.items()))
