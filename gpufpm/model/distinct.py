"""The distinct ones among sets of any length."""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array, Jagged


def distinct_rows(sets: Jagged, codes: int) -> tuple[Jagged, Array]:
    """The distinct rows of ascending codes below `codes`, and the position of each among them.

    Rows with one hash are compared, and should any differ, all are hashed anew.
    """
    used = np.zeros(codes, bool)
    used[sets.values] = True
    if used.sum() <= 64:  # each item has a bit of its own
        return _by_key(sets, np.int64(1) << (used.cumsum() - 1).clip(0))
    random = np.random.default_rng(0)
    while True:
        distinct, numbers = _by_key(sets, random.integers(2**63, size=codes))
        again = distinct.take(numbers)
        if np.array_equal(again.offsets, sets.offsets) and (again.values == sets.values).all():
            return distinct, numbers


def _by_key(sets: Jagged, of_codes: Array) -> tuple[Jagged, Array]:
    """Takes rows for equal if their codes' numbers have one sum. The first of each stays."""
    keys, rows = sets.row_sums(of_codes.take(sets.values)), np.arange(len(sets))
    order = keys.argsort()
    keys, fresh = keys.take(order), rows == 0
    fresh[1:] = keys[1:] != keys[:-1]
    firsts = np.empty_like(rows)
    firsts[order] = np.minimum.reduceat(order, np.flatnonzero(fresh)).take(fresh.cumsum() - 1)
    kept = firsts == rows
    return sets.take(np.flatnonzero(kept)), (kept.cumsum() - 1).take(firsts)
