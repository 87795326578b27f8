"""What data in parts carries. Such a part is `Transactions` without their labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from gpufpm.engines.budget import part_entries
from gpufpm.engines.dispatch import lazy_valuer
from gpufpm.frozen import frozen
from gpufpm.model.amounts import Amounts
from gpufpm.model.categories import ABSENT
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import weighted
from gpufpm.reading.pieces import NO_LABELS
from gpufpm.scale.backend import Backend, Parts
from gpufpm.scale.fingerprints import fingerprint
from gpufpm.scale.numbering import unlabelled
from gpufpm.workspace import Workspace


@frozen
class Carried:
    parts: Callable[[], Parts]
    """Only values and groups need them, so baskets in memory are sent no earlier."""
    decimals: int | None
    """Of the values, if there are any."""
    groups: Labels | None
    fingerprint: int = 0
    columns: tuple[str, ...] = ()
    """The names of those in the parts' `further`, such as "customer"."""

    @classmethod
    def held(cls, data: Transactions, runs: list[tuple[int, int]], backend: Backend) -> Carried:
        bare = unlabelled(data)

        def slices() -> Iterator[Transactions]:
            return (bare[start:stop] for start, stop in runs)

        groups = None if data.group_codes is None else data.group_labels
        decimals = data.amounts.decimals if data.amounts else None
        return cls(cache(lambda: backend.hold(slices)), decimals, groups, 0, tuple(data.further))

    @classmethod
    def read(cls, parts: Parts, model: Transactions) -> Carried:
        """`model` has no rows, but the columns of the parts with their labels and their unit."""
        groups = None if model.group_codes is None else model.group_labels
        decimals = model.amounts.decimals if model.amounts else None
        of_values = 0 if decimals is None else parts.total(_of_values, np.zeros(1, np.int64))[0]
        return cls(lambda: parts, decimals, groups, int(of_values), tuple(model.further))

    def values_of(self, codes: int, sets: Jagged) -> Amounts:
        assert self.decimals is not None
        units = np.zeros(len(sets.values), np.int64)
        if len(sets):
            units = self.parts().total(partial(_values, codes, sets), units)
        return Amounts(Jagged(units, sets.offsets), self.decimals)

    def rows_of(self, group: int) -> Parts:
        return self.parts().map(partial(_rows_of_group, group)).stored()

    def by_customer(self, backend: Backend) -> Parts:
        """The parts, dealt anew so that all the baskets of a customer are in one."""
        entries = int(self.parts().total(_entries, np.zeros(1, np.int64))[0])
        buckets = max(entries // part_entries(backend.memory) + 1, backend.least_groups)
        dealt = self.parts().shuffle(partial(_deal_by_customer, buckets), buckets, _joined)
        parts = dealt.parts().stored()
        dealt.discard()
        return parts


def deal(part: Transactions, buckets: Array) -> Iterator[tuple[int, Transactions]]:
    """The rows of a part for each of their `buckets`."""
    order = np.argsort(buckets, kind="stable")
    found, starts = np.unique(buckets[order], return_index=True)
    for bucket, rows in zip(found.tolist(), np.split(order, starts)[1:], strict=True):
        yield bucket, replace(part.take(rows), origins=None)


def _entries(part: Transactions, _: Workspace) -> Array:
    return np.array([len(part) + len(part.baskets.values)])


def _deal_by_customer(
    buckets: int, part: Transactions, _: Workspace
) -> Iterator[tuple[int, Transactions]]:
    """Every bucket gets a block, so that even an empty one has all the columns."""
    codes = part.further["customer"].codes
    spread = np.where(codes == ABSENT, np.arange(len(part)), codes)
    blocks = dict(deal(part, (spread % buckets).astype(np.min_scalar_type(buckets))))
    nothing = part[:0]
    return ((bucket, blocks.get(bucket, nothing)) for bucket in range(buckets))


def _joined(blocks: Iterable[Transactions]) -> Transactions:
    """Unlike in `Transactions.concatenate`, values keep the unit that all parts share."""
    parts = list(blocks)
    bare = [replace(part, labels=NO_LABELS, amounts=None) for part in parts]
    whole = Transactions.concatenate(bare)
    if not parts or not parts[0].amounts:
        return whole
    units = Jagged.concatenate([part.amounts.units for part in parts if part.amounts])
    return replace(whole, amounts=parts[0]._in_units(units))


def _values(codes: int, sets: Jagged, part: Transactions, workspace: Workspace) -> Array:
    values_of = lazy_valuer(part, codes, workspace)
    assert values_of
    return values_of(sets).units.values


def _rows_of_group(group: int, part: Transactions) -> Jagged:
    return weighted(part.baskets, part.weights).take(np.flatnonzero(part.group_codes == group))


def _of_values(part: Transactions, _: Workspace) -> Array:
    assert part.amounts
    rows = part.baskets
    worth = rows.row_sums(part.amounts.units.values * (2 * rows.values.astype(np.int64) + 1))
    return fingerprint(rows, worth)
