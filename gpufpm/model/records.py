"""Results whose rows are no itemsets or rules, such as those of an evaluation."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.collection import Collection
from gpufpm.model.column_types import as_list
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.model.ordering import order_by
from gpufpm.model.result import Result, Run


@frozen(eq=False, repr=False)
class Records(Result[Any]):
    """All the columns are in `further`, and some hold numbers. Iterates as named tuples.

    `write` saves them for people and for other programs. They do not load again.
    """

    labels: Labels
    run: Run

    _stored: ClassVar[Mapping[str, str]] = {}
    _kind: ClassVar[str]
    """What a report calls them."""

    def __len__(self) -> int:
        return next(len(cells) for cells in self.further.values() if isinstance(cells, np.ndarray))

    def __iter__(self) -> Iterator[Any]:
        return self._rows()

    def _rows(self) -> Iterator[Any]:
        row: Any = namedtuple("row", self._names())  # type: ignore[misc]
        return map(row, *(as_list(cells, self.labels) for cells in self._held_columns().values()))

    def _number_names(self, *gained: str) -> list[str]:
        return [name for name, cells in self.further.items() if isinstance(cells, np.ndarray)]

    def _order(self, by: str, ascending: bool | None = None) -> Array:
        """Rows that tie keep their order."""
        return order_by([self._key(by, ascending)])

    def _comparable(self, codes: dict[Hashable, int]) -> Self:
        return Collection._comparable(self, codes)


@frozen(eq=False, repr=False)
class Evaluation(Records):
    """What `evaluate` gives: a row for each combination of thresholds, with its hit rates."""

    top: int
    """The length of a list of offers."""

    _kind = "Evaluation"
    _sort_keys = ("hit_rate", "filled_hit_rate")

    def _shown(self, rows: int) -> tuple[Self, str]:
        """Every setting was asked for, so every one is printed."""
        return self, ""

    def __repr__(self) -> str:
        settings = f"{len(self):,} setting{'' if len(self) == 1 else 's'}"
        return f"<Evaluation: {settings}, lists of {self.top:,}>"
