"""What a cluster's workers read: files, the partitions of a Dask dataframe, or slices sent."""

from __future__ import annotations

import io
from functools import partial
from typing import Any

from gpufpm.engines.job import Workspace
from gpufpm.errors import OptionError
from gpufpm.model.transactions import Transactions
from gpufpm.opencl.choice import Suite
from gpufpm.reading.reader import names_files, open_frames, open_source, read
from gpufpm.reading.scan import Scan
from gpufpm.scale.cluster import Cluster, dask, reporting
from gpufpm.scale.first_pass import Input
from gpufpm.scale.partitioned import Partitioned
from gpufpm.scale.workers import Means

_MOST_PARTITION_BYTES = 64 << 20
_LEAST_PARTITION_BYTES = 1 << 20
_PARTITIONS_A_THREAD = 4
_SAMPLE_ROWS = 1000


def open_on_cluster(
    scan: Scan, client: Any, device: Any, suite: Suite, memory: int | None, workspace: Workspace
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
        return Partitioned(_input(scan, cluster), cluster)


def _input(scan: Scan, cluster: Cluster) -> Input | Transactions:
    if scan.is_dask_frame:
        return _frame_input(scan, cluster)
    if not names_files(scan.source):
        return read(scan.source, **scan.options)
    files = scan.source if isinstance(scan.source, list | tuple) else [scan.source]
    if any(file == "-" or isinstance(file, io.IOBase) for file in files):
        raise OptionError(
            "a cluster's workers cannot read standard input or an open file: "
            "give paths that they can reach"
        )
    source = open_source(scan.source, **scan.options)
    even = source.size // (_PARTITIONS_A_THREAD * cluster.threads)
    source = source.split(min(max(even, _LEAST_PARTITION_BYTES), _MOST_PARTITION_BYTES))
    return Input([part.pieces for part in source.parts], source.keyed, source.settle)


def _frame_input(scan: Scan, cluster: Cluster) -> Input | Transactions:
    with reporting(), cluster.client.as_current():
        partitions = scan.source.to_delayed()
        heads = (cluster.client.compute(each.head(_SAMPLE_ROWS)).result() for each in partitions)
        sample = next((head for head in heads if len(head)), None)
    if sample is None:
        return read([])
    frames = open_frames(sample, **scan.options)
    reader_of = dask.delayed(partial(partial, frames.pieces))
    return Input(list(map(reader_of, partitions)), frames.keyed, frames.settle)
