"""What a search asks of one device, in either shape."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gpufpm.engines.eclat.layout import Report, Tally
from gpufpm.engines.eclat.records import Records
from gpufpm.engines.job import Query
from gpufpm.errors import AllocationError, TooLargeError
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import Launch
from gpufpm.opencl.device import Device

LEAST_MEMORY = 1 << 20
BYTES_PER_VALUE = 64
"""Of the budget, for each item in the itemsets of one launch."""


class Memory(NamedTuple):
    """The bytes that a searcher may use."""

    host: int
    device: int

    def halved(self, in_use: int, error: AllocationError) -> Memory:
        """What to try after the device has refused `in_use`."""
        if self.device <= LEAST_MEMORY:
            raise error
        return self._replace(device=max(min(self.device, in_use) // 2, LEAST_MEMORY))

    def exhausted(self, device: Device) -> TooLargeError:
        return TooLargeError(
            f"the search needs more than {format_bytes(self.device)} on {device.name}",
            "raise `memory` or the threshold",
        )


class Turn(NamedTuple):
    """The outcome of one launch."""

    untaken: Jagged
    records: Records | None
    launch: Launch


class Searcher(ABC):
    """Keeps its place in the tree from one launch to the next.

    A task is a path from the root, as the child taken at each level.
    """

    shares: Array | None = None
    """A guess at the share of the search under each child of the root."""

    @property
    @abstractmethod
    def size(self) -> int:
        """Its work-groups."""

    @abstractmethod
    def launch(self, tasks: Jagged, least_wanted: int, most_values: int) -> Turn:
        """Go on, and take `tasks` in order, for about LAUNCH_SECONDS."""

    @property
    @abstractmethod
    def is_busy(self) -> bool:
        """Whether it has begun work that it has not ended."""

    @abstractmethod
    def in_hand(self) -> float:
        """About how much that is, by `shares`."""

    @abstractmethod
    def tally(self) -> Tally:
        """The nodes so far, other than those in records."""

    def give_back(self, wanted: int) -> Jagged:
        """About `wanted` unvisited subtrees, as tasks."""
        return Jagged.empty(np.uint32)


class Root(ABC):
    """The frequent items of the whole database on one device, as bitmaps or as lists."""

    device: Device

    @abstractmethod
    def searcher(self, query: Query, report: Report, memory: Memory) -> Searcher: ...
