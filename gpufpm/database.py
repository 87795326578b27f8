"""Data to mine, wherever it lies."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from gpufpm.engines.dispatch import lazy_set_counter, miner_for
from gpufpm.engines.job import Method, Miner, Query, Workspace
from gpufpm.model.itemsets import CountSets
from gpufpm.model.jagged import Array
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions


class Database(ABC):
    """Baskets that can be counted and mined. Its length is their number."""

    labels: Labels

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def item_counts(self) -> Array:
        """For each code, the number of baskets that hold it."""

    @abstractmethod
    def without(self, codes: Array) -> Database:
        """The same baskets and labels, with these items in no basket."""

    @abstractmethod
    def miner(self, query: Query, method: Method, workspace: Workspace) -> Miner: ...

    @abstractmethod
    def set_counter(self, workspace: Workspace) -> CountSets:
        """Costs nothing until it is called, and still works after `close`."""

    def place(self, workspace: Workspace) -> str:
        """Where the mining happens, for people to read."""
        return ", ".join(device.name for device in workspace.devices) or "host"

    def close(self) -> None:  # noqa: B027 - most databases hold nothing to free
        """Free what the run needed, such as spill files."""


class InMemory(Database):
    """Baskets that fit in memory and on the device, with the work to mine them."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self.labels = transactions.labels

    def __len__(self) -> int:
        return len(self._transactions)

    def item_counts(self) -> Array:
        return self._transactions.item_counts()

    def without(self, codes: Array) -> InMemory:
        baskets = self._transactions.baskets
        kept = baskets.keep(np.isin(baskets.values, codes, invert=True))
        return InMemory(Transactions(kept, self.labels))

    def miner(self, query: Query, method: Method, workspace: Workspace) -> Miner:
        return miner_for(self._transactions.baskets, len(self.labels), query, method, workspace)

    def set_counter(self, workspace: Workspace) -> CountSets:
        return lazy_set_counter(self._transactions.baskets, len(self.labels), workspace)
