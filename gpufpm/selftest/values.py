"""The kernel that sums values."""

from __future__ import annotations

from collections import Counter
from itertools import combinations

import numpy as np

from gpufpm.engines.job import Workspace
from gpufpm.engines.levelwise.valuing import Valuer
from gpufpm.model.amounts import Amounts
from gpufpm.model.jagged import Jagged
from gpufpm.model.labels import Labels
from gpufpm.model.transactions import Transactions
from gpufpm.opencl.device import Device
from gpufpm.selftest import expect
from gpufpm.selftest.known import Known

_LONGEST = 3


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
        found = Valuer(data, known.items, workspace)(Jagged.from_lists(sets))
        right = [sums[items, item] for items in sets for item in items]
        expect(found.tolist() == right, "the values of itemsets were wrong")
