"""Baskets of thousands of items, most of which are *twins*: items that lie in the same baskets.

A search would read such a basket once for each of its items. But a closed or maximal set holds all
of some twins or none, so one can stand for the rest. And all subsets of some twins are frequent,
which tells at once that a listing is too large.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gpufpm.engines.job import Batch, Intervals, Miner, Query, too_many_itemsets
from gpufpm.engines.top_k import filtered
from gpufpm.model.distinct import distinct_rows
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.weighted import item_counts, weights_of
from gpufpm.workspace import Workspace

_VALUES_AT_ONCE = 1 << 22
_LEAST_BYTES_A_SET = 16
_STEPS_AN_ENTRY = 500
"""Finding the twins takes about as long, for each item of each basket, as so many search steps."""

Mine = Callable[[Jagged, Query], Miner]


def with_long_baskets(
    baskets: Jagged, codes: int, query: Query, mine: Mine, workspace: Workspace
) -> Miner:
    """A miner for baskets of which some are long. `mine` makes an ordinary one."""
    is_whole_listing = query.target.keeps_all and query.share is None and query.top_k is None
    if not (query.target.condensed or is_whole_listing):
        return mine(baskets, query)
    is_frequent = item_counts(baskets, codes) >= query.min_count
    rows = baskets.keep(is_frequent[baskets.values])
    if np.square(rows.lengths, dtype=float).sum() < _STEPS_AN_ENTRY * len(baskets.values):
        return mine(baskets, query)
    twins = _twins(rows, codes, is_frequent, query)
    if query.target.condensed:
        return _Merged(rows, twins, query, mine, workspace)
    weights = weights_of(rows)
    frequent_alone = rows.lengths * ((1 if weights is None else weights) >= query.min_count)
    longest = max(_longest(twins, twins.lengths), _longest(rows, frequent_alone), key=len)
    return _Bounded(mine(baskets, query), _choices(longest, query.apart), query)


def _longest(rows: Jagged, lengths: Array) -> Array:
    return rows[int(lengths.argmax())][: lengths.max()]


def _choices(items: Array, apart: Intervals | None) -> list[int]:
    """The sizes, descending, of groups of the items. Any one item of each may be in an itemset."""
    if apart is None or not len(items):
        return [1] * len(items)
    starts, stops = apart.take(items[np.argsort(apart.starts[items])])
    opens_group = np.append(True, starts[1:] >= np.maximum.accumulate(stops)[:-1])
    return sorted(np.bincount(opens_group.cumsum())[1:].tolist(), reverse=True)


def _twins(rows: Jagged, codes: int, is_frequent: Array, query: Query) -> Jagged:
    """For each frequent code that is the first of its twins, all of them. For others, none."""
    order = np.arange(codes) if query.share is None else np.argsort(query.share.order)
    order = order[is_frequent[order]].astype(np.int32)
    _, kinds = distinct_rows(rows.transpose(codes).take(order), len(rows))
    firsts = order[np.unique(kinds, return_index=True)[1]][kinds]
    return Jagged.from_lengths(order[np.argsort(firsts)], np.bincount(firsts, minlength=codes))


class _Merged(Miner):
    """Mines the first of each set of twins, and adds the others to what it finds."""

    def __init__(
        self, rows: Jagged, twins: Jagged, query: Query, mine: Mine, workspace: Workspace
    ) -> None:
        self._twins, self._sizes = twins, twins.lengths
        self._rows = rows.keep(self._sizes[rows.values] > 0)
        self._query, self._mine, self._workspace = query, mine, workspace

    def stream(self) -> Iterator[Batch]:
        hidden = len(self._twins.values) - int(np.count_nonzero(self._sizes))
        query = replace(self._query, min_len=max(self._query.min_len - hidden, 1))
        mine = partial(self._mine, self._rows)
        for batch in filtered(query, mine, self._has_wanted_length, self._workspace):
            ends = offsets_of(self._lengths(batch.sets))
            for start, stop in spans(ends, _VALUES_AT_ONCE):
                items = self._twins.take(batch.sets.slice(start, stop).values).values
                sets = Jagged(items, ends[start : stop + 1] - ends[start])
                yield Batch(sets.sort_rows(), batch.counts[start:stop])

    def _lengths(self, sets: Jagged) -> Array:
        return sets.row_sums(self._sizes[sets.values])

    def _has_wanted_length(self, batch: Batch) -> Array:
        lengths = self._lengths(batch.sets)
        wanted: Array = (self._query.min_len <= lengths) & (lengths <= self._query.max_len)
        return wanted


class _Bounded(Miner):
    """Refuses at once to collect what the subsets of one frequent set alone would overfill."""

    def __init__(self, miner: Miner, choices: list[int], query: Query) -> None:
        self._miner, self._choices, self._query = miner, choices, query

    def stream(self) -> Iterator[Batch]:
        return self._miner.stream()

    def count(self) -> dict[int, int]:
        return self._miner.count()

    def collect(self, limit: int) -> Batch:
        query, length = self._query, len(self._choices)
        size = max(min(length // 2, query.max_len), query.min_len)  # of the most subsets
        subsets = math.comb(length, size)
        if query.min_len <= length:
            subsets = max(subsets, math.prod(self._choices[: query.max_len]))
        if _LEAST_BYTES_A_SET * subsets > limit:
            raise too_many_itemsets(limit)
        return self._miner.collect(limit)
