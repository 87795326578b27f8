"""Counts summed over parts: of given itemsets, and of the candidates of a level-wise search.

This needs no more than one part in memory, so it serves the roots whose rows do not fit.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from gpufpm.engines.absorbing import Unabsorbed
from gpufpm.engines.dispatch import lazy_set_counter
from gpufpm.engines.job import Miner, Query
from gpufpm.engines.levelwise.apriori import CountedApriori
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import layers
from gpufpm.scale.backend import Parts
from gpufpm.scale.first_pass import Counted
from gpufpm.scale.numbering import recode_kept
from gpufpm.workspace import Workspace


def count_sets(parts: Parts, codes: int, sets: Jagged) -> Array:
    """The count of each set, in one pass that prepares only the items of these sets."""
    counts = np.zeros(len(sets), np.int64)
    if not len(sets):
        return counts
    used = np.unique(sets.values)
    table = np.full(codes, -1, np.int32)
    table[used] = np.arange(len(used))
    return parts.total(partial(_count_in_part, table, len(used), sets.map(table)), counts)


def _count_in_part(
    table: Array, codes: int, sets: Jagged, rows: Jagged, workspace: Workspace
) -> Array:
    counts = np.zeros(len(sets), np.int64)
    for layer, worth in layers(recode_kept(table, rows)):  # only one is held at a time
        counts += worth * lazy_set_counter(layer, codes, workspace)(sets)
    return counts


def later_roots(data: Counted, first: int, query: Query, workspace: Workspace) -> Miner:
    """A miner of the itemsets with no rank below `first`."""
    counter = partial(count_sets, data.parts, len(data.item_counts))
    counts = np.where(np.arange(len(data.item_counts)) < first, 0, data.item_counts)
    miner = CountedApriori(counter, counts, data.transactions, query, workspace)
    if first and query.target.condensed:
        assert query.top_k is None, "the k best among later ranks may all be absorbed"
        return Unabsorbed(miner, data.item_counts[:first], counter, query, workspace.memory)
    return miner
