"""What a cluster's workers read: files, the partitions of a Dask dataframe, or slices sent."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from gpufpm.errors import GpufpmWarning, OptionError
from gpufpm.model.levels import Recode
from gpufpm.model.transactions import Transactions
from gpufpm.opencl.health import Suite
from gpufpm.reading.part import Part
from gpufpm.reading.pieces import with_origin
from gpufpm.reading.reader import chunk_pieces, names_files, open_chunks, open_source, read
from gpufpm.reading.scan import Scan
from gpufpm.scale.backend import Reader
from gpufpm.scale.cluster import Cluster, dask, reporting
from gpufpm.scale.first_pass import Input
from gpufpm.scale.partitioned import Partitioned
from gpufpm.scale.workers import Means
from gpufpm.workspace import Workspace

_MOST_PARTITION_BYTES = 64 << 20
_LEAST_PARTITION_BYTES = 1 << 20
_PARTITIONS_A_THREAD = 4
_SAMPLE_ROWS = 1001  # one more than a sample, which then knows that it is not the whole


def open_on_cluster(
    scan: Scan,
    client: Any,
    device: Any,
    suite: Suite,
    memory: int | None,
    workspace: Workspace,
    recode: Recode,
) -> Partitioned:
    wanted = device if isinstance(device, list | tuple) else [device]
    if not all(isinstance(each, str | int | None) for each in wanted):
        raise OptionError(
            "with `client`, each worker finds `device` among its own: give a kind, name or index"
        )
    with workspace.phase("device"):
        means = Means(device, suite, workspace.memory)
        cluster = Cluster(client, means, memory, workspace.progress)
    with workspace.phase("read"):
        return Partitioned(_input(scan, cluster), cluster, recode)


def _input(scan: Scan, cluster: Cluster) -> Input | Transactions:
    if scan.is_dask_frame:
        return _collection_input(scan, cluster)
    if not names_files(scan.source):
        return read(scan.source, **scan.options)
    files = scan.source if isinstance(scan.source, list | tuple) else [scan.source]
    if any(file == "-" or not isinstance(file, str | os.PathLike) for file in files):
        raise OptionError(
            "a cluster's workers cannot read standard input or an open file: "
            "give paths that they can reach"
        )
    source = open_source(scan.source, **scan.options)
    even = source.size // (_PARTITIONS_A_THREAD * cluster.threads)
    source = source.split(min(max(even, _LEAST_PARTITION_BYTES), _MOST_PARTITION_BYTES))
    readers = [partial(part.pieces, warn=_warn_client) for part in source.parts]
    return Input(source, readers)


def _collection_input(scan: Scan, cluster: Cluster) -> Input | Transactions:
    """A Dask dataframe, bag or array, whose partitions are read like the chunks of a frame."""
    data = scan.source
    with reporting(), cluster.client.as_current():
        if hasattr(data, "rechunk"):
            partitions = list(
                data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().flat
            )
        else:
            partitions = data.to_delayed()
        heads = (cluster.client.compute(dask.delayed(_head)(each)).result() for each in partitions)
        empty = getattr(data, "_meta", [])  # it still has the columns, which options may name
        sample: Any = next((head for head in heads if len(head)), empty)
    source = open_chunks(sample, **scan.options)
    if not len(sample) or not source.parts:
        return read([])
    source = source.tracking([f"partition {at + 1}" for at in range(len(partitions))])
    model, last = dask.delayed(source.parts[0], traverse=False), partitions[-1]
    readers = [
        dask.delayed(_reader)(model, each, at, each is last, bool(source.origins))
        for at, each in enumerate(partitions)
    ]
    return Input(source, readers)


def _head(partition: Any) -> Any:
    return getattr(partition, "iloc", partition)[:_SAMPLE_ROWS]


def _reader(model: Part, partition: Any, place: int, ends: bool, marked: bool) -> Reader:
    return partial(_pieces, model, partition, place, ends, marked)


def _pieces(
    model: Part, partition: Any, place: int, ends: bool, marked: bool, piece_bytes: int
) -> Iterator[Transactions]:
    pieces = chunk_pieces(model, partition, place, ends, piece_bytes, _warn_client)
    return with_origin(pieces, place if marked else None)


def _warn_client(message: str) -> None:
    import distributed

    distributed.warn(message, GpufpmWarning)
