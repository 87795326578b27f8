"""A result's one handle to the data that it came from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Protocol

from gpufpm.model.amounts import Amounts
from gpufpm.model.jagged import Array, Jagged


class SetBreakdown(Protocol):
    """What takes counts by customer or by stratum. `control` is the option `control_for`."""

    def customers(self, sets: Jagged) -> Array: ...

    def expected(self, control: str, sets: Jagged, first: Array, second: Array) -> Array: ...

    def p_values(
        self, control: str | None, sets: Jagged, given: Array, pairs: list[Array], both: Array
    ) -> Array: ...


class SetCounter(ABC):
    """Counts any sets in some baskets, also after the run. A set is a row of the result's codes."""

    @abstractmethod
    def __call__(self, sets: Jagged) -> Array:
        """The int64 count of each set."""

    @property
    @abstractmethod
    def has_values(self) -> bool: ...

    @abstractmethod
    def values(self, sets: Jagged) -> Amounts:
        """What each item of each set is worth in the baskets that hold the set."""

    @property
    @abstractmethod
    def has_customers(self) -> bool: ...

    @property
    @abstractmethod
    def breakdown(self) -> SetBreakdown: ...

    def on_host(self) -> SetCounter | None:
        """One that needs no device and no file, if the baskets are in memory."""
        return None
