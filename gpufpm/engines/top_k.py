"""From `top_k` to a threshold: try ever lower ones until k itemsets reach one.

A miner supplies the thresholds that suit it, and its own way to count at one of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import Batch, Miner, Query
from gpufpm.memory import budget_bytes
from gpufpm.model.jagged import Array
from gpufpm.workspace import Workspace

_GROWTH = 4


class Cut(NamedTuple):
    """A query without `top_k`, and the least count that is wanted of its answer."""

    query: Query
    least: int


class Leaders:
    """The highest counts so far, each with its number of itemsets: just enough to hold k."""

    def __init__(self, k: int) -> None:
        self._k = k
        self.counts: Array = np.empty(0, np.int64)
        self.numbers: Array = np.empty(0, np.int64)
        self.kth = 0
        """The count of the k-th itemset, or zero while there are fewer."""

    def add(self, counts: Array, numbers: Array | None = None) -> None:
        """Take in itemsets of these counts: so many of each, or else one."""
        if numbers is None:
            counts, numbers = np.unique(counts, return_counts=True)
        self.counts, self.numbers = np.append(self.counts, counts), np.append(self.numbers, numbers)
        if self.numbers.sum() >= self._k:
            order = np.argsort(-self.counts)
            best = order[: np.searchsorted(self.numbers[order].cumsum(), self._k) + 1]
            self.counts, self.numbers = self.counts[best], self.numbers[best]
            self.kth = int(self.counts[-1])


def descend(
    query: Query,
    thresholds: Iterable[int],
    kth_count: Callable[[Query, int], int],
    workspace: Workspace,
) -> Cut:
    """Try the falling `thresholds`, and last the query's own. Notes the cut in `workspace`.

    `kth_count(trial, k)` is the count of the k-th itemset of a trial, or zero if it has fewer.
    """
    floor, k = query.min_count, query.top_k
    if k is None:
        return Cut(query, floor)
    fixed = query.target.depends_on_threshold
    higher = takewhile(lambda threshold: threshold > floor, () if fixed else thresholds)
    trials = (replace(query, min_count=each, top_k=None) for each in chain(higher, [floor]))
    workspace.kth_count = next(filter(None, (kth_count(trial, k) for trial in trials)), 0)
    least = max(workspace.kth_count, floor)
    return Cut(replace(query, min_count=floor if fixed else least, top_k=None), least)


def filtered(
    query: Query,
    candidates: Callable[[Query], Miner],
    is_wanted: Callable[[Batch], Array],
    workspace: Workspace,
) -> Iterator[Batch]:
    """The wanted ones of a miner's itemsets. For `top_k` it asks for more until k are left."""

    k = query.top_k
    if k is None:
        yield from (batch.take(is_wanted(batch)) for batch in candidates(query).stream())
        return
    asked = k
    while True:
        found = candidates(replace(query, top_k=asked)).collect(budget_bytes(None))
        best = found.take(is_wanted(found))
        if len(best.counts) >= k or len(found.counts) < asked:
            break
        asked = _GROWTH * len(found.counts)
    leaders = Leaders(k)
    leaders.add(best.counts)
    workspace.kth_count = leaders.kth
    yield best.take(best.counts >= leaders.kth)


def steep_steps(first: int, lowest: int = 0) -> Iterator[int]:
    """Thresholds above `lowest`, for a search that raises its own as it finds itemsets."""
    while first > lowest:
        yield first
        first //= 4


def gentle_steps(highest: int) -> Iterator[int]:
    """Thresholds that start with short steps: dense data explodes just below its highest count."""
    threshold = highest
    while threshold > 0:
        yield threshold
        step = min(max((highest - threshold) // 2, highest // 64), threshold // 2)
        threshold -= max(step, 1)
