"""How many tests a correction must allow for.

A search could have reported any set of items: that a set reaches the support is itself evidence
of association. So its family holds every set, whatever the thresholds and the target. The level
is shared out unevenly, as in Webb's layered critical values. Each size of set gets half as much
as the one before, and within a size each set gets a share in proportion to its count. Those
counts add up to the number of subsets of that size in the baskets, which their lengths tell.

The shares depend on the margins of a test and not on its outcome, so they leave it valid. A
test's *multiplier* is one over its share: what Bonferroni's correction multiplies its p-value by.
"""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

from gpufpm.errors import InputError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array
from gpufpm.pickles import stable_pickle

_EXACT_SIZES = 3  # larger subsets are bounded from these, so that a family fits in a short cell
_LEAST_SHARE = 1e-300  # its inverse is still a float


@stable_pickle
class Scope(NamedTuple):
    """What the options allow a set to hold."""

    named: int = 0
    """The number of items to choose from, or 0 for all."""
    required: int = 0
    """How many of them it must hold."""


ANY_SET = Scope()


@stable_pickle
@frozen
class ListFamily:
    """Rules that were chosen without a look at the data. Each has an equal share."""

    rules: int

    def __str__(self) -> str:
        return f"rules {self.rules}"


@stable_pickle
@frozen
class SearchFamily:
    """Every itemset or rule that a search of some baskets could have reported."""

    subsets: tuple[int, ...]
    """How many subsets of one, two and three items the baskets hold, with repeats."""
    longest: int
    """The most items in a basket."""
    antecedent: Scope = ANY_SET
    consequent: Scope = ANY_SET

    @classmethod
    def of_baskets(cls, length_counts: Array) -> SearchFamily:
        """`length_counts` has the number of baskets of each length from 0."""
        lengths = np.flatnonzero(length_counts)
        baskets = dict(zip(lengths.tolist(), length_counts[lengths].tolist(), strict=True))
        subsets = tuple(
            sum(number * math.comb(length, size) for length, number in baskets.items())
            for size in range(1, _EXACT_SIZES + 1)
        )
        return cls(subsets, max(baskets, default=0))

    def __str__(self) -> str:
        text = " ".join(map(str, ["sets", *self.subsets, self.longest]))
        scopes = [*self.antecedent, *self.consequent]
        return " ".join(map(str, [text, "sides", *scopes])) if any(scopes) else text

    def of_sets(self, lengths: Array, counts: Array, scope: Scope) -> Array:
        """The multiplier of each itemset."""
        return _inverse(self._shares(lengths, counts, scope))

    def of_rules(self, lengths: tuple[Array, Array], counts: tuple[Array, Array]) -> Array:
        """The multiplier of each rule, from the lengths and the counts of its two sides."""
        left = self._shares(lengths[0], counts[0], self.antecedent)
        return _inverse(left * self._shares(lengths[1], counts[1], self.consequent))

    @property
    def directions(self) -> int:
        """How many rules make the same test of two sides: a rule, and its reverse if allowed."""
        return 1 if any([*self.antecedent, *self.consequent]) else 2

    def _shares(self, lengths: Array, counts: Array, scope: Scope) -> Array:
        """Over all the sets in the scope, these add up to 1 at most."""
        sizes = range(int(lengths.max(initial=0)) + 1)
        flat, by_count = np.array([self._terms(size, scope) for size in sizes]).T
        shares: Array = flat.take(lengths) + by_count.take(lengths) * counts
        return shares

    def _terms(self, size: int, scope: Scope) -> tuple[float, float]:
        """The share of a set of this size: a flat part, and a part for each basket with it."""
        smallest = max(scope.required, 1)
        largest = min(scope.named or self.longest, self.longest)
        if not smallest <= size <= largest:
            return 0.0, 0.0
        layer = 0.5 ** (size - smallest + 1) / (1 - 0.5 ** (largest - smallest + 1))
        free = size - scope.required
        if not free or size == scope.named:  # the only set of its size
            return layer, 0.0
        # A set is no more frequent than its free items alone.
        by_count = layer * math.exp(-self._log_subsets(free))
        if not scope.named:
            return 0.0, by_count
        # Even shares suit a few named items, and shares by count suit many.
        flat = layer * math.exp(-_log_comb(scope.named - scope.required, free))
        return (flat, 0.0) if free == 1 else (flat / 2, by_count / 2)

    def _log_subsets(self, size: int) -> float:
        """Past the exact sizes, no basket's subsets grow faster than those of the longest."""
        known = min(size, len(self.subsets))
        growth = _log_comb(self.longest, size) - _log_comb(self.longest, known)
        return math.log(max(self.subsets[known - 1], 1)) + growth


Family = ListFamily | SearchFamily


def parse_family(text: object) -> Family:
    """The family that `str` gave this text for."""
    words = " ".join(str(text).lower().split())
    numbers = [int(digits) for digits in re.findall(r"\d{1,40}", words)]
    if re.fullmatch(r"rules \d{1,40}", words):
        return ListFamily(*numbers)
    if re.fullmatch(r"sets( \d{1,40}){4}( sides( \d{1,10}){4})?", words):
        scopes = Scope(*numbers[4:6]), Scope(*numbers[6:])
        return SearchFamily(tuple(numbers[:3]), numbers[3], *scopes)
    raise InputError(f"tests holds {text!r}, which describes no family of tests")


def _inverse(shares: Array) -> Array:
    multipliers: Array = 1 / np.maximum(shares, _LEAST_SHARE)
    return multipliers


def _log_comb(items: int, size: int) -> float:
    return math.lgamma(items + 1) - math.lgamma(size + 1) - math.lgamma(items - size + 1)
