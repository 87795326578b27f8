"""Data to mine, wherever it lies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.engines.dispatch import lazy_set_counter, lazy_valuer, miner_for, tallies_of
from gpufpm.engines.job import Miner, Query
from gpufpm.frozen import frozen
from gpufpm.model.amounts import Amounts, SumValues
from gpufpm.model.counter import SetCounter
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.levels import flag_ancestors
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import baskets_in, item_counts, length_counts, up_to, weighted
from gpufpm.workspace import Method, Workspace

if TYPE_CHECKING:
    from gpufpm.counting.breakdown import Breakdown, Total
    from gpufpm.counting.tallies import Tallies

Tally = Callable[[Jagged, Workspace], Array]


class Database(ABC):
    """Baskets that can be counted and mined. Its length is their number, with weights."""

    labels: Labels
    has_customers: bool
    groups: Labels | None
    """The labels of the groups, if there are any."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def item_counts(self) -> Array:
        """For each code, the number of baskets that hold it."""

    @abstractmethod
    def length_counts(self) -> Array:
        """For each number of items from 0, how many baskets have it."""

    @abstractmethod
    def total(self, tally: Tally, zeros: Array, workspace: Workspace) -> Array:
        """`zeros` plus the tally of each part of the rows. A tally must be picklable."""

    @abstractmethod
    def up_to(self, longest: int) -> Database:
        """Without the baskets of more items. The labels stay."""

    @abstractmethod
    def without(self, codes: Array) -> Database:
        """The same baskets and labels, with these items in no basket."""

    def miner(self, query: Query, method: Method, workspace: Workspace) -> Miner:
        mine = partial(self._miner, method=method, workspace=workspace)
        # Whether a set is maximal shows only at the threshold itself, so all must be found anyway.
        if query.ties or query.top_k is None or query.target.depends_on_threshold:
            return mine(query)
        from gpufpm.engines.first_ties import FirstTies

        return FirstTies(query, mine, workspace)

    @abstractmethod
    def _miner(self, query: Query, method: Method, workspace: Workspace) -> Miner: ...

    @abstractmethod
    def set_counter(self, workspace: Workspace) -> CountSets:
        """Costs nothing until it is called, and still works after `close`."""

    @abstractmethod
    def valuer(self, workspace: Workspace) -> SumValues | None:
        """As `set_counter`, if the baskets have values."""

    @abstractmethod
    def summing(self, workspace: Workspace) -> Total:
        """Adds up the `Tallies` of its parts. It still works after `close`."""

    def held(self) -> AbstractContextManager[object]:
        """Within the block, a closed database reads its data again once at most."""
        return nullcontext()

    @abstractmethod
    def within(self, group: int) -> Database:
        """The baskets of the group with this code, for use until `close`. The labels stay."""

    def place(self, workspace: Workspace) -> str:
        """Where the mining happens, for people to read."""
        return workspace.place

    def close(self) -> None:  # noqa: B027 - most databases hold nothing to free
        """Free what the run needed, such as spill files."""


class InMemory(Database):
    """Baskets that fit in memory and on the device, with the work to mine them."""

    def __init__(self, transactions: Transactions) -> None:
        self._rows = weighted(transactions.baskets, transactions.weights)
        self._data, self.labels = transactions, transactions.labels
        self.has_customers = "customer" in transactions.further
        self.groups = None if transactions.group_codes is None else transactions.group_labels
        self._group: int | None = None

    def __len__(self) -> int:
        return baskets_in(self._rows)

    @property
    def transactions(self) -> Transactions:
        """As they were read, whatever has been left out since."""
        return self._data

    def item_counts(self) -> Array:
        return item_counts(self._rows, len(self.labels))

    def length_counts(self) -> Array:
        return length_counts(self._rows, len(self.labels))

    def total(self, tally: Tally, zeros: Array, workspace: Workspace) -> Array:
        total: Array = zeros + tally(self._rows, workspace)
        return total

    def up_to(self, longest: int) -> InMemory:
        return self._of(up_to(longest, self._rows))

    def without(self, codes: Array) -> InMemory:
        return self._of(self._rows.keep(np.isin(self._rows.values, codes, invert=True)))

    def _miner(self, query: Query, method: Method, workspace: Workspace) -> Miner:
        return miner_for(self._rows, len(self.labels), query, method, workspace)

    def set_counter(self, workspace: Workspace) -> CountSets:
        return lazy_set_counter(self._rows, len(self.labels), workspace)

    def valuer(self, workspace: Workspace) -> SumValues | None:
        return lazy_valuer(self._data, len(self.labels), workspace)

    def summing(self, workspace: Workspace) -> Total:
        tallies = tallies_of(self._data, self._group, flag_ancestors(self.labels), workspace)

        def total(tally: Callable[[Tallies], Array], zeros: Array, by_customer: bool) -> Array:
            return tally(tallies)

        return total

    def within(self, group: int) -> InMemory:
        narrowed = self._of(self._rows.take(np.flatnonzero(self._data.group_codes == group)))
        narrowed._group = group
        return narrowed

    def _of(self, rows: Jagged) -> InMemory:
        narrowed = copy(self)
        narrowed._rows = rows
        return narrowed


@frozen(eq=False)
class DatabaseCounter(SetCounter):
    """Costs nothing until it is asked, and still works once the database is closed."""

    database: Database
    workspace: Workspace

    def __call__(self, sets: Jagged) -> Array:
        return self._count(sets)

    @property
    def has_values(self) -> bool:
        return self._sum_values is not None

    def values(self, sets: Jagged) -> Amounts:
        assert self._sum_values is not None
        return self._sum_values(sets)

    @property
    def has_customers(self) -> bool:
        return self.database.has_customers

    @cached_property
    def breakdown(self) -> Breakdown:
        from gpufpm.counting.breakdown import Breakdown

        database = self.database
        return Breakdown(
            total=database.summing(self.workspace),
            held=database.held,
            codes=len(database.labels),
            groups=None if database.groups is None else len(database.groups),
            has_customers=database.has_customers,
            memory=self.workspace.memory,
        )

    def on_host(self) -> DatabaseCounter | None:
        return self._on_host if isinstance(self.database, InMemory) else None

    @cached_property
    def _count(self) -> CountSets:
        return self.database.set_counter(self.workspace)

    @cached_property
    def _sum_values(self) -> SumValues | None:
        return self.database.valuer(self.workspace)

    @cached_property
    def _on_host(self) -> DatabaseCounter:
        return DatabaseCounter(self.database, replace(self.workspace, devices=[]))
