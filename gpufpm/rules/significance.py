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
_FEW_TESTS = 512
_TERMS_AT_ONCE = 1 << 15
_MOST_FOR_FACTORIALS = 1 << 24  # baskets: past it their logarithms keep under seven decimals
_LEAST_FOR_STIRLING = 100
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
    chance = np.exp(_log_chance(cells, np.stack([a, c, n - a, n - c]), n))

    # Sum away from the mean, where the terms shrink.
    above = x * n > a * c
    cells = np.where(above, cells, cells[::-1])
    beyond = np.zeros(len(x))
    possible = np.flatnonzero(chance)
    for start in range(0, len(possible), _TESTS_AT_ONCE):
        part = possible[start : start + _TESTS_AT_ONCE]
        beyond[part] = _tail(cells.take(part, axis=1))
    p_values: Array = np.where(above, chance * (1 + beyond), 1 - chance * beyond)
    return p_values.clip(0, 1)[numbers]


def _log_chance(cells: Array, margins: Array, n: Array) -> Array:
    """Of each table, given its margins."""
    logs = _sum_of_factorials(_log_factorial, cells, margins, n)
    if len(huge := np.flatnonzero(n > _MOST_FOR_FACTORIALS)):
        # The leading terms of the factorials nearly cancel, and leave the table's deviance.
        cells, margins, n = cells[:, huge], margins[:, huge], n[huge]
        expected = margins[[0, 2, 0, 2]] * margins[[1, 3, 3, 1]] / n
        surplus = (cells[0] * cells[1] - cells[2] * cells[3]) / n * [[1], [1], [-1], [-1]]
        shares = np.divide(surplus, expected, out=np.zeros_like(cells), where=cells > 0)
        deviance = (cells * np.log1p(shares)).sum(axis=0)
        logs[huge] = _sum_of_factorials(_stirling_rest, cells, margins, n) - deviance
    return logs


def _sum_of_factorials(
    log_factorial: Callable[[int], float], cells: Array, margins: Array, n: Array
) -> Array:
    def logs(numbers: Array) -> Array:
        distinct = KeyTable(1)
        places = distinct.number(numbers.reshape(1, -1).astype(np.uint64))
        table = np.array([log_factorial(number) for number in distinct.keys[0].tolist()])
        return table.take(places).reshape(numbers.shape)

    total: Array = logs(margins).sum(axis=0) - (logs(n) + logs(cells).sum(axis=0))
    return total


def _log_factorial(k: int) -> float:
    return math.lgamma(k + 1)


def _stirling_rest(k: int) -> float:
    """log k! without its leading terms, k log k - k."""
    if k < _LEAST_FOR_STIRLING:
        return _log_factorial(k) - k * math.log(k or 1) + k
    return math.log(2 * math.pi * k) / 2 + 1 / (12 * k) - 1 / (360 * k**3)


def _tail(cells: Array) -> Array:
    """The chance of the tables with more in the first two cells, over that of the table itself."""
    sums = np.zeros(cells.shape[1])
    active, term, total = np.arange(len(sums)), np.ones(len(sums)), sums.copy()
    steps = _TERMS_BETWEEN_CHECKS
    while len(active):
        if steps == _TERMS_BETWEEN_CHECKS:
            for _ in range(steps):
                cells[:2] += 1
                term *= cells[2] * cells[3] / (cells[0] * cells[1])
                cells[2:] -= 1
                total += term
        else:
            term, total = _many_terms(cells, term, total, steps)
        sums[active] = total
        going = np.flatnonzero(term > _NEGLIGIBLE * total)
        active, term, total = active[going], term[going], total[going]
        cells = cells.take(going, axis=1)
        if len(active) <= _FEW_TESTS:  # a tail may have 100,000 terms
            steps = min(2 * steps, _TERMS_AT_ONCE // max(len(active), 1))
    return sums


def _many_terms(cells: Array, term: Array, total: Array, steps: int) -> tuple[Array, Array]:
    """So many steps of `_tail` at once, rounded just as one by one."""
    ahead = np.arange(steps, dtype=np.float64)
    both, neither, left, right = cells[:, :, None]
    terms = (left - ahead) * (right - ahead) / ((both + 1 + ahead) * (neither + 1 + ahead))
    cells[:2] += steps
    cells[2:] -= steps
    terms[:, 0] *= term
    last = terms.cumprod(axis=1, out=terms)[:, -1].copy()
    terms[:, 0] += total
    return last, terms.cumsum(axis=1, out=terms)[:, -1]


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
