"""Tests of whether an itemset is equally common in all groups."""

from __future__ import annotations

import math

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.statistics.fisher import fisher_two_sided

_LEAST_EXPECTED = 20
"""Baskets with the itemset, and without it, in every group. The usual 5 serves a level of 0.05,
but a correction reads the far tail of the distribution."""
_ROWS_AT_ONCE = 1 << 14  # so that the terms stay in the cache


def p_values(counts: Array, sizes: Array) -> Array:
    """`counts` has a row for each group, and `sizes` its number of baskets.

    Where every group is large enough, the test is of the whole table. Otherwise it is exact: the
    group that stands out most against the others, with Bonferroni's correction for that choice.
    The margins alone decide between the two.
    """
    held, total = counts.sum(axis=0), int(sizes.sum())
    if len(sizes) == 2:
        return fisher_two_sided(counts[0], held, np.full_like(held, sizes[0]), total)
    large = np.minimum(held, total - held) * sizes.min() >= _LEAST_EXPECTED * total
    found = np.empty(len(held))
    for rows in _batches(np.flatnonzero(large)):
        statistics = _statistics(counts[:, rows], sizes)
        found[rows] = _beyond(statistics / 2, len(sizes) - 1)
    small = np.flatnonzero(~large)
    groups = np.concatenate([_outstanding(counts[:, rows], sizes) for rows in _batches(small)])
    exact = fisher_two_sided(counts[groups, small], held[small], sizes[groups], total)
    found[small] = np.minimum(exact * len(sizes), 1)
    return found


def _batches(rows: Array) -> list[Array]:
    return np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)


def _statistics(counts: Array, sizes: Array) -> Array:
    """The lower of Pearson's chi-squared and the likelihood ratio's.

    In the far tail the first overstates a surplus, and the second a shortfall.
    """
    share = counts.sum(axis=0) / sizes.sum()
    squares, deviance = np.zeros(len(share)), np.zeros(len(share))
    for own, size in zip(counts, sizes.tolist(), strict=True):
        squares += (own - size * share) ** 2 / size
        deviance += _deviance(own, size, share)
    statistics: Array = np.minimum(squares / (share * (1 - share)), deviance)
    return statistics


def _outstanding(counts: Array, sizes: Array) -> Array:
    """For each itemset, the group that differs most from all others, by the likelihood ratio."""
    held, total = counts.sum(axis=0), int(sizes.sum())
    share = held / total
    groups, highest = np.zeros(len(held), np.intp), np.zeros(len(held))
    for group, (own, size) in enumerate(zip(counts, sizes.tolist(), strict=True)):
        deviance = _deviance(own, size, share) + _deviance(held - own, total - size, share)
        groups[deviance > highest] = group
        np.maximum(highest, deviance, out=highest)
    return groups


def _deviance(own: Array, size: int, share: Array) -> Array:
    """Of `own` among `size` baskets, where this share of them is expected."""
    total = np.zeros(len(own))
    for seen, expected in (own, size * share), (size - own, size * (1 - share)):
        ratios = np.divide(seen, expected, out=np.ones(len(own)), where=seen > 0)
        total += seen * np.log(ratios)
    return 2 * total


def _beyond(halves: Array, freedom: int) -> Array:
    """The regularised upper gamma function of `freedom / 2`, which is a finite sum."""
    found = np.zeros(len(halves))
    if freedom % 2:
        found += np.fromiter(map(math.erfc, np.sqrt(halves).tolist()), float, len(halves))
    logs = np.log(np.maximum(halves, np.finfo(float).tiny))
    for power in np.arange(freedom % 2 / 2, freedom / 2).tolist():
        found += np.exp(power * logs - halves - math.lgamma(power + 1))
    return found.clip(0, 1)
