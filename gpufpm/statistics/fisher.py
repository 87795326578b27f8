"""Fisher's exact test of tables of two rows and two columns."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.model.packed import KeyTable, gather

_TESTS_AT_ONCE = 1 << 14
_TERMS_BETWEEN_CHECKS = 8
_FEW_TESTS = 512
_TERMS_AT_ONCE = 1 << 15
_MOST_FOR_FACTORIALS = 1 << 24  # baskets: past it their logarithms keep under seven decimals
_LEAST_FOR_STIRLING = 100
_NEGLIGIBLE = 1e-18
_SAME_PROBABILITY = 1e-7
"""Tables whose probabilities differ by less than this share tie, as in R and SciPy."""
_LOG_ERROR_A_CASE = 1e-12  # over ten times what rounding does to the log of a chance
_LEAST_FOR_TWO_TERMS = 2048  # of Stirling's series
_LISTED_FACTORIALS = 1 << 17
_TINY = np.finfo(float).tiny


def fisher(both: Array, first: Array, second: Array, total: Array | int) -> Array:
    """The chance that independent events with these counts meet in `both` cases or more."""
    margins = np.minimum(first, second), np.maximum(first, second)
    tables = KeyTable(4)
    numbers = tables.number(
        np.stack([both, *margins, np.broadcast_to(total, len(both))]).astype(np.uint64)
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


def within_levels(both: Array, first: Array, second: Array, total: Array, levels: Array) -> Array:
    """`fisher(...) <= levels`, which bounds on the p-value mostly tell."""
    flags = np.zeros(len(both), bool)
    cells = [both, total - first - second + both, first - both, second - both]
    logs = _log_factorials(first) + _log_factorials(second) - _log_factorials(total)
    logs += _log_factorials(total - first) + _log_factorials(total - second)
    for cell in cells:
        logs -= _log_factorials(cell)
    # The p-value is a sum that starts with the table's chance, and whose terms shrink ever faster.
    room = np.log(np.maximum(levels, _TINY)) - logs
    error = _SAME_PROBABILITY + _LOG_ERROR_A_CASE * total.max(initial=0)
    rows = np.flatnonzero(room > -error)
    table, room = np.stack([gather(cell, rows) for cell in cells]).astype(float), gather(room, rows)
    shrinking = table[2] / (table[0] + 1) * (table[3] / (table[1] + 1))
    margins = room + np.log(np.maximum(1 - shrinking, _TINY))  # if they shrank evenly
    margins[shrinking >= 1] = 0
    near = np.flatnonzero((margins <= error) & (shrinking < 1))
    margins[near] = room[near] - np.log1p(_tail(table.take(near, axis=1)))
    flags[rows] = margins > error
    # Terms grow only below the mode, where the p-value is a half or more.
    unsure = rows[(abs(margins) <= error) & ((shrinking < 1) | (gather(levels, rows) >= 0.5))]
    if len(unsure):
        counts = (column[unsure] for column in (both, first, second, total))
        flags[unsure] = fisher(*counts) <= levels[unsure]
    return flags


def fisher_two_sided(both: Array, first: Array, second: Array, total: int) -> Array:
    """The chance of all the tables with these margins that are no likelier than the one seen."""
    tables = KeyTable(3)
    numbers = tables.number(np.stack([both, first, second]).astype(np.uint64))
    inside, held, size = tables.keys.astype(np.int64)
    # The second event and its opposite are two groups; the first is commoner in the leading one.
    ahead = inside * total >= held * size
    more, leading = np.where(ahead, inside, held - inside), np.where(ahead, size, total - size)
    fewer, other = held - more, total - leading

    def rarity(in_other: Array, rows: Array) -> Array:
        """The lower a table's chance, the higher. Mirror images of a table round alike."""
        in_leading = held[rows] - in_other
        logs = _log_factorials(in_other) + _log_factorials(other[rows] - in_other)
        logs += _log_factorials(in_leading) + _log_factorials(leading[rows] - in_leading)
        return logs

    # The far tail starts at the first count of the other group that is as unlikely.
    seen = rarity(fewer, np.arange(len(held))) - _SAME_PROBABILITY
    most = np.minimum(held, other)
    low, high = fewer + 1, most + 1
    while len(rows := np.flatnonzero(low < high)):
        middle = (low[rows] + high[rows]) // 2
        unlikely = rarity(middle, rows) >= seen[rows]
        high[rows[unlikely]], low[rows[~unlikely]] = middle[unlikely], middle[~unlikely] + 1
    far = np.flatnonzero(high <= most)
    p_values = fisher(more, held, leading, total)
    p_values[far] += fisher(high[far], held[far], other[far], total)
    return np.where(high == fewer + 1, 1.0, p_values.clip(0, 1))[numbers]


def _log_factorials(numbers: Array) -> Array:
    logs: Array = _first_log_factorials().take(numbers, mode="clip")
    if numbers.max(initial=0) >= _LISTED_FACTORIALS:
        large = np.flatnonzero(numbers >= _LISTED_FACTORIALS)
        logs[large] = _stirling(numbers[large].astype(float))
    return logs


@cache
def _first_log_factorials() -> Array:
    small = [math.lgamma(k + 1) for k in range(_LEAST_FOR_TWO_TERMS)]
    return np.append(small, _stirling(np.arange(len(small), _LISTED_FACTORIALS, dtype=float)))


def _stirling(k: Array) -> Array:
    logs: Array = (k + 0.5) * np.log(k) - k + math.log(2 * math.pi) / 2 + 1 / (12 * k)
    return logs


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
