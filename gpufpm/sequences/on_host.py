"""What kernels/sequences/scan.cl does, in NumPy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, offsets_of, ranges, spans
from gpufpm.sequences.counter import Extensions, LocalCounter, Nodes, bounds_for
from gpufpm.sequences.index import Lists
from gpufpm.sequences.log import changes
from gpufpm.sequences.tally import places_in

_BYTES_AN_ENTRY = 128
_MOST_ENTRIES = 1 << 18


class _Met(NamedTuple):
    """The occurrences of the extensions of some patterns, in the order of their keys."""

    keys: Array
    """The pattern's row times the number of steps, plus the step."""
    occurrences: Array
    is_first: Array
    """Whether it is its customer's first."""


class HostCounter(LocalCounter):
    def extend(self, nodes: Nodes, least: int) -> Extensions:
        lists = self._lists(nodes.found)
        found = [np.empty((0, 4), np.uint32)]
        for met in self._scan(lists, nodes.later, nodes.joint):
            starts = np.flatnonzero(changes(met.keys))
            counts = np.add.reduceat(met.is_first, starts, dtype=np.int64)
            rooms = counts if self.index.first_only else np.diff(starts, append=len(met.keys))
            parents, steps = np.divmod(met.keys[starts], 2 * self.items)
            found.append(
                Extensions.of(parents, steps, counts, rooms, None).records[counts >= least]
            )
        return Extensions(np.concatenate(found), lists)

    def _lists(self, found: Extensions) -> Lists:
        source: Lists = found.source
        if source.are_of_items:
            ranks = found.steps // 2
            return Lists(source.occurrences, source.starts[ranks], source.lengths[ranks])
        parents, families = np.unique(found.parents, return_inverse=True)
        keys = families * 2 * self.items + found.steps
        order = np.argsort(keys)
        of_parents = Lists(source.occurrences, source.starts[parents], source.lengths[parents])
        occurrences, lengths = [np.empty((0, 2), np.uint32)], np.zeros(len(keys), np.int64)
        for met in self._scan(of_parents, *bounds_for(families, found.steps, len(parents))):
            rows = np.flatnonzero(met.is_first | (not self.index.first_only))
            known, children = places_in(keys[order], met.keys[rows])
            occurrences.append(met.occurrences[rows[known]])
            lengths += np.bincount(children, minlength=len(keys))
        back = np.argsort(order)
        return Lists(np.concatenate(occurrences), offsets_of(lengths)[back], lengths[back])

    def _scan(self, lists: Lists, later: Array, joint: Array) -> Iterator[_Met]:
        index, offsets = self.index, self.index.events.offsets
        events, limits = lists.occurrences[ranges(lists.starts, lists.lengths)].T
        rows = np.arange(len(later)).repeat(lists.lengths)
        opens, closes = index.opens[events], np.minimum(index.closes[events], limits)
        followed = np.flatnonzero(rows[1:] == rows[:-1])
        closes[followed] = np.minimum(closes[followed], opens[followed + 1])
        # For each occurrence two runs of entries: those that it reaches, and those of its event.
        bounds = np.column_stack([later, joint])[rows].ravel()
        starts = offsets[np.column_stack([opens, events])].ravel()
        stops = offsets[np.column_stack([np.maximum(opens, closes), events + 1])].ravel()
        lengths = np.where(bounds > 0, stops - starts, 0)
        first_runs = 2 * offsets_of(lists.lengths)
        most = min(self.memory // _BYTES_AN_ENTRY, _MOST_ENTRIES)
        for start, stop in spans(offsets_of(lengths)[first_runs], most):
            some = slice(first_runs[start], first_runs[stop])
            entries = ranges(starts[some], lengths[some])
            runs = np.arange(some.start, some.stop).repeat(lengths[some])
            wanted = np.flatnonzero(index.events.values[entries] < bounds[runs])
            entries, runs = entries[wanted], runs[wanted]
            keys = 2 * (rows[runs >> 1] * self.items + index.events.values[entries]) + (runs & 1)
            order = np.argsort(keys, kind="stable")
            keys, met = keys[order], index.entry_events[entries[order]]
            is_first = changes(keys) | changes(index.ends[met])
            yield _Met(keys, np.column_stack([met, limits[runs[order] >> 1]]), is_first)
