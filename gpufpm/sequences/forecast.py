"""How large a search will be, told from a random sample of each level of its tree.

A node that is drawn with some chance stands for the inverse of that many (Knuth, "Estimating the
Efficiency of Backtrack Programs"). The sum of those weights is right on average.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.sequences.counter import Nodes, most_bytes
from gpufpm.sequences.search import Search

_MOST_NODES, _LEAST_NODES = 1024, 8
_MOST_OCCURRENCES = 1 << 19
_BUDGET_SHARE = 8


def forecast(search: Search, nodes: Nodes, budget: int) -> Iterator[tuple[Nodes, Nodes]]:
    """As `Search.visit`, for a sample of each level below `nodes`. It has the tag `weights`."""
    random = np.random.default_rng(0)
    nodes = replace(nodes, tags=nodes.tags | {"weights": np.ones(len(nodes))})
    while len(nodes):
        # A pattern with many frequent siblings tends to have a large subtree.
        siblings = np.bincount(nodes.found.parents)[nodes.found.parents]
        promise: Array = nodes.tags["weights"] * siblings * nodes.found.counts
        promise /= promise.sum()
        occurrences, nbytes = float(promise @ nodes.found.rooms), float(promise @ most_bytes(nodes))
        size = min(_MOST_OCCURRENCES / (occurrences + 1), budget / _BUDGET_SHARE / nbytes)
        size = min(max(size, _LEAST_NODES), _MOST_NODES)
        probabilities = np.minimum(size * promise, 1) if len(nodes) > size else np.ones(len(nodes))
        drawn = random.random(len(nodes)) < probabilities
        weights = nodes.tags["weights"] / probabilities
        block = replace(nodes, tags=nodes.tags | {"weights": weights}).take(drawn)
        wanted, nodes = search.visit(block, search.counter.extend(block, search.least))
        yield wanted, nodes
