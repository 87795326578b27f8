"""A column of sequential patterns, each a list of events, which are sets of items.

A row holds all the items of a pattern in order, so whatever asks which items a row has, or how
many, need not know about events.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.pickles import stable_pickle


@stable_pickle
@frozen(eq=False)
class Events(Jagged):
    opens: Array
    """For each value, whether it is the first of an event. Within an event, codes ascend."""

    @classmethod
    def from_sets(cls, sets: Jagged, event_offsets: Array) -> Events:
        """The reverse of `sets` and `event_offsets`. No set is empty."""
        opens = np.zeros(len(sets.values), bool)
        opens[sets.offsets[:-1]] = True
        return cls(sets.values, sets.offsets[event_offsets], opens)

    @classmethod
    def concatenate(cls, parts: Sequence[Any]) -> Events:
        items = Jagged.concatenate(parts)
        opens = np.concatenate([np.empty(0, bool), *(part.opens for part in parts)])
        return cls(items.values, items.offsets, opens)

    @property
    def sets(self) -> Jagged:
        """A row for each event of each pattern."""
        return Jagged(self.values, np.flatnonzero(np.append(self.opens, True)))

    @property
    def event_offsets(self) -> Array:
        """Where the events of each pattern start in `sets`, and where those of the last end."""
        starts: Array = offsets_of(self.opens)[self.offsets]
        return starts

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.opens.nbytes

    def marked(self) -> Jagged:
        """With `4 * code + 2 * opens + closes` for each item, by its place in its event."""
        closes = np.roll(self.opens, -1)
        return Jagged(
            4 * self.values.astype(np.int32) + np.int8(2) * self.opens + closes, self.offsets
        )

    def slice(self, start: int, stop: int) -> Events:
        items = super().slice(start, stop)
        return Events(items.values, items.offsets, self._flags.slice(start, stop).values)

    def take(self, rows: Array) -> Events:
        items = super().take(rows)
        return Events(items.values, items.offsets, self._flags.take(rows).values)

    def map(self, table: Array) -> Events:
        return Events(table[self.values], self.offsets, self.opens)

    def sort_rows(self) -> Events:
        """The items of each event in ascending order."""
        if self.opens.all():
            return self
        return Events(self.sets.sort_rows().values, self.offsets, self.opens)

    def shortlex_ranks(self) -> Array:
        return self.marked().shortlex_ranks()

    def tuples(self) -> list[tuple[Any, ...]]:
        sets = tuple(self.sets.tuples())
        return [sets[start:stop] for start, stop in pairwise(self.event_offsets.tolist())]

    @property
    def _flags(self) -> Jagged:
        return Jagged(self.opens, self.offsets)
