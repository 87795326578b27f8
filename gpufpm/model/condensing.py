"""The closed sets, maximal sets or generators among all the frequent itemsets of a run."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.packed import KeyTable, Packing
from gpufpm.options.targets import Target


def of_target(target: Target, sets: Jagged, counts: Array, transactions: int) -> Array:
    """Flags. Each set is compared with those that lack one of its items, which must be listed."""
    ruled_out: Array = (counts == transactions) & target.minimal
    packing = Packing(sets.values.dtype)
    for (shorter, parts), (longer, wholes) in pairwise(sets.by_length()):
        table = KeyTable(packing.width(parts.shape[1]))
        rows = np.empty(len(shorter), np.intp)
        rows[table.number(packing.pack(parts))] = shorter
        for position in range(wholes.shape[1]):
            subsets = rows[table.number(packing.pack(np.delete(wholes, position, axis=1)))]
            if target.minimal:
                ruled_out[longer[counts[subsets] == counts[longer]]] = True
            elif target.condensed:
                ruled_out[subsets[counts[longer] >= target.absorbing(counts[subsets], 0)]] = True
    return ~ruled_out
