"""What each text format must say of how it spells labels, sets and numbers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from gpufpm.files.numerals import Numerals
from gpufpm.model.jagged import Array
from gpufpm.model.result import Result

Facts = Mapping[str, Any]


class Words(NamedTuple):
    """A column of any values."""

    column: Array
    spell: Callable[[object], str]

    def texts(self) -> list[bytes]:
        cells = self.column.tolist()
        if not set(map(type, cells)) <= {str, int, type(None)}:  # lists are no keys, and 1.0 is 1
            return [self.spell(cell).encode() for cell in cells]
        spelled = {cell: self.spell(cell).encode() for cell in set(cells)}
        return list(map(spelled.__getitem__, cells))


Parts = list[bytes | Numerals | Words]
"""Texts to be joined: each the same for every line, or a cell for each."""


class Syntax(ABC):
    """A line is one or two sets, each opened and never closed, and then an ending."""

    name: str
    separator: bytes
    around_event: tuple[bytes, bytes]
    """What stands before and after each event of a sequence."""
    holds: str
    """Which labels the format can hold, and what to do about others."""

    @abstractmethod
    def label(self, label: Hashable) -> bytes | None:
        """None if the format cannot hold the label."""

    @abstractmethod
    def opening(self, column: str, first: bool) -> bytes:
        """What stands before the first label of a set, closing any set before it."""

    @abstractmethod
    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        """What follows the last label of a line."""

    def facts(self, batch: Result) -> Facts:
        return {}

    def header(self, batch: Result) -> bytes:
        return b""
