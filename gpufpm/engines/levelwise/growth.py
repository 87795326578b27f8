"""The growth of the prefix tree at one threshold, within the memory of the run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

from gpufpm.counting.pacing import WorkerPool
from gpufpm.counting.verify import Verifier
from gpufpm.engines.levelwise.forecast import Estimate, forecast
from gpufpm.engines.levelwise.prefix_tree import Children, Level
from gpufpm.engines.levelwise.stores import Stores
from gpufpm.engines.levelwise.universal_items import TreeItems
from gpufpm.errors import LevelTooLargeError
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.workspace import Method, Workspace


class Growth(ABC):
    """Finds the frequent itemsets of each size from those of the size before."""

    def __init__(self, ranking: TreeItems, workspace: Workspace) -> None:
        self.ranking = ranking
        self.workspace = workspace

    def first(self) -> Level:
        return Level.first(self.ranking.counts, self.ranking.apart)

    @abstractmethod
    def below(self, level: Level) -> Level:
        """The level after this one, which is the first or the one last returned."""

    def forecast(self, level: Level) -> Iterator[Estimate]:
        """Estimates of the levels below, where they come cheap."""
        return iter(())

    def stored_bytes(self, itemsets: int, occurrences: int) -> int:
        """What a level takes besides the tree."""
        return 0

    def claim(self, size: int, itemsets: int, other_bytes: int = 0) -> None:
        """Refuse a level of so many itemsets of this size unless it fits in memory."""
        memory = self.workspace.memory
        # Ranks and subsets for each item, and a record, both held twice while a level is joined.
        if itemsets * (12 * size + 80) + other_bytes > memory or itemsets >= 2**31:
            raise LevelTooLargeError(
                f"the frequent itemsets of {size} items do not fit in {format_bytes(memory)} of "
                "memory",
                "set `max_len`, choose a higher threshold, or use "
                "`algorithm='eclat'` on an OpenCL device",
            )

    def report(self, size: int, done: float) -> None:
        self.workspace.progress.update(done, f"itemsets of {size} items")


class RowGrowth(Growth):
    """A growth that has the rows of ranks at hand."""

    def __init__(self, ranking: TreeItems, rows: Jagged, method: Method, pool: WorkerPool) -> None:
        super().__init__(ranking, pool.workspace)
        self.rows = rows
        self.method = method
        self.pool = pool

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.rows, self.ranking.counts, self.method, self.pool)

    def forecast(self, level: Level) -> Iterator[Estimate]:
        return forecast(level, self.verifier.count_ascending, self.ranking.min_count)

    def extend(
        self, level: Level, stores: Stores, firsts: Array, min_count: int, stored_bytes: int = 0
    ) -> Children:
        """The frequent children of each node, among the items from its entry in `firsts` on."""

        def watch(itemsets: int, done: float) -> None:
            self.claim(level.size + 1, itemsets, stored_bytes)
            self.report(level.size + 1, done)

        return stores.extend(firsts, min_count, watch)
