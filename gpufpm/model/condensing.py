"""The closed sets, maximal sets or generators among all the frequent itemsets of a run."""

from __future__ import annotations

from collections.abc import Iterable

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
    if not target.condensed:
        return np.ones(len(sets), bool)
    wholes = index.counts(sets).repeat(index.lengths(sets))
    return unabsorbed(target, index.counts(np.arange(len(index))), [index.links], wholes)[sets]


def unabsorbed(target: Target, counts: Array, subsets: Iterable[Array], wholes: Array) -> Array:
    """Flags for the sets of these `counts` that no frequent superset rules out.

    `wholes` are the counts of the supersets, and each of `subsets` names one set for each.
    """
    absorbing, kept = target.absorbing(counts, 0), np.ones(len(counts), bool)
    for parts in subsets:
        kept[parts[wholes >= absorbing[parts]]] = False
    return kept
