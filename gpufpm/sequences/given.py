"""Counting given patterns, by a walk through their prefix tree alone."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.sequences.counter import Counter, Extensions, Nodes, Stack, bounds_for
from gpufpm.sequences.tally import Tally, places_in


def counts_of(counter: Counter, paths: Jagged, least: int, budget: int) -> Array:
    """The count of each pattern. All are known to reach `least`."""
    tree = _Tree(paths, counter)
    counts = [np.zeros(len(keys), np.int64) for keys in tree.levels]
    for depth, keys, found in tree.walk(least, budget):
        known, numbers = places_in(tree.levels[depth], keys)
        counts[depth][numbers] = found.counts[known]
    firsts = np.cumsum([0, *map(len, counts)])
    wanted: Array = np.concatenate(counts)[firsts[paths.lengths - 1] + tree.numbers]
    return wanted


def extensions_of(counter: Counter, paths: Array, later: Array, joint: Array, budget: int) -> Tally:
    """Every extension of distinct patterns of one length, within their bounds, however rare.

    Its key is the row of its parent times the number of steps, plus its step.
    """
    tree = _Tree(Jagged.from_matrix(paths), counter)
    rows = np.argsort(tree.numbers)
    tree.bounds[-1] = later[rows], joint[rows]
    keys, counts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for depth, own, found in tree.walk(1, budget):
        if depth == len(tree.levels):
            keys.append(rows[own // tree.steps] * tree.steps + found.steps)
            counts.append(found.counts)
    return Tally.of(np.concatenate(keys), np.concatenate(counts))


class _Tree:
    """The prefixes of some patterns. Those of each length are numbered in the order of their keys.

    A key is the number of the parent times the number of steps, plus the last step.
    """

    def __init__(self, paths: Jagged, counter: Counter) -> None:
        self._counter, self.steps = counter, 2 * counter.items
        self.levels: list[Array] = []
        self.numbers = np.zeros(len(paths), np.int64)
        """Of the patterns themselves."""
        lengths, rows = paths.lengths, np.arange(len(paths))
        while len(rows := rows[lengths[rows] > len(self.levels)]):
            steps = paths.values[paths.offsets[rows] + len(self.levels)]
            keys = self.numbers[rows] * self.steps + steps
            keys, self.numbers[rows] = np.unique(keys, return_inverse=True)
            self.levels.append(keys)
        below = [*self.levels[1:], np.empty(0, np.int64)]
        self.bounds = [
            bounds_for(*np.divmod(children, self.steps), len(keys))
            for keys, children in zip(self.levels, below, strict=True)
        ]

    def walk(self, least: int, budget: int) -> Iterator[tuple[int, Array, Extensions]]:
        """Blocks of the extensions of the prefixes, each with their length and with its keys."""
        stack = Stack(self._counter, budget)
        depth, numbers, found = 0, np.zeros(1, np.int64), self._counter.roots()
        while True:
            keys = numbers[found.parents] * self.steps + found.steps
            yield depth, keys, found
            if depth < len(self.levels):
                known, own = places_in(self.levels[depth], keys)
                later, joint = (bound[own] for bound in self.bounds[depth])
                found = Extensions(found.records[known], found.source)
                nodes = Nodes(depth + 1, found, later, joint, {"number": own})
                stack.push(nodes.take(later + joint > 0))
            if not stack:
                return
            nodes, found = stack.pop(least)
            depth, numbers = nodes.length, nodes.tags["number"]
