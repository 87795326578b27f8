"""The kernels that sum values, and count in groups and by customer."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from gpufpm.counting.customers import customer_counts
from gpufpm.counting.group_counts import group_counts
from gpufpm.counting.valuing import Valuer
from gpufpm.model.amounts import Amounts
from gpufpm.model.categories import Categories
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.model.weighted import weighted
from gpufpm.opencl.device import Device
from gpufpm.selftest import expect
from gpufpm.selftest.known import Known
from gpufpm.workspace import Workspace

_LONGEST = 3
_GROUPS = 3
_CUSTOMERS = 50


def check(device: Device, _variant: int) -> None:
    """Full tiles and nearly empty ones, with values of both signs that need 64 bits."""
    workspace = Workspace(devices=[device], memory=256 << 20)
    for known in Known.dense(), Known.sparse(600):
        rows = known.baskets.slice(0, 800)
        units = Jagged(np.arange(-999, len(rows.values) - 999) * 3**20, rows.offsets)
        sums: Counter[tuple[tuple[int, ...], int]] = Counter()
        for items, values in zip(rows.tuples(), units.tuples(), strict=True):
            worth = dict(zip(items, values, strict=True))
            for size in range(1, _LONGEST + 1):
                for subset in combinations(items, size):
                    for item in subset:
                        sums[subset, item] += worth[item]
        sets = [items for items in known.counts if len(items) <= _LONGEST]
        data = Transactions(rows, Labels(()), amounts=Amounts(units, 0))
        _check_groups(rows, known.items, sets, workspace)
        _check_customers(data, known.items, sets, workspace)
        found = Valuer(data, known.items, workspace)(Jagged.from_lists(sets))
        right = [sums[items, item] for items in sets for item in items]
        expect(found.tolist() == right, "the values of itemsets were wrong")


def _check_groups(
    rows: Jagged, codes: int, sets: list[tuple[int, ...]], workspace: Workspace
) -> None:
    groups = np.arange(len(rows), dtype=np.int32) % _GROUPS
    for weights in None, np.arange(len(rows)) * 999:
        counts: Counter[tuple[tuple[int, ...], int]] = Counter()
        for row, subset in _subsets(rows):
            counts[subset, row % _GROUPS] += 1 if weights is None else row * 999
        given = Jagged.from_lists(sets)
        found = group_counts(weighted(rows, weights), groups, _GROUPS, given, codes, workspace)
        right = [[counts[items, group] for group in range(_GROUPS)] for items in sets]
        expect(found.tolist() == right, "the counts in groups were wrong")


def _check_customers(
    data: Transactions, codes: int, sets: list[tuple[int, ...]], workspace: Workspace
) -> None:
    buyers = defaultdict(set)
    for row, subset in _subsets(data.baskets):
        buyers[subset].add(row % _CUSTOMERS)
    data = data._with(customer=Categories.of(row % _CUSTOMERS for row in range(len(data))))
    found = customer_counts(data, Jagged.from_lists(sets), codes, workspace)
    right = [len(buyers[items]) for items in sets]
    expect(found.tolist() == right, "the numbers of customers were wrong")


def _subsets(rows: Jagged) -> Iterator[tuple[int, tuple[int, ...]]]:
    for row, items in enumerate(rows.tuples()):
        for subset in chain(*(combinations(items, size + 1) for size in range(_LONGEST))):
            yield row, subset
