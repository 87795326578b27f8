"""Tests that take the customer as the independent unit.

A basket's *score* is the product of the deviations of two events from their shares in its stratum.
The scores add up to the surplus of the count over its expectation. The baskets of one customer go
together, so the surplus varies more than it would among independent baskets, by a factor called
the *design effect*. As in Rao and Scott's correction, the tables are divided by it, and then tested
as usual. The larger of two estimates is used:

- The squares of the customers' summed scores, over those of the baskets' scores. This shows a
  surplus that is the habit of a few.
- What follows from how much each event by itself is a habit (Scott and Holt). This allows for heavy
  buyers who happen to be missing, as they often are from a small group.

One heavy buyer would thus hide what many others show. So the test is repeated with each customer's
score cut down to a cap. As in a permutation test, that gives up evidence and never adds any, so the
lowest of these p-values stands.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array, Jagged
from gpufpm.statistics.strata import Tables

CAPS = (1, 3, 9, 27, 81, 243)
_KEPT_BITS = 24
"""Sums over parts differ in their last bits with the division into parts. P-values must not."""


class Tests(NamedTuple):
    """Each asks whether two sets go together, among the baskets that hold a third."""

    sets: Jagged
    counts: Array
    """A row for each of `sets`, with its count in each stratum of the whole data, as floats."""
    given: Array
    second: Array
    first: Array
    """Indices into `sets`. The first and the second set hold the given one."""
    signs: Array
    """-1 where the test is of the first set and the absence of the second, and else 1."""


class Scores(NamedTuple):
    """For each test, sums over customers. They add up over parts that share no customer.

    *Pairs* are sums of products over the ordered pairs of different baskets of one customer. The
    last three have a row for no cap, and then one for each of `CAPS`.
    """

    squares: Array
    """Of the scores of baskets."""
    basket_pairs: Array
    """The number of pairs."""
    second_pairs: Array
    """Of the deviations of the second event."""
    first_pairs: Array
    score_pairs: Array
    cut: Array
    """What the cap takes from the surplus."""

    @staticmethod
    def zeros(tests: int) -> Array:
        """All in one array, which `of` divides."""
        return np.zeros((3 + 3 * (len(CAPS) + 1), tests))

    @classmethod
    def of(cls, sums: Array) -> Scores:
        return cls(*sums[:3], *np.split(sums[3:], 3))


def p_values(tables: Tables, scores: Scores) -> Array:
    """The chance of so high a count. It is never lower than with independent baskets."""
    independent = tables.p_values()
    with np.errstate(divide="ignore", invalid="ignore"):
        # The squares of the baskets' scores rise from about the variance with the surplus.
        share_cut = np.where(tables.surplus > 0, scores.cut / tables.surplus, 0).clip(0, 1)
        squares = scores.squares + share_cut * (tables.variance - scores.squares)
        observed = (scores.squares + scores.score_pairs) / squares
        habits = scores.first_pairs * scores.second_pairs / tables.deviations
        implied = 1 + habits * tables.total / scores.basket_pairs
    estimates = np.nan_to_num([observed, implied], posinf=1)  # undefined where nothing varies
    effects = _rounded(estimates.max(axis=0).clip(1))
    lowest = np.ones(len(independent))
    for effect, cut in zip(effects, _rounded(scores.cut), strict=True):
        np.minimum(lowest, tables.tail(tables.both - cut, effect), out=lowest)
    return np.where(effects[0] > 1, np.maximum(lowest, independent), independent)


def _rounded(values: Array) -> Array:
    mantissas, exponents = np.frexp(values)
    rounded: Array = np.ldexp(np.rint(np.ldexp(mantissas, _KEPT_BITS)), exponents - _KEPT_BITS)
    return rounded
