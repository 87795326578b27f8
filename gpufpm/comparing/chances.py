"""How likely counts so unequal would be, if the groups did not differ."""

from __future__ import annotations

import math

import numpy as np

from gpufpm.model.jagged import Array
from gpufpm.rules.measures import Counts
from gpufpm.rules.significance import fisher

_SAME_CHANCE = 1e-7
"""Tables whose chances differ by less than this share are equally likely, as in R and SciPy."""
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(2048)])


def p_values(counts: Array, sizes: Array) -> Array:
    """`counts` has a row for each group, and `sizes` its number of baskets."""
    return _fisher_two_sided(counts, sizes) if len(sizes) == 2 else _chi_squared(counts, sizes)


def _fisher_two_sided(counts: Array, sizes: Array) -> Array:
    """The chance of all the tables with these margins that are no likelier than the one seen."""
    tables, numbers = np.unique(counts[0] << 32 | counts[1], return_inverse=True)
    first, second = np.divmod(tables, 1 << 32)
    ahead = first * sizes[1] >= second * sizes[0]
    more, fewer = np.where(ahead, [first, second], [second, first])
    leading, other = sizes[np.where(ahead, [[0], [1]], [[1], [0]])]
    held, total = first + second, int(sizes.sum())

    def rarity(in_other: Array, rows: Array) -> Array:
        """The lower a table's chance, the higher. Mirror images of a table round alike."""
        in_leading = held[rows] - in_other
        logs = _log_factorials(in_other) + _log_factorials(other[rows] - in_other)
        logs += _log_factorials(in_leading) + _log_factorials(leading[rows] - in_leading)
        return logs

    # The far tail starts at the first count of the other group that is as unlikely.
    seen = rarity(fewer, np.arange(len(held))) - _SAME_CHANCE
    most = np.minimum(held, other)
    low, high = fewer + 1, most + 1
    while len(rows := np.flatnonzero(low < high)):
        middle = (low[rows] + high[rows]) // 2
        unlikely = rarity(middle, rows) >= seen[rows]
        high[rows[unlikely]], low[rows[~unlikely]] = middle[unlikely], middle[~unlikely] + 1
    far = np.flatnonzero(high <= most)
    sides = zip((more, held, leading), (high, held, other), strict=True)
    tails = fisher(Counts(*(np.append(near, away[far]) for near, away in sides)), total)
    found = tails[: len(held)]
    found[far] += tails[len(held) :]
    return np.where(high == fewer + 1, 1.0, found.clip(0, 1))[numbers]


def _log_factorials(numbers: Array) -> Array:
    logs: Array = _LOG_FACTORIALS.take(numbers, mode="clip")
    k = numbers[large := np.flatnonzero(numbers >= len(_LOG_FACTORIALS))].astype(float)
    logs[large] = (k + 0.5) * np.log(k) - k + math.log(2 * math.pi) / 2 + 1 / (12 * k)  # Stirling
    return logs


def _chi_squared(counts: Array, sizes: Array) -> Array:
    """Pearson's test of the table of baskets with and without the itemset."""
    share = counts.sum(axis=0) / sizes.sum()
    spread = np.zeros(len(share))
    for own, size in zip(counts, sizes.tolist(), strict=True):
        spread += (own - size * share) ** 2 / size
    variance = share * (1 - share)
    statistic = np.divide(spread, variance, out=np.zeros_like(spread), where=variance > 0)
    return _beyond(statistic / 2, len(sizes) - 1)


def _beyond(halves: Array, freedom: int) -> Array:
    """The regularised upper gamma function of `freedom / 2`, which is a finite sum."""
    found = np.zeros(len(halves))
    if freedom % 2:
        found += np.fromiter(map(math.erfc, np.sqrt(halves).tolist()), float, len(halves))
    logs = np.log(np.maximum(halves, np.finfo(float).tiny))
    for power in np.arange(freedom % 2 / 2, freedom / 2).tolist():
        found += np.exp(power * logs - halves - math.lgamma(power + 1))
    return found.clip(0, 1)
