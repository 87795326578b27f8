"""The tasks that Dask's workers run. A task takes a *partition*, which is a list of parts."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

import numpy as np

from gpufpm.engines import budget
from gpufpm.engines.job import Batch
from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.memory import budget_bytes
from gpufpm.model.jagged import Array
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import weighted
from gpufpm.opencl.choice import choose, spares_for
from gpufpm.opencl.health import Suite
from gpufpm.reading.pieces import KEYS, Numbering, renumbered
from gpufpm.scale.backend import Answer, Deal, Job, Join, Mined, Reader, through
from gpufpm.scale.fingerprints import fingerprint
from gpufpm.scale.numbering import spillable
from gpufpm.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

Steps = Sequence[Callable[[Any], Any]]


@frozen
class Means:
    """What a task may use. Each worker resolves `device` for itself."""

    device: Any
    suite: Suite
    memory: int

    def workspace(self) -> Workspace:
        chosen = choose(self.device, self.suite)
        spares = spares_for(self.device, chosen, self.suite)
        return Workspace(devices=chosen, spare_devices=spares, memory=self.memory)


class Description(NamedTuple):
    devices: str
    device_capacity: int
    memory: int
    """Its default budget."""
    threads: int


def describe(means: Means) -> Description:
    from distributed import get_worker

    worker, workspace = get_worker(), means.workspace()
    limit = worker.memory_manager.memory_limit
    return Description(
        devices=workspace.place,
        device_capacity=budget.device_capacity(workspace),
        memory=min(budget_bytes(None), limit // 2) if limit else budget_bytes(None),
        threads=worker.state.nthreads,
    )


class Reading(NamedTuple):
    """What a reader gave. Dask reads it again if the worker that holds it dies."""

    parts: list[Transactions]
    labels: list[Hashable]
    receipt: tuple[int, int]
    """Equal for two readings only if their rows and their labels are."""


def read(reader: Reader, piece_bytes: int) -> Reading:
    numbering = Numbering()
    parts = [spillable(numbering.number(piece)) for piece in reader(piece_bytes)]
    of_rows = int(sum(map(_fingerprint, parts), np.zeros(1, np.int64))[0])
    labels = numbering.labels
    return Reading(parts, labels, (of_rows, crc32(ascii(labels).encode())))


def _fingerprint(piece: Transactions) -> Array:
    rows, keys = (
        weighted(piece.baskets, piece.further.get("weight_column")),
        piece.further.get(KEYS),
    )
    return fingerprint(rows, keys.hashes() if keys else None)


def renumber(reading: Reading, receipt: tuple[int, int], numbers: Array) -> list[Transactions]:
    if reading.receipt != receipt:
        raise InputError("the data changed while it was mined: a part that was read again differs")
    return [renumbered(numbers, part) for part in reading.parts]


def apply(partition: list[Any], steps: Steps) -> list[Any]:
    return [through(steps, part) for part in partition]


def total(
    partition: list[Any], steps: Steps, tally: Callable[[Any, Workspace], Array], means: Means
) -> Array | int:
    workspace = means.workspace()
    return sum(tally(through(steps, part), workspace) for part in partition)


def add(*addends: Array | int) -> Array | int:
    return sum(addends)


def deal(partition: list[Any], steps: Steps, deal: Deal, means: Means) -> pd.DataFrame:
    """A frame with a row for each block, which is the form that Dask can shuffle."""
    import pandas as pd
    import pyarrow as pa

    groups, blocks = [], []
    for part in partition:
        for group, block in deal(through(steps, part), means.workspace()):
            groups.append(group)
            blocks.append(pickle.dumps(block, pickle.HIGHEST_PROTOCOL))
    column = pd.arrays.ArrowExtensionArray(pa.array(blocks, pa.large_binary()))
    return pd.DataFrame({"group": np.array(groups, np.int64), "block": column})


def join(group: pd.DataFrame, joining: Join) -> list[Any]:
    return [joining(map(pickle.loads, _buffers(group)))]


def answer(
    group: pd.DataFrame, joining: Join, job: Job[Answer], means: Means
) -> tuple[Answer, Mined]:
    start, buffers, workspace = time.perf_counter(), _buffers(group), means.workspace()
    found = job(joining(map(pickle.loads, buffers)), workspace)
    spares = tuple(each.name for each in workspace.devices_used - set(workspace.devices))
    return found, Mined(sum(map(len, buffers)), time.perf_counter() - start, spares)


def all_batches(job: Job[Iterator[Batch]], rows: Any, workspace: Workspace) -> list[Batch] | None:
    """Every batch of the job, or None if they are too many to keep."""
    batches, nbytes = [], 0
    for batch in job(rows, workspace):
        batches.append(batch)
        nbytes += batch.nbytes
        if nbytes > workspace.memory - budget.memory_capacity(workspace.memory):
            return None
    return batches


class Streamer:
    """An actor that finds the batches of one group as they are asked for."""

    def __init__(
        self, group: pd.DataFrame, joining: Join, job: Job[Iterator[Batch]], means: Means
    ) -> None:
        def batches() -> Iterator[Batch]:
            yield from job(join(group, joining)[0], means.workspace())

        self._batches = batches()

    def next_batch(self) -> Batch | None:
        return next(self._batches, None)


def _buffers(group: pd.DataFrame) -> list[Any]:
    import pyarrow as pa

    return [block.as_buffer() for block in pa.array(group["block"])]
