"""Sequential patterns with their counts."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, Jagged, Rows
from gpufpm.model.labels import Labels
from gpufpm.model.result import Result, Run
from gpufpm.options.declaring import only
from gpufpm.options.selecting import Criteria
from gpufpm.options.sequences import SEQUENCES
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


@frozen(eq=False, repr=False)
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
    _own_options = only(SEQUENCES, "starts_with", "ends_with", "max_event_len", "repeats")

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

    def _filtered(self, criteria: Criteria) -> Sequences:
        kept = super()._filtered(criteria)
        sets, firsts = kept.events.sets, kept.events.event_offsets
        flags = np.ones(len(kept), bool)
        for name, places in ("starts_with", firsts[:-1]), ("ends_with", firsts[1:] - 1):
            for code in self.labels.require(getattr(criteria, name), name):
                flags &= sets.row_sums(sets.values == code)[places] > 0
        if criteria.max_event_len is not None:
            flags &= np.maximum.reduceat(sets.lengths, firsts[:-1]) <= criteria.max_event_len
        if not criteria.repeats:
            items = Jagged.sort_rows(kept.events)
            is_repeat = np.diff(items.values, prepend=-1) == 0
            is_repeat[items.offsets[:-1]] = False
            flags &= items.row_sums(is_repeat) == 0
        return kept if flags.all() else kept.take(flags)

    def _rows(self) -> Iterator[Pattern]:
        numbers = (self._numbers(name).tolist() for name in Pattern._fields[1:])
        return map(Pattern, self.events.map(self.labels.objects).tuples(), *numbers)

    def _names(self) -> list[str]:
        return [*Pattern._fields, *self.further]

    def _numbers(self, name: str, rows: Rows = slice(None)) -> Array:
        if name == "support":
            return self.counts[rows] / max(self.run.transactions, 1)
        return super()._numbers(name, rows)
