"""What Apriori and GNVDF share: ranking the items, and answering a query level by level."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from gpufpm.engines.job import Batch, Method, Miner, Query, Workspace, too_many_itemsets
from gpufpm.engines.pacing import Crew
from gpufpm.engines.peeling import Cores
from gpufpm.engines.prefix_tree import Children, Level
from gpufpm.engines.stores import Stores
from gpufpm.errors import TooLargeError
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import count_codes

_MOST_ITEMS_AT_ONCE = 1 << 20
_LEAST_ITEMS_AT_ONCE = 1 << 10


@dataclass(frozen=True)
class Ranked:
    """The baskets that hold a frequent item, less the items that all of them hold."""

    rows: Jagged
    """Ranks, in any order."""
    codes: Array
    """The code of each rank, rarest first."""
    counts: Array
    peeled: Array
    """The codes that are in every row."""
    min_count: int


class LevelwiseMiner(Miner):
    """Filters the levels of frequent itemsets that a subclass finds."""

    def __init__(
        self, baskets: Jagged, codes: int, query: Query, method: Method, workspace: Workspace
    ) -> None:
        self.baskets = baskets
        self.query = query
        self.method = method
        self.workspace = workspace
        self.crew = Crew(workspace)
        self.items_at_once = min(
            max(workspace.memory // 256, _LEAST_ITEMS_AT_ONCE), _MOST_ITEMS_AT_ONCE
        )
        self._item_counts = count_codes(baskets, codes)

    @abstractmethod
    def levels(self, data: Ranked, first: Level) -> Iterator[Level]:
        """The levels below the first, each found when it is asked for, to an empty one."""

    def stream(self) -> Iterator[Batch]:
        for cores in self._answer():
            yield from cores.batches(self.query.share, self.items_at_once)

    def count(self) -> dict[int, int]:
        sizes: Counter[int] = Counter()
        for cores in self._answer():
            for (size, _), number in cores.tally(self.query.share).items():
                sizes[size] += number
        return dict(sorted(sizes.items()))

    def collect(self, limit: int) -> Batch:
        found, nbytes = [], 0
        for cores in self._answer():  # measured before any is expanded
            tally = cores.tally(self.query.share)
            nbytes += sum((4 * size + 16) * number for (size, _), number in tally.items())
            if 2 * nbytes > limit:  # joining the batches copies them
                raise too_many_itemsets(limit)
            found.append(cores)
        batches: list[Batch] = []
        with self.workspace.phase("list"):
            while found:
                batches += found.pop(0).batches(self.query.share, self.items_at_once)
            return Batch.concatenate(batches)

    def rank(self, min_count: int) -> Ranked:
        counts = self._item_counts
        codes = np.flatnonzero(counts >= min_count).astype(np.int32)
        codes = codes[np.argsort(counts[codes], kind="stable")]
        ranks = np.full(len(counts), -1, np.int32)
        ranks[codes] = np.arange(len(codes))
        rows = self.baskets.map(ranks)
        rows = rows.keep(rows.values >= 0)
        rows = Jagged(rows.values, rows.offsets[np.append(True, rows.lengths > 0)])
        items = int(np.searchsorted(counts[codes], len(rows)))
        if items < len(codes):
            rows = rows.keep(rows.values < items)
        return Ranked(rows, codes[:items], counts[codes[:items]], codes[items:], min_count)

    def claim(self, size: int, nodes: int, other_bytes: int = 0) -> None:
        """Refuse a level of so many itemsets of this size unless it fits in memory."""
        if nodes * (12 * size + 80) + other_bytes > self.workspace.memory or nodes >= 2**31:
            raise TooLargeError(
                f"{self.method.algorithm} holds all frequent itemsets of one size, and those of "
                f"{size} items do not fit in {format_bytes(self.workspace.memory)} of memory: "
                "set `max_len`, choose a higher threshold, or use `count` or `stream` with "
                "`algorithm='eclat'`"
            )

    def extend(self, level: Level, stores: Stores, firsts: Array, min_count: int) -> Children:
        """The frequent children of each node, among the items from its entry in `firsts` on."""

        def watch(nodes: int, done: float) -> None:
            self.claim(level.size + 1, nodes, stores.nbytes)
            self.workspace.progress.update(done, f"itemsets of {level.size + 1} items")

        return stores.extend(firsts, min_count, watch)

    def _answer(self) -> Iterator[Cores]:
        cutoff = self._cutoff
        # Which sets are maximal depends on the threshold, so that one cannot rise.
        for cores in self._wanted(self.query.min_count if self._is_maximal else cutoff):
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
        highest = int(self._item_counts.max(initial=floor))
        threshold = floor if self._is_maximal else highest
        while True:
            kth = self._kth_count(threshold, top_k)
            if kth is None and threshold > floor:
                # Dense data explodes just below its highest count, so the first steps are short.
                step = min(max((highest - threshold) // 2, highest // 64), threshold // 2)
                threshold = max(threshold - max(step, 1), floor)
            elif kth is None or kth == threshold or self._is_maximal:
                return kth or floor
            else:
                threshold = kth

    def _kth_count(self, threshold: int, k: int) -> int | None:
        """The k-th highest count, or a bound on it above `threshold` as soon as there is one."""
        numbers: Counter[int] = Counter()
        kth = None
        for cores in self._wanted(threshold):
            for (_, count), number in cores.tally(self.query.share).items():
                numbers[count] += number
            counts = sorted(numbers, reverse=True)
            reached = accumulate(numbers[count] for count in counts)
            kth = next((c for c, total in zip(counts, reached, strict=True) if total >= k), None)
            if kth is not None and kth > threshold and not self._is_maximal:
                break
        return kth

    def _wanted(self, min_count: int) -> Iterator[Cores]:
        """The itemsets of the query's target and lengths, by the size of their cores."""
        with self.workspace.phase("prepare"):
            data = self.rank(min_count)
        query, peeled = self.query, len(data.peeled)
        condensed = query.target in ("closed", "maximal")
        least_added = peeled if condensed else 0
        most_added = 0 if query.target == "generators" else peeled

        def cores(sets: Array, counts: Array, most_added: int) -> Cores:
            size = sets.shape[1]
            least = max(least_added, query.min_len - size, 1 - size)
            added = range(least, min(most_added, query.max_len - size) + 1)
            return Cores(data.codes[sets], counts, data.peeled, added)

        if peeled and not (self._is_maximal and len(data.codes)):
            # One peeled item is a generator if some basket lacks it.
            alone = max(most_added, int(len(data.rows) < len(self.baskets)))
            yield cores(np.empty((1, 0), np.int32), np.array([len(data.rows)]), alone)
        for level, wanted in self._filtered(data, query.max_len - least_added):
            yield cores(level.sets[wanted], level.counts[wanted], most_added)

    def _filtered(self, data: Ranked, deepest: int) -> Iterator[tuple[Level, Array | slice]]:
        """Each level down to `deepest`, with the nodes that belong to the target."""
        target = self.query.target
        level = Level.first(data.counts)
        levels = self.levels(data, level)
        counts_above = np.array([len(self.baskets)])
        while len(level) and level.size <= deepest:
            if target == "frequent":
                yield level, slice(None)
            elif target == "generators":
                yield level, _generators(level, counts_above)
            if level.size == deepest and target in ("frequent", "generators"):
                return
            self.workspace.progress.update(0, f"itemsets of {level.size + 1} items")
            below = next(levels)
            if target != "frequent" and below.subsets is None:
                below.subsets = level.subsets_of(below.parents, below.last_items)
            if target in ("closed", "maximal"):
                yield level, _unabsorbed(level, below, by_any=target == "maximal")
            level, counts_above = below, level.counts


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
