"""Rough shares of a search, for its progress bar and for dealing it to devices."""

from __future__ import annotations

import numpy as np

from gpufpm.model.jagged import Array, Jagged

_HEAVY_CHILDREN = 3  # about so many first children hold half of a node's work
_POWER_OF_SETS = 0.4
_HIGHEST_SUPPORT = 0.95  # commoner items mostly leave a count as it is, and are not searched
_TINY = 1e-9


def share_of_first(children: Array) -> Array:
    """Of a node's work, that under its first children: the rarest, which have most to join."""
    return children / (children + float(_HEAVY_CHILDREN))


def share_of_child(positions: Array) -> Array:
    shares: Array = share_of_first(positions + 1) - share_of_first(positions)
    return shares


def share_of_tasks(paths: Jagged, shares_of_roots: Array) -> float:
    steps, firsts = share_of_child(paths.values), paths.offsets[:-1]
    steps[firsts] = shares_of_roots[paths.values[firsts]]
    return float(np.multiply.reduceat(steps, firsts).sum())


def work_under(counts: Array, baskets: int, min_count: int) -> Array:
    """For each child of the root, rarest first, a guess at its work in proportion to the others'.

    Were the later items independent and alike, a child could take so many of them and stay
    frequent. The search skips most of those sets, so their number counts only with a low power.
    """
    supports = counts / baskets
    items, squares = (each[::-1].cumsum()[::-1] - each for each in (supports, supports**2))
    items = np.maximum(items, _TINY)  # in a basket, on average
    typical = np.clip(squares / items, _TINY, _HIGHEST_SUPPORT)
    taken = np.log(np.maximum(counts / min_count, 1)) / -np.log(typical)
    choices = items / typical
    share = np.clip(taken / choices, _TINY, 0.5)
    log_sets = -choices * (share * np.log(share) + (1 - share) * np.log1p(-share))
    growth = np.exp(_POWER_OF_SETS * (log_sets - log_sets.max()))
    work: Array = np.maximum(counts - min_count + 1, 1) * items * growth
    return work
