"""`mine`, `stream` and `count`: ask a query's miner, and label what it finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from itertools import chain
from typing import Any, Unpack

from gpufpm.engines.job import Batch
from gpufpm.errors import warn
from gpufpm.memory import budget_bytes
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.result import best_of
from gpufpm.options.declaring import documenting
from gpufpm.options.mining import FOR_MINE, MineKeywords
from gpufpm.query import MiningQuery, open_query
from gpufpm.refusals import advising

_KEEPING_NONE = ("use `count` or `stream`, which keep none",)


@documenting(FOR_MINE)
def mine(data: Any, **options: Unpack[MineKeywords]) -> Itemsets:
    """The itemsets of `data` that meet the options, with their counts.

    `data` is `Transactions`, what `scan` returns, or whatever `read` takes.
    """
    with open_query(data, options) as query:
        return itemsets_of(query)


def stream(data: Any, **options: Unpack[MineKeywords]) -> Iterator[Itemsets]:
    """The itemsets of `mine` in batches, in bounded memory. There is at least one batch.

    It takes the options of `mine`.
    """
    return batches_of(open_query(data, options))


def count(data: Any, **options: Unpack[MineKeywords]) -> dict[int, int]:
    """How many itemsets of each size `mine` would find with these options, without listing them."""
    with open_query(data, options) as query:
        return sizes_of(query)


def itemsets_of(query: MiningQuery, other_ways: Sequence[str] = _KEEPING_NONE) -> Itemsets:
    """If they are too many, the error ends its suggestions with `other_ways`."""
    with advising(query, other_ways):
        if not query.options.ties:
            return _first_k(query)
        # `memory` bounds the work, not the result, which may take what the machine can spare.
        batch = query.miner().collect(budget_bytes(None))
    if not len(batch.counts):
        _explain_nothing(query)
    return _labelled(query, batch, found=len(batch.counts))


def batches_of(query: MiningQuery) -> Generator[Itemsets]:
    """There is at least one. The query's data is closed after the last."""
    with query, advising(query):
        if not query.options.ties:
            yield _first_k(query)
            return
        found, held = 0, None
        for batch in _batches(query):
            found += len(batch.counts)
            if not query.search.target.gives_every_count:
                yield _labelled(query, batch)
                continue
            # Closed sets give every other count once they are known to be complete,
            # so the last batch is held back to say how many there were.
            if held is not None:
                yield _labelled(query, held)
            held = batch
        if not found:
            _explain_nothing(query)
            held = Batch.concatenate([])
        if held is not None:
            yield _labelled(query, held, found)


def sizes_of(query: MiningQuery) -> dict[int, int]:
    """The number of itemsets of each size."""
    with advising(query):
        if not query.options.ties:
            return dict(sorted(Counter(_first_k(query).sets.lengths.tolist()).items()))
        sizes = query.miner().count()
    if not sizes:
        _explain_nothing(query)
    return sizes


def _batches(query: MiningQuery) -> Iterator[Batch]:
    """Those of the miner that are not empty."""
    miner = query.pooled(query.miner()) if query.adds_columns else query.miner()
    for batch in miner.stream():
        if len(batch.counts):
            yield batch


def _first_k(query: MiningQuery) -> Itemsets:
    """Without ties, which may be far too many to hold."""
    assert query.options.top_k is not None
    labelled = (
        _labelled(query, batch) for batch in chain([Batch.concatenate([])], _batches(query))
    )
    first = best_of(labelled, query.options.top_k, query.options.by)
    if not len(first):
        _explain_nothing(query)
    return _labelled(query, Batch(first.sets, first.counts), found=len(first))


def _labelled(query: MiningQuery, batch: Batch, found: int | None = None) -> Itemsets:
    if query.is_of_a_group:
        return Itemsets(batch.sets, batch.counts, query.labels, query.run())
    # Those that were chosen by value are not all, so they imply no counts of others.
    run = query.run(found=None if query.options.selects_by_value else found, tests=query.tests)
    itemsets = Itemsets(batch.sets, batch.counts, query.labels, run, query.counter)
    if not query.adds_columns:
        return itemsets
    with query.workspace.phase("values" if query.counter.has_values else "customers"):
        itemsets = itemsets._with_columns()
    return itemsets._with_run(seconds=query.run().seconds)


def _explain_nothing(query: MiningQuery) -> None:
    if query.is_of_a_group:
        return
    counts, target = query.database.item_counts(), query.search.target
    if counts.any() and counts.max() < query.min_count:
        warn(
            f"no item reaches a count of {query.min_count:,}: the commonest, "
            f"{query.labels[int(counts.argmax())]!r}, is in {counts.max():,} of "
            f"{len(query.baskets):,} transactions"
        )
    elif counts.any() and target.condensed and query.options.max_len:
        warn(
            f"`max_len` does not shorten a {target.noun}, and none is that short: "
            "use `target='frequent'`"
        )
