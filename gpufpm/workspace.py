"""How a run works, what it may use, and where it reports."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gpufpm.frozen import frozen
from gpufpm.opencl.device import Device
from gpufpm.progress import Progress

if TYPE_CHECKING:
    from gpufpm.model.result import Launch


@frozen(kw_only=True)
class Method:
    """How to mine. The answer does not depend on it."""

    algorithm: str = "eclat"
    threads: int | None = None
    block_size: int | None = None
    verify: str = "auto"


@dataclass(kw_only=True)
class Workspace:
    """What a run may use, and where it reports."""

    devices: Sequence[Device]
    """Empty for the host."""
    spare_devices: Sequence[Device] = ()
    """They join in once a job looks long."""
    devices_used: set[Device] = field(default_factory=set)
    """Where several could share a job, those that did a part of it."""
    memory: int
    """Bytes of working memory."""
    memory_binds_devices: bool = True
    """Whether that also limits the search on a card with memory of its own."""
    progress: Progress = field(default_factory=Progress)
    seconds: dict[str, float] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)
    kth_count: int = 0
    """Where a top-k search made its cut. A miner sets it before its first batch."""

    @property
    def memory_a_device(self) -> int:
        return self.memory // max(len(self.devices) + len(self.spare_devices), 1)

    @property
    def place(self) -> str:
        """The devices that did the work, for people to read."""
        used = [each for each in (*self.devices, *self.spare_devices) if each in self.devices_used]
        return ", ".join(device.name for device in used or self.devices) or "host"

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Add the time spent in the block to the phase `name`."""
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start
