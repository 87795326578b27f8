"""Whether one more item fits somewhere in a pattern, which makes it neither closed nor maximal.

This is the check of Wang and Han ("BIDE: Efficient Mining of Frequent Closed Sequences"), for
events of several items. In one sequence, an item fits before an event of the pattern if it lies
after the earliest match of what comes before, and before the latest match of the rest. It fits
within an event likewise. Such an item with its place is a *witness*.

A witness is *lasting* if it also fits in every longer pattern that starts with this one. If all the
pattern's customers have it, none of those is closed, and the search can leave them out.
"""

from __future__ import annotations

import numpy as np

from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, offsets_of, ranges, spans
from gpufpm.sequences.index import Index
from gpufpm.sequences.log import changes
from gpufpm.sequences.tally import Tally, places_in

_FIRST_CUSTOMERS = 4
_BYTES_AN_ENTRY = 256
_MOST_ENTRIES = 1 << 18


def judge(
    tally: Tally, paths: Array, items: int, counts: Array, absorbing: Array
) -> tuple[Array, Array]:
    """Two flags for each pattern, from its `witnesses`.

    Is it absorbed by a longer one of the count `absorbing`? Is so each one that starts with it?
    """
    rows, is_lasting = tally.keys // _keys_a_row(paths, items), tally.keys % 2 == 1
    is_absorbed, is_hopeless = np.zeros((2, len(paths)), bool)
    is_absorbed[rows[tally.counts >= absorbing[rows]]] = True
    is_hopeless[rows[is_lasting & (tally.counts == counts[rows])]] = True
    return is_absorbed, is_hopeless


def witnesses(index: Index, paths: Array, slack: Array, memory: int) -> Tally:
    """How many customers have each witness that at most `slack` of a pattern's customers lack.

    A lasting witness has an odd key, and no slack. Most patterns have no witness left after a few
    customers, so those are taken in rounds of growing size.
    """
    patterns, width = _Patterns(index, paths), _keys_a_row(paths, index.items)
    rarest = (paths >> 1).max(axis=1)
    nexts, stops = index.firsts.offsets[rarest], index.firsts.offsets[rarest + 1]
    tally, seen = Tally(), np.zeros(len(paths), np.int64)
    most = max(min(memory // _BYTES_AN_ENTRY, _MOST_ENTRIES), 1)
    rows, wanted = np.arange(len(paths)), _FIRST_CUSTOMERS
    while len(rows):
        taken = np.minimum(stops[rows] - nexts[rows], min(wanted, most // len(rows) + 1))
        events = index.holders.values[index.firsts.values[ranges(nexts[rows], taken)]]
        nexts[rows] += taken
        owners, begins, ends = rows.repeat(taken), index.begins[events], index.ends[events]
        sizes = index.events.offsets[ends] - index.events.offsets[begins] + paths.shape[1]
        for start, stop in spans(offsets_of(sizes), most):
            matches = _Matches(patterns, *(each[start:stop] for each in (owners, begins, ends)))
            seen += np.bincount(matches.rows[matches.matched], minlength=len(paths))
            tally += Tally.of(matches.keys())
            own = tally.keys // width
            allowed = np.where(tally.keys % 2, 0, slack[own])
            tally = tally.take(seen[own] - tally.counts <= allowed)
        is_open = seen <= np.maximum(slack, 0)
        is_open[tally.keys // width] = True
        rows, wanted = np.flatnonzero(is_open & (nexts < stops)), 2 * wanted
    return tally


def witness_keys(
    paths: Array, items: int, rows: Array, events: Array, steps: Array, is_lasting: Array
) -> Array:
    """As in the tally, for items that come before those events of the patterns, or join them."""
    places = rows * _places(paths) + 2 * events + steps % 2
    keys: Array = 2 * (places * items + steps // 2) + is_lasting
    return keys


def _keys_a_row(paths: Array, items: int) -> int:
    return 2 * _places(paths) * items


def _places(paths: Array) -> int:
    """Place 2i is before event i of a pattern, and place 2i + 1 within it."""
    return int(2 * paths.shape[1] + 1)


class _Patterns:
    def __init__(self, index: Index, paths: Array) -> None:
        self.index, self.places = index, _places(paths)
        steps = paths.ravel().astype(np.int64)
        events = Events(steps >> 1, np.arange(len(paths) + 1) * paths.shape[1], steps % 2 == 0)
        self.sets, self.first_sets = events.sets, events.event_offsets
        self.last_ranks = steps[events.offsets[1:] - 1] >> 1
        self.stride = len(index.events) + 1
        self.holder_keys = index.holders.row_ids() * self.stride + index.holders.values
        rows = events.row_ids()
        within = 2 * (self.sets.row_ids() - self.first_sets[rows]) + 1
        self.own_keys = np.sort((rows * self.places + within) * index.items + events.values)
        """The patterns' own items are no witnesses."""


class _Matches:
    """Pairs of a pattern and a sequence. A pair has a *cell* for each event of its pattern."""

    def __init__(self, patterns: _Patterns, rows: Array, begins: Array, ends: Array) -> None:
        self._patterns, self.rows = patterns, rows
        self._begins, self._ends = begins.astype(np.int64), ends.astype(np.int64)
        self._lengths = np.diff(patterns.first_sets)[rows]
        self._first_cells = offsets_of(self._lengths)
        self._pairs = np.arange(len(rows)).repeat(self._lengths)
        self._cells, self._events = self._holders()
        keys = self._cells * patterns.stride + self._events
        self._keys = np.append(keys, np.iinfo(np.int64).max)
        self._earliest, self.matched = self._match_forwards()

    def keys(self) -> Array:
        """Each witness of each pair once, and again if it is lasting."""
        patterns, items = self._patterns, self._patterns.index.items
        keys, last_holders = self._sightings()
        keys.sort()
        starts = np.flatnonzero(changes(keys >> 1))
        times, keys = np.diff(starts, append=len(keys)), keys[starts]
        is_lasting = keys % 2 == 0
        pairs, rest = np.divmod(keys >> 1, patterns.places * items)
        # Within the last event, an item lasts if it is wherever that event is, and if it comes
        # too early in the order of items for a longer pattern to add it.
        within_last = np.flatnonzero(rest // items == 2 * self._lengths[pairs] - 1)
        own = pairs[within_last]
        is_lasting[within_last] = (times[within_last] == last_holders[own]) & (
            rest[within_last] % items > patterns.last_ranks[self.rows[own]]
        )
        keys = self.rows[pairs] * patterns.places * items + rest
        is_other = np.ones(len(keys), bool)
        within = np.flatnonzero(rest // items % 2)
        is_other[within[places_in(patterns.own_keys, keys[within])[0]]] = False
        return np.append(2 * keys[is_other], 2 * keys[is_other & is_lasting] + 1)

    def _sightings(self) -> tuple[Array, Array]:
        """A key for each entry that is a witness of its pair, which is even if it lasts.

        Also, for each pair, in how many events its pattern can end.
        """
        index, pairs, matched = self._patterns.index, self._pairs, self.matched
        first_cells, last_cells = self._first_cells[:-1], self._first_cells[1:] - 1
        latest = self._match_backwards(self._ends)
        lasting = self._match_backwards(self._earliest[last_cells] + 1)
        opens = np.roll(self._earliest, 1) + 1
        opens[first_cells] = self._begins
        closes, closes_lasting = np.roll(latest, -1), np.roll(lasting, -1)
        closes[last_cells], closes_lasting[last_cells] = self._ends, 0
        is_matched = np.zeros(len(self.rows), bool)
        is_matched[matched] = True
        before = np.flatnonzero(is_matched[pairs])
        cells, events = self._cells, self._events
        fits = is_matched[pairs[cells]] & (events >= opens[cells]) & (events < closes[cells])
        cells, events = cells[fits], events[fits]
        places = pairs * self._patterns.places + 2 * (np.arange(len(pairs)) - first_cells[pairs])
        last = last_cells[matched]
        # Runs of events: their place, the first, the stop, and the stop of those that last.
        runs = [
            (places[before], opens[before], latest[before], lasting[before]),
            (places[cells] + 1, events, events + 1, closes_lasting[cells]),
            (places[last] + 2, self._earliest[last] + 1, self._ends[matched], np.zeros_like(last)),
        ]
        owners, *bounds = map(np.concatenate, zip(*runs, strict=True))
        starts, stops, lasting_stops = (index.events.offsets[each] for each in bounds)
        entries = ranges(starts, lengths := stops - starts)
        keys = (owners * index.items).repeat(lengths) + index.events.values[entries]
        holders = np.bincount(cells, minlength=len(pairs))[last_cells]
        return 2 * keys + (entries >= lasting_stops.repeat(lengths)), holders

    def _holders(self) -> tuple[Array, Array]:
        """Each cell with each event of its sequence that holds its items, in ascending order."""
        patterns, holder_keys = self._patterns, self._patterns.holder_keys
        sets = ranges(patterns.first_sets[self.rows], self._lengths)
        firsts, sizes = patterns.sets.offsets[sets], patterns.sets.lengths[sets]
        rarest = patterns.sets.values[firsts] * patterns.stride
        starts = holder_keys.searchsorted(rarest + self._begins[self._pairs])
        lengths = holder_keys.searchsorted(rarest + self._ends[self._pairs]) - starts
        cells = np.arange(len(sets)).repeat(lengths)
        events = patterns.index.holders.values[ranges(starts, lengths)].astype(np.int64)
        for place in range(1, int(sizes.max())):
            kept = sizes[cells] <= place
            asked = np.flatnonzero(~kept)
            ranks = patterns.sets.values[firsts[cells[asked]] + place]
            kept[asked[places_in(holder_keys, ranks * patterns.stride + events[asked])[0]]] = True
            cells, events = cells[kept], events[kept]
        return cells, events

    def _match_forwards(self) -> tuple[Array, Array]:
        """The earliest event for each cell, and the pairs that have one for all their cells."""
        stride, earliest = self._patterns.stride, np.zeros(len(self._pairs), np.int64)
        pairs, cells, opens = np.arange(len(self.rows)), self._first_cells[:-1], self._begins
        matched = []
        while len(pairs):
            events = self._keys[self._keys.searchsorted(cells * stride + opens)] - cells * stride
            found = events < stride
            earliest[cells[found]] = events[found]
            is_last = cells + 1 == self._first_cells[pairs + 1]
            matched.append(pairs[found & is_last])
            going = found & ~is_last
            pairs, cells, opens = pairs[going], cells[going] + 1, events[going] + 1
        return earliest, np.sort(np.concatenate(matched))

    def _match_backwards(self, stops: Array) -> Array:
        """The latest event for each cell of the matched pairs, with all before their `stops`."""
        stride, latest = self._patterns.stride, np.zeros(len(self._pairs), np.int64)
        pairs = self.matched
        cells, stops = self._first_cells[pairs + 1] - 1, stops[pairs]
        while len(pairs):
            stops = self._keys[self._keys.searchsorted(cells * stride + stops) - 1] - cells * stride
            latest[cells] = stops
            going = cells > self._first_cells[pairs]
            pairs, cells, stops = pairs[going], cells[going] - 1, stops[going]
        return latest
