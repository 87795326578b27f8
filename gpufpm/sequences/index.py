"""Sequences as a search reads them: items are ranks, and gaps and windows are ranges of events.

A *rank* is an item's position among the frequent items, here with the commonest first. Events are
numbered through all sequences. kernels/sequences/state.cl explains occurrences.
"""

from __future__ import annotations

import math
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpufpm.errors import OptionError
from gpufpm.model.jagged import Array
from gpufpm.options.sequences import SPANS, Span
from gpufpm.sequences.job import SequenceQuery
from gpufpm.sequences.log import EventLog, first_places

_ROUNDING = 1.5 * float(np.finfo(float).eps)
"""Of a time and a gap together. Within it they are equal, as 0.1 + 0.2 and 0.3 are to a user."""


class Lists(NamedTuple):
    """The occurrences of some patterns."""

    occurrences: Any
    """Pairs of an event and a limit, in an array or on a device."""
    starts: Array
    lengths: Array
    are_of_items: bool = False
    """Whether there is a list for each rank, and so for the patterns of one item themselves."""

    @property
    def nbytes(self) -> int:
        own: int = self.occurrences.nbytes + self.starts.nbytes + self.lengths.nbytes
        return 0 if self.are_of_items else own


class Index:
    def __init__(self, log: EventLog, ranks: Array, query: SequenceQuery) -> None:
        """`ranks` has an int32 for each code, or -1."""
        _check_spans(log.times, query)
        self._log = log = log.recoded(ranks)
        self.query = query
        self.items = int(ranks.max(initial=-1)) + 1
        self.has_sets = len(log.events.values) > len(log.events)
        self.events = log.events.sort_rows() if self.has_sets else log.events
        """Rows of ascending ranks."""
        self.first_only = query.reaches_the_end and not (self.has_sets and query.max_event_len > 1)
        """Whether a customer's first occurrence of a pattern stands for all of theirs."""
        self.lengths = np.diff(log.bounds)
        self.ends = self._of_customers(log.bounds[1:])
        """For each event, where its sequence ends."""
        self.opens = np.arange(1, len(self.events) + 1, dtype=np.uint32)
        if query.min_gap is not None:
            self.opens = np.maximum(self.opens, self._reached(query.min_gap, is_least=True))
        self.closes = self._reached(query.max_gap)
        """The events that may come next in a pattern are those from `opens` and before `closes`."""
        self.holders = self.events.transpose(self.items)
        """For each rank, its events."""
        self.firsts = first_places(self.holders.map(self.ends))
        """For each rank, where in `holders.values` the events of each of its customers start."""

    @cached_property
    def begins(self) -> Array:
        """For each event, where its sequence begins."""
        return self._of_customers(self._log.bounds[:-1])

    @cached_property
    def entry_events(self) -> Array:
        return self.events.row_ids(np.uint32)

    @cached_property
    def item_lists(self) -> Lists:
        rows = self.firsts.map(self.holders.values) if self.first_only else self.holders
        occurrences = np.empty((len(rows.values), 2), np.uint32)
        occurrences[:, 0] = rows.values
        occurrences[:, 1] = self._reached(self.query.window).take(rows.values)
        return Lists(occurrences, rows.offsets[:-1], rows.lengths, are_of_items=True)

    def _of_customers(self, numbers: Array) -> Array:
        return numbers.astype(np.uint32).repeat(self.lengths)

    def _reached(self, span: Span | None, is_least: bool = False) -> Array:
        """For each event, the first of its sequence that is more than `span` later.

        With `is_least`, the first that is at least so much later.
        """
        if span is None or not len(self.events):
            return self.ends
        times = self._log.times
        goals: Array
        if times.dtype.kind == "f":
            assert not isinstance(span, timedelta)
            slack = _ROUNDING * (np.abs(times) + span)
            goals = times + span + (-slack if is_least else slack)
        else:
            times, whole = _in_ticks(times, span, is_least)
            goals = times + np.minimum(whole, np.iinfo(np.uint64).max - times)
        # Times and goals get a common clock, on which the sequences lie one after another.
        if times.dtype.kind == "f" or (int(goals.max()) + 1) * len(self.lengths) >= 2**63:
            clock = np.unique(np.concatenate([times, goals]), return_inverse=True)[1]
            times, goals = clock[: len(times)], clock[len(times) :]
        period = int(max(times.max(), goals.max())) + 1
        shifts = (np.arange(len(self.lengths)) * period).repeat(self.lengths)
        times, goals = (each.astype(np.int64) + shifts for each in (times, goals))
        reached = times.searchsorted(goals, "left" if is_least else "right")
        return np.maximum.accumulate(reached.astype(np.uint32))


def _check_spans(times: Array, query: SequenceQuery) -> None:
    """Refuse a gap or window that is not in the unit of the times."""
    are_dates = times.dtype.kind == "M"
    for name in SPANS:
        span = getattr(query, name)
        if span is None or isinstance(span, timedelta) == are_dates or not len(times):
            continue
        if are_dates:
            raise OptionError(f"the times are dates, so `{name}` needs a unit, as in '{span}d'")
        raise OptionError(
            f"the times are plain numbers or positions, so `{name}` is a number without a unit"
        )


def _in_ticks(times: Array, span: Span, round_up: bool) -> tuple[Array, np.uint64]:
    """Whole times from 0, and the span in their unit."""
    if isinstance(span, timedelta):
        times, span = times.astype("M8[us]").view(np.int64), span // timedelta(microseconds=1)
    ticks = (times - times.min()).astype(np.uint64)
    whole = math.ceil(span) if round_up else math.floor(span)
    return ticks, np.uint64(min(whole, int(ticks.max()) + 1, 2**64 - 1))
