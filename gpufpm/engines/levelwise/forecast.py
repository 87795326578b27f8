"""Estimates the deeper levels of the prefix tree, so that a hopeless run is refused early."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gpufpm.engines.levelwise.prefix_tree import Children, Level
from gpufpm.model.jagged import Array

_CANDIDATES_A_LEVEL = 1 << 14
_LEAST_NODES_A_LEVEL = 32


class Estimate(NamedTuple):
    size: int
    itemsets: int
    occurrences: int
    """The sum of their counts."""


def forecast(level: Level, count: Callable[[Array], Array], min_count: int) -> Iterator[Estimate]:
    """An unbiased estimate of each level below this one.

    This is Knuth's random probing with a population: a sample of each level is extended, and
    every sampled node carries the number of nodes that it stands for.
    """
    rng = np.random.default_rng(0)
    weights = np.ones(len(level))
    while (later := level.later_siblings()).any():
        promise = weights * later * later  # subtrees grow faster than their roots' siblings
        budget = max(_CANDIDATES_A_LEVEL, _LEAST_NODES_A_LEVEL * int(later.max()))
        probabilities = np.minimum(promise * budget / (promise @ later), 1)
        steps = np.floor(np.cumsum(probabilities) + rng.random())
        sample = np.flatnonzero(np.diff(steps, prepend=0))
        parents, items = level.join(sample, later[sample])
        if not len(parents):
            return
        counts = count(level.extended(parents, items))
        children = Children(parents, items, counts).take(counts >= min_count)
        weights = weights[children.parents] / probabilities[children.parents]
        level = level.below(children)
        yield Estimate(level.size, int(weights.sum()), int(weights @ level.counts))
