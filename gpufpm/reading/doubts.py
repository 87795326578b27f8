"""Something that looks wrong in the data, with the options that might cure it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpufpm.errors import InputError

_CELLS_SHOWN = 12


class Cure(NamedTuple):
    purpose: str  # such as "for one item a row"
    options: Mapping[str, Any]
    insists: bool = False  # whether it only says that the data is meant as it was read


@dataclass(eq=False)
class Doubt(InputError):
    """Raised, it stops the reading. One that a check returns does so only if it is `fatal`."""

    problem: str
    cures: Iterable[Cure] = ()
    fatal: bool = False
    needs_cure: bool = False  # whether it is void unless another reading is plausible

    def __str__(self) -> str:
        return self.problem

    def message(self, works: Callable[[Cure], bool]) -> str | None:
        """The problem, and for each purpose the first cure that works."""
        offers: dict[str, str] = {}
        for cure in self.cures:
            if cure.purpose not in offers and works(cure):
                options = " ".join(f"`{name}={value!r}`" for name, value in cure.options.items())
                offers[cure.purpose] = options if offers else f"give {options}"
        if not offers:
            return None if self.needs_cure else self.problem
        advice = "; ".join(f"{purpose}, {options}" for purpose, options in offers.items())
        return f"{self.problem}. {advice[0].upper()}{advice[1:]}"


@dataclass(eq=False)
class RowDoubt(Doubt):
    """Its problem reads on from the name of a row, which only the batch's reader knows."""

    row: int = 0
    """In the batch."""


def show(cells: Sequence[Hashable]) -> str:
    """A row or its start, for a message."""
    shown = [repr(cell[:40] if isinstance(cell, str) else cell) for cell in cells[:_CELLS_SHOWN]]
    more = len(cells) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def one_or_list(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)
