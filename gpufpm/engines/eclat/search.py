"""One search: deals the subtrees to the devices, launch after launch, until none is left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gpufpm.engines.eclat.layout import Report, Tally
from gpufpm.engines.eclat.records import Records
from gpufpm.engines.eclat.searcher import LEAST_MEMORY, Memory, Root, Searcher, Turn
from gpufpm.engines.eclat.shares import share_of_tasks
from gpufpm.engines.job import NO_LIMIT, Query, Workspace
from gpufpm.model.jagged import Array, Jagged
from gpufpm.opencl.device import Device

_TASKS_PER_WORKER = 8


class Search:
    """Searches the subtrees of these children of the root, in this order."""

    def __init__(
        self,
        roots: Sequence[Root],
        tasks: Array,
        query: Query,
        report: Report,
        workspace: Workspace,
    ) -> None:
        self._workspace = workspace
        self._tasks = Jagged.from_matrix(tasks[:, None])
        self._searchers = [
            root.searcher(query, report, _memory_on(root.device, workspace)) for root in roots
        ]
        self.least_wanted = 0
        """Subtrees with a lower count are skipped. It may rise between launches."""
        self.most_values = NO_LIMIT
        """A launch ends once it has found about this many items in all itemsets."""
        self._shares: Array | None = None

    def show_progress(self, work: Array) -> None:
        """`work` has a guess for each child of the root."""
        self._shares = work / work[self._tasks.values].sum()
        for searcher in self._searchers:
            searcher.shares = self._shares

    def rounds(self) -> Iterator[list[Records]]:
        """Launch every device once, and yield the records that they wrote."""
        while self._unfinished:
            with self._workspace.phase("search"):
                turns = self._launch()
                self._workspace.launches += [turn.launch for turn in turns]
                self._tasks = Jagged.concatenate([turn.untaken for turn in turns])
                if self._unfinished:
                    self._report()
                    self._split()
            yield [turn.records for turn in turns if turn.records]

    def tally(self) -> Tally:
        """The nodes so far, other than those in records."""
        return sum((each.tally() for each in self._searchers), Counter())

    @property
    def _unfinished(self) -> bool:
        return len(self._tasks) > 0 or any(each.is_busy for each in self._searchers)

    def _report(self) -> None:
        """Even without a bar, since a deadline ends the run at a report."""
        left = 1.0
        if self._shares is not None:
            left = sum(each.in_hand() for each in self._searchers)
            left += share_of_tasks(self._tasks, self._shares)
        self._workspace.progress.update(max(1 - left, 0), "searching")

    def _launch(self) -> list[Turn]:
        def launch(searcher: Searcher, tasks: Jagged) -> Turn:
            return searcher.launch(tasks, self.least_wanted, self.most_values)

        searchers, tasks = self._searchers, self._tasks
        if len(searchers) == 1:
            return [launch(searchers[0], tasks)]
        from concurrent.futures import ThreadPoolExecutor

        # Launches last alike, so a slow device just returns more of its hand for the next deal.
        dealt_to = np.empty(len(tasks), np.int64)
        long = tasks.lengths > 1
        sizes = np.array([each.size for each in searchers])
        dealt_to[~long] = np.resize(_seats(sizes), len(tasks) - long.sum())
        takers = sizes * [each.takes_long_paths for each in searchers]
        dealt_to[long] = np.resize(_seats(takers), long.sum())
        hands = [tasks.take(dealt_to == index) for index in range(len(searchers))]
        with ThreadPoolExecutor(len(searchers)) as threads:
            return list(threads.map(launch, searchers, hands))

    def _split(self) -> None:
        """When tasks run short, make new ones of what the busy workers have not begun."""
        workers = sum(each.size for each in self._searchers if each.takes_long_paths)
        if len(self._tasks) < workers:
            parts = [each.give_back(_TASKS_PER_WORKER * workers) for each in self._searchers]
            self._tasks = Jagged.concatenate([self._tasks, *parts])


def _memory_on(device: Device, workspace: Workspace) -> Memory:
    """Half of a device is left to the data. The host's budget binds a card only on request."""
    host = max(workspace.memory // len(workspace.devices), LEAST_MEMORY)
    binds = workspace.memory_binds_devices or device.shares_memory
    return Memory(host, min(device.memory // 2, host if binds else device.memory))


def _seats(sizes: Array) -> Array:
    """Each index as often as its size, evenly mixed."""
    order = np.argsort(np.concatenate([np.arange(size) / max(size, 1) for size in sizes]))
    seats: Array = np.repeat(np.arange(len(sizes)), sizes)[order]
    return seats
