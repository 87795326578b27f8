"""One search: deals the subtrees to the devices, launch after launch, until none is left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gpufpm.engines.eclat.crew import Crew, Round
from gpufpm.engines.eclat.layout import Report
from gpufpm.engines.eclat.records import Records
from gpufpm.engines.eclat.root import Root
from gpufpm.engines.job import NO_LIMIT, Query, Workspace
from gpufpm.model.jagged import Array, Jagged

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
        self._total = len(tasks)
        self._tasks = Jagged.from_matrix(tasks[:, None])
        self._crews = [Crew(root, query, report, workspace.memory // len(roots)) for root in roots]
        self.least_wanted = 0
        """Subtrees with a lower count are skipped. It may rise between launches."""
        self.most_values = NO_LIMIT
        """A launch ends once it has found about this many items in all itemsets."""

    def rounds(self) -> Iterator[list[Records]]:
        """Launch every device once, and yield the records that they wrote."""
        unfinished = self._total
        while unfinished:
            with self._workspace.phase("search"):
                rounds = self._launch()
                self._workspace.launches += [each.launch for each in rounds]
                self._tasks = Jagged.concatenate([each.untaken for each in rounds])
                busy = np.concatenate([crew.busy_roots() for crew in self._crews])
                if unfinished := len(busy) + len(self._tasks):
                    self._split()
                    self._show_progress(busy)
            yield [each.records for each in rounds if each.records]

    def tally(self) -> Counter[tuple[int, int]]:
        """Nodes by their numbers of required and optional members, other than those in records."""
        return sum((crew.tally() for crew in self._crews), Counter())

    def _launch(self) -> list[Round]:
        def launch(crew: Crew, tasks: Jagged) -> Round:
            return crew.launch(tasks, self.least_wanted, self.most_values)

        crews, tasks = self._crews, self._tasks
        if len(crews) == 1:
            return [launch(crews[0], tasks)]
        from concurrent.futures import ThreadPoolExecutor

        # Launches last alike, so a slow device just returns more of its hand for the next deal.
        seats = np.repeat(np.arange(len(crews)), [crew.size for crew in crews])
        order = np.argsort(np.concatenate([np.arange(crew.size) / crew.size for crew in crews]))
        dealt_to = np.resize(seats[order], len(tasks))
        hands = [tasks.take(dealt_to == index) for index in range(len(crews))]
        with ThreadPoolExecutor(len(crews)) as threads:
            return list(threads.map(launch, crews, hands))

    def _split(self) -> None:
        """When tasks run short, make new ones of what the busy workers have not begun."""
        workers = sum(crew.size for crew in self._crews)
        if len(self._tasks) < workers:
            parts = [crew.give_back(_TASKS_PER_WORKER * workers) for crew in self._crews]
            self._tasks = Jagged.concatenate([self._tasks, *parts])

    def _show_progress(self, busy: Array) -> None:
        waiting = self._tasks.values[self._tasks.offsets[:-1]]
        open_roots = np.count_nonzero(np.bincount(np.concatenate([busy, waiting])))
        self._workspace.progress.update(1 - int(open_roots) / self._total, "searching")
