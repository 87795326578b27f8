"""One query answered in one place: a search is run, and its patterns get their columns."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from gpufpm.engines.top_k import Leaders
from gpufpm.errors import TooManyItemsetsError
from gpufpm.model.events import Events
from gpufpm.model.jagged import Array, Jagged, ranges
from gpufpm.sequences.counter import Counter, Nodes, Stack
from gpufpm.sequences.forecast import forecast
from gpufpm.sequences.given import counts_of
from gpufpm.sequences.job import Batch
from gpufpm.sequences.search import Search
from gpufpm.workspace import Workspace

_STACK_SHARE, _MOST_STACK_BYTES = 4, 1 << 31  # of the working memory
_POOL_SHARE, _MOST_POOL_BYTES = 64, 1 << 24
_POOL_SECONDS = 2.0
_FIRST_FORECAST_SECONDS, _FIRST_FORECAST_NODES, _FIRST_FORECAST_LEVELS = 2.0, 1 << 19, 64
_FORECAST_GROWTH = 4
"""Of all three, from one forecast to the next, so that forecasts take a small share of the time."""
_LEAST_ADVANCE = 0.01
"""A search of few nodes that has finished so much more of its tree needs no forecast."""
_MOST_SEARCHED_BYTES = 10**12
"""Some 20 billion patterns. A search through more takes hours at best, and most never end."""
_BYTES_A_PATTERN = 32  # beside those of its items


class Miner:
    def __init__(
        self,
        search: Search,
        codes: Array,
        whole: Callable[[], Counter],
        customers: int,
        workspace: Workspace,
    ) -> None:
        """`codes` has one for each rank. `whole` counts in all sequences, whatever the query."""
        self._search, self._query, self._codes = search, search.query, codes
        self._make_whole, self._customers, self._workspace = whole, customers, workspace
        self._budget = stack_budget(workspace.memory)

    def batches(self, most_bytes: float = math.inf) -> Iterator[Batch]:
        """The wanted patterns. It gives up once they seem to take more than `most_bytes`."""
        room = min(self._workspace.memory // _POOL_SHARE, _MOST_POOL_BYTES)
        pool, nbytes, start = [], 0, time.monotonic()
        # Lift may take a walk of its own for each batch.
        for nodes in self._blocks(most_bytes):
            pool.append(_bare(nodes))
            nbytes += nodes.nbytes
            if nbytes >= room or time.monotonic() - start > _POOL_SECONDS:
                yield self._selected(self._measured(pool))
                pool, nbytes, start = [], 0, time.monotonic()
        if pool:
            yield self._selected(self._measured(pool))

    def sizes(self) -> Iterator[Array]:
        """Rows of a length and a number of wanted patterns that have it."""
        if not self._query.selects_by_measure:
            return (np.array([[each.length, len(each)]]) for each in self._blocks(math.inf))
        lengths = (batch.events.lengths for batch in self.batches())
        return (np.column_stack(np.unique(each, return_counts=True)) for each in lengths)

    def leading(self, k: int) -> Iterator[Array]:
        """Rows of a count and a number of patterns that have it: the best k, but for some ties."""
        leaders = Leaders(k)
        for nodes in self._blocks(None):
            leaders.add(nodes.found.counts[self._meet_measures(nodes)].astype(np.int64))
            self._search.least = max(self._search.least, leaders.kth + 1)
        yield np.column_stack([leaders.counts, leaders.numbers])

    def _blocks(self, most_bytes: float | None) -> Iterator[Nodes]:
        """None is for a search whose threshold rises, of which no forecast can be made."""
        search, stack = self._search, Stack(self._search.counter, self._budget)
        wanted, roots = search.roots()
        stack.push(roots)
        found, searched, seconds, scale, done = 0, 0, 0.0, 1, 0.0
        while True:
            found += len(wanted)
            self._workspace.progress.update(stack.done, f"{found:,} patterns")
            if len(wanted):
                yield wanted
            if not stack:
                return
            spent = max(seconds / _FIRST_FORECAST_SECONDS, searched / _FIRST_FORECAST_NODES)
            if spent >= scale and most_bytes is not None:
                if searched >= _FIRST_FORECAST_NODES or stack.done - done < _LEAST_ADVANCE:
                    # A sample from the roots may miss one huge subtree, in which the search is.
                    for nodes in roots, stack.newest:
                        self._check_size(nodes, most_bytes, scale * _FIRST_FORECAST_LEVELS)
                scale, done = _FORECAST_GROWTH * int(spent), stack.done
            start = time.monotonic()
            with self._workspace.phase("search"):
                wanted, growing = search.visit(*stack.pop(search.least))
            stack.push(growing)
            searched += len(growing)
            seconds += time.monotonic() - start

    def _check_size(self, nodes: Nodes, most_bytes: float, levels: int) -> None:
        limits, patterns, nbytes = (most_bytes, _MOST_SEARCHED_BYTES), np.zeros(2), np.zeros(2)
        for wanted, growing in islice(forecast(self._search, nodes, self._budget), levels):
            kept = wanted.tags["weights"][self._meet_measures(wanted)].sum()
            numbers = np.array([kept, max(kept, growing.tags["weights"].sum())])
            patterns += numbers
            nbytes += numbers * (_BYTES_A_PATTERN + growing.length * (self._codes.itemsize + 1))
            if (exceeded := nbytes > limits).any():
                rounded = f"{float(f'{patterns[exceeded][0]:.1g}'):,.0f}"
                problem = "do not fit in memory" if exceeded[0] else "are too many to search"
                raise TooManyItemsetsError(
                    f"the patterns {problem}: by a sample, there are {rounded} or more"
                )

    def _meet_measures(self, nodes: Nodes) -> Array:
        if not (self._query.selects_by_measure and len(nodes)):
            return np.ones(len(nodes), bool)
        return self._flags(self._measured([nodes]))

    def _selected(self, batch: Batch) -> Batch:
        return batch.take(self._flags(batch)) if self._query.selects_by_measure else batch

    def _flags(self, batch: Batch) -> Array:
        """The measures of a single event are NaN, which meets no bound."""
        query = self._query
        flags: Array = batch.confidences >= (query.min_confidence or 0)
        return flags & (batch.lifts >= (query.min_lift or 0))

    def _measured(self, blocks: Sequence[Nodes]) -> Batch:
        paths = Jagged.concatenate([Jagged.from_matrix(each.tags["paths"]) for each in blocks])
        counts = np.concatenate([each.found.counts for each in blocks], dtype=np.int64)
        last_lengths = np.concatenate(
            [each.tags["last_lengths"] for each in blocks], dtype=np.int64
        )
        prefix_counts = np.concatenate([each.tags["prefix_counts"] for each in blocks], dtype=float)
        stops, has_prefix = paths.offsets[1:], prefix_counts > 0
        last_counts = self._item_counts.take(paths.values.take(stops - 1) >> 1)
        if len(rows := np.flatnonzero(has_prefix & (last_lengths > 1))):
            last_counts[rows] = self._recounted(paths, (stops - last_lengths)[rows], stops[rows])
        if self._query.required and len(rows := np.flatnonzero(has_prefix)):
            bounds = paths.offsets[rows], (stops - last_lengths)[rows]
            prefix_counts[rows] = self._recounted(paths, *bounds)
        prefix_counts[~has_prefix] = np.nan
        # With one division, a lift that is exactly some bound meets it.
        lifts = counts * float(self._customers) / (prefix_counts * last_counts)
        events = Events(self._codes.take(paths.values >> 1), paths.offsets, paths.values & 1 == 0)
        return Batch(events.sort_rows(), counts, counts / prefix_counts, lifts)

    def _recounted(self, paths: Jagged, starts: Array, stops: Array) -> Array:
        """The counts of these parts of the paths."""
        parts = Jagged.from_lengths(paths.values[ranges(starts, stops - starts)], stops - starts)
        with self._workspace.phase("measures"):
            return counts_of(self._whole, parts, self._query.min_count, self._budget)

    @cached_property
    def _whole(self) -> Counter:
        return self._make_whole() if self._query.required else self._search.counter

    @cached_property
    def _item_counts(self) -> Array:
        return self._whole.roots().counts.astype(np.int64)


def stack_budget(memory: int) -> int:
    return min(memory // _STACK_SHARE, _MOST_STACK_BYTES)


def _bare(nodes: Nodes) -> Nodes:
    """Without the lists of their parents, which can then be freed."""
    return Nodes(
        nodes.length, nodes.found._replace(source=None), nodes.later, nodes.joint, nodes.tags
    )
