"""How often recommendations find an item that was hidden from its basket.

Each item of a basket makes a *trial*, whose cart is the rest. The best offer of the hidden item
shows in the whole basket, at a fraction of the cost of all its carts. So a cart is only built if
that offer exists or the item is a best seller, and only the offers before it are matched.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.weighted import unweighted, weights_of
from gpufpm.rules.carts import in_codes
from gpufpm.rules.offers import Offers
from gpufpm.workspace import Workspace

_BYTES_A_TRIAL = 400
_MOST_TRIALS_AT_ONCE = 1 << 19
_MOST_CART_ITEMS_AT_ONCE = 1 << 18


class Ranking(NamedTuple):
    """Some settings, whose offers are each a first part of the same ranking."""

    offers: Offers
    stops: Sequence[int]
    """For each setting, its number of offers."""
    implied: Array
    """For each code of the baskets, its row of `implied_codes` among the rules' labels."""
    seller_ranks: Array
    """For each offer, the rank of its item among the best sellers."""


class _Trials(NamedTuple):
    baskets: Jagged
    """Each of its values is the hidden item of a trial."""
    rows: Array
    seller_ranks: Array
    sellers_ahead: Array
    """How many best sellers that the cart lacks come before the hidden item."""
    is_best_seller: Array


@frozen
class Scoring:
    rankings: Sequence[Ranking]
    top: int
    seller_ranks: Array
    """For each code of the baskets. It is `sellers` for an item that does not sell."""
    sellers: int

    @property
    def zeros(self) -> Array:
        """The trials and the best sellers' hits, then each setting's plain and filled hits."""
        return np.zeros((1 + sum(len(each.stops) for each in self.rankings), 2), np.int64)

    def __call__(self, rows: Jagged, workspace: Workspace) -> Array:
        """The numbers of `zeros` for these baskets, which add up over the parts of the data."""
        rows = rows.take(rows.lengths > 1)
        totals = self.zeros
        most = min(workspace.memory // _BYTES_A_TRIAL, _MOST_TRIALS_AT_ONCE)
        for start, stop in spans(rows.offsets, most):
            some = rows.slice(start, stop)
            trials, weights = self._trials(unweighted(some)), weights_of(some)
            repeats = np.ones_like(trials.rows) if weights is None else weights[trials.rows]
            baseline = [[repeats.sum(), repeats[trials.is_best_seller].sum()]]
            hits = [self._hits(ranking, trials, repeats, most) for ranking in self.rankings]
            totals += np.concatenate([baseline, *hits])
        return totals

    def _trials(self, baskets: Jagged) -> _Trials:
        rows, ranks = baskets.row_ids(), self.seller_ranks[baskets.values]
        in_cart_ahead = np.empty(len(rows), np.int64)
        in_cart_ahead[np.argsort(rows << 32 | ranks)] = np.arange(len(rows)) - baskets.offsets[rows]
        ahead = ranks - in_cart_ahead
        return _Trials(baskets, rows, ranks, ahead, (ranks < self.sellers) & (ahead < self.top))

    def _hits(self, ranking: Ranking, trials: _Trials, repeats: Array, most: int) -> Array:
        offers, hidden = ranking.offers, trials.baskets.values
        in_rules = np.append(offers.in_rules, False)[ranking.implied]
        implied = np.where(in_rules, ranking.implied, -1)
        baskets = trials.baskets.keep(implied.max(axis=1)[hidden] >= 0)
        own = offers.of_held_items(in_codes(baskets, implied), trials.rows, implied[hidden, 0])
        # In this order, the trials that are matched together stop at about the same offer.
        hopeful = np.flatnonzero((own < len(offers)) | trials.is_best_seller)
        hopeful = hopeful[np.argsort(own[hopeful])]
        ends = offsets_of(baskets.lengths[trials.rows[hopeful]] + 1)

        totals = np.zeros((len(ranking.stops), 2), np.int64)
        for start, stop in spans(ends, min(4 * most, _MOST_CART_ITEMS_AT_ONCE)):
            some = hopeful[start:stop]
            carts = baskets.take(trials.rows[some])
            carts = carts.keep(carts.values != hidden[some].repeat(carts.lengths))
            lists = offers.best(in_codes(carts, implied), self.top, int(own[some[-1]]))
            owners = lists.row_ids()
            is_ahead = lists.values < own[some][owners]
            is_first_in_line = np.bincount(owners[is_ahead], minlength=len(some)) < self.top
            # An offer of a better seller takes a place that the item would have taken anyway.
            pushes_back = ranking.seller_ranks[lists.values] > trials.seller_ranks[some][owners]
            for setting, last in enumerate(ranking.stops):
                is_offered = own[some] < last
                pushed = np.bincount(
                    owners[pushes_back & (lists.values < last)], minlength=len(some)
                )
                fills = trials.is_best_seller[some] & (
                    trials.sellers_ahead[some] + pushed < self.top
                )
                plain, filled = (
                    is_offered & is_first_in_line,
                    np.where(is_offered, is_first_in_line, fills),
                )
                totals[setting] += repeats[some[plain]].sum(), repeats[some[filled]].sum()
        return totals
