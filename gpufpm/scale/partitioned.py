"""Data that is mined in parts, on this machine or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gpufpm.database import Database, Tally
from gpufpm.engines import budget
from gpufpm.engines.constraints import including, project
from gpufpm.engines.dispatch import miner_for, tallies_of
from gpufpm.engines.generators import Generators
from gpufpm.engines.job import Miner, Pooled, Query
from gpufpm.errors import InputError, warn
from gpufpm.model.amounts import Amounts, SumValues
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.levels import Recode, flag_ancestors
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import length_counts, up_to
from gpufpm.scale.backend import Backend, Parts
from gpufpm.scale.carried import Carried
from gpufpm.scale.first_pass import Counted, Input, Loaded, load
from gpufpm.scale.grouped import Grouped
from gpufpm.scale.levels import recoded
from gpufpm.scale.numbering import recode_kept
from gpufpm.scale.summing import count_sets
from gpufpm.workspace import Method, Workspace

if TYPE_CHECKING:
    from gpufpm.counting.breakdown import Total
    from gpufpm.counting.tallies import Tallies

_CANDIDATES_SHARE = 64
"""Of the budget, for the candidate generators of one pass; their subsets take far more."""


@dataclass
class _Reading:
    """The parts as they were last read. The views of one database share it."""

    closings: int
    """That of the backend. Once it has a higher one, these parts are gone."""
    whole: Counted
    carried: Carried
    by_customer: Parts | None = None


class Partitioned(Database):
    """Reads `data` into the backend. Once closed, it reads the data again to count sets in it."""

    def __init__(self, data: Input | Transactions, backend: Backend, recode: Recode) -> None:
        self.backend = backend
        self._source = data
        try:
            loaded = load(data, backend)
            for message in loaded.notes:
                warn(message)
            self._as_read, self._recoding = _signature(loaded), recode(loaded.labels)
            self._whole, self.labels, self._carried, _ = recoded(loaded, self._recoding)
        except BaseException:
            backend.close()
            raise
        self._excluded = np.zeros(len(self.labels), bool)
        self._group: int | None = None
        self.has_customers, self.groups = "customer" in self._carried.columns, self._carried.groups
        self._read = _Reading(backend.closings, self._whole, self._carried)

    def __len__(self) -> int:
        return self._whole.transactions

    def item_counts(self) -> Array:
        return np.where(self._excluded, 0, self._whole.item_counts)

    def length_counts(self) -> Array:
        codes = len(self.labels)
        parts = self._view(self._whole).parts
        return parts.total(partial(_length_counts, codes), np.zeros(codes + 1, np.int64))

    def total(self, tally: Tally, zeros: Array, workspace: Workspace) -> Array:
        return self._view(self._whole).parts.total(tally, zeros)

    def up_to(self, longest: int) -> Partitioned:
        narrowed = copy(self)
        parts = self._view(self._whole).parts.map(partial(up_to, longest))
        narrowed._whole = Counted.of(parts, len(self.labels))
        return narrowed

    def without(self, codes: Array) -> Partitioned:
        narrowed = copy(self)
        narrowed._excluded = self._excluded | np.isin(np.arange(len(self.labels)), codes)
        return narrowed

    def _miner(self, query: Query, method: Method, workspace: Workspace) -> Miner:
        data = self._view(self._whole)
        # A file can be too large to read whole, and its baskets still small enough to mine whole.
        fits = budget.weight(len(self), int(data.item_counts.sum())) <= self.backend.capacity
        if fits and not data.has_weights and (parts := data.parts.fetched()):
            return miner_for(Jagged.concatenate(parts), len(self.labels), query, method, workspace)
        search = partial(self._search, data, method, workspace)
        if not query.target.minimal:
            return search(query)
        most = workspace.memory // _CANDIDATES_SHARE
        counter = self.set_counter(workspace)
        return Generators(query, lambda asked: Pooled(search(asked), most), counter, workspace)

    def set_counter(self, workspace: Workspace) -> CountSets:
        return self._count_sets

    def valuer(self, workspace: Workspace) -> SumValues | None:
        return None if self._carried.decimals is None else self._values_of

    def summing(self, workspace: Workspace) -> Total:
        return self._total

    def held(self) -> AbstractContextManager[object]:
        return self._at_hand(True)

    def within(self, group: int) -> Partitioned:
        narrowed = copy(self)
        narrowed._whole = Counted.of(self._carried.rows_of(group), len(self.labels))
        narrowed._group = group
        return narrowed

    def by_customer(self) -> Parts:
        """The baskets as they were read, with all those of a customer in one part."""
        return self._carried.by_customer(self.backend)

    def place(self, workspace: Workspace) -> str:
        if not self.backend.place:
            return super().place(workspace)
        joined = {name for group in self.backend.mined for name in group.spare_devices}
        return ", ".join([self.backend.place, *sorted(joined)])

    def close(self) -> None:
        self.backend.close()

    def _search(self, data: Counted, method: Method, workspace: Workspace, query: Query) -> Miner:
        if not query.include:
            return Grouped(data, self.backend, method, workspace, query)
        with workspace.phase("shuffle"):
            holders = data.parts.map(partial(project, query=query))
            data = Counted.of(holders, len(self.labels))
        return including(
            query, data.transactions, partial(Grouped, data, self.backend, method, workspace)
        )

    def _view(self, whole: Counted) -> Counted:
        if not self._excluded.any():
            return whole
        table = np.where(self._excluded, -1, np.arange(len(self.labels))).astype(np.int32)
        parts = whole.parts.map(partial(recode_kept, table))
        return replace(whole, parts=parts, item_counts=self.item_counts())

    def _count_sets(self, sets: Jagged) -> Array:
        with self._at_hand(len(sets) > 0) as (whole, _):
            return count_sets(self._view(whole).parts, len(self.labels), sets)

    def _values_of(self, sets: Jagged) -> Amounts:
        with self._at_hand(len(sets) > 0) as (_, carried):
            return carried.values_of(len(self.labels), sets)

    def _total(self, tally: Callable[[Tallies], Array], zeros: Array, by_customer: bool) -> Array:
        with self._at_hand(True) as (_, carried):
            if by_customer and self._read.by_customer is None:
                self._read.by_customer = carried.by_customer(self.backend)
            parts = (by_customer and self._read.by_customer) or carried.parts()
            is_ancestor = flag_ancestors(self.labels)
            return parts.total(partial(_tally, tally, self._group, is_ancestor), zeros)

    @contextmanager
    def _at_hand(self, needed: bool) -> Iterator[tuple[Counted, Carried]]:
        """The parts, which are read again if they are gone."""
        read = self._read
        if self.backend.closings == read.closings or not needed:
            yield (self._whole if read.carried is self._carried else read.whole), read.carried
            return
        with closing(self.backend):
            loaded = load(self._source, self.backend)
            if _signature(loaded) != self._as_read:
                raise InputError("the data has changed since it was mined: mine it again")
            whole, _, carried, _ = recoded(loaded, self._recoding)
            read.closings, read.by_customer = self.backend.closings, None
            read.whole, read.carried = whole, carried
            yield whole, carried


def _tally(
    tally: Callable[[Tallies], Array],
    group: int | None,
    is_ancestor: Array,
    part: Transactions,
    workspace: Workspace,
) -> Array:
    return tally(tallies_of(part, group, is_ancestor, workspace))


def _signature(loaded: Loaded) -> tuple[object, ...]:
    whole = loaded.whole
    return whole.transactions, whole.fingerprint, loaded.carried.fingerprint, list(loaded.labels)


def _length_counts(longest: int, rows: Jagged, _: Workspace) -> Array:
    return length_counts(rows, longest)
