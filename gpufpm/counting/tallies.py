"""What some baskets in memory add to the sums of a `Breakdown`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufpm.counting.customers import customer_counts
from gpufpm.counting.group_counts import group_counts
from gpufpm.counting.scores import Scorer, is_of_a_repeat_customer
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import weighted
from gpufpm.statistics.customers import Tests
from gpufpm.workspace import Workspace


class Strata(NamedTuple):
    """A division of all the baskets."""

    by: str | None
    """"size" or "group"; None puts them all in one stratum."""
    values: tuple[int, ...]
    """The size or the code of the group of each stratum, ascending."""


class Tallies:
    """Items have the numbers below `codes`. A set may also hold `codes` itself, which no basket
    holds, and `codes + 1 + group`, which the baskets of that group hold.
    """

    def __init__(self, data: Transactions, is_ancestor: Array, workspace: Workspace) -> None:
        """`is_ancestor` has a flag for each of the `codes`: those of `flag_ancestors`."""
        self._data, self._is_ancestor, self._workspace = data, is_ancestor, workspace
        self._codes = len(is_ancestor)
        self._scorers: dict[tuple[Strata, int], Scorer] = {}

    def baskets_by(self, by: str, values: int) -> Array:
        """How many baskets have each size or group below `values`."""
        return np.bincount(self._values(by), self._data.weights, values).astype(np.int64)

    def rows_of_repeat_customers(self) -> Array:
        return np.array([is_of_a_repeat_customer(self._data).sum()])

    def customers(self, sets: Jagged) -> Array:
        return customer_counts(self._data, sets, self._codes + 1, self._workspace)

    def counts(self, strata: Strata, sets: Jagged) -> Array:
        codes, row_strata = self._codes_for(sets), self._strata(strata)
        rows = weighted(self._baskets(codes), self._data.weights)
        return group_counts(rows, row_strata, len(strata.values), sets, codes, self._workspace)

    def scores(self, strata: Strata, tests: Tests) -> Array:
        key = strata, codes = strata, self._codes_for(tests.sets)
        if key not in self._scorers:
            data = replace(self._data, baskets=self._baskets(codes), amounts=None)
            self._scorers[key] = Scorer(data, codes, self._strata(strata), self._workspace.memory)
        return self._scorers[key](tests)

    def _codes_for(self, sets: Jagged) -> int:
        highest = int(sets.values.max(initial=0))
        if highest <= self._codes:
            return self._codes + 1
        return max(highest, self._codes + 1 + int(self._values("group").max(initial=0))) + 1

    def _baskets(self, codes: int) -> Jagged:
        if codes == self._codes + 1:
            return self._data.baskets
        groups = self._values("group") + (self._codes + 1)
        return self._data.baskets.beside(Jagged.from_matrix(groups[:, None]))

    def _values(self, by: str) -> Array:
        """Each row's size, or the code of its group."""
        if by == "size":
            return self._sizes
        assert self._data.group_codes is not None
        return self._data.group_codes

    @cached_property
    def _sizes(self) -> Array:
        """Were ancestors counted, two items of one category would look alike at equal size."""
        rows = self._data.baskets
        if not self._is_ancestor.any():
            return rows.lengths
        return rows.row_sums(~self._is_ancestor.take(rows.values))

    def _strata(self, strata: Strata) -> Array:
        if strata.by is None:
            return np.zeros(len(self._data), np.intp)
        # A row of weight 0 may have a value that no stratum has. It adds nothing to any.
        numbers = np.zeros(strata.values[-1] + 1, np.intp)
        numbers[list(strata.values)] = np.arange(len(strata.values))
        return numbers.take(self._values(strata.by), mode="clip")
