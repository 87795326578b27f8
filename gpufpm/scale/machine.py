"""This machine as a backend: parts and groups are spill files, and groups are mined in turn."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from gpufpm.cores import usable_cores
from gpufpm.engines import budget
from gpufpm.engines.job import Batch
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.progress import Progress
from gpufpm.reading.pieces import Numbering
from gpufpm.scale.backend import (
    Answer,
    Backend,
    Deal,
    Groups,
    Job,
    Join,
    Mined,
    Parts,
    Reader,
    through,
)
from gpufpm.scale.numbering import spillable
from gpufpm.scale.spill import SpillFile, SpillFolder
from gpufpm.workspace import Workspace

_MEMORY_A_THREAD = 100_000_000


class Machine(Backend):
    least_groups = 1
    tasks_a_budget = 1

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.capacity = budget.capacity(workspace)
        self.memory = min(workspace.memory, budget.memory_for(self.capacity))
        self.device_capacity = budget.device_capacity(workspace)
        self.mined = []
        self.folder = SpillFolder()
        self.threads = max(min(usable_cores(), workspace.memory // _MEMORY_A_THREAD), 1)
        self._pool = ThreadPoolExecutor(self.threads)

    def hold(self, parts: Callable[[], Iterator[Any]]) -> Parts:
        return _Parts(self, parts)

    def read(self, readers: Sequence[Reader]) -> tuple[Parts, list[Hashable]]:
        numbering, file, rows = Numbering(), self.folder.file("baskets"), 0
        for done, reader in enumerate(readers):
            for piece in reader(budget.piece_bytes(self.memory)):
                file.append(spillable(numbering.number(piece)))
                rows += len(piece)
                self.workspace.progress.update(done / len(readers), f"{rows:,} rows read")
        return _Parts(self, file.__iter__, file=file), numbering.labels

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)  # or a thread could write into the folder
        self._pool = ThreadPoolExecutor(self.threads)
        self.folder.remove()
        self.closings += 1

    def each(
        self, work: Callable[[Any], Answer], parts: Iterable[Any], ahead: int | None = None
    ) -> Iterator[Answer]:
        """`map` on threads, which works on at most `ahead` parts past the one that it yields."""
        if self.threads == 1:
            yield from map(work, parts)
            return
        running: deque[Future[Answer]] = deque()
        for part in parts:
            running.append(self._pool.submit(work, part))
            if len(running) > (ahead or self.threads):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@frozen
class _Parts(Parts):
    machine: Machine
    source: Callable[[], Iterator[Any]]
    steps: tuple[Callable[[Any], Any], ...] = ()
    file: SpillFile | None = None

    def map(self, step: Callable[[Any], Any]) -> Parts:
        return replace(self, steps=(*self.steps, step))

    def stored(self) -> Parts:
        file = self.machine.folder.file("baskets")
        deque(self._each(file.append), maxlen=0)
        return _Parts(self.machine, file.__iter__, file=file)

    def total(self, tally: Callable[[Any, Workspace], Array], zeros: Array) -> Array:
        machine = self.machine
        share = Workspace(
            devices=machine.workspace.devices, memory=machine.memory // machine.threads
        )
        return sum(self._each(lambda part: tally(part, share)), zeros)

    def shuffle(self, deal: Deal, groups: int, join: Join) -> Groups:
        files = [self.machine.folder.file("group") for _ in range(groups)]

        def write(part: Any) -> None:
            for group, block in deal(part, self.machine.workspace):
                files[group].append(block)

        for done, _ in enumerate(self._each(write), 1):
            self.machine.workspace.progress.update(0, f"{done:,} parts shuffled")
        return _Groups(self.machine, files, join)

    def fetched(self) -> list[Any]:
        return list(self._each(lambda part: part))

    def discard(self) -> None:
        if self.file:
            self.file.delete()

    def _each(self, work: Callable[[Any], Answer]) -> Iterator[Answer]:
        return self.machine.each(lambda part: work(through(self.steps, part)), self.source())


@frozen
class _Groups(Groups):
    machine: Machine
    files: list[SpillFile]
    join: Join

    def answers(self, jobs: Sequence[Job[Answer]]) -> Iterator[Answer]:
        return self._in_turn([partial(_once, job) for job in jobs])

    def batches(self, jobs: Sequence[Job[Iterator[Batch]]]) -> Iterator[Batch]:
        return self._in_turn(jobs)

    def parts(self) -> Parts:
        return _Parts(self.machine, self.files.__iter__, (self.join,))

    def discard(self) -> None:
        for file in self.files:
            file.delete()

    def _in_turn(self, jobs: Sequence[Job[Iterator[Answer]]]) -> Iterator[Answer]:
        """The next group is read back while one is mined."""
        workspace = self.machine.workspace
        joined = self.machine.each(self.join, self.files, ahead=1)
        for done, (job, file) in enumerate(zip(jobs, self.files, strict=True)):
            workspace.progress.update(done / len(jobs), f"group {done + 1:,} of {len(jobs):,}")
            start = time.perf_counter()
            yield from job(next(joined), replace(workspace, progress=Progress(), kth_count=0))
            self.machine.mined.append(Mined(file.nbytes, time.perf_counter() - start))


def _once(job: Job[Answer], rows: Any, workspace: Workspace) -> Iterator[Answer]:
    yield job(rows, workspace)
