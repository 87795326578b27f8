"""Decide where data will lie while it is mined."""

from __future__ import annotations

from typing import Any

from gpufpm.engines.job import Method, Workspace
from gpufpm.formats.reading import read
from gpufpm.opencl.choice import choose
from gpufpm.scale.database import Database, InMemory
from gpufpm.scale.scanning import Scan


def open_database(
    data: Any, device: Any, client: Any, method: Method, workspace: Workspace
) -> Database:
    """Read `data` within `workspace.memory`, and fill in `workspace.devices`."""
    with workspace.phase("device"):
        workspace.devices = choose(device, "search" if method.algorithm == "eclat" else "verify")
    with workspace.phase("read"):
        scan = data if isinstance(data, Scan) else Scan(data, {})
        return InMemory(read(scan.source, **scan.options))
