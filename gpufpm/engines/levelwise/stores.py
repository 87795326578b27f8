"""The transactions of one level's itemsets, kept where they are intersected."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gpufpm.counting.pacing import FIRST_STEPS, Tasks, Worker, WorkerPool
from gpufpm.counting.vertical import Vertical, least_in_a_part
from gpufpm.engines.levelwise.intersections import Form, Stored, form_for
from gpufpm.engines.levelwise.prefix_tree import Children
from gpufpm.model.jagged import Array


class _Segment(NamedTuple):
    """Ascending nodes whose transactions share one allocation."""

    nodes: Array
    stored: Stored

    def tasks(self, places: Array, items: Array) -> Array:
        return np.column_stack([self.stored.starts[places], self.stored.lengths[places], items])


class _Store:
    """One worker's nodes in one part of the rows."""

    def __init__(self, form: Form, worker: Worker, roots: Array) -> None:
        self._form = form
        self._worker = worker
        values, starts, lengths = form.singles()
        self.segments = [_Segment(roots, Stored(values, starts[roots], lengths[roots]))]

    def extend(self, firsts: Array, min_count: int, found: Callable[[Children], None]) -> None:
        form = self._form

        def launch(segment: _Segment, nodes: Array, tasks: Array, taken: slice) -> None:
            parents, items, counts = form.extend(segment.stored.values, tasks[taken], min_count)
            found(Children(nodes[taken][parents], items.astype(np.int32), counts * form.part.worth))

        for segment in self.segments:
            items = firsts[segment.nodes]
            places = np.flatnonzero((items < form.part.items) & (segment.stored.lengths > 0))
            tasks = segment.tasks(places, items[places])
            costs = Tasks(*form.extension_costs(tasks, min_count))
            self._worker.run(
                "extend", costs, partial(launch, segment, segment.nodes[places], tasks)
            )
        form.part.make_room(form.device)

    def advance(self, nodes: Array, children: Children) -> None:
        self.segments = list(self._children_segments(nodes, children))
        self._form.part.make_room(self._form.device)

    def _children_segments(self, nodes: Array, children: Children) -> Iterator[_Segment]:
        def launch(segment: _Segment, mine: Array, tasks: Array, taken: slice) -> _Segment:
            counts = children.counts[mine[taken]]
            stored = self._form.intersect(segment.stored.values, tasks[taken], counts)
            return _Segment(nodes[mine[taken]], stored)

        while self.segments:
            segment = self.segments.pop(0)  # freed as soon as its children are stored
            bounds = segment.nodes[0], segment.nodes[-1] + 1
            start, stop = np.searchsorted(children.parents, bounds)
            places = np.searchsorted(segment.nodes, children.parents[start:stop])
            held = segment.nodes[places] == children.parents[start:stop]
            mine = start + np.flatnonzero(held)
            tasks = segment.tasks(places[held], children.items[mine])
            costs = Tasks(*self._form.intersection_costs(tasks))
            yield from self._worker.run("intersect", costs, partial(launch, segment, mine, tasks))


def _trial(part: Vertical, bitmaps: bool, worker: Worker) -> None:
    """Extend the first few items, in one launch."""
    form = form_for(part, worker.device, bitmaps=bitmaps)
    segment, places = _Segment(np.arange(part.items), form.singles()), np.arange(part.items - 1)
    tasks = segment.tasks(places, places + 1)
    if taken := Tasks(*form.extension_costs(tasks, 1)).take(FIRST_STEPS, worker.launch_bytes):
        form.extend(None, tasks[: len(taken)], 1)


class Stores:
    """Starts at the single items, which are dealt to the workers. A child stays with its parent."""

    def __init__(self, parts: list[Vertical], pool: WorkerPool, *, bitmaps: bool) -> None:
        self._pool = pool
        self._parts = parts
        self._stores: list[dict[Worker, _Store]] = []
        for part in parts:
            stores, workers = {}, pool.quickest(partial(_trial, part, bitmaps))
            for place, worker in enumerate(workers[: part.items]):
                roots = np.arange(place, part.items, len(workers))
                form = form_for(part, worker.device, bitmaps=bitmaps)
                stores[worker] = _Store(form, worker, roots)
            self._stores.append(stores)

    def extend(
        self, firsts: Array, min_count: int, watch: Callable[[int, float], None]
    ) -> Children:
        """Each node's items, from its entry in `firsts` on, that occur with it and reach the count.

        After each launch `watch` gets the number of children so far and the finished share.
        """
        parts = len(self._stores)
        least = least_in_a_part(self._parts, min_count)
        found: list[Children] = []
        nodes = 0

        def keep(part: int, children: Children) -> None:
            nonlocal nodes
            found.append(children)
            nodes += len(children.parents)
            watch(nodes, (part + int(children.parents.max(initial=0)) / len(firsts)) / parts)

        for part, stores in enumerate(self._stores):
            job = partial(_Store.extend, firsts=firsts, min_count=least, found=partial(keep, part))
            self._for_each(stores, job)
            found[:] = [Children.concatenate(found).merged()]
            nodes = len(found[0].parents)
        children = Children.concatenate(found)
        return children.take(children.counts >= min_count) if parts > 1 else children

    def advance(self, nodes: Array, children: Children) -> None:
        """Replace the stored level by these nodes of the next one."""
        for stores in self._stores:
            self._for_each(stores, partial(_Store.advance, nodes=nodes, children=children))

    def _for_each(self, stores: dict[Worker, _Store], job: Callable[[_Store], None]) -> None:
        self._pool.each(lambda worker: job(stores[worker]) if worker in stores else None)
