"""A database of baskets."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpufpm.model.collection import Collection
from gpufpm.model.jagged import Array, Jagged, spans
from gpufpm.model.labels import Labels

_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Transactions(Collection[tuple[Hashable, ...]]):
    """Baskets of coded items, as `gpufpm.read` returns them.

    Each row of `baskets` holds distinct int32 codes, in any order.
    """

    baskets: Jagged
    labels: Labels
    doubts: tuple[str, ...] = ()
    """The warnings of its reading."""

    _stored: ClassVar[Mapping[str, str]] = {"items": "baskets"}

    @classmethod
    def from_entries(cls, entries: Jagged, distinct: Sequence[Hashable]) -> Transactions:
        """Build from rows of indices into `distinct`. A row may repeat an item."""
        labels, codes = Labels.sort(distinct)
        runs = spans(entries.offsets, _VALUES_AT_ONCE)
        parts = [_without_repeats(entries.slice(*run).map(codes)) for run in runs]
        return cls(Jagged.concatenate(parts), labels)

    @classmethod
    def concatenate(cls, parts: Sequence[Transactions]) -> Transactions:
        """Several databases as one."""
        if len(parts) == 1:
            return parts[0]
        labels, _ = Labels.sort(list({label: None for part in parts for label in part.labels}))
        baskets = [part.baskets.map(labels.find(part.labels)) for part in parts]
        return cls(Jagged.concatenate(baskets), labels)

    def __contains__(self, basket: object) -> bool:
        """Whether some basket is just these labels, in any order."""
        return len(self._rows_of(self.baskets, basket)) > 0

    def __repr__(self) -> str:
        return f"<Transactions: {len(self):,} baskets, {len(self.labels):,} items>"

    def item_counts(self) -> Array:
        """For each code, the number of baskets that hold it."""
        return count_codes(self.baskets, len(self.labels))

    def _rows(self) -> Iterator[tuple[Hashable, ...]]:
        return iter(self.labels.decode(self.baskets))


def count_codes(baskets: Jagged, codes: int) -> Array:
    """How often each code below `codes` occurs."""
    counts = np.zeros(codes, np.int64)
    step = max(_VALUES_AT_ONCE, codes)  # bincount widens its input, so feed it in pieces
    for start in range(0, len(baskets.values), step):
        counts += np.bincount(baskets.values[start : start + step], minlength=codes)
    return counts


def _without_repeats(rows: Jagged) -> Jagged:
    if _ascents(rows).all():
        return rows
    rows = rows.sort_rows()
    fresh = _ascents(rows)
    return rows if fresh.all() else rows.keep(fresh)


def _ascents(rows: Jagged) -> Array:
    """Which values open a row or exceed the one before."""
    ascents = np.ones(len(rows.values) + 1, bool)
    np.greater(rows.values[1:], rows.values[:-1], out=ascents[1 : len(rows.values)])
    ascents[rows.offsets] = True
    return ascents[:-1]
