"""How refusals quote data and spell options."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpufpm.errors import InputError
from gpufpm.reading.numbers import number_in

_CELLS_SHOWN = 12
AS_TYPED = "`check=False` to read it as it is"


class UnclearLayout(InputError):
    """The reader adds a table of the columns, and the form of the call for each layout."""


@dataclass(eq=False)
class RowError(InputError):
    """Its problem reads on from the name of a row, which only the batch's reader knows."""

    problem: str
    row: int = 0
    """In the batch."""

    def __str__(self) -> str:
        return self.problem


def show(cells: Sequence[Hashable]) -> str:
    """A row or its start, for a message."""
    shown = [repr(cell[:40] if isinstance(cell, str) else cell) for cell in cells[:_CELLS_SHOWN]]
    more = len(cells) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def spelled(options: Mapping[str, Any]) -> str:
    return " ".join(f"`{name}={value!r}`" for name, value in options.items())


def one_or_list(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


def bad_flags(column: Hashable, cell: Any) -> str:
    negative = number_in(cell) < 0
    why = "a negative quantity, as of a return" if negative else "neither 0 nor 1"
    return f"column {column!r} holds {cell!r}, which is {why}"
