"""The p-values of a comparison that allows for customers or for the size of baskets."""

from __future__ import annotations

import numpy as np

from gpufpm.counting.breakdown import Breakdown
from gpufpm.model.jagged import Array, Jagged
from gpufpm.statistics.customers import Tests

_GROUPS_TRIED = 3
"""The group that stands out most may owe that to one customer. Testing all would take too long."""


def p_values_by_breakdown(
    breakdown: Breakdown, control: str | None, sets: Jagged, groups: list[int], counts: Array
) -> Array:
    """`counts` has a row for each of the groups with these codes.

    The test is of the group that differs most from all others, in either direction, with
    Bonferroni's correction for that choice.
    """
    everyone_and_groups = Jagged.concatenate([Jagged.from_lists([[]]), breakdown.of_groups(groups)])
    sizes = breakdown.counts(control, everyone_and_groups).astype(np.float64)
    lowest = np.ones(len(sets))
    step = breakdown.sets_at_once(sum(sizes.shape))
    for start in range(0, len(sets), step):
        block = sets.slice(start, min(start + step, len(sets)))
        held, own = breakdown.counts(control, block), counts[:, start : start + step].T
        rows, tried, signs = _outstanding(own, held, sizes)
        tests = Tests(
            sets=Jagged.concatenate([everyone_and_groups, block]),
            counts=np.concatenate([sizes, held]),
            given=np.zeros(len(rows), np.intp),
            second=1 + tried,
            first=len(sizes) + rows,
            signs=signs,
        )
        np.minimum.at(lowest, start + rows, breakdown.tested(control, tests, own[rows, tried]))
    choices = 2 if len(groups) == 2 else 2 * len(groups)
    return np.minimum(lowest * choices, 1)


def _outstanding(counts: Array, held: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """The set, the group and the direction of each test that is worth making, by group.

    `counts` has each set's count in each group, and `held` that in each stratum. `sizes` has the
    baskets of each stratum, in all and then in each group.
    """
    totals, shares = sizes[0], sizes[1:] / sizes[0]
    surplus = counts - held @ shares.T
    variance = (held * (1 - held / totals)) @ (shares * (1 - shares)).T
    # With fewer bits, groups that tie do so however the sums were rounded.
    strength = (surplus**2 / np.where(variance > 0, variance, np.inf)).astype(np.float32)
    tried = np.zeros(counts.shape, bool)
    if len(shares) == 2:  # each is the other's mirror image
        tried[:, 0] = True
    else:
        best = np.argsort(-strength, axis=1, kind="stable")[:, :_GROUPS_TRIED]
        np.put_along_axis(tried, best, True, axis=1)
    groups, rows = np.nonzero(tried.T)
    return rows, groups, np.where(surplus[rows, groups] < 0, -1.0, 1.0)
