"""Answers any query from the levels of frequent itemsets, as Apriori and GNVDF find them."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, starmap
from typing import ClassVar

import numpy as np

from gpufpm.engines.job import Batch, Method, Miner, Query, Workspace, too_many_itemsets
from gpufpm.engines.levelwise.growth import Growth, RowGrowth
from gpufpm.engines.levelwise.pacing import Crew
from gpufpm.engines.levelwise.prefix_tree import Level
from gpufpm.engines.levelwise.ranking import rank_baskets
from gpufpm.engines.levelwise.universal_items import Cores
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import count_codes

_JOINS_WORTH_A_FORECAST = 1 << 20
_FORECAST_MARGIN = 2
"""A forecast refuses a run only if it passes the limit by this factor."""


def items_at_once(workspace: Workspace) -> int:
    """How many items a block of itemsets may have."""
    return min(max(workspace.memory // 256, 1 << 10), 1 << 20)


def _listed_bytes(size: int, itemsets: int) -> int:
    """What `collect` needs for them: joining the batches copies them."""
    return 2 * (4 * size + 16) * itemsets


class LevelwiseMiner(Miner):
    """Filters the levels that a `Growth` finds."""

    def __init__(
        self, item_counts: Array, transactions: int, query: Query, workspace: Workspace
    ) -> None:
        self.item_counts = item_counts
        self.transactions = transactions
        self.query = query
        self.workspace = workspace

    @abstractmethod
    def growth(self, min_count: int) -> Growth: ...

    def stream(self) -> Iterator[Batch]:
        for cores in self._answer():
            yield from cores.batches(self.query.share, items_at_once(self.workspace))

    def count(self) -> dict[int, int]:
        sizes: Counter[int] = Counter()
        for cores in self._answer():
            sizes += cores.sizes(self.query.share)
        return dict(sorted(sizes.items()))

    def collect(self, limit: int) -> Batch:
        found, nbytes = [], 0
        lists_all = self.query.target == "frequent" and self.query.share is None
        for cores in self._answer(limit if lists_all else None):  # measured before any is listed
            nbytes += sum(starmap(_listed_bytes, cores.sizes(self.query.share).items()))
            if nbytes > limit:
                raise too_many_itemsets(limit)
            found.append(cores)
        batches: list[Batch] = []
        with self.workspace.phase("list"):
            while found:
                batches += found.pop(0).batches(self.query.share, items_at_once(self.workspace))
            return Batch.concatenate(batches)

    def _answer(self, limit: int | None = None) -> Iterator[Cores]:
        """The wanted itemsets. A `limit` in bytes says that every frequent one will be kept."""
        cutoff = self._cutoff
        # Which sets are maximal depends on the threshold, so that one cannot rise.
        for cores in self._wanted(self.query.min_count if self._is_maximal else cutoff, limit):
            yield cores.take(cores.counts >= cutoff) if self._is_maximal else cores

    @property
    def _is_maximal(self) -> bool:
        return self.query.target == "maximal"

    @cached_property
    def _cutoff(self) -> int:
        """The least count of a wanted itemset. For `top_k`, thresholds descend to it."""
        floor, top_k = self.query.min_count, self.query.top_k
        if top_k is None:
            return floor
        highest = int(self.item_counts.max(initial=floor))
        threshold = floor if self._is_maximal else highest
        while True:
            kth = self._kth_count(threshold, top_k)
            if kth is None and threshold > floor:
                # Dense data explodes just below its highest count, so the first steps are short.
                step = min(max((highest - threshold) // 2, highest // 64), threshold // 2)
                threshold = max(threshold - max(step, 1), floor)
            elif kth is None or kth == threshold or self._is_maximal:
                self.workspace.kth_count = kth or 0
                return kth or floor
            else:
                threshold = kth

    def _kth_count(self, threshold: int, k: int) -> int | None:
        """The k-th highest count, or a bound on it above `threshold` as soon as there is one."""
        numbers: Counter[int] = Counter()
        kth = None
        for cores in self._wanted(threshold):
            numbers += cores.tally(self.query.share)
            counts = sorted(numbers, reverse=True)
            reached = accumulate(numbers[count] for count in counts)
            kth = next((c for c, total in zip(counts, reached, strict=True) if total >= k), None)
            if kth is not None and kth > threshold and not self._is_maximal:
                break
        return kth

    def _wanted(self, min_count: int, limit: int | None = None) -> Iterator[Cores]:
        """The itemsets of the query's target and lengths, by the size of their cores."""
        with self.workspace.phase("prepare"):
            growth = self.growth(min_count)
        query, ranking = self.query, growth.ranking
        peeled = len(ranking.peeled)
        condensed = query.target in ("closed", "maximal")
        least_added = peeled if condensed else 0
        most_added = 0 if query.target == "generators" else peeled

        def cores(sets: Array, counts: Array, most_added: int) -> Cores:
            size = sets.shape[1]
            least = max(least_added, query.min_len - size, 1 - size)
            added = range(least, min(most_added, query.max_len - size) + 1)
            return Cores(sets, counts, ranking, added)

        if peeled and not (self._is_maximal and len(ranking.codes)):
            # One peeled item is a generator if some basket lacks it.
            alone = max(most_added, int(ranking.occupied < self.transactions))
            yield cores(np.empty((1, 0), np.int32), np.array([ranking.occupied]), alone)
        for level, wanted in self._filtered(growth, query.max_len - least_added, limit):
            yield cores(level.sets[wanted], level.counts[wanted], most_added)

    def _filtered(
        self, growth: Growth, deepest: int, limit: int | None
    ) -> Iterator[tuple[Level, Array | slice]]:
        """Each level down to `deepest`, with the nodes that belong to the target."""
        target = self.query.target
        # Whether a set is closed or maximal shows in the level below it.
        deepest_grown = deepest + (target in ("closed", "maximal"))
        level, counts_above = Level.first(growth.ranking.counts), np.array([self.transactions])
        foreseen_joins = _JOINS_WORTH_A_FORECAST
        while len(level) and level.size <= deepest:
            if target == "frequent":
                yield level, slice(None)
            elif target == "generators":
                yield level, _generators(level, counts_above)
            if level.size == deepest_grown:
                return
            if (joins := int(level.later_siblings().sum())) >= foreseen_joins:
                foreseen_joins = 8 * joins
                self._foresee(growth, level, deepest_grown, limit)
            below = growth.below(level)
            if target != "frequent" and below.subsets is None:
                below.subsets = level.subsets_of(below.parents, below.last_items)
            if target in ("closed", "maximal"):
                yield level, _unabsorbed(level, below, by_any=target == "maximal")
            level, counts_above = below, level.counts

    def _foresee(self, growth: Growth, level: Level, deepest: int, limit: int | None) -> None:
        """Refuse now what would be refused after minutes."""
        listed = 0
        for size, itemsets, occurrences in growth.forecast(level):
            stored = growth.stored_bytes(itemsets, occurrences) if size < deepest else 0
            growth.claim(size, itemsets // _FORECAST_MARGIN, stored // _FORECAST_MARGIN)
            listed += _listed_bytes(size, itemsets) if size >= self.query.min_len else 0
            if limit is not None and listed > _FORECAST_MARGIN * limit:
                raise too_many_itemsets(limit)
            if size == deepest:
                return


class BasketMiner(LevelwiseMiner):
    """A level-wise miner of baskets in memory."""

    growth_type: ClassVar[type[RowGrowth]]

    def __init__(
        self, baskets: Jagged, codes: int, query: Query, method: Method, workspace: Workspace
    ) -> None:
        super().__init__(count_codes(baskets, codes), len(baskets), query, workspace)
        self._baskets = baskets
        self._method = method
        self._crew = Crew(workspace)

    def growth(self, min_count: int) -> RowGrowth:
        ranking, rows = rank_baskets(self._baskets, self.item_counts, min_count)
        return self.growth_type(ranking, rows, self._method, self._crew)


def _generators(level: Level, counts_above: Array) -> Array:
    """Which nodes are rarer than each of their subsets."""
    assert level.subsets is not None
    rarer = np.ones(len(level), bool)
    for subsets in level.subsets:
        rarer &= level.counts < counts_above[subsets]
    return rarer


def _unabsorbed(level: Level, below: Level, *, by_any: bool) -> Array:
    """Which nodes have no superset of the same count or, `by_any`, no frequent one."""
    assert below.subsets is not None
    alone = np.ones(len(level), bool)
    for subsets in below.subsets:
        alone[subsets if by_any else subsets[level.counts[subsets] == below.counts]] = False
    return alone
