"""What baskets and recommendations have in common: a row for each basket, with its id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Self

from gpufpm.frozen import frozen
from gpufpm.model.collection import Collection, Row
from gpufpm.model.column_types import Held
from gpufpm.model.ids import Ids, KeyColumns, Positions
from gpufpm.model.jagged import Array


@frozen(eq=False, repr=False)
class PerBasket(Collection[Row]):
    """A subclass has `"id": "origins"` in `_stored`."""

    origins: Ids | None = field(default=None, kw_only=True)
    """What `ids` gives, unless that is 0, 1, 2 and so on."""

    _sorts_items = False

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """One after another. A row without an id gets its position in the whole."""
        if len(parts) == 1:
            return parts[0]
        placed, start = [], 0
        for part in parts:
            places = Positions(range(start, start + len(part)))
            placed.append(replace(part, origins=part.origins or places))
            start += len(part)
        whole = super().concatenate(placed)
        return whole if any(part.origins for part in parts) else replace(whole, origins=None)

    @property
    def ids(self) -> Array:
        """Each basket's key (a tuple for several columns), or else its position."""
        return self._ids.to_numpy()

    def equals(self, other: object) -> bool:
        """Whether both hold the same rows in the same order, with all that they carry.

        Ids are compared where both have keys: a position is no part of a basket.
        """
        if not isinstance(other, PerBasket):
            return False
        if isinstance(self.origins, KeyColumns) and isinstance(other.origins, KeyColumns):
            return super().equals(other)
        return Collection.equals(replace(self, origins=None), replace(other, origins=None))

    @property
    def _ids(self) -> Ids:
        return self.origins or Positions(range(len(self)))

    def _kept(self) -> dict[str, Held]:
        return {"id": self._ids, **super()._kept()}
