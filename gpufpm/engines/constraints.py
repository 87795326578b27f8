"""Itemsets that must hold given items: mine only the baskets that hold them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpufpm.engines.job import NO_LIMIT, Batch, Intervals, Miner, Query, too_many_itemsets
from gpufpm.errors import LevelTooLargeError, TooManyItemsetsError
from gpufpm.model.jagged import Jagged


def project(baskets: Jagged, query: Query) -> Jagged:
    """The rows to mine for `query.include`."""
    included = np.isin(baskets.values, query.include)
    holders = baskets.row_sums(included) == len(query.include)
    if query.apart is not None:
        return _apart_from(query.include, query.apart, baskets.take(holders))
    return (baskets if query.target.condensed else baskets.keep(~included)).take(holders)


def _apart_from(include: Sequence[int], apart: Intervals, rows: Jagged) -> Jagged:
    """The rows with only the items that may join those included, or no row if those clash."""
    overlaps = apart.overlap(np.array(include)[:, None], np.arange(len(apart.starts)))
    if overlaps[:, include].sum() > len(include):  # each overlaps itself
        return rows.slice(0, 0)
    may_join = overlaps.sum(axis=0) == 0
    return rows.keep(may_join[rows.values])


def including(query: Query, rows: int, mine_projection: Callable[[Query], Miner]) -> Miner:
    """Answer `query`, given how many baskets `project` leaves and a way to mine them."""
    if query.target.condensed:  # among these rows, each such set holds the items already
        return mine_projection(replace(query, include=()))
    return _Extensions(query, rows, mine_projection)


class _Extensions(Miner):
    """The included items alone, and joined to each itemset of the projection."""

    def __init__(self, query: Query, rows: int, mine_projection: Callable[[Query], Miner]) -> None:
        self._items = query.include
        size = len(self._items)
        alone = rows >= query.min_count and query.min_len <= size <= query.max_len
        self._alone = Batch(Jagged.from_lists([self._items] * alone), np.full(int(alone), rows))
        rest = replace(
            query,
            include=(),
            min_len=max(query.min_len - size, 1),
            max_len=query.max_len if query.max_len == NO_LIMIT else query.max_len - size,
        )
        if alone and query.top_k == 1:
            rest = replace(rest, top_k=1, min_count=rows)
        elif alone and query.top_k:
            rest = replace(rest, top_k=query.top_k - 1)
        self._rest = mine_projection(rest) if rest.max_len >= rest.min_len else None

    def stream(self) -> Iterator[Batch]:
        if self._rest:
            yield from map(self._joined, self._rest.stream())
        yield self._alone

    def count(self) -> dict[int, int]:
        sizes = {0: 1} if len(self._alone.counts) else {}
        sizes |= self._rest.count() if self._rest else {}
        return {size + len(self._items): number for size, number in sizes.items()}

    def collect(self, limit: int) -> Batch:
        try:  # sorting the joined rows takes several times their size
            rest = [self._joined(self._rest.collect(limit // 8))] if self._rest else []
        except LevelTooLargeError:
            raise
        except TooManyItemsetsError:
            raise too_many_itemsets(limit) from None
        return Batch.concatenate([*rest, self._alone])

    def _joined(self, batch: Batch) -> Batch:
        included = Jagged.from_matrix(np.tile(self._items, (len(batch.counts), 1)))
        return Batch(batch.sets.beside(included).sort_rows(), batch.counts)
