"""The distinct ones among sets of any length."""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array, Jagged


def distinct_rows(sets: Jagged, codes: int) -> tuple[Jagged, Array]:
    """The distinct rows of ascending codes below `codes`, and the position of each among them.

    Rows with one hash are compared, and should any differ, all are hashed anew.
    """
    random, rows = np.random.default_rng(0), np.arange(len(sets))
    while True:
        hashes = sets.row_sums(random.integers(2**63, size=codes).take(sets.values))
        order = hashes.argsort()
        hashes, fresh = hashes.take(order), rows == 0
        fresh[1:] = hashes[1:] != hashes[:-1]
        firsts = np.empty_like(rows)
        firsts[order] = np.minimum.reduceat(order, np.flatnonzero(fresh)).take(fresh.cumsum() - 1)
        repeats = np.flatnonzero(firsts != rows)
        ours, theirs = sets.take(repeats), sets.take(firsts.take(repeats))
        if np.array_equal(ours.offsets, theirs.offsets) and (ours.values == theirs.values).all():
            kept = firsts == rows
            return sets.take(np.flatnonzero(kept)), (kept.cumsum() - 1).take(firsts)
