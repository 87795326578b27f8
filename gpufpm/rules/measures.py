"""The measures of a rule, as mlxtend defines them.

Each is one division of two whole numbers, so a rule that lies exactly on a threshold meets it.
None falls when the count of either side falls; the search bounds them by that.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpufpm.errors import OptionError
from gpufpm.model.jagged import Array

_ROWS_AT_ONCE = 1 << 14  # so that the terms of a measure stay in the cache


class Counts(NamedTuple):
    """For each rule, the baskets that hold all of it, and those that hold each side."""

    both: Array
    antecedent: Array
    consequent: Array

    def take(self, rows: Array | slice) -> Counts:
        return Counts(*(column[rows] for column in self))


def _ratio(above: Array, below: Array, where_zero: float) -> Array:
    return np.where(below == 0, where_zero, above / below)


# With x for the count of the rule, a and c for those of its sides, and n for the baskets.
_FORMULAS: dict[str, Callable[[Array, Array, Array, float], Array]] = {
    "support": lambda x, a, c, n: x / max(n, 1),
    "confidence": lambda x, a, c, n: x / a,
    "lift": lambda x, a, c, n: x * n / (a * c),
    "leverage": lambda x, a, c, n: (x * n - a * c) / (n * n),
    "conviction": lambda x, a, c, n: _ratio(a * (n - c), n * (a - x), np.inf),
    "zhangs_metric": lambda x, a, c, n: _ratio(
        x * n - a * c, np.maximum(x * (n - a), a * (c - x)), 0.0
    ),
    "jaccard": lambda x, a, c, n: x / (a + c - x),
    "certainty": lambda x, a, c, n: _ratio(x * n - a * c, a * (n - c), 0.0),
    "kulczynski": lambda x, a, c, n: x * (a + c) / (2 * a * c),
}
MEASURES = tuple(_FORMULAS)
_UNDEFINED_WITHOUT_ANTECEDENT = ("conviction", "certainty")


def measure_name(given: object, option: str) -> str:
    """The measure that a user named for `option`."""
    if (name := str(given).strip().lower()) not in MEASURES:
        raise OptionError(f"`{option}` is one of {', '.join(MEASURES)}, not {given!r}")
    return name


def measure(name: str, counts: Counts, transactions: int) -> Array:
    """One measure of each rule; NaN where it rests on a side that never occurs."""
    values = np.empty(len(counts.both))
    with np.errstate(divide="ignore", invalid="ignore"):
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            x, a, c = (column.astype(np.float64) for column in counts.take(rows))
            values[rows] = _FORMULAS[name](x, a, c, float(transactions))
            if name in _UNDEFINED_WITHOUT_ANTECEDENT:
                values[rows][a == 0] = np.nan
    return values
