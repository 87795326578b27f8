"""Where sequences lie while they are searched, and how the work is divided.

If they fit in one task's memory, each device or worker has them all and searches a share of the
tree. Otherwise they lie in parts by customer, and every block of the tree is counted in all parts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from gpufpm.database import Database, InMemory
from gpufpm.engines import budget
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.model.levels import Recoding
from gpufpm.model.transactions import Transactions
from gpufpm.sequences.counter import Counter, Extensions, LocalCounter, Nodes
from gpufpm.sequences.given import extensions_of
from gpufpm.sequences.index import Index
from gpufpm.sequences.job import SequenceQuery
from gpufpm.sequences.log import EventLog, lacking
from gpufpm.sequences.miner import Miner, stack_budget
from gpufpm.sequences.search import Search
from gpufpm.sequences.tally import Tally
from gpufpm.threads import interleaved
from gpufpm.workspace import Workspace

if TYPE_CHECKING:
    from gpufpm.scale.backend import Groups, Parts
    from gpufpm.scale.partitioned import Partitioned

Answer = TypeVar("Answer")
Ask = Callable[[Miner], Iterator[Answer]]
"""Its answers have `nbytes`."""

_BYTES_AN_ENTRY_OR_EVENT = 48


@frozen
class Placed:
    """Some sequences, without the excluded items."""

    logs: EventLog | Parts
    customers: int
    item_counts: Array
    groups: Groups | None = None
    """On a cluster, `shares` copies of all of them."""
    shares: int = 1

    def answers(
        self, query: SequenceQuery, ask: Ask[Answer], workspace: Workspace
    ) -> Iterator[Answer]:
        """What `ask` gets from the miner of each share, in any order."""
        job = partial(_answers, self.customers, self.item_counts, query, ask)
        if self.groups:
            jobs: list[Any] = [
                partial(job, slice(at, None, self.shares)) for at in range(self.shares)
            ]
            return cast("Iterator[Answer]", self.groups.batches(jobs))
        devices = workspace.devices
        if len(devices) < 2 or not isinstance(self.logs, EventLog):
            return job(slice(None), self.logs, workspace)
        memory = workspace.memory // len(devices)
        return interleaved(
            job(
                slice(at, None, len(devices)),
                self.logs,
                replace(workspace, devices=[device], memory=memory),
            )
            for at, device in enumerate(devices)
        )


def placed(
    database: Database,
    excluded: Array,
    least: Callable[[int], int],
    workspace: Workspace,
    cleanup: ExitStack,
) -> Placed:
    """`least` gives the count below which an item is of no use, from the number of customers."""
    if not database.has_customers:
        raise lacking("customers")
    kept = np.arange(len(database.labels), dtype=np.int32)
    kept[excluded] = -1
    if isinstance(database, InMemory):
        baskets = database.transactions
        if _weight(len(baskets) + len(baskets.baskets.values)) <= budget.capacity(workspace):
            log = _log_of(kept if len(excluded) else None, baskets)
            return Placed(log, log.customers, log.item_counts(len(kept)))
        from gpufpm.scale.machine import Machine
        from gpufpm.scale.partitioned import Partitioned

        database = Partitioned(baskets, Machine(workspace), lambda labels: Recoding(labels, None))
        cleanup.callback(database.close)
    with workspace.phase("shuffle"):
        return _in_parts(cast("Partitioned", database), kept, least)


def _in_parts(database: Partitioned, kept: Array, least: Callable[[int], int]) -> Placed:
    backend, dealt = database.backend, database.by_customer()
    logs = dealt.map(partial(_log_of, kept)).stored()
    dealt.discard()
    totals = logs.total(
        partial(_counts_and_customers, len(kept)), np.zeros(len(kept) + 1, np.int64)
    )
    counts, customers = totals[:-1], int(totals[-1])
    frequent = np.where(counts >= least(customers), kept, -1)
    logs = logs.map(partial(EventLog.recoded, table=frequent))
    if _weight(int(logs.total(_size, np.zeros(1, np.int64))[0])) > backend.capacity:
        return Placed(logs, customers, counts)
    if parts := logs.fetched():
        return Placed(EventLog.concatenate(parts), customers, counts)
    shares = backend.least_groups
    groups = logs.shuffle(partial(_to_all, shares), shares, EventLog.concatenate)
    return Placed(logs, customers, counts, groups, shares)


def _weight(entries_and_events: int) -> int:
    return _BYTES_AN_ENTRY_OR_EVENT * entries_and_events


def _log_of(kept: Array | None, baskets: Transactions) -> EventLog:
    log = EventLog.of(baskets)
    return log if kept is None else log.recoded(kept)


def _counts_and_customers(codes: int, log: EventLog, _: Workspace) -> Array:
    return np.append(log.item_counts(codes), log.customers)


def _item_counts(codes: int, log: EventLog, _: Workspace) -> Array:
    return log.item_counts(codes)


def _size(log: EventLog, _: Workspace) -> Array:
    return np.array([len(log.events) + len(log.events.values)])


def _to_all(groups: int, log: EventLog, _: Workspace) -> Iterator[tuple[int, EventLog]]:
    return ((group, log) for group in range(groups))


def _answers(
    customers: int,
    item_counts: Array,
    query: SequenceQuery,
    ask: Ask[Answer],
    share: slice,
    logs: EventLog | Parts,
    workspace: Workspace,
) -> Iterator[Answer]:
    searched, counts = logs, item_counts
    if query.required:
        # Only those who have these items can have a wanted pattern.
        last = () if query.target.condensed else query.ends_with
        searched = logs.map(partial(EventLog.narrowed, required=query.required, last=last))
        counts = searched.total(partial(_item_counts, len(counts)), np.zeros_like(counts))
    frequent = np.flatnonzero(counts >= query.min_count)
    codes = frequent[np.argsort(-counts[frequent], kind="stable")]
    ranks = np.full(len(counts), -1, np.int32)
    ranks[codes] = np.arange(len(codes))

    def counter(of: EventLog | Parts, counts: Array) -> Counter:
        if isinstance(of, EventLog):
            with workspace.phase("index"):
                return local_counter(ranks, query, of, workspace)
        return _Summed(of, ranks, counts[codes], query)

    if len(codes):
        search = Search(query, ranks, counter(searched, counts), share)
        narrow = codes.astype(np.min_scalar_type(-len(counts)))
        yield from ask(
            Miner(search, narrow, lambda: counter(logs, item_counts), customers, workspace)
        )


def local_counter(
    ranks: Array, query: SequenceQuery, log: EventLog, workspace: Workspace
) -> LocalCounter:
    index = Index(log, ranks, query)
    if workspace.devices:
        from gpufpm.sequences.on_device import DeviceCounter

        return DeviceCounter(index, workspace.devices[0], workspace)
    from gpufpm.sequences.on_host import HostCounter

    return HostCounter(index, workspace.memory)


class _Summed(Counter):
    """Each block takes a pass over the parts, which find the lists of its patterns anew."""

    def __init__(self, parts: Parts, ranks: Array, counts: Array, query: SequenceQuery) -> None:
        self.items, self._counts = len(counts), counts
        self._parts, self._ranks, self._query = parts, ranks, query

    def roots(self) -> Extensions:
        return Extensions.of(0, 2 * np.arange(self.items), self._counts, 0, np.empty((1, 0), int))

    def extend(self, nodes: Nodes, least: int) -> Extensions:
        paths = np.column_stack([nodes.found.source[nodes.found.parents], nodes.found.steps])
        counter = partial(local_counter, self._ranks, self._query)
        tally = self._total(partial(_extensions, counter, paths, nodes.later, nodes.joint), paths)
        tally = tally.take(tally.counts >= least)
        return Extensions.of(*np.divmod(tally.keys, 2 * self.items), tally.counts, 0, paths)

    def witnesses(self, paths: Array, slack: Array) -> Tally:
        return self._total(partial(_witnesses, self._ranks, self._query, paths, slack), paths)

    def _total(self, tally: Any, paths: Array) -> Tally:
        nothing: Any = Tally()
        return cast("Tally", self._parts.total(tally, nothing) if len(paths) else nothing)


def _extensions(
    counter: Callable[[EventLog, Workspace], Counter],
    paths: Array,
    later: Array,
    joint: Array,
    log: EventLog,
    workspace: Workspace,
) -> Tally:
    return extensions_of(
        counter(log, workspace), paths, later, joint, stack_budget(workspace.memory)
    )


def _witnesses(
    ranks: Array,
    query: SequenceQuery,
    paths: Array,
    slack: Array,
    log: EventLog,
    workspace: Workspace,
) -> Tally:
    return local_counter(ranks, query, log, workspace).witnesses(paths, slack)
