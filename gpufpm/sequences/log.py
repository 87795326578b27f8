"""Baskets as sequences: by customer and then by time, with those of one time joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, offsets_of
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import occupied


@frozen(eq=False)
class EventLog:
    """With `map` and `total` it stands for data in one part."""

    events: Jagged
    """Rows of distinct codes."""
    times: Array
    bounds: Array
    """Where each customer's events start, and where those of the last end."""

    @classmethod
    def of(cls, baskets: Transactions) -> EventLog:
        if baskets.weights is not None:
            raise OptionError(
                "a sequential pattern counts customers, and these baskets have weights: read them "
                "without `weight_column` or `weights`"
            )
        events, customers, times = baskets.baskets, baskets.customer_codes, baskets.times
        if customers is None or times is None:
            raise lacking("customers" if customers is None else "times")
        is_same = customers[1:] == customers[:-1]
        if not np.where(is_same, times[1:] > times[:-1], customers[1:] > customers[:-1]).all():
            order = np.lexsort((times, customers))
            events, customers, times = events.take(order), customers[order], times[order]
            opens = changes(customers) | changes(times)
            if not opens.all():
                joined = Jagged(events.values, events.offsets[np.append(opens, True)]).sort_rows()
                events = joined.keep(changes(joined.values, joined.offsets))
                customers, times = customers[opens], times[opens]
        return cls(events, times, np.flatnonzero(np.append(changes(customers), True)))

    @classmethod
    def concatenate(cls, parts: Iterable[EventLog]) -> EventLog:
        logs = list(parts)
        return cls(
            Jagged.concatenate([log.events for log in logs]),
            np.concatenate([log.times for log in logs]),
            offsets_of(np.concatenate([np.diff(log.bounds) for log in logs])),
        )

    @property
    def customers(self) -> int:
        return len(self.bounds) - 1

    def map(self, step: Callable[[EventLog], EventLog]) -> EventLog:
        return step(self)

    def total(self, tally: Callable[[EventLog, Any], Array], zeros: Array) -> Array:
        total: Array = zeros + tally(self, None)
        return total

    def item_counts(self, codes: int) -> Array:
        """For each code, the customers who have it."""
        holders = Jagged(self.events.values, self.events.offsets[self.bounds]).transpose(codes)
        return first_places(holders).lengths

    def recoded(self, table: Array) -> EventLog:
        """With `table[code]` for each code, and without those for which that is -1.

        Gaps go by time, so the events that become empty can go too.
        """
        events = Jagged(table.take(self.events.values), self.events.offsets)
        if events.values.min(initial=0) < 0:
            events = events.keep(events.values >= 0)
        filled = np.flatnonzero(events.lengths)
        if len(filled) == len(events):
            return EventLog(events, self.times, self.bounds)
        return EventLog(occupied(events), self.times.take(filled), filled.searchsorted(self.bounds))

    def narrowed(self, required: tuple[int, ...], last: tuple[int, ...]) -> EventLog:
        """The events of those with all `required` items, up to their last with all of `last`."""
        lengths, places = np.diff(self.bounds), np.arange(len(self.events))
        stops = self.bounds[1:]
        for items in [*((code,) for code in required), last]:
            holds = self.events.row_sums(np.isin(self.events.values, items)) == len(items)
            holders = np.append(-1, np.flatnonzero(holds))
            latest = holders[holders.searchsorted(stops) - 1]
            stops = np.where(latest < self.bounds[:-1], 0, latest + 1 if items is last else stops)
            stops = np.maximum(stops, self.bounds[:-1])
        kept = np.flatnonzero(places < stops.repeat(lengths))
        return EventLog(self.events.take(kept), self.times[kept], kept.searchsorted(self.bounds))


def lacking(columns: str) -> OptionError:
    return OptionError(
        f"the baskets have no {columns}: read them with `customer_column` and `time_column`, "
        "or with `layout='sequences'` if each row is a sequence"
    )


def first_places(rows: Jagged) -> Jagged:
    """For each row, where in `rows.values` its runs of equal values start."""
    places = np.flatnonzero(changes(rows.values, rows.offsets))
    return Jagged(places, places.searchsorted(rows.offsets))


def changes(values: Array, offsets: Array | None = None) -> Array:
    """Which values differ from the one before, or open a row."""
    flags = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=flags[1 : len(values)])
    if offsets is not None:
        flags[offsets] = True
    return flags[:-1]
