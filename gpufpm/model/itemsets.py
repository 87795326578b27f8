"""Itemsets with their counts."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

from gpufpm.model.collection import Cells
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run

CountSets = Callable[[Jagged], Array]
"""Gives the int64 count, in some database, of each row of codes."""


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(Result[tuple[tuple[Hashable, ...], int]]):
    """Mined itemsets. Iterates as `(items, count)`, with the labels of `items` in order."""

    sets: Jagged
    """Rows of ascending codes."""
    counts: Array
    labels: Labels
    run: Run
    recount: CountSets | None = None
    """Counts other sets in the data that was mined; None once that is out of reach."""

    _stored: ClassVar[Mapping[str, str]] = {"items": "sets", "count": "counts"}
    _unsaved = ("recount",)
    _sort_keys = ("count", "items")

    def __contains__(self, wanted: object) -> bool:
        """Whether a set of labels is listed, in any order; or a pair `(items, count)`."""
        match wanted:
            case (tuple() | list() | set() | frozenset() as items, Real() as count):
                if (self.counts[self._rows_of(self.sets, items)] == count).any():
                    return True
        return len(self._rows_of(self.sets, wanted)) > 0

    def __repr__(self) -> str:
        run = self.run
        return (
            f"<Itemsets: {len(self):,} {run.target}, "
            f"count >= {run.min_count:,} of {run.transactions:,} transactions>"
        )

    def _rows(self) -> Iterator[tuple[tuple[Hashable, ...], int]]:
        return zip(self.labels.decode(self.sets), self.counts.tolist(), strict=True)

    def _names(self) -> list[str]:
        return [*self._stored, "support", *self.further]

    def _column(self, name: str) -> Cells:
        if name == "support":
            return self.counts / max(self.run.transactions, 1)
        return super()._column(name)
