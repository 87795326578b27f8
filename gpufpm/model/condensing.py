"""The closed sets, maximal sets or generators among all the frequent itemsets of a run."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.packed import KeyTable, Packing
from gpufpm.options.mining import Target


def of_target(target: Target, sets: Jagged, counts: Array, transactions: int) -> Array:
    """Flags. Each set is compared with those that lack one of its items, which must be listed."""
    has_superset, has_equal_superset = np.zeros((2, len(sets)), bool)
    has_equal_subset = counts == transactions
    packing = Packing(sets.values.dtype)
    for (shorter, parts), (longer, wholes) in pairwise(sets.by_length()):
        table = KeyTable(packing.width(parts.shape[1]))
        rows = np.empty(len(shorter), np.intp)
        rows[table.number(packing.pack(parts))] = shorter
        for position in range(wholes.shape[1]):
            subsets = rows[table.number(packing.pack(np.delete(wholes, position, axis=1)))]
            equal = counts[subsets] == counts[longer]
            has_superset[subsets] = has_equal_superset[subsets[equal]] = True
            has_equal_subset[longer[equal]] = True
    ruled_out = {
        "closed": has_equal_superset,
        "maximal": has_superset,
        "generators": has_equal_subset,
    }
    flags: Array = ~ruled_out[target]
    return flags
