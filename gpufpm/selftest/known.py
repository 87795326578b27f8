"""Baskets whose itemsets plain Python can tell, and the comparison of a miner with those."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from gpufpm.engines.dispatch import miner_for
from gpufpm.engines.job import Intervals, Query
from gpufpm.model.jagged import Jagged
from gpufpm.model.weighted import weighted
from gpufpm.options.targets import FREQUENT, Target
from gpufpm.selftest import expect
from gpufpm.workspace import Method, Workspace

Counts = dict[tuple[int, ...], int]
MIN_COUNT = 2
_DENSE_ROWS = 4200  # enough for the last children of the root to share a table
_DENSE_SHARES = (1.0, 0.9, 0.8, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.05, 0.03, 0.001)


class Known:
    """Baskets, with the count of every frequent itemset."""

    def __init__(self, rows: list[list[int]], counts: Counts, merged: bool) -> None:
        """With `merged`, equal rows become one with a weight."""
        self.baskets, self._total = Jagged.from_lists(rows), len(rows)
        if merged:
            copies = Counter(map(tuple, rows))
            self.baskets = weighted(Jagged.from_lists(list(copies)), np.array([*copies.values()]))
        self.items = max(map(max, rows)) + 1
        self.counts = counts

    @classmethod
    def dense(cls, merged: bool = False) -> Known:
        """Deep subtrees over bitmaps."""
        rng, items = random.Random(0), range(len(_DENSE_SHARES))
        rows = [[i for i in items if rng.random() < _DENSE_SHARES[i]] for _ in range(_DENSE_ROWS)]
        columns = [sum((item in row) << bit for bit, row in enumerate(rows)) for item in items]
        return cls(rows, dict(_frequent((), list(enumerate(columns)))), merged)

    @classmethod
    def sparse(cls, items: int, merged: bool = False) -> Known:
        """About so many small subtrees over lists, all of which count the same two items."""
        rng = random.Random(0)
        patterns = [[*range(first, first + 4), 0, 1] for first in range(2, items, 3)]
        rows = [sorted(rng.sample(pattern, 4)) for pattern in patterns for _ in range(4)]
        subsets = (combinations(row, size) for row in rows for size in range(1, 5))
        counts = Counter(chain.from_iterable(subsets))
        frequent = {items: count for items, count in counts.items() if count >= MIN_COUNT}
        return cls(rows, frequent, merged)

    def check(self, method: Method, workspace: Workspace, target: Target = FREQUENT) -> None:
        """List and count the itemsets of the target."""
        self._compare(self.of(target), Query(min_count=MIN_COUNT, target=target), method, workspace)

    def check_apart(self, method: Method, workspace: Workspace) -> None:
        """The same for the frequent itemsets that hold no even code with the next one."""
        halves = np.arange(self.items) // 2
        known = {
            items: count
            for items, count in self.counts.items()
            if len({item // 2 for item in items}) == len(items)
        }
        query = Query(min_count=MIN_COUNT, apart=Intervals(halves, halves + 1))
        self._compare(known, query, method, workspace)

    def _compare(self, known: Counts, query: Query, method: Method, workspace: Workspace) -> None:
        miner = miner_for(self.baskets, self.items, query, method, workspace)
        listed = [
            pair
            for batch in miner.stream()
            for pair in zip(batch.sets.tuples(), batch.counts.tolist(), strict=True)
        ]
        right = len(listed) == len(known) and dict(listed) == known
        expect(right, f"{method.algorithm} listed wrong itemsets")
        sizes = Counter(map(len, known))
        expect(miner.count() == sizes, f"{method.algorithm} counted wrong itemsets")

    def of(self, target: Target) -> Counts:
        if target.keeps_all:
            return self.counts
        counts = self.counts | {(): self._total}
        ruled_out = {
            items if target.minimal else subset
            for items, count in self.counts.items()
            for subset in combinations(items, len(items) - 1)
            if target.depends_on_threshold or counts[subset] == count
        }
        return {items: count for items, count in self.counts.items() if items not in ruled_out}


def _frequent(
    prefix: tuple[int, ...], columns: list[tuple[int, int]]
) -> Iterator[tuple[tuple[int, ...], int]]:
    """`columns` pairs each item with the rows that hold both it and the prefix, as bits."""
    columns = [(item, rows) for item, rows in columns if rows.bit_count() >= MIN_COUNT]
    for place, (item, rows) in enumerate(columns):
        yield (*prefix, item), rows.bit_count()
        later = [(other, rows & its_rows) for other, its_rows in columns[place + 1 :]]
        yield from _frequent((*prefix, item), later)
