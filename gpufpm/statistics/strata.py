"""Tests within strata: one table of two rows and two columns for each stratum, judged together.

The statistic is that of Cochran, Mantel and Haenszel: the count, less its expectation given the
margins of every stratum. Their normal tail is far too light for rare items at corrected levels.
But the count is a sum of independent trials, and no such sum has a larger moment generating
function than the binomial with the same mean, variance and highest value. So that gives the tail.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.statistics.fisher import fisher
from gpufpm.statistics.tails import upper_tail

_ENDLESS = 1e30
"""Drawing from a table with so many baskets in its second row is drawing with replacement."""


def expected_counts(first: Array, second: Array, totals: Array) -> Array:
    """How often independent events meet. Each has a column for each stratum."""
    products = first * second
    products /= totals.clip(1)
    expected: Array = products.sum(axis=1)
    return expected


class Tables(NamedTuple):
    """For each test, the sums over its strata."""

    both: Array
    first: Array
    second: Array
    total: Array
    expected: Array
    variance: Array
    deviations: Array
    """The squared deviations of the first event over all baskets, times those of the second."""
    highest: Array
    """The most that the margins allow."""
    strata: Array
    """How many hold a basket."""

    @classmethod
    def of(cls, both: Array, first: Array, second: Array, totals: Array) -> Tables:
        """All but `both` are floats, with a row for each test and a column for each stratum."""
        one, other = (counts * (totals - counts) / totals.clip(1) for counts in (first, second))
        return cls(
            both,
            first=first.sum(axis=1),
            second=second.sum(axis=1),
            total=totals.sum(axis=1),
            expected=expected_counts(first, second, totals),
            variance=(one * other / (totals - 1).clip(1)).sum(axis=1),
            deviations=one.sum(axis=1) * other.sum(axis=1),
            highest=np.minimum(first, second).sum(axis=1),
            strata=np.count_nonzero(totals, axis=1),
        )

    @property
    def surplus(self) -> Array:
        surplus: Array = self.both - self.expected
        return surplus

    def p_values(self) -> Array:
        """The chance of so high a count, if baskets are independent. One stratum is exact."""
        p_values, single = self.tail(self.both, 1.0), self.strata == 1
        p_values[single] = fisher(*(counts[single].astype(np.int64) for counts in self[:4]))
        return p_values

    def tail(self, both: Array, design_effect: Array | float) -> Array:
        """The chance of this count, if so many baskets are worth one independent basket."""
        first, second = self.first, self.second
        pooled = np.stack([both, first - both, second - both, self.total - first - second + both])
        cells = np.where(self.strata == 1, pooled, self._as_binomial(both)) / design_effect
        return np.where(self.variance > 0, upper_tail(cells), 1.0)

    def _as_binomial(self, both: Array) -> Array:
        varies = self.variance > 0
        expected_misses = np.where(varies, self.highest - self.expected, 1)
        chance = self.variance / expected_misses
        trials, misses = expected_misses / (1 - chance), self.highest - both
        return np.stack([trials - misses, misses, chance * _ENDLESS, (1 - chance) * _ENDLESS])
