"""The closed sets, maximal sets or generators among all the frequent itemsets of a run."""

from __future__ import annotations

import numpy as np

from gpufpm.errors import InputError
from gpufpm.model.jagged import Array
from gpufpm.model.set_index import SetIndex
from gpufpm.options.targets import Target


def of_target(target: Target, index: SetIndex) -> Array:
    """Flags. Each set is compared with those that lack one of its items, which must be listed."""
    if index.links is None:
        raise InputError("these are not all the frequent itemsets of a run: a subset is missing")
    sets = np.arange(index.empty)
    if target.minimal:
        return index.are_generators(sets)
    kept = np.ones(len(index), bool)
    if target.condensed:
        wholes = index.counts(sets).repeat(index.lengths(sets))
        kept[index.links[wholes >= target.absorbing(index.counts(index.links), 0)]] = False
    return kept[: index.empty]
