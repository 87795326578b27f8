"""One device's search of some subtrees, launch after launch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from gpufpm.engines.eclat.layout import Report, Tally
from gpufpm.engines.eclat.records import Records
from gpufpm.engines.eclat.searcher import LEAST_MEMORY, Memory, Root, Searcher
from gpufpm.engines.eclat.shares import share_of_tasks
from gpufpm.engines.job import NO_LIMIT, Query
from gpufpm.model.jagged import Array, Jagged
from gpufpm.opencl.device import Device
from gpufpm.workspace import Workspace

_TASKS_PER_WORKER = 8


class Search:
    """`shares` has, for each child of the root, a guess at its share of the whole search."""

    def __init__(
        self,
        root: Callable[[], Root],
        query: Query,
        report: Report,
        shares: Array | None,
        workspace: Workspace,
    ) -> None:
        self._root, self._query, self._report = root, query, report
        self._shares, self._workspace = shares, workspace
        self._tasks = Jagged.empty(np.uint32)
        self._is_begun = False
        self._long_nodes: Tally = Counter()
        self.least_wanted = query.min_count
        """Subtrees with a lower count are skipped. It may rise between launches."""
        self.most_values = NO_LIMIT
        """A launch ends once it has found about this many items in all itemsets."""

    def take(self, children: Array) -> None:
        """Search the subtrees of these children of the root next, in this order."""
        self._tasks = Jagged.from_matrix(children[:, None])

    def withdraw(self) -> Array:
        """Give up the children of the root that are not begun, and return them."""
        whole = self._tasks.lengths == 1
        children, self._tasks = self._tasks.take(whole).values, self._tasks.take(~whole)
        return children

    def rounds(self) -> Iterator[Records | None]:
        """Run to the end, and yield what each launch wrote."""
        while not self.is_over:
            with self._workspace.phase("search"):
                records = self.launch()
                if not self.is_over:  # even without a bar, since a deadline ends a run here
                    self._workspace.progress.update(max(1 - self.share_left(), 0), "searching")
            yield records

    def launch(self) -> Records | None:
        searcher, self._is_begun = self._searcher, True
        self._tasks, records, launch = searcher.launch(
            self._tasks, self.least_wanted, self.most_values
        )
        self._workspace.launches.append(launch)
        if searcher.is_busy and len(self._tasks) < searcher.size:
            unvisited = searcher.give_back(_TASKS_PER_WORKER * searcher.size)
            self._tasks = Jagged.concatenate([self._tasks, unvisited])
        if records and self._report == Report.TALLY:
            self._long_nodes += _tally_of(records)
            return None
        return records

    @property
    def is_over(self) -> bool:
        return not len(self._tasks) and not (self._is_begun and self._searcher.is_busy)

    def share_left(self) -> float:
        if self._shares is None:
            return 1
        return self._searcher.in_hand() + share_of_tasks(self._tasks, self._shares)

    def tally(self) -> Tally:
        """The nodes so far, if they are what it reports."""
        return self._searcher.tally() + self._long_nodes if self._is_begun else Counter()

    @cached_property
    def _searcher(self) -> Searcher:
        root = self._root()
        memory = _memory_on(root.device, self._workspace)
        searcher = root.searcher(self._query, self._report, memory)
        searcher.shares = self._shares
        return searcher


def _memory_on(device: Device, workspace: Workspace) -> Memory:
    """Half of a device is left to the data. The host's budget binds a card only on request."""
    host = max(workspace.memory_a_device, LEAST_MEMORY)
    binds = workspace.memory_binds_devices or device.shares_memory
    return Memory(host, min(device.memory // 2, host if binds else device.memory))


def _tally_of(records: Records) -> Tally:
    """A count writes records only for the nodes that are too long for the device's tally."""
    headers = records.read_headers()
    keys = headers["required"].astype(np.int64) << 32 | headers["optional"]
    distinct, numbers = (each.tolist() for each in np.unique(keys, return_counts=True))
    return Counter({divmod(key, 2**32): n for key, n in zip(distinct, numbers, strict=True)})
