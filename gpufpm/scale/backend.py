"""What mining in parts needs of a place to work: this machine's disk, or a cluster.

A *part* is a run of rows small enough to work on at once. A shuffle deals each part into
*blocks*, and a *group* is all the blocks that were dealt to one number.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from gpufpm.engines.job import Batch
from gpufpm.model.jagged import Array
from gpufpm.model.transactions import Transactions
from gpufpm.workspace import Workspace

Answer = TypeVar("Answer")
Reader = Callable[[int], Iterable[Transactions]]
"""Reads some of the data, in pieces of about so many bytes."""
Deal = Callable[[Any, Workspace], Iterable[tuple[int, Any]]]
"""Cuts a part into blocks, each with the number of its group."""
Join = Callable[[Iterable[Any]], Any]
"""Makes the rows of a group from its blocks."""
Job = Callable[[Any, Workspace], Answer]
"""Works on the rows of one group."""


def through(steps: Sequence[Callable[[Any], Any]], part: Any) -> Any:
    for step in steps:
        part = step(part)
    return part


class Mined(NamedTuple):
    """What one group took."""

    shuffled_bytes: int
    seconds: float
    spare_devices: tuple[str, ...] = ()
    """The names of those that joined a cluster's worker."""


class Parts(ABC):
    """Data in parts. Every callable given to it must be picklable."""

    @abstractmethod
    def map(self, step: Callable[[Any], Any]) -> Parts:
        """A view that applies `step` to each part whenever that is used."""

    @abstractmethod
    def stored(self) -> Parts:
        """The same parts, computed once."""

    @abstractmethod
    def total(self, tally: Callable[[Any, Workspace], Array], zeros: Array) -> Array:
        """`zeros` plus the tally of every part."""

    @abstractmethod
    def shuffle(self, deal: Deal, groups: int, join: Join) -> Groups: ...

    def fetched(self) -> list[Any] | None:
        """Every part in this process's memory, unless they lie on other machines."""
        return None

    @abstractmethod
    def discard(self) -> None:
        """Free the storage under these parts, and under their views."""


class Groups(ABC):
    """The outcome of a shuffle. `jobs` holds one job for each group."""

    @abstractmethod
    def answers(self, jobs: Sequence[Job[Answer]]) -> Iterator[Answer]:
        """The answer of each job, in any order."""

    @abstractmethod
    def batches(self, jobs: Sequence[Job[Iterator[Batch]]]) -> Iterator[Batch]:
        """Every batch of every job, in bounded memory."""

    @abstractmethod
    def parts(self) -> Parts:
        """A view in which each group is a part."""

    @abstractmethod
    def discard(self) -> None: ...


class Backend(ABC):
    """Where parts are kept and groups are mined."""

    memory: int
    """The budget of one task."""
    capacity: int
    """The greatest weight that one task can mine."""
    device_capacity: int
    """What `capacity` would be with memory to spare."""
    least_groups: int
    """So many groups keep every worker busy."""
    tasks_a_budget: int
    """So many tasks share the `memory` option."""
    mined: list[Mined]
    place: str = ""
    """Where the devices are, if not on this machine."""
    closings: int = 0
    """How often it was closed. Parts from before a closing are gone."""

    @abstractmethod
    def hold(self, parts: Callable[[], Iterator[Any]]) -> Parts:
        """Parts that lie in this process's memory."""

    @abstractmethod
    def read(self, readers: Sequence[Reader]) -> tuple[Parts, list[Hashable]]:
        """Everything that the readers give, as numbered pieces, and the label of each number."""

    @abstractmethod
    def close(self) -> None:
        """Free everything. The backend can be used again afterwards."""
