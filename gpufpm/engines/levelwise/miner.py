"""Answers any query from the levels of frequent itemsets, as Apriori and GNVDF find them."""

from __future__ import annotations

import traceback
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import starmap
from typing import ClassVar

import numpy as np

from gpufpm.counting.pacing import WorkerPool
from gpufpm.engines.job import Batch, Miner, Query, gathered, too_many_itemsets
from gpufpm.engines.levelwise.growth import Growth, RowGrowth
from gpufpm.engines.levelwise.prefix_tree import Level
from gpufpm.engines.levelwise.subtrees import Subtrees, is_divisible, is_within_reach
from gpufpm.engines.levelwise.universal_items import Cores, TreeItems
from gpufpm.engines.top_k import Cut, Leaders, descend, gentle_steps
from gpufpm.errors import LevelTooLargeError
from gpufpm.model.condensing import unabsorbed
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import baskets_in, item_counts, occupied
from gpufpm.workspace import Method, Workspace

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
        lists_all = self.query.target.keeps_all and self.query.share is None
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
        query, least = self._cut
        for cores in self._wanted(query.min_count, limit):
            yield cores.take(cores.counts >= least) if least > query.min_count else cores

    @cached_property
    def _cut(self) -> Cut:
        thresholds = gentle_steps(int(self.item_counts.max(initial=0)))
        return descend(self.query, thresholds, self._kth_count, self.workspace)

    def _kth_count(self, trial: Query, k: int) -> int:
        """Starts again as soon as a higher threshold is known to do, which spares deep levels."""
        leaders = Leaders(k)
        for cores in self._wanted(trial.min_count):
            tally = cores.tally(trial.share)
            leaders.add(np.fromiter(tally, np.int64), np.array([*tally.values()], object))
            if leaders.kth > trial.min_count and not trial.target.depends_on_threshold:
                return self._kth_count(replace(trial, min_count=leaders.kth), k)
        return leaders.kth

    def _wanted(self, min_count: int, limit: int | None = None) -> Iterator[Cores]:
        """The itemsets of the query's target and lengths, by the size of their cores."""
        with self.workspace.phase("prepare"):
            growth = self.growth(min_count)
        query, ranking = self.query, growth.ranking
        peeled = len(ranking.peeled)
        least_added = peeled if query.target.condensed else 0
        most_added = 0 if query.target.minimal else peeled

        def cores(sets: Array, counts: Array, most_added: int) -> Cores:
            size = sets.shape[1]
            least = max(least_added, query.min_len - size, 1 - size)
            added = range(least, min(most_added, query.max_len - size) + 1)
            return Cores(sets, counts, ranking, added)

        if peeled and not (query.target.depends_on_threshold and len(ranking.codes)):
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
        deepest_grown = deepest + target.condensed
        level, counts_above = growth.first(), np.array([self.transactions])
        foreseen_joins = _JOINS_WORTH_A_FORECAST
        while len(level) and level.size <= deepest:
            if target.keeps_all:
                yield level, slice(None)
            elif target.minimal:
                yield level, _generators(level, counts_above)
            if level.size == deepest_grown:
                return
            if (joins := int(level.later_siblings().sum())) >= foreseen_joins:
                foreseen_joins = 8 * joins
                self._foresee(growth, level, deepest_grown, limit)
            below = growth.below(level)
            if not target.keeps_all and below.subsets is None:
                below.subsets = level.subsets_of(below.parents, below.last_items)
            if target.condensed:
                assert below.subsets is not None
                yield level, unabsorbed(target, level.counts, below.subsets, below.counts)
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
        super().__init__(item_counts(baskets, codes), baskets_in(baskets), query, workspace)
        self._baskets = baskets
        self._method = method
        self._pool = WorkerPool(workspace)

    def growth(self, min_count: int) -> RowGrowth:
        rows = occupied(self._baskets.keep((self.item_counts >= min_count)[self._baskets.values]))
        ranking = TreeItems.choose(self.item_counts, min_count, baskets_in(rows), self.query.apart)
        return self.growth_type(ranking, ranking.ranked(rows), self._method, self._pool)

    def stream(self) -> Iterator[Batch]:
        longest = 0
        try:
            for batch in super().stream():
                longest = int(batch.sets.lengths[-1])
                yield batch
            return
        except LevelTooLargeError as error:
            if not self.query.target.condensed:
                raise
            # These sets come size by size, so all up to the longest are out.
            subtrees = self._subtrees_after(error, max(self.query.min_len, longest + 1))
        yield from subtrees.stream()

    def count(self) -> dict[int, int]:
        try:
            return super().count()
        except LevelTooLargeError as error:
            subtrees = self._subtrees_after(error, self.query.min_len)
        return subtrees.count()

    def collect(self, limit: int) -> Batch:
        if self.query.target.condensed:
            return gathered(self.stream(), limit)
        return super().collect(limit)

    def _subtrees_after(self, refusal: LevelTooLargeError, min_len: int) -> Miner:
        """The rest of the search in parts, or the refusal again."""
        traceback.clear_frames(refusal.__traceback__)  # which hold the levels
        query = replace(self.query, min_len=min_len)
        if not (
            is_divisible(query) and is_within_reach(self.growth(query.min_count), query.max_len)
        ):
            raise refusal
        mine = partial(type(self), method=self._method, workspace=self.workspace)
        return Subtrees(self._baskets, self.item_counts, query, mine, self.workspace)


def _generators(level: Level, counts_above: Array) -> Array:
    """Which nodes are rarer than each of their subsets."""
    assert level.subsets is not None
    rarer = np.ones(len(level), bool)
    for subsets in level.subsets:
        rarer &= level.counts < counts_above[subsets]
    return rarer
