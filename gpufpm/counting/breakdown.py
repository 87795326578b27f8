"""Counts by customer and by stratum, and the tests that rest on them, wherever the baskets lie."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import field, replace
from functools import cached_property, partial

import numpy as np

from gpufpm.counting.tallies import Strata, Tallies
from gpufpm.errors import OptionError
from gpufpm.frozen import frozen
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.merging import merge_items
from gpufpm.model.shared_sets import renumbered
from gpufpm.statistics import customers
from gpufpm.statistics.customers import Scores, Tests
from gpufpm.statistics.strata import Tables, expected_counts

_BYTES_A_CELL = 64  # of a set in a stratum, with its copies
_MOST_CELLS = 1 << 23
_CELLS_IN_CACHE = 1 << 15
_MOST_SETS = 1 << 20  # so that three indices fit in one key


Total = Callable[[Callable[[Tallies], Array], Array, bool], Array]
"""`total(tally, zeros, by_customer)` sums over the parts of some data. With `by_customer`, all the
baskets of a customer are in one part."""


@frozen(eq=False)
class Breakdown:
    """`control` is "size", "group" or None throughout."""

    total: Total
    held: Callable[[], AbstractContextManager[object]]
    """Keeps the data at hand for several passes."""
    codes: int
    groups: int | None
    has_customers: bool
    memory: int
    translation: Array | None = None
    """For sets with other labels: the code here of each of theirs."""
    _strata: dict[str, Strata] = field(default_factory=dict)

    def translated(self, codes: Array) -> Breakdown:
        """For other labels, which have these codes here, or -1."""
        return replace(self, translation=np.where(codes < 0, self.codes, codes).astype(np.int32))

    def of_groups(self, groups: list[int]) -> Jagged:
        """For each of these groups, a set that just its baskets hold."""
        return Jagged.from_matrix(self.codes + 1 + np.array(groups, np.int32)[:, None])

    @cached_property
    def has_repeat_customers(self) -> bool:
        zeros = np.zeros(1, np.int64)
        return self.has_customers and bool(
            self.total(Tallies.rows_of_repeat_customers, zeros, True)[0]
        )

    def customers(self, sets: Jagged) -> Array:
        """How many different customers have a basket with each set. No set is empty."""
        zeros = np.zeros(len(sets), np.int64)
        if not len(sets):
            return zeros
        return self.total(partial(Tallies.customers, sets=self._own(sets)), zeros, True)

    def strata(self, control: str | None) -> Strata:
        """Those that hold a basket."""
        if control is None:
            return Strata(None, (0,))
        if control not in self._strata:
            values = self.codes + 1 if control == "size" else self.groups
            if values is None:
                raise OptionError(
                    "`control_for='group'` needs baskets with groups: read them with `group_column`"
                )
            tally = partial(Tallies.baskets_by, by=control, values=values)
            baskets = self.total(tally, np.zeros(values, np.int64), False)
            self._strata[control] = Strata(control, tuple(np.flatnonzero(baskets).tolist()) or (0,))
        return self._strata[control]

    def baskets(self, control: str | None) -> Array:
        """How many each stratum has."""
        baskets: Array = self.counts(control, Jagged.from_lists([[]]))[0]
        return baskets

    def counts(self, control: str | None, sets: Jagged) -> Array:
        """A row for each set, with its count in each stratum."""
        strata = self.strata(control)
        zeros = np.zeros((len(sets), len(strata.values)), np.int64)
        tally = partial(Tallies.counts, strata=strata, sets=self._own(sets))
        return self.total(tally, zeros, False) if len(sets) else zeros

    def sets_at_once(self, columns: int) -> int:
        """Of a table with a count in so many columns."""
        return max(min(self.memory // _BYTES_A_CELL, _MOST_CELLS) // columns, 8)

    def expected(self, control: str, sets: Jagged, first: Array, second: Array) -> Array:
        """How often `sets[first]` and `sets[second]` would meet, if independent within strata."""
        expected = np.empty(len(first))
        if not len(first):
            return expected
        with self.held():
            totals = self.baskets(control).astype(np.float64)
            for block, used, (one, other) in self._blocks(control, len(sets), first, second):
                counts = self.counts(control, sets.take(used)).astype(np.float64)
                for some in _in_cache(len(one), len(totals)):
                    sides = counts.take(one[some], axis=0), counts.take(other[some], axis=0)
                    expected[block][some] = expected_counts(*sides, totals)
        return expected

    def p_values(
        self, control: str | None, sets: Jagged, given: Array, pairs: list[Array], both: Array
    ) -> Array:
        """Whether the two sets of each pair meet too often, among the baskets with the given one.

        `given` and the two `pairs` are indices into `sets`, which are distinct. Both sets of
        a pair hold the given one, and `both` is their count together. Their order does not matter.
        """
        p_values, ranks = np.empty(len(both)), sets.shortlex_ranks()
        with self.held():
            for block, used, (own, *pair) in self._blocks(control, len(sets), given, *pairs):
                counts = self.counts(control, sets.take(used)).astype(np.float64)
                # With the rarer set first, a test is quicker, and the same as its reverse.
                rarity = np.lexsort((ranks[used], counts.sum(axis=1))).argsort()
                first, second = np.where(rarity[pair[0]] < rarity[pair[1]], pair, pair[::-1])
                keys = (own * len(used) + second) * len(used) + first
                _, rows, places = np.unique(keys, return_index=True, return_inverse=True)
                signs = np.ones(len(rows))
                tests = Tests(sets.take(used), counts, own[rows], second[rows], first[rows], signs)
                p_values[block] = self.tested(control, tests, both[block][rows])[places]
        return p_values

    def tested(self, control: str | None, tests: Tests, both: Array) -> Array:
        """The one-sided p-value of each test. They are sorted by their given and second sets."""
        parts = []
        for some in _in_cache(len(both), tests.counts.shape[1]):
            totals, second, first = (
                tests.counts[rows[some]] for rows in (tests.given, tests.second, tests.first)
            )
            absent = tests.signs[some] < 0
            second[absent] = totals[absent] - second[absent]
            meeting = np.where(absent, first.sum(axis=1) - both[some], both[some])
            parts.append(Tables.of(meeting, first, second, totals))
        tables = Tables(*map(np.concatenate, zip(*parts, strict=True)))
        if not self.has_repeat_customers:
            return tables.p_values()
        tests = tests._replace(sets=self._own(tests.sets))
        tally = partial(Tallies.scores, strata=self.strata(control), tests=tests)
        sums = self.total(tally, Scores.zeros(len(both)), True)
        return customers.p_values(tables, Scores.of(sums))

    def _own(self, sets: Jagged) -> Jagged:
        """Without repeats: 7 and '7' may be one item here, as are all that the data lacks."""
        return sets if self.translation is None else merge_items(sets, self.translation, None)[0]

    def _blocks(
        self, control: str | None, sets: int, *indices: Array
    ) -> Iterator[tuple[slice, Array, list[Array]]]:
        """Runs of rows whose sets' counts fit in memory: those sets, and the indices among them."""
        most = min(self.sets_at_once(len(self.strata(control).values)), _MOST_SETS)
        most_rows = self.sets_at_once(len(Scores.zeros(0)))
        waiting = [(0, len(indices[0]))] if len(indices[0]) else []
        while waiting:
            start, stop = waiting.pop()
            own = [each[start:stop] for each in indices]
            used, places = renumbered(np.concatenate(own), sets)
            if len(used) <= most and stop - start <= most_rows:
                yield slice(start, stop), used, np.split(places.astype(np.intp), len(own))
            else:
                middle = (start + stop) // 2
                waiting += [(middle, stop), (start, middle)]


def _in_cache(rows: int, columns: int) -> Iterator[slice]:
    step = max(_CELLS_IN_CACHE // columns, 1)
    return (slice(start, start + step) for start in range(0, rows, step))
