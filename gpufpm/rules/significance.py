"""Fisher's exact test, and corrections for making many such tests."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.model.packed import KeyTable
from gpufpm.rules.measures import Counts

Adjust = Callable[[Array], Array]
"""From p-values to adjusted ones."""

_TESTS_AT_ONCE = 1 << 14
_TERMS_BETWEEN_CHECKS = 8
_NEGLIGIBLE = 1e-18
_MOST_TESTS = 10**300  # what a float can hold


def fisher(counts: Counts, transactions: Array | int) -> Array:
    """The chance that independent sides would meet in at least as many baskets as they do."""
    sides = counts.antecedent, counts.consequent
    totals = np.broadcast_to(transactions, len(counts.both))
    tables = KeyTable(4)
    numbers = tables.number(
        np.stack([counts.both, np.minimum(*sides), np.maximum(*sides), totals]).astype(np.uint64)
    )
    x, a, c, n = tables.keys.astype(np.float64)
    cells = np.stack([x, n - a - c + x, a - x, c - x])  # the diagonal of the table comes first
    log_chance = _log_factorials(np.stack([a, c, n - a, n - c])).sum(axis=0)
    log_chance -= _log_factorials(n) + _log_factorials(cells).sum(axis=0)

    # Sum away from the mean, where the terms shrink.
    above = x * n > a * c
    cells = np.where(above, cells, cells[::-1])
    beyond = np.empty(len(x))
    for start in range(0, len(x), _TESTS_AT_ONCE):
        part = slice(start, start + _TESTS_AT_ONCE)
        beyond[part] = _tail(cells[:, part].copy())
    chance = np.exp(log_chance)
    p_values: Array = np.where(above, chance * (1 + beyond), 1 - chance * beyond)
    return p_values.clip(0, 1)[numbers]


def _log_factorials(numbers: Array) -> Array:
    distinct = KeyTable(1)
    places = distinct.number(numbers.reshape(1, -1).astype(np.uint64))
    logs = np.array([math.lgamma(number + 1) for number in distinct.keys[0].tolist()])
    return logs.take(places).reshape(numbers.shape)


def _tail(cells: Array) -> Array:
    """The chance of the tables with more in the first two cells, over that of the table itself."""
    sums = np.zeros(cells.shape[1])
    active, term, total = np.arange(len(sums)), np.ones(len(sums)), sums.copy()
    while len(active):
        for _ in range(_TERMS_BETWEEN_CHECKS):
            cells[:2] += 1
            term *= cells[2] * cells[3] / (cells[0] * cells[1])
            cells[2:] -= 1
            total += term
        sums[active] = total
        going = np.flatnonzero(term > _NEGLIGIBLE * total)
        active, term, total = active[going], term[going], total[going]
        cells = cells.take(going, axis=1)
    return sums


def per_test(level: float, tests: int) -> float:
    """Bonferroni's share of a level of significance."""
    return level / float(min(max(tests, 1), _MOST_TESTS))


def bonferroni(p_values: Array, tests: int) -> Array:
    """No adjusted p-value of `Correction` is higher than this."""
    return p_values * float(min(tests, _MOST_TESTS))


class Correction:
    """Adjusts p-values by Holm's or by Benjamini and Hochberg's method.

    The family has `tests` members. Those that are not among `batches` count as a p-value of 1.
    """

    def __init__(self, method: str, batches: Iterable[Array], tests: int) -> None:
        self._values, repeats = _tally(batches)
        up_to = np.cumsum(repeats)
        size = float(min(tests, _MOST_TESTS))
        if method == "holm":
            adjusted = np.maximum.accumulate(self._values * (size - (up_to - repeats)))
        else:
            adjusted = np.minimum.accumulate((self._values * (size / up_to))[::-1])[::-1]
        self._adjusted: Array = np.minimum(adjusted, 1.0)

    def __call__(self, p_values: Array) -> Array:
        """The adjusted values of any p-values of the family."""
        return self._adjusted.take(np.searchsorted(self._values, p_values))


def _tally(batches: Iterable[Array]) -> tuple[Array, Array]:
    """The distinct values, ascending, and how often each occurs."""
    table = KeyTable(1)
    repeats = np.zeros(0, np.int64)
    for batch in batches:
        numbers = table.number(batch.view(np.uint64)[None])
        repeats = np.pad(repeats, (0, len(table) - len(repeats)))
        np.add.at(repeats, numbers, 1)
    values = table.keys[0].view(np.float64)
    order = values.argsort()
    return values[order], repeats[order]
