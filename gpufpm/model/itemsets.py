"""Itemsets with their counts."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run

CountSets = Callable[[Jagged], Array]
"""Gives the int64 count, in some database, of each row of codes."""

_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(Result):
    """Mined itemsets. Iterates as `(items, count)`, with the labels of `items` in order."""

    sets: Jagged
    """Rows of ascending codes."""
    counts: Array
    labels: Labels
    run: Run
    recount: CountSets | None = None
    """Counts other sets in the data that was mined; None once that is out of reach."""

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[tuple[tuple[Hashable, ...], int]]:
        for start, stop in spans(self.sets.offsets, _VALUES_AT_ONCE):
            items = self.labels.decode(self.sets.slice(start, stop))
            yield from zip(items, self.counts[start:stop].tolist(), strict=True)

    def __repr__(self) -> str:
        run = self.run
        return (
            f"<Itemsets: {len(self):,} {run.target}, "
            f"count >= {run.min_count:,} of {run.transactions:,} transactions>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "recount": None}  # it may hold device buffers

    def _columns(self) -> dict[str, Jagged | Array]:
        support = self.counts / max(self.run.transactions, 1)
        return {"items": self.sets, "count": self.counts, "support": support}

    def take(self, rows: Array) -> Itemsets:
        return replace(self, sets=self.sets.take(rows), counts=self.counts[rows])

    def sorted(self) -> Itemsets:
        """Highest count first, then shortest first, then label by label."""
        order = self.sets.shortlex_order()
        return self.take(order[np.argsort(-self.counts[order], kind="stable")])
