"""The measures of a rule, as mlxtend defines them.

Each is one division of two whole numbers, so a rule that lies exactly on a threshold meets it.
None falls when the count of either side falls; the search bounds them by that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.threads import in_pieces

_MOST_AT_ONCE = 1 << 18
_MOST_FOR_FLOATS = 1 << 26  # baskets: twice their square is still exact


class Counts(NamedTuple):
    """For each rule, the baskets that hold all of it, and those that hold each side."""

    both: Array
    antecedent: Array
    consequent: Array


def exact(counts: Array, transactions: int) -> Array:
    """The counts in a type whose products are exact: for many baskets, Python's integers."""
    wide = np.result_type(counts, np.int64) if transactions <= _MOST_FOR_FLOATS else object
    return counts.astype(wide, copy=False)


def quotient(above: Array, below: Array | int) -> Array:
    """Of `exact` numbers, rounded once. Division by zero gives what it does for floats."""
    values: Array = np.divide(above, below, dtype=np.float64, casting="unsafe")
    if above.dtype == object:
        divisors = np.broadcast_to(np.asarray(below, object), above.shape)
        defined = divisors != 0
        values[defined] = above[defined] / divisors[defined]
    return values


class _Terms:
    """x is the count of the rule, a and c are those of its sides, and n that of all baskets.

    Nothing is cached: in Python 3.11, all threads would take turns at a `cached_property`.
    """

    def __init__(self, counts: Counts, transactions: int) -> None:
        self.x, self.a, self.c = (exact(column, transactions) for column in counts)
        self.n = int(transactions)

    @property
    def excess(self) -> Array:
        """How far the count lies above that of independent sides, times n."""
        excess: Array = self.x * self.n - self.a * self.c
        return excess

    @property
    def misses(self) -> Array:
        """How often the rule would fail if its sides were independent, times n."""
        misses: Array = self.a * (self.n - self.c)
        return misses

    def ratio(self, above: Array, below: Array, where_zero: float) -> Array:
        """A quotient with the conventional value for 0/0, as long as the antecedent occurs."""
        values = quotient(above, below)
        undefined = np.flatnonzero(np.isnan(values))
        values[undefined[self.a[undefined] > 0]] = where_zero
        return values


_FORMULAS: dict[str, Callable[[_Terms], Array]] = {
    "support": lambda t: quotient(t.x, max(t.n, 1)),
    "confidence": lambda t: quotient(t.x, t.a),
    "lift": lambda t: quotient(t.x * t.n, t.a * t.c),
    "leverage": lambda t: quotient(t.excess, t.n * t.n),
    "conviction": lambda t: t.ratio(t.misses, t.n * (t.a - t.x), np.inf),
    "zhangs_metric": lambda t: t.ratio(
        t.excess, np.maximum(t.x * (t.n - t.a), t.a * (t.c - t.x)), 0.0
    ),
    "jaccard": lambda t: quotient(t.x, t.a + t.c - t.x),
    "certainty": lambda t: t.ratio(t.excess, t.misses, 0.0),
    "kulczynski": lambda t: quotient(t.x * (t.a + t.c), 2 * t.a * t.c),
}


def measures(names: Iterable[str], counts: Counts, transactions: int) -> dict[str, Array]:
    """These measures of each rule; NaN where one rests on a side that never occurs."""
    names, rules = list(names), len(counts.both)

    def of(rows: slice) -> dict[str, Array]:
        terms = _Terms(Counts(*(column[rows] for column in counts)), transactions)
        with np.errstate(divide="ignore", invalid="ignore"):
            return {name: _FORMULAS[name](terms) for name in names}

    if rules <= _MOST_AT_ONCE:
        return of(slice(None))
    columns = {name: np.empty(rules) for name in names}

    def fill(rows: slice) -> None:
        for name, values in of(rows).items():
            columns[name][rows] = values

    in_pieces(fill, rules)
    return columns


def meet_floors(counts: Counts, floors: Mapping[str, float], transactions: int) -> Array:
    """Whether each rule has at least these values of some measures."""
    flags = np.ones(len(counts.both), bool)
    for name, values in measures(floors, counts, transactions).items():
        flags &= values >= floors[name]
    return flags
