"""Decide where data will lie while it is mined. Only data that needs parts loads their code."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gpufpm.database import Database, InMemory
from gpufpm.engines import budget
from gpufpm.engines.dispatch import search_program
from gpufpm.errors import OptionError
from gpufpm.model.labels import Labels
from gpufpm.model.levels import Recode, recoding
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import weighted
from gpufpm.opencl.ahead import build_ahead
from gpufpm.opencl.choice import choose, spares_for
from gpufpm.options.catalog import without_catalog
from gpufpm.reading.reader import catalog_matcher, names_files, open_source, read
from gpufpm.reading.scan import Scan
from gpufpm.workspace import Method, Workspace

if TYPE_CHECKING:
    from gpufpm.reading.source import Source

_READING_PEAK = 16
"""Reading a file whole takes up to so many times its size."""
_SUITES = {"eclat": "search", "sequences": "sequences"}


def open_database(
    data: Any,
    device: Any,
    client: Any,
    method: Method,
    workspace: Workspace,
    memory: int | str | None = None,
    recode: Recode = recoding,
) -> Database:
    """Read `data` within `workspace.memory`, and fill in `workspace.devices`.

    `memory` is the option as it was given: a cluster has its own default.
    """
    scan = data if isinstance(data, Scan) else Scan(data, {})
    if (match := catalog_matcher(scan.options)) is not None:
        scan, recode = Scan(scan.source, without_catalog(scan.options)), _after(match, recode)
    suite = _SUITES.get(method.algorithm, "verify")
    if client is not None:
        from gpufpm.scale.cluster_input import open_on_cluster

        return open_on_cluster(
            scan, client, device, suite, workspace.memory if memory else None, workspace, recode
        )
    if scan.is_dask_frame:
        raise OptionError("a Dask dataframe is mined on a cluster: give `client`")
    budget.require_workable(workspace.memory)
    workspace.memory_binds_devices = memory is not None
    with workspace.phase("device"):
        workspace.devices = chosen = choose(device, suite)
        workspace.spare_devices = spares_for(device, chosen, suite)
        readers = [] if suite == "verify" else workspace.devices
        if suite == "search" and not all(each.is_open for each in workspace.devices):
            build_ahead(workspace.devices, {suite: search_program})
    with workspace.phase("read"):
        if not names_files(scan.source):
            return _from_memory(read(scan.source, **scan.options), workspace, recode)
        source = open_source(scan.source, **scan.options)
        if source.size * _READING_PEAK <= workspace.memory:
            return _from_memory(source.on(readers).read(), workspace, recode)
        window = budget.window_bytes(workspace.memory)
        return _from_pieces(source.on(readers, window) if window else source, workspace, recode)


def _after(match: Callable[[Labels], Labels], recode: Recode) -> Recode:
    return lambda labels: recode(match(labels))


def _from_memory(transactions: Transactions, workspace: Workspace, recode: Recode) -> Database:
    rows, level = weighted(transactions.baskets, transactions.weights), recode(transactions.labels)
    growth = level.replacements.width if level.replacements else 1
    if budget.weight_of(rows) * growth <= budget.capacity(workspace):
        return InMemory(level.applied(transactions))
    from gpufpm.scale.machine import Machine
    from gpufpm.scale.partitioned import Partitioned

    return Partitioned(transactions, Machine(workspace), lambda _: level)


def _from_pieces(source: Source, workspace: Workspace, recode: Recode) -> Database:
    from gpufpm.scale.first_pass import Input
    from gpufpm.scale.machine import Machine
    from gpufpm.scale.partitioned import Partitioned

    readers = [part.pieces for part in source.parts]
    return Partitioned(Input(source, readers), Machine(workspace), recode)
