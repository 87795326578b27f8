"""Sequential patterns with their counts."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, Rows
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run
from gpufpm.pickles import stable_pickle

_SEVERAL = tuple, list, set, frozenset


@stable_pickle
class Pattern(NamedTuple):
    """A row of `Sequences`."""

    events: tuple[tuple[Hashable, ...], ...]
    count: int  # type: ignore[assignment]
    support: float
    confidence: float
    lift: float


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Result[Pattern]):
    """Sequential patterns, as `gpufpm.find_sequences` returns them.

    `run.transactions` is the number of customers.
    """

    events: Events
    counts: Array
    confidences: Array
    lifts: Array
    """Both are NaN for a pattern of one event."""
    labels: Labels
    run: Run

    _stored: ClassVar[Mapping[str, str]] = {
        "events": "events",
        "count": "counts",
        "confidence": "confidences",
        "lift": "lifts",
    }
    _sort_keys = ("count", "events")

    def __contains__(self, wanted: object) -> bool:
        """Whether a list of events is listed. An event is some labels, or one."""
        given = wanted.events if isinstance(wanted, Pattern) else wanted
        listed = given if isinstance(given, tuple | list) else [given]
        events = [list(each) if isinstance(each, _SEVERAL) else [each] for each in listed]
        if not all(isinstance(label, Hashable) for event in events for label in event):
            return False
        codes = tuple(tuple(sorted(set(self.labels.find(event).tolist()))) for event in events)
        items = sum(map(len, codes))
        first = codes[0][0] if items and codes[0] else -1
        alike = (self.events.lengths == items) & (
            self.events.values[self.events.offsets[:-1]] == first
        )
        return codes in self.events.take(alike).tuples()

    def __repr__(self) -> str:
        run = self.run
        return (
            f"<Sequences: {len(self):,} {run.target}, "
            f"count >= {run.min_count:,} of {run.transactions:,} customers>"
        )

    def _rows(self) -> Iterator[Pattern]:
        numbers = (self._numbers(name).tolist() for name in Pattern._fields[1:])
        return map(Pattern, self.events.map(self.labels.objects).tuples(), *numbers)

    def _names(self) -> list[str]:
        return [*Pattern._fields, *self.further]

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        if name == "support":
            return self.counts[rows] / max(self.run.transactions, 1)
        return super()._numbers(name, rows)
