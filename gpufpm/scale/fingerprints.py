"""A number that tells whether a second reading of the data saw the same baskets."""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.weighted import Weighted

_ODD_CONSTANTS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)  # of the SplitMix64 generator


def fingerprint(rows: Jagged, keys: Array | None = None) -> Array:
    """One int64, whose sum over parts depends on no order of parts, rows or items.

    `keys` are the hashes that tie rows to their baskets in the long layout.
    """
    sums = np.zeros(len(rows), np.uint64) if keys is None else keys.astype(np.uint64)
    if isinstance(rows, Weighted):
        sums += _scrambled(~rows.weights.astype(np.uint64))  # inverted, to differ from any item
    if len(rows.values):
        filled = np.flatnonzero(rows.lengths)
        sums[filled] += np.add.reduceat(_of_items(rows.values), rows.offsets[filled])
    total: Array = _scrambled(sums + np.uint64(1)).sum(keepdims=True)
    return total.view(np.int64)


def _of_items(codes: Array) -> Array:
    if (stop := int(codes.max()) + 1) > len(codes):
        return _scrambled(codes.astype(np.uint64) + np.uint64(1))
    return _scrambled(np.arange(1, stop + 1, dtype=np.uint64)).take(codes)  # a table is quicker


def _scrambled(numbers: Array) -> Array:
    """Without this a basket's sum could not tell which items lie together."""
    for constant in _ODD_CONSTANTS:
        numbers ^= numbers >> np.uint64(29)
        numbers *= np.uint64(constant)
    numbers ^= numbers >> np.uint64(31)
    return numbers
