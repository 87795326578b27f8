"""What a miner is asked, and what it answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpufpm.errors import TooLargeError, TooManyItemsetsError
from gpufpm.frozen import frozen
from gpufpm.memory import format_bytes
from gpufpm.model.jagged import Array, Jagged
from gpufpm.options.targets import FREQUENT, Target

NO_LIMIT = 2**31 - 1


class Share(NamedTuple):
    """A part of the prefix tree: the itemsets whose earliest item in `order` is a root."""

    order: Array
    """A distinct sort key for each code."""
    roots: Array
    """A flag for each code."""


class Intervals(NamedTuple):
    """For each code, the whole numbers from its start up to, but not including, its stop.

    In a hierarchy they are the leaves under an item, or under the department that it lies in.
    No interval is empty, and all lie between 0 and 2**31.
    """

    starts: Array
    stops: Array

    def take(self, codes: Array) -> Intervals:
        """For items that are numbered by their place among `codes`."""
        return Intervals(self.starts[codes], self.stops[codes])

    def overlap(self, left: Array, right: Array) -> Array:
        """A flag for each pair of codes. The two arrays are broadcast."""
        starts, stops = self
        flags: Array = (starts[left] < stops[right]) & (starts[right] < stops[left])
        return flags


@frozen(kw_only=True)
class Query:
    """Which non-empty itemsets are wanted."""

    min_count: int
    min_len: int = 1
    max_len: int = NO_LIMIT
    target: Target = FREQUENT
    top_k: int | None = None
    """Only the k most frequent, with ties. `min_count` is then a floor."""
    ties: bool = True
    """If not, a `Database` may leave out those that come after the first k."""
    include: tuple[int, ...] = ()
    """Ascending codes that every itemset holds. Never given together with `share`."""
    share: Share | None = None
    apart: Intervals | None = None
    """No itemset holds two items whose intervals overlap. Only for the target "frequent"."""

    def renumbered(self, codes: Array) -> Query:
        """For rows whose items are numbered by their place among `codes`. It includes none."""
        return self if self.apart is None else replace(self, apart=self.apart.take(codes))


class Batch(NamedTuple):
    """Itemsets as rows of ascending codes, with their int64 counts."""

    sets: Jagged
    counts: Array

    @classmethod
    def concatenate(cls, parts: Sequence[Batch]) -> Batch:
        counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])
        return cls(Jagged.concatenate([part.sets for part in parts]), counts)

    @property
    def nbytes(self) -> int:
        return self.sets.nbytes + self.counts.nbytes

    def take(self, rows: Array) -> Batch:
        return Batch(self.sets.take(rows), self.counts[rows])


class Miner(ABC):
    """Answers one query on one database. Subclasses override what they can do faster."""

    @abstractmethod
    def stream(self) -> Iterator[Batch]:
        """Every wanted itemset once, in batches of bounded size."""

    def count(self) -> dict[int, int]:
        """The number of wanted itemsets of each size that has any."""
        sizes: Counter[int] = Counter()
        for batch in self.stream():
            sizes.update(dict(enumerate(np.bincount(batch.sets.lengths).tolist())))
        return dict(sorted((+sizes).items()))

    def collect(self, limit: int) -> Batch:
        """Every wanted itemset, or `TooLargeError` if that takes more than `limit` bytes."""
        return gathered(self.stream(), limit)


class Pooled(Miner):
    """Joins small batches, for what takes a pass over the data for each."""

    def __init__(self, miner: Miner, nbytes: int) -> None:
        self._miner = miner
        self._nbytes = nbytes

    def stream(self) -> Iterator[Batch]:
        pool, nbytes = [], 0
        for batch in self._miner.stream():
            pool.append(batch)
            nbytes += batch.nbytes
            if nbytes >= self._nbytes:
                yield Batch.concatenate(pool)
                pool, nbytes = [], 0
        yield Batch.concatenate(pool)


def gathered(stream: Iterable[Batch], limit: int) -> Batch:
    batches, size = [], 0
    for batch in stream:
        size += batch.nbytes
        if 2 * size > limit:  # joining the batches copies them
            raise too_many_itemsets(limit)
        batches.append(batch)
    return Batch.concatenate(batches)


def too_many_itemsets(limit: int) -> TooLargeError:
    return TooManyItemsetsError(
        f"the itemsets do not fit in {format_bytes(limit)} of memory",
        "set `max_len`, choose a higher threshold or `target='closed'`, or use `count` or "
        "`stream`, which keep none",
    )
