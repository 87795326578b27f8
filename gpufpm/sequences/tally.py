"""Counts of whole numbers, which add up over the parts of some data."""

from __future__ import annotations

from dataclasses import field
from typing import Any

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.sequences.log import changes


@frozen(eq=False)
class Tally:
    keys: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Distinct and ascending."""
    counts: Array = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, keys: Array, counts: Array | None = None) -> Tally:
        """Each key stands once, or so many times."""
        if counts is None:
            return cls(*np.unique(keys, return_counts=True))
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(changes(keys := keys[order]))
        return cls(keys[starts], np.add.reduceat(counts[order], starts, dtype=np.int64))

    def __add__(self, other: Any) -> Tally:
        """`sum` starts from 0."""
        if not isinstance(other, Tally) or not len(other.keys):
            return self
        return Tally.of(np.append(self.keys, other.keys), np.append(self.counts, other.counts))

    __radd__ = __add__

    def take(self, flags: Array) -> Tally:
        return Tally(self.keys[flags], self.counts[flags])


def places_in(ascending: Array, keys: Array) -> tuple[Array, Array]:
    """Which of the keys are among the `ascending` ones, as indices, and where those are."""
    places = ascending.searchsorted(keys)
    known = np.flatnonzero(np.append(ascending, -1).take(places) == keys)
    return known, places.take(known)
