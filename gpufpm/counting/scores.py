"""Sums each customer's scores for tests of association: see statistics/customers.py.

This runs on the host, since devices may lack 64-bit floats. A test takes time for each basket of
its first set, and for each customer with several baskets.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gpufpm.counting.holders import BYTES_A_ROW, Holders
from gpufpm.model.categories import ABSENT
from gpufpm.model.jagged import Array, Jagged, offsets_of, spans
from gpufpm.model.transactions import Transactions
from gpufpm.statistics.customers import CAPS, Scores, Tests

_MOST_CELLS = 1 << 22
_CELLS_OF_A_CHUNK = 1 << 19  # with fewer, the calls for each chunk cost more than they save
_CELLS_IN_CACHE = 1 << 17


def is_of_a_repeat_customer(data: Transactions) -> Array:
    """For each row, whether it stands for any basket of a customer who has several."""
    weights, customers = data._repeats(), data.customer_codes
    assert customers is not None
    is_known = data.further["customer"].codes != ABSENT
    repeats: Array = is_known & (weights > 0) & (np.bincount(customers, weights)[customers] > 1)
    return repeats


class Scorer:
    """Gives the sums of `Scores` for tests that are sorted by their given and their second set."""

    def __init__(self, data: Transactions, codes: int, strata: Array, memory: int) -> None:
        self._most = min(memory // (4 * BYTES_A_ROW), _MOST_CELLS)
        weights, customers = data._repeats(), data.customer_codes
        assert customers is not None
        repeats = is_of_a_repeat_customer(data)

        def chunk(rows: Array, owners: Array | None) -> _Chunk:
            holders = Holders(data.baskets.take(rows), codes)
            return _Chunk(holders, weights[rows], strata[rows], owners)

        alone = np.flatnonzero(~repeats & (weights > 0))
        self._chunks = [chunk(alone, None)] if len(alone) else []
        rows = np.flatnonzero(repeats)
        for places, owners in _in_chunks(customers[rows], strata[rows], self._most):
            self._chunks.append(chunk(rows[places], owners))

    def __call__(self, tests: Tests) -> Array:
        sums = Scores.zeros(len(tests.first))
        for chunk in self._chunks:
            chunk.add(tests, sums, self._most)
        return sums


def _in_chunks(customers: Array, strata: Array, most_cells: int) -> Iterator[tuple[Array, Array]]:
    """The places of the baskets of each chunk, and their owners, which ascend from 0.

    Most customers never have a large basket. Chunks that hold only those need few strata.
    """
    distinct, owners = np.unique(customers, return_inverse=True)
    widths = np.zeros(len(distinct), np.intp)
    np.maximum.at(widths, owners, strata + 1)
    order = np.argsort(widths, kind="stable")
    owners, widths = order.argsort()[owners], widths[order]
    places = np.argsort(owners, kind="stable")
    owners, start, most = owners[places], 0, min(most_cells, _CELLS_OF_A_CHUNK)
    while start < len(widths):
        candidates = widths[start : start + most]
        cells = candidates * np.arange(1, len(candidates) + 1)
        stop = start + max(int(cells.searchsorted(most, "right")), 1)
        own = slice(*owners.searchsorted([start, stop]))
        yield places[own], owners[own] - start
        start = stop


class _Chunk:
    """The baskets of so few customers that a cell for each stratum and customer fits in memory."""

    def __init__(
        self, holders: Holders, weights: Array, strata: Array, owners: Array | None
    ) -> None:
        """Without `owners`, no two baskets have one customer."""
        self._holders, self.weights = holders, weights.astype(np.float64)
        self.own_strata, self.strata = np.unique(strata, return_inverse=True)
        self.has_pairs = owners is not None
        self.owners = np.zeros(len(weights), np.intp) if owners is None else owners
        self.shape = len(self.own_strata), int(self.owners[-1]) + 1

    def cells(self, rows: Array, factors: Array | None = None) -> Array:
        """How many of these baskets each customer has in each stratum, times a cell's factor."""
        strata, owners, weights = self.strata[rows], self.owners[rows], self.weights[rows]
        weights = weights if factors is None else weights * factors[strata, owners]
        return _table(strata, owners, weights, self.shape)

    def add(self, tests: Tests, sums: Array, most_rows: int) -> None:
        given, second, first = tests.given, tests.second, tests.first
        new_given = np.diff(given, prepend=-1) != 0
        new_second = new_given | (np.diff(second, prepend=-1) != 0)
        tried = self._holders.candidates(tests.sets)
        loads = tried[first] + new_second * tried[second] + new_given * tried[given]
        for start, stop in spans(offsets_of(loads), most_rows):
            used, places = np.unique(
                [given[start:stop], second[start:stop], first[start:stop]], return_inverse=True
            )
            lists = self._holders(tests.sets.take(used))
            counts = tests.counts[np.ix_(used, self.own_strata)]
            of_given, of_second, of_first = places.reshape(3, -1)
            some = Tests(lists, counts, of_given, of_second, of_first, tests.signs[start:stop])
            self._add_listed(some, sums[:, start:stop])

    def _add_listed(self, tests: Tests, sums: Array) -> None:
        """Here the sets are lists of their rows."""
        lists, counts = tests.sets, tests.counts
        sizes = offsets_of(lists.lengths[tests.first] + sum(self.shape))
        for start, stop in _runs(tests.given, 0):
            given = _Given(self, lists[tests.given[start]], counts[tests.given[start]])
            for low, high in _runs(tests.second[start:stop], start):
                second = _Second(self, given, lists[tests.second[low]], counts[tests.second[low]])
                for before, after in spans(sizes[low : high + 1], _CELLS_IN_CACHE):
                    some = slice(low + before, low + after)
                    first, scores = tests.first[some], Scores.of(sums[:, some])
                    second.add(lists.take(first), counts[first], tests.signs[some], scores)


class _Given:
    """What the tests among the baskets with one set share."""

    def __init__(self, chunk: _Chunk, rows: Array, totals: Array) -> None:
        """`totals` has the baskets with the set in each stratum of the whole data."""
        self.totals, self.cells = totals.clip(1), chunk.cells(rows)
        self.sizes = self.cells.sum(axis=1)
        self.pairs = _squares(self.cells.sum(axis=0)) - self.sizes.sum()
        # A heavy customer pulls the shares towards their own, and so would seem to deviate less.
        # As in the jackknife, each is measured against the shares among all the others.
        others = totals[:, None] - self.cells
        self.per_other = np.divide(1, others, out=np.zeros(chunk.shape), where=others > 0)
        self.stretch = 1 + self.cells * self.per_other
        self.stretched_cells = self.cells * self.stretch


class _Second:
    """What the tests with one given and one second set share."""

    def __init__(self, chunk: _Chunk, given: _Given, rows: Array, counts: Array) -> None:
        self._chunk, self._given, self._shares = chunk, given, counts / given.totals
        self._is_held = np.zeros(len(chunk.weights), bool)
        self._is_held[rows] = True
        strata, weights = chunk.strata[rows], chunk.weights[rows]
        held = np.bincount(strata, weights, chunk.shape[0])
        self._squares = _squared_deviations(held, given.sizes, self._shares)
        deviations = np.bincount(chunk.owners[rows], weights, chunk.shape[1])
        self._pairs = _squares(deviations - self._shares @ given.cells) - self._squares.sum()
        self._stretched_cells = chunk.cells(rows, given.stretch)

    def add(self, lists: Jagged, counts: Array, signs: Array, sums: Scores) -> None:
        """`lists` has the rows of each first set, and `counts` its count in each stratum."""
        chunk, given, tests, rows = self._chunk, self._given, lists.row_ids(), lists.values
        strata, weights, is_held = chunk.strata[rows], chunk.weights[rows], self._is_held[rows]
        shares = counts / given.totals
        first = _table(tests, strata, weights, shares.shape)
        both = _table(tests, strata, weights * is_held, shares.shape)
        within_first = _squared_deviations(both, first, self._shares)
        squares = ((1 - 2 * shares) * within_first + shares**2 * self._squares).sum(axis=1)
        sums.squares[:] += squares
        if not chunk.has_pairs:
            return

        owners, shape = chunk.owners[rows], (len(shares), chunk.shape[1])
        cells = strata * shape[1] + owners
        stretch = given.stretch.take(cells)
        in_cell = self._stretched_cells.take(cells) / stretch
        pull = in_cell - self._shares[strata] * given.cells.take(cells)
        pull *= given.per_other.take(cells)
        usual = np.dot(np.concatenate([shares, shares * self._shares]), given.stretched_cells)
        deviations = _table(tests, owners, weights * stretch, shape) - usual[: len(shares)]
        scores = _table(tests, owners, weights * (is_held - self._shares[strata] + pull), shape)
        scores -= np.dot(shares, self._stretched_cells)
        scores += usual[len(shares) :]
        scores *= signs[:, None]
        first_squares = _squared_deviations(first, given.sizes, shares).sum(axis=1)
        sums.basket_pairs[:] += given.pairs
        sums.second_pairs[:] += self._pairs
        sums.first_pairs[:] += _squares(deviations) - first_squares
        sums.score_pairs[:] += _squares(scores) - squares
        _add_capped(scores, deviations, sums)


def _add_capped(scores: Array, deviations: Array, sums: Scores) -> None:
    """A customer whose score exceeds a cap is scaled down to it."""
    places = np.flatnonzero(scores > CAPS[0])
    for row, cap in enumerate(CAPS, 1):
        if not len(places := places[scores.take(places) > cap]):
            break
        tests, high, size = places // scores.shape[1], scores.take(places), len(scores)
        lost = 1 - (cap / high) ** 2
        sums.cut[row] += np.bincount(tests, high - cap, size)
        sums.score_pairs[row] -= np.bincount(tests, lost * high**2, size)
        sums.first_pairs[row] -= np.bincount(tests, lost * deviations.take(places) ** 2, size)


def _runs(values: Array, start: int) -> pairwise[tuple[int, int]]:
    """Where each run of equal values starts and stops, counting from `start`."""
    return pairwise((start + np.flatnonzero(np.diff(values, prepend=-1, append=-1))).tolist())


def _table(rows: Array, columns: Array, addends: Array, shape: tuple[int, ...]) -> Array:
    sums = np.bincount(rows * shape[1] + columns, addends, shape[0] * shape[1])
    return sums.reshape(shape).astype(np.float64, copy=False)


def _squares(values: Array) -> Array:
    squares: Array = np.vecdot(values, values)
    return squares


def _squared_deviations(holding: Array, baskets: Array, shares: Array) -> Array:
    """From `shares`, summed over some `baskets` of which so many hold a set."""
    squares: Array = holding * (1 - shares) ** 2 + (baskets - holding) * shares**2
    return squares
