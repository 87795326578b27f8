"""What a search for sequences is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpufpm.engines.job import NO_LIMIT, Query
from gpufpm.frozen import frozen
from gpufpm.model.events import Events
from gpufpm.model.jagged import Array
from gpufpm.options.sequences import Span


@frozen(kw_only=True)
class SequenceQuery(Query):
    """Which patterns are wanted. Items are codes."""

    least: int = 0
    """If above `min_count`, the least count that is wanted. That still says what is frequent."""
    min_gap: Span | None = None
    max_gap: Span | None = None
    window: Span | None = None
    max_event_len: int = NO_LIMIT
    repeats: bool = True
    starts_with: tuple[int, ...] = ()
    ends_with: tuple[int, ...] = ()
    min_confidence: float | None = None
    min_lift: float | None = None

    @property
    def required(self) -> tuple[int, ...]:
        """The items that every pattern holds somewhere."""
        return tuple({*self.include, *self.starts_with, *self.ends_with})

    @property
    def reaches_the_end(self) -> bool:
        """Whether a pattern can go on at any later time, however late."""
        return self.max_gap is None and self.window is None

    @property
    def selects_by_measure(self) -> bool:
        return self.min_confidence is not None or self.min_lift is not None


class Batch(NamedTuple):
    """Patterns in codes, with their columns."""

    events: Events
    counts: Array
    confidences: Array
    lifts: Array

    @classmethod
    def concatenate(cls, parts: Sequence[Batch]) -> Batch:
        if len(parts) == 1:
            return parts[0]
        return cls(
            Events.concatenate([part.events for part in parts]),
            np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)]),
            np.concatenate([np.empty(0), *(part.confidences for part in parts)]),
            np.concatenate([np.empty(0), *(part.lifts for part in parts)]),
        )

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self)

    def take(self, rows: Array) -> Batch:
        return Batch(self.events.take(rows), *(column[rows] for column in self[1:]))
