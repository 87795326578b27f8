"""A Dask cluster as a backend. Dask schedules, shuffles and retries; the client sees answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from gpufpm.engines import budget
from gpufpm.engines.job import Batch
from gpufpm.errors import Error, OptionError, optional_module
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.progress import Progress
from gpufpm.reading.pieces import Numbering
from gpufpm.scale import workers
from gpufpm.scale.backend import Answer, Backend, Deal, Groups, Job, Join, Parts, Reader

distributed = optional_module("distributed", "gpufpm[dask]")
dask = optional_module("dask", "gpufpm[dask]")

_GROUPS_A_THREAD = 2
"""More groups even out the errors of the cost estimate, but each row is sent to more of them."""
_ADDENDS_AT_ONCE = 16


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


@contextmanager
def reporting() -> Iterator[None]:
    """Turn the failures of the cluster in the block into gpufpm's errors."""
    try:
        yield
    except distributed.KilledWorker as error:
        raise Error(
            "one task brought down several workers in turn, most likely for lack of memory: "
            "lower `memory`, or give the workers more"
        ) from error
    except Error:
        raise
    except (OSError, CancelledError, RuntimeError) as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise Error(f"the cluster failed: {cause}") from error


class Cluster(Backend):
    def __init__(
        self, client: Any, means: workers.Means, memory: int | None, progress: Progress
    ) -> None:
        """`memory` is the budget of one worker; by default each has half of its limit."""
        self.client = client
        self.progress = progress
        self.mined = []
        self._held: list[list[Any]] = []
        described = self._describe_workers(means)
        self.tasks_a_budget = max(worker.threads for worker in described)
        self.memory = min((memory or worker.memory) // worker.threads for worker in described)
        budget.require_workable(self.memory * self.tasks_a_budget, self.tasks_a_budget)
        self.means = replace(means, memory=self.memory)
        self.device_capacity = min(worker.device_capacity // worker.threads for worker in described)
        self.capacity = min(budget.memory_capacity(self.memory), self.device_capacity)
        self.threads = sum(worker.threads for worker in described)
        self.least_groups = _GROUPS_A_THREAD * self.threads
        kinds = Counter(worker.devices for worker in described)
        self.place = ", ".join(f"{number} x {name}" for name, number in kinds.items())

    def hold(self, parts: Callable[[], Iterator[Any]]) -> Parts:
        # Tasks, unlike scattered data, can be run again when their worker dies.
        return _Parts(self, self.keep(self.submit(list, (part,)) for part in parts()))

    def read(self, readers: Sequence[Reader]) -> tuple[Parts, list[Hashable]]:
        size = budget.piece_bytes(self.memory)
        tasks = [dask.delayed(workers.read)(reader, size) for reader in readers]
        numbering, renumbered = Numbering(), self.keep([])
        with reporting():
            read = self.keep(self.client.compute(tasks))
            facts = self.keep(self.submit(attrgetter("labels", "receipt"), each) for each in read)
            for index, (labels, receipt) in self.results(facts, "files read"):
                numbers = numbering.numbers(labels)
                renumbered.append(self.submit(workers.renumber, read[index], receipt, numbers))
        read.clear()
        return _Parts(self, renumbered), numbering.labels

    def close(self) -> None:
        """Dask frees whatever no future refers to."""
        while self._held:
            self._held.pop().clear()
        self.closings += 1

    def keep(self, futures: Iterable[Any]) -> list[Any]:
        """A list of futures that `close` empties."""
        self._held.append(kept := list(futures))
        return kept

    def submit(self, task: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self.client.status != "running":
            raise Error("the Dask client is closed; it must stay open while data is counted on it")
        return self.client.submit(task, *arguments, pure=False, **options)

    def results(self, futures: list[Any], note: str) -> Iterator[tuple[int, Any]]:
        """The index and result of each future as it finishes. Each is then freed."""
        indices = {future.key: index for index, future in enumerate(futures)}
        with reporting():
            finished = distributed.as_completed(futures, loop=self.client.loop)
            for done, future in enumerate(finished, 1):
                found = future.result()
                futures[indices[future.key]] = None
                self.progress.update(done / len(futures), f"{done:,} of {len(futures):,} {note}")
                yield indices[future.key], found

    def _describe_workers(self, means: workers.Means) -> list[workers.Description]:
        if not isinstance(self.client, distributed.Client) or self.client.asynchronous:
            raise OptionError(
                f"`client` is a synchronous dask.distributed.Client, not {self.client!r}"
            )
        with reporting():
            # Without any worker, one free task makes an adaptive cluster start some.
            addresses = self.client.status == "running" and self.client.nthreads()
            pins = [{"workers": [at], "allow_other_workers": True} for at in addresses or ()]
            asked = [self.submit(workers.describe, means, **pin) for pin in pins or [{}]]
            return list(self.client.gather(asked))


@frozen
class _Parts(Parts):
    cluster: Cluster
    partitions: list[Any]
    steps: tuple[Callable[[Any], Any], ...] = ()

    def map(self, step: Callable[[Any], Any]) -> Parts:
        return replace(self, steps=(*self.steps, step))

    def stored(self) -> Parts:
        with reporting():
            futures = self.cluster.client.compute(self._tasks(workers.apply))
        return _Parts(self.cluster, self.cluster.keep(futures))

    def total(self, tally: Callable[[Any, Any], Array], zeros: Array) -> Array:
        sums = self._tasks(workers.total, tally, self.cluster.means)
        while len(sums) > 1:
            runs = range(0, len(sums), _ADDENDS_AT_ONCE)
            sums = [dask.delayed(workers.add)(*sums[at : at + _ADDENDS_AT_ONCE]) for at in runs]
        with reporting():
            return sum(self.cluster.client.gather(self.cluster.client.compute(sums)), zeros)

    def shuffle(self, deal: Deal, groups: int, join: Join) -> Groups:
        frames = optional_module("dask.dataframe", "gpufpm[dask]")
        empty = workers.deal([], (), deal, self.cluster.means)
        dealt = self._tasks(workers.deal, deal, self.cluster.means) or [dask.delayed(empty)]
        with reporting(), self.cluster.client.as_current():
            frame = frames.from_delayed(dealt, meta=empty, verify_meta=False)
            # With divisions each group is a partition; hashing would put several in one.
            divisions = list(range(groups + 1))
            frame = frame.set_index("group", divisions=divisions, shuffle_method="p2p")
            futures = self.cluster.client.compute(frame.to_delayed())
        return _Groups(self.cluster, self.cluster.keep(futures), join)

    def discard(self) -> None:
        self.partitions.clear()

    def _tasks(self, task: Callable[..., Any], *arguments: Any) -> list[Any]:
        shared = [dask.delayed(each, traverse=False) for each in (self.steps, *arguments)]
        return [dask.delayed(task)(partition, *shared) for partition in self.partitions]


@frozen
class _Groups(Groups):
    cluster: Cluster
    groups: list[Any]
    join: Join

    def answers(self, jobs: Sequence[Job[Answer]]) -> Iterator[Answer]:
        return (found for _, found in self._numbered_answers(jobs))

    def batches(self, jobs: Sequence[Job[Iterator[Batch]]]) -> Iterator[Batch]:
        whole = [partial(workers.all_batches, job) for job in jobs]
        for index, batches in self._numbered_answers(whole):
            yield from self._one_by_one(index, jobs[index]) if batches is None else batches

    def parts(self) -> Parts:
        joined = (self.cluster.submit(workers.join, group, self.join) for group in self.groups)
        return _Parts(self.cluster, self.cluster.keep(joined))

    def discard(self) -> None:
        self.groups.clear()

    def _numbered_answers(self, jobs: Sequence[Job[Answer]]) -> Iterator[tuple[int, Answer]]:
        cluster = self.cluster
        futures = cluster.keep(
            cluster.submit(workers.answer, group, self.join, job, cluster.means)
            for group, job in zip(self.groups, jobs, strict=True)
        )
        for index, (found, mined) in cluster.results(futures, "groups mined"):
            cluster.mined.append(mined)
            yield index, found

    def _one_by_one(self, index: int, job: Job[Iterator[Batch]]) -> Iterator[Batch]:
        """Batches that no worker could keep. Their order varies, so this cannot be retried."""
        cluster = self.cluster
        with reporting(), cluster.client.as_current():
            arguments = self.groups[index], self.join, job, cluster.means
            streamer = cluster.submit(workers.Streamer, *arguments, actor=True).result()
            while (batch := streamer.next_batch().result()) is not None:
                yield batch
