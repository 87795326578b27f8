"""Corrections for making many tests. Each comes with its multiplier: see `model/families.py`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gpufpm.model.jagged import Array

_VALUES_BEFORE_A_MERGE = 1 << 22  # merging bounds the memory by the number of distinct values


def adjusted(method: str, p_values: Array, multipliers: Array) -> Array:
    """By "holm" or "bh". The tests of the family that are not given count as a p-value of 1."""
    if method == "holm":
        return holm(p_values, multipliers)
    return BenjaminiHochberg([p_values * multipliers])(p_values, multipliers)


def bonferroni(p_values: Array, multipliers: Array) -> Array:
    """The first step of Holm's method, which needs no other test's outcome."""
    bounds: Array = np.minimum(p_values * multipliers, 1.0)
    return bounds


def holm(p_values: Array, multipliers: Array) -> Array:
    """Each test that is rejected leaves its share of the level to the later ones."""
    products = p_values * multipliers
    order = np.lexsort((multipliers, products))  # so that sums round alike in any order of rows
    shares = 1 / multipliers[order]
    left = shares[::-1].cumsum()[::-1] + max(1 - shares.sum(), 0)
    values = np.empty(len(order))
    values[order] = np.maximum.accumulate(products[order] * left)
    return values.clip(p_values, 1)


class BenjaminiHochberg:
    """Their method with weights (Genovese, Roeder and Wasserman), for tests in any batches.

    `products` are p-values times multipliers. One test may be among them up to `copies` times.
    """

    def __init__(self, products: Iterable[Array], copies: int = 1) -> None:
        self._products, repeats = _tally(products)
        ranks = np.maximum(np.cumsum(repeats) / copies, 1)
        self._adjusted = np.minimum.accumulate((self._products / ranks)[::-1])[::-1]

    def __call__(self, p_values: Array, multipliers: Array) -> Array:
        """The adjusted values of any of these tests. A large share never lowers a p-value."""
        # Ascending keys are found several times as fast.
        products, numbers = np.unique(p_values * multipliers, return_inverse=True)
        places = np.searchsorted(self._products, products).take(numbers)
        values: Array = self._adjusted.take(places).clip(p_values, 1)
        return values


def _tally(batches: Iterable[Array]) -> tuple[Array, Array]:
    """The distinct values, ascending, and how often each occurs."""
    parts = [(np.empty(0), np.empty(0, np.int64))]
    waiting = 0
    for batch in batches:
        parts.append(np.unique(batch, return_counts=True))
        waiting += len(parts[-1][0])
        if waiting > max(len(parts[0][0]), _VALUES_BEFORE_A_MERGE):
            parts, waiting = [_merged(parts)], 0
    return _merged(parts)


def _merged(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    values, repeats = map(np.concatenate, zip(*parts, strict=True))
    distinct, numbers = np.unique(values, return_inverse=True)
    return distinct, np.bincount(numbers, repeats)
